//! A camera culls nothing that it can see, and placements apart from palettes draw the same picture.

use std::collections::BTreeMap;

use cavalcade::*;
use fastrand::Rng;
use glam::{DMat4, DVec3, DVec4, Vec3};

use crate::checks::{assert_near, widen};
use crate::goals::turn;

/// Every bone's origin and every skinned vertex, in the world.
fn points(crowd: &Crowd, ahead: f64) -> Result<BTreeMap<Instance, Vec<DVec3>>> {
    let (mut evaluator, mut poses) = (Evaluator::new(), Poses::new());
    let frame = evaluator.plan(crowd, View::all().ahead(ahead))?;
    let mut palettes = vec![[[0.0; 4]; 3]; frame.output_len()];
    frame.write_palettes(&mut palettes)?;
    frame.write_poses(&mut poses);
    let each = frame.palette_ranges().map(|(who, range)| {
        let mut points = Vec::from_iter(poses.bones(who)?.map(|bone| bone.translation()));
        for mesh in crowd.character(who)?.meshes() {
            points.extend(mesh.skinned_positions(&palettes[range.clone()])?);
        }
        Ok((who, points.into_iter().map(|it| Vec3::from(it).as_dvec3()).collect()))
    });
    each.collect()
}

/// A projection in any of the usual conventions, and the least depth in clip space that it draws.
fn projection(random: &mut Rng) -> (DMat4, f64) {
    let (zoom, aspect) = (0.5 + 20.0 * random.f64().powi(3), 0.5 + 2.0 * random.f64());
    let (near, far) = (0.05 + random.f64(), 5.0 + 2000.0 * random.f64().powi(4));
    let from_zero = [far / (near - far), -1.0, near * far / (near - far), 0.0];
    let from_minus_one = [(far + near) / (near - far), -1.0, 2.0 * from_zero[2], 0.0];
    let reversed = [near / (far - near), -1.0, -from_zero[2], 0.0];
    let reversed_to_infinity = [0.0, -1.0, near, 0.0];
    let orthographic = [1.0 / (near - far), 0.0, near / (near - far), 1.0];
    let kind = random.usize(..5);
    let [a, b, c, d] =
        [from_minus_one, from_zero, reversed, reversed_to_infinity, orthographic][kind];
    let (hand, flip) = ([1.0, -1.0][random.usize(..2)], [1.0, -1.0][random.usize(..2)]);
    // Each eye of a headset looks off its axis.
    let skew = [0.0, 0.3][random.usize(..2)];
    let matrix = DMat4::from_cols(
        DVec4::X * zoom / aspect,
        DVec4::Y * zoom * flip,
        DVec4::new(skew, 0.0, a, b) * hand,
        DVec4::new(0.0, 0.0, c, d),
    );
    (matrix, if kind == 0 { -1.0 } else { 0.0 })
}

/// A camera that sees one of `points` just inside one of its six planes, and has the rest beyond that.
fn grazing_camera(points: &[DVec3], random: &mut Rng) -> (DMat4, f64) {
    let (projection, least_depth) = projection(random);
    let (axis, sign) = (random.usize(..3), [1.0, -1.0][random.usize(..2)]);
    let mut clip = DVec3::new(random.f64() - 0.5, random.f64() - 0.5, random.f64().powi(3));
    clip[axis] = if axis == 2 && sign < 0.0 { least_depth + 1e-4 } else { sign * 0.9999 };
    clip.z = if axis == 2 || random.bool() { clip.z } else { 1.0 - clip.z };

    let turned = projection * DMat4::from_quat(turn(random, 3.0).as_dquat());
    let inwards = (turned.row(3) * clip[axis] - turned.row(axis)).truncate() * sign;
    let last = points.iter().max_by(|a, b| a.dot(inwards).total_cmp(&b.dot(inwards))).unwrap();
    (turned * DMat4::from_translation(turned.inverse().project_point3(clip) - last), least_depth)
}

/// Returns how many times an instance was in view.
pub fn nothing_in_view_is_culled(crowd: &Crowd, ahead: f64, seed: u64) -> Result<usize> {
    let (points, random) = (points(crowd, ahead)?, &mut Rng::with_seed(seed));
    let (mut evaluators, mut seen) = (Vec::from_iter(Evaluator::at_every_simd_level()), 0);
    let (mut cameras, mut seen_by) = (Vec::new(), BTreeMap::new());
    for (target, turn) in points.values().cycle().take(12).zip(0..) {
        let (matrix, least_depth) = grazing_camera(target, random);
        let matrix = matrix.as_mat4();
        let camera = Frustum::new(matrix.to_cols_array_2d(), 720)?;
        let count = evaluators.len();
        let frame =
            evaluators[turn % count].plan(crowd, View::all().ahead(ahead).camera(&camera))?;
        let is_in_view = |point: &DVec3| {
            let [x, y, z, w] = (matrix.as_dmat4() * point.extend(1.0)).to_array();
            x.abs() <= w && y.abs() <= w && z <= w && z >= least_depth * w
        };
        for (&who, _) in points.iter().filter(|(_, points)| points.iter().any(is_in_view)) {
            assert!(frame.palette_range(who).is_ok(), "{who:?} is in view of {matrix}");
            seen += 1;
        }
        frame.instances().for_each(|who| *seen_by.entry(who).or_insert(0) |= 1 << turn);
        cameras.push(camera);
    }
    let frame = evaluators[0].plan(crowd, View::all().ahead(ahead).cameras(&cameras))?;
    for (who, got) in frame.instances().zip(frame.seen_by()) {
        assert_eq!(seen_by.remove(&who), Some(got));
    }
    assert!(seen_by.is_empty(), "{seen_by:?} are culled only by the cameras together");
    Ok(seen)
}

/// Instanced views and a camera's, with either form of matrix, against palettes in world space.
pub fn every_form_draws_alike(crowd: &Crowd, ahead: f64, lod: usize) -> Result<()> {
    let all_around = DMat4::from_scale(DVec3::splat(1e-9)).as_mat4().to_cols_array_2d();
    let (camera, level) = (Frustum::new(all_around, 720)?, |_| lod);
    let plain = View::all().ahead(ahead).detail(&level);
    let mut evaluator = Evaluator::new();
    let in_world = evaluator.plan(crowd, plain)?;
    let mut want = vec![[[0.0; 4]; 3]; in_world.output_len()];
    in_world.write_palettes(&mut want)?;

    for mut evaluator in Evaluator::at_every_simd_level() {
        for view in [plain.instanced(), plain.camera(&camera)] {
            let frame = evaluator.plan(crowd, view)?;
            let mut rows = vec![[[f32::NAN; 4]; 3]; frame.output_len()];
            let mut compact = vec![CompactMatrix::default(); frame.output_len()];
            let mut instances = vec![InstanceData::default(); crowd.len()];
            frame.write_palettes(&mut rows)?;
            frame.write_instances(&mut instances)?;
            assert_eq!(frame.instance_count(), crowd.len());
            for (who, data) in frame.instances().zip(instances) {
                let want = Vec::from_iter(want[in_world.palette_range(who)?].iter().map(matrix));
                let own = rows[data.palette_start()..][..want.len()].iter();
                let got = Vec::from_iter(own.map(|it| widen(data.placement()) * matrix(it)));
                assert_near(&got, &want, &format!("{view:?}"));
            }
            match frame.write_palettes(&mut compact) {
                Ok(()) => {
                    compact.iter().zip(&rows).for_each(|(got, want)| assert_rounded(got, want))
                }
                Err(error) => assert_eq!(error.kind(), ErrorKind::LimitExceeded, "{error}"),
            }
        }
    }
    Ok(())
}

fn matrix(rows: &[[f32; 4]; 3]) -> glam::DAffine3 {
    widen(std::array::from_fn::<f64, 12, _>(|at| rows[at % 3][at / 3].into()))
}

/// The smallest half floats are 2⁻²⁴ apart.
#[track_caller]
fn assert_rounded(got: &CompactMatrix, want: &[[f32; 4]; 3]) {
    for (got, want) in got.rows().as_flattened().iter().zip(want.as_flattened()) {
        assert!((got - want).abs() <= (want.abs() / 2048.0).max(3e-8), "{got} is not {want}");
    }
}
