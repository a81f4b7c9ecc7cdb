//! The settings of one frame.

use std::fmt;

use super::slots::{PackedSlots, Slots};
use crate::support::store::Index;
use crate::{Crowd, Instance};

/// Which instances to pose, at what time and LOD, and where their palettes go.
///
/// By default palettes are in world space, packed one after another in the view's order.
///
/// ```
/// # use cavalcade::{Affine, Crowd, Evaluator, Instance, View};
/// # let horse = cavalcade::load("data/horse.glb")?.bake()?;
/// # let mut crowd = Crowd::new();
/// # let visible = [crowd.spawn(&horse, Affine::IDENTITY)?];
/// # let (mut evaluator, distances) = (Evaluator::new(), [12.0]);
/// let level = |instance: Instance| usize::from(distances[instance.index()] > 30.0);
/// let frame = evaluator.plan(&crowd, View::of(&visible).ahead(0.004).detail(&level))?;
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, Copy)]
#[must_use]
pub struct View<'a> {
    pub(super) subset: Option<&'a [Instance]>,
    pub(super) detail: Option<&'a (dyn Fn(Instance) -> usize + Sync)>,
    /// Goals are solved at the LODs below this.
    pub(super) goal_levels: usize,
    pub(super) ahead: f64,
    pub(super) model_space: bool,
    pub(super) slots: Option<Slots<'a>>,
    pub(super) time_step: Option<f64>,
    pub(super) weight_step: f64,
}

impl<'a> View<'a> {
    /// A view of every instance, in order of index.
    pub fn all() -> Self {
        Self {
            subset: None,
            detail: None,
            goal_levels: usize::MAX,
            ahead: 0.0,
            model_space: false,
            slots: None,
            time_step: None,
            weight_step: 0.125,
        }
    }

    /// A view of `instances`, in that order. An instance that is listed twice is posed once. A
    /// rider is posed on its mount whether or not the mount is listed.
    pub fn of(instances: &'a [Instance]) -> Self {
        Self { subset: Some(instances), ..Self::all() }
    }

    /// Poses the crowd as advancing it by `seconds` would, root motion included, to draw between
    /// two ticks. Nothing changes and no event fires. The default is 0.
    ///
    /// An instance that [`walk_to`](Crowd::walk_to) drives goes on at the velocity and turn rate of
    /// its last tick, for at most one tick past the time of its last position. A negative time
    /// interpolates between its last two positions, and goes no further back.
    #[doc(alias("extrapolate", "interpolate"))]
    pub fn ahead(self, seconds: f64) -> Self {
        Self { ahead: seconds, ..self }
    }

    /// Calls `level` for each instance's [level of detail](crate::BakeOptions::with_detail_level)
    /// (LOD). The default is 0, and a LOD past a character's last means its last. A mounted group
    /// uses the finest LOD of its members, unless the view [shares](Self::share) poses.
    #[doc(alias = "LOD")]
    pub fn detail(self, level: &'a (dyn Fn(Instance) -> usize + Sync)) -> Self {
        Self { detail: Some(level), ..self }
    }

    /// Leaves out foot IK, look-ats, reaches and pins at this [LOD](Self::detail) and coarser ones,
    /// or with 0 from the whole view. Those instances then cost no more than others, and can
    /// [share](Self::share) their poses. By default, IK goals apply at every LOD.
    pub fn without_goals_from(self, level: usize) -> Self {
        Self { goal_levels: level, ..self }
    }

    /// Leaves out every placement and attachment, so that each instance is in its own model space.
    pub fn model_space(self) -> Self {
        Self { model_space: true, ..self }
    }

    /// Puts each palette at `instance.index() * len`, where it stays from frame to frame. Other
    /// slots are not written, so distant instances can be posed only every few frames.
    pub fn slots(self, len: usize) -> Self {
        Self { slots: Some(Slots::Equal(len)), ..self }
    }

    /// As [`slots`](Self::slots), but each slot is only as long as its instance's palette.
    pub fn packed_slots(self, slots: &'a PackedSlots) -> Self {
        Self { slots: Some(Slots::Packed(slots)), ..self }
    }

    /// Computes one palette for all instances that have nearly the same pose, as distant ones do.
    ///
    /// Clip times are rounded to the nearest multiple of `seconds`, with ties rounded up, and blend
    /// weights by [`weight_step`](Self::weight_step). Each distinct result gets one palette, in
    /// model space. [`Frame::write_instances`](crate::Frame::write_instances) gives each instance's
    /// placement and palette. A rider is attached to its mount's shared pose.
    ///
    /// A shared pose is the exact pose for times that are off by at most half of `seconds`. So in
    /// one clip, a bone's error is at most the distance that it moves in that time. A clip that has
    /// ended holds its exact last pose.
    ///
    /// Layers are rounded in the same way, and overrides must be equal. An instance gets an exact
    /// palette of its own if an IK goal shows, if it has more than about nine layers and overrides,
    /// as most ragdolls do, or if rounding leaves over four clips on a layer. State is never rounded.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Evaluator, Play, View};
    ///
    /// let horse = cavalcade::load("data/horse.glb")?.bake()?;
    /// let mut crowd = Crowd::new();
    /// for number in 0..5000 {
    ///     let steed = crowd.spawn(&horse, Affine::from_translation([number as f32, 0.0, 0.0]))?;
    ///     let gallop = Play::new(horse.clip("Gallop")?).looping();
    ///     crowd.play(steed, gallop.start_at(f64::from(number) * 0.137))?;
    /// }
    ///
    /// let mut evaluator = Evaluator::new();
    /// let frame = evaluator.plan(&crowd, View::all().share(1.0 / 30.0))?;
    /// assert_eq!(frame.instance_count(), 5000);
    /// assert!(frame.output_len() < 30 * horse.palette_len());
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    pub fn share(self, seconds: f64) -> Self {
        Self { time_step: Some(seconds), ..self }
    }

    /// Sets how a view that [shares](Self::share) rounds the weights of fades, blends, gaits and layers.
    /// The default is 1/8.
    ///
    /// Weights become multiples of the largest of 1, 1/2, 1/3… that is no more than `step`, down to
    /// 1/65,535, and still sum to 1. Each clip's weight is off by at most that much, or by half as
    /// much in a mix of just two clips. The rest pose takes the remainder.
    pub fn weight_step(self, step: f64) -> Self {
        Self { weight_step: step, ..self }
    }

    /// The LOD that the view asks for an instance, whose character or group has `levels` of them.
    #[inline(always)]
    pub(super) fn lod_of(&self, crowd: &Crowd, index: Index, levels: impl Fn() -> usize) -> usize {
        self.detail.map_or(0, |level| level(crowd.registry.instance(index)).min(levels() - 1))
    }
}

impl fmt::Debug for View<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View")
            .field("subset", &self.subset)
            .field("goal_levels", &self.goal_levels)
            .field("ahead", &self.ahead)
            .field("model_space", &self.model_space)
            .field("slots", &self.slots)
            .field("time_step", &self.time_step)
            .field("weight_step", &self.weight_step)
            .finish_non_exhaustive()
    }
}
