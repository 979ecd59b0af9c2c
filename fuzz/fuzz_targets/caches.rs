#![no_main]

use std::cell::Cell;
use std::io;
use std::path::Path;
use std::sync::Arc;

use gcnls_asm::{Cache, Dialect, Files, Options, Program};

/// A runaway source is given up after the assembler has asked so often whether to go on.
const MOST_POLLS: u32 = 50;

struct Text<'a> {
    text: &'a str,
    polls: Cell<u32>,
}

impl Files for Text<'_> {
    fn text(&self, _: &Path) -> io::Result<Arc<String>> {
        Ok(Arc::new(self.text.into()))
    }

    fn bytes(&self, _: &Path) -> io::Result<Vec<u8>> {
        Ok(self.text.into())
    }

    fn cancelled(&self) -> bool {
        self.polls.set(self.polls.get() + 1);
        self.polls.get() > MOST_POLLS
    }
}

fn run(cache: &mut Cache, previous: Program, text: &str, options: &Options) -> Option<Program> {
    let files = Text { text, polls: Cell::new(0) };
    let program = cache.assemble(previous, Path::new("k.s"), &files, options);
    (!files.cancelled()).then_some(program)
}

// Each source starts with the caches that those before it have left.
libfuzzer_sys::fuzz_target!(|input: &str| {
    let target = Some(gcnls_fuzz::target_for(input).parse().unwrap());
    for dialect in [Dialect::Llvm, Dialect::Clrx] {
        let options = Options { dialect, target, ..Options::default() };
        let without_caches = Options { without_caches: true, ..options.clone() };
        let mut cache = Cache::default();
        let mut kept = Program::default();
        for text in input.split('\x0c').take(4) {
            let Some(cached) = run(&mut cache, kept, text, &options) else { break };
            let Some(expected) = run(&mut Cache::default(), Program::default(), text, &without_caches) else {
                break;
            };
            assert_eq!(cached.diagnostics, expected.diagnostics);
            assert_eq!(cached.instructions, expected.instructions);
            assert!(
                cached.sections.iter().map(|it| &it.bytes).eq(expected.sections.iter().map(|it| &it.bytes))
            );
            kept = cached;
        }
    }
});
