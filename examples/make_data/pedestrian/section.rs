//! Level cross-sections, from which the body's tables are lofted.

use glam::DVec3;

use crate::surface::Row;

/// Its height, the X of its centre, its half width, and the Z of its front and of its back.
pub type Section = [f64; 5];

/// The exponent of a plain ellipse. A greater one makes a section squarer.
pub const ROUND: f64 = 2.0;

/// The point that is `degrees` round from the front, towards +X.
pub fn point([y, x, width, front, back]: Section, exponent: f64, degrees: f64) -> DVec3 {
    let (sin, cos) = libm::sincos(degrees.to_radians());
    let norm = libm::pow(sin.abs(), exponent) + libm::pow(cos.abs(), exponent);
    let radius = libm::pow(norm, -1.0 / exponent);
    let z = front.midpoint(back) + (front - back) / 2.0 * radius * cos;
    DVec3::new(x + width * radius * sin, y, z)
}

/// All the way round, starting and ending at +X.
pub fn ring(section: Section, exponent: f64, sides: u32) -> Row {
    let degrees = |side| 90.0 + 360.0 * f64::from(side) / f64::from(sides);
    (0..=sides).map(|side| point(section, exponent, degrees(side))).collect()
}

/// The left half, from the front to the back.
pub fn half_ring(section: Section, exponent: f64, sides: u32) -> Row {
    let degrees = |side| 180.0 * f64::from(side) / f64::from(sides);
    (0..=sides).map(|side| point(section, exponent, degrees(side))).collect()
}

/// The section at height `y` of a table that runs from the top down.
pub fn at_height(table: &[Section], y: f64) -> Section {
    let next = table.partition_point(|section| section[0] > y).clamp(1, table.len() - 1);
    let (above, below) = (table[next - 1], table[next]);
    let share = (y - above[0]) / (below[0] - above[0]);
    std::array::from_fn(|column| above[column] + (below[column] - above[column]) * share)
}

pub fn moved(row: Row, place: impl Fn(DVec3) -> DVec3) -> Row {
    row.into_iter().map(place).collect()
}
