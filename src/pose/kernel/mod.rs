//! The SIMD passes. Lanes are instances: a block of them walks the bone list together, so every
//! lane is busy whatever the hierarchy's shape.
//!
//! Each pass is written once, generic over the width and the instruction set, and borrows all its
//! buffers. Everything that a pass calls must be `#[inline(always)]`, or it is compiled without the
//! pass's instructions. An unoptimised build leaves the arithmetic as calls, to keep its stack small.
//! No lane's result depends on another lane or on the width, to the last bit.

mod algebra;
mod doubles;
mod exact;
mod ik;
mod input;
mod lanes;
mod layer;
mod locals;
mod model_space;
mod part;
mod prefetch;
mod sample;
mod scatter;
mod socket;
mod sweep;
mod wide;
#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod x86;

use fearless_simd::Level;

pub(crate) use doubles::DoubleLanes;
pub(crate) use exact::{BATCH, ExactPass, LaneMask, Lanes, Row, Vectors, gather};
pub(crate) use input::{
    BlockInput, GoalsInput, LaneSamples, LayerInput, LookAtInput, OverrideInput, ReachInput,
};
pub(crate) use lanes::{CacheLine, Float4, MAX_LANES, PerLane, Width, each, pass};
pub(crate) use part::{Destination, Part, Workspace};
pub(crate) use prefetch::{LOOK_AHEAD, Prefetch, prefetch, prefetch_part};
pub(crate) use scatter::{Layout, Scatter};
pub(crate) use socket::PinTargets;
pub(crate) use sweep::MatrixForm;

/// Runs `$work` compiled for a level's instruction set.
///
/// Each instruction set is another copy of the kernel to compile. SSE4.2 adds nothing that the
/// passes use but a blend, so on x86-64 it runs the code for SSE2.
#[cfg(target_arch = "x86_64")]
macro_rules! dispatch {
    (@on $token:expr, $simd:ident => $work:expr) => {{
        let $simd = $token.expect("the CPU has this instruction set");
        fearless_simd::Simd::vectorize($simd, #[inline(always)] || $work)
    }};
    ($level:expr, $simd:ident => $work:expr) => {
        match $level {
            #[cfg(not(disable_dispatch_avx512))]
            level if level.as_avx512().is_some() => dispatch!(@on level.as_avx512(), $simd => $work),
            #[cfg(not(disable_dispatch_avx2))]
            level if level.as_avx2().is_some() => dispatch!(@on level.as_avx2(), $simd => $work),
            level => dispatch!(@on level.as_sse2(), $simd => $work),
        }
    };
}
#[cfg(target_arch = "x86_64")]
use dispatch;
#[cfg(not(target_arch = "x86_64"))]
use fearless_simd::dispatch;

/// The passes, on one instruction set that this CPU has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kernel {
    level: Level,
    /// The width of a full block.
    pub widest: Width,
}

impl Kernel {
    pub fn best() -> Self {
        Self::on(Level::new())
    }

    fn on(level: Level) -> Self {
        Self { level, widest: dispatch!(level, simd => Width::natural_to(simd)) }
    }

    /// Every instruction set that this CPU and build can run, best first.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        let mut all = vec![Self::on(best)];
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        {
            let lower = [best.as_avx2().map(Level::Avx2), best.as_sse2().map(Level::Sse2)];
            all.extend(lower.into_iter().flatten().map(Self::on));
        }
        all.dedup_by_key(|kernel| kernel.name());
        all
    }

    /// The instruction set that the passes really run on.
    pub fn name(self) -> &'static str {
        use fearless_simd::Simd;
        match dispatch!(self.level, simd => simd.level()) {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            level if level.as_sse2().is_some() => match level {
                Level::Avx512(_) => "avx512",
                Level::Avx2(_) => "avx2",
                _ => "sse2",
            },
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "neon",
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            Level::WasmSimd128(_) => "simd128",
            _ => "scalar",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_build_finds_the_simd_that_the_cpu_has() {
        let names = Vec::from_iter(Kernel::available().into_iter().map(Kernel::name));
        assert_eq!(names[0], Kernel::best().name());
        assert_eq!(names.contains(&"neon"), cfg!(target_arch = "aarch64"));
        assert_eq!(names.contains(&"simd128"), cfg!(target_feature = "simd128"));
        #[cfg(target_arch = "x86_64")]
        assert_eq!(names.contains(&"avx2"), is_x86_feature_detected!("avx2"));
        for kernel in Kernel::available() {
            assert_eq!(kernel.widest == Width::Sixteen, kernel.name() == "avx512");
        }
    }
}
