//! How a frame's channels lie in memory: in pairs, each of eight `f32` or eight `i16`.
//!
//! A quaternion counts only by its direction, so a 16-bit one is used as it is, with no scale.

use bytemuck::{Pod, Zeroable};
use glam::{DVec4, Vec4};

/// Half of a pair in `f32`, or a whole one in `i16`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub(crate) struct Chunk(pub [i16; 8]);

/// Where two channels are in every frame of a character.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    pub first_chunk: u32,
    /// Both are rotations, in 16 bits.
    pub narrow: bool,
}

impl Pair {
    pub fn end(self) -> u32 {
        self.first_chunk + if self.narrow { 1 } else { 2 }
    }

    /// What a channel of this pair comes to once it is stored, but for the rounding of `f32`.
    #[inline]
    pub fn stored(self, value: DVec4) -> DVec4 {
        if self.narrow { quantised(value).map(f64::from).into() } else { value }
    }

    pub fn write(self, values: [DVec4; 2], frame: &mut Vec<Chunk>) {
        // Adding zero turns -0 into 0, so that mixing in a clip of no weight changes no bit.
        let wide = |value: DVec4| bytemuck::cast::<_, Chunk>((value.as_vec4() + 0.0).to_array());
        match self.narrow {
            true => frame.push(bytemuck::cast(values.map(quantised))),
            false => frame.extend(values.map(wide)),
        }
    }

    /// The first channel of the pair for 0, and the second for 1.
    #[inline(always)]
    pub fn read(self, frame: &[Chunk], which: usize) -> DVec4 {
        let first = self.first_chunk as usize;
        if self.narrow {
            let [x, y, z, w] = bytemuck::cast_ref::<_, [[i16; 4]; 2]>(&frame[first])[which];
            return DVec4::new(x.into(), y.into(), z.into(), w.into());
        }
        Vec4::from_array(bytemuck::cast(frame[first + which])).as_dvec4()
    }
}

#[inline]
fn quantised(unit: DVec4) -> [i16; 4] {
    unit.to_array().map(|x| (x * f64::from(i16::MAX) + 0.5_f64.copysign(x)) as i16)
}
