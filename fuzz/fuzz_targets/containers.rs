#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    gcnls_object::disassemble_clrx(file, None).ok();
});
