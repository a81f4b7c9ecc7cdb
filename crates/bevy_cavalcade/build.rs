//! Tests that need the asset corpus are ignored unless `CAVALCADE_CORPUS` says where it is.

fn main() {
    println!("cargo::rerun-if-env-changed=CAVALCADE_CORPUS");
    if std::env::var_os("CAVALCADE_CORPUS").is_some_and(|folder| !folder.is_empty()) {
        println!("cargo::rustc-cfg=corpus");
    }
}
