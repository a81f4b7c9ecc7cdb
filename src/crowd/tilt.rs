//! Tilting placements to lie along the ground.

use glam::{DMat3, DVec3};

use super::bulk::check_lengths;
use super::feature::{Feature, Remap};
use super::{Crowd, Instance};
use crate::character::Baked;
use crate::playback::{check_duration, check_point, check_range};
use crate::pose::inputs::{Ease, Tilt};
use crate::support::error::{ensure, error};
use crate::support::math::{roll, swing, to_dvec3, vector_angle};
use crate::support::store::{Index, Paged, clone_reusing_memory};
use crate::support::wire::crowd as record;
use crate::{Axis, Result};

/// A body whose forward direction is less level than this, 73° up or down, has no heading to keep.
const MIN_LEVEL_COSINE: f64 = 0.3;

/// Only the tilts that are in progress, so that one which is done costs nothing.
#[derive(Debug, Default)]
pub(super) struct Tilts {
    all: Vec<(Index, Tilt)>,
    /// Each instance's place in `all`.
    places: Paged<Option<Index>>,
}

clone_reusing_memory!(Tilts { all, places });

impl Tilts {
    #[inline(always)]
    pub fn of(&self, index: Index) -> Option<&Tilt> {
        Some(&self.all[self.places.value(index)?.get()].1)
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    fn start(&mut self, index: Index, tilt: Tilt) {
        self.clear(index);
        *self.places.entry(index) = Some(Index::new(self.all.len()));
        self.all.push((index, tilt));
    }
}

impl Feature for Tilts {
    type Record = Option<record::Tilt>;
    type Cache = ();

    fn may_change_poses(&self) -> bool {
        false
    }

    #[inline]
    fn clear(&mut self, index: Index) {
        if let Some(place) = self.places.value(index) {
            self.all.swap_remove(place.get());
            if let Some(&(moved, _)) = self.all.get(place.get()) {
                *self.places.entry(moved) = Some(place);
            }
            *self.places.entry(index) = None;
        }
    }

    fn save(&self, index: Index, _: &Baked) -> Self::Record {
        let &Tilt { axis, angle: Ease { to: angle, start, seconds, .. } } = self.of(index)?;
        Some(record::Tilt { axis: axis.into(), angle, start, seconds })
    }

    fn load(&mut self, index: Index, tilt: &Self::Record, remap: &Remap, _: &mut ()) -> Result<()> {
        self.clear(index);
        let &Some(record::Tilt { axis, angle, start, seconds }) = tilt else { return Ok(()) };
        let axis = DVec3::from(axis);
        ensure!(axis.is_normalized(), Malformed, "its tilt has no axis");
        check_range("angle of a tilt", angle, -7.0, 7.0)?;
        check_range("start of a tilt", start, 0.0, remap.crowd.clock)?;
        check_duration("time to tilt", seconds)?;
        self.start(index, Tilt { axis, angle: Ease { from: 0.0, to: angle, start, seconds } });
        Ok(())
    }

    fn change_mount(&mut self, index: Index) {
        self.clear(index);
    }
}

impl Crowd {
    /// Turns an instance about its origin until its up axis is along `normal`, such as that of the
    /// ground under a body that falls. It keeps its heading, and eases there over `seconds`.
    ///
    /// This changes the [placement](Self::placement) itself, so all that rides the instance goes with
    /// it. Setting the placement, or mounting the instance, ends a tilt that is in progress.
    /// [`walk_to`](Self::walk_to) turns a body about the world's up axis, so tilt one that walks again on each tick.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd};
    ///
    /// let knight = cavalcade::load("data/rider.glb")?.bake()?;
    /// let mut crowd = Crowd::new();
    /// let fallen = crowd.spawn(&knight, Affine::IDENTITY)?;
    /// crowd.tilt_to(fallen, [0.0, 4.0, 3.0], 0.8)?;
    /// crowd.advance(1.0)?;
    /// let [_, [_, y, z], _] = crowd.placement(fallen)?.axes();
    /// assert!((y - 0.8).abs() < 1e-6 && (z - 0.6).abs() < 1e-6);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// `StaleInstance` if the instance has been despawned. `InvalidArgument` if it is mounted, the normal
    /// is zero or not finite, or `seconds` is not from 0 to 10¹².
    #[doc(alias("align to ground", "slope", "corpse"))]
    pub fn tilt_to(&mut self, instance: Instance, normal: [f32; 3], seconds: f64) -> Result<()> {
        let (index, normal) = self.check_tilt(instance, normal, seconds)?;
        let up =
            self.stored_placement(index).matrix3 * self.registry.baked(index).body_info.up.vector();
        let turn =
            self.turn_onto(index, normal, Axis::nearest(up.normalize_or_zero() + normal).vector());
        let turn = if turn.w < 0.0 { -turn } else { turn };
        self.features.tilts.clear(index);
        let Some(axis) = turn.xyz().try_normalize() else { return Ok(()) };
        if seconds == 0.0 {
            self.features.placements.turn(index, DMat3::from_quat(turn));
        } else {
            let side = axis.any_orthonormal_vector();
            let (to, start) = (vector_angle(side, turn * side), self.clock);
            self.features
                .tilts
                .start(index, Tilt { axis, angle: Ease { from: 0.0, to, start, seconds } });
        }
        Ok(())
    }

    /// [`tilt_to`](Self::tilt_to) for each instance, as a [bulk call](Self#bulk-calls).
    pub fn tilt_to_bulk(
        &mut self,
        instances: &[Instance],
        normals: &[[f32; 3]],
        seconds: f64,
    ) -> Result<()> {
        check_lengths(instances, normals, "normals")?;
        self.check_then_change(
            instances,
            |crowd, it, entry| crowd.check_tilt(it, normals[entry], seconds),
            |crowd, it, entry| crowd.tilt_to(it, normals[entry], seconds),
        )
    }

    fn check_tilt(&self, it: Instance, normal: [f32; 3], seconds: f64) -> Result<(Index, DVec3)> {
        let index = self.resolve_unmounted(it)?;
        check_point("normal", normal)?;
        check_duration("time to tilt", seconds)?;
        let normal = to_dvec3(normal).try_normalize();
        Ok((index, normal.ok_or_else(|| error!(InvalidArgument, "the normal is zero"))?))
    }

    /// The turn that takes an instance's up axis to `normal`, and keeps its heading about the world's `up`.
    pub(super) fn turn_onto(&self, index: Index, normal: DVec3, up: DVec3) -> glam::DQuat {
        let (body, axes) =
            (&self.registry.baked(index).body_info, self.stored_placement(index).matrix3);
        let tilted = swing(axes * body.up.vector(), normal);
        let left = up.cross((axes * body.forward).normalize_or_zero());
        let forward = left.cross(normal) * normal.dot(up).signum();
        match forward.length() > MIN_LEVEL_COSINE {
            true => roll(normal, tilted * (axes * body.forward), forward) * tilted,
            false => tilted,
        }
    }

    /// Applies root motion, and the part of each tilt that has passed since the clock was at `before`.
    pub(super) fn travel_and_tilt(&mut self, before: f64) {
        for &(index, tilt) in &self.features.tilts.all {
            self.features.placements.turn(index, tilt.around_travel(before, self.clock)[0]);
        }
        self.follow_root_motion();
        for place in (0..self.features.tilts.all.len()).rev() {
            let (index, tilt) = self.features.tilts.all[place];
            self.features.placements.turn(index, tilt.around_travel(before, self.clock)[1]);
            if self.clock - tilt.angle.start >= tilt.angle.seconds {
                self.features.tilts.clear(index);
            }
        }
    }
}
