//! Fitting capsules to the surface that each bone moves. Its moments give the axes of a box, and
//! capsules fill that box.
//!
//! Both steps weigh by area, so neither dense detail nor a thin spike draws a capsule towards it.

use glam::{DAffine3, DMat3, DVec3};
use smallvec::SmallVec;

use super::{AtRest, Fitted};
use crate::support::math::to_dvec3;

/// In figure lengths. A part whose half length is less than this joins the bone above it, if it is near that.
const MIN_HALF_LENGTH: f64 = 0.035;
const MAX_JOINING_DISTANCE: f64 = 0.15;
const MAX_SIDE_BY_SIDE: f64 = 3.0;
/// The share of the area that is left outside each face of the box, along each axis. Little is left
/// at the ends of the longest, where a limb meets the next.
const TRIMS: [f64; 3] = [0.01, 0.04, 0.04];
/// A round cap leaves out the corners, so it stands this share of its radius past the end of the box.
const OVERHANG: f64 = 0.2;
/// This raises the ratios between eigenvalues to the power of 4,096.
const SQUARINGS: usize = 12;

struct Surface {
    moments: Moments,
    /// Each triangle's corners, with its area.
    corners: Vec<(DVec3, f64)>,
}

/// Integrals over a surface, about a point near it.
#[derive(Clone, Copy)]
struct Moments {
    about: DVec3,
    area: f64,
    first: DVec3,
    second: DMat3,
}

pub(super) fn fit(rest: &AtRest<'_>) -> Vec<Fitted> {
    let (bones, mut parts) = (&rest.character.bones, surfaces_by_bone(rest));
    let mut fitted = Vec::new();
    for &bone in rest.character.parents_first.iter().rev() {
        let Some((center, axes)) = parts[bone].moments.principal_axes() else { continue };
        let is_small = axes[0].length() * 3_f64.sqrt() < MIN_HALF_LENGTH * rest.length;
        let is_near = |it: &usize| {
            rest.bones[*it].translation.distance(center) < MAX_JOINING_DISTANCE * rest.length
        };
        let mut corners = std::mem::take(&mut parts[bone].corners);
        if let Some(parent) = bones[bone].parent.filter(|it| is_small && is_near(it)) {
            parts[parent].moments = parts[parent].moments.with(parts[bone].moments);
            // Moving the shorter list keeps a long chain of joins cheap.
            if corners.len() > parts[parent].corners.len() {
                std::mem::swap(&mut corners, &mut parts[parent].corners);
            }
            parts[parent].corners.append(&mut corners);
        } else {
            let capsules = capsules(trimmed_box(&corners, center, axes));
            fitted.extend(capsules.map(|(ends, radius)| (bone, ends, radius)));
        }
    }
    fitted
}

/// Each triangle counts for the bone that has the most weight on its corners.
fn surfaces_by_bone(rest: &AtRest<'_>) -> Vec<Surface> {
    let character = rest.character;
    let empty =
        |it: &DAffine3| Surface { moments: Moments::about(it.translation), corners: Vec::new() };
    let mut parts = Vec::from_iter(rest.bones.iter().map(empty));
    let palette = Vec::from_iter(character.joints.iter().map(|&(bone, fixed)| {
        let aligned = DAffine3::from_quat(character.channels.alignments[bone].own);
        rest.bones[bone] * aligned * fixed.widen()
    }));
    for mesh in character.meshes.iter().filter(|it| it.is_visible()) {
        let influences = Vec::from_iter(mesh.influences());
        for corners in mesh.indices().as_chunks::<3>().0 {
            let mut totals = SmallVec::<[(u32, f32); 12]>::new();
            for (joint, weight) in corners.iter().flat_map(|&it| influences[it as usize].clone()) {
                match totals.iter_mut().find(|it| it.0 == joint) {
                    Some((_, total)) => *total += weight,
                    None => totals.push((joint, weight)),
                }
            }
            let Some(&(joint, _)) = totals.iter().max_by(|a, b| a.1.total_cmp(&b.1)) else {
                continue;
            };
            let (matrix, (bone, _)) = (palette[joint as usize], character.joints[joint as usize]);
            let positions = corners.map(|it| to_dvec3(mesh.positions()[it as usize]));
            parts[bone].add_triangle(positions.map(|it| matrix.transform_point3(it)));
        }
    }
    parts
}

/// A box's centre, and the vectors from there to three of its faces, longest first.
fn trimmed_box(corners: &[(DVec3, f64)], centroid: DVec3, axes: [DVec3; 3]) -> (DVec3, [DVec3; 3]) {
    let (total, mut center) = (corners.iter().map(|it| it.1).sum::<f64>(), centroid);
    let mut halves = [0, 1, 2].map(|number| {
        let axis = axes[number].normalize_or_zero();
        let along = corners.iter().map(|&(point, area)| ((point - centroid).dot(axis), area));
        let mut along = Vec::from_iter(along);
        along.sort_by(|a, b| a.0.total_cmp(&b.0));
        let face = |inwards: &mut dyn Iterator<Item = &(f64, f64)>| {
            let mut left = total * TRIMS[number];
            let mut inside = inwards.skip_while(|it| {
                left -= it.1;
                left > 0.0
            });
            inside.next().map_or(0.0, |it| it.0)
        };
        let (low, high) = (face(&mut along.iter()), face(&mut along.iter().rev()));
        center += axis * (low + high) / 2.0;
        axis * (high - low) / 2.0
    });
    halves.sort_by(|a, b| b.length().total_cmp(&a.length()));
    (center, halves)
}

/// Capsules along a box's longest axis, and side by side along the second. Together they are oval.
fn capsules((center, halves): (DVec3, [DVec3; 3])) -> impl Iterator<Item = ([DVec3; 2], f64)> {
    let [long, wide, thin] = halves.map(DVec3::length);
    let count = libm::round(wide / thin + 0.2).clamp(1.0, MAX_SIDE_BY_SIDE);
    let radius = if count > 1.0 { thin.max(wide / count) } else { (wide * thin).sqrt() };
    (0..count as usize).map(move |number| {
        let place = (2.0 * number as f64 + 1.0 - count) / (count - 1.0).max(1.0);
        let across = place * (1.0 - radius / wide);
        let along = (1.0 - across * across).sqrt() - (1.0 - OVERHANG) * radius / long;
        let (middle, along) = (center + halves[1] * across, halves[0] * along.max(0.0));
        ([middle - along, middle + along], radius)
    })
}

impl Surface {
    fn add_triangle(&mut self, corners: [DVec3; 3]) {
        let Self { moments, corners: all } = self;
        let [a, b, c] = corners.map(|it| it - moments.about);
        let (area, sum) = ((b - a).cross(c - a).length() / 2.0, a + b + c);
        if area.is_finite() {
            moments.area += area;
            moments.first += sum * (area / 3.0);
            moments.second +=
                (outer(a, a) + outer(b, b) + outer(c, c) + outer(sum, sum)) * (area / 12.0);
            all.extend(corners.map(|it| (it, area)));
        }
    }
}

impl Moments {
    fn about(about: DVec3) -> Self {
        Self { about, area: 0.0, first: DVec3::ZERO, second: DMat3::ZERO }
    }

    fn with(self, Self { about, area, first, second }: Self) -> Self {
        let shift = about - self.about;
        let moved = second + outer(first, shift) + outer(shift, first) + outer(shift, shift) * area;
        Self {
            about: self.about,
            area: self.area + area,
            first: self.first + first + shift * area,
            second: self.second + moved,
        }
    }

    /// Its centroid, and its three axes, longest first. Each is as long as the standard deviation along it.
    fn principal_axes(&self) -> Option<(DVec3, [DVec3; 3])> {
        let mean = self.first / self.area;
        let covariance = self.second / self.area - outer(mean, mean);
        let long = dominant_axis(covariance)?;
        let flatten = DMat3::IDENTITY - outer(long, long);
        let wide =
            dominant_axis(flatten * covariance * flatten).unwrap_or(long.any_orthonormal_vector());
        let axes =
            [long, wide, long.cross(wide)].map(|it| it * it.dot(covariance * it).max(0.0).sqrt());
        Some((self.about + mean, axes))
    }
}

/// The eigenvector of the largest eigenvalue, for a symmetric matrix that has none below zero.
fn dominant_axis(mut matrix: DMat3) -> Option<DVec3> {
    for _ in 0..SQUARINGS {
        matrix /= matrix.x_axis.x + matrix.y_axis.y + matrix.z_axis.z;
        matrix *= matrix;
    }
    let columns = [matrix.x_axis, matrix.y_axis, matrix.z_axis].into_iter();
    columns.max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()))?.try_normalize()
}

fn outer(a: DVec3, b: DVec3) -> DMat3 {
    DMat3::from_cols(a * b.x, a * b.y, a * b.z)
}
