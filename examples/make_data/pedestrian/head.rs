//! The shape of the head, with its nose, ears, neck and hair.

use glam::DVec3;

use super::face::Expression;
use super::section::{ROUND, Section, at_height, half_ring, moved, point, ring};
use super::skinning;
use crate::motion::{keyed, ramp};
use crate::pose::{pitch, roll, yaw};
use crate::surface::Surface;

const CROWN: f64 = 1.708;

#[rustfmt::skip]
const SKULL: [Section; 20] = [
    [CROWN, 0.0, 0.000, -0.008, -0.008],
    [1.704, 0.0, 0.026,  0.024, -0.040],
    [1.695, 0.0, 0.045,  0.048, -0.061],
    [1.681, 0.0, 0.060,  0.069, -0.079],
    [1.660, 0.0, 0.072,  0.085, -0.093],
    [1.636, 0.0, 0.076,  0.091, -0.099],
    [1.618, 0.0, 0.076,  0.093, -0.099],
    [1.602, 0.0, 0.075,  0.090, -0.097],
    [1.586, 0.0, 0.075,  0.091, -0.093],
    [1.573, 0.0, 0.074,  0.093, -0.088],
    [1.564, 0.0, 0.072,  0.094, -0.083],
    [1.556, 0.0, 0.071,  0.094, -0.077],
    [1.551, 0.0, 0.0695, 0.095, -0.073],
    [1.546, 0.0, 0.068,  0.096, -0.069],
    [1.533, 0.0, 0.064,  0.096, -0.058],
    [1.516, 0.0, 0.056,  0.093, -0.040],
    [1.501, 0.0, 0.045,  0.091, -0.016],
    [1.490, 0.0, 0.031,  0.086,  0.006],
    [1.484, 0.0, 0.018,  0.076,  0.022],
    [1.483, 0.0, 0.000,  0.050,  0.050],
];

/// Degrees round from the front. They are closest where the nose needs them.
const COLUMNS: [f64; 13] =
    [0.0, 5.5, 11.0, 17.0, 26.0, 37.0, 51.0, 68.0, 88.0, 110.0, 133.0, 156.0, 180.0];

/// By height, how far the nose stands out, and its half width.
const NOSE: &[(f64, f64)] = &[(1.551, 0.0), (1.557, 0.016), (1.565, 0.022), (1.615, 0.0)];
const NOSE_WIDTH: &[(f64, f64)] = &[(1.562, 0.025), (1.59, 0.018)];

/// The height of the hair's edge at each column.
const HAIRLINE: [f64; 13] =
    [1.661, 1.661, 1.662, 1.662, 1.663, 1.661, 1.652, 1.606, 1.606, 1.578, 1.551, 1.541, 1.539];

#[rustfmt::skip]
const NECK: [Section; 5] = [
    [1.560, 0.0, 0.062, 0.040, -0.078],
    [1.520, 0.0, 0.050, 0.043, -0.064],
    [1.490, 0.0, 0.049, 0.039, -0.062],
    [1.462, 0.0, 0.053, 0.039, -0.067],
    [1.425, 0.0, 0.064, 0.050, -0.076],
];

pub fn skull(skin: &mut Surface, expression: Expression) {
    let rows = SKULL
        .map(|[y, ..]| COLUMNS.map(|degrees| expression.deform(sculpt(scalp(y, degrees)))).into());
    skin.sheet(rows, skinning::head);
}

/// A point on the bare skull, which is flatter across the face than at the chin or the back.
fn scalp(y: f64, degrees: f64) -> DVec3 {
    let exponent = ROUND + 0.45 * ramp(degrees, 120.0, 70.0) * ramp(y, 1.50, 1.58);
    point(at_height(&SKULL, y), exponent, degrees)
}

/// Raises the nose and sinks the eye socket.
fn sculpt(point: DVec3) -> DVec3 {
    let DVec3 { x, y, z } = point;
    let nose = keyed(NOSE, y) * ramp(x, keyed(NOSE_WIDTH, y), 0.0);
    let socket = 0.004 * ramp((x - 0.03).abs(), 0.03, 0.0) * ramp((y - 1.6).abs(), 0.028, 0.0);
    point + DVec3::Z * (nose - socket) * ramp(z, 0.0, 0.05)
}

pub fn neck(skin: &mut Surface) {
    skin.sheet(NECK.map(|section| half_ring(section, ROUND, 6)), skinning::neck);
}

pub fn ear(skin: &mut Surface) {
    // From the hollow, over the rim, to the head: how far out each ring is, and its scale.
    let rings = [(0.001, 0.0), (0.003, 0.6), (0.007, 0.88), (0.002, 1.0), (-0.016, 0.7)];
    let rotation = yaw(-22.0) * pitch(-12.0) * roll(-98.0);
    let rows = rings.map(|(out, scale)| {
        let row = ring([out, 0.0, 0.027 * scale, 0.016 * scale, -0.016 * scale], ROUND, 8);
        moved(row, |point| DVec3::new(0.078, 1.585, -0.006) + rotation * point)
    });
    skin.sheet(rows, skinning::head);
}

pub fn hair(hair: &mut Surface) {
    // Each row's share of the way from the crown to the hairline, and of the full thickness.
    let rows = [
        (0.0, 1.0),
        (0.04, 1.0),
        (0.13, 1.0),
        (0.28, 1.0),
        (0.48, 1.0),
        (0.72, 0.95),
        (0.94, 0.7),
        (1.0, -0.2),
    ];
    let rows = rows.map(|(down, share)| {
        let strand = |(degrees, edge): (f64, f64)| {
            let root = scalp(CROWN + (edge - CROWN) * down, degrees);
            let quiff = 0.006 * ramp(root.z, 0.0, 0.07) * ramp(root.y, 1.64, 1.68);
            let thickness = 0.005 + 0.008 * ramp(root.y, 1.58, 1.68) + quiff;
            root + (root - DVec3::new(0.0, 1.61, -0.008)).normalize() * thickness * share
        };
        COLUMNS.into_iter().zip(HAIRLINE).map(strand).collect()
    });
    hair.sheet(rows, skinning::head);
}
