//! What a host does to everyone on every tick, from slices and on all threads.
//!
//! A call checks every entry, and only then changes anything.

use std::sync::{Mutex, PoisonError};

use super::{Crowd, DeckId, Instance, Sphere};
use crate::playback::{self, Clock, LayerPlayback};
use crate::support::error::ensure;
use crate::support::parallel;
use crate::support::store::Index;
use crate::{Affine, BoneId, Error, Override, Result};

pub(super) const CHANGES_PER_JOB: usize = 4096;
const BOUNDS_PER_JOB: usize = 512;
const BONES_PER_JOB: usize = 128;

/// These take a slice of instances, and another with an entry for each. They give the same bits as
/// one call for each instance in turn would, and use the current rayon pool for large crowds.
///
/// Each is all or nothing. It fails if the slices differ in length, or if the single call would fail
/// for any entry. The error then names the first such entry, counted from 0.
///
/// ```
/// use cavalcade::{Affine, Crowd};
///
/// let horse = cavalcade::load("data/horse.glb")?.bake()?;
/// let mut crowd = Crowd::new();
/// let herd = [crowd.spawn(&horse, Affine::IDENTITY)?, crowd.spawn(&horse, Affine::IDENTITY)?];
/// crowd.set_placement_bulk(&herd, &[0.0, 5.0].map(|x| Affine::from_translation([x, 0.0, 0.0])))?;
///
/// let mut saddles = [Affine::IDENTITY; 2];
/// crowd.bone_bulk(&herd, horse.bone("Saddle")?, &mut saddles)?;
/// assert_eq!(saddles[1].translation()[0], 5.0);
///
/// crowd.despawn(herd[1])?;
/// let error = crowd.set_placement_bulk(&herd, &saddles).unwrap_err();
/// assert_eq!(error.to_string(), "entry 1: instance 1v0 has been despawned");
/// # Ok::<(), cavalcade::Error>(())
/// ```
impl Crowd {
    /// [`set_placement`](Self::set_placement) for each instance.
    ///
    /// # Errors
    /// If the lengths differ, a handle is stale, a placement is not finite, or an instance is mounted.
    pub fn set_placement_bulk<P>(&mut self, instances: &[Instance], placements: &[P]) -> Result<()>
    where
        P: Into<Affine> + Copy + Sync,
    {
        check_lengths(instances, placements, "placements")?;
        self.find_targets(instances.len(), |crowd, entry| {
            Ok(Some(crowd.check_move(instances[entry], placements[entry].into())?.0))
        })?;
        let (column, targets) = (&mut self.placements, &self.targets.0);
        parallel::for_each_target(column, targets, CHANGES_PER_JOB, |placement, entry| {
            *placement = placements[entry].into().widen();
        });
        Ok(())
    }

    /// [`set_pace`](Self::set_pace) for each instance's base layer, all over the same `seconds`.
    ///
    /// # Errors
    /// If the lengths differ, a handle is stale, an instance is not playing a gait, or a number is
    /// negative or not finite.
    pub fn set_pace_bulk(
        &mut self,
        instances: &[Instance],
        paces: &[f64],
        seconds: f64,
    ) -> Result<()> {
        check_lengths(instances, paces, "paces")?;
        playback::check_duration("time to change pace", seconds)?;
        self.find_targets(instances.len(), |crowd, entry| {
            let instance = instances[entry];
            let index = crowd.resolve(instance)?;
            playback::check_pace(paces[entry])?;
            crowd.gait_target(instance, index)
        })?;
        let set = |clock: &mut Clock, entry: usize| _ = clock.set_pace(paces[entry], seconds);
        parallel::for_each_target(&mut self.leads, &self.targets.0, CHANGES_PER_JOB, set);
        self.for_the_rest(|crowd, entry| {
            let playback = DeckId { instance: instances[entry].index, layer: None };
            crowd.edit_newest(playback, |clock| set(clock, entry));
        });
        Ok(())
    }

    /// [`set_override`](Self::set_override) for the same bone of each instance.
    ///
    /// # Errors
    /// If the lengths differ, a handle is stale, an instance is not of the bone's character, a
    /// transform is not finite, or a weight is not from 0 to 1.
    pub fn set_override_bulk(
        &mut self,
        instances: &[Instance],
        bone: BoneId,
        changes: &[Override],
    ) -> Result<()> {
        check_lengths(instances, changes, "overrides")?;
        self.find_targets(instances.len(), |crowd, entry| {
            let index = crowd.owner_of(instances[entry], bone)?;
            changes[entry].check()?;
            Ok(crowd.overrides.find(index, bone.index))
        })?;
        let (nodes, targets) = (self.overrides.nodes_mut(), &self.targets.0);
        parallel::for_each_target(nodes, targets, CHANGES_PER_JOB, |node, entry| {
            node.item = changes[entry].ready();
        });
        self.for_the_rest(|crowd, entry| {
            crowd.put_override(instances[entry].index, bone.index, changes[entry].ready());
        });
        Ok(())
    }

    /// Fills `output` with the same [`bone`](Self::bone) of each instance.
    ///
    /// # Errors
    /// If the lengths differ, a handle is stale, or an instance is not of the bone's character.
    pub fn bone_bulk(
        &self,
        instances: &[Instance],
        bone: BoneId,
        output: &mut [Affine],
    ) -> Result<()> {
        check_lengths(instances, output, "places for bones")?;
        check_entries(instances.len(), |entry| self.owner_of(instances[entry], bone))?;
        fill(output, BONES_PER_JOB, |entry| self.bone_at(instances[entry].index, bone.index()));
        Ok(())
    }

    /// Fills `output` with each instance's [`tight_bounds`](Self::tight_bounds).
    ///
    /// # Errors
    /// If the lengths differ, a handle is stale, or the margin is negative or not finite.
    pub fn tight_bounds_bulk(
        &self,
        instances: &[Instance],
        margin: f32,
        output: &mut [Sphere],
    ) -> Result<()> {
        check_lengths(instances, output, "places for spheres")?;
        super::bounds::check_margin(margin)?;
        check_entries(instances.len(), |entry| self.resolve(instances[entry]))?;
        fill(output, BOUNDS_PER_JOB, |entry| self.tight_bounds_at(instances[entry].index, margin));
        Ok(())
    }

    /// Refuses an instance that plays no gait, and gives its index if the gait is all that it plays.
    #[inline(always)]
    pub(super) fn gait_target(&self, instance: Instance, index: Index) -> Result<Option<Index>> {
        let playback = self.base_deck(index);
        ensure!(playback.has_pace(), InvalidArgument, "{instance:?} is not playing a gait");
        Ok(matches!(playback, LayerPlayback::Single(_)).then_some(index))
    }

    /// Checks so many entries, and notes the record that each can change in place, if any.
    pub(super) fn find_targets(
        &mut self,
        entries: usize,
        find: impl Fn(&Self, usize) -> Result<Option<Index>> + Sync,
    ) -> Result<()> {
        let mut targets = std::mem::take(&mut self.targets.0);
        targets.resize(entries, None);
        let outcome = check_each(&mut targets, |entry| find(self, entry));
        self.targets.0 = targets;
        outcome
    }

    /// Gives `change` each entry that has no target, in order.
    pub(super) fn for_the_rest(&mut self, change: impl Fn(&mut Self, usize)) {
        for entry in 0..self.targets.0.len() {
            if self.targets.0[entry].is_none() {
                change(self, entry);
            }
        }
    }
}

pub(super) fn check_lengths<T>(instances: &[Instance], entries: &[T], what: &str) -> Result<()> {
    let (needed, given) = (instances.len(), entries.len());
    ensure!(given == needed, InvalidArgument, "there are {needed} instances, but {given} {what}");
    Ok(())
}

/// Gives the error of the first of so many entries that has one.
pub(super) fn check_entries<T>(
    entries: usize,
    check: impl Fn(usize) -> Result<T> + Sync,
) -> Result<()> {
    // A vector of nothings allocates nothing.
    check_each(&mut vec![(); entries], |entry| check(entry).map(drop))
}

/// Sets each of `found` by `check`, or gives the error of the first entry that has one.
fn check_each<T: Send>(found: &mut [T], check: impl Fn(usize) -> Result<T> + Sync) -> Result<()> {
    let first_error = Mutex::new(None::<(usize, Error)>);
    parallel::for_each_chunk(found, CHANGES_PER_JOB, |first, stretch| {
        for (entry, found) in (first..).zip(stretch) {
            match check(entry) {
                Ok(value) => *found = value,
                Err(error) => {
                    let mut so_far = first_error.lock().unwrap_or_else(PoisonError::into_inner);
                    if so_far.as_ref().is_none_or(|(other, _)| entry < *other) {
                        *so_far = Some((entry, error));
                    }
                    return;
                }
            }
        }
    });
    match first_error.into_inner().unwrap_or_else(PoisonError::into_inner) {
        Some((entry, error)) => Err(error.about_entry(entry)),
        None => Ok(()),
    }
}

fn fill<T: Send>(output: &mut [T], per_job: usize, value: impl Fn(usize) -> T + Sync) {
    parallel::for_each_chunk(output, per_job, |first, stretch| {
        (first..).zip(stretch).for_each(|(entry, item)| *item = value(entry));
    });
}
