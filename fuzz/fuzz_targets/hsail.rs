#![no_main]

use gcnls_hsail::{Container, Source, disassemble};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let source = Source::new(text);
    source.entry_at(text.len() as u32 / 2);
    if let Some(brig) = source.build(Container::Brig) {
        assert_eq!(disassemble(&brig).unwrap().differences, [""; 0]);
    }
});
