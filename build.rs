//! Sets two `cfg` flags.

fn main() {
    // Tests that need the asset corpus are ignored unless this says where it is.
    println!("cargo::rerun-if-env-changed=CAVALCADE_CORPUS");
    if std::env::var_os("CAVALCADE_CORPUS").is_some_and(|folder| !folder.is_empty()) {
        println!("cargo::rustc-cfg=corpus");
    }
    // Without the optimiser, inlined calls share no stack slots, and one pass would need over a megabyte.
    if std::env::var("OPT_LEVEL").is_ok_and(|level| level == "0") {
        println!("cargo::rustc-cfg=unoptimized");
    }
}
