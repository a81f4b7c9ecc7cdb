//! What instances reach for, and hold on to.

use super::bulk::{CHANGES_PER_JOB, check_lengths};
use super::{Crowd, Instance};
use crate::pose::solve::LimbBones;
use crate::support::error::ensure;
use crate::support::parallel;
use crate::support::store::Index;
use crate::{Limb, Reach, Result};

/// In one instance: the legs of a spider.
pub(super) const MAX_REACHES: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(super) struct Reaching {
    pub limb: LimbBones,
    pub reach: Reach,
}

/// Limbs reach after [feet](Self::plant_feet) are planted and [heads](Self::look_at) are turned.
///
/// These fail if a handle is stale, or the limb is another character's.
impl Crowd {
    /// Has a limb reach for a point, in place of whatever its tip reached for. Only the rotations of
    /// its upper and lower bones change. It points at a target that it cannot reach.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Limb, Mount, Reach};
    ///
    /// let horse = cavalcade::load("data/horse.glb")?.bake()?;
    /// let knight = cavalcade::load("data/rider.glb")?.bake()?;
    /// let (saddle, foot) = (horse.bone("Saddle")?, knight.bone("Foot.L")?);
    /// let mut crowd = Crowd::new();
    /// let steed = crowd.spawn(&horse, Affine::IDENTITY)?;
    /// let rider = crowd.spawn(&knight, Affine::IDENTITY)?;
    /// crowd.mount(rider, steed, Mount::on(saddle).offset(Affine::from_translation([0.0, -0.86, 0.0])))?;
    ///
    /// let stirrup = [0.4, -0.6, 0.14];
    /// crowd.reach(rider, &Limb::ending_in(&knight, foot)?, Reach::pinned(steed, saddle, stirrup))?;
    /// let [x, y, _] = crowd.bone(rider, foot)?.translation();
    /// assert!((x - 0.4).abs() < 1e-4 && (y - 1.02).abs() < 1e-4);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a number is not finite or is out of range, or the instance has eight other limbs reaching.
    /// For a pin, if its bone is not the host's, or the instance is not mounted on that host. A pin
    /// to the instance itself, or to what it carries, is a [cycle](crate::ErrorKind::MountCycle).
    pub fn reach(&mut self, instance: Instance, limb: &Limb, reach: Reach) -> Result<()> {
        let index = self.check_reach(instance, limb, &reach)?;
        self.put_reach(index, limb, reach);
        Ok(())
    }

    /// [`reach`](Self::reach) for each instance, by the rules of the other bulk calls.
    ///
    /// # Errors
    /// If the lengths differ, or as for the single call.
    pub fn reach_bulk(
        &mut self,
        instances: &[Instance],
        limb: &Limb,
        reaches: &[Reach],
    ) -> Result<()> {
        check_lengths(instances, reaches, "reaches")?;
        self.find_targets(instances.len(), |crowd, entry| {
            let index = crowd.check_reach(instances[entry], limb, &reaches[entry])?;
            Ok(crowd.reaches.find(index, limb.bones.rank))
        })?;
        let (nodes, targets) = (self.reaches.nodes_mut(), &self.targets.0);
        parallel::for_each_target(nodes, targets, CHANGES_PER_JOB, |node, entry| {
            node.item = Reaching { limb: limb.bones, reach: reaches[entry] };
        });
        self.for_the_rest(|crowd, entry| {
            crowd.put_reach(instances[entry].index, limb, reaches[entry])
        });
        Ok(())
    }

    /// Gives a limb back to its animation at once. To avoid a pop, first bring its weight down.
    ///
    /// # Errors
    /// Only those of all these calls.
    pub fn let_go(&mut self, instance: Instance, limb: &Limb) -> Result<()> {
        let index = self.resolve(instance)?;
        self.baked(index).check_owns(limb.character, "limb")?;
        self.reaches.remove(index, limb.bones.rank);
        self.note_goals(index);
        Ok(())
    }

    #[inline(always)]
    fn check_reach(&self, instance: Instance, limb: &Limb, reach: &Reach) -> Result<Index> {
        let index = self.resolve(instance)?;
        self.baked(index).check_owns(limb.character, "limb")?;
        reach.check()?;
        let others = self.reaches.of(index).filter(|&(rank, _)| rank != limb.bones.rank);
        ensure!(
            others.count() < MAX_REACHES,
            LimitExceeded,
            "an instance has at most {MAX_REACHES} limbs reaching"
        );
        let Some((host, bone)) = reach.pin else { return Ok(index) };
        let lower = self.resolve(host)?;
        ensure!(
            self.down_from(lower).all(|below| below != index),
            MountCycle,
            "pinning {instance:?} to {host:?} would form a cycle, since that moves with it"
        );
        ensure!(
            self.host_of(index) == Some(lower),
            InvalidArgument => ReachToPoint,
            "{instance:?} is not mounted on {host:?}, so it cannot be pinned to it"
        );
        bone.index_in(self.baked(lower))?;
        Ok(index)
    }

    #[inline(always)]
    fn put_reach(&mut self, index: Index, limb: &Limb, reach: Reach) {
        let reaching = Reaching { limb: limb.bones, reach };
        match self.reaches.find(index, limb.bones.rank) {
            Some(place) => self.reaches[place] = reaching,
            None => {
                self.reaches.insert(index, limb.bones.rank, reaching, self.slots.capacity());
                self.note_goals(index);
            }
        }
    }

    pub(super) fn remove_pins(&mut self, index: Index) {
        self.reaches.retain(index, |it| it.reach.pin.is_none());
        self.note_goals(index);
    }

    /// Each limb that reaches with any weight.
    #[inline(always)]
    pub(crate) fn reaching(&self, index: Index) -> impl Iterator<Item = (&LimbBones, Reach)> {
        let strength = self.goal_strength(index);
        let all = self.reaches.of(index).map(|(_, it)| (&it.limb, it.reach));
        all.map(move |(limb, it)| (limb, it.weight(it.weight * strength)))
            .filter(|(_, it)| it.weight > 0.0)
    }
}
