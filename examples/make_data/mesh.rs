//! Faceted, skinned meshes, lofted through elliptical rings.

use std::f64::consts::TAU;
use std::ops::Range;

use glam::DVec3;

use crate::skeleton::{MIRROR, Skeleton};

/// An sRGB colour, as `0xRRGGBB`.
pub type Colour = u32;

/// A cross-section: its centre, its radius along X and its other radius, its colour, and the one
/// or two bones that move it.
pub type Ring<'a> = ([f64; 3], [f64; 2], Colour, &'a [&'a str]);

#[derive(Clone, Copy)]
pub struct Vertex {
    pub position: DVec3,
    pub colour: Colour,
    /// The two bones each have half the weight, and may be the same bone.
    pub bones: [usize; 2],
}

pub struct Mesh<'a> {
    pub skeleton: &'a Skeleton,
    pub vertices: Vec<Vertex>,
    pub triangles: Vec<[usize; 3]>,
}

impl<'a> Mesh<'a> {
    pub fn new(skeleton: &'a Skeleton) -> Self {
        Self { skeleton, vertices: Vec::new(), triangles: Vec::new() }
    }

    /// A solid through `rings`, closed at both ends.
    pub fn tube(&mut self, sides: usize, rings: &[Ring]) {
        let first = self.loft(sides, 0.0..1.0, rings);
        let last = self.vertices.len() - sides - 1;
        for side in 1..sides - 1 {
            self.triangles.push([first, first + side + 1, first + side]);
            self.triangles.push([last, last + side, last + side + 1]);
        }
    }

    /// An open sheet over the top of a body that lies along +Z, covering `share` of the way round.
    pub fn drape(&mut self, sides: usize, share: f64, rings: &[Ring]) {
        self.loft(sides, -share / 2.0..share / 2.0, rings);
    }

    /// Builds something on the left of the body, and its mirror image on the right.
    pub fn both_sides(&mut self, build: impl FnOnce(&mut Self)) {
        let (vertices, triangles) = (self.vertices.len(), self.triangles.len());
        build(self);
        let added = self.vertices.len() - vertices;
        self.vertices.extend_from_within(vertices..);
        for vertex in &mut self.vertices[vertices + added..] {
            vertex.position *= MIRROR;
            vertex.bones = vertex.bones.map(|bone| self.skeleton.twin(bone));
        }
        for index in triangles..self.triangles.len() {
            let [a, b, c] = self.triangles[index];
            self.triangles.push([a + added, c + added, b + added]);
        }
    }

    /// Joins the part of each ring that lies within `turns`, and returns the first new vertex.
    fn loft(&mut self, sides: usize, turns: Range<f64>, rings: &[Ring]) -> usize {
        let first = self.vertices.len();
        let centre = |ring: usize| DVec3::from(rings[ring.min(rings.len() - 1)].0);
        for (ring, &(_, [width, depth], colour, bones)) in rings.iter().enumerate() {
            let along = (centre(ring + 1) - centre(ring.saturating_sub(1))).normalize();
            let up = along.cross(DVec3::X).normalize();
            let across = up.cross(along);
            let bones = [bones[0], bones[bones.len() - 1]].map(|bone| self.skeleton.index(bone));
            for side in 0..=sides {
                let turn = turns.start + (turns.end - turns.start) * side as f64 / sides as f64;
                let (sin, cos) = libm::sincos(TAU * turn.fract());
                let position = centre(ring) + up * depth * cos - across * width * sin;
                self.vertices.push(Vertex { position, colour, bones });
            }
        }
        for ring in 0..rings.len() - 1 {
            for side in 0..sides {
                let near = first + ring * (sides + 1) + side;
                let far = near + sides + 1;
                self.triangles.extend([[near, near + 1, far + 1], [near, far + 1, far]]);
            }
        }
        first
    }
}
