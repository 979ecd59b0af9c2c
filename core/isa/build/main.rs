//! Checks the tables in `tables/` and turns them into the static arrays of `src/table.rs`.

#[path = "../src/hash.rs"]
mod hash;
mod instructions;
mod layouts;
mod meanings;
mod products;
mod signatures;
mod text;

use std::{env, fs, path::Path};

fn main() {
    println!("cargo::rerun-if-changed=tables");
    let layouts = layouts::read(&text::lines(Path::new("tables/layouts.txt")));
    let signatures = signatures::read(&text::lines(Path::new("tables/signatures.txt")));

    let folder = fs::read_dir("tables/instructions").expect("the instruction tables are readable");
    let mut files: Vec<_> = folder.map(|entry| entry.expect("the folder is readable").path()).collect();
    files.sort();
    let rows: Vec<_> = files.iter().flat_map(|file| text::lines(file)).collect();
    let mut meanings = meanings::Meanings::new(&text::lines(Path::new("tables/definitions.txt")));
    let instructions = instructions::read(&rows, &layouts, &signatures, &mut meanings);

    let code = [layouts.emit(), signatures::emit(&signatures), instructions.emit(&layouts), meanings.emit()]
        .concat();
    let folder = env::var("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::write(Path::new(&folder).join("tables.rs"), code).expect("the build folder is writable");
}
