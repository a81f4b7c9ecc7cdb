//! Buffer views that are compressed by meshoptimizer.

use gltf_json::buffer::View;
use optimesh::{vertexcodec, vertexfilter};
use serde::Deserialize;

use crate::Result;
use crate::error::{ensure, error};
use crate::import::limits::Allowance;

const EXTENSIONS: [&str; 2] = ["EXT_meshopt_compression", "KHR_meshopt_compression"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Compression {
    pub buffer: usize,
    #[serde(default)]
    pub byte_offset: u64,
    pub byte_length: u64,
    byte_stride: usize,
    count: usize,
    mode: String,
    filter: Option<String>,
}

impl Compression {
    pub fn of(view: &View) -> Option<Result<Self>> {
        let extensions = &view.extensions.as_ref()?.others;
        let (name, json) = EXTENSIONS.iter().find_map(|&name| extensions.get_key_value(name))?;
        Some(Self::deserialize(json).map_err(|cause| error!(Malformed, "{name}: {cause}")))
    }

    pub fn decode(&self, packed: &[u8], allowance: &mut Allowance) -> Result<Vec<u8>> {
        let Self { byte_stride: stride, count, ref mode, .. } = *self;
        // The other modes and filters are for the indices, normals and colours of meshes.
        ensure!(mode == "ATTRIBUTES", Unsupported, "keys are in meshopt's {mode:?} mode");
        let valid = (4..=256).contains(&stride) && stride.is_multiple_of(4);
        ensure!(valid, Malformed, "a meshopt stride cannot be {stride}");
        let size = count.saturating_mul(stride);
        allowance.spend(size)?;

        let mut bytes = vec![0; size];
        vertexcodec::decode_vertex_buffer(&mut bytes, count, stride, packed)
            .map_err(|cause| error!(Malformed, "its meshopt data is damaged ({cause:?})"))?;
        match self.filter.as_deref().unwrap_or("NONE") {
            "NONE" => {}
            "QUATERNION" if stride == 8 => {
                let decode = vertexfilter::decode_filter_quat;
                filter(&mut bytes, i16::from_le_bytes, decode, i16::to_le_bytes);
            }
            "EXPONENTIAL" => {
                let decode = vertexfilter::decode_filter_exp;
                filter(&mut bytes, u32::from_le_bytes, decode, u32::to_le_bytes);
            }
            other => {
                return Err(error!(Unsupported, "keys of {stride} bytes use filter {other:?}"));
            }
        }
        Ok(bytes)
    }
}

/// Runs `decode` on `bytes` as words, whatever their alignment and this machine's byte order.
fn filter<T, const N: usize>(
    bytes: &mut [u8],
    from_bytes: fn([u8; N]) -> T,
    decode: fn(&mut [T]),
    to_bytes: fn(T) -> [u8; N],
) {
    let (chunks, _) = bytes.as_chunks_mut();
    let mut words: Vec<_> = chunks.iter().map(|&chunk| from_bytes(chunk)).collect();
    decode(&mut words);
    for (chunk, word) in chunks.iter_mut().zip(words) {
        *chunk = to_bytes(word);
    }
}
