//! A seeded battle, in which everything that a crowd can hold comes up.

use cavalcade::*;
use fastrand::Rng;

use crate::stage::*;

/// A body on so many legs, with a clip of every kind.
pub fn creature(legs: usize) -> Armature {
    let mut bones = vec![
        Bone::new("hips").with_rest(at(0.0, 1.0, 0.0)),
        Bone::new("neck").with_parent(0).with_rest(at(0.0, 0.4, 0.0)),
        Bone::new("head").with_parent(1).with_rest(at(0.0, 0.2, 0.0)),
    ];
    let swing = linear(&[0.0, 0.5, 1.0], [-15.0, 15.0, -15.0].map(|it| turn(Vec3::X, it)));
    let mut walk = Clip::new("walk", 1.0).with_marker("step", 0.25);
    for (leg, [x, z]) in
        [[0.2, 0.4], [-0.2, 0.4], [0.2, -0.4], [-0.2, -0.4]][..legs].iter().enumerate()
    {
        let thigh = bones.len();
        bones.extend([
            Bone::new(format!("thigh {leg}")).with_parent(0).with_rest(at(*x, 0.0, *z)),
            Bone::new(format!("shin {leg}")).with_parent(thigh).with_rest(at(0.0, -0.45, 0.2)),
            Bone::new(format!("foot {leg}")).with_parent(thigh + 1).with_rest(at(0.0, -0.45, -0.2)),
        ]);
        walk = walk.with_rotation(thigh, swing.clone());
    }
    let bind = |bone: usize| (bone, at(0.0, -1.0, 0.0).with_rotation(turn(Vec3::Y, 90.0)).into());
    let skin = Skin::new("skin", (0..bones.len()).map(bind));
    let nod = Clip::new("nod", 1.0).with_rotation(2, swing);
    let run = travelling("run", 0.7, [0.0, 2.1], [0.0, 20.0]).with_marker("step", 0.3);
    let mut armature = armature(bones, [Clip::new("stand", 1.0), walk, run, nod]);
    armature.add_skin(skin).unwrap();
    armature.set_velocity("walk", [0.0, 0.0, 0.93], Axis::Y).unwrap();
    armature.extract_root_motion("run", RootMotion::of("hips")).unwrap();
    armature.make_additive("nod", None).unwrap();
    armature.set_feet(&["foot 0", "foot 1", "foot 2", "foot 3"][..legs]).unwrap();
    armature
}

pub fn cast() -> [Character; 2] {
    let options = BakeOptions::new().with_detail_level(["head"]);
    [2, 4].map(|legs| creature(legs).bake_with(&options).unwrap())
}

#[derive(Clone)]
pub struct Battle {
    pub cast: [Character; 2],
    pub crowd: Crowd,
    random: Rng,
}

impl Battle {
    pub fn new(cast: [Character; 2], crowd: Crowd, seed: u64) -> Self {
        Self { cast, crowd, random: Rng::with_seed(seed) }
    }

    /// It says which of the tick's orders were refused.
    pub fn tick(&mut self) -> [bool; 6] {
        let refused = [(); 6].map(|()| self.give_an_order().is_err());
        let seconds = [0.04, 0.04, 0.04, 0.3, 0.0, -0.02][self.below(6)];
        self.crowd.advance(seconds).unwrap();
        if self.below(5) > 0 {
            // A host may have only so many rays to spend.
            self.crowd
                .plant_feet(|probes| probes.iter_mut().take(45).for_each(find_ground))
                .unwrap();
        }
        refused
    }

    /// The same on any width of `usize`.
    fn below(&mut self, bound: usize) -> usize {
        self.random.u32(..bound as u32) as usize
    }

    fn anyone(&mut self) -> Instance {
        let pick = self.below(self.crowd.len());
        self.crowd.instances().nth(pick).unwrap()
    }

    fn give_an_order(&mut self) -> Result<()> {
        while self.crowd.len() < 11 {
            let (kind, x) = (self.below(2), self.random.f32() * 9.0);
            self.crowd.spawn(&self.cast[kind], at(x, 0.0, 0.0))?;
        }
        let (who, other) = (self.anyone(), self.anyone());
        let character = self.crowd.character(who)?.clone();
        let (number, choice, kind) = (self.random.f64(), self.below(30), self.below(2));
        let point = [number as f32, 1.0, 0.5];
        let pose = at(point[0], 0.0, 0.3).with_rotation(turn(Vec3::Y, point[0] * 100.0));
        let clip = Play::new(character.clip_ids().nth(self.below(3)).unwrap());
        let gait = Gait::new(&character, character.clip_ids().take(2 + kind))?;
        let (neck, crowd) = (character.bone("neck")?, &mut self.crowd);
        let leg = Limb::ending_in(&character, character.bone(["foot 0", "foot 1"][kind])?)?;
        match choice {
            0 => crowd.despawn(who),
            1 | 2 => crowd.dismount(who),
            3 | 4 => {
                let seat = Mount::on(crowd.character(other)?.bone("neck")?);
                crowd.mount(who, other, seat.offset(pose).inherit_scale(kind == 0))
            }
            5 => crowd.set_follows_root_motion(who, kind == 0),
            6 => crowd.set_override(
                who,
                neck,
                [Override::offset, Override::pose][kind](pose).weight(number),
            ),
            7 => crowd.set_pace(who, number * 3.0, 0.4),
            8 => crowd.fade_to(who, clip.ping_pong().speed(number - 0.3), number),
            9 => crowd.blend(who, &[(clip, number), (clip.looping().in_phase(), 0.5)], 0.6),
            10..=13 => crowd.fade_to(who, Play::gait(&gait, number * 2.0).in_phase(), number),
            14 => crowd.stop(who, number),
            15 => crowd.set_weights(who, &[0.0; 2]).or_else(|_| crowd.seek(who, number)),
            16 => {
                crowd.set_layer(who.layer(2), Layer::additive().weight(number))?;
                crowd.fade_to(who.layer(2), Play::new(character.clip("nod")?).looping(), 0.2)
            }
            17 | 18 => {
                let mask = Mask::new(&character).with_branch(neck, number)?;
                crowd.set_layer(who.layer(1), Layer::overriding().mask(&mask))?;
                crowd.fade_to(who.layer(1), clip.speed([1.0, -1.0][kind]).fade_out(number), 0.5)
            }
            19 => crowd.set_legs(who, &Legs::new(&character)?.without_locks()),
            20 | 21 => crowd.set_legs(who, &Legs::new(&character)?),
            22 => crowd.look_at(who, &Gaze::new(&character)?.limits(number, 0.5)?, point, number),
            23 => crowd.look_away(who, &Gaze::new(&character)?, 0.1),
            24 | 25 => {
                let pin = crowd.host(who)?.map(|(host, bone)| Reach::pinned(host, bone, point));
                crowd.reach(who, &leg, pin.unwrap_or(Reach::to(point)).weight(number).soft(0.1))
            }
            26 => {
                let fallen = Vec::from_iter(character.bone_ids().map(|_| pose.into()));
                crowd.set_ragdoll(who, &fallen, [number, 0.0][kind])
            }
            27 => crowd.set_character(who, &self.cast[kind]),
            _ => (0..3).try_for_each(|_| {
                let [x, _, z] = crowd.placement(who)?.translation();
                crowd.walk_to(&[who], &[[x + 0.01, 0.0, z + 0.03 * point[0]]], None, 0.04)
            }),
        }
    }
}

/// Rough, with a ditch.
fn find_ground(probe: &mut Probe) {
    let [x, _, z] = probe.position();
    if !(4.0..5.0).contains(&x) {
        probe.set_ground(z.fract() * 0.2, [0.1, 1.0, -0.2]);
    }
}

/// All that a host can see of a crowd, to the bit.
pub fn everything(crowd: &Crowd) -> String {
    let instances = crowd.instances().map(|who| {
        let bones = crowd.character(who).unwrap().bone_ids().map(|bone| crowd.bone(who, bone));
        format!(
            "{who:?} {:?} {:?} {:?} {:?} {:?}\n",
            Vec::from_iter(bones),
            Vec::from_iter(crowd.riders(who).unwrap()),
            Vec::from_iter(crowd.playing(who).unwrap()),
            crowd.root_motion(who),
            crowd.tight_bounds(who, 0.0),
        )
    });
    let poses = [0.0, 0.05].map(|ahead| palettes(crowd, View::all().ahead(ahead)));
    format!("{} {:?} {poses:?}", String::from_iter(instances), Vec::from_iter(crowd.events()))
}
