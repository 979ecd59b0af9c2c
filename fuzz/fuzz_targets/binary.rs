#![no_main]

use gcnls_object::{Image, disassemble, unbundle};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let members = unbundle(file).ok().flatten().unwrap_or_default();
    for bytes in members.iter().map(|member| &member.bytes[..]).chain([file]) {
        Image::read(bytes, None).map(disassemble).ok();
    }
});
