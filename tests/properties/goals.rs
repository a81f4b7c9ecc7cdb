//! Feet, gazes, reaches and pins on random creatures.
//!
//! Limbs are kept bent. Near straight, a knee's angle goes as the square root of its error in
//! length, and no tolerance would tell rounding from a fault.

use std::f32::consts::TAU;

use cavalcade::reference::Figure;
use cavalcade::*;
use fastrand::Rng;
use glam::{DAffine3, Quat, Vec3};

use crate::camera;
use crate::checks::{self, assert_near, palettes, widen};
use crate::world::World;

pub struct Creature {
    pub armature: Armature,
    pub character: Character,
    pub legs: Legs,
    pub gazes: [Gaze; 2],
    pub arms: [Limb; 2],
}

impl Creature {
    /// LOD 1 drops the head, and LOD 2 an arm and a foot as well.
    pub fn bake(armature: &Armature) -> Character {
        let options = BakeOptions::new().with_tolerance(1e-5);
        armature
            .bake_with(&options.with_detail_level(["head"]).with_detail_level(["b0", "f0"]))
            .unwrap()
    }
}

pub fn vector(random: &mut Rng, size: f32) -> Vec3 {
    Vec3::from_array([(); 3].map(|()| (random.f32() * 2.0 - 1.0) * size))
}

pub fn turn(random: &mut Rng, radians: f32) -> Quat {
    Quat::from_scaled_axis(vector(random, radians))
}

/// Each bone's name, parent and place, standing along Y and facing Z.
fn plan(leg_count: usize) -> Vec<(String, usize, Vec3)> {
    let mut plan = vec![("top".into(), 0, Vec3::ZERO), ("hips".into(), 0, Vec3::Y)];
    let mut chain = |mut parent: usize, bones: &[(String, Vec3)]| {
        for (name, place) in bones {
            plan.push((name.clone(), parent, *place));
            parent = plan.len() - 1;
        }
    };
    let spine = [("chest", 1.3), ("neck", 1.5), ("nape", 1.55), ("head", 1.65)];
    chain(1, &spine.map(|(name, y)| (name.into(), Vec3::Y * y)));
    for (side, x) in [1.0, -1.0].into_iter().enumerate() {
        let arm = [("a", 0.2, 0.0), ("twist", 0.3, -0.08), ("b", 0.4, -0.2), ("c", 0.6, 0.05)];
        chain(2, &arm.map(|(name, out, z)| (format!("{name}{side}"), Vec3::new(out * x, 1.4, z))));
    }
    for leg in 0..leg_count {
        let (x, z) =
            ([0.15, -0.15][leg % 2], if leg_count > 2 { [0.4, -0.4][leg / 2] } else { 0.0 });
        let bones = [("d", 0.95, 0.0), ("e", 0.5, 0.35), ("f", 0.08, 0.0)];
        chain(1, &bones.map(|(name, y, knee)| (format!("{name}{leg}"), Vec3::new(x, y, z + knee))));
    }
    plan
}

/// Its bones have any axes, under one that is scaled, mirrored or stretched.
pub fn creature(random: &mut Rng) -> Creature {
    let leg_count = [2, 4][random.usize(..2)];
    let scales = [[1.0_f32; 3], [100.0; 3], [0.01; 3], [-1.0, 1.0, 1.0], [1.0, 1.2, 0.9]];
    let scale = scales[random.usize(..scales.len())];
    let unit = scale[0].abs();

    let plan = plan(leg_count);
    let axes =
        Vec::from_iter((0..plan.len()).map(|bone| turn(random, if bone > 0 { 2.0 } else { 0.0 })));
    let rests = Vec::from_iter(plan.iter().zip(&axes).map(|((_, parent, place), own)| {
        let into_parent = axes[*parent].inverse();
        let offset = into_parent * (*place - plan[*parent].2) / unit;
        Transform::from_translation(offset.into()).with_rotation((into_parent * *own).into())
    }));
    let bones =
        plan.iter().zip(&rests).enumerate().map(|(bone, ((name, parent, _), rest))| match bone {
            0 => Bone::new(name).with_rest(rest.with_scale(scale)),
            _ => Bone::new(name).with_parent(*parent).with_rest(*rest),
        });
    let mut armature = Armature::new("creature", bones).unwrap();
    // Rigid inverse binds have baking turn the bones' axes.
    let bind = |bone| (bone, Transform::IDENTITY.with_rotation(turn(random, 2.0).into()).into());
    armature.add_skin(Skin::new("skin", (0..plan.len()).map(bind))).unwrap();
    for (name, default) in [("jaw", 0.0), ("lid", 0.5), ("brow", -1.0)] {
        armature.add_float_channel(name, default).unwrap();
    }
    for (number, (name, speed)) in
        (0..).zip([("one", 0.1), ("other", 0.3), ("twitch", 0.0), ("unused", 0.0)])
    {
        let mut clip = Clip::new(name, 1.0).with_marker("marker", 0.7);
        for (bone, rest) in rests.iter().enumerate().skip(1) {
            let [first, middle] =
                [(); 2].map(|()| (Quat::from_array(rest.rotation()) * turn(random, 0.1)).into());
            clip = clip.with_rotation(
                bone,
                Curve::new(Interpolation::Linear, [0.0, 0.5, 1.0], [first, middle, first]),
            );
        }
        for channel in [number % 3, (number + 1) % 3] {
            let keys = [0.0, 0.1, 2.0, -1.0, 0.9 - speed, 0.5, 3.0, 0.1, 0.0]
                .map(|it| [it + channel as f32]);
            clip = clip.with_float(
                channel,
                Curve::new(Interpolation::Cubic, [0.0, 0.3 + f64::from(speed), 1.0], keys),
            );
        }
        armature.add_clip(clip).unwrap();
        if speed > 0.0 {
            armature.set_velocity(name, [0.0, 0.0, speed], Axis::Y).unwrap();
        }
    }
    armature.make_additive("twitch", Some(("twitch", 0.0))).unwrap();
    armature.set_feet(&["f0", "f1", "f2", "f3"][..leg_count]).unwrap();

    let character = Creature::bake(&armature);
    let bone = |name: &str| character.bone(name).unwrap();
    let arm = |side| {
        Limb::new(&character, ["a", "b", "c"].map(|name| bone(&format!("{name}{side}")))).unwrap()
    };
    let with_a_gap = [(bone("chest"), 0.2), (bone("neck"), 0.3), (bone("head"), 0.5)];
    Creature {
        legs: Legs::new(&character).unwrap(),
        gazes: [Gaze::new(&character).unwrap(), Gaze::of(&character, &with_a_gap).unwrap()],
        arms: [0, 1].map(arm),
        armature,
        character,
    }
}

/// Creatures with some goals each, a third of whom ride another.
pub struct Herd {
    creature: Creature,
    crowd: Crowd,
    /// Each with its offset, if it rides.
    members: Vec<(Instance, Option<Affine>)>,
}

impl Herd {
    pub fn new(seed: u64) -> Result<Self> {
        let random = &mut Rng::with_seed(seed);
        let mut herd =
            Self { creature: creature(random), crowd: Crowd::new(), members: Vec::new() };
        for _ in 0..random.usize(1..24) {
            herd.add(random)?;
        }
        for _ in 0..random.usize(1..12) {
            on_bumps(&mut herd.crowd, random.f64() * 0.05)?;
        }
        Ok(herd)
    }

    fn add(&mut self, random: &mut Rng) -> Result<()> {
        let Self { creature: Creature { character, legs, gazes, arms, .. }, crowd, members } = self;
        let size = [[1.0; 3], [1.5; 3], [-1.0, 1.0, 1.0]][random.usize(..3)];
        let placement = Transform::from_translation(vector(random, 3.0).with_y(0.0).into())
            .with_axis_angle([0.0, 1.0, 0.0], random.f32() * TAU);
        let who = crowd.spawn(character, placement.with_scale(size))?;
        let plays = character
            .clip_ids()
            .map(|clip| (Play::new(clip).looping().start_at(random.f64()), 1.0));
        crowd.blend(who, &Vec::from_iter(plays)[..1 + random.usize(..2)], 0.0)?;
        crowd.set_follows_root_motion(who, random.bool())?;

        let host = members.get(random.usize(..3 * members.len() + 1)).map(|it| it.0);
        let offset = host.map(|_| Affine::from_translation([0.0, -0.9, 0.2]));
        if let Some((host, offset)) = host.zip(offset) {
            crowd.mount(
                who,
                host,
                Mount::on(character.bone("chest")?).offset(offset).inherit_scale(false),
            )?;
        }
        if random.bool() {
            let nod = Transform::IDENTITY.with_rotation(turn(random, 0.2).into());
            crowd.set_override(who, character.bone("neck")?, Override::offset(nod))?;
        }
        if random.bool() {
            crowd.set_legs(who, legs)?;
        }
        let place = crowd.placement(who)?;
        if random.bool() {
            let point =
                place.transform_point((vector(random, 2.0) + Vec3::new(0.0, 1.5, 3.0)).into());
            crowd.look_at(who, &gazes[random.usize(..2)], point, random.f64() * 0.4)?;
        }
        for (arm, x) in arms.iter().zip([1.0, -1.0]).take(random.usize(..3)) {
            let hand = Vec3::from(
                crowd.bone(who, character.bone(if x > 0.0 { "c0" } else { "c1" })?)?.translation(),
            );
            let point = (hand + vector(random, 0.04)).into();
            let head = character.bone("head")?;
            let reach = match host {
                Some(host) if random.bool() => {
                    let into_head = crowd.bone(host, head)?.inverse().unwrap();
                    Reach::pinned(host, head, into_head.transform_point(point))
                }
                _ => Reach::to(point),
            };
            let reach = if random.bool() {
                reach.pole((vector(random, 0.5) - Vec3::Z).into())
            } else {
                reach
            };
            crowd.reach(who, arm, reach.weight([1.0, 0.4][random.usize(..2)]).soft(0.2))?;
        }
        members.push((who, offset));
        Ok(())
    }

    pub fn goes_on_alike_when_saved(&self) -> Result<()> {
        let character = Character::from_bytes(&self.creature.character.to_bytes())?;
        let mut crowds =
            [self.crowd.clone(), Crowd::from_bytes(&self.crowd.to_bytes(), &[character])?];
        for _ in 0..3 {
            checks::crowds_are_alike(&crowds[0], &crowds[1], true);
            crowds.iter_mut().try_for_each(|crowd| on_bumps(crowd, 0.03))?;
        }
        Ok(())
    }

    /// The kernel, in the world, in model space and shared, and bone queries, all against the reference.
    pub fn poses_match(&self) -> Result<()> {
        let mut reference = Vec::new();
        for &root in self.members.iter().filter(|(_, offset)| offset.is_none()) {
            let parts =
                Figure::of(&self.crowd, root.0, 0.0, 0, &|_| &self.creature.armature)?.pose()?;
            let order = group(&self.crowd, root.0);
            reference.extend(
                order
                    .into_iter()
                    .zip(parts.into_iter().map(|it| Vec::from_iter(it.into_iter().map(widen)))),
            );
        }
        let (crowd, mut poses) = (&self.crowd, Poses::new());
        for (who, want) in &reference {
            let queried = self
                .creature
                .character
                .bone_ids()
                .map(|bone| widen(crowd.bone(*who, bone).unwrap()));
            assert_same(&Vec::from_iter(queried), want, "queried");
        }
        for mut evaluator in Evaluator::at_every_simd_level() {
            let simd = evaluator.simd();
            for (view, is_in_world) in [
                (View::all(), true),
                (View::all().share(1e-7).weight_step(1e-9), true),
                (View::all().model_space(), false),
            ] {
                evaluator.plan(crowd, view)?.write_poses(&mut poses);
                for (who, want) in &reference {
                    let space = if is_in_world {
                        DAffine3::IDENTITY
                    } else {
                        widen(crowd.placement(*who)?)
                    };
                    let got = Vec::from_iter(poses.bones(*who)?.map(|bone| space * widen(bone)));
                    assert_same(&got, want, &format!("{simd}, {view:?}"));
                }
            }
        }
        Ok(())
    }

    pub fn bits_and_bounds_hold(mut self, ahead: f64) -> Result<()> {
        let everyone = Vec::from_iter(self.crowd.instances());
        for mut evaluator in Evaluator::at_every_simd_level() {
            let among_all = palettes(&mut evaluator, &self.crowd, View::all(), &everyone);
            for (&who, palette) in everyone.iter().zip(among_all) {
                assert_eq!(
                    palettes(&mut evaluator, &self.crowd, View::of(&[who]), &[who]),
                    [palette]
                );
            }
        }
        checks::check_spheres(&self.crowd, [0.0, 0.05, 0.4]);
        checks::bulk_queries_have_the_bits_of_single_ones(&self.crowd);
        camera::every_form_draws_alike(&self.crowd, ahead, 0)?;
        camera::nothing_in_view_is_culled(&self.crowd, ahead, ahead.to_bits())?;
        let mut world = World::new(Vec::new());
        world.crowd = self.crowd.clone();
        checks::viewing_ahead_equals_advancing(&world, ahead);

        let mut futures = Vec::new();
        for _ in 0..2 {
            self.crowd.clone_from(&world.crowd);
            (0..5).try_for_each(|_| on_bumps(&mut self.crowd, 0.03))?;
            futures.push(palettes(&mut Evaluator::new(), &self.crowd, View::all(), &everyone));
        }
        assert_eq!(futures[0], futures[1], "a rollback replays");
        Ok(())
    }
}

/// Axes are compared apart from places, since the one can be a hundred times the other.
#[track_caller]
pub fn assert_same(got: &[DAffine3], want: &[DAffine3], what: &str) {
    let places = |all: &[DAffine3]| {
        Vec::from_iter(all.iter().map(|it| DAffine3::from_translation(it.translation)))
    };
    assert_near(&places(got), &places(want), what);
    for (got, want) in got.iter().zip(want) {
        let tolerance = 3e-3 * want.x_axis.length();
        assert!(got.matrix3.abs_diff_eq(want.matrix3, tolerance), "{what}: {got} is not {want}");
    }
}

/// An instance and all that rides it, depth first.
pub fn group(crowd: &Crowd, root: Instance) -> Vec<Instance> {
    [root].into_iter().chain(crowd.riders(root).unwrap().flat_map(|it| group(crowd, it))).collect()
}

/// One tick on bumps, with holes in them.
pub fn on_bumps(crowd: &mut Crowd, seconds: f64) -> Result<()> {
    crowd.advance(seconds)?;
    crowd.plant_feet(|probes| {
        for probe in probes {
            let [x, _, z] = probe.position();
            if x.sin() < 0.9 {
                probe.set_ground(0.08 * (3.0 * z).sin(), [0.1, 1.0, -0.24 * (3.0 * z).cos()]);
            }
        }
    })
}
