//! Accessors of any component type, sparse or not, read as floats.

use anyhow::{Context, Result, bail, ensure};
use gltf_json::accessor::{ComponentType, GenericComponentType, IndexComponentType};
use gltf_json::validation::Checked::Valid;

use super::file::{File, item};

/// The most elements in an accessor. Indices below it are exact in `f32`.
const MOST_ELEMENTS: u64 = 1 << 24;

/// How to read one run of elements.
#[derive(Clone, Copy)]
struct Layout {
    component: ComponentType,
    normalized: bool,
    width: usize,
    count: usize,
}

impl File<'_> {
    /// The first `N` components of each element of an accessor.
    pub fn read<const N: usize>(&self, index: usize) -> Result<Vec<[f32; N]>> {
        let accessor = item(&self.document.accessors, "accessor", index)?;
        self.elements(accessor).with_context(|| format!("accessor {index}"))
    }

    fn elements<const N: usize>(&self, accessor: &gltf_json::Accessor) -> Result<Vec<[f32; N]>> {
        let (Valid(GenericComponentType(component)), Valid(shape)) =
            (accessor.component_type, accessor.type_)
        else {
            bail!("its type is unknown");
        };
        let (width, count) = (shape.multiplicity(), accessor.count.0);
        ensure!(width >= N, "its elements have {width} components, and {N} are needed");
        ensure!(count <= MOST_ELEMENTS, "it has {count} elements; the limit is {MOST_ELEMENTS}");
        let layout =
            Layout { component, normalized: accessor.normalized, width, count: count as usize };

        let offset = accessor.byte_offset.map_or(0, |offset| offset.0);
        let mut elements = match accessor.buffer_view {
            Some(view) => self.run(view.value(), offset, layout)?,
            None => vec![[0.0; N]; layout.count],
        };
        if let Some(sparse) = &accessor.sparse {
            let (places, values, count) =
                (&sparse.indices, &sparse.values, sparse.count.0 as usize);
            let Valid(IndexComponentType(component)) = places.component_type else {
                bail!("the type of its sparse indices is unknown");
            };
            let indices = Layout { component, normalized: false, width: 1, count };
            let places = self.run(places.buffer_view.value(), places.byte_offset.0, indices)?;
            let layout = Layout { count, ..layout };
            let values = self.run(values.buffer_view.value(), values.byte_offset.0, layout)?;
            for ([place], value) in places.into_iter().zip(values) {
                *elements.get_mut(place as usize).context("a sparse index is too large")? = value;
            }
        }
        ensure!(elements.as_flattened().iter().all(|x| x.is_finite()), "a number is not finite");
        Ok(elements)
    }

    fn run<const N: usize>(
        &self,
        view: usize,
        offset: u64,
        layout: Layout,
    ) -> Result<Vec<[f32; N]>> {
        let bytes = self.view(view)?.get(offset as usize..).unwrap_or_default();
        let (size, stride) =
            (layout.component.size(), self.document.buffer_views[view].byte_stride);
        let stride = stride.map_or(0, |stride| stride.0).max(size * layout.width);
        let whole = bytes.chunks(stride).take(layout.count).filter(|chunk| chunk.len() >= size * N);
        let element =
            |bytes: &[u8]| std::array::from_fn(|i| layout.number(&bytes[i * size..][..size]));
        let elements = Vec::from_iter(whole.map(element));
        ensure!(elements.len() == layout.count, "it runs past the end of buffer view {view}");
        Ok(elements)
    }
}

impl Layout {
    fn number(&self, bytes: &[u8]) -> f32 {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
        let (value, largest) = match self.component {
            ComponentType::F32 => return f32::from_bits(bits),
            ComponentType::U32 => return bits as f32,
            ComponentType::U16 => (bits as f32, u16::MAX.into()),
            ComponentType::U8 => (bits as f32, u8::MAX.into()),
            ComponentType::I16 => ((bits as i16).into(), f32::from(i16::MAX)),
            ComponentType::I8 => ((bits as i8).into(), i8::MAX.into()),
        };
        if self.normalized { (value / largest).max(-1.0) } else { value }
    }
}
