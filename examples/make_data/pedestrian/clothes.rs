//! The T-shirt, the trousers and the shoes. There is no body under them.

use glam::DVec3;

use super::section::{ROUND, Section, half_ring, moved, ring};
use super::{arms, skinning};
use crate::motion::ramp;
use crate::pose::{pitch, roll};
use crate::surface::{Row, Surface};

/// The exponent of the trunk's sections.
const TRUNK: f64 = 2.4;

#[rustfmt::skip]
const SHIRT: [Section; 15] = [
    [1.452, 0.0, 0.046, 0.034, -0.060],
    [1.466, 0.0, 0.060, 0.050, -0.073],
    [1.454, 0.0, 0.074, 0.060, -0.083],
    [1.440, 0.0, 0.116, 0.068, -0.092],
    [1.420, 0.0, 0.162, 0.080, -0.101],
    [1.382, 0.0, 0.166, 0.094, -0.108],
    [1.338, 0.0, 0.162, 0.110, -0.113],
    [1.292, 0.0, 0.157, 0.120, -0.113],
    [1.220, 0.0, 0.154, 0.121, -0.106],
    [1.135, 0.0, 0.148, 0.113, -0.096],
    [1.060, 0.0, 0.152, 0.113, -0.095],
    [0.995, 0.0, 0.162, 0.113, -0.106],
    [0.944, 0.0, 0.172, 0.113, -0.121],
    [0.935, 0.0, 0.173, 0.113, -0.122],
    [0.940, 0.0, 0.150, 0.092, -0.100],
];

/// Each section of the hanging sleeve, and the degrees by which it tilts to round the shoulder.
#[rustfmt::skip]
const SLEEVE: [(Section, f64); 6] = [
    ([-0.031, 0.000, 0.059, 0.058, -0.058], 53.0),
    ([-0.054, 0.008, 0.054, 0.057, -0.057], 38.0),
    ([-0.095, 0.005, 0.050, 0.055, -0.055], 17.0),
    ([-0.167, 0.000, 0.047, 0.052, -0.051],  0.0),
    ([-0.175, 0.000, 0.047, 0.052, -0.051],  0.0),
    ([-0.168, 0.000, 0.034, 0.038, -0.038],  0.0),
];

#[rustfmt::skip]
const SEAT: [Section; 4] = [
    [0.985, 0.0, 0.148, 0.096, -0.094],
    [0.935, 0.0, 0.163, 0.101, -0.113],
    [0.890, 0.0, 0.170, 0.100, -0.123],
    [0.845, 0.0, 0.173, 0.092, -0.119],
];

#[rustfmt::skip]
const LEG: [Section; 12] = [
    [0.765, 0.089, 0.085, 0.089, -0.093],
    [0.690, 0.091, 0.077, 0.087, -0.077],
    [0.570, 0.090, 0.065, 0.077, -0.058],
    [0.520, 0.090, 0.060, 0.074, -0.051],
    [0.485, 0.090, 0.058, 0.074, -0.049],
    [0.450, 0.090, 0.057, 0.068, -0.053],
    [0.370, 0.090, 0.058, 0.059, -0.067],
    [0.250, 0.090, 0.052, 0.048, -0.066],
    [0.130, 0.090, 0.046, 0.040, -0.063],
    [0.078, 0.090, 0.048, 0.052, -0.069],
    [0.070, 0.090, 0.048, 0.053, -0.069],
    [0.085, 0.090, 0.000, -0.01, -0.010],
];

/// From the heel to the toe: Z, the half width, and the heights of the top and of the sole.
#[rustfmt::skip]
const SHOE: [[f64; 4]; 9] = [
    [-0.080, 0.000, 0.030, 0.030],
    [-0.077, 0.022, 0.056, 0.004],
    [-0.055, 0.035, 0.085, 0.000],
    [ 0.015, 0.039, 0.092, 0.000],
    [ 0.070, 0.046, 0.068, 0.000],
    [ 0.110, 0.049, 0.056, 0.000],
    [ 0.155, 0.043, 0.047, 0.000],
    [ 0.183, 0.027, 0.036, 0.005],
    [ 0.190, 0.000, 0.018, 0.018],
];

pub fn shirt(mut shirt: Surface) -> Surface {
    // The collar dips at the throat.
    let dip = |p: DVec3| p - DVec3::Y * 0.024 * ramp(p.y, 1.37, 1.465) * ramp(p.z, -0.03, 0.07);
    let exponent = |section: Section| ROUND + (TRUNK - ROUND) * ramp(section[0], 1.45, 1.33);
    let mut rows = SHIRT.map(|section| moved(half_ring(section, exponent(section), 8), dip));

    // The armhole is between rows 4 and 7, and between columns 3 and 5. Its lower corners are
    // drawn together, or they would leave a pit beside the round sleeve.
    for column in [3, 5] {
        rows[7][column] = rows[7][column].lerp(rows[7][4], 0.4);
    }
    shirt.sheet(rows[..=4].to_vec(), skinning::body);
    shirt.sheet(rows[4..=7].iter().map(|row| row[..=3].to_vec()), skinning::body);
    shirt.sheet(rows[4..=7].iter().map(|row| row[5..].to_vec()), skinning::body);
    shirt.sheet(rows[7..].to_vec(), skinning::body);
    let edge =
        [(4, 4), (4, 5), (5, 5), (6, 5), (7, 5), (7, 4), (7, 3), (6, 3), (5, 3), (4, 3), (4, 4)];
    let armhole = Row::from(edge.map(|(row, column)| rows[row][column]));

    let sleeve = SLEEVE.map(|(section, tilt)| {
        let centre = DVec3::Y * section[0];
        moved(ring(section, ROUND, 10), |p| arms::place(centre + roll(tilt) * (p - centre)))
    });
    shirt.sheet([armhole].into_iter().chain(sleeve), skinning::arm);
    shirt
}

pub fn trousers(mut trousers: Surface) -> Surface {
    let seat = SEAT.map(|section| half_ring(section, TRUNK, 8));
    // The leg starts from the seat's last row, closed through the crotch. Rings start at the side.
    let (front, back) = seat[SEAT.len() - 1].split_at(4);
    let crotch =
        [(0.812, -0.08), (0.795, -0.005), (0.803, 0.068)].map(|(y, z)| DVec3::new(0.0, y, z));
    let top = [back, &crotch, front, &back[..1]].concat();
    trousers.sheet(seat, skinning::body);
    let leg = LEG.map(|section| ring(section, ROUND, 12));
    trousers.sheet([top].into_iter().chain(leg), skinning::body);
    trousers
}

pub fn shoe(mut shoe: Surface) -> Surface {
    let x = shoe.skeleton.origin("Foot.L").x;
    // Sections are level, so the shoe is modelled on its toe and then laid down.
    let rows = SHOE.map(|[z, width, top, sole]| {
        let section = [-z, x, width, top, sole];
        let (upper, flat) = (ring(section, 2.2, 10), ring(section, 12.0, 10));
        let halves = flat[..=5].iter().chain(&upper[6..]);
        halves.map(|&point| pitch(-90.0) * point).collect()
    });
    shoe.sheet(rows, skinning::foot);
    shoe
}
