//! A program finds a shared library on Apple's systems by the name that is written in the library.
//! By default that is its path in the build folder.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_VENDOR").is_ok_and(|vendor| vendor == "apple") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libcavalcade_c.dylib");
    }
}
