#![no_main]

libfuzzer_sys::fuzz_target!(|source: &str| {
    gcnls_fuzz::build(&[("k.s", &format!("# gcnls: dialect=clrx\n{source}"))]);
});
