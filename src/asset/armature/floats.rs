//! An armature's float channels, and carrying their curves through edits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Armature, Clip, Curve, Interpolation, subdivide};
use crate::Result;
use crate::asset::work::Work;
use crate::character::{FloatChannel, KeySide, MAX_FLOAT};
use crate::support::error::ensure;

/// How closely an edit's curve follows the truth, as a fraction of its size. That is a small part of
/// the default error of baking.
const EDIT_TOLERANCE: f64 = 3e-5;
const MAX_ADDED_KEYS: usize = 1 << 22;

/// Goes between a node's name and a morph's, where several nodes have morphs of one name.
pub(crate) const QUALIFIER: char = '|';

impl Armature {
    /// The morphs of the armature's file, whether or not its meshes were loaded, and then any other
    /// float channels. A channel's index is its position here.
    #[doc(alias("morphs", "blend shapes"))]
    pub fn float_channels(&self) -> &[FloatChannel] {
        &self.floats
    }

    /// The index of the morph or other float channel called `name`.
    ///
    /// # Errors
    /// `UnknownName` if no channel has that name. The message suggests similar names.
    pub fn float_index(&self, name: &str) -> Result<usize> {
        FloatChannel::find(&self.name, &self.floats, name)
    }

    /// Adds a float channel of your own, and returns its index. Clips can animate it, and
    /// [`Crowd::float`](crate::Crowd::float) gives its value.
    ///
    /// # Errors
    /// `InvalidArgument` if the name is taken, or `default` is not within ±10¹⁸.
    pub fn add_float_channel(&mut self, name: &str, default: f32) -> Result<usize> {
        let (owner, is_free) = (&self.name, self.floats.iter().all(|it| it.name() != name));
        ensure!(is_free, InvalidArgument, "{owner} has a float channel \"{name}\" already");
        let channel = FloatChannel { name: name.into(), default, full_weights: Vec::new() };
        channel.check_value(default)?;
        self.floats.push(channel);
        Ok(self.floats.len() - 1)
    }

    /// Gives a clip a curve for a morph or other float channel, in place of any that it had. Like
    /// [`add_clip`](Self::add_clip), this removes the loader's limit on work.
    ///
    /// # Errors
    /// - `UnknownName` if there is no such clip or channel.
    /// - `InvalidKeys` if the curve has no keys, the wrong number of values, times that decrease, or
    ///   a number that is not within ±10¹⁸.
    pub fn set_float_curve(&mut self, clip: &str, channel: &str, curve: Curve<1>) -> Result<()> {
        let (clip, channel) = (self.clip_index(clip)?, self.float_index(channel)?);
        self.check_float_curve(&self.clips[clip], channel, &curve)?;
        self.clips[clip].floats.insert(channel, curve);
        self.work = Work::UNLIMITED;
        Ok(())
    }

    pub(super) fn check_float_curve(
        &self,
        clip: &Clip,
        channel: usize,
        curve: &Curve<1>,
    ) -> Result<()> {
        let (name, count) = (&clip.name, self.floats.len());
        ensure!(
            channel < count,
            InvalidHierarchy,
            "clip \"{name}\" keys float channel {channel} of {count}"
        );
        let checked = curve.check().and_then(|()| {
            let size = curve.magnitude();
            ensure!(
                size <= MAX_FLOAT.into(),
                InvalidKeys,
                "it reaches {size:e}, and could overflow"
            );
            Ok(())
        });
        let channel = self.floats[channel].name();
        checked.map_err(|e| e.about(format_args!("clip \"{name}\", channel \"{channel}\"")))
    }

    /// Moves the curves of `clips` from the channels of `source` to those of the same names here.
    /// Channels that are lacking are added, unless they are morphs.
    pub(super) fn take_over_floats(&mut self, source: &Self, clips: &mut [Clip]) {
        fn stem(channel: &FloatChannel) -> &str {
            channel.name.rsplit(QUALIFIER).next().unwrap_or_default()
        }
        let keyed = BTreeSet::from_iter(clips.iter().flat_map(|clip| clip.floats.keys().copied()));
        let own = BTreeSet::from_iter(self.floats.iter().flat_map(|it| [it.name(), stem(it)]));
        let lacking = keyed.into_iter().map(|channel| &source.floats[channel]);
        let lacking =
            Vec::from_iter(lacking.filter(|it| !it.is_morph() && !own.contains(it.name())));
        self.floats.extend(lacking.into_iter().cloned());

        let namesakes = BTreeMap::from_iter(source.floats.iter().map(FloatChannel::name).zip(0..));
        for clip in clips.iter_mut().filter(|clip| !clip.floats.is_empty()) {
            // One file may merge the morphs of two nodes that the other keeps apart.
            let by_stem =
                clip.floats.iter().rev().map(|(&it, curve)| (stem(&source.floats[it]), curve));
            let by_stem = BTreeMap::from_iter(by_stem);
            let curves = self.floats.iter().enumerate().filter_map(|(index, channel)| {
                let curve = match namesakes.get(channel.name()) {
                    Some(namesake) => clip.floats.get(namesake),
                    None => by_stem.get(stem(channel)).copied(),
                };
                Some((index, curve?.clone()))
            });
            clip.floats = curves.collect();
            clip.lost_floats = clip.floats.is_empty();
        }
    }
}

impl Clip {
    /// Its float curves, with those that change made anew by `edit`.
    pub(in crate::asset) fn edited_floats(
        &self,
        edit: impl Fn(&Curve<1>) -> Result<Curve<1>>,
    ) -> Result<BTreeMap<usize, Curve<1>>> {
        let edited =
            |curve: &Curve<1>| if curve.times.len() > 1 { edit(curve) } else { Ok(curve.clone()) };
        self.floats.iter().map(|(&channel, curve)| Ok((channel, edited(curve)?))).collect()
    }
}

impl Curve<1> {
    /// A curve that follows `exact`, which is an edit of this one and is smooth between `breaks`.
    pub(in crate::asset) fn refitted(
        &self,
        breaks: &[f64],
        exact: impl Fn(f64, KeySide) -> f64,
    ) -> Result<Self> {
        let (tolerance, max) =
            (self.magnitude() * EDIT_TOLERANCE, MAX_ADDED_KEYS + 2 * breaks.len());
        let fits = |from: &f64, to: &f64, u: f64, truth: &f64| {
            (from + (to - from) * u - truth).abs() <= tolerance
        };
        let (mut times, mut values) = (Vec::new(), Vec::new());
        subdivide(breaks, exact, fits, |time, &value| {
            ensure!(times.len() < max, LimitExceeded, "a curve needs more than {max} keys");
            times.push(time);
            values.push([value as f32]);
            Ok(())
        })?;
        Ok(Self::shortest(Interpolation::Linear, &Arc::from(times), values))
    }
}
