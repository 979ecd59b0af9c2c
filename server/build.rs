//! Spares the dynamic loader work that takes a tenth of a small build's time.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        // At a fixed address, the 9,000 pointers in the tables need no relocation at each start.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // The unwinder, which would be one more library to load.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
