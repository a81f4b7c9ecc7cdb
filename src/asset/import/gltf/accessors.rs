//! Typed arrays: strided or sparse, of floats or integers.

use std::sync::Arc;

use super::buffers::Buffers;
use super::component::Component;
use super::document::{Accessor, Document, Run, Sparse, item, required, unknown};
use crate::Result;
use crate::asset::import::context::Context;
use crate::support::error::{ensure, error};

pub(super) struct Accessors<'a, 'c> {
    accessors: &'a [Accessor],
    /// By accessor, since most of a clip's curves share their times.
    times: Vec<Option<Arc<[f64]>>>,
    pub buffers: Buffers<'a>,
    pub context: &'a mut Context<'c>,
}

impl<'a, 'c> Accessors<'a, 'c> {
    pub fn new(
        document: &'a Document,
        binary_chunk: Option<&'a [u8]>,
        context: &'a mut Context<'c>,
    ) -> Self {
        let accessors = &document.accessors;
        let buffers = Buffers::new(document, binary_chunk);
        Self { accessors, buffers, times: vec![None; accessors.len()], context }
    }

    pub fn get(&self, index: usize) -> Result<&'a Accessor> {
        item(self.accessors, "accessor", index)
    }

    /// How many elements an accessor claims to have.
    pub fn count(&self, index: usize) -> Result<usize> {
        self.get(index)?.held().map_err(about(index))
    }

    /// Key times: at least one, finite and in order.
    pub fn times(&mut self, index: usize) -> Result<Arc<[f64]>> {
        let (accessor, count) = (self.get(index)?, self.count(index)?);
        if let Some(times) = &self.times[index] {
            return Ok(times.clone());
        }
        ensure!(count > 0, InvalidKeys, "accessor {index} has no key times");
        // Times rise, so no more than one can be the zero that stands in for a missing view.
        let stored = accessor.run.view.0.is_some() || count - 1 <= accessor.replaced();
        ensure!(stored, InvalidKeys, "accessor {index} claims {count} key times that it lacks");

        let times: Arc<[f64]> = self.keys(index, count)?.into_iter().map(|[t]| t.into()).collect();
        let valid = times.iter().all(|time| time.is_finite()) && times.is_sorted();
        ensure!(valid, InvalidKeys, "the key times in accessor {index} fall, or are not finite");
        Ok(self.times[index].insert(times).clone())
    }

    /// The first `count` elements, paid for as keys.
    pub fn keys<const N: usize>(&mut self, index: usize, count: usize) -> Result<Vec<[f32; N]>> {
        let accessor = self.get(index)?;
        let mut read = || {
            accessor.check::<N>(count)?;
            let keys = count.saturating_mul(N.div_ceil(4)).saturating_add(accessor.replaced());
            self.context.budget.spend_keys(keys)?;
            self.elements(accessor, count, Component::float)
        };
        read().map_err(about(index))
    }

    /// Every element, paid for as part of a mesh.
    pub fn floats<const N: usize>(&mut self, index: usize) -> Result<Vec<[f32; N]>> {
        self.attribute(index, Component::float)
    }

    /// The elements that may not be zero, each with its index. Of two at one index, the last counts.
    pub fn sparse_floats(&mut self, index: usize) -> Result<Vec<(u32, [f32; 3])>> {
        let (accessor, count) = (self.get(index)?, self.count(index)?);
        if accessor.run.view.0.is_some() {
            return Ok((0..).zip(self.floats(index)?).filter(|it| it.1 != [0.0; 3]).collect());
        }
        let mut read = || {
            accessor.check::<3>(count)?;
            let bytes = accessor.replaced().saturating_mul(size_of::<(u32, [f32; 3])>());
            self.context.budget.spend_bytes(bytes)?;
            let (element, mut elements) = (accessor.reader(Component::float)?, Vec::new());
            self.each_replaced(accessor, |at, bytes| elements.push((at as u32, element(bytes))))?;
            Ok(elements)
        };
        read().map_err(about(index))
    }

    /// The same as `floats`, for joints and indices.
    pub fn integers<const N: usize>(&mut self, index: usize) -> Result<Vec<[u32; N]>> {
        self.attribute(index, |component, _, bytes| component.integer(bytes))
    }

    fn attribute<T: Copy + Default, const N: usize>(
        &mut self,
        index: usize,
        number: impl Fn(Component, bool, &[u8]) -> T,
    ) -> Result<Vec<[T; N]>> {
        let (accessor, count) = (self.get(index)?, self.count(index)?);
        let read = || {
            accessor.check::<N>(count)?;
            let elements = count.saturating_add(accessor.replaced());
            self.context.budget.spend_bytes(elements.saturating_mul(size_of::<[T; N]>()))?;
            self.elements(accessor, count, number)
        };
        read().map_err(about(index))
    }

    fn elements<T: Copy + Default, const N: usize>(
        &mut self,
        accessor: &Accessor,
        count: usize,
        number: impl Fn(Component, bool, &[u8]) -> T,
    ) -> Result<Vec<[T; N]>> {
        let element = accessor.reader(number)?;
        let mut elements = match accessor.run.view.0 {
            None => vec![[T::default(); N]; count],
            Some(view) => {
                let (bytes, stride) = self.buffers.view(view, self.context)?;
                let (offset, size) = (accessor.run.offset.0, accessor.element_size()?);
                strided(bytes, offset, stride, size, count)?.map(&element).collect()
            }
        };
        self.each_replaced(accessor, |index, bytes| {
            if let Some(replaced) = elements.get_mut(index) {
                *replaced = element(bytes);
            }
        })?;
        Ok(elements)
    }

    /// Visits the index and the bytes of each of an accessor's sparse elements.
    fn each_replaced(
        &mut self,
        accessor: &Accessor,
        mut visit: impl FnMut(usize, &[u8]),
    ) -> Result<()> {
        let Some(Sparse { count, indices, values }) = accessor.sparse.as_deref() else {
            return Ok(());
        };
        let mut packed = |run: &Run, size| {
            let view = required(run.view.0, "bufferView")?;
            let (bytes, _) = self.buffers.view(view, self.context)?;
            strided(bytes, run.offset.0, None, size, count.0)
        };
        let held = accessor.held()?;
        let index_type = Component::of(indices)?;
        let indices = packed(indices, index_type.size())?;
        for (index, value) in indices.zip(packed(values, accessor.element_size()?)?) {
            let index = index_type.integer(index) as usize;
            ensure!(index < held, Malformed, "sparse index {index} is past its {held} elements");
            visit(index, value);
        }
        Ok(())
    }
}

impl Accessor {
    /// How many components each element has.
    pub fn width(&self) -> Result<usize> {
        Ok(match &*self.shape {
            "SCALAR" => 1,
            "VEC2" => 2,
            "VEC3" => 3,
            "VEC4" | "MAT2" => 4,
            "MAT3" => 9,
            "MAT4" => 16,
            _ => return Err(unknown("type")),
        })
    }

    fn element_size(&self) -> Result<usize> {
        Ok(self.width()? * Component::of(&self.run)?.size())
    }

    /// A function from an element's bytes to its numbers.
    fn reader<T, const N: usize>(
        &self,
        number: impl Fn(Component, bool, &[u8]) -> T,
    ) -> Result<impl Fn(&[u8]) -> [T; N]> {
        let (component, normalized) = (Component::of(&self.run)?, self.normalized);
        Ok(move |bytes: &[u8]| {
            std::array::from_fn(|i| number(component, normalized, &bytes[i * component.size()..]))
        })
    }

    fn held(&self) -> Result<usize> {
        Ok(required(self.count, "count")?.0)
    }

    /// How many elements are sparse.
    fn replaced(&self) -> usize {
        self.sparse.as_ref().map_or(0, |sparse| sparse.count.0)
    }

    /// Checks that it has at least `count` elements, of `N` components each.
    fn check<const N: usize>(&self, count: usize) -> Result<()> {
        let (held, width) = (self.held()?, self.width()?);
        ensure!(count <= held, Malformed, "it has {held} elements, but {count} are needed");
        ensure!(width == N, Malformed, "its elements have {width} components, but need {N}");
        Ok(())
    }
}

fn about(accessor: usize) -> impl Fn(crate::Error) -> crate::Error {
    move |error| error.about(format_args!("accessor {accessor}"))
}

/// The bytes of each of `count` elements in a view.
fn strided(
    view: &[u8],
    offset: usize,
    stride: Option<usize>,
    element_size: usize,
    count: usize,
) -> Result<std::slice::Chunks<'_, u8>> {
    let stride = stride.unwrap_or(element_size);
    ensure!(stride >= element_size, Malformed, "{element_size}-byte elements are {stride} apart");
    let span = |last: usize| last.saturating_mul(stride).saturating_add(element_size);
    let (needed, held) = (count.checked_sub(1).map_or(0, span), view.len());
    let bytes = view.get(offset..).and_then(|bytes| bytes.get(..needed)).ok_or_else(|| {
        error!(Malformed, "{count} elements from byte {offset} overrun a view of {held} bytes")
    })?;
    Ok(bytes.chunks(stride))
}
