//! Typed arrays in the binary chunk, and the views and accessors that describe them.

use glam::DVec3;
use serde_json::{Value, json};

const UNSIGNED_BYTE: u32 = 5121;
const UNSIGNED_SHORT: u32 = 5123;
const FLOAT: u32 = 5126;

/// The binary chunk. Each accessor has a view of its own.
#[derive(Default)]
pub struct Buffer {
    pub bytes: Vec<u8>,
    pub views: Vec<Value>,
    pub accessors: Vec<Value>,
}

impl Buffer {
    pub fn bytes(&mut self, rows: impl Iterator<Item = [u8; 4]>) -> usize {
        self.push("VEC4", UNSIGNED_BYTE, rows.map(|row| row.map(u8::to_le_bytes)))
    }

    pub fn shorts<const N: usize>(
        &mut self,
        shape: &str,
        rows: impl Iterator<Item = [u16; N]>,
    ) -> usize {
        self.push(shape, UNSIGNED_SHORT, rows.map(|row| row.map(u16::to_le_bytes)))
    }

    pub fn floats<const N: usize>(
        &mut self,
        shape: &str,
        rows: impl Iterator<Item = [f64; N]>,
    ) -> usize {
        self.push(shape, FLOAT, rows.map(|row| row.map(|x| (x as f32).to_le_bytes())))
    }

    /// Floats with their bounds, which glTF demands of positions and times.
    pub fn bounded<const N: usize>(
        &mut self,
        shape: &str,
        rows: impl Iterator<Item = [f64; N]> + Clone,
    ) -> usize {
        let accessor = self.floats(shape, rows.clone());
        self.bound(accessor, rows);
        accessor
    }

    /// Vectors that are zero except at `indices`, with their bounds.
    pub fn sparse(&mut self, vectors: &[DVec3], indices: &[usize]) -> usize {
        let rows = indices.iter().map(|&index| vectors[index].to_array());
        let index_view = self.view(indices.iter().flat_map(|&index| (index as u16).to_le_bytes()));
        let value_view = self.view(rows.clone().flatten().flat_map(|x| (x as f32).to_le_bytes()));
        let sparse = json!({
            "count": indices.len(),
            "indices": { "bufferView": index_view, "componentType": UNSIGNED_SHORT },
            "values": { "bufferView": value_view },
        });
        let accessor = self.accessors.len();
        self.accessors.push(
            json!({ "componentType": FLOAT, "count": vectors.len(), "type": "VEC3", "sparse": sparse }),
        );
        let zero = (indices.len() < vectors.len()).then_some([0.0; 3]);
        self.bound(accessor, rows.chain(zero));
        accessor
    }

    /// Says which kind of GPU buffer an accessor's view is for.
    pub fn set_target(&mut self, accessor: usize, target: u32) {
        let view = self.accessors[accessor]["bufferView"].as_u64().expect("a dense accessor");
        self.views[view as usize]["target"] = target.into();
    }

    fn bound<const N: usize>(
        &mut self,
        accessor: usize,
        rows: impl Iterator<Item = [f64; N]> + Clone,
    ) {
        for (key, pick) in [("min", f32::min as fn(f32, f32) -> f32), ("max", f32::max)] {
            let bound = |axis| rows.clone().map(|row| row[axis] as f32).reduce(pick);
            self.accessors[accessor][key] = (0..N).map(bound).collect();
        }
    }

    fn push<const N: usize, const SIZE: usize>(
        &mut self,
        shape: &str,
        component: u32,
        rows: impl Iterator<Item = [[u8; SIZE]; N]>,
    ) -> usize {
        let rows = Vec::from_iter(rows);
        let count = rows.len();
        let view = self.view(rows.into_iter().flatten().flatten());
        self.accessors.push(
            json!({ "bufferView": view, "componentType": component, "count": count, "type": shape }),
        );
        self.accessors.len() - 1
    }

    fn view(&mut self, bytes: impl Iterator<Item = u8>) -> usize {
        let start = self.bytes.len();
        self.bytes.extend(bytes);
        let length = self.bytes.len() - start;
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.views.push(json!({ "buffer": 0, "byteOffset": start, "byteLength": length }));
        self.views.len() - 1
    }
}
