//! Smooth, skinned meshes, stitched from rows of points.
//!
//! Points that coincide become one vertex. That is how a sleeve joins a shirt, and a left half its
//! right half, with no seam in the shading or the skinning.

use std::array;

use glam::DVec3;

use crate::mesh::Colour;
use crate::skeleton::{MIRROR, Skeleton};

/// Points from left to right, as seen from outside.
pub type Row = Vec<DVec3>;

/// The bones that move a point. Each takes its share of the weight from the bones before it.
pub type Shares = Vec<(&'static str, f64)>;

#[derive(Clone)]
pub struct Vertex {
    pub position: DVec3,
    pub colour: Colour,
    /// A weight for every bone of the skeleton.
    weights: Vec<f64>,
}

pub struct Surface<'a> {
    pub name: &'static str,
    pub skeleton: &'a Skeleton,
    /// The colour of the sheets that are added next.
    pub colour: Colour,
    pub vertices: Vec<Vertex>,
    pub triangles: Vec<[usize; 3]>,
}

/// All of a figure's surfaces, with one morph at weight 1.
pub struct Morph<'a> {
    pub name: &'static str,
    pub surfaces: Vec<Surface<'a>>,
}

impl<'a> Surface<'a> {
    pub fn new(name: &'static str, skeleton: &'a Skeleton, colour: Colour) -> Self {
        Self { name, skeleton, colour, vertices: Vec::new(), triangles: Vec::new() }
    }

    /// Joins rows of equal length, from the top down. A row that is all one point closes an end.
    pub fn sheet(&mut self, rows: impl IntoIterator<Item = Row>, shares: impl Fn(DVec3) -> Shares) {
        let mut above: Vec<usize> = Vec::new();
        for row in rows {
            let below = Vec::from_iter(row.into_iter().map(|position| {
                let weights = self.weights(shares(position));
                self.weld(Vertex { position, colour: self.colour, weights })
            }));
            for (top, bottom) in above.windows(2).zip(below.windows(2)) {
                self.triangle([top[0], bottom[0], bottom[1]]);
                self.triangle([top[0], bottom[1], top[1]]);
            }
            above = below;
        }
    }

    /// Adds the mirror image of everything so far, which is the left half.
    pub fn mirrored(mut self) -> Self {
        let bones = Vec::from_iter((0..self.skeleton.bones.len()).map(|b| self.skeleton.twin(b)));
        let mut twins = Vec::new();
        for (index, left) in self.vertices.clone().into_iter().enumerate() {
            let mut weights = vec![0.0; bones.len()];
            for (&twin, weight) in bones.iter().zip(&left.weights) {
                weights[twin] += weight;
            }
            let right = Vertex { position: left.position * MIRROR, colour: left.colour, weights };
            twins.push(self.weld(right.clone()));
            // A vertex on the centre line follows both sides equally.
            if twins[index] == index {
                for (weight, other) in self.vertices[index].weights.iter_mut().zip(right.weights) {
                    *weight = weight.midpoint(other);
                }
            }
        }
        for [a, b, c] in self.triangles.clone() {
            self.triangle([twins[a], twins[c], twins[b]]);
        }
        self
    }

    /// Each vertex's normal: the mean of its triangles' normals, weighted by their angles there.
    pub fn normals(&self) -> Vec<DVec3> {
        let mut sums = vec![DVec3::ZERO; self.vertices.len()];
        for &[a, b, c] in &self.triangles {
            for corners in [[a, b, c], [b, c, a], [c, a, b]] {
                let [corner, next, last] = corners.map(|index| self.vertices[index].position);
                let normal = (next - corner).cross(last - corner);
                let angle = libm::atan2(normal.length(), (next - corner).dot(last - corner));
                sums[corners[0]] += normal.normalize() * angle;
            }
        }
        sums.into_iter().map(DVec3::normalize).collect()
    }

    /// The greatest Z at this X and Y of the triangles that face +Z.
    pub fn front(&self, x: f64, y: f64) -> f64 {
        let depths = self.triangles.iter().filter_map(|triangle| {
            let [a, b, c] = triangle.map(|i| self.vertices[i].position - DVec3::new(x, y, 0.0));
            let areas = DVec3::new(b.cross(c).z, c.cross(a).z, a.cross(b).z);
            let covers = areas.min_element() > -1e-12 && areas.element_sum() > 1e-9;
            covers.then(|| areas.dot(DVec3::new(a.z, b.z, c.z)) / areas.element_sum())
        });
        depths.reduce(f64::max).unwrap_or_else(|| panic!("{} is not at {x}, {y}", self.name))
    }

    fn weights(&self, shares: Shares) -> Vec<f64> {
        let mut weights = vec![0.0; self.skeleton.bones.len()];
        for (bone, share) in shares {
            weights.iter_mut().for_each(|weight| *weight *= 1.0 - share);
            weights[self.skeleton.index(bone)] += share;
        }
        weights
    }

    /// The index of the vertex with this position and colour, which is added if there is none.
    fn weld(&mut self, vertex: Vertex) -> usize {
        let same = |old: &Vertex| {
            old.colour == vertex.colour && old.position.distance(vertex.position) < 1e-6
        };
        self.vertices.iter().position(same).unwrap_or_else(|| {
            self.vertices.push(vertex);
            self.vertices.len() - 1
        })
    }

    fn triangle(&mut self, [a, b, c]: [usize; 3]) {
        if a != b && b != c && c != a {
            self.triangles.push([a, b, c]);
        }
    }
}

impl Vertex {
    /// The four heaviest bones, with weights that add up to 255.
    pub fn influences(&self) -> [(u8, u8); 4] {
        let mut bones = Vec::from_iter(0..self.weights.len());
        bones.sort_by(|&a, &b| self.weights[b].total_cmp(&self.weights[a]));
        let mut influences =
            array::from_fn(|rank| match (255.0 * self.weights[bones[rank]]) as u8 {
                0 => (0, 0),
                weight => (bones[rank] as u8, weight),
            });
        influences[0].1 += 255 - influences.iter().map(|(_, weight)| weight).sum::<u8>();
        influences
    }
}
