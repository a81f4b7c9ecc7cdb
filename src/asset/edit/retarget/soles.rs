//! Where the floor is, under each of two humanoids' feet.

use glam::{DAffine3, DVec3};

use super::stance::Stance;
use super::{Body, STEP, USUAL_ANKLE};
use crate::asset::anatomy::{Humanoid, floor_axis, glimpses};
use crate::support::math::quantile;

/// In leg lengths, how far a motion capture's floor may be from where the rest pose puts it.
const MISPLACED_FLOOR: f64 = 0.15;

/// In leg lengths, how far the lower ankle usually is above its lowest, in a walk on a floor.
const LEVEL: f64 = 0.04;

/// Even in a run, one foot or the other is down for this fraction of the time.
const GROUNDED: f64 = 0.15;

/// How high a humanoid's ankles and toes are when it stands.
#[derive(Clone, Copy)]
pub(super) struct Soles {
    ankles: f64,
    toes: Option<f64>,
}

/// How a humanoid stands in its clips.
struct Seen {
    soles: Soles,
    takes_steps: bool,
    /// Its lower foot keeps to one height, as on a floor and not in water or on a ladder.
    is_level: bool,
}

impl Soles {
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
    pub fn of_both(source: &Body<'_>, target: &Body<'_>, stance: &Stance) -> Option<[Self; 2]> {
        let (theirs, ours) =
            source.anatomy.humanoid.as_ref().zip(target.anatomy.humanoid.as_ref())?;
        let (their_soles, has_their_floor) = Self::posed(source, theirs, &stance.source.pose);
        let (our_soles, has_our_floor) = Self::posed(target, ours, &stance.target.pose);
        // A figure that does not stand on a floor is assumed to have ankles like the other's.
        let our_ankles = match (has_our_floor, has_their_floor) {
            (true, _) => our_soles.ankles,
            (false, true) => their_soles.ankles * stance.scale,
            (false, false) => USUAL_ANKLE * ours.leg_length(&stance.target.pose),
        };
        let their_ankles =
            if has_their_floor { their_soles.ankles } else { our_ankles / stance.scale };
        let assumed = their_soles.with_ankles_at(their_ankles);

        // The floor under a modelled figure is exact. Any other is wherever feet come down.
        let leg = theirs.leg_length(&stance.source.pose);
        let is_exact =
            has_their_floor && !source.armature.skins.is_empty() && !stance.source.is_inferred;
        let seen = if is_exact { None } else { Self::seen(source, theirs, their_soles, leg) };
        let seen = seen.filter(|seen| {
            match (seen.soles.ankles - assumed.ankles).abs() < leg * MISPLACED_FLOOR {
                true => seen.takes_steps,
                false => !has_their_floor || seen.takes_steps && seen.is_level,
            }
        });

        // New clips must blend with the target's own, even if its origin is at its hips.
        let our_leg = ours.leg_length(&stance.target.pose);
        let own = if has_our_floor { None } else { Self::seen(target, ours, our_soles, our_leg) };
        let our_ankles = own.map_or(our_ankles, |own| own.soles.ankles);
        Some([seen.map_or(assumed, |seen| seen.soles), our_soles.with_ankles_at(our_ankles)])
    }

    /// The heights in a standing pose, and whether that pose is on the floor.
    fn posed(body: &Body<'_>, humanoid: &Humanoid, pose: &[DAffine3]) -> (Self, bool) {
        let up = body.anatomy.up;
        let soles = Self::of(humanoid, pose, up.vector());
        (soles, floor_axis(humanoid, pose) == Some(up))
    }

    fn with_ankles_at(self, ankles: f64) -> Self {
        Self { ankles, toes: self.toes.map(|toes| toes + ankles - self.ankles) }
    }

    /// The heights at which the feet stand in the clips.
    fn seen(body: &Body<'_>, humanoid: &Humanoid, posed: Self, leg: f64) -> Option<Seen> {
        let up = body.anatomy.up.vector();
        let is_upright =
            |pose: &Vec<DAffine3>| humanoid.standing_up(pose).is_some_and(|it| it.dot(up) > 0.8);
        let look =
            |pose: Vec<DAffine3>| (Self::of(humanoid, &pose, up), humanoid.ankles_apart(&pose));
        let (soles, gaps): (Vec<_>, Vec<_>) =
            glimpses(body.armature).filter(is_upright).map(look).unzip();
        // A figure that was modelled where its clips stand is exact, wherever its origin is.
        let near =
            soles.iter().filter(|it| (it.ankles - posed.ankles).abs() < leg * MISPLACED_FLOOR);
        if !body.armature.skins.is_empty() && near.count() as f64 > GROUNDED * soles.len() as f64 {
            return Some(Seen { soles: posed, takes_steps: true, is_level: true });
        }
        let ankles = quantile(soles.iter().map(|it| it.ankles), GROUNDED)?;
        let toes = quantile(soles.iter().filter_map(|it| it.toes), GROUNDED);
        let parting = quantile(gaps.iter().copied(), 1.0)? - quantile(gaps, 0.0)?;
        let is_level = quantile(soles.iter().map(|it| it.ankles), 0.5)? - ankles < leg * LEVEL;
        Some(Seen { soles: Self { ankles, toes }, takes_steps: parting > leg * STEP, is_level })
    }
}
