//! A kernel's resource words and its HSA header as the directives of a configuration.

use gcnls_asm::clrx::Setting::{self, *};
use gcnls_asm::clrx::{HEADER_SIZE, header_field};
use gcnls_isa::Family;

use super::text::part;

pub(super) type Header = [u8; HEADER_SIZE];

fn axes(bits: u64) -> String {
    "xyz".chars().enumerate().filter(|(axis, _)| bits >> axis & 1 != 0).map(|(_, letter)| letter).collect()
}

pub(super) fn field(header: &Header, setting: Setting) -> u64 {
    header_field(header, setting).unwrap_or(0)
}

pub(super) fn statements(settings: impl IntoIterator<Item = (Setting, u64)>) -> impl Iterator<Item = String> {
    settings.into_iter().filter_map(|(setting, value)| setting.statement(value))
}

/// Those that are not zero, which is the default.
pub(super) fn unusual(settings: impl IntoIterator<Item = (Setting, u64)>) -> impl Iterator<Item = String> {
    statements(settings.into_iter().filter(|&(_, value)| value != 0))
}

/// The most SGPRs and VGPRs that give a first resource word's counts of blocks.
pub(super) fn register_counts(family: Family, first: u64) -> [u64; 2] {
    let vgprs = if family >= Family::Gfx10 { ((first & 31) + 1) * 8 } else { ((first & 63) + 1) * 4 };
    [(((first >> 6 & 15) + 1) * 8).min(102), vgprs]
}

fn dimensions(second: u64) -> String {
    format!(".dims {}, {}", axes(second >> 7 & 7), axes((2 << (second >> 11 & 3)) - 1))
}

/// What the two resource words say, but for the user SGPRs, LDS and scratch, which each format states in its own way.
pub(super) fn resource_lines([first, second]: [u64; 2], [sgprs, vgprs]: [u64; 2]) -> Vec<String> {
    let always = statements([(Sgprs, sgprs), (Vgprs, vgprs), (FloatMode, first >> 12 & 0xff)]);
    let others = unusual([
        (Priority, first >> 10 & 3),
        (Privileged, first >> 20 & 1),
        (Dx10Clamp, first >> 21 & 1),
        (DebugMode, first >> 22 & 1),
        (IeeeMode, first >> 23 & 1),
        (GroupInfo, second >> 10 & 1),
        (Exceptions, second >> 24 & 0x7f),
        (Rsrc1, first & 0xff00_0000),
        (Rsrc2, second & 0x8000_6040),
    ]);
    [dimensions(second)].into_iter().chain(always).chain(others).collect()
}

/// The fields of a header; if it stands for a descriptor, those that a descriptor has. CLRX ORs settings into the
/// resource words, so they are stated with the values that the words hold.
pub(super) fn header_lines(header: &Header, [sgprs, vgprs]: [u64; 2], is_descriptor: bool) -> Vec<String> {
    let field = |setting| field(header, setting);
    let mut lines = vec![dimensions(field(Rsrc2))];
    let float_mode = field(Rsrc1) >> 12 & 0xff;
    lines.extend(statements([
        (Sgprs, sgprs),
        (Vgprs, vgprs),
        (FloatMode, float_mode),
        (UserSgprs, field(Rsrc2) >> 1 & 31),
    ]));
    lines.extend(
        (field(GridCounts) != 0).then(|| format!(".use_grid_workgroup_count {}", axes(field(GridCounts)))),
    );
    if !is_descriptor {
        let machine =
            [MachineKind, MachineMajor, MachineMinor, MachineStepping].map(|part| field(part).to_string());
        lines.push(format!(".codeversion {}, {}", field(CodeMajor), field(CodeMinor)));
        lines.push(format!(".machine {}", machine.join(", ")));
    }
    for (bank, first, count) in [
        ('s', field(FirstReservedSgpr), field(ReservedSgprs)),
        ('v', field(FirstReservedVgpr), field(ReservedVgprs)),
    ] {
        lines.extend((count > 0).then(|| format!(".reserved_{bank}gprs {first}, {}", first + count - 1)));
    }
    // CLRX computes these settings if they are absent, so even a zero must be stated.
    let is_needed = |&setting: &Setting| match setting {
        ElementSize if is_descriptor => false,
        KernargSize | WaveSgprs | ItemVgprs | EntryOffset | WaveSize if !is_descriptor => true,
        _ => field(setting) != 0,
    };
    lines.extend(statements(Setting::all().filter(is_needed).map(|setting| (setting, field(setting)))));
    lines
}

/// The second half of a header, unless it is all zeros.
pub(super) fn control_directive(header: &Header) -> String {
    let control = &header[HEADER_SIZE / 2..];
    if control.iter().any(|&byte| byte != 0) { part(".control_directive", control) } else { String::new() }
}
