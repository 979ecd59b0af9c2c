//! Sources to objects, and objects back to sources.

mod catalyst;
mod clrx;
mod clrx_damage;
mod containers;
mod disasm;
mod gallium;
mod link;

use std::io;
use std::path::Path;
use std::sync::Arc;

use gcnls_asm::{Files, Options, Program, assemble};
use gcnls_object::{Format, check, write};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};

/// A kernel that reaches a table, a function, and a variable that the loader supplies.
const LINKED: &str = include_str!("linked.s");

type Elf<'a> = ElfFile64<'a, LittleEndian>;

struct Text<'a>(&'a str);

impl Files for Text<'_> {
    fn text(&self, _: &Path) -> io::Result<Arc<String>> {
        Ok(Arc::new(self.0.into()))
    }

    fn bytes(&self, _: &Path) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::NotFound.into())
    }
}

fn program(source: &str) -> Program {
    let options = Options { target: Some("gfx900".parse().unwrap()), ..Options::default() };
    assemble(Path::new("main.s"), &Text(source), &options)
}

fn messages(program: &Program, format: Format) -> Vec<String> {
    program.diagnostics.iter().cloned().chain(check(program, format)).map(|found| found.message).collect()
}

#[track_caller]
fn build(source: &str, format: Format) -> Vec<u8> {
    let program = program(source);
    assert_eq!(messages(&program, format), [""; 0], "{source}");
    write(&program, format)
}

/// A section's address and bytes.
#[track_caller]
fn section<'a>(file: &Elf<'a>, name: &str) -> (u64, &'a [u8]) {
    file.section_by_name(name).map_or((0, &[]), |section| (section.address(), section.data().unwrap()))
}
