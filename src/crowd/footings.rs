//! The instances that have legs, packed into batches for the passes that plant them.

use smallvec::SmallVec;

use crate::Legs;
use crate::pose::ik::{Age, BatchOffsets, FootIkOffsets, FootIkState};
use crate::pose::kernel::BATCH;
use crate::support::store::{Index, Sparse, Table, clone_reusing_memory, fingerprint_key, grow};
use crate::support::wire::crowd as record;

/// None's results depend on its place. But a host sees their order in the probes, so that is saved.
#[derive(Debug, Default)]
pub(super) struct Footings {
    /// By instance.
    entries: Sparse<Option<Entry>>,
    pub owners: Vec<Owner>,
    /// For each batch of owners. A lane that has none is all zeros.
    pub batches: Vec<FootIkState>,
    pub stances: Vec<BatchOffsets>,
    /// With how many use each.
    legs: Table<(Legs, u32)>,
    /// Since feet were last planted.
    pub seconds: f64,
}

clone_reusing_memory!(Footings { entries, owners, batches, stances, legs, seconds });

#[derive(Clone, Copy, Debug)]
struct Entry {
    /// Among the owners, and so among the lanes.
    place: Index,
    legs: Index,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Owner {
    pub instance: Index,
    legs: Index,
    pub feet: u8,
}

impl Footings {
    pub fn has(&self, index: Index) -> bool {
        self.entries.value(index).is_some()
    }

    #[inline(always)]
    pub fn legs_of(&self, owner: &Owner) -> &Legs {
        &self.legs[owner.legs].0
    }

    /// An instance's legs, if it has any.
    #[inline(always)]
    pub fn legs(&self, index: Index) -> Option<&Legs> {
        Some(&self.legs[self.entries.value(index)?.legs].0)
    }

    /// It need not apply.
    #[inline(always)]
    pub fn stance(&self, index: Index) -> Option<FootIkOffsets<'_>> {
        let place = self.entries.value(index)?.place.get();
        Some(self.stances[place / BATCH].of(place % BATCH))
    }

    /// How old every stance is, `ahead` seconds from now.
    #[inline(always)]
    pub fn age(&self, ahead: f64) -> Age {
        Age::new(self.seconds + ahead)
    }

    /// A character's legs, if anyone has them.
    pub fn find_legs(&self, character: u64) -> Option<&Legs> {
        let known = [true, false].into_iter().find_map(|it| self.legs.find(&key(character, it)));
        known.map(|place| &self.legs[place].0)
    }

    pub fn to_record(&self, index: Index) -> Option<record::Legs> {
        let Entry { place, legs } = self.entries.value(index)?;
        let (batch, lane, (legs, _)) = (place.get() / BATCH, place.get() % BATCH, &self.legs[legs]);
        let feet = legs.shared.bones.len();
        let footing = self.batches[batch].to_record(&self.stances[batch], lane, feet);
        Some(record::Legs { have_locks: legs.locks, turn: place.get(), footing })
    }

    /// Sets the feet of an instance that has legs with as many.
    pub fn restore(&mut self, index: Index, footing: &record::FootIkState) {
        if let Some(Entry { place, .. }) = self.entries.value(index) {
            let (batch, lane) = (place.get() / BATCH, place.get() % BATCH);
            self.batches[batch].restore(&mut self.stances[batch], lane, footing);
        }
    }

    /// Has an instance's feet start afresh.
    pub fn forget(&mut self, index: Index) {
        if let Some(Entry { place, .. }) = self.entries.value(index) {
            let (batch, lane) = (place.get() / BATCH, place.get() % BATCH);
            self.batches[batch].forget(lane, &mut self.stances[batch]);
        }
    }

    /// An instance that had other legs keeps its place, and its feet start afresh.
    pub fn insert(&mut self, instance: Index, legs: &Legs, capacity: usize) {
        let (key, feet) = (key(legs.shared.character, legs.locks), legs.shared.bones.len());
        let known = self.legs.find(&key);
        let current = self.entries.value(instance).map(|entry| entry.legs);
        if known.is_some() && known == current {
            return;
        }
        let legs = known.unwrap_or_else(|| self.legs.insert(key.into(), (legs.clone(), 0)));
        self.legs[legs].1 += 1;
        self.forget(instance);
        let owner = Owner { instance, legs, feet: feet as u8 };
        let place = match self.entries.value(instance) {
            Some(former) => {
                self.release(former.legs);
                self.owners[former.place] = owner;
                former.place
            }
            None => {
                self.owners.push(owner);
                Index::new(self.owners.len() - 1)
            }
        };
        *self.entries.entry(instance, capacity) = Some(Entry { place, legs });
        self.fit(place.get());
    }

    /// The last takes its place.
    pub fn remove(&mut self, index: Index) {
        let Some(Entry { place, legs }) = self.entries.value(index) else { return };
        self.owners.swap_remove(place.get());
        *self.entries.entry(index, 0) = None;
        if let Some(moved) = self.owners.get(place.get())
            && let Some(entry) = self.entries.entry(moved.instance, 0)
        {
            entry.place = place;
        }
        self.fill_from_end(place.get());
        self.batches.truncate(self.owners.len().div_ceil(BATCH));
        self.stances.truncate(self.batches.len());
        self.release(legs);
    }

    fn release(&mut self, legs: Index) {
        self.legs[legs].1 -= 1;
        if self.legs[legs].1 == 0 {
            self.legs.remove(legs);
        }
    }

    /// Makes room for the owner of a `place`.
    fn fit(&mut self, place: usize) {
        let (batch, feet) = (place / BATCH, self.owners[place].feet.into());
        grow(&mut self.batches, batch + 1);
        grow(&mut self.stances, batch + 1);
        self.batches[batch].fit(feet);
        self.stances[batch].fit(feet);
    }

    /// Moves the lane past the last owner to `place`, or only clears it if that is the same.
    fn fill_from_end(&mut self, place: usize) {
        let (batch, lane) = (self.owners.len() / BATCH, self.owners.len() % BATCH);
        let footing = take_all(self.batches[batch].numbers_of(lane));
        let stance = take_all(self.stances[batch].numbers_of(lane));
        if place < self.owners.len() {
            self.fit(place);
            put_all(footing, self.batches[place / BATCH].numbers_of(place % BATCH));
            put_all(stance, self.stances[place / BATCH].numbers_of(place % BATCH));
        }
    }
}

fn key(character: u64, locks: bool) -> [u32; 3] {
    let [low, high] = fingerprint_key(character);
    [low, high, locks.into()]
}

/// Room for a lane with four feet.
type Numbers = SmallVec<[f32; 96]>;

fn take_all<'a>(lane: impl Iterator<Item = &'a mut f32>) -> Numbers {
    lane.map(std::mem::take).collect()
}

/// The two may have room for different numbers of feet.
fn put_all<'a>(numbers: Numbers, lane: impl Iterator<Item = &'a mut f32>) {
    for (target, number) in lane.zip(numbers.into_iter().chain(std::iter::repeat(0.0))) {
        *target = number;
    }
}
