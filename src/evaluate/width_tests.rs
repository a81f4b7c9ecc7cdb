//! Blocks of sixteen lanes against blocks of eight, even on a CPU that would never choose sixteen.
//! The property tests hold the chosen width to the reference.

use super::Evaluator;
use crate::pose::kernel::{Kernel, Width};
use crate::*;

const BONES: usize = 9;

struct Rng(u64);

impl Rng {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % bound
    }

    fn number(&mut self) -> f32 {
        self.below(2001) as f32 / 1000.0 - 1.0
    }

    fn vector(&mut self) -> [f32; 3] {
        [self.number(), self.number(), 1.5 + self.number()]
    }

    fn rigid(&mut self) -> Transform {
        Transform::from_translation(self.vector()).with_axis_angle(self.vector(), self.number())
    }
}

/// Clips 0 to 2 are plain and clip 3 is additive. With many `keys`, rotations take 16 bits.
fn character(rng: &mut Rng, keys: usize) -> Character {
    let bones = (0..BONES).map(|index| {
        let bone = Bone::new(index.to_string()).with_rest(rng.rigid());
        // The first four are a hip and a leg.
        match index {
            0 => bone,
            1..4 => bone.with_parent(index - 1),
            _ => bone.with_parent(rng.below(index)),
        }
    });
    let mut armature = Armature::new("figure", Vec::from_iter(bones)).unwrap();
    let times = Vec::from_iter((0..keys).map(|key| key as f64 / (keys - 1) as f64));
    for name in ["0", "1", "2", "3"] {
        let mut clip = Clip::new(name, 1.0);
        for bone in 1..BONES {
            let turns = Vec::from_iter(times.iter().map(|_| rng.rigid().rotation()));
            clip = clip.with_rotation(bone, Curve::new(Interpolation::Nlerp, times.clone(), turns));
        }
        let mut line =
            || Curve::new(Interpolation::Linear, [0.0, 1.0], [rng.vector(), rng.vector()]);
        armature.add_clip(clip.with_translation(0, line()).with_scale(BONES - 1, line())).unwrap();
    }
    armature.make_additive("3", None).unwrap();
    armature.set_feet(&["3"]).unwrap();
    let binds = (0..BONES)
        .map(|bone| (bone, rng.rigid().with_scale([1.0, 1.0, 1.0 + (bone % 3 / 2) as f32]).into()));
    armature.add_skin(Skin::new("skin", Vec::from_iter(binds))).unwrap();
    armature.bake_with(&BakeOptions::new().with_tolerance(1e-3).with_detail_level(["4"])).unwrap()
}

/// Everything that a lane can do, each beside neighbours that do something else.
fn crowd_of(character: &Character, rng: &mut Rng) -> Result<Crowd> {
    let (clips, bones) =
        (Vec::from_iter(character.clip_ids()), Vec::from_iter(character.bone_ids()));
    let limb = Limb::ending_in(character, bones[3])?;
    let (gaze, legs) = (Gaze::ending_in(character, bones[6])?, Legs::new(character)?);
    let (mut crowd, mut last) = (Crowd::new(), None);
    for number in 0..150 {
        let who = crowd.spawn(character, rng.rigid())?;
        let plays = (0..rng.below(5)).map(|turn| {
            (Play::new(clips[turn % 3]).start_at(rng.number().abs().into()), 1.0 + turn as f64)
        });
        crowd.blend(who, &Vec::from_iter(plays), 0.0)?;
        for layer in 1..=rng.below(3) {
            let mask = Mask::new(character).with_branch(bones[rng.below(3)], 1.0)?;
            let (kind, clip) =
                [(Layer::overriding(), clips[1]), (Layer::additive(), clips[3])][rng.below(2)];
            crowd.set_layer(
                who.layer(layer as u8),
                kind.weight([0.4, 1.0][rng.below(2)]).mask(&mask),
            )?;
            crowd.play(who.layer(layer as u8), Play::new(clip))?;
        }
        if rng.below(2) == 0 {
            let uneven = rng.rigid().with_scale(rng.vector());
            let change = [
                Override::pose(uneven),
                Override::offset(rng.rigid()),
                Override::rotation(uneven.rotation()),
            ];
            crowd.set_override(
                who,
                bones[rng.below(BONES)],
                change[rng.below(3)].weight([0.6, 1.0][rng.below(2)]),
            )?;
        }
        if let Some(host) = last.filter(|_| number % 3 == 0) {
            crowd.mount(
                who,
                host,
                Mount::on(bones[5]).offset(rng.rigid()).inherit_scale(number % 2 == 0),
            )?;
        }
        match (rng.below(6), crowd.host(who)?) {
            (0, _) => crowd.look_at(who, &gaze, rng.vector(), 0.2)?,
            (1, _) => crowd.set_legs(who, &legs)?,
            (2, _) => crowd.reach(who, &limb, Reach::to(rng.vector()).pole(rng.vector()))?,
            (3, Some((host, _))) => {
                crowd.reach(who, &limb, Reach::pinned(host, bones[4], rng.vector()))?
            }
            _ => {}
        }
        last = Some(who);
    }
    crowd.advance(0.123)?;
    crowd.plant_feet(|probes| {
        probes.iter_mut().for_each(|it| it.set_ground(it.position()[1], [0.3; 3]))
    })?;
    Ok(crowd)
}

/// The bits of every form of palette, and of every bone.
fn bits(kernel: Kernel, crowd: &Crowd, view: View<'_>) -> Vec<u32> {
    let mut evaluator = Evaluator::on(kernel);
    let frame = evaluator.plan(crowd, view).unwrap();
    let mut rows = vec![[[f32::NAN; 4]; 3]; frame.output_len()];
    let mut columns = vec![[[f32::NAN; 4]; 4]; frame.output_len()];
    let mut poses = Poses::new();
    frame.write_palettes(&mut rows).unwrap();
    frame.write_palettes(&mut columns).unwrap();
    frame.write_poses(&mut poses);
    let bones = Vec::from_iter(crowd.instances().flat_map(|it| poses.bones(it).unwrap()));
    let mut bits =
        [bytemuck::cast_slice(&rows), bytemuck::cast_slice(&columns), bytemuck::cast_slice(&bones)]
            .concat();
    assert!(bits.iter().all(|&bits| f32::from_bits(bits).is_finite()));
    assert!(evaluator.plan.blocks.iter().any(|block| block.lanes == kernel.widest.lanes()));

    let frame = evaluator.plan(crowd, view.model_space()).unwrap();
    let mut compact = vec![CompactMatrix::default(); frame.output_len()];
    frame.write_palettes(&mut compact).unwrap();
    bits.extend_from_slice(bytemuck::cast_slice(&compact));
    bits
}

#[test]
fn eight_lanes_and_sixteen_give_the_same_bits() {
    #[cfg(target_arch = "x86_64")]
    if !is_x86_feature_detected!("avx2") {
        // The unit tests have the kernel only for that.
        return;
    }
    let mut rng = Rng(1);
    for (keys, is_narrow) in [(3, false), (300, true)] {
        let character = character(&mut rng, keys);
        assert_eq!(character.0.channels.pairs.iter().any(|pair| pair.narrow), is_narrow);
        let crowd = crowd_of(&character, &mut rng).unwrap();
        let mut kernel = Kernel::best();
        for view in [View::all(), View::all().detail(&|_| 1)] {
            let [eight, sixteen] = [Width::Eight, Width::Sixteen].map(|width| {
                kernel.widest = width;
                bits(kernel, &crowd, view)
            });
            assert!(eight == sixteen, "{} with {keys} keys", kernel.name());
        }
    }
}

/// Feet are state, so here even the instruction sets must agree.
#[test]
fn every_instruction_set_plants_feet_to_the_same_bits() {
    let character = character(&mut Rng(2), 3);
    let planted = |kernel| {
        let mut crowd = crowd_of(&character, &mut Rng(3)).unwrap();
        let mut rng = Rng(4);
        for _ in 0..20 {
            crowd.advance(0.03).unwrap();
            let find_ground = |probes: &mut [Probe]| {
                for probe in probes {
                    probe.set_ground(probe.position()[1] + rng.number(), rng.vector());
                }
            };
            crowd.plant_feet_on(kernel, find_ground).unwrap();
        }
        format!("{crowd:?}")
    };
    let best = planted(Kernel::best());
    for kernel in Kernel::available() {
        assert!(planted(kernel) == best, "{}", kernel.name());
    }
}

/// Queries feed state too.
#[test]
fn every_instruction_set_queries_bones_to_the_bits_of_single_queries() {
    let character = character(&mut Rng(5), 300);
    let crowd = crowd_of(&character, &mut Rng(6)).unwrap();
    let bones = Vec::from_iter(character.bone_ids());
    // Only instances of one shape share lanes.
    let instances = Vec::from_iter(crowd.instances().flat_map(|it| [it; 9]));
    let single = |&who| Vec::from_iter(bones.iter().map(|&bone| crowd.bone(who, bone).unwrap()));
    let want = Vec::from_iter(instances.iter().flat_map(single));
    for kernel in Kernel::available() {
        let mut got = vec![Affine::IDENTITY; want.len()];
        crowd.bones_on(kernel, &instances, &bones, &mut got).unwrap();
        let [got, want] = [&got, &want].map(|it| bytemuck::cast_slice::<_, u32>(it));
        assert!(got == want, "{}", kernel.name());
    }
}
