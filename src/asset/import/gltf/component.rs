//! The numbers that an accessor's elements are made of.

use super::document::{Run, unknown};
use crate::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    pub fn of(run: &Run) -> Result<Self> {
        Ok(match run.component.0 {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            5125 => Self::U32,
            5126 => Self::F32,
            _ => return Err(unknown("componentType")),
        })
    }

    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    /// The one that `bytes` start with.
    pub fn float(self, normalized: bool, bytes: &[u8]) -> f32 {
        let bits = self.bits(bytes);
        let (value, largest) = match self {
            Self::F32 => return f32::from_bits(bits),
            Self::I8 => (f32::from(bits as i8), f32::from(i8::MAX)),
            Self::U8 => (bits as f32, f32::from(u8::MAX)),
            Self::I16 => (f32::from(bits as i16), f32::from(i16::MAX)),
            Self::U16 => (bits as f32, f32::from(u16::MAX)),
            Self::U32 => (bits as f32, u32::MAX as f32),
        };
        if normalized { (value / largest).max(-1.0) } else { value }
    }

    /// The same as an index. Some exporters store joints as floats.
    pub fn integer(self, bytes: &[u8]) -> u32 {
        let bits = self.bits(bytes);
        if self == Self::F32 { f32::from_bits(bits) as u32 } else { bits }
    }

    fn bits(self, bytes: &[u8]) -> u32 {
        bytes[..self.size()].iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte))
    }
}
