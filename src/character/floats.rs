//! Float channels: morph weights, and numbers of the host's own that clips animate.

use std::sync::Arc;

use super::{Chunk, Frames, MorphLayout, SCREEN_LODS, Timeline, lod_pixels};
use crate::support::error::ensure;
use crate::support::names;
use crate::{Character, FloatId, Result};

/// Sums of a few such values, and their products with a mesh's offsets, stay finite.
pub(crate) const MAX_FLOAT: f32 = 1e18;

/// A camera leaves morphs out once each moves its vertices by less than this many pixels.
const MAX_HIDDEN_PIXELS: f32 = 1.0;
/// With no meshes to measure, morphs are taken to be those of a face.
const FACE_HIDDEN_FROM: usize = 3;

/// A number that clips can animate. It is either the weight of a morph, or has a meaning that only
/// the host knows, such as how loud a figure is.
///
/// ```
/// let mut person = cavalcade::load("data/pedestrian.glb")?;
/// person.add_float_channel("Loudness", 0.5)?;
/// let [blink, .., loudness] = person.float_channels() else { unreachable!() };
/// assert_eq!((blink.name(), blink.is_morph()), ("Blink", true));
/// assert_eq!((loudness.default_value(), loudness.is_morph()), (0.5, false));
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("float track", "animation curve", "morph", "blend shape", "shape key"))]
#[derive(Clone, Debug, PartialEq)]
pub struct FloatChannel {
    pub(crate) name: Arc<str>,
    pub(crate) default: f32,
    /// For each of a morph's shapes, the value at which it shows in full. They rise, and none is 0.
    /// A morph with no in-between shapes has just 1, and a channel that is not a morph has none.
    pub(crate) full_weights: Vec<f32>,
}

impl FloatChannel {
    /// The channel's name, which no other channel of its armature has.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The channel's value in the rest pose, and in a clip that has no curve for it.
    pub fn default_value(&self) -> f32 {
        self.default
    }

    /// Whether the channel weights [morph targets](crate::MorphTarget). Those that do come first.
    pub fn is_morph(&self) -> bool {
        !self.full_weights.is_empty()
    }

    pub(crate) fn find(owner: &str, channels: &[Self], name: &str) -> Result<usize> {
        names::find(owner, "morph or float channel", name, channels.iter().map(Self::name))
    }

    #[inline]
    pub(crate) fn check_value(&self, value: f32) -> Result<()> {
        let name = &self.name;
        ensure!(
            value.abs() <= MAX_FLOAT,
            InvalidArgument,
            "the value of \"{name}\" is {value:?}; it must be within ±{MAX_FLOAT:?}"
        );
        Ok(())
    }
}

/// A character's float channels, and their frames. These have timelines of their own, so that a
/// face's keys add no frames to the bones.
#[derive(Debug)]
pub(crate) struct Floats {
    pub channels: Vec<FloatChannel>,
    pub defaults: Vec<f32>,
    pub frames: Frames,
    /// By clip, as far as the last that has any curves.
    pub clips: Vec<Option<FloatClip>>,
    pub morphs: MorphLayout,
    /// For each morph, the values that the character's mesh margin allows for: 0 to 1, its default,
    /// and those of its clips.
    pub ranges: Vec<[f32; 2]>,
    /// For each morph, how far a change of 1 can move a vertex, in the character's units.
    pub reaches: Vec<f32>,
    /// How far the morphs of one additive layer can move a vertex.
    pub additive_reach: f32,
    /// The first LOD at which a camera leaves the morphs out.
    pub hidden_from: usize,
}

#[derive(Debug)]
pub(crate) struct FloatClip {
    pub timeline: Timeline,
    pub is_additive: bool,
    /// For each channel, 1 if the clip has a curve for it, and otherwise 0.
    pub keyed: Vec<f32>,
}

/// The two frames either side of a time, from some channel on.
#[derive(Clone, Copy)]
pub(crate) struct FloatKeys<'a> {
    pub frames: [&'a [f32]; 2],
    pub fraction: f32,
}

impl Floats {
    /// No clip has curves yet.
    pub fn new(channels: Vec<FloatChannel>) -> Self {
        let morphs = MorphLayout::of(&channels);
        let range = |it: &FloatChannel| [it.default.min(0.0), it.default.max(1.0)];
        Self {
            defaults: channels.iter().map(FloatChannel::default_value).collect(),
            frames: Frames::new(channels.len().div_ceil(4)),
            clips: Vec::new(),
            ranges: channels[..morphs.channels].iter().map(range).collect(),
            reaches: vec![0.0; morphs.channels],
            additive_reach: 0.0,
            hidden_from: 0,
            morphs,
            channels,
        }
    }

    /// How many numbers a frame has. Those after the last channel's are padding.
    pub fn frame_len(&self) -> usize {
        self.channels.len().next_multiple_of(4)
    }

    /// Gives curves to a clip that comes after all those that have any so far.
    pub fn push(
        &mut self,
        (clip, is_additive): (usize, bool),
        keyed: impl Iterator<Item = bool>,
        times: Vec<f64>,
        values: &[f32],
    ) {
        for frame in values.chunks(self.frame_len()).filter(|_| !is_additive) {
            for ([low, high], &value) in self.ranges.iter_mut().zip(frame) {
                *low = low.min(value);
                *high = high.max(value);
            }
        }
        let chunks = values.as_chunks::<4>().0.iter().map(|&it| bytemuck::cast::<_, Chunk>(it));
        let timeline = self.frames.push(times, chunks.collect());
        self.clips.resize_with(clip, || None);
        self.clips.push(Some(FloatClip {
            timeline,
            is_additive,
            keyed: keyed.map(f32::from).collect(),
        }));
    }

    /// Works out what follows from the `reaches`, given one over the figure's length.
    pub fn finish(&mut self, inverse_length: f32, has_meshes: bool) {
        let additive = self.clips.iter().flatten().filter(|clip| clip.is_additive);
        let frames = additive.flat_map(|clip| self.of(clip).1.chunks(self.frame_len()));
        let reach = |frame: &[f32]| frame.iter().zip(&self.reaches).map(|(a, b)| a.abs() * b).sum();
        self.additive_reach = frames.map(reach).fold(0.0, f32::max);

        let travel =
            self.ranges.iter().zip(&self.reaches).map(|([low, high], it)| (high - low) * it);
        let travel = travel.fold(self.additive_reach, f32::max) * inverse_length;
        let hidden = (1..SCREEN_LODS).find(|&lod| travel * lod_pixels(lod) < MAX_HIDDEN_PIXELS);
        self.hidden_from = if has_meshes { hidden.unwrap_or(usize::MAX) } else { FACE_HIDDEN_FROM };
    }

    /// A clip's times, and its values frame after frame.
    pub fn of(&self, clip: &FloatClip) -> (&[f64], &[f32]) {
        let (times, keys) = self.frames.of(&clip.timeline);
        (times, bytemuck::cast_slice(keys))
    }

    #[inline(always)]
    pub fn clip(&self, clip: u32) -> Option<&FloatClip> {
        self.clips.get(clip as usize)?.as_ref()
    }

    #[inline(always)]
    pub fn keys(&self, clip: &FloatClip, time: f64) -> FloatKeys<'_> {
        let segment = self.frames.segment(&clip.timeline, time);
        let [from, to] = self.frames.keys(segment);
        let frames = [bytemuck::cast_slice(from), bytemuck::cast_slice(to)];
        FloatKeys { frames, fraction: segment.fraction }
    }

    /// How much further than its range allows for a morph's value can move a vertex. NaN gives 0.
    #[inline]
    pub fn overshoot(&self, channel: usize, value: f32) -> f32 {
        let Some(&[low, high]) = self.ranges.get(channel) else { return 0.0 };
        (low - value).max(value - high).max(0.0) * self.reaches[channel]
    }
}

impl<'a> FloatKeys<'a> {
    #[inline(always)]
    pub fn skip(self, channels: usize) -> Self {
        let [from, to] = self.frames;
        Self { frames: [&from[channels..], &to[channels..]], ..self }
    }

    #[inline(always)]
    pub fn values(self) -> impl Iterator<Item = f32> + 'a {
        let [from, to] = self.frames;
        from.iter().zip(to).map(move |(from, to)| from + (to - from) * self.fraction)
    }
}

impl Character {
    /// The [float channels](FloatChannel), in the armature's order.
    pub fn float_channels(&self) -> &[FloatChannel] {
        &self.0.floats.channels
    }

    /// A handle for each of [`float_channels`](Self::float_channels), in order.
    pub fn float_ids(&self) -> impl ExactSizeIterator<Item = FloatId> + Clone + use<> {
        let character = self.0.fingerprint;
        (0..self.float_channels().len() as u32).map(move |index| FloatId { character, index })
    }

    /// Looks up the morph or other float channel called `name`.
    ///
    /// # Errors
    /// `UnknownName` if there is no such channel. The message lists the near matches.
    #[doc(alias("morph", "blend shape"))]
    pub fn float(&self, name: &str) -> Result<FloatId> {
        let index = FloatChannel::find(self.name(), self.float_channels(), name)?;
        Ok(FloatId { character: self.0.fingerprint, index: index as u32 })
    }

    /// The number of morph weights that one instance has in a [frame](crate::Frame::write_morph_weights).
    /// There is one for each morph channel, in order, and then one for each of FBX's in-between shapes.
    pub fn morph_weight_count(&self) -> usize {
        self.0.floats.morphs.weights
    }
}
