//! The directives of the CLRX dialect, one row each.

use rustc_apfloat::ieee::Half;

use super::Container::{self, Amd, AmdCl2, Gallium, Raw, Rocm};
use super::kernel::Setting;
use super::{Binary, Part, VERSION, operand};
use crate::directives::{self, Handler, switch};
use crate::walk::{Head, Parsed, Walk};

/// These mean the same in both dialects. Each `.if` among them has an `.elseif` too.
const SHARED: &str = ".if .ifne .ifeq .ifge .ifgt .ifle .iflt .ifb .ifnb .ifc .ifnc .ifeqs .ifnes .ifdef .ifndef .ifnotdef \
    .else .endif .macro .exitm .purgem .rept .irp .irpc .endm .endmacro .endr .altmacro .noaltmacro .include .error .err \
    .warning .print .abort .end .set .equ .globl .global .weak .local .extern .size .byte .short .long .int .quad .octa \
    .float .single .double .ascii .asciz .string .skip .space .incbin .align .balign .balignw .balignl .p2align \
    .scope .ends .endscope .using .unusing .regvar .autowait .usereg .rvlin .rvlin_once .cf_start .cf_end .cf_jump \
    .cf_cjump .cf_call .cf_ret";

const CONDITIONALS: &[(&str, Handler)] = &[
    (".if32", |walk| walk.open_condition(|walk| Ok(!walk.program.binary.is_64bit))),
    (".if64", |walk| walk.open_condition(|walk| Ok(walk.program.binary.is_64bit))),
    (".ifgpu", |walk| walk.open_condition(|walk| walk.is_gpu())),
    (".ifngpu", |walk| walk.open_condition(|walk| Ok(!walk.is_gpu()?))),
    (".ifarch", |walk| walk.open_condition(|walk| walk.is_architecture())),
    (".ifnarch", |walk| walk.open_condition(|walk| Ok(!walk.is_architecture()?))),
    (".iffmt", |walk| walk.open_condition(|walk| walk.is_container())),
    (".ifnfmt", |walk| walk.open_condition(|walk| Ok(!walk.is_container()?))),
];

const AMD: &[Container] = &[Amd, AmdCl2];
const HSA: &[Container] = &[Rocm, AmdCl2, Gallium];

#[rustfmt::skip]
const DIRECTIVES: &[(&str, Handler)] = &[
    // The GPU, the container and the rules.
    (".gpu", |walk| { let gpu = walk.gpu_name(); walk.choose_gpu(gpu) }),
    (".arch", |walk| { let gpu = walk.architecture_name().map(|found| found.first_gpu()); walk.choose_gpu(gpu) }),
    (".format", |walk| walk.container_name().and_then(|container| walk.choose_container(container))),
    (".amd", |walk| walk.choose_container(Amd)),
    (".amdcl2", |walk| walk.choose_container(AmdCl2)),
    (".gallium", |walk| walk.choose_container(Gallium)),
    (".rawcode", |walk| walk.choose_container(Raw)),
    (".rocm", |walk| walk.choose_container(Rocm)),
    (".amd3", |walk| walk.choose_navi_container()),
    (".32bit", |walk| walk.choose_bitness(false)),
    (".64bit", |walk| walk.choose_bitness(true)),
    (".wave32", |walk| walk.choose_wave(true)),
    (".nowave32", |walk| walk.choose_wave(false)),
    (".policy", |walk| walk.unsigned().map(|policy| walk.program.binary.policy = policy)),
    (".buggyfplit", |walk| switch(&mut walk.clrx.modes.old_floats, true)),
    (".nobuggyfplit", |walk| switch(&mut walk.clrx.modes.old_floats, false)),
    (".oldmodparam", |walk| switch(&mut walk.clrx.modes.old_flags, true)),
    (".nooldmodparam", |walk| switch(&mut walk.clrx.modes.old_flags, false)),
    (".get_gpu", |walk| walk.known_gpu().and_then(|gpu| walk.store(gpu.number().into()))),
    (".get_arch", |walk| walk.known_gpu().and_then(|gpu| walk.store(gpu.architecture() as u32))),
    (".get_format", |walk| walk.store(walk.program.binary.container as u32)),
    (".get_64bit", |walk| walk.store(walk.program.binary.is_64bit.into())),
    (".get_policy", |walk| walk.store(walk.program.binary.policy)),
    (".get_version", |walk| walk.store(VERSION)),
    (".get_driver_version", |walk| walk.store(walk.program.binary.driver_version)),
    (".get_llvm_version", |walk| walk.store(walk.program.binary.llvm_version)),
    // Symbols, macros and loops.
    (".equiv", |walk| walk.define_once(false)),
    (".eqv", |walk| walk.define_once(true)),
    (".enum", |walk| walk.enumerate()),
    (".undef", |walk| walk.undefine()),
    (".macrocase", |walk| switch(&mut walk.macros.ignores_case, true)),
    (".nomacrocase", |walk| switch(&mut walk.macros.ignores_case, false)),
    ("local", |walk| walk.local_names()),
    (".for", |walk| walk.for_loop()),
    (".while", |walk| walk.while_loop()),
    (".endrept", |walk| walk.stray_closer()),
    (".fail", |walk| walk.numbered_failure()),
    (".file .lflags .line .ln .sbttl .title .version", |walk| Ok(_ = walk.rest())),
    // Data.
    (".hword", |walk| walk.integers(2)),
    (".word", |walk| walk.integers(4)),
    (".half", |walk| walk.floats::<Half>()),
    (".string16", |walk| walk.wide_strings(2)),
    (".string32", |walk| walk.wide_strings(4)),
    (".string64", |walk| walk.wide_strings(8)),
    (".fill", |walk| walk.fill_with(4)),
    (".fillq", |walk| walk.fill_with(8)),
    (".org", |walk| walk.move_origin()),
    (".offset .struct", |walk| walk.absolute().and_then(|offset| walk.count_from(offset))),
    // Sections.
    (".text .data .rodata", |walk| walk.named_section(false)),
    (".section", |walk| walk.named_section(true)),
    (".main", |walk| walk.leave_kernel(false)),
    (".inner", |walk| walk.leave_kernel(true)),
    (".globaldata", |walk| walk.open_global(Part::GlobalData, &[Amd, AmdCl2, Gallium, Rocm])),
    (".rwdata", |walk| walk.open_global(Part::WritableData, &[AmdCl2])),
    (".bssdata", |walk| walk.open_global(Part::ZeroedData, &[AmdCl2]).and_then(|()| walk.section_alignment())),
    (".samplerinit", |walk| walk.open_global(Part::SamplerInit, &[AmdCl2])),
    (".metadata", |walk| walk.open_metadata()),
    (".isametadata", |walk| walk.open_own(Part::IsaMetadata, &[AmdCl2])),
    (".setup", |walk| walk.open_own(Part::Setup, &[AmdCl2])),
    (".stub", |walk| walk.open_own(Part::Stub, &[AmdCl2])),
    // The binary.
    (".arch_minor", |walk| number(walk, HSA, |binary, value| binary.revision[0] = Some(value))),
    (".arch_stepping", |walk| number(walk, HSA, |binary, value| binary.revision[1] = Some(value))),
    (".driver_version", |walk| number(walk, &[Amd, AmdCl2, Gallium], |binary, value| binary.driver_version = value)),
    (".llvm_version", |walk| number(walk, &[Gallium], |binary, value| binary.llvm_version = value)),
    (".eflags", |walk| number(walk, &[Rocm], |binary, value| binary.elf_flags = Some(value))),
    (".target", |walk| text(walk, &[Rocm], |binary| &mut binary.target_name)),
    (".tripple", |walk| text(walk, &[Rocm], |binary| &mut binary.triple)),
    (".acl_version", |walk| text(walk, &[AmdCl2], |binary| &mut binary.acl_version)),
    (".compile_options", |walk| text(walk, AMD, |binary| &mut binary.compile_options)),
    (".newbinfmt", |walk| switch(&mut walk.only_in(&[Rocm])?.new_layout, true)),
    (".llvm10binfmt", |walk| walk.only_in(&[Rocm]).map(|binary| (binary.new_layout, binary.has_descriptors) = (true, true))),
    (".metadatav3", |walk| switch(&mut walk.only_in(&[Rocm])?.packed_metadata, true)),
    (".nosectdiffs", |walk| walk.number_global_data()),
    (".hsalayout", |walk| walk.share_code()),
    (".md_version", |walk| walk.metadata_version()),
    (".printf", |walk| walk.printf()),
    (".gotsym", |walk| walk.got_symbol()),
    (".sampler", |walk| walk.samplers()),
    (".samplerreloc", |walk| walk.sampler_offset()),
    // Kernels. `Setting` has the directives that give one number or flag.
    (".kernel", |walk| walk.open_kernel()),
    (".fkernel", |walk| walk.function_kernel()),
    (".kcode", |walk| walk.select_kernels()),
    (".kcodeend", |walk| walk.unselect_kernels()),
    (".config", |walk| walk.open_config(false)),
    (".hsaconfig", |walk| walk.open_config(true)),
    (".control_directive", |walk| walk.open_control_directive()),
    (".dims .hsa_dims", |walk| walk.dimensions()),
    (".use_grid_workgroup_count", |walk| walk.grid_counts()),
    (".default_hsa_features", |walk| walk.default_features()),
    (".codeversion", |walk| walk.settings(&[Setting::CodeMajor, Setting::CodeMinor])),
    (".machine", |walk| walk.settings(&[Setting::MachineKind, Setting::MachineMajor, Setting::MachineMinor, Setting::MachineStepping])),
    (".reserved_sgprs", |walk| walk.reserved(Setting::FirstReservedSgpr, Setting::ReservedSgprs)),
    (".reserved_vgprs", |walk| walk.reserved(Setting::FirstReservedVgpr, Setting::ReservedVgprs)),
    (".cws .reqd_work_group_size", |walk| walk.work_group_size(&[Amd, AmdCl2, Rocm], |kernel| &mut kernel.required_size)),
    (".work_group_size_hint", |walk| walk.work_group_size(&[AmdCl2, Rocm], |kernel| &mut kernel.size_hint)),
    (".fixed_work_group_size", |walk| walk.work_group_size(&[Rocm], |kernel| &mut kernel.fixed_size)),
    (".vectypehint", |walk| walk.type_hint()),
    (".md_symname", |walk| walk.kernel_text(|kernel| &mut kernel.symbol_name)),
    (".runtime_handle", |walk| walk.kernel_text(|kernel| &mut kernel.runtime_handle)),
    (".md_language", |walk| walk.language()),
    (".arg", |walk| walk.kernel_argument()),
    (".setupargs", |walk| walk.setup_arguments()),
    // What only the containers without a writer have.
    (".userdata", |walk| walk.user_data()),
    (".header .calnote .proginfo .inputs .outputs .uav .condout .floatconsts .intconsts .boolconsts .earlyexit \
      .globalbuffers .constantbuffers .inputsamplers .persistentbuffers .scratchbuffers .subconstantbuffers \
      .uavmailboxsize .uavopmask .args", |walk| walk.unwritten_section()),
    (".driver_info .cbid .cbmask .entry .hwregion .printfid .privateid .segment .uavid .uavprivate .useconstdata \
      .useprintf", |walk| walk.unwritten_setting()),
    (".scratchsym", |walk| walk.only_in(&[Gallium]).map(drop).and_then(|()| walk.store(0))),
];

fn number(walk: &mut Walk, containers: &[Container], set: fn(&mut Binary, u32)) -> Parsed<()> {
    let value = walk.unsigned()?;
    walk.only_in(containers).map(|binary| set(binary, value))
}

fn text(walk: &mut Walk, containers: &[Container], field: fn(&mut Binary) -> &mut Vec<u8>) -> Parsed<()> {
    let value = walk.string()?;
    walk.only_in(containers).map(|binary| *field(binary) = value)
}

/// What a name in lower case means at the start of a statement.
pub(crate) fn find_head(name: &str) -> Option<Head> {
    if !name.starts_with('.') && name != "local" {
        return operand::find_mnemonic(name).map(Head::Instruction);
    }
    let opener =
        name.strip_prefix(".else").filter(|test| test.starts_with("if")).map(|test| format!(".{test}"));
    let name = opener.as_deref().unwrap_or(name);
    let lists = |names: &str| directives::lists(names, name);
    let row = |table: &[(&str, Handler)]| table.iter().find(|row| lists(row.0)).map(|row| row.1);
    if lists(SHARED) {
        return directives::find(name);
    }
    let setting = || Setting::find(name).map(|_| Head::Directive(|walk| walk.setting()));
    row(CONDITIONALS).map(Head::Conditional).or_else(|| row(DIRECTIVES).map(Head::Directive)).or_else(setting)
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    let rows = CONDITIONALS.iter().chain(DIRECTIVES).map(|row| row.0);
    let listed = rows.chain([SHARED, ".elseif"]).flat_map(|names| names.split(' '));
    listed.chain(Setting::names()).filter(|name| name.starts_with('.'))
}
