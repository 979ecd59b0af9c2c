#![no_main]

libfuzzer_sys::fuzz_target!(|yaml: &str| {
    for (version, block) in [(5, "amdgpu_metadata"), (2, "amd_amdgpu_hsa_metadata")] {
        let source =
            format!("; gcnls: target=gfx906 code-object-version={version}\n.{block}\n{yaml}\n.end_{block}\n");
        gcnls_fuzz::build(&[("k.s", &source)]);
    }
});
