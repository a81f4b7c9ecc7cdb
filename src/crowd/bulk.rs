//! What the bulk calls share. Each checks every entry, and only then changes anything.

use std::sync::{Mutex, PoisonError};

use super::{Crowd, Instance};
use crate::support::error::ensure;
use crate::support::parallel;
use crate::support::store::{Index, Lists, ScratchVec};
use crate::{Error, Result};

pub(super) const CHANGES_PER_JOB: usize = 4096;

impl Crowd {
    /// For calls that hosts make on every tick. It checks the entries on all threads, and notes in
    /// `targets` the record that each can change in place, if there is one.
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

    /// For calls that change pools and free lists, and so go one entry at a time. No entry may be
    /// able to make another fail.
    pub(super) fn check_then_change<T>(
        &mut self,
        instances: &[Instance],
        check: impl Fn(&Self, Instance, usize) -> Result<T> + Sync,
        change: impl FnMut(&mut Self, Instance, usize) -> Result<()>,
    ) -> Result<()> {
        check_entries(instances.len(), |entry| check(self, instances[entry], entry))?;
        self.change_each(instances, change)
    }

    /// For entries that can only be checked by making the changes before them.
    pub(super) fn change_a_copy(
        &mut self,
        instances: &[Instance],
        change: impl FnMut(&mut Self, Instance, usize) -> Result<()>,
    ) -> Result<()> {
        let mut copy = self.clone();
        copy.change_each(instances, change)?;
        *self = copy;
        Ok(())
    }

    fn change_each(
        &mut self,
        instances: &[Instance],
        mut change: impl FnMut(&mut Self, Instance, usize) -> Result<()>,
    ) -> Result<()> {
        for (entry, &instance) in instances.iter().enumerate() {
            change(self, instance, entry).map_err(|error| error.about_entry(entry))?;
        }
        Ok(())
    }
}

impl ScratchVec<Option<Index>> {
    /// Gives `change` each entry of a bulk call that has a record in `lists`, on all threads.
    pub(super) fn change_in<T>(&self, lists: &mut Lists<T>, change: impl Fn(&mut T, usize) + Sync)
    where
        T: Copy + Send,
    {
        let nodes = lists.nodes_mut();
        parallel::for_each_target(nodes, &self.0, CHANGES_PER_JOB, |nodes, at, entry| {
            change(&mut nodes[at].item, entry);
        });
    }

    /// The entries of a bulk call that have no record yet, in order.
    pub(super) fn entries_without(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().filter(|(_, target)| target.is_none()).map(|(entry, _)| entry)
    }
}

pub(super) fn check_lengths<T>(instances: &[Instance], entries: &[T], what: &str) -> Result<()> {
    let (needed, given) = (instances.len(), entries.len());
    ensure!(given == needed, InvalidArgument, "there are {needed} instances, but {given} {what}");
    Ok(())
}

/// Returns the error of the first entry that has one.
pub(crate) fn check_entries<T>(
    entries: usize,
    check: impl Fn(usize) -> Result<T> + Sync,
) -> Result<()> {
    // A vector of `()` allocates nothing.
    check_each(&mut vec![(); entries], |entry| check(entry).map(drop))
}

/// Sets each of `found` by `check`, or gives the error of the first entry that has one.
fn check_each<T: Send>(found: &mut [T], check: impl Fn(usize) -> Result<T> + Sync) -> Result<()> {
    let first_error = Mutex::new(None::<(usize, Error)>);
    parallel::for_each_chunk(found, CHANGES_PER_JOB, |first, chunk| {
        for (entry, found) in (first..).zip(chunk) {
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
    let first_error = first_error.into_inner().unwrap_or_else(PoisonError::into_inner);
    first_error.map_or(Ok(()), |(entry, error)| Err(error.about_entry(entry)))
}

/// Divides `items` evenly among the instances, and returns a function that gives an entry's share.
pub(super) fn split_evenly<'a, T>(
    instances: &[Instance],
    items: &'a [T],
    what: &str,
) -> Result<impl Fn(usize) -> &'a [T] + use<'a, T>> {
    let (count, given) = (instances.len(), items.len());
    let each = given.checked_div(count).unwrap_or(0);
    ensure!(
        each * count == given,
        InvalidArgument,
        "{given} {what} do not divide evenly among {count} instances"
    );
    Ok(move |entry: usize| &items[entry * each..][..each])
}
