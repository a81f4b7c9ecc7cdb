//! Random sets of features, all on the same instances.

use cavalcade::reference::Figure;
use cavalcade::*;
use fastrand::Rng;
use glam::{DAffine3, Mat3, Quat, Vec3};

use crate::checks::{self, crowds_are_alike, palettes, widen};
use crate::goals::{Creature, assert_same, creature, group, on_bumps, turn, vector};
use crate::{camera, rays};

const TICK: f64 = 0.05;
const WALKING_SPEED: f32 = 0.3;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Feature {
    Pause,
    RootMotion,
    Layer,
    AdditiveLayer,
    Override,
    Legs,
    Rider,
    LookAt,
    Reach,
    Ragdoll,
    AimedMachine,
    Grip,
    Tilt,
    SetFloat,
}

/// These need no tick to take effect, and aim at where the instance is.
const LATE_FEATURES: [Feature; 5] =
    [Feature::SetFloat, Feature::LookAt, Feature::Reach, Feature::Grip, Feature::Ragdoll];
const EARLY_FEATURES: [Feature; 9] = {
    use Feature::*;
    [Pause, RootMotion, Layer, AdditiveLayer, AimedMachine, Override, Legs, Rider, Tilt]
};

struct Member {
    who: Instance,
    /// Another member, who rides this one under [`Feature::Rider`].
    rider: Option<Instance>,
    features: Vec<Feature>,
    walks: bool,
}

pub struct Scene {
    creature: Creature,
    crowd: Crowd,
    members: Vec<Member>,
    random: Rng,
}

/// It changes state every few ticks, at random.
fn restless(character: &Character) -> Result<StateMachine> {
    let (one, other) = (character.clip("one")?, character.clip("other")?);
    let gait = Gait::new(character, [one, other])?;
    let states = [
        State::new("once", Play::new(one).start_at(0.83)),
        State::new("gait", Play::gait(&gait, 0.2).start_at(0.57)),
        State::empty("nothing"),
    ];
    let onwards = |it: Transition| it.to("once").to("gait").to("nothing").fade(0.13);
    let transitions = [
        onwards(Transition::at_end().from("once")),
        onwards(Transition::at_marker("marker").from("gait")),
        Transition::at_end().from("nothing").to("once"),
    ];
    StateMachine::new(character, states, transitions)
}

fn floats(crowd: &Crowd, who: Instance) -> Vec<f32> {
    crowd.character(who).unwrap().float_ids().map(|it| crowd.float(who, it).unwrap()).collect()
}

impl Scene {
    pub fn new(seed: u64) -> Result<Self> {
        let mut random = Rng::with_seed(seed);
        let (creature, crowd) = (creature(&mut random), Crowd::new());
        let mut scene = Self { creature, crowd, members: Vec::new(), random };
        for _ in 0..scene.random.usize(1..7) {
            let rider = scene.add(None)?;
            scene.add(Some(rider))?;
        }
        scene.turn_on_some(&EARLY_FEATURES)?;
        for _ in 0..scene.random.usize(3..12) {
            scene.crowd = scene.ticked(scene.crowd.clone())?;
        }
        scene.turn_on_some(&LATE_FEATURES)?;
        Ok(scene)
    }

    fn add(&mut self, rider: Option<Instance>) -> Result<Instance> {
        let Self { creature: Creature { character, .. }, crowd, random, .. } = self;
        let who = crowd
            .spawn(character, Affine::from_translation(vector(random, 3.0).with_y(0.0).into()))?;
        let [one, other] = ["one", "other"].map(|name| character.clip(name).unwrap());
        let looped = |clip| Play::new(clip).looping().start_at(0.4);
        let kind = random.usize(..5);
        match kind {
            0 => crowd.play(who, looped(one))?,
            1 => crowd.blend(who, &[(looped(one).speed(0.5), 1.0), (looped(other), 2.0)], 0.0)?,
            2 => crowd.fade_to(who, looped(other), random.f64())?,
            3 => crowd.play(who, Play::gait(&Gait::new(character, [one, other])?, 0.2))?,
            _ => crowd.play_machine(who, &restless(character)?, 0.0)?,
        }
        self.members.push(Member {
            who,
            rider,
            features: Vec::new(),
            walks: kind == 3 && rider.is_some(),
        });
        Ok(who)
    }

    fn turn_on_some(&mut self, features: &[Feature]) -> Result<()> {
        for (member, &feature) in
            (0..self.members.len()).flat_map(|it| features.iter().map(move |f| (it, f)))
        {
            if self.random.f32() < 0.4 {
                self.turn_on(member, feature)?;
                self.members[member].features.push(feature);
            }
        }
        Ok(())
    }

    fn turn_on(&mut self, member: usize, feature: Feature) -> Result<()> {
        let Self { creature: Creature { character, legs, gazes, arms, .. }, crowd, random, .. } =
            self;
        let (Member { who, rider, .. }, bone) =
            (&self.members[member], |name| character.bone(name));
        let (who, weight) = (*who, [1.0, 0.4][random.usize(..2)]);
        match feature {
            Feature::Pause => crowd.set_speed(who, 0.0),
            Feature::RootMotion => crowd.set_follows_root_motion(who, true),
            Feature::Layer => {
                let mask = Mask::new(character).with_branch(bone("chest")?, 1.0)?;
                let mask = mask.with_float(character.float("brow")?, 0.5)?;
                crowd.set_layer(who.layer(1), Layer::overriding().mask(&mask).weight(weight))?;
                crowd.play(who.layer(1), Play::new(character.clip("other")?).looping().speed(3.0))
            }
            Feature::AdditiveLayer => {
                crowd.set_layer(who.layer(2), Layer::additive().weight(weight))?;
                crowd.fade_to(who.layer(2), Play::new(character.clip("twitch")?).looping(), 0.2)
            }
            Feature::Override => {
                let nod = Transform::IDENTITY.with_rotation(turn(random, 0.2).into());
                crowd.set_override(who, bone("neck")?, Override::offset(nod).weight(weight))
            }
            Feature::SetFloat => crowd.set_float(who, character.float("lid")?, random.f32()),
            Feature::Legs => crowd.set_legs(who, legs),
            Feature::Rider => {
                let mount =
                    Mount::on(bone("chest")?).offset(Affine::from_translation([0.0, -0.9, 0.2]));
                rider.map_or(Ok(()), |rider| crowd.mount(rider, who, mount.inherit_scale(false)))
            }
            Feature::LookAt => {
                let point = crowd
                    .placement(who)?
                    .transform_point((vector(random, 1.0) + Vec3::new(0.0, 1.5, 3.0)).into());
                crowd.look_at(who, &gazes[random.usize(..2)], point, [0.0, 0.3][random.usize(..2)])
            }
            Feature::Reach => {
                let hand = Vec3::from(crowd.bone(who, bone("c0")?)?.translation());
                let (point, head) = ((hand + vector(random, 0.04)).into(), bone("head")?);
                let reach = match crowd.host(who)? {
                    Some((host, _)) => Reach::pinned(
                        host,
                        head,
                        crowd.bone(host, head)?.inverse().unwrap().transform_point(point),
                    ),
                    None => Reach::to(point),
                };
                crowd.reach(who, &arms[0], reach.weight(weight).soft(0.2))
            }
            Feature::AimedMachine => {
                let mask = Mask::new(character)
                    .with_branch(bone("chest")?, [1.0, 0.5][random.usize(..2)])?;
                let mask = mask.with_branch(bone("twist1")?, 1.0)?;
                crowd.set_layer(
                    who.layer(3),
                    Layer::overriding().mask(&mask).weight(weight).model_space(),
                )?;
                crowd.play_machine(who.layer(3), &restless(character)?, 0.1)
            }
            Feature::Grip => {
                let carried = crowd.riders(who)?.next().filter(|_| random.bool());
                let (host, held) =
                    (carried.unwrap_or(who), bone(["c0", "head"][random.usize(..2)])?);
                let hand = crowd.bone(who, bone("c1")?)?;
                let within = crowd.bone(host, held)?.inverse().unwrap() * hand;
                let point = crowd.bone(host, held)?.inverse().unwrap();
                let point = point.transform_point(
                    (Vec3::from(hand.translation()) + vector(random, 0.02)).into(),
                );
                let [x, y, _] = within.axes().map(Vec3::from);
                let (x, z) = (x.normalize(), x.cross(y).normalize());
                let rotation =
                    Quat::from_mat3(&Mat3::from_cols(x, z.cross(x), z)) * turn(random, 0.5);
                let grip = Reach::pinned(host, held, point).rotation(rotation.into());
                crowd.reach(
                    who,
                    &arms[1],
                    grip.weight(weight).soft(0.2).fade([0.0, 0.1][random.usize(..2)]),
                )
            }
            Feature::Tilt if crowd.host(who)?.is_some() => Ok(()),
            Feature::Tilt => crowd.tilt_to(who, (Vec3::Y + vector(random, 0.1)).into(), 0.8),
            Feature::Ragdoll => {
                let slump = Affine::from_translation(vector(random, 0.05).into());
                let bones = character.bone_ids().map(|it| Ok(slump * crowd.bone(who, it)?));
                let bones = bones.collect::<Result<Vec<_>>>()?;
                crowd.set_ragdoll(who, &bones, weight)
            }
        }
    }

    fn turn_off(&mut self, member: usize, feature: Feature) -> Result<()> {
        let Self { creature: Creature { character, gazes, arms, .. }, crowd, .. } = self;
        let who = self.members[member].who;
        match feature {
            Feature::Pause => crowd.set_speed(who, 1.0),
            Feature::RootMotion => crowd.set_follows_root_motion(who, false),
            Feature::Layer => crowd.remove_layer(who.layer(1)),
            Feature::AdditiveLayer => crowd.remove_layer(who.layer(2)),
            Feature::Override => crowd.remove_override(who, character.bone("neck")?),
            Feature::SetFloat => crowd.clear_float(who, character.float("lid")?),
            Feature::Legs => crowd.remove_legs(who),
            Feature::Rider => {
                self.members[member].rider.map_or(Ok(()), |rider| crowd.despawn(rider))
            }
            Feature::LookAt => crowd.look_away(who, &gazes[0], 0.0),
            Feature::Reach => crowd.let_go(who, &arms[0]),
            Feature::AimedMachine => crowd.remove_layer(who.layer(3)),
            Feature::Grip => crowd.let_go(who, &arms[1]),
            Feature::Tilt if crowd.host(who)?.is_some() => Ok(()),
            Feature::Tilt => crowd.set_placement_f64(who, crowd.placement_f64(who)?),
            Feature::Ragdoll => {
                crowd.set_ragdoll(who, &vec![Affine::IDENTITY; character.bones().len()], 0.0)
            }
        }
    }

    /// Walkers go along a gentle curve.
    fn ticked(&self, mut crowd: Crowd) -> Result<Crowd> {
        for &Member { who, .. } in self.members.iter().filter(|it| it.walks) {
            let position = crowd
                .placement(who)?
                .transform_point((Vec3::new(0.2, 0.0, 1.0) * WALKING_SPEED * TICK as f32).into());
            crowd.walk_to(&[who], &[position], None, TICK)?;
        }
        on_bumps(&mut crowd, TICK).map(|()| crowd)
    }

    fn roots(&self) -> impl Iterator<Item = Instance> {
        self.crowd.instances().filter(|&it| self.crowd.host(it).unwrap().is_none())
    }

    fn reference(&self, ahead: f64, lod: usize) -> Result<Vec<(Instance, Vec<DAffine3>)>> {
        let mut all = Vec::new();
        for root in self.roots() {
            let parts =
                Figure::of(&self.crowd, root, ahead, lod, &|_| &self.creature.armature)?.pose()?;
            let parts = parts.into_iter().map(|bones| bones.into_iter().map(widen).collect());
            all.extend(group(&self.crowd, root).into_iter().zip(parts));
        }
        Ok(all)
    }

    pub fn kernel_queries_bounds_and_reference_agree(&self, ahead: f64, lod: usize) -> Result<()> {
        let (crowd, mut poses) = (&self.crowd, Poses::new());
        for (who, want) in self.reference(0.0, 0)? {
            let queried = self
                .creature
                .character
                .bone_ids()
                .map(|bone| widen(crowd.bone(who, bone).unwrap()));
            assert_same(&Vec::from_iter(queried), &want, "queried");
            let want = reference::floats(crowd, who, 0.0, &self.creature.armature)?;
            for (got, want) in floats(crowd, who).into_iter().zip(want) {
                assert!((f64::from(got) - want).abs() < 1e-3, "a float is {got}, not {want}");
            }
        }
        checks::bulk_queries_have_the_bits_of_single_ones(crowd);
        rays::hits_are_the_references(crowd, &self.reference(ahead, 0)?, ahead)?;
        camera::every_form_draws_alike(crowd, ahead, lod)?;
        camera::nothing_in_view_is_culled(crowd, ahead, ahead.to_bits())?;
        let (reference, lod) = (self.reference(ahead, lod)?, |_| lod);
        let view = View::all().ahead(ahead).detail(&lod);
        // Placements move, and turn the spheres about them, at well under this speed.
        let margin = 3.0 * WALKING_SPEED * ahead.abs() as f32;
        for mut evaluator in Evaluator::at_every_simd_level() {
            for view in [view, view.share(1e-7).weight_step(1e-9)] {
                evaluator.plan(crowd, view)?.write_poses(&mut poses);
                for (who, want) in &reference {
                    assert_same(
                        &Vec::from_iter(poses.bones(*who)?.map(widen)),
                        want,
                        &format!("{view:?}"),
                    );
                    let sphere = crowd.tight_bounds(*who, margin)?;
                    for bone in
                        group(crowd, *who).into_iter().flat_map(|it| poses.bones(it).unwrap())
                    {
                        let distance =
                            Vec3::from(bone.translation()).distance(sphere.center().into());
                        assert!(
                            distance <= sphere.radius(),
                            "a bone is {distance} from the centre of {sphere:?}"
                        );
                    }
                }
            }
        }
        Ok(())
    }

    /// As it is, and by name for a character that has gained a marker which nobody passes.
    pub fn goes_on_alike_when_saved(&self, ahead: f64) -> Result<()> {
        let (bytes, everyone) = (self.crowd.to_bytes(), Vec::from_iter(self.crowd.instances()));
        let mut patched = self.creature.armature.clone();
        patched.add_marker("unused", "new", 0.0)?;
        let mut crowds = [
            self.crowd.clone(),
            Crowd::from_bytes(&bytes, std::slice::from_ref(&self.creature.character))?,
            Crowd::from_bytes_by_name(&bytes, &[Creature::bake(&patched)])?,
        ];
        for _ in 0..3 {
            crowds_are_alike(&crowds[0], &crowds[1], true);
            let drawn = crowds
                .each_ref()
                .map(|it| palettes(&mut Evaluator::new(), it, View::all().ahead(ahead), &everyone));
            assert!(drawn[0] == drawn[1] && drawn[0] == drawn[2], "the palettes differ");
            for &who in &everyone {
                assert!(crowds.iter().all(|it| floats(it, who) == floats(&crowds[0], who)));
            }
            crowds = crowds.map(|crowd| self.ticked(crowd).unwrap());
        }
        Ok(())
    }

    /// Into a crowd whose clock is behind, and then on into one whose clock is ahead.
    pub fn copies_play_on_alike(&self) -> Result<()> {
        let (mut aside, mut back) = (Crowd::new(), Crowd::new());
        back.advance(100.0)?;
        let mut pairs = Vec::new();
        for who in self.crowd.instances() {
            let copy = aside.spawn_copy(&self.crowd, who, Affine::IDENTITY)?;
            pairs.push((who, back.spawn_copy(&aside, copy, Affine::IDENTITY)?));
        }
        assert_eq!(back.events().count(), 0);
        let character = std::slice::from_ref(&self.creature.character);
        crowds_are_alike(&aside, &Crowd::from_bytes(&aside.to_bytes(), character)?, true);

        let mut original = self.crowd.clone();
        original.advance(0.3).and(back.advance(0.3))?;
        let state = |crowd: &Crowd, who: Instance| -> Result<_> {
            let layers = crowd.layers(who)?.chain([who.layer(0)]);
            let playing = Vec::from_iter(layers.flat_map(|it| crowd.playing(it).unwrap()));
            let goals = (crowd.gazes(who)?.count(), crowd.legs(who)?.is_some());
            Ok((playing, goals, floats(crowd, who), crowd.follows_root_motion(who)?))
        };
        for (who, copy) in pairs {
            assert_eq!(state(&back, copy)?, state(&original, who)?);
        }
        Ok(())
    }

    /// Each feature that a member lacks is turned on and off again, which must leave no trace.
    pub fn features_leave_each_other_alone(mut self, ahead: f64) -> Result<()> {
        let spare = self.crowd.spawn(&self.creature.character, Affine::IDENTITY)?;
        let (before, everyone) =
            (self.crowd.clone(), Vec::from_iter(self.members.iter().map(|it| it.who)));
        let observe = |crowd: &Crowd| {
            let drawn =
                palettes(&mut Evaluator::new(), crowd, View::of(&everyone).ahead(ahead), &everyone);
            let asked = everyone
                .iter()
                .map(|&it| (crowd.root_motion(it), crowd.tight_bounds(it, 0.0), floats(crowd, it)));
            (drawn, Vec::from_iter(crowd.events()), Vec::from_iter(asked))
        };
        let want = [observe(&before), observe(&self.ticked(before.clone())?)];
        let member = self.random.usize(..self.members.len());
        self.members[member].rider = Some(spare);
        for feature in [&EARLY_FEATURES[..], &LATE_FEATURES].concat() {
            if feature == Feature::Rider || !self.members[member].features.contains(&feature) {
                self.crowd.clone_from(&before);
                self.turn_on(member, feature)?;
                assert_eq!(
                    Vec::from_iter(self.crowd.events()),
                    want[0].1,
                    "{feature:?} changes the events"
                );
                self.turn_off(member, feature)?;
                let got = [observe(&self.crowd), observe(&self.ticked(self.crowd.clone())?)];
                assert!(
                    got == want,
                    "{feature:?} leaves a trace on {:?}",
                    self.members[member].features
                );
            }
        }
        Ok(())
    }
}
