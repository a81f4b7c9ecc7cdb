//! Telling a library that does not suit the header.

/// It goes up whenever a struct gains a field, or a compiled program would otherwise be misread.
pub const CAVALCADE_ABI_VERSION: u32 = 2;

/// The CAVALCADE_ABI_VERSION that the library was built with. If it is not the header's, compile again.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_abi_version() -> u32 {
    CAVALCADE_ABI_VERSION
}
