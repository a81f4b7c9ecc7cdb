//! Buffer views that are compressed by meshoptimizer.

use optimesh::{indexcodec, vertexcodec};

use super::document::{Meshopt, required};
use super::filters;
use crate::asset::import::budget::Budget;
use crate::support::error::{ensure, error};
use crate::{Error, Result};

impl Meshopt {
    pub fn decode(&self, packed: &[u8], budget: &mut Budget) -> Result<Vec<u8>> {
        let count = self.count.0;
        let stride = required(self.span.stride, "byteStride")?.0;
        let decode_indices = match self.mode.as_str() {
            "ATTRIBUTES" => return self.attributes(packed, stride, budget),
            "TRIANGLES" => {
                ensure!(
                    count.is_multiple_of(3),
                    Malformed,
                    "{count} indices are not whole triangles"
                );
                indexcodec::decode_index_buffer
            }
            "INDICES" => indexcodec::decode_index_sequence,
            mode => return Err(error!(Unsupported, "meshopt's \"{mode}\" mode is not known")),
        };
        ensure!(stride == 2 || stride == 4, Malformed, "an index's stride cannot be {stride}");
        budget.spend_bytes(count.saturating_mul(size_of::<u32>() + stride))?;
        let mut indices = vec![0_u32; count];
        decode_indices(&mut indices, packed).map_err(damaged)?;
        Ok(indices.iter().flat_map(|index| index.to_le_bytes().into_iter().take(stride)).collect())
    }

    fn attributes(&self, packed: &[u8], stride: usize, budget: &mut Budget) -> Result<Vec<u8>> {
        let valid = (4..=256).contains(&stride) && stride.is_multiple_of(4);
        ensure!(valid, Malformed, "a meshopt stride cannot be {stride}");
        let size = self.count.0.saturating_mul(stride);
        budget.spend_bytes(size)?;

        let mut bytes = vec![0; size];
        vertexcodec::decode_vertex_buffer(&mut bytes, self.count.0, stride, packed)
            .map_err(damaged)?;
        filters::undo(self.filter.as_deref().unwrap_or("NONE"), stride, &mut bytes)?;
        Ok(bytes)
    }
}

fn damaged(cause: impl std::fmt::Debug) -> Error {
    error!(Malformed, "its meshopt data is damaged ({cause:?})")
}
