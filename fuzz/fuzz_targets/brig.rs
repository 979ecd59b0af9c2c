#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    gcnls_hsail::disassemble(file).ok();
});
