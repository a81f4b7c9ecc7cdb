//! Fitting capsules to meshes, by the moments of the surface that each bone moves.
//!
//! Moments weigh by area, so neither dense detail nor a thin spike draws a capsule towards it.

use glam::{DAffine3, DMat3, DVec3};
use smallvec::SmallVec;

use super::{AtRest, Fitted};
use crate::support::math::to_dvec3;

/// In figure lengths. A part whose half length is less than this joins the bone above it, if it is near that.
const MIN_HALF_LENGTH: f64 = 0.035;
const MAX_JOINING_DISTANCE: f64 = 0.15;
const MAX_SIDE_BY_SIDE: f64 = 4.0;
/// This raises the ratios between eigenvalues to the power of 4,096.
const SQUARINGS: usize = 12;

/// Integrals over a surface, about a point near it.
#[derive(Clone, Copy)]
struct Moments {
    about: DVec3,
    area: f64,
    first: DVec3,
    second: DMat3,
}

pub(super) fn fit(rest: &AtRest<'_>) -> Vec<Fitted> {
    let (bones, mut parts) = (&rest.character.bones, moments_by_bone(rest));
    let mut fitted = Vec::new();
    for &bone in rest.character.parents_first.iter().rev() {
        let Some((center, axes)) = parts[bone].principal_axes() else { continue };
        let is_small = axes[0].length() * 3_f64.sqrt() < MIN_HALF_LENGTH * rest.length;
        let is_near = |it: &usize| {
            rest.bones[*it].translation.distance(center) < MAX_JOINING_DISTANCE * rest.length
        };
        match bones[bone].parent.filter(|it| is_small && is_near(it)) {
            Some(parent) => parts[parent] = parts[parent].with(parts[bone]),
            None => {
                fitted.extend(capsules(center, axes).map(|(ends, radius)| (bone, ends, radius)))
            }
        }
    }
    fitted
}

/// Each triangle counts for the bone that has the most weight on its corners.
fn moments_by_bone(rest: &AtRest<'_>) -> Vec<Moments> {
    let character = rest.character;
    let mut parts = Vec::from_iter(rest.bones.iter().map(|it| Moments::about(it.translation)));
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

/// Capsules along the longest axis, and side by side along the second.
fn capsules(center: DVec3, axes: [DVec3; 3]) -> impl Iterator<Item = ([DVec3; 2], f64)> {
    let [long, wide, thin] = axes.map(DVec3::length);
    // A surface is at √3 deviations from its centre along a rod or on a ball, and at √2 around a tube.
    let roundness = |deviation: f64| (2.0 + (deviation / long) * (deviation / long)).sqrt();
    let (half_length, half_width) = (long * 3_f64.sqrt(), wide * roundness(wide));
    let half_depth = thin * roundness(thin);
    let count = libm::round(half_width / half_depth + 0.2).clamp(1.0, MAX_SIDE_BY_SIDE);
    let radius = match count > 1.0 {
        true => half_depth.max(half_width / count),
        false => (half_width * half_depth).sqrt(),
    };
    // Round caps leave out the corners, so they stand a little past the ends.
    let along = axes[0] / long * (half_length - 0.8 * radius).max(0.0);
    let across = axes[1].normalize_or_zero() * (half_width - 0.9 * radius).max(0.0);
    (0..count as usize).map(move |number| {
        let middle = center + across * (2.0 * number as f64 + 1.0 - count) / (count - 1.0).max(1.0);
        ([middle - along, middle + along], radius)
    })
}

impl Moments {
    fn about(about: DVec3) -> Self {
        Self { about, area: 0.0, first: DVec3::ZERO, second: DMat3::ZERO }
    }

    fn add_triangle(&mut self, corners: [DVec3; 3]) {
        let [a, b, c] = corners.map(|it| it - self.about);
        let (area, sum) = ((b - a).cross(c - a).length() / 2.0, a + b + c);
        if area.is_finite() {
            self.area += area;
            self.first += sum * (area / 3.0);
            self.second +=
                (outer(a, a) + outer(b, b) + outer(c, c) + outer(sum, sum)) * (area / 12.0);
        }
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
