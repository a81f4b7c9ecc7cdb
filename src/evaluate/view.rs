use std::fmt;

use crate::Instance;

/// Whom to pose, when, in how much detail, and where their palettes go.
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
    pub(super) ahead: f64,
    pub(super) model_space: bool,
    pub(super) slot_len: Option<usize>,
}

impl<'a> View<'a> {
    /// Every instance, by index.
    pub fn all() -> Self {
        Self { subset: None, detail: None, ahead: 0.0, model_space: false, slot_len: None }
    }

    /// These instances, in this order. One that is listed twice is posed once. A rider is posed on
    /// its mount whether or not that is listed.
    pub fn of(instances: &'a [Instance]) -> Self {
        Self { subset: Some(instances), ..Self::all() }
    }

    /// Poses the crowd as advancing it by `seconds` would, root motion included, to draw between
    /// two ticks. Nothing changes and no event fires.
    pub fn ahead(self, seconds: f64) -> Self {
        Self { ahead: seconds, ..self }
    }

    /// Asks `level` for each instance's [level of detail](crate::BakeOptions::with_detail_level).
    /// A level past a character's last means its last. A mounted group is posed at the finest
    /// level asked for any of its members.
    pub fn detail(self, level: &'a (dyn Fn(Instance) -> usize + Sync)) -> Self {
        Self { detail: Some(level), ..self }
    }

    /// Leaves out every placement and mount, so that each instance is in its own model space.
    pub fn model_space(self) -> Self {
        Self { model_space: true, ..self }
    }

    /// Puts each palette at `instance.index() * len`, where it stays from frame to frame. Other
    /// slots are left as they are, so far instances can be posed only every few frames.
    pub fn slots(self, len: usize) -> Self {
        Self { slot_len: Some(len), ..self }
    }
}

impl fmt::Debug for View<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View")
            .field("subset", &self.subset)
            .field("ahead", &self.ahead)
            .field("model_space", &self.model_space)
            .field("slot_len", &self.slot_len)
            .finish_non_exhaustive()
    }
}
