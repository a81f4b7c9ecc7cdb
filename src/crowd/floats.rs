//! Setting and querying morphs and other float channels.

use smallvec::SmallVec;

use super::bulk::check_entries;
use super::bulk_query::INSTANCES_PER_JOB;
use super::feature::{Feature, Remap};
use super::{Crowd, Instance};
use crate::character::Baked;
use crate::pose::inputs::{PoseOptions, SetFloats};
use crate::support::error::ensure;
use crate::support::parallel::{self, Rows};
use crate::support::store::{Index, RowPool, clone_reusing_memory};
use crate::{FloatId, Result};

#[derive(Debug, Default)]
pub(super) struct FloatOverrides {
    /// A number for each channel, with NaN for those that are not set.
    rows: RowPool<f32>,
    may_overshoot: bool,
}

clone_reusing_memory!(FloatOverrides { rows, may_overshoot });

impl FloatOverrides {
    #[inline(always)]
    pub fn of(&self, index: Index) -> SetFloats<'_> {
        SetFloats { values: self.rows.of(index), may_overshoot: self.may_overshoot }
    }

    /// The channels and their values have been checked.
    #[inline]
    fn set(&mut self, index: Index, character: &Baked, values: impl Iterator<Item = (usize, f32)>) {
        let row = self.rows.entry(index, character.floats.channels.len(), f32::NAN);
        for (channel, value) in values {
            row[channel] = value;
            self.may_overshoot |= character.floats.overshoot(channel, value) > 0.0;
        }
    }
}

impl Feature for FloatOverrides {
    type Record = Vec<(u32, f32)>;
    type Cache = ();

    fn may_change_poses(&self) -> bool {
        false
    }

    fn clear(&mut self, index: Index) {
        self.rows.clear(index);
    }

    fn save(&self, index: Index, _: &Baked) -> Self::Record {
        (0..).zip(self.rows.of(index).iter().copied()).filter(|it| !it.1.is_nan()).collect()
    }

    fn load(&mut self, index: Index, list: &Self::Record, remap: &Remap, _: &mut ()) -> Result<()> {
        ensure!(
            list.is_sorted_by(|a, b| a.0 < b.0),
            Malformed,
            "its float values are out of order"
        );
        self.clear(index);
        for &(channel, value) in list {
            let (character, channel) = (&remap.character.0, remap.float(channel)?);
            character.floats.channels[channel].check_value(value)?;
            self.set(index, character, [(channel, value)].into_iter());
        }
        Ok(())
    }
}

/// # Morphs and other float channels
///
/// Besides the errors that it lists, each of these fails with `StaleInstance` if the instance has
/// been despawned, and with `WrongCharacter` if the channel is another character's.
impl Crowd {
    /// Holds one of an instance's float channels at `value`, whatever its clips and layers do.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd};
    ///
    /// let person = cavalcade::load("data/pedestrian.glb")?.bake()?;
    /// let smile = person.float("Smile")?;
    /// let mut crowd = Crowd::new();
    /// let host = crowd.spawn(&person, Affine::IDENTITY)?;
    /// crowd.set_float(host, smile, 0.8)?;
    /// assert_eq!(crowd.float(host, smile)?, 0.8);
    /// crowd.clear_float(host, smile)?;
    /// assert_eq!(crowd.float(host, smile)?, 0.0);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidArgument` if the value is not within ±10¹⁸.
    #[doc(alias("set_morph_weight", "blend shape"))]
    pub fn set_float(&mut self, instance: Instance, channel: FloatId, value: f32) -> Result<()> {
        let index = self.resolve_with_values(instance, &[channel], &[value])?;
        let character = self.registry.baked(index);
        self.features.floats.set(index, character, [(channel.index(), value)].into_iter());
        Ok(())
    }

    /// [`set_float`](Self::set_float) for the same channels of each instance, as a
    /// [bulk call](Self#bulk-calls). `values` has all those of the first instance, then all those of
    /// the second, and so on.
    pub fn set_floats_bulk(
        &mut self,
        instances: &[Instance],
        channels: &[FloatId],
        values: &[f32],
    ) -> Result<()> {
        check_count(instances, channels, values.len())?;
        let of_entry = |entry: usize| &values[entry * channels.len()..][..channels.len()];
        check_entries(instances.len(), |entry| {
            self.resolve_with_values(instances[entry], channels, of_entry(entry))
        })?;
        for (entry, instance) in instances.iter().enumerate().filter(|_| !channels.is_empty()) {
            let values =
                channels.iter().zip(of_entry(entry)).map(|(it, &value)| (it.index(), value));
            self.features.floats.set(instance.index, self.registry.baked(instance.index), values);
        }
        Ok(())
    }

    /// Gives a channel that was [set](Self::set_float) back to the instance's clips.
    pub fn clear_float(&mut self, instance: Instance, channel: FloatId) -> Result<()> {
        let index = self.resolve_with_floats(instance, &[channel])?;
        let (character, floats) = (self.registry.baked(index), &mut self.features.floats);
        floats.set(index, character, [(channel.index(), f32::NAN)].into_iter());
        if floats.rows.of(index).iter().all(|it| it.is_nan()) {
            floats.clear(index);
        }
        Ok(())
    }

    /// A float channel's value now, after all fades and layers. It needs no
    /// [`Evaluator`](crate::Evaluator), and has the same bits on every platform.
    pub fn float(&self, instance: Instance, channel: FloatId) -> Result<f32> {
        let (index, mut value) = (self.resolve_with_floats(instance, &[channel])?, [0.0]);
        self.float_values(index, channel.index(), &mut value);
        Ok(value[0])
    }

    /// Fills `output` with the same [`float`](Self::float) channels of each instance, as a
    /// [bulk call](Self#bulk-calls): all those of the first instance, then of the second, and so on.
    pub fn floats_bulk(
        &self,
        instances: &[Instance],
        channels: &[FloatId],
        output: &mut [f32],
    ) -> Result<()> {
        check_count(instances, channels, output.len())?;
        check_entries(instances.len(), |entry| {
            self.resolve_with_floats(instances[entry], channels)
        })?;
        let indices = channels.iter().map(|it| it.index());
        let Some((low, high)) = indices.clone().min().zip(indices.max()) else { return Ok(()) };
        let rows = Rows { items: output, width: channels.len() };
        parallel::for_each_chunk(rows, INSTANCES_PER_JOB, |first, rows| {
            let mut span = SmallVec::<[f32; 256]>::from_elem(0.0, high + 1 - low);
            for (row, instance) in rows.items.chunks_mut(rows.width).zip(&instances[first..]) {
                self.float_values(instance.index, low, &mut span);
                row.iter_mut()
                    .zip(channels)
                    .for_each(|(value, it)| *value = span[it.index() - low]);
            }
        });
        Ok(())
    }

    /// Fills `output` with an instance's morph weights now, as a
    /// [frame](crate::Frame::write_morph_weights) gives them.
    ///
    /// # Errors
    /// `InvalidArgument` unless `output` has the character's
    /// [`morph_weight_count`](crate::Character::morph_weight_count) entries.
    pub fn morph_weights(&self, instance: Instance, output: &mut [f32]) -> Result<()> {
        let index = self.registry.resolve(instance)?;
        let Baked { name, floats, .. } = self.registry.baked(index);
        let (needed, given) = (floats.morphs.weights, output.len());
        ensure!(given == needed, InvalidArgument, "{name} has {needed} morph weights, not {given}");
        self.float_values(index, 0, &mut output[..floats.morphs.channels]);
        floats.morphs.resolve(&floats.channels, output);
        Ok(())
    }

    #[inline(never)]
    fn float_values(&self, index: Index, first: usize, values: &mut [f32]) {
        self.pose_inputs(index, PoseOptions::NOW).float_values(first, values);
    }

    #[inline]
    fn resolve_with_floats(&self, instance: Instance, channels: &[FloatId]) -> Result<Index> {
        let index = self.registry.resolve(instance)?;
        let character = self.registry.baked(index);
        channels.iter().try_for_each(|it| it.index_in(character).map(drop))?;
        Ok(index)
    }

    #[inline]
    fn resolve_with_values(
        &self,
        instance: Instance,
        channels: &[FloatId],
        values: &[f32],
    ) -> Result<Index> {
        let index = self.resolve_with_floats(instance, channels)?;
        let all = &self.registry.baked(index).floats.channels;
        channels
            .iter()
            .zip(values)
            .try_for_each(|(it, &value)| all[it.index()].check_value(value))?;
        Ok(index)
    }
}

fn check_count(instances: &[Instance], channels: &[FloatId], given: usize) -> Result<()> {
    let (count, each) = (instances.len(), channels.len());
    ensure!(
        count.checked_mul(each) == Some(given),
        InvalidArgument,
        "there are {count} instances and {each} channels, but {given} values"
    );
    Ok(())
}
