//! Morphs and other float channels.

use std::collections::hash_map::{Entry, HashMap};
use std::ops::Range;

use cavalcade::FloatId;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use super::{Crowd, Object};
use crate::arrays::ArrayLike;
use crate::error::Result;
use crate::instances::Instances;
use crate::memory::check_room;
use crate::names::Names;
use crate::output::filled;
use crate::threads::compute;

#[pymethods]
impl Crowd {
    /// Hold morphs or other float channels at given values, whatever the instances play.
    ///
    /// Args:
    ///     instances: The instances to change, which may have different characters.
    ///     channel: A channel's name, or a list of k names.
    ///     values: Values of shape (n,), or (n, k) for a list of channels.
    fn set_float(
        &self,
        instances: &Object<'_>,
        channel: &Object<'_>,
        values: ArrayLike<'_>,
    ) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            let lookup = Lookup::new(crowd, all, channel)?;
            check_room(lookup.shape.iter().product(), 2 * size_of::<f64>())?;
            let values = values.numbers("values", &lookup.shape)?;
            let values = Vec::from_iter(values.into_iter().map(|it| it as f32));
            compute(instances.py(), || {
                // If the largest value is accepted then so are all, and no run can fail after another.
                let largest =
                    (0..values.len()).max_by(|&a, &b| values[a].abs().total_cmp(&values[b].abs()));
                if let Some(at) = largest {
                    let instance = all.items[at / lookup.width];
                    let channel = lookup.channels[&crowd.character(instance)?.fingerprint()]
                        [at % lookup.width];
                    crowd.set_float(instance, channel, values[at])?;
                }
                lookup.runs().try_for_each(|(entries, channels, numbers)| {
                    crowd.set_floats_bulk(&all.items[entries], channels, &values[numbers])
                })
            })
        })
    }

    /// Give channels that `set_float` holds back to the instances' clips.
    fn clear_float(&self, instances: &Object<'_>, channel: &Object<'_>) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            for (entries, channels, _) in Lookup::new(crowd, all, channel)?.runs() {
                for &instance in &all.items[entries] {
                    channels.iter().try_for_each(|&it| crowd.clear_float(instance, it))?;
                }
            }
            Ok(())
        })
    }

    /// Return the value of a morph or other float channel for each instance, of shape (n,). For a list
    /// of k channels, the shape is (n, k).
    ///
    /// The values are those after all fades and layers, and are bit-identical on every CPU.
    #[pyo3(signature = (instances, channel, *, out=None))]
    fn floats<'py>(
        &self,
        instances: &Object<'py>,
        channel: &Object<'py>,
        out: Option<&Object<'py>>,
    ) -> Result<Object<'py>> {
        let py = instances.py();
        self.with_instances(instances, |crowd, all| {
            let lookup = Lookup::new(crowd, all, channel)?;
            let values = filled(py, &lookup.shape, out, |out: &mut [f32]| {
                Ok(lookup.runs().try_for_each(|(entries, channels, numbers)| {
                    crowd.floats_bulk(&all.items[entries], channels, &mut out[numbers])
                })?)
            })?;
            let is_scalar = lookup.shape.is_empty() && out.is_none();
            Ok(if is_scalar { values.get_item(PyTuple::empty(py))? } else { values })
        })
    }
}

/// Some named channels, in each of the characters of some instances.
struct Lookup {
    /// That of one value for each instance and channel.
    shape: Vec<usize>,
    width: usize,
    /// By fingerprint.
    channels: HashMap<u64, Vec<FloatId>>,
    /// Consecutive instances of one character make one bulk call.
    runs: Vec<(u64, Range<usize>)>,
}

impl Lookup {
    fn new(crowd: &cavalcade::Crowd, all: &Instances, channel: &Object<'_>) -> Result<Self> {
        let Names(names) = channel.extract()?;
        let shape =
            all.shape_with(&[names.len()][usize::from(channel.is_instance_of::<PyString>())..]);
        let (mut channels, mut runs, mut start) = (HashMap::new(), Vec::new(), 0);
        for run in all.items.chunk_by(|&a, &b| crowd.character(a) == crowd.character(b)) {
            let character = crowd.character(run[0])?;
            if let Entry::Vacant(entry) = channels.entry(character.fingerprint()) {
                entry.insert(
                    names.iter().map(|it| character.float(it)).collect::<cavalcade::Result<_>>()?,
                );
            }
            runs.push((character.fingerprint(), start..start + run.len()));
            start += run.len();
        }
        Ok(Self { shape, width: names.len(), channels, runs })
    }

    /// Each run's range of the instances, its channels, and its range of the values.
    fn runs(&self) -> impl Iterator<Item = (Range<usize>, &[FloatId], Range<usize>)> {
        self.runs.iter().map(|(character, run)| {
            (
                run.clone(),
                &self.channels[character][..],
                run.start * self.width..run.end * self.width,
            )
        })
    }
}
