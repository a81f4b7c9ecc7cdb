//! What is true of an instance's feet, gazes and reaches together.

use super::Crowd;
use super::looking::MAX_GAZES;
use super::reaching::MAX_REACHES;
use crate::character::MAX_LEGS;
use crate::pose::scalar::MAX_CORRECTIONS;
use crate::pose::solve::MAX_NECK_BONES;
use crate::support::store::Index;

const _: () =
    assert!(1 + 3 * MAX_LEGS + MAX_GAZES * MAX_NECK_BONES + 3 * MAX_REACHES <= MAX_CORRECTIONS);

impl Crowd {
    /// Brings up to date what says that an instance has goals, and how many.
    pub(super) fn note_goals(&mut self, index: Index) {
        let legs = usize::from(self.footings.has(index));
        let count = self.gazes.of(index).count() + self.reaches.of(index).count() + legs;
        self.slots[index].has_goals = count > 0;
        self.peaks.goals = self.peaks.goals.max(count);
    }

    pub(super) fn remove_gazes_and_reaches(&mut self, index: Index) {
        self.gazes.retain(index, |_| false);
        self.reaches.retain(index, |_| false);
    }

    /// What a ragdoll leaves of an instance's goals.
    #[inline(always)]
    pub(super) fn goal_strength(&self, index: Index) -> f64 {
        1.0 - self.ragdolls.value(index)
    }

    /// Whether anything corrects an instance's pose, `ahead` seconds from now.
    #[inline(always)]
    pub(crate) fn shows_goals(&self, index: Index, ahead: f64) -> bool {
        self.slots[index].has_goals
            && (self.stance(index).is_some()
                || self.glances(index, ahead).next().is_some()
                || self.reaching(index).next().is_some())
    }

    /// The top of each branch that a goal turns, now or before the next request.
    pub(super) fn turned_by_goals(&self, index: Index) -> impl Iterator<Item = u32> {
        let necks = self.turning_necks(index).map(|neck| neck.bones[0]);
        let legs = self.legs_and_stance(index).into_iter().flat_map(|(legs, _)| &legs.shared.bones);
        necks.chain(self.reaching(index).map(|(limb, _)| limb).chain(legs).map(|limb| limb.upper))
    }
}
