//! Typed arrays: strided or sparse, of floats or integers.

use std::sync::Arc;

use gltf_json::Accessor;
use gltf_json::accessor::ComponentType;
use gltf_json::accessor::sparse::Sparse;

use super::buffers::Buffers;
use super::document::{Document, item, known};
use crate::Result;
use crate::error::{ensure, error};
use crate::import::context::Context;

pub(super) struct Accessors<'a, 'c> {
    accessors: &'a [Accessor],
    buffers: Buffers<'a>,
    /// By accessor, since most of a clip's curves share their times.
    times: Vec<Option<Arc<[f64]>>>,
    context: &'a mut Context<'c>,
}

impl<'a, 'c> Accessors<'a, 'c> {
    pub fn new(
        document: &'a Document,
        binary_chunk: Option<&'a [u8]>,
        context: &'a mut Context<'c>,
    ) -> Self {
        let (accessors, buffers) = (&document.accessors, Buffers::new(document, binary_chunk));
        Self { accessors, buffers, times: vec![None; accessors.len()], context }
    }

    /// How many elements an accessor claims to have.
    pub fn count(&self, index: usize) -> Result<usize> {
        Ok(size(item(self.accessors, "accessor", index)?.count.0))
    }

    /// Key times: at least one, finite and in order.
    pub fn times(&mut self, index: usize) -> Result<Arc<[f64]>> {
        let count = self.count(index)?;
        if let Some(times) = &self.times[index] {
            return Ok(times.clone());
        }
        ensure!(count > 0, InvalidKeys, "accessor {index} has no key times");
        // Times rise, so no more than one can be the zero that stands in for a missing view.
        let Accessor { buffer_view, sparse, .. } = &self.accessors[index];
        let sparse_count = sparse.as_ref().map_or(0, |sparse| size(sparse.count.0));
        let stored = buffer_view.is_some() || count - 1 <= sparse_count;
        ensure!(stored, InvalidKeys, "accessor {index} claims {count} key times that it lacks");

        let times: Arc<[f64]> = self.read(index, count)?.into_iter().map(|[t]| t.into()).collect();
        let valid = times.iter().all(|time| time.is_finite()) && times.is_sorted();
        ensure!(valid, InvalidKeys, "the key times in accessor {index} fall, or are not finite");
        Ok(self.times[index].insert(times).clone())
    }

    /// The first `count` elements, which must have `N` components each.
    pub fn read<const N: usize>(&mut self, index: usize, count: usize) -> Result<Vec<[f32; N]>> {
        let accessor = item(self.accessors, "accessor", index)?;
        self.elements(accessor, count).map_err(|e| e.about(format_args!("accessor {index}")))
    }

    fn elements<const N: usize>(
        &mut self,
        accessor: &Accessor,
        count: usize,
    ) -> Result<Vec<[f32; N]>> {
        let (held, width) = (accessor.count.0, known(&accessor.type_, "type")?.multiplicity());
        ensure!(count <= size(held), Malformed, "it has {held} elements, but {count} are needed");
        ensure!(width == N, Malformed, "its elements have {width} components, but need {N}");
        let component = known(&accessor.component_type, "componentType")?.0;
        let element = |bytes: &[u8]| -> [f32; N] {
            let component_at = |i| &bytes[i * component.size()..];
            std::array::from_fn(|i| number(component, accessor.normalized, component_at(i)))
        };
        let element_size = N * component.size();

        self.context.budget.keys.spend(count.saturating_mul(N.div_ceil(4)))?;
        let mut elements = match accessor.buffer_view {
            None => vec![[0.0; N]; count],
            Some(view) => {
                let (bytes, stride) = self.buffers.view(view.value(), self.context)?;
                let offset = accessor.byte_offset.unwrap_or_default().0;
                strided(bytes, offset, stride, element_size, count)?.map(element).collect()
            }
        };
        if let Some(Sparse { count, indices, values, .. }) = &accessor.sparse {
            let count = size(count.0);
            self.context.budget.keys.spend(count)?;
            let index_size = known(&indices.component_type, "sparse componentType")?.0.size();
            let (bytes, _) = self.buffers.view(indices.buffer_view.value(), self.context)?;
            let indices = strided(bytes, indices.byte_offset.0, None, index_size, count)?;
            let (bytes, _) = self.buffers.view(values.buffer_view.value(), self.context)?;
            let values = strided(bytes, values.byte_offset.0, None, element_size, count)?;
            for (index, value) in indices.map(unsigned).zip(values) {
                ensure!(
                    index < held,
                    Malformed,
                    "sparse index {index} is past its {held} elements"
                );
                if let Some(replaced) = elements.get_mut(size(index)) {
                    *replaced = element(value);
                }
            }
        }
        Ok(elements)
    }
}

/// The bytes of each of `count` elements in a view.
fn strided(
    view: &[u8],
    offset: u64,
    stride: Option<usize>,
    element_size: usize,
    count: usize,
) -> Result<impl Iterator<Item = &[u8]>> {
    let stride = stride.unwrap_or(element_size);
    ensure!(stride >= element_size, Malformed, "{element_size}-byte elements are {stride} apart");
    let span = |last: usize| last.saturating_mul(stride).saturating_add(element_size);
    let (needed, held) = (count.checked_sub(1).map_or(0, span), view.len());
    let bytes =
        view.get(size(offset)..).and_then(|bytes| bytes.get(..needed)).ok_or_else(|| {
            error!(Malformed, "{count} elements from byte {offset} overrun a view of {held} bytes")
        })?;
    Ok(bytes.chunks(stride))
}

/// The component that `bytes` start with.
fn number(component: ComponentType, normalized: bool, bytes: &[u8]) -> f32 {
    let bits = unsigned(&bytes[..component.size()]);
    let (value, largest) = match component {
        ComponentType::F32 => return f32::from_bits(bits as u32),
        ComponentType::I8 => (f32::from(bits as i8), f32::from(i8::MAX)),
        ComponentType::U8 => (bits as f32, f32::from(u8::MAX)),
        ComponentType::I16 => (f32::from(bits as i16), f32::from(i16::MAX)),
        ComponentType::U16 => (bits as f32, f32::from(u16::MAX)),
        ComponentType::U32 => (bits as f32, u32::MAX as f32),
    };
    if normalized { (value / largest).max(-1.0) } else { value }
}

fn unsigned(little_endian: &[u8]) -> u64 {
    little_endian.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

fn size(claimed: u64) -> usize {
    claimed.try_into().unwrap_or(usize::MAX)
}
