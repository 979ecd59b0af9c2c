//! Both dialects, from text to bytes and diagnostics.

mod bytes;
mod caches;
mod clrx;
mod edits;
mod includes;
mod kernels;
mod llvm24;
mod metadata;
mod mistakes;
mod operands;
mod scopes;
mod spare;
mod sums;
mod words;

use std::io;
use std::path::Path;
use std::sync::Arc;

use gcnls_asm::{Cache, Files, Options, Program, assemble};

/// `main.s`, and after each line `--- NAME` another file.
struct Fixture<'a>(&'a str);

impl Files for Fixture<'_> {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        let mut parts = self.0.split("\n--- ");
        let main = parts.next().map(|text| ("main.s", text));
        let mut files = main.into_iter().chain(parts.filter_map(|part| part.split_once('\n')));
        let (_, text) = files.find(|(name, _)| Path::new(name) == path).ok_or(io::ErrorKind::NotFound)?;
        Ok(Arc::new(text.into()))
    }

    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.text(path).map(|text| text.as_bytes().into())
    }
}

fn options() -> Options {
    Options { target: Some("gfx90a".parse().unwrap()), ..Options::default() }
}

fn assemble_with(fixture: &str, options: &Options) -> Program {
    assemble(Path::new("main.s"), &Fixture(fixture), options)
}

fn reassemble(cache: &mut Cache, previous: Program, fixture: &str, options: &Options) -> Program {
    cache.assemble(previous, Path::new("main.s"), &Fixture(fixture), options)
}

fn program(fixture: &str) -> Program {
    assemble_with(fixture, &options())
}

/// Each diagnostic as `code at <the text that it covers>: message`.
fn diagnostics(program: &Program) -> Vec<String> {
    let describe = |found: &gcnls_asm::Diagnostic| {
        format!("{} at <{}>: {}", found.code.name(), program.span_text(found.span), found.message)
    };
    program.diagnostics.iter().map(describe).collect()
}

/// The bytes of `.text`, in hexadecimal, of a program without diagnostics.
#[track_caller]
fn hex(program: &Program) -> String {
    assert_eq!(diagnostics(program), [""; 0]);
    program.sections[0].bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
