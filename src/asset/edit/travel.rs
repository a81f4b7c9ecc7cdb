//! Splitting a clip that travels into an in-place clip and a motion curve.

use std::cell::Cell;
use std::f64::consts::TAU;

use glam::{DAffine3, DMat3, DQuat, DVec2, DVec3};

use crate::asset::anatomy::Humanoid;
use crate::asset::armature::{Fit, Track};
use crate::character::{KeySide, Motion, self_and_ancestors};
use crate::support::error::ensure;
use crate::support::math::{Basis, Invert, Planar, Trs, angle_between, orientation, twist, unit};
use crate::{Armature, Axis, Clip, Result, RootMotion};

/// How much wider a branch's gap between the clip's ends may get, as a fraction of the figure's
/// size, before it counts as left behind. It allows for loops that do not quite close.
const LEFT_BEHIND: f64 = 0.02;

/// Enough to average out the sway of a stride.
const MEAN_SAMPLES: u32 = 64;

/// As fractions of the figure's size: travel that has no direction to speak of, and how far from
/// its rest position a figure may have been put on purpose.
const MIN_TRAVEL: f64 = 0.05;
const MAX_PIVOT_OFFSET: f64 = 0.15;

/// Hips lead or trail the line of a straight walk by up to this many radians.
const HIPS_OFF_COURSE: f64 = 0.3;

/// A motion curve, and where the source clip has it start.
pub(super) struct Travel {
    pub motion: Motion,
    pub start: Planar,
}

impl Travel {
    /// The transform that takes the travel out of a pose of the source clip.
    fn undo(&self, time: f64, side: KeySide) -> DAffine3 {
        let origin = Planar::shift(-self.motion.pivot);
        (self.start * self.motion.sided(time, side) * origin)
            .matrix(self.motion.up)
            .inverse_or_nan()
    }
}

/// The clip before its travel is taken out.
pub(super) struct Source<'a> {
    pub armature: &'a Armature,
    pub clip: &'a Clip,
}

impl Source<'_> {
    fn local(&self, bone: usize, time: f64, side: KeySide) -> Trs {
        self.clip.sample(&self.armature.bones, bone, time, side)
    }

    pub fn model(&self, bone: Option<usize>, time: f64, side: KeySide) -> DAffine3 {
        let chain =
            bone.into_iter().flat_map(|bone| self_and_ancestors(&self.armature.bones, bone));
        chain.fold(DAffine3::IDENTITY, |below, up| self.local(up, time, side).matrix() * below)
    }

    pub fn key_times(&self, bone: usize) -> Vec<f64> {
        let chain = self_and_ancestors(&self.armature.bones, bone);
        self.clip.key_times(chain.filter_map(|bone| self.clip.tracks.get(&bone)))
    }

    pub fn measure(&self, bone: usize, settings: &RootMotion<'_>) -> Result<Travel> {
        let RootMotion { up, aligned, climbs, .. } = *settings;
        let up = up.expect("each edit settles it first");
        let climbs = climbs == Some(true);
        let rigid = |time, side| {
            let model = self.model(Some(bone), time, side);
            Trs {
                translation: model.translation,
                rotation: orientation(model.matrix3),
                scale: DVec3::ONE,
            }
        };
        // This curve need not be tight: the pose keeps whatever it misses.
        let fit = self.armature.fits(self.clip)(bone);
        let fit = Fit { distance: self.armature.size() * 1e-3, angle: 1e-2, ..fit };
        let keys = fit.keys(&self.key_times(bone), rigid)?;

        let Trs { translation: origin, rotation: start, .. } = keys[0].1;
        let rest = self.armature.rest_pose();
        let heading = twist(start * orientation(rest[bone].matrix3).conjugate(), up)
            .filter(|_| aligned)
            .unwrap_or(0.0);
        let mut yaw = 0.0;
        let keys = keys.iter().map(|&(time, pose)| {
            let measured = twist(pose.rotation * start.conjugate(), up).unwrap_or(yaw);
            yaw += libm::remainder(measured - yaw, TAU);
            let rise = if climbs { (pose.translation - origin).dot(up.vector()) } else { 0.0 };
            (time, Planar { shift: up.ground(pose.translation), yaw: heading + yaw, rise })
        });
        let path: Vec<_> = keys.collect();
        Ok(Travel {
            start: path[0].1,
            motion: Motion::new(up, self.choose_pivot(bone, &rest, up), path),
        })
    }

    /// The straight line from where `bone` starts to where it ends, at one speed.
    pub fn measure_steady(&self, bone: usize, settings: &RootMotion<'_>) -> Result<Travel> {
        let path = self.measure(bone, &settings.aligned())?;
        let (up, pivot) = (path.motion.up, path.motion.pivot);
        let end = path.start * path.motion.lap();
        let line = end.shift - path.start.shift;

        let mean = self.mean_place(&path, line);

        let size = self.armature.size();
        let travels = line.length() > size * MIN_TRAVEL;
        let yaw = match settings.aligned {
            true => self.heading(bone, up, mean.yaw, travels.then_some(line)),
            false => 0.0,
        };
        // An animator's own placing of the figure over its origin is kept.
        let is_over_pivot = yaw == 0.0 && mean.shift.distance(pivot) < size * MAX_PIVOT_OFFSET;
        let start =
            Planar { shift: if is_over_pivot { pivot } else { mean.shift }, yaw, rise: 0.0 };
        let lap = start.until(Planar { shift: start.shift + line, yaw, rise: end.rise });
        Ok(Travel { start, motion: Motion::steady(up, pivot, self.clip.duration, lap) })
    }

    /// A travel that goes nowhere, and starts out facing as `bone` does in a clip with `motion`.
    pub fn measure_heading(&self, bone: usize, motion: &Motion) -> Result<Travel> {
        let Motion { up, pivot, .. } = *motion;
        let settings = RootMotion::of(&self.armature.bones[bone].name).up(up).aligned();
        let hips = self.mean_place(&self.measure(bone, &settings)?, DVec2::ZERO).yaw;
        let lap = motion.lap();
        let goes_straight = lap.yaw == 0.0 && lap.shift != DVec2::ZERO;
        let yaw = self.heading(bone, up, hips, goes_straight.then_some(lap.shift));
        let motion = Motion::steady(up, pivot, self.clip.duration, Planar::IDENTITY);
        Ok(Travel { start: Planar { shift: pivot, yaw, rise: 0.0 }, motion })
    }

    /// The mean position and yaw along `path`, once a steady move along `line` is taken out.
    fn mean_place(&self, path: &Travel, line: DVec2) -> Planar {
        let samples = sample_phases().map(|phase| {
            let moved = path.start * path.motion.at(phase * self.clip.duration);
            moved.add_scaled(Planar::shift(line), -phase)
        });
        let weight = f64::from(MEAN_SAMPLES).recip();
        samples.fold(Planar::IDENTITY, |sum, it| sum.add_scaled(it, weight))
    }

    /// Which way a figure faces, if `bone` has a mean yaw of `hips` and it goes along `course`.
    ///
    /// In a strafe the hips turn towards the course, and the chest and head do not.
    fn heading(&self, bone: usize, up: Axis, hips: f64, course: Option<DVec2>) -> f64 {
        let rest = self.armature.rest_pose();
        let humanoid = Humanoid::find(self.armature, &rest);
        let yaw_of = |part: usize| {
            let turn = |it: usize, time| {
                Basis::of(self.model(Some(it), time, KeySide::After).matrix3)
                    .since(Basis::of(rest[it].matrix3))
            };
            let twists = sample_phases()
                .map(|phase| phase * self.clip.duration)
                .filter_map(|time| twist(turn(part, time) * turn(bone, time).conjugate(), up));
            hips + twists.sum::<f64>() / f64::from(MEAN_SAMPLES)
        };
        let parts = humanoid.map(|it| [it.chest(), it.neck.last().copied().unwrap_or(it.chest())]);
        let [chest, head] = parts.map_or([hips; 2], |it| it.map(yaw_of));
        let is_twisted = (chest - hips).abs() > HIPS_OFF_COURSE;
        let Some(course) = course.map(|it| libm::atan2(it.y, it.x)) else {
            return if is_twisted && chest.abs() < hips.abs() { chest } else { hips };
        };
        // If the chest is twisted but the hips point along the course, the figure is aiming to one
        // side.
        let facings = match is_twisted {
            true => {
                [(chest, HIPS_OFF_COURSE), (hips, HIPS_OFF_COURSE / 2.0), (head, HIPS_OFF_COURSE)]
            }
            false => [hips, chest, head].map(|facing| (facing, HIPS_OFF_COURSE)),
        };
        // Otherwise the figure walks aslant on purpose.
        facings
            .into_iter()
            .find_map(|(facing, tolerance)| snapped_heading(facing, course, tolerance))
            .unwrap_or(facings[0].0)
    }

    /// New curves for all that `bone` carries, with the travel taken out.
    pub fn all_in_place(&self, bone: usize, travel: &Travel) -> Result<Vec<(usize, Track)>> {
        let carried = self.carried_by(bone, travel).into_iter();
        carried.map(|bone| Ok((bone, self.in_place(bone, travel)?))).collect()
    }

    /// Where on the ground to leave `bone`: under its rest position, unless that is so far from the
    /// origin that the figure would not stand on its own placement.
    fn choose_pivot(&self, bone: usize, rest: &[DAffine3], up: Axis) -> DVec2 {
        let (at, ground) = (rest[bone].translation, up.ground(rest[bone].translation));
        let below =
            |other: &usize| self_and_ancestors(&self.armature.bones, *other).any(|it| it == bone);
        let spans = (0..rest.len()).filter(below).map(|other| rest[other].translation.distance(at));
        let height = at.dot(up.basis()[2]).abs();
        if ground.length() <= spans.fold(height, f64::max) { ground } else { DVec2::ZERO }
    }

    /// The roots of the subtrees to take the travel out of. One subtree contains `bone`, and starts
    /// at its highest ancestor that travels too. The rest are whatever else is keyed or skinned.
    fn carried_by(&self, bone: usize, travel: &Travel) -> Vec<usize> {
        let bones = &self.armature.bones;
        let size = self.armature.size();
        let [(first, undo_first), (last, undo_last)] = [0.0, self.clip.duration].map(|time| {
            let pose = self.armature.model_pose(|bone| self.local(bone, time, KeySide::After));
            (pose, travel.undo(time, KeySide::After))
        });
        let gap = |a: DAffine3, b: DAffine3| {
            let turned = angle_between(orientation(a.matrix3), orientation(b.matrix3));
            a.translation.distance(b.translation) / size + turned / 4.0
        };
        let mut above = vec![false; bones.len()];
        let mut matters = vec![false; bones.len()];
        self_and_ancestors(bones, bone).for_each(|ancestor| above[ancestor] = true);
        let joints = self.armature.skins.iter().flat_map(|skin| &skin.joints).map(|(bone, _)| bone);
        joints.chain(self.clip.tracks.keys()).for_each(|&bone| matters[bone] = true);

        let mut moved = vec![false; bones.len()];
        let mut carried = Vec::new();
        for &other in &self.armature.parents_first {
            if bones[other].parent.is_some_and(|parent| moved[parent]) {
                moved[other] = true;
                continue;
            }
            let original_gap = gap(first[other], last[other]);
            let in_place = gap(undo_first * first[other], undo_last * last[other]);
            moved[other] = match above[other] {
                true => {
                    other == bone || original_gap > LEFT_BEHIND && in_place < original_gap / 2.0
                }
                false => matters[other] && in_place < original_gap + LEFT_BEHIND,
            };
            carried.extend(moved[other].then_some(other));
        }
        carried
    }

    /// The curves that put `bone` at M(t)⁻¹ times where it was.
    fn in_place(&self, bone: usize, travel: &Travel) -> Result<Track> {
        let parent = self.armature.bones[bone].parent;
        let representable = Cell::new(true);
        let pose = |time, side| {
            let above = self.model(parent, time, side);
            let back = above.inverse_or_nan() * travel.undo(time, side) * above;
            let rigid =
                (back.matrix3.transpose() * back.matrix3).abs_diff_eq(DMat3::IDENTITY, 1e-3);
            let local = self.local(bone, time, side);
            if !rigid {
                representable.set(false);
                return local;
            }
            Trs {
                translation: back.transform_point3(local.translation),
                rotation: unit(DQuat::from_mat3(&back.matrix3) * local.rotation),
                ..local
            }
        };
        let mut breaks = self.key_times(bone);
        breaks.extend(travel.motion.keys().iter().map(|&(time, _)| time));
        breaks.sort_by(f64::total_cmp);
        breaks.dedup();
        let track = self.armature.fits(self.clip)(bone).track(&breaks, pose);
        ensure!(
            representable.get(),
            InvalidArgument,
            "root motion cannot be taken out of bone \"{}\", which is under a zero or non-uniform \
             scale; name a bone above that scale",
            self.armature.bones[bone].name
        );
        track
    }
}

/// The heading within `tolerance` of `facing` from which `course` is straight ahead, behind or to
/// one side, if any.
fn snapped_heading(facing: f64, course: f64, tolerance: f64) -> Option<f64> {
    let aslant = libm::remainder(course - facing, TAU / 4.0);
    (aslant.abs() < tolerance).then_some(facing + aslant)
}

/// The phases of a clip, from 0 to 1, at which a mean is sampled.
fn sample_phases() -> impl Iterator<Item = f64> {
    (0..MEAN_SAMPLES).map(|sample| (f64::from(sample) + 0.5) / f64::from(MEAN_SAMPLES))
}
