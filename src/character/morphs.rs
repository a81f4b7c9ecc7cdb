//! Morph targets: what they add to a mesh, and how their weights follow from float channels.

use std::ops::Range;
use std::sync::Arc;

use glam::Vec3;

use super::{FloatChannel, Mesh, Surface};
use crate::support::math::to_dvec3;
use crate::{Error, ErrorKind, Result};

/// Shapes that show in full at values closer than this would get enormous weights.
pub(crate) const MIN_SHAPE_GAP: f32 = 1e-6;

/// Offsets for some vertices of a [`Mesh`], which a weight scales before skinning.
///
/// A mesh's positions already have each target at its default weight. So a morphed vertex is its
/// position, plus `(weight - default_weight) * offset` for each target. Normals are found in the same
/// way, and then normalised.
///
/// ```
/// use cavalcade::Loader;
///
/// let asset = Loader::new().with_meshes(true).load("data/pedestrian.glb")?;
/// let person = asset.into_armature(None)?.bake()?;
/// let mut targets = person.meshes().iter().flat_map(|mesh| mesh.morph_targets());
/// let blink = targets.find(|target| target.name() == "Blink").unwrap();
/// assert_eq!(blink.weight_index(), person.float("Blink")?.index());
/// assert_eq!(blink.vertices().len(), blink.position_offsets().len());
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("blend shape", "shape key"))]
#[derive(Clone, Copy, Debug)]
pub struct MorphTarget<'a> {
    slot: &'a MorphSlot,
    offsets: &'a Offsets,
}

/// What one morph target adds to a surface.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Offsets {
    pub vertices: Vec<u32>,
    pub positions: Vec<[f32; 3]>,
    /// One for each of the vertices, or none.
    pub normals: Vec<[f32; 3]>,
}

/// One of an instance's morph weights. Nodes that share a surface may use different ones.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct MorphSlot {
    pub name: Arc<str>,
    pub index: u32,
    pub default: f32,
}

impl<'a> MorphTarget<'a> {
    /// The name of the [float channel](FloatChannel) that the target follows.
    pub fn name(&self) -> &'a str {
        &self.slot.name
    }

    /// Which of an instance's [morph weights](crate::Frame::write_morph_weights) is this target's.
    pub fn weight_index(&self) -> usize {
        self.slot.index as usize
    }

    /// The weight at which the mesh's own positions and normals have the target. It is mostly 0.
    pub fn default_weight(&self) -> f32 {
        self.slot.default
    }

    /// The indices of the vertices that the target moves.
    pub fn vertices(&self) -> &'a [u32] {
        &self.offsets.vertices
    }

    /// What a weight of 1 adds to the position of each of the [`vertices`](Self::vertices).
    pub fn position_offsets(&self) -> &'a [[f32; 3]] {
        &self.offsets.positions
    }

    /// What it adds to their normals. `None` if the target leaves normals alone.
    pub fn normal_offsets(&self) -> Option<&'a [[f32; 3]]> {
        Some(&self.offsets.normals[..]).filter(|it| !it.is_empty())
    }
}

impl Mesh {
    /// The mesh's morph targets, in the file's order.
    #[doc(alias("blend shapes", "shape keys"))]
    pub fn morph_targets(&self) -> impl ExactSizeIterator<Item = MorphTarget<'_>> + Clone {
        let targets = self.morph_slots.iter().zip(&self.surface.morph_targets);
        targets.map(|(slot, offsets)| MorphTarget { slot, offsets })
    }

    /// A copy of the mesh with its positions and normals at one instance's morph weights, and with no
    /// morph targets. To pose it on the CPU, call its [`skinned_positions`](Self::skinned_positions).
    ///
    /// An empty `weights`, which a frame gives at a far LOD, stands for the default shape.
    ///
    /// # Errors
    /// `BufferTooShort` if `weights` has some weights, but lacks one that the mesh uses.
    pub fn morphed(&self, weights: &[f32]) -> Result<Self> {
        let needed = self.morph_targets().map(|it| it.weight_index() + 1).max().unwrap_or(0);
        if (1..needed).contains(&weights.len()) {
            let message = format!("there are {} morph weights, not {needed}", weights.len());
            return Err(Error::new(ErrorKind::BufferTooShort { needed }, message).about(&self.name));
        }
        let mut morphed = Self { morph_slots: Arc::new([]), ..self.clone() };
        if self.morph_changes(weights).next().is_some() {
            let mut surface = self.surface.without_morph_targets();
            for (offsets, weight) in self.morph_changes(weights) {
                offsets.add_to(&mut surface.positions, &mut surface.normals, weight);
            }
            surface.normalise_normals();
            morphed.surface = Arc::new(surface);
        }
        Ok(morphed)
    }

    /// Each target that is not at its default weight, and by how much.
    pub(crate) fn morph_changes(&self, weights: &[f32]) -> impl Iterator<Item = (&Offsets, f32)> {
        self.morph_targets().filter_map(|MorphTarget { slot, offsets }| {
            let change = weights.get(slot.index as usize)? - slot.default;
            (change != 0.0 && !offsets.vertices.is_empty()).then_some((offsets, change))
        })
    }
}

impl Offsets {
    pub fn add_to(&self, positions: &mut [[f32; 3]], normals: &mut [[f32; 3]], weight: f32) {
        for (values, offsets) in [(positions, &self.positions), (normals, &self.normals)] {
            for (&vertex, &offset) in self.vertices.iter().zip(offsets) {
                let Some(value) = values.get_mut(vertex as usize) else { break };
                *value = (Vec3::from(*value) + Vec3::from(offset) * weight).into();
            }
        }
    }
}

impl Surface {
    fn without_morph_targets(&self) -> Self {
        Self {
            positions: self.positions.clone(),
            normals: self.normals.clone(),
            tex_coords: self.tex_coords.clone(),
            colors: self.colors.clone(),
            indices: self.indices.clone(),
            lods: self.lods.clone(),
            influences: self.influences.clone(),
            influence_ends: self.influence_ends.clone(),
            texture: self.texture.clone(),
            morph_targets: Vec::new(),
            ..*self
        }
    }

    /// Each normal's morph offsets are scaled as it is, so that they still turn it as far.
    pub fn normalise_normals(&mut self) {
        let scaled = |vector: [f32; 3], normal: [f32; 3]| {
            let factor = Some(to_dvec3(normal).length_recip()).filter(|it| it.is_finite());
            factor.map_or([0.0; 3], |factor| (to_dvec3(vector) * factor).as_vec3().into())
        };
        for Offsets { vertices, normals: offsets, .. } in &mut self.morph_targets {
            for (offset, &vertex) in offsets.iter_mut().zip(&*vertices) {
                *offset = scaled(*offset, self.normals[vertex as usize]);
            }
        }
        self.normals.iter_mut().for_each(|normal| *normal = scaled(*normal, *normal));
    }
}

/// Where each shape of each morph has its weight, among an instance's.
///
/// A morph's last shape has the index of its channel. Any others follow all the channels.
#[derive(Debug)]
pub(crate) struct MorphLayout {
    /// How many of the float channels are morphs.
    pub channels: usize,
    pub weights: usize,
    /// Each morph whose weights are not just its value, and where its in-between shapes have theirs.
    in_betweens: Vec<(usize, Range<usize>)>,
}

impl MorphLayout {
    pub fn of(channels: &[FloatChannel]) -> Self {
        let count = channels.iter().take_while(|it| it.is_morph()).count();
        let mut layout = Self { channels: count, weights: count, in_betweens: Vec::new() };
        for (index, FloatChannel { full_weights, .. }) in channels[..count].iter().enumerate() {
            if full_weights[..] != [1.0] {
                let first = layout.weights;
                layout.weights += full_weights.len() - 1;
                layout.in_betweens.push((index, first..layout.weights));
            }
        }
        layout
    }

    /// The index of the weight of each of a morph's shapes, in order.
    pub fn indices(&self, channel: usize) -> impl Iterator<Item = usize> + use<> {
        let found = self.in_betweens.binary_search_by_key(&channel, |it| it.0);
        found.map_or(0..0, |it| self.in_betweens[it].1.clone()).chain([channel])
    }

    /// Turns the channels' values, at the start of `weights`, into the weights of all the shapes.
    #[inline(always)]
    pub fn resolve(&self, channels: &[FloatChannel], weights: &mut [f32]) {
        for (channel, others) in &self.in_betweens {
            let value = std::mem::take(&mut weights[*channel]);
            weights[others.clone()].fill(0.0);
            for (shape, weight) in channels[*channel].shapes_at(value) {
                weights[others.clone().nth(shape).unwrap_or(*channel)] = weight;
            }
        }
    }

    /// All the weights, if the morphs have these values.
    pub fn weights_at(
        &self,
        channels: &[FloatChannel],
        values: impl Iterator<Item = f32>,
    ) -> Vec<f32> {
        let mut weights = Vec::from_iter(values.take(self.channels));
        weights.resize(self.weights, 0.0);
        self.resolve(channels, &mut weights);
        weights
    }

    /// The channel of each weight.
    pub fn owners(&self) -> impl Iterator<Item = usize> {
        let others = self.in_betweens.iter().flat_map(|(channel, it)| it.clone().map(|_| *channel));
        (0..self.channels).chain(others)
    }

    /// One for each weight.
    pub fn slots(&self, channels: &[FloatChannel]) -> Vec<MorphSlot> {
        let defaults = self.weights_at(channels, channels.iter().map(|it| it.default));
        let slot = |((owner, default), index): ((usize, f32), u32)| MorphSlot {
            name: channels[owner].name.clone(),
            index,
            default,
        };
        self.owners().zip(defaults).zip(0..).map(slot).collect()
    }
}

impl FloatChannel {
    /// The one or two shapes that show at a value, with their weights. The base mesh is a shape at 0,
    /// and beyond the first or the last shape the nearest two are extrapolated.
    fn shapes_at(&self, value: f32) -> impl Iterator<Item = (usize, f32)> {
        let full = &self.full_weights;
        let base = full.partition_point(|&it| it < 0.0);
        let shape = |knot: usize| (knot != base).then(|| knot - usize::from(knot > base));
        let passed = full.partition_point(|&it| it <= value) + usize::from(value >= 0.0);
        let above = passed.clamp(1, full.len());
        let shapes = [shape(above - 1), shape(above)];
        let [from, to] = shapes.map(|it| it.map_or(0.0, |it| full[it]));
        let fraction = (value - from) / (to - from);
        shapes
            .into_iter()
            .zip([1.0 - fraction, fraction])
            .filter_map(|(it, weight)| Some((it?, weight)))
    }

    /// The least distance between two of a morph's shapes, with the base mesh as one at 0.
    pub(crate) fn min_shape_gap(&self) -> f32 {
        let between = self.full_weights.windows(2).map(|pair| pair[1] - pair[0]);
        between.chain(self.full_weights.iter().map(|it| it.abs())).fold(f32::INFINITY, f32::min)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn in_between_shapes_share_their_channel_s_value() {
        let morph = |full_weights: &[f32]| FloatChannel {
            name: "".into(),
            default: 0.0,
            full_weights: full_weights.into(),
        };
        let channels = [morph(&[0.5, 1.0]), morph(&[1.0]), morph(&[-1.0, 2.0]), morph(&[])];
        let layout = MorphLayout::of(&channels);
        for (value, halfway_and_whole, negative_and_double) in [
            (0.25, [0.5, 0.0], [0.0, 0.125]),
            (0.75, [0.5, 0.5], [0.0, 0.375]),
            (1.25, [-0.5, 1.5], [0.0, 0.625]),
            (-2.0, [-4.0, 0.0], [2.0, 0.0]),
        ] {
            let weights = layout.weights_at(&channels, std::iter::repeat(value));
            let of = |channel| Vec::from_iter(layout.indices(channel).map(|it| weights[it]));
            assert_eq!(
                [of(0), of(1), of(2)],
                [&halfway_and_whole[..], &[value], &negative_and_double]
            );
        }
    }
}
