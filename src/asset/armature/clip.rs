use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::Curve;
use crate::Result;
use crate::character::{Bone, FloatChannel, KeySide, Motion};
use crate::support::error::ensure;
use crate::support::math::{Trs, quantile};

/// An animation clip: keyframe curves for some of an armature's bones and float channels, and named
/// markers.
///
/// A curve replaces the rest value of its channel (a bone's translation, rotation or scale). A
/// channel with no curve keeps the rest value. A clip is validated by
/// [`Armature::add_clip`](crate::Armature::add_clip), and not while it is being built.
///
/// ```
/// use cavalcade::{Clip, Curve, Interpolation};
///
/// let rise = Curve::new(Interpolation::Linear, [0.0, 0.5], [[0.0; 3], [0.0, 1.0, 0.0]]);
/// let jump = Clip::new("Jump", 0.5).with_translation(0, rise).with_marker("take off", 0.1);
/// assert_eq!(jump.markers().collect::<Vec<_>>(), [("take off", 0.1)]);
/// ```
#[doc(alias = "animation")]
#[derive(Clone, Debug, PartialEq)]
pub struct Clip {
    pub(crate) name: String,
    pub(crate) duration: f64,
    /// By bone index.
    pub(crate) tracks: BTreeMap<usize, Track>,
    /// By the index of a float channel.
    pub(crate) floats: BTreeMap<usize, Curve<1>>,
    /// It had float curves, but they were for channels that this armature lacks.
    pub(crate) lost_floats: bool,
    /// In time order.
    pub(crate) markers: Vec<Marker>,
    /// By bone index: when the display changes, and to what. The first key holds before its time.
    pub(crate) displays: BTreeMap<usize, Vec<(f64, Option<u32>)>>,
    pub(crate) motion: Option<Motion>,
    /// The program gave the root motion's speed or turn, so edits must not correct it as drift.
    pub(crate) motion_was_given: bool,
    /// By a foot's bone index: when it is on the ground, in time order.
    pub(crate) contacts: BTreeMap<usize, Vec<Range<f64>>>,
    /// The curves are differences from a reference pose, and an unkeyed channel is the identity.
    pub(crate) additive: bool,
    pub(crate) sync_group: SyncGroup,
    /// The name of the clip that `make_gait` made it from.
    pub(crate) made_from: Option<String>,
}

/// Loops that are synchronised with each other have the same group, named after one of them.
#[derive(Clone, Debug)]
pub(crate) struct SyncGroup(pub Option<String>);

/// A sync group is not part of a clip's content, so it is left out of comparisons.
impl PartialEq for SyncGroup {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Marker {
    pub name: String,
    pub time: f64,
}

/// One bone's curves in one clip.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Track {
    pub translation: Option<Curve<3>>,
    pub rotation: Option<Curve<4>>,
    pub scale: Option<Curve<3>>,
}

impl Clip {
    /// Creates a clip of `duration` seconds with no curves, which therefore holds the rest pose.
    pub fn new(name: impl Into<String>, duration: f64) -> Self {
        Self {
            name: name.into(),
            duration,
            tracks: BTreeMap::new(),
            floats: BTreeMap::new(),
            lost_floats: false,
            markers: Vec::new(),
            displays: BTreeMap::new(),
            motion: None,
            motion_was_given: false,
            contacts: BTreeMap::new(),
            additive: false,
            sync_group: SyncGroup(None),
            made_from: None,
        }
    }

    /// False for a clip that is only for float channels, which leaves the bones to the layers beneath.
    pub(crate) fn poses_bones(&self) -> bool {
        !self.tracks.is_empty() || self.floats.is_empty() && !self.lost_floats
    }

    /// Renames the clip, so that a copy can be added and edited beside the original.
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), sync_group: SyncGroup(None), made_from: None, ..self }
    }

    /// Sets the translation curve of the bone with index `bone`, in its parent's space.
    #[must_use]
    pub fn with_translation(mut self, bone: usize, curve: Curve<3>) -> Self {
        self.tracks.entry(bone).or_default().translation = Some(curve);
        self
    }

    /// Sets the rotation curve of the bone with index `bone`, in its parent's space. Each value is
    /// a quaternion in the order x, y, z, w.
    #[must_use]
    pub fn with_rotation(mut self, bone: usize, curve: Curve<4>) -> Self {
        self.tracks.entry(bone).or_default().rotation = Some(curve);
        self
    }

    /// Sets the scale curve of the bone with index `bone`.
    #[must_use]
    pub fn with_scale(mut self, bone: usize, curve: Curve<3>) -> Self {
        self.tracks.entry(bone).or_default().scale = Some(curve);
        self
    }

    /// Sets the curve of the morph or other [float channel](crate::FloatChannel) with index `channel`.
    #[must_use]
    pub fn with_float(mut self, channel: usize, curve: Curve<1>) -> Self {
        self.floats.insert(channel, curve);
        self
    }

    /// Adds a marker, which fires an animation event each time playback reaches `time` seconds.
    #[doc(alias("animation event", "notify"))]
    #[must_use]
    pub fn with_marker(mut self, name: impl Into<String>, time: f64) -> Self {
        self.insert_marker(name.into(), time);
        self
    }

    /// The clip's name. Several clips may share a name, and a lookup then finds the first.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The clip's length in seconds, which may be zero.
    pub fn duration(&self) -> f64 {
        self.duration
    }

    /// The translation curve of the bone with index `bone`, or `None` if the clip has none.
    pub fn translation(&self, bone: usize) -> Option<&Curve<3>> {
        self.tracks.get(&bone)?.translation.as_ref()
    }

    /// The rotation curve of the bone with index `bone`, or `None` if the clip has none.
    pub fn rotation(&self, bone: usize) -> Option<&Curve<4>> {
        self.tracks.get(&bone)?.rotation.as_ref()
    }

    /// The scale curve of the bone with index `bone`, or `None` if the clip has none.
    pub fn scale(&self, bone: usize) -> Option<&Curve<3>> {
        self.tracks.get(&bone)?.scale.as_ref()
    }

    /// The curve of the float channel with index `channel`, or `None` if the clip has none.
    pub fn float(&self, channel: usize) -> Option<&Curve<1>> {
        self.floats.get(&channel)
    }

    /// Whether the clip holds differences from a reference pose, as
    /// [`Armature::make_additive`](crate::Armature::make_additive) leaves it.
    pub fn is_additive(&self) -> bool {
        self.additive
    }

    /// Each marker's name and its time in seconds, in time order.
    pub fn markers(&self) -> impl ExactSizeIterator<Item = (&str, f64)> {
        self.markers.iter().map(|marker| (marker.name.as_str(), marker.time))
    }

    /// The foot contacts: each is a foot's bone index, and a span of seconds during which that foot
    /// is on the ground. They are ordered by foot, and then by time.
    ///
    /// A clip has no contacts until an edit such as
    /// [`Armature::find_contacts`](crate::Armature::find_contacts) or
    /// [`make_loop`](crate::Armature::make_loop) has detected them. A contact that continues across
    /// the end of a loop is listed as two spans.
    pub fn contacts(&self) -> impl Iterator<Item = (usize, Range<f64>)> {
        self.contacts
            .iter()
            .flat_map(|(&foot, spans)| spans.iter().map(move |it| (foot, it.clone())))
    }

    /// The time in seconds of the earliest key among the curves that have more than one key, or 0
    /// if there is no such curve. In a cycle that was exported from frame 1 this time is after 0,
    /// and the clip holds still until then.
    pub fn first_key(&self) -> f64 {
        let firsts = self.moving_times().map(|times| times[0]);
        firsts.reduce(f64::min).unwrap_or(0.0).min(self.duration).max(0.0)
    }

    /// The usual seconds between two keys of the curve that has the most.
    pub(in crate::asset) fn frame_time(&self) -> Option<f64> {
        let of_floats = || self.floats.values().map(|it| &it.times).max_by_key(|it| it.len());
        let times = self.moving_times().max_by_key(|times| times.len()).or_else(of_floats)?;
        let gaps = times.windows(2).map(|pair| pair[1] - pair[0]);
        quantile(gaps.filter(|&gap| gap > 0.0), 0.5)
    }

    /// Snaps `time` to the next key of the densest curve, if rounding has put it just before that
    /// key.
    pub(in crate::asset) fn snapped_to_key(&self, time: f64, frame: f64) -> f64 {
        let times = self.moving_times().max_by_key(|times| times.len());
        let next = times.and_then(|times| times.get(times.partition_point(|&key| key < time)));
        next.copied().filter(|key| key - time < frame / 100.0).unwrap_or(time)
    }

    fn moving_times(&self) -> impl Iterator<Item = &Arc<[f64]>> {
        self.tracks.values().flat_map(Track::times).filter(|times| times.len() > 1)
    }

    pub(in crate::asset) fn check_not_additive(&self, doing: &str) -> Result<()> {
        let name = &self.name;
        ensure!(
            !self.additive,
            InvalidArgument,
            "cannot {doing} additive clip \"{name}\"; do so before making it additive"
        );
        Ok(())
    }

    pub(in crate::asset) fn insert_marker(&mut self, name: String, time: f64) {
        let place = self.markers.partition_point(|marker| marker.time <= time);
        self.markers.insert(place, Marker { name, time });
    }

    /// What a channel of `bone` is where this clip has no curve for it.
    pub(crate) fn unkeyed(&self, bone: &Bone) -> Trs {
        if self.additive { Trs::IDENTITY } else { bone.rest.into() }
    }

    /// The exact value of one bone's channels.
    pub(crate) fn sample(&self, bones: &[Bone], bone: usize, time: f64, side: KeySide) -> Trs {
        let unkeyed = self.unkeyed(&bones[bone]);
        self.tracks.get(&bone).map_or(unkeyed, |track| track.sample(&unkeyed, time, side))
    }

    /// The exact value of one of `channels`.
    pub(crate) fn sample_float(
        &self,
        channels: &[FloatChannel],
        channel: usize,
        time: f64,
        side: KeySide,
    ) -> f64 {
        let unkeyed = if self.additive { 0.0 } else { channels[channel].default.into() };
        self.floats.get(&channel).map_or(unkeyed, |curve| curve.sample(time, side))
    }

    /// Both ends of the clip and every key of `tracks` between them, in order, once each.
    pub(crate) fn key_times<'a>(&self, tracks: impl IntoIterator<Item = &'a Track>) -> Vec<f64> {
        self.merged_times(tracks.into_iter().flat_map(Track::times).collect())
    }

    /// The same for float curves.
    pub(crate) fn float_times<'a>(
        &self,
        curves: impl IntoIterator<Item = &'a Curve<1>>,
    ) -> Vec<f64> {
        self.merged_times(curves.into_iter().map(|curve| &curve.times).collect())
    }

    fn merged_times(&self, mut curves: Vec<&Arc<[f64]>>) -> Vec<f64> {
        curves.sort_by_key(|times| Arc::as_ptr(times).cast::<f64>());
        curves.dedup_by(|a, b| Arc::ptr_eq(a, b));
        let keys = curves.iter().flat_map(|times| times.iter().copied());
        let inside = keys.filter(|&time| 0.0 < time && time < self.duration);
        let mut times: Vec<_> = [0.0, self.duration].into_iter().chain(inside).collect();
        times.sort_by(f64::total_cmp);
        times.dedup();
        times
    }

    pub(in crate::asset) fn check(&self, bones: &[Bone]) -> Result<()> {
        let Self { name, duration, .. } = self;
        let valid = *duration >= 0.0 && (*duration as f32).is_finite();
        ensure!(valid, InvalidKeys, "clip \"{name}\" lasts {duration:e} s");
        for &bone in self.tracks.keys().chain(self.displays.keys()).chain(self.contacts.keys()) {
            let count = bones.len();
            ensure!(bone < count, InvalidHierarchy, "clip \"{name}\" keys bone {bone} of {count}");
        }
        for (&bone, track) in &self.tracks {
            let bone = &bones[bone].name;
            track.check().map_err(|e| e.about(format_args!("clip \"{name}\", bone \"{bone}\"")))?;
        }
        self.markers.iter().try_for_each(|marker| self.check_marker(&marker.name, marker.time))
    }

    pub(in crate::asset) fn check_marker(&self, marker: &str, time: f64) -> Result<()> {
        let Self { name, duration, .. } = self;
        ensure!(
            (0.0..=*duration).contains(&time),
            InvalidArgument,
            "marker \"{marker}\" is at {time} s, but clip \"{name}\" lasts {duration} s"
        );
        Ok(())
    }
}

impl Track {
    pub fn sample(&self, unkeyed: &Trs, time: f64, side: KeySide) -> Trs {
        let vector = |curve: &Option<Curve<3>>| curve.as_ref().map(|c| c.sample(time, side));
        Trs {
            translation: vector(&self.translation).unwrap_or(unkeyed.translation),
            rotation: self.rotation.as_ref().map_or(unkeyed.rotation, |c| c.sample(time, side)),
            scale: vector(&self.scale).unwrap_or(unkeyed.scale),
        }
    }

    /// Whether any of its curves has more than one key.
    pub(crate) fn moves(&self) -> bool {
        self.times().any(|times| times.len() > 1)
    }

    /// The keys of all its curves.
    #[cfg(feature = "fbx")]
    pub(crate) fn key_count(&self) -> usize {
        self.times().map(|times| times.len()).sum()
    }

    /// Whether its translation has more than one key.
    pub(in crate::asset) fn translates(&self) -> bool {
        self.translation.as_ref().is_some_and(|curve| curve.times.len() > 1)
    }

    fn times(&self) -> impl Iterator<Item = &Arc<[f64]>> {
        let vectors = self.translation.iter().chain(&self.scale).map(|curve| &curve.times);
        vectors.chain(self.rotation.iter().map(|curve| &curve.times))
    }

    pub(in crate::asset) fn check(&self) -> Result<()> {
        self.translation.iter().try_for_each(Curve::check).map_err(|e| e.about("translation"))?;
        self.rotation.iter().try_for_each(Curve::check).map_err(|e| e.about("rotation"))?;
        self.scale.iter().try_for_each(Curve::check).map_err(|e| e.about("scale"))
    }
}
