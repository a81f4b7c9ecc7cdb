//! Detecting a library that does not match the header.

/// The version of the binary interface. It increases whenever a struct gains a field, or another
/// change would break programs that are already compiled.
pub const CAVALCADE_ABI_VERSION: u32 = 2;

/// Returns the CAVALCADE_ABI_VERSION that the library was built with. If that differs from the
/// header's, recompile your program against the library's own header.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_abi_version() -> u32 {
    CAVALCADE_ABI_VERSION
}
