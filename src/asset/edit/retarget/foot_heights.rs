//! Where the floor is, under each of two humanoids' feet.

use glam::{DAffine3, DVec3};

use super::calibration::Calibration;
use super::{Body, DEFAULT_ANKLE_HEIGHT, MIN_STEP};
use crate::asset::anatomy::{Humanoid, floor_axis, sample_poses};
use crate::support::math::quantile;

/// In leg lengths, how far a motion capture's floor may be from where the rest pose puts it.
const MISPLACED_FLOOR: f64 = 0.15;

/// In leg lengths, how far the lower ankle usually is above its lowest, in a walk on a floor.
const LEVEL: f64 = 0.04;

/// Even in a run, one foot or the other is down for this fraction of the time.
const GROUNDED: f64 = 0.15;

/// How high a humanoid's ankles and toes are when it stands.
#[derive(Clone, Copy)]
pub(super) struct FootHeights {
    ankles: f64,
    toes: Option<f64>,
}

/// How a humanoid stands in its clips.
struct Observed {
    foot_heights: FootHeights,
    takes_steps: bool,
    /// Its lower foot keeps to one height, as on a floor and not in water or on a ladder.
    is_level: bool,
}

impl FootHeights {
    /// The height of the lower ankle, and of the lower toes, in a pose.
    fn of(humanoid: &Humanoid, pose: &[DAffine3], up: DVec3) -> Self {
        let height = |bone: usize| pose[bone].translation.dot(up);
        let [left, right] = &humanoid.legs;
        let toes = left.toes.zip(right.toes).map(|(left, right)| height(left).min(height(right)));
        Self { ankles: height(left.foot).min(height(right.foot)), toes }
    }

    /// How far the feet are off the floor in a pose: by the ankles alone, and by the toes too.
    pub fn clearance(
        &self,
        humanoid: &Humanoid,
        pose: &[DAffine3],
        up: DVec3,
    ) -> (f64, Option<f64>) {
        let now = Self::of(humanoid, pose, up);
        let ankles = now.ankles - self.ankles;
        (ankles, now.toes.zip(self.toes).map(|(now, standing)| ankles.min(now - standing)))
    }

    /// The source's and the target's.
    pub fn of_both(
        source: &Body<'_>,
        target: &Body<'_>,
        calibration: &Calibration,
    ) -> Option<[Self; 2]> {
        let (theirs, ours) =
            source.anatomy.humanoid.as_ref().zip(target.anatomy.humanoid.as_ref())?;
        let (their_heights, has_their_floor) =
            Self::posed(source, theirs, &calibration.source.pose);
        let (our_heights, has_our_floor) = Self::posed(target, ours, &calibration.target.pose);
        // A figure that does not stand on a floor is assumed to have ankles like the other's.
        let our_ankles = match (has_our_floor, has_their_floor) {
            (true, _) => our_heights.ankles,
            (false, true) => their_heights.ankles * calibration.scale,
            (false, false) => DEFAULT_ANKLE_HEIGHT * ours.leg_length(&calibration.target.pose),
        };
        let their_ankles =
            if has_their_floor { their_heights.ankles } else { our_ankles / calibration.scale };
        let assumed = their_heights.with_ankles_at(their_ankles);

        // The floor under a modelled figure is exact. Any other is wherever feet come down.
        let leg_length = theirs.leg_length(&calibration.source.pose);
        let is_exact =
            has_their_floor && !source.armature.skins.is_empty() && !calibration.source.is_inferred;
        let observed =
            if is_exact { None } else { Self::observed(source, theirs, their_heights, leg_length) };
        let observed = observed.filter(|observed| {
            match (observed.foot_heights.ankles - assumed.ankles).abs()
                < leg_length * MISPLACED_FLOOR
            {
                true => observed.takes_steps,
                false => !has_their_floor || observed.takes_steps && observed.is_level,
            }
        });

        // New clips must blend with the target's own, even if its origin is at its hips.
        let our_leg_length = ours.leg_length(&calibration.target.pose);
        let own = if has_our_floor {
            None
        } else {
            Self::observed(target, ours, our_heights, our_leg_length)
        };
        let our_ankles = own.map_or(our_ankles, |own| own.foot_heights.ankles);
        Some([
            observed.map_or(assumed, |observed| observed.foot_heights),
            our_heights.with_ankles_at(our_ankles),
        ])
    }

    /// The heights in a standing pose, and whether that pose is on the floor.
    fn posed(body: &Body<'_>, humanoid: &Humanoid, pose: &[DAffine3]) -> (Self, bool) {
        let up = body.anatomy.up;
        let foot_heights = Self::of(humanoid, pose, up.vector());
        (foot_heights, floor_axis(humanoid, pose) == Some(up))
    }

    fn with_ankles_at(self, ankles: f64) -> Self {
        Self { ankles, toes: self.toes.map(|toes| toes + ankles - self.ankles) }
    }

    /// The heights at which the feet stand in the clips.
    fn observed(
        body: &Body<'_>,
        humanoid: &Humanoid,
        posed: Self,
        leg_length: f64,
    ) -> Option<Observed> {
        let up = body.anatomy.up.vector();
        let is_upright = |pose: &Vec<DAffine3>| {
            humanoid.standing_direction(pose).is_some_and(|it| it.dot(up) > 0.8)
        };
        let measure =
            |pose: Vec<DAffine3>| (Self::of(humanoid, &pose, up), humanoid.ankles_apart(&pose));
        let (foot_heights, gaps): (Vec<_>, Vec<_>) =
            sample_poses(body.armature).filter(is_upright).map(measure).unzip();
        // A figure that was modelled where its clips stand is exact, wherever its origin is.
        let near = foot_heights
            .iter()
            .filter(|it| (it.ankles - posed.ankles).abs() < leg_length * MISPLACED_FLOOR);
        if !body.armature.skins.is_empty()
            && near.count() as f64 > GROUNDED * foot_heights.len() as f64
        {
            return Some(Observed { foot_heights: posed, takes_steps: true, is_level: true });
        }
        let ankles = quantile(foot_heights.iter().map(|it| it.ankles), GROUNDED)?;
        let toes = quantile(foot_heights.iter().filter_map(|it| it.toes), GROUNDED);
        let parting = quantile(gaps.iter().copied(), 1.0)? - quantile(gaps, 0.0)?;
        let is_level =
            quantile(foot_heights.iter().map(|it| it.ankles), 0.5)? - ankles < leg_length * LEVEL;
        Some(Observed {
            foot_heights: Self { ankles, toes },
            takes_steps: parting > leg_length * MIN_STEP,
            is_level,
        })
    }
}
