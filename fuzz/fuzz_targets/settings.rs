#![no_main]

use gcnls_fuzz::build;

libfuzzer_sys::fuzz_target!(|text: &str| {
    build(&[("k.s", ""), ("gcnls.toml", text)]);
    build(&[("k.s", ""), ("compile_commands.json", text)]);
    build(&[("k.s", &format!("// gcnls: {}", text.lines().next().unwrap_or_default()))]);
    gcnls_driver::Flags::parse(text.split(' ').map(Into::into)).ok();
});
