//! A crowd to bytes, and its checksum.

use xxhash_rust::xxh3::xxh3_64;

use super::{Crowd, Reaching};
use crate::support::parallel;
use crate::support::store::Index;
use crate::support::wire::{self, crowd as record};

/// So many slots are written at a time, by whichever thread. The checksum depends on it.
const STRETCH: usize = 512;

/// Enough for most.
const BYTES_PER_SLOT: usize = 400;

impl Crowd {
    /// All of the crowd's state, in a format that every later release will read. It names its
    /// characters by [fingerprint](crate::Character::fingerprint), and does not hold them.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Play};
    ///
    /// let horse = cavalcade::load("data/horse.glb")?.bake()?;
    /// let mut crowd = Crowd::new();
    /// let steed = crowd.spawn(&horse, Affine::IDENTITY)?;
    /// crowd.fade_to(steed, Play::new(horse.clip("Gallop")?).looping(), 1.0)?;
    /// crowd.advance(0.5)?;
    ///
    /// let mut joiner = Crowd::from_bytes(&crowd.to_bytes(), &[horse])?;
    /// crowd.advance(2.0)?;
    /// assert_ne!(joiner.checksum(), crowd.checksum());
    /// joiner.advance(2.0)?;
    /// assert_eq!(joiner.checksum(), crowd.checksum());
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    pub fn to_bytes(&self) -> Vec<u8> {
        let stretches = self.for_each_chunk(|records| records);
        wire::CROWD.seal(|file| {
            wire::put(&self.crowd_record(), file);
            file.reserve_exact(stretches.iter().map(Vec::len).sum());
            stretches.iter().for_each(|records| file.extend_from_slice(records));
        })
    }

    /// A hash of all that [`to_bytes`](Self::to_bytes) saves. Two crowds that have been given the same
    /// calls have the same one, on any platform, and whether or not either was saved and loaded on
    /// the way. Compare it only between programs that use one version of the crate.
    ///
    /// Like `to_bytes`, it uses the current rayon pool for a large crowd, and allocates.
    pub fn checksum(&self) -> u64 {
        let stretches = self.for_each_chunk(|records| xxh3_64(&records));
        wire::checksum(&(self.crowd_record(), stretches))
    }

    fn crowd_record(&self) -> record::Crowd {
        record::Crowd {
            clock: self.clock,
            last_step: self.last_step,
            seconds_since_planting: self.footings.seconds,
            free: self.free.iter().map(|index| index.get() as u32).collect(),
            slots: self.slots.len(),
        }
    }

    /// What `finish` makes of the records of each stretch of slots.
    fn for_each_chunk<T: Clone + Default + Send>(
        &self,
        finish: impl Fn(Vec<u8>) -> T + Sync,
    ) -> Vec<T> {
        let mut results = vec![T::default(); self.slots.len().div_ceil(STRETCH)];
        parallel::for_each_chunk(&mut results, 1, |first, results| {
            for (number, result) in (first..).zip(results) {
                *result = finish(self.slot_records(number * STRETCH));
            }
        });
        results
    }

    fn slot_records(&self, first: usize) -> Vec<u8> {
        let slots = self.slots.iter().enumerate().skip(first).take(STRETCH);
        let mut records = Vec::with_capacity(slots.len() * BYTES_PER_SLOT);
        for (place, slot) in slots {
            let instance = slot.alive.then(|| self.instance_record(Index::new(place)));
            wire::put(&record::Slot { generation: slot.generation, instance }, &mut records);
        }
        records
    }

    fn instance_record(&self, index: Index) -> record::Instance {
        let slot = &self.slots[index];
        let riders = self.riders_of(index).map(|rider| {
            let links = self.links.value(rider);
            record::Rider {
                index: rider.get() as u32,
                bone: links.socket.bone,
                inherits_scale: links.socket.inherit_scale,
                is_nested: links.nested,
            }
        });
        record::Instance {
            character: self.baked(index).fingerprint.to_le_bytes(),
            placement: self.placements[index].to_cols_array(),
            follows_root_motion: slot.follows_root_motion,
            travel: slot.travel_is_kept.then(|| self.travels[index].into()),
            walk: self.walkers.value(index).to_record(),
            riders: riders.collect(),
            pose: self.pose_record(index),
        }
    }

    pub(super) fn pose_record(&self, index: Index) -> record::Pose {
        let context = self.context(index);
        let layers = self.layers.of(index).map(|(number, layer)| record::Layer {
            number: number as u8,
            is_additive: layer.additive,
            weight: layer.weight,
            mask: layer.mask.map(|mask| self.masks[mask].by_bone().into()),
            playback: layer.playback(&self.ensembles).to_record(context),
        });
        let reaches = self.reaches.of(index).map(|(_, Reaching { limb, reach })| record::Reach {
            limb: [limb.upper, limb.lower, limb.tip],
            point: reach.point,
            pin: reach.pin.map(|(_, bone)| bone.index),
            pole: reach.pole,
            weight: reach.weight,
            softness: reach.softness,
        });
        record::Pose {
            base: self.base_deck(index).to_record(context),
            layers: layers.collect(),
            overrides: self.overrides_of(index).map(|(bone, it)| it.to_record(bone)).collect(),
            ragdoll: self.ragdolls.value(index),
            legs: self.footings.to_record(index).map(Box::new),
            gazes: self.gazes.of(index).map(|(_, it)| it.to_record(&self.necks[it.neck])).collect(),
            reaches: reaches.collect(),
        }
    }
}
