//! Meshopt's filters, which pack four numbers so that they compress well.
//!
//! `optimesh` has these too. But any crate in a program can turn on its `simd` feature, which
//! rounds them differently, and loading must give the same bits everywhere.

use std::f32::consts::SQRT_2;

use optimesh::vertexfilter::decode_filter_exp;

use crate::Result;
use crate::support::error::error;

/// Unpacks elements of `stride` bytes in place.
pub(super) fn undo(filter: &str, stride: usize, bytes: &mut [u8]) -> Result<()> {
    match (filter, stride) {
        ("NONE", _) => {}
        ("OCTAHEDRAL", 4 | 8) => each_element(bytes, stride, direction),
        ("QUATERNION", 8) => each_element(bytes, stride, quaternion),
        ("COLOR", 4 | 8) => each_element(bytes, stride, color),
        // This one is exact, however it is computed.
        ("EXPONENTIAL", _) => {
            for word in bytes.as_chunks_mut().0 {
                let mut value = [u32::from_le_bytes(*word)];
                decode_filter_exp(&mut value);
                *word = value[0].to_le_bytes();
            }
        }
        _ => return Err(error!(Unsupported, "elements of {stride} bytes use filter \"{filter}\"")),
    }
    Ok(())
}

/// Gives `unpack` each element's four components, as signed numbers, and how many bits they have.
fn each_element(bytes: &mut [u8], stride: usize, unpack: fn([i32; 4], u32) -> [i32; 4]) {
    let size = stride / 4;
    for element in bytes.chunks_exact_mut(stride) {
        let packed = std::array::from_fn(|i| match size {
            1 => (element[i] as i8).into(),
            _ => i16::from_le_bytes([element[2 * i], element[2 * i + 1]]).into(),
        });
        let unpacked = unpack(packed, 8 * size as u32);
        for (component, value) in element.chunks_exact_mut(size).zip(unpacked) {
            component.copy_from_slice(&value.to_le_bytes()[..size]);
        }
    }
}

/// A point on an octahedron whose lower half is folded out flat. `one` is its distance from the
/// middle to a corner.
fn direction([u, v, one, spare]: [i32; 4], bits: u32) -> [i32; 4] {
    let height = one - u.abs() - v.abs();
    let unfolded = |flat: i32| if flat < 0 { flat - height.min(0) } else { flat + height.min(0) };
    let [x, y, z] = [unfolded(u), unfolded(v), height].map(|it| it as f32);
    let full = ((1 << (bits - 1)) - 1) as f32;
    let factor = full / (x * x + y * y + z * z).sqrt();
    [nearest(x * factor), nearest(y * factor), nearest(z * factor), spare]
}

/// The three smallest components, each at most 1/√2. The low bits of `tag` say where the largest
/// goes, and the rest what number stands for 1/√2.
fn quaternion([a, b, c, tag]: [i32; 4], _: u32) -> [i32; 4] {
    let [a, b, c, range] = [a, b, c, tag | 3].map(|it| it as f32);
    let largest = (range * range * 2.0 - a * a - b * b - c * c).max(0.0).sqrt();
    let factor = f32::from(i16::MAX) / SQRT_2 / range;
    let mut components = [largest, a, b, c].map(|it| nearest(it * factor));
    components.rotate_right((tag & 3) as usize);
    components
}

/// YCoCg, and an alpha whose highest set bit says how many bits the others use.
fn color([luma, orange, green, tagged]: [i32; 4], bits: u32) -> [i32; 4] {
    let full = (1 << bits) - 1;
    let (luma, tagged) = (luma & full, tagged & full);
    let range = (1 << (i32::BITS - tagged.leading_zeros())) - 1;
    let alpha = (tagged << 1 & range) | (tagged & 1);
    let rgba = [luma + orange - green, luma + green, luma - orange - green, alpha];
    rgba.map(|it| nearest(it as f32 * (full as f32 / range as f32)).clamp(0, full))
}

fn nearest(value: f32) -> i32 {
    (value + 0.5_f32.copysign(value)) as i32
}

#[cfg(test)]
mod tests {
    use optimesh::vertexfilter::*;

    use super::undo;

    /// Without its `simd` feature, `optimesh` is the reference decoder.
    fn assert_agrees<T: bytemuck::Pod + PartialEq>(
        filter: &str,
        encode: fn(&mut [T], u32, &[f32]),
        decode: fn(&mut [T]),
    ) {
        let mut random = fastrand::Rng::with_seed(1);
        let mut element = || {
            let [x, y, z, w] = [(); 4].map(|()| random.f32() * 2.0 - 1.0);
            match filter {
                "COLOR" => [x, y, z, w].map(f32::abs),
                "OCTAHEDRAL" => glam::Vec3::new(x, y, z).normalize().extend(1.0).into(),
                _ => glam::Vec4::new(x, y, z, w).normalize().into(),
            }
        };
        for bits in 4..=8 * size_of::<T>() as u32 {
            let source = Vec::from_iter((0..4000).flat_map(|_| element()));
            let mut theirs = vec![T::zeroed(); source.len()];
            encode(&mut theirs, bits, &source);
            let mut ours = theirs.clone();
            decode(&mut theirs);
            undo(filter, 4 * size_of::<T>(), bytemuck::cast_slice_mut(&mut ours)).unwrap();
            assert!(ours == theirs, "{filter} differs at {bits} bits");
        }
    }

    #[test]
    fn every_filter_gives_the_bits_of_the_reference_decoder() {
        assert_agrees("OCTAHEDRAL", encode_filter_oct8, decode_filter_oct8);
        assert_agrees("OCTAHEDRAL", encode_filter_oct16, decode_filter_oct16);
        assert_agrees("QUATERNION", encode_filter_quat, decode_filter_quat);
        assert_agrees("COLOR", encode_filter_color8, decode_filter_color8);
        assert_agrees("COLOR", encode_filter_color16, decode_filter_color16);
    }
}
