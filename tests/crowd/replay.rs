//! Lockstep and rollback: the same calls give the same bits.

use cavalcade::*;

use crate::stage::*;

/// A scripted battle that uses everything which feeds a crowd's state.
#[derive(Clone)]
struct Script {
    character: Character,
    crowd: Crowd,
    /// The state of the random numbers, and a hash of everything seen.
    seed: u64,
    hash: u64,
}

impl Script {
    fn new() -> Self {
        let sway = [3.0, 40.0, -25.0, 10.0].map(|degrees| turn(Vec3::new(0.3, 1.0, 0.2), degrees));
        let walk = travelling("walk", 1.3, [0.2, 1.7], [0.0; 2])
            .with_rotation(0, linear(&[0.0, 0.4, 0.8, 1.3], sway));
        let run = travelling("run", 0.7, [-0.3, 3.1], [5.0, -20.0]).with_marker("step", 0.3);
        let mut armature = figure([walk, run, swing(), swing().with_name("nod")]);
        armature.cut("walk", 0.1..1.2).unwrap();
        armature.extract_root_motion("walk", RootMotion::of("hips").turn(0.4).aligned()).unwrap();
        armature.extract_root_motion("run", RootMotion::of("hips")).unwrap();
        armature.close_loop("walk", 0.3).unwrap();
        armature.make_additive("nod", Some(("swing", 0.2))).unwrap();
        Self { character: armature.bake().unwrap(), crowd: Crowd::new(), seed: 1, hash: 0 }
    }

    fn below(&mut self, bound: u32) -> u32 {
        self.seed = self.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.seed >> 33) as u32 % bound
    }

    fn anyone(&mut self) -> Instance {
        let pick = self.below(self.crowd.len() as u32);
        self.crowd.instances().nth(pick as usize).unwrap()
    }

    fn see(&mut self, bits: u64) {
        self.hash = (self.hash.rotate_left(5) ^ bits).wrapping_mul(0x517c_c1b7_2722_0a95);
    }

    fn act(&mut self) -> Result<()> {
        let character = self.character.clone();
        let (number, hand) = (f64::from(self.below(1000)) / 700.0, character.bone("hand")?);
        let pose = at(number as f32, 0.0, 0.3).with_rotation(turn(Vec3::Y, number as f32 * 100.0));
        while self.crowd.len() < 24 {
            let recruit = self.crowd.spawn(&character, pose)?;
            self.crowd.set_follows_root_motion(recruit, true)?;
        }
        let (who, other) = (self.anyone(), self.anyone());
        let clip = Play::new(character.clip_ids().nth(self.below(3) as usize).unwrap());
        match self.below(12) {
            0 => self.crowd.despawn(who),
            1 => self.crowd.dismount(who),
            2 => self.crowd.mount(
                who,
                other,
                Mount::on(hand).offset(pose).inherit_scale(number < 0.7),
            ),
            3 => self.crowd.set_override(who, hand, Override::offset(pose).weight(0.6)),
            4 => self.crowd.set_pace(who, number * 3.0, 0.4),
            5 => self.crowd.fade_to(who, clip.ping_pong(), number),
            6 | 7 => self.crowd.fade_to(
                who,
                Play::gait(&Gait::new(&character, character.clip_ids().take(3))?, number),
                0.3,
            ),
            8 => {
                self.crowd.set_layer(who.layer(1), Layer::additive().weight(0.8))?;
                self.crowd.fade_to(who.layer(1), Play::new(character.clip("nod")?), 0.2)
            }
            _ => self.crowd.fade_to(who, clip.looping().speed(number - 0.3), 0.5),
        }
    }

    fn run(&mut self, ticks: usize) -> u64 {
        for _ in 0..ticks {
            let refused = self.act().is_err();
            self.see(refused.into());
            self.crowd.advance(1.0 / 30.0).unwrap();
            for event in Vec::from_iter(self.crowd.events()) {
                self.see(event.instance().index() as u64);
                self.see(event.time().to_bits());
            }
            for who in Vec::from_iter(self.crowd.instances()) {
                let hand = self.crowd.bone(who, self.character.bone("hand").unwrap()).unwrap();
                let matrices = [
                    hand,
                    self.crowd.placement(who).unwrap(),
                    self.crowd.root_motion(who).unwrap(),
                ];
                bytemuck::cast_slice::<_, u32>(&matrices)
                    .iter()
                    .for_each(|&bits| self.see(bits.into()));
                for playing in Vec::from_iter(self.crowd.playing(who).unwrap()) {
                    self.see(playing.time().to_bits() ^ playing.weight().to_bits());
                }
            }
        }
        self.hash
    }
}

/// The hash is whatever x86-64 gives. `.ci/other-cpus` holds AArch64 and WebAssembly to it.
#[test]
fn a_scripted_replay_has_one_hash_on_every_platform() {
    assert_eq!(Script::new().run(900), 11_347_890_679_881_977_666);
}

#[test]
fn a_snapshot_in_mid_fade_replays_to_the_same_bits_and_events() {
    let mut script = Script::new();
    script.run(200);
    let fading = |it| script.crowd.playing(it).unwrap().count() > 2;
    assert!(script.crowd.instances().any(fading));

    let snapshot = script.clone();
    let first = (script.run(200), palettes(&script.crowd, View::all()));
    script.crowd.clone_from(&snapshot.crowd);
    (script.seed, script.hash) = (snapshot.seed, snapshot.hash);
    assert_eq!((script.run(200), palettes(&script.crowd, View::all())), first);
}

/// A one-legged hopper, whose foot is down for the first half of its clip.
fn hopper() -> Character {
    let bones = [
        Bone::new("hips").with_rest(at(0.0, 1.0, 0.0)),
        Bone::new("thigh").with_parent(0),
        Bone::new("shin").with_parent(1).with_rest(at(0.0, -0.45, 0.2)),
        Bone::new("foot").with_parent(2).with_rest(at(0.0, -0.45, -0.2)),
        Bone::new("head").with_parent(0).with_rest(at(0.0, 0.6, 0.0)),
    ];
    let swing = linear(&[0.0, 0.5, 1.0], [-15.0, 15.0, -15.0].map(|it| turn(Vec3::X, it)));
    let mut armature =
        armature(bones, [Clip::new("stand", 1.0), Clip::new("hop", 1.0).with_rotation(1, swing)]);
    armature.set_velocity("hop", [0.0, 0.0, 0.93], Axis::Y).unwrap();
    armature.set_feet(&["foot"]).unwrap();
    armature.bake().unwrap()
}

/// As above, for the state behind walking, planted feet, gazes and pins.
#[test]
fn a_walk_over_rough_ground_has_one_hash_on_every_platform() -> Result<()> {
    let mut script = Script { character: hopper(), ..Script::new() };
    let character = script.character.clone();
    let (foot, head) = (character.bone("foot")?, character.bone("head")?);
    let [walker, rider] =
        [(); 2].map(|()| script.crowd.spawn(&character, Affine::IDENTITY).unwrap());
    script.crowd.play(walker, Play::gait(&Gait::new(&character, character.clip_ids())?, 0.0))?;
    script.crowd.set_legs(walker, &Legs::new(&character)?)?;
    script.crowd.look_at(walker, &Gaze::new(&character)?, [3.0, 2.0, 9.0], 2.0)?;
    script.crowd.mount(rider, walker, Mount::on(head).upright())?;
    script.crowd.reach(
        rider,
        &Limb::ending_in(&character, foot)?,
        Reach::pinned(walker, head, [0.2; 3]),
    )?;

    let mut position = [0.0; 3];
    for _ in 0..300 {
        position[0] += script.below(100) as f32 / 5000.0;
        position[2] += script.below(100) as f32 / 2000.0;
        script.crowd.walk_to(&[walker], &[position], None, 0.04)?;
        script.crowd.advance(0.04)?;
        script.crowd.plant_feet(|probes| {
            for probe in probes {
                probe.set_ground(probe.position()[2].fract() * 0.2, [0.1, 1.0, -0.2]);
            }
        })?;
        let feet = [script.crowd.bone(walker, foot)?, script.crowd.bone(rider, foot)?];
        bytemuck::cast_slice::<_, u32>(&feet).iter().for_each(|&bits| script.see(bits.into()));
    }
    assert_eq!(script.hash, 823_864_489_470_793_444);
    Ok(())
}
