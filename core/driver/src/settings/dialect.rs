//! Tells a source's dialect from its directives.

use gcnls_asm::Dialect;
use gcnls_asm::clrx::Architecture;

/// CLRX wants its format and GPU before all code, so only the start of a source is read.
const BYTES_READ: usize = 128 << 10;

const CLRX: [&str; 17] = [
    "amd",
    "amd3",
    "amdcl2",
    "gallium",
    "rocm",
    "rawcode",
    "gpu",
    "32bit",
    "64bit",
    "wave32",
    "kernel",
    "ifgpu",
    "ifngpu",
    "ifarch",
    "ifnarch",
    "iffmt",
    "driver_version",
];
const LLVM_PREFIXES: [&str; 5] = ["amdgcn_", "amdhsa_", "amdgpu_", "amd_", "hsa_code_object"];

/// The dialect of the first directive that only one of them has.
pub fn recognise(text: &str) -> Option<Dialect> {
    let start = (0..=BYTES_READ.min(text.len())).rev().find_map(|end| text.get(..end))?;
    let line_ends = memchr::memchr2_iter(b'\n', b'\r', start.as_bytes());
    std::iter::once(0).chain(line_ends.map(|end| end + 1)).find_map(|line| {
        let directive = start[line..].trim_start_matches([' ', '\t']).strip_prefix('.')?;
        // Some sources are little else.
        if directive.starts_with("long") {
            return None;
        }
        let mut words = directive
            .split(['\n', '\r'])
            .next()?
            .split([' ', '\t', ';', '#'])
            .filter(|word| !word.is_empty());
        let name = words.next()?;
        // Other processors' assemblers have an `.arch` too.
        let names_architecture =
            name.eq_ignore_ascii_case("arch") && words.next().and_then(Architecture::find).is_some();
        if names_architecture || CLRX.iter().any(|known| known.eq_ignore_ascii_case(name)) {
            return Some(Dialect::Clrx);
        }
        LLVM_PREFIXES.iter().any(|prefix| name.starts_with(prefix)).then_some(Dialect::Llvm)
    })
}
