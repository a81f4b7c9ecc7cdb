//! The binary container.

use crate::Result;
use crate::support::error::{ensure, error};

const HEADER_BYTES: usize = 12;

/// The JSON chunk, and the binary chunk if there is one. Other chunks are skipped.
pub(super) fn chunks(file: &[u8]) -> Result<(&[u8], Option<&[u8]>)> {
    let size = file.len();
    ensure!(size >= HEADER_BYTES, Malformed, "the file is truncated inside its GLB header");
    let (version, length) = (word(&file[4..]), word(&file[8..]));
    ensure!(version == 2, Unsupported, "this is GLB version {version}; convert it to glTF 2.0");
    ensure!(length <= size, Malformed, "the file is truncated: it has {size} of {length} bytes");

    let mut rest = file.get(HEADER_BYTES..length).unwrap_or_default();
    let (mut json, mut binary) = (None, None);
    while let Some((header, body)) = rest.split_first_chunk::<8>() {
        let (claimed, left) = (word(header), body.len());
        ensure!(claimed <= left, Malformed, "a GLB chunk is truncated: {left} of {claimed} bytes");
        let chunk;
        (chunk, rest) = body.split_at(claimed);
        match &header[4..] {
            b"JSON" => json = json.or(Some(chunk)),
            b"BIN\0" => binary = binary.or(Some(chunk)),
            _ => {}
        }
    }
    Ok((json.ok_or_else(|| error!(Malformed, "the GLB has no JSON chunk"))?, binary))
}

fn word(bytes: &[u8]) -> usize {
    u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]) as usize
}
