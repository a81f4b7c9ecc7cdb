//! What must hold of any crowd.

use cavalcade::{Affine, Crowd, Evaluator, Instance, Poses, View};
use glam::{DAffine3, DVec3, Mat4, Vec3};

use crate::world::World;

/// Of the largest number in an instance's pose. A single clip is baked to 1e-5 of the figure's
/// size, or 1e-4 along a unit axis, and each mount beneath an instance adds its own error.
const TOLERANCE: f64 = 1e-3;

pub trait Widen {
    fn columns(self) -> [f64; 12];
}

impl Widen for Affine {
    fn columns(self) -> [f64; 12] {
        <[f32; 12]>::from(self).map(f64::from)
    }
}

impl Widen for [f64; 12] {
    fn columns(self) -> [f64; 12] {
        self
    }
}

pub fn widen(matrix: impl Widen) -> DAffine3 {
    DAffine3::from_cols_array(&matrix.columns())
}

#[track_caller]
pub fn assert_near(got: &[DAffine3], want: &[DAffine3], what: &str) {
    let largest =
        want.iter().flat_map(DAffine3::to_cols_array).fold(1.0, |most, x| x.abs().max(most));
    assert_eq!(got.len(), want.len(), "{what}");
    for (got, want) in got.iter().zip(want) {
        assert!(got.abs_diff_eq(*want, TOLERANCE * largest), "{what}: {got} is not {want}");
    }
}

pub fn palettes(
    evaluator: &mut Evaluator,
    crowd: &Crowd,
    view: View<'_>,
    of: &[Instance],
) -> Vec<Vec<[u32; 12]>> {
    let frame = evaluator.plan(crowd, view).unwrap();
    let mut rows = vec![[[f32::NAN; 4]; 3]; frame.output_len()];
    frame.write_palettes(&mut rows).unwrap();
    of.iter()
        .map(|&it| bytemuck::cast_slice(&rows[frame.palette_range(it).unwrap()]).to_vec())
        .collect()
}

pub fn poses_and_palettes_match(world: &World, level: usize) {
    let (reference, level) = (world.reference(level), |_| level);
    for mut evaluator in Evaluator::at_every_simd_level() {
        let simd = evaluator.simd();
        let frame = evaluator.plan(&world.crowd, View::all().detail(&level)).unwrap();
        let mut poses = Poses::new();
        let mut rows = vec![[[f32::NAN; 4]; 3]; frame.output_len()];
        let mut columns = vec![[[f32::NAN; 4]; 4]; frame.output_len()];
        frame.write_poses(&mut poses);
        frame.write_palettes(&mut rows).unwrap();
        frame.write_palettes(&mut columns).unwrap();

        for (&who, bones) in &reference {
            assert_near(&Vec::from_iter(poses.bones(who).unwrap().map(widen)), bones, simd);
            let skinned = world.skinned(who, bones);
            let range = frame.palette_range(who).unwrap();
            let matrices =
                Vec::from_iter(columns[range.clone()].iter().map(Mat4::from_cols_array_2d));
            assert_near(
                &Vec::from_iter(matrices.iter().map(|&it| widen(Affine::from(it)))),
                &skinned,
                simd,
            );
            for (matrix, &[x, y, z]) in matrices.iter().zip(&rows[range]) {
                assert_eq!(matrix.transpose().to_cols_array_2d(), [x, y, z, [0.0, 0.0, 0.0, 1.0]]);
            }
        }
    }
}

pub fn queries_match_and_bounds_hold(world: &World) {
    let (crowd, levels) = (&world.crowd, [0, 1].map(|level| world.reference(level)));
    for (&who, bones) in &levels[0] {
        let queried =
            crowd.character(who).unwrap().bone_ids().map(|it| widen(crowd.bone(who, it).unwrap()));
        assert_near(&Vec::from_iter(queried), bones, "queried");

        let sphere = crowd.tight_bounds(who, 0.0).unwrap();
        let center = DVec3::from(Vec3::from(sphere.center()));
        for bone in
            world.carried_by(who).flat_map(|it| levels.iter().flat_map(move |all| &all[&it]))
        {
            let distance = bone.translation.distance(center);
            assert!(
                distance <= sphere.radius().into(),
                "a bone is {distance} from the centre of {sphere:?}"
            );
        }
    }
}

/// Each character's instances are listed often enough to fill some lanes and leave others empty.
pub fn bulk_queries_have_the_bits_of_single_ones(crowd: &Crowd) {
    let everyone = Vec::from_iter(crowd.instances()).repeat(7);
    let want = Vec::from_iter(everyone.iter().map(|&it| crowd.placement(it).unwrap()));
    assert_eq!(placements(crowd, &everyone, 0.0), want);

    let mut characters = Vec::from_iter(crowd.instances().map(|it| crowd.character(it).unwrap()));
    characters.sort_by_key(|it| it.fingerprint());
    characters.dedup();
    for character in characters {
        let own = crowd.instances().filter(|&it| crowd.character(it).unwrap() == character);
        let instances = Vec::from_iter(own).repeat(7);
        let all = Vec::from_iter(character.bone_ids());
        for bones in all.chunks(1).step_by(3).chain([&all[..]]) {
            let mut got = vec![Affine::IDENTITY; instances.len() * bones.len()];
            crowd.bones_bulk(&instances, bones, &mut got).unwrap();
            let want = instances[..instances.len() / 7]
                .iter()
                .flat_map(|&who| bones.iter().map(move |&bone| crowd.bone(who, bone).unwrap()));
            let want = Vec::from_iter(want).repeat(7);
            assert_eq!(bytemuck::cast_slice::<_, u32>(&got), bytemuck::cast_slice::<_, u32>(&want));
        }
    }
}

/// Each tight sphere is taken once, and must hold at both levels and at each of the times `ahead`.
pub fn check_spheres(crowd: &Crowd, ahead: impl IntoIterator<Item = f64>) {
    let (mut crowd, mut poses, mut evaluator) = (crowd.clone(), Poses::new(), Evaluator::new());
    for who in Vec::from_iter(crowd.instances()) {
        crowd.set_follows_root_motion(who, false).unwrap();
    }
    let spheres = Vec::from_iter(crowd.instances().flat_map(|who| {
        let hosts = std::iter::successors(Some(who), |&it| Some(crowd.host(it).unwrap()?.0));
        Vec::from_iter(hosts.map(|below| (who, crowd.tight_bounds(below, 0.0).unwrap())))
    }));
    for (seconds, level) in ahead.into_iter().zip([0, 1].into_iter().cycle()) {
        let level = |_| level;
        evaluator
            .plan(&crowd, View::all().ahead(seconds).detail(&level))
            .unwrap()
            .write_poses(&mut poses);
        for (who, sphere) in &spheres {
            for bone in poses.bones(*who).unwrap() {
                let distance = Vec3::from(bone.translation()).distance(sphere.center().into());
                assert!(
                    distance <= sphere.radius(),
                    "{who:?} is {distance} from the centre of {sphere:?}"
                );
            }
        }
    }
}

pub fn a_subset_has_the_same_bits(world: &World, picks: &[usize]) {
    let (crowd, subset) =
        (&world.crowd, Vec::from_iter(picks.iter().filter_map(|&it| world.pick(it))));
    for mut evaluator in Evaluator::at_every_simd_level() {
        let among_all = palettes(&mut evaluator, crowd, View::all(), &subset);
        assert_eq!(palettes(&mut evaluator, crowd, View::of(&subset), &subset), among_all);
        assert_eq!(
            palettes(&mut evaluator, crowd, View::of(&subset).slots(96), &subset),
            among_all
        );
        for (&who, palette) in subset.iter().zip(among_all) {
            assert_eq!(palettes(&mut evaluator, crowd, View::of(&[who]), &[who]), [palette]);
        }
    }
}

fn placements(crowd: &Crowd, instances: &[Instance], ahead: f64) -> Vec<Affine> {
    let mut found = vec![Affine::IDENTITY; instances.len()];
    crowd.placement_bulk(instances, ahead, &mut found).unwrap();
    found
}

pub fn viewing_ahead_equals_advancing(world: &World, seconds: f64) {
    let (mut advanced, everyone) = (world.crowd.clone(), Vec::from_iter(world.crowd.instances()));
    advanced.advance(seconds).unwrap();
    let evaluator = &mut Evaluator::new();
    let ahead = palettes(evaluator, &world.crowd, View::all().ahead(seconds), &everyone);
    assert_eq!(ahead, palettes(evaluator, &advanced, View::all(), &everyone));
    assert_eq!(placements(&world.crowd, &everyone, seconds), placements(&advanced, &everyone, 0.0));
}

/// To the bit, in their handles, events and checksums, and if asked in their poses.
pub fn crowds_are_alike(one: &Crowd, other: &Crowd, in_poses: bool) {
    assert!(one.instances().eq(other.instances()) && one.events().eq(other.events()));
    assert_eq!(one.checksum(), other.checksum());
    if in_poses {
        let [one, other] = [one, other].map(|crowd| {
            let mut evaluator = Evaluator::new();
            let frame = evaluator.plan(crowd, View::all()).unwrap();
            let mut rows = vec![[[0.0_f32; 4]; 3]; frame.output_len()];
            frame.write_palettes(&mut rows).unwrap();
            bytemuck::cast_slice::<_, u32>(&rows).to_vec()
        });
        assert!(one == other, "the palettes differ");
    }
}
