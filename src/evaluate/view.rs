//! The settings of one frame.

use std::fmt;

use super::Frustum;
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
    pub(super) cameras: Option<&'a [Frustum]>,
    pub(super) lod_camera: Option<&'a Frustum>,
    goals_below: Option<usize>,
    overrides_below: Option<usize>,
    layers_below: Option<usize>,
    morphs_below: Option<usize>,
    shares_from: Option<usize>,
    pub(super) is_instanced: bool,
    pub(super) ahead: f64,
    pub(super) model_space: bool,
    pub(super) slots: Option<Slots<'a>>,
    pub(super) time_step: Option<f64>,
    pub(super) weight_step: f64,
}

/// The LODs at which a view starts to save work.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cutoffs {
    pub sharing: usize,
    pub goals: usize,
    /// For foot IK and look-ats. It is no later than `goals`.
    pub fine_goals: usize,
    pub overrides: usize,
    pub layers: usize,
    /// `None` leaves it to each character.
    pub morphs: Option<usize>,
}

impl<'a> View<'a> {
    /// A view of every instance, in order of index.
    pub fn all() -> Self {
        Self {
            subset: None,
            detail: None,
            cameras: None,
            lod_camera: None,
            goals_below: None,
            overrides_below: None,
            layers_below: None,
            morphs_below: None,
            shares_from: None,
            is_instanced: false,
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

    /// Leaves out the groups that `camera` cannot see, chooses each instance's LOD by its size on
    /// screen, and sorts the instances into [batches](crate::Frame::batches) that are ready to draw.
    /// Palettes are in model space, and [`write_instances`](crate::Frame::write_instances) gives the
    /// placements.
    ///
    /// | Size in pixels | LOD | By default, from there on |
    /// |---|---|---|
    /// | 256 or more | 0 | |
    /// | Under 256 | 1 | |
    /// | Under 128 | 2 | |
    /// | Under 64 | 3 | Poses are [shared](Self::share_from), unless the view has slots. |
    /// | Under 32 | 4 | [Foot IK and look-ats](Self::without_goals_from) are left out. |
    /// | Under 16 | 5 | [Overrides](Self::without_overrides_from) are left out. |
    /// | Under 8 | 6 | [Layers](Self::without_layers_from), reaches and pins are left out. |
    ///
    /// These apply even to a character that was not [baked with LODs](crate::BakeOptions::with_lods).
    /// An instance keeps the LOD that the evaluator last gave it until its size is a tenth past a
    /// limit, so it does not flicker between two. [`detail`](Self::detail) replaces the choice of LODs.
    ///
    /// ```
    /// use cavalcade::{Affine, BakeOptions, Crowd, Evaluator, Frustum, Loader, View};
    ///
    /// let horse = Loader::new().with_meshes(true).load("data/horse.glb")?.into_armature(None)?;
    /// let horse = horse.bake_with(&BakeOptions::new().with_lods())?;
    /// let mut crowd = Crowd::new();
    /// for rank in -100..100 {
    ///     crowd.spawn(&horse, Affine::from_translation([0.0, -1.0, 5.0 * rank as f32]))?;
    /// }
    ///
    /// # let clip_from_world = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 0.0, -1.0], [0.0, 0.0, 0.1, 0.0]];
    /// let camera = Frustum::new(clip_from_world, 1080)?;
    /// let mut evaluator = Evaluator::new();
    /// let frame = evaluator.plan(&crowd, View::all().camera(&camera))?;
    /// assert!(frame.instance_count() < 105);
    /// for batch in frame.batches() {
    ///     for mesh in batch.character().meshes() {
    ///         let indices = mesh.lod_indices(batch.lod());
    ///         println!("draw {} indices for instances {:?}", indices.len(), batch.instances());
    ///     }
    /// }
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    #[doc(alias("cull", "frustum culling", "LOD"))]
    pub fn camera(self, camera: &'a Frustum) -> Self {
        self.cameras(std::slice::from_ref(camera))
    }

    /// As [`camera`](Self::camera), for one frame that several pictures and shadow maps draw from. It
    /// has every group that any of them sees, and [`Frame::seen_by`](crate::Frame::seen_by) says which do.
    ///
    /// A group's LODs come from the camera that sees it largest. If only frusta that are
    /// [made of planes](Frustum::of_planes) see it, they come from the camera that would.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Evaluator, Frustum, View};
    ///
    /// let horse = cavalcade::load("data/horse.glb")?.bake()?;
    /// let mut crowd = Crowd::new();
    /// crowd.spawn_bulk(&horse, &[-9.0, 9.0, 99.0].map(|z| Affine::from_translation([0.0, 0.0, z])))?;
    ///
    /// # let clip_from_world = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 0.0, -1.0], [0.0, 0.0, 0.1, 0.0]];
    /// let looking_along_minus_z = Frustum::new(clip_from_world, 1080)?;
    /// let light_up_to_20 = Frustum::of_planes(&[[0.0, 0.0, -1.0, 20.0]])?;
    /// let mut evaluator = Evaluator::new();
    /// let frame = evaluator.plan(&crowd, View::all().cameras(&[looking_along_minus_z, light_up_to_20]))?;
    /// assert!(frame.seen_by().eq([0b11, 0b10]));
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    #[doc(alias("split screen", "stereo", "cascades"))]
    pub fn cameras(self, cameras: &'a [Frustum]) -> Self {
        Self { cameras: Some(cameras), ..self }
    }

    /// Chooses LODs as `main` sees the crowd, while this view's own [`camera`](Self::camera) culls
    /// it. Use it for a shadow map, whose figures must have the shapes that the picture shows. Plan
    /// both views with one evaluator, since that remembers which LODs it chose.
    #[doc(alias = "shadow")]
    pub fn lods_from(self, main: &'a Frustum) -> Self {
        Self { lod_camera: Some(main), ..self }
    }

    /// Calls `level` for each instance's [level of detail](crate::BakeOptions::with_detail_level)
    /// (LOD). The default is 0, and a LOD past a character's last means its last. A mounted group
    /// uses the finest LOD of its members, unless the view has a camera or shares poses.
    #[doc(alias = "LOD")]
    pub fn detail(self, level: &'a (dyn Fn(Instance) -> usize + Sync)) -> Self {
        Self { detail: Some(level), ..self }
    }

    /// Leaves out foot IK, look-ats, reaches and pins at this [LOD](Self::detail) and coarser ones,
    /// or with 0 from the whole view. Those instances then cost no more than others, and can
    /// [share](Self::share) their poses. With a [camera](Self::camera), the default is 4 for foot IK
    /// and look-ats, and 6 for reaches and pins, which can move a whole limb. Otherwise it is never.
    pub fn without_goals_from(self, level: usize) -> Self {
        Self { goals_below: Some(level), ..self }
    }

    /// Leaves out bone overrides at this LOD and coarser ones. Ragdolls always apply. The default is
    /// 5 with a [camera](Self::camera), and otherwise never.
    pub fn without_overrides_from(self, level: usize) -> Self {
        Self { overrides_below: Some(level), ..self }
    }

    /// Leaves out the layers above the base at this LOD and coarser ones. The default is 6 with a
    /// [camera](Self::camera), and otherwise never.
    pub fn without_layers_from(self, level: usize) -> Self {
        Self { layers_below: Some(level), ..self }
    }

    /// Gives no [morph weights](crate::Frame::write_morph_weights) at this LOD and coarser ones, so that
    /// meshes keep their default shapes. With a [camera](Self::camera), the default is where each of a
    /// character's morphs moves it by less than a pixel, or 3 if it has no meshes. Otherwise it is never.
    pub fn without_morphs_from(self, level: usize) -> Self {
        Self { morphs_below: Some(level), ..self }
    }

    /// Leaves the placements out of the palettes, and has
    /// [`write_instances`](crate::Frame::write_instances) give them, as
    /// [compact palettes](crate::CompactMatrix) need. A rider has the placement of its lowest mount,
    /// and its palette is in that mount's model space.
    ///
    /// A view with a camera or shared poses needs no such call. There each rider has its own placement.
    pub fn instanced(self) -> Self {
        Self { is_instanced: true, ..self }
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
    /// palette of its own if an IK goal shows. State is never rounded.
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

    /// [Shares](Self::share) poses only at this LOD and coarser ones. The default is 3 with a
    /// [camera](Self::camera), and otherwise 0. Unless `share` gives a time step, it is 1/30 s at
    /// LOD 3, and 1/60 s more or less for each LOD after or before, from 1/60 s to 1/12 s.
    pub fn share_from(self, level: usize) -> Self {
        Self { shares_from: Some(level), ..self }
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

    /// Whether the host has asked for shared poses.
    pub(super) fn shares(&self) -> bool {
        self.time_step.is_some() || self.shares_from.is_some()
    }

    pub(super) fn cutoffs(&self) -> Cutoffs {
        let never = usize::MAX;
        let or = |given: Option<usize>, with_camera, without| {
            given.unwrap_or(if self.cameras.is_some() { with_camera } else { without })
        };
        let may_share = self.slots.is_none() && (self.cameras.is_some() || self.shares());
        Cutoffs {
            sharing: if may_share { or(self.shares_from, 3, 0) } else { never },
            goals: or(self.goals_below, 6, never),
            fine_goals: or(self.goals_below, 4, never),
            overrides: or(self.overrides_below, 5, never),
            layers: or(self.layers_below, 6, never),
            morphs: self.morphs_below.or(self.cameras.is_none().then_some(never)),
        }
    }

    pub(super) fn time_step_at(&self, lod: usize) -> f64 {
        self.time_step.unwrap_or(lod.saturating_sub(1).max(1) as f64 / 60.0)
    }

    /// The camera that chooses LODs for one of the view's own, unless the host's function does.
    #[inline(always)]
    pub(super) fn lod_camera(&self, number: usize) -> Option<&'a Frustum> {
        let own = self.cameras?.get(number).filter(|_| self.detail.is_none())?;
        Some(self.lod_camera.unwrap_or(own))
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
            .field("cameras", &self.cameras)
            .field("cutoffs", &self.cutoffs())
            .field("ahead", &self.ahead)
            .field("model_space", &self.model_space)
            .field("slots", &self.slots)
            .field("time_step", &self.time_step)
            .field("weight_step", &self.weight_step)
            .finish_non_exhaustive()
    }
}
