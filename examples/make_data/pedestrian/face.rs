//! The eyes, lids, brows and mouth, and the expressions that move them.
//!
//! Each feature is drawn as seen from the front, and laid just above the skin of the head.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3};

use super::skinning;
use crate::mesh::Colour;
use crate::motion::ramp;
use crate::surface::{Row, Surface};

pub const BLINK: &str = "Blink";
pub const JAW_OPEN: &str = "JawOpen";
pub const SMILE: &str = "Smile";

const WHITE: Colour = 0xf4f1ec;
const IRIS: Colour = 0x5d4630;
const PUPIL: Colour = 0x17110e;
const LIPS: Colour = 0xa0605a;
const THROAT: Colour = 0x45191b;

const EYE: DVec2 = DVec2::new(0.032, 1.599);
const EYE_HALF_WIDTH: f64 = 0.0155;
const MOUTH_HEIGHT: f64 = 1.531;

/// The weight of each morph.
#[derive(Clone, Copy, Default)]
pub struct Expression {
    pub blink: f64,
    pub jaw_open: f64,
    pub smile: f64,
}

impl Expression {
    /// Drops the jaw and lifts the cheek of a point on the head.
    pub fn deform(self, point: DVec3) -> DVec3 {
        let jaw = ramp(point.y, 1.55, 1.51) * ramp(point.z, -0.03, 0.08);
        let cheek = ramp(point.distance(DVec3::new(0.042, 1.55, 0.078)), 0.034, 0.0);
        point
            + DVec3::new(0.0, -0.016, -0.005) * jaw * self.jaw_open
            + DVec3::new(0.003, 0.004, 0.004) * cheek * self.smile
    }
}

pub struct Face<'s, 'a> {
    head: &'s Surface<'a>,
    expression: Expression,
}

impl<'s, 'a> Face<'s, 'a> {
    pub fn on(head: &'s Surface<'a>, expression: Expression) -> Self {
        Self { head, expression }
    }

    pub fn eye(&self) -> Surface<'a> {
        let disc = |radius: f64| {
            self.round_eye(|way| {
                let point = way * radius + DVec2::Y * 0.0008;
                let (bottom, top) = opening(point.x / EYE_HALF_WIDTH);
                point.with_y(point.y.clamp(0.95 * bottom, 0.95 * top))
            })
        };
        let outline = self.round_eye(|way| {
            let (bottom, top) = opening(way.x);
            DVec2::new(way.x * EYE_HALF_WIDTH, if way.y > 0.0 { top } else { bottom })
        });
        let rings = [disc(0.0), disc(0.003), disc(0.007), outline];
        let mut eye = Surface::new("Eyes", self.head.skeleton, PUPIL);
        bands(&mut eye, &rings, &[PUPIL, IRIS, WHITE]);
        let lashes = [self.across_lid(1.0, 0.0006, 0.0032), self.across_lid(1.0, -0.0008, 0.0026)];
        bands(&mut eye, &lashes, &[PUPIL]);
        eye
    }

    /// The upper lid, which unrolls from its crease to close the eye.
    pub fn lid(&self) -> [Row; 3] {
        [
            self.across_lid(0.0, 0.005, -0.0003),
            self.across_lid(0.4, 0.002, 0.0028),
            self.across_lid(1.0, 0.0, 0.0026),
        ]
    }

    pub fn brow(&self) -> [Row; 3] {
        // Along the brow: X, the height of its middle, and its half thickness.
        let spine = [
            (0.013, 1.6175, 0.0018),
            (0.020, 1.6195, 0.003),
            (0.032, 1.6215, 0.0028),
            (0.044, 1.621, 0.0022),
            (0.052, 1.618, 0.001),
        ];
        let rise = 0.002 * self.expression.smile;
        [(1.0, 0.0012), (0.0, 0.0026), (-1.0, 0.0012)].map(|(edge, lift)| {
            spine.map(|(x, y, half)| self.above_skin(x, y + rise + edge * half, lift)).into()
        })
    }

    pub fn mouth(&self) -> Surface<'a> {
        let Expression { jaw_open, smile, .. } = self.expression;
        let half_width = 0.024 + 0.005 * smile - 0.002 * jaw_open;
        let teeth = 0.0001 + 0.004 * smile + 0.003 * jaw_open;
        let gap = teeth + 0.0012 + 0.012 * jaw_open;
        // Each edge's depth below the line between the lips, and its lift from the skin.
        let edges = [
            (-0.0042, 0.0006),
            (0.0, 0.0022),
            (teeth, 0.0018),
            (gap, 0.0018),
            (gap + 0.0026, 0.0028),
            (gap + 0.0056, 0.0006),
        ];
        let rows = edges.map(|(depth, lift)| {
            let point = |across: f64| {
                let fullness = 1.0 - across * across;
                let corner = (0.0028 + 0.006 * smile - 0.005 * jaw_open) * across * across;
                let y = MOUTH_HEIGHT + 0.001 * (smile + jaw_open) + corner - depth * fullness;
                self.above_skin(half_width * across, y, 0.0008 + lift * fullness)
            };
            [0.0, 0.3, 0.6, 0.85, 1.0].map(point).into()
        });
        let mut mouth = Surface::new("Mouth", self.head.skeleton, LIPS);
        bands(&mut mouth, &rows, &[LIPS, WHITE, THROAT, LIPS, LIPS]);
        mouth
    }

    /// A ring on the eyeball, from the offset from its centre in each direction.
    fn round_eye(&self, offset: impl Fn(DVec2) -> DVec2) -> Row {
        let point = |side: u32| {
            let (sin, cos) = libm::sincos(TAU * f64::from(side) / 12.0);
            let point = EYE + offset(DVec2::new(cos, sin));
            self.above_skin(point.x, point.y, 0.0012)
        };
        (0..=12).map(point).collect()
    }

    /// A row that is `rise` above the top of the eye, and that a blink takes `travel` of the way down.
    fn across_lid(&self, travel: f64, rise: f64, lift: f64) -> Row {
        let point = |across: f64| {
            let (bottom, top) = opening(across);
            let y = top + rise + (bottom - top) * travel * self.expression.blink;
            let taper = if across.abs() > 1.0 { 0.2 } else { 1.0 };
            self.above_skin(
                EYE.x + EYE_HALF_WIDTH * across,
                EYE.y + y - rise * (1.0 - taper),
                lift * taper,
            )
        };
        [-1.15, -0.866, -0.5, 0.0, 0.5, 0.866, 1.15].map(point).into()
    }

    fn above_skin(&self, x: f64, y: f64, lift: f64) -> DVec3 {
        DVec3::new(x, y, self.head.front(x, y) + lift)
    }
}

/// The heights of the open eye's bottom and top, from -1 at its inner corner to 1 at its outer.
fn opening(across: f64) -> (f64, f64) {
    let fullness = libm::pow((1.0 - across * across).max(0.0), 0.7);
    (-0.0055 * fullness, 0.0068 * fullness)
}

/// Fills the gap after each row with its own colour.
fn bands(surface: &mut Surface, rows: &[Row], colours: &[Colour]) {
    for (pair, &colour) in rows.windows(2).zip(colours) {
        surface.colour = colour;
        surface.sheet(pair.to_vec(), skinning::head);
    }
}
