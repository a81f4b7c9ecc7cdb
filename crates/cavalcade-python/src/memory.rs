//! Raising `MemoryError`, where a failed allocation in Rust would end the interpreter.

use pyo3::exceptions::PyMemoryError;

use crate::error::Result;

/// More than any call's arguments, plan and scratch take for each instance.
pub const BYTES_PER_INSTANCE: usize = 256;

/// A call that needs less is not worth a system call to ask.
const SMALL_BYTES: usize = 1 << 20;

/// For the stacks of threads, and for buffers whose size is fixed.
const HEADROOM_BYTES: usize = 32 << 20;

/// Checks that so many things could be allocated now. The memory is never touched, so it is quick.
pub fn check_room(count: usize, bytes_each: usize) -> Result<()> {
    let (bytes, mut trial) = (count.saturating_mul(bytes_each), Vec::<u8>::new());
    if bytes >= SMALL_BYTES
        && trial.try_reserve_exact(bytes.saturating_add(HEADROOM_BYTES)).is_err()
    {
        let megabytes = bytes >> 20;
        return Err(
            PyMemoryError::new_err(format!("there is no room for {megabytes} MB more")).into()
        );
    }
    // Otherwise the compiler leaves out an allocation that nothing uses.
    std::hint::black_box(trial);
    Ok(())
}
