//! The directives of the CLRX dialect, one row each.

use rustc_apfloat::ieee::Half;

use super::Container::{self, Amd, AmdCl2, Gallium, Raw, Rocm};
use super::Setting::{self, *};
use super::data::{fill_with, numbered_failure, wide_strings};
use super::kernel::Block;
use super::keywords::{architecture_name, container_name, gpu_name, unsigned};
use super::setup::use_descriptors;
use super::symbols::store;
use super::{Clrx, Part, VERSION};
use crate::directives::{Directive, Table, find_row, floats, lists, put, row_names, rows, stray_closer};
use crate::expand::Branch;
use crate::parts::*;

#[derive(Clone, Copy)]
pub(crate) enum ClrxDirective {
    /// One that needs nothing of this dialect's state.
    Shared(Directive),
    /// Starts a branch of a condition.
    Test(Branch, Test),
    Own(fn(&mut Clrx, &mut Parser, &mut Evaluator, &mut Emitter) -> Parsed<()>),
}

type Test = fn(&mut Clrx, &mut Parser) -> Parsed<bool>;

impl ClrxDirective {
    const fn opener(test: Test) -> Self {
        Self::Test(Branch::If, test)
    }
}

/// These mean the same in both dialects. Each `.if` among them has an `.elseif` too.
const SHARED: &str = ".if .ifne .ifeq .ifge .ifgt .ifle .iflt .ifb .ifnb .ifc .ifnc .ifeqs .ifnes .ifdef .ifndef .ifnotdef \
    .else .endif .macro .exitm .purgem .rept .irp .irpc .endm .endmacro .endr .altmacro .noaltmacro .include .error .err \
    .warning .print .abort .end .globl .global .weak .local .extern .size .byte .short .long .int .quad .octa \
    .float .single .double .ascii .asciz .string .skip .space .incbin .align .balign .balignw .balignl .p2align \
    .scope .ends .endscope .using .unusing .regvar .autowait .usereg .rvlin .rvlin_once .cf_start .cf_end .cf_jump \
    .cf_cjump .cf_call .cf_ret";

const AMD: &[Container] = &[Amd, AmdCl2];
const HSA: &[Container] = &[Rocm, AmdCl2, Gallium];

#[rustfmt::skip]
const CONDITIONS: Table<ClrxDirective> = rows!(ClrxDirective::opener, (clrx, parser):
    ".if32" => Ok(!clrx.binary.is_64bit),
    ".if64" => Ok(clrx.binary.is_64bit),
    ".ifgpu" => clrx.is_gpu(parser),
    ".ifngpu" => Ok(!clrx.is_gpu(parser)?),
    ".ifarch" => clrx.is_architecture(parser),
    ".ifnarch" => Ok(!clrx.is_architecture(parser)?),
    ".iffmt" => clrx.is_container(parser),
    ".ifnfmt" => Ok(!clrx.is_container(parser)?),
);

#[rustfmt::skip]
const CONTROLS: Table<Directive> = rows!(Directive::Control, (expander, parser, eval):
    ".macrocase" => put(&mut expander.macros.ignores_case, true),
    ".nomacrocase" => put(&mut expander.macros.ignores_case, false),
    "local" => expander.local_names(parser),
    ".for" => expander.for_loop(parser, eval),
    ".while" => expander.while_loop(parser, eval),
    ".endrept" => stray_closer(parser),
);

const INTEGERS: Table<Directive> = &[(".hword", Directive::Integers(2)), (".word", Directive::Integers(4))];

#[rustfmt::skip]
const OWN: Table<ClrxDirective> = rows!(ClrxDirective::Own, (clrx, parser, eval, out):
    // The GPU, the container and the rules.
    ".gpu" => clrx.choose_gpu(parser, out, gpu_name),
    ".arch" => clrx.choose_gpu(parser, out, |parser| Ok(architecture_name(parser)?.first_gpu())),
    ".format" => container_name(parser).and_then(|container| clrx.choose_container(parser, out, container)),
    ".amd" => clrx.choose_container(parser, out, Amd),
    ".amdcl2" => clrx.choose_container(parser, out, AmdCl2),
    ".gallium" => clrx.choose_container(parser, out, Gallium),
    ".rawcode" => clrx.choose_container(parser, out, Raw),
    ".rocm" => clrx.choose_container(parser, out, Rocm),
    ".amd3" => clrx.choose_navi_container(parser, out),
    ".32bit" => clrx.choose_bitness(parser, out, false),
    ".64bit" => clrx.choose_bitness(parser, out, true),
    ".wave32" => clrx.choose_wave(parser, true),
    ".nowave32" => clrx.choose_wave(parser, false),
    ".policy" => unsigned(parser, eval).map(|policy| clrx.binary.policy = policy),
    ".buggyfplit" => put(&mut parser.modes.old_floats, true),
    ".nobuggyfplit" => put(&mut parser.modes.old_floats, false),
    ".oldmodparam" => put(&mut parser.modes.old_flags, true),
    ".nooldmodparam" => put(&mut parser.modes.old_flags, false),
    ".get_gpu" => clrx.known_gpu(parser).and_then(|gpu| store(parser, eval, gpu.number().into())),
    ".get_arch" => clrx.known_gpu(parser).and_then(|gpu| store(parser, eval, gpu.architecture() as u32)),
    ".get_format" => store(parser, eval, clrx.binary.container as u32),
    ".get_64bit" => store(parser, eval, clrx.binary.is_64bit.into()),
    ".get_policy" => store(parser, eval, clrx.binary.policy),
    ".get_version" => store(parser, eval, VERSION),
    ".get_driver_version" => store(parser, eval, clrx.binary.driver_version),
    ".get_llvm_version" => store(parser, eval, clrx.binary.llvm_version),
    // Symbols and messages.
    ".set .equ" => eval.name_to_set(parser, None).and_then(|ident| clrx.assign(parser, eval, out, ident)),
    ".equiv" => clrx.define_once(parser, eval, out, false),
    ".eqv" => clrx.define_once(parser, eval, out, true),
    ".enum" => clrx.enumerate(parser, eval),
    ".undef" => eval.undefine(parser),
    ".fail" => numbered_failure(parser, eval),
    ".file .lflags .line .ln .sbttl .title .version" => Ok(_ = parser.rest()),
    // Data.
    ".half" => floats::<Half>(parser, out),
    ".string16" => wide_strings(parser, out, 2),
    ".string32" => wide_strings(parser, out, 4),
    ".string64" => wide_strings(parser, out, 8),
    ".fill" => fill_with(parser, eval, out, 4),
    ".fillq" => fill_with(parser, eval, out, 8),
    ".org" => clrx.move_origin(parser, eval, out),
    ".offset .struct" => eval.absolute(parser).and_then(|offset| clrx.count_from(parser, out, offset)),
    // Sections.
    ".text .data .rodata" => clrx.named_section(parser, eval, out, false),
    ".section" => clrx.named_section(parser, eval, out, true),
    ".main" => clrx.leave_kernel(parser, out, false),
    ".inner" => clrx.leave_kernel(parser, out, true),
    ".globaldata" => clrx.open_global(parser, out, Part::GlobalData, &[Amd, AmdCl2, Gallium, Rocm]),
    ".rwdata" => clrx.open_global(parser, out, Part::WritableData, &[AmdCl2]),
    ".bssdata" => clrx.open_global(parser, out, Part::ZeroedData, &[AmdCl2]).and_then(|()| clrx.section_alignment(parser, eval)),
    ".samplerinit" => clrx.open_global(parser, out, Part::SamplerInit, &[AmdCl2]),
    ".metadata" => clrx.open_metadata(parser, out),
    ".isametadata" => clrx.open_own(parser, out, Part::IsaMetadata, &[AmdCl2]),
    ".setup" => clrx.open_own(parser, out, Part::Setup, &[AmdCl2]),
    ".stub" => clrx.open_own(parser, out, Part::Stub, &[AmdCl2]),
    // The binary.
    ".arch_minor" => unsigned(parser, eval).and_then(|value| put(&mut clrx.only_in(parser, HSA)?.revision[0], Some(value))),
    ".arch_stepping" => unsigned(parser, eval).and_then(|value| put(&mut clrx.only_in(parser, HSA)?.revision[1], Some(value))),
    ".driver_version" => clrx.choose_driver(parser, eval),
    ".driver_info" => parser.string().and_then(|text| put(&mut clrx.only_in(parser, &[Amd])?.driver_info, text)),
    ".llvm_version" => unsigned(parser, eval).and_then(|value| put(&mut clrx.only_in(parser, &[Gallium])?.llvm_version, value)),
    ".eflags" => unsigned(parser, eval).and_then(|value| put(&mut clrx.only_in(parser, &[Rocm])?.elf_flags, Some(value))),
    ".target" => parser.string().and_then(|text| put(&mut clrx.only_in(parser, &[Rocm])?.target_name, text)),
    ".tripple" => parser.string().and_then(|text| put(&mut clrx.only_in(parser, &[Rocm])?.triple, text)),
    ".acl_version" => parser.string().and_then(|text| put(&mut clrx.only_in(parser, &[AmdCl2])?.acl_version, text)),
    ".compile_options" => parser.string().and_then(|text| put(&mut clrx.only_in(parser, AMD)?.compile_options, text)),
    ".newbinfmt" => put(&mut clrx.only_in(parser, &[Rocm])?.new_layout, true),
    ".llvm10binfmt" => clrx.only_in(parser, &[Rocm]).map(use_descriptors),
    ".metadatav3" => put(&mut clrx.only_in(parser, &[Rocm])?.packed_metadata, true),
    ".nosectdiffs" => clrx.number_global_data(parser),
    ".hsalayout" => clrx.share_code(parser),
    ".md_version" => clrx.metadata_version(parser, eval),
    ".printf" => clrx.printf(parser, eval),
    ".gotsym" => clrx.got_symbol(parser, eval, out),
    ".sampler" => if clrx.binary.container == Amd { clrx.catalyst_samplers(parser, eval, out) } else { clrx.samplers(parser, eval) },
    ".samplerreloc" => clrx.sampler_offset(parser, eval),
    // Kernels. `Setting` has the directives that give one number or flag.
    ".kernel" => clrx.open_kernel(parser, out),
    ".fkernel" => clrx.function_kernel(parser),
    ".kcode" => clrx.select_kernels(parser),
    ".kcodeend" => clrx.unselect_kernels(parser),
    ".config" => clrx.open_config(parser, out, false),
    ".hsaconfig" => clrx.open_config(parser, out, true),
    ".control_directive" => clrx.open_control_directive(parser, out),
    ".dims .hsa_dims" => clrx.dimensions(parser),
    ".use_grid_workgroup_count" => clrx.grid_counts(parser),
    ".default_hsa_features" => clrx.default_features(parser),
    ".codeversion" => clrx.settings(parser, eval, &[CodeMajor, CodeMinor]),
    ".machine" => clrx.settings(parser, eval, &[MachineKind, MachineMajor, MachineMinor, MachineStepping]),
    ".reserved_sgprs" => clrx.reserved(parser, eval, FirstReservedSgpr, ReservedSgprs),
    ".reserved_vgprs" => clrx.reserved(parser, eval, FirstReservedVgpr, ReservedVgprs),
    ".cws .reqd_work_group_size" => clrx.work_group_size(parser, eval, &[Amd, AmdCl2, Rocm], |kernel| &mut kernel.required_size),
    ".work_group_size_hint" => clrx.work_group_size(parser, eval, &[AmdCl2, Rocm], |kernel| &mut kernel.size_hint),
    ".fixed_work_group_size" => clrx.work_group_size(parser, eval, &[Rocm], |kernel| &mut kernel.fixed_size),
    ".vectypehint" => clrx.type_hint(parser),
    ".md_symname" => clrx.kernel_text(parser, |kernel| &mut kernel.symbol_name),
    ".runtime_handle" => clrx.kernel_text(parser, |kernel| &mut kernel.runtime_handle),
    ".md_language" => clrx.language(parser, eval),
    ".arg" => clrx.kernel_argument(parser, eval),
    ".setupargs" => clrx.setup_arguments(parser),
    // `.amd` and `.gallium`.
    ".userdata" => clrx.user_data(parser, eval),
    ".header" => clrx.open_spelt_part(parser, out, Part::Header),
    ".calnote" => unsigned(parser, eval).and_then(|note_type| clrx.open_note(parser, eval, out, note_type)),
    ".inputs .outputs .uav .condout .floatconsts .intconsts .boolconsts .earlyexit .globalbuffers .constantbuffers \
      .inputsamplers .persistentbuffers .scratchbuffers .subconstantbuffers .uavmailboxsize .uavopmask" => clrx.named_note(parser, eval, out),
    ".segment .cbmask" => clrx.note_entry(parser, eval, out),
    ".cbid" => if clrx.is_in_config(parser) { clrx.setting(parser, eval) } else { clrx.note_entry(parser, eval, out) },
    ".proginfo" => match clrx.only_in(parser, &[Amd, Gallium])?.container {
        Amd => clrx.named_note(parser, eval, out),
        _ => clrx.open_block(parser, Block::ProgInfo),
    },
    ".entry" => match clrx.only_in(parser, &[Amd, Gallium])?.container {
        Amd => clrx.note_entry(parser, eval, out),
        _ => clrx.gallium_entry(parser, eval),
    },
    ".args" => clrx.open_block(parser, Block::Arguments),
    ".scratchsym" => clrx.scratch_symbol(parser, eval, out),
);

/// `name` is in lower case.
pub fn find_directive(name: &str) -> Option<ClrxDirective> {
    use ClrxDirective::{Own, Shared, Test};
    if !name.starts_with('.') && name != "local" {
        return None;
    }
    if let Some(test) = name.strip_prefix(".elseif") {
        return match find_directive(&format!(".if{test}"))? {
            Shared(Directive::Test(_, test)) => Some(Shared(Directive::Test(Branch::ElseIf, test))),
            Test(_, test) => Some(Test(Branch::ElseIf, test)),
            _ => None,
        };
    }
    let shared = if lists(SHARED, name) {
        crate::directives::find(name)
    } else {
        find_row(&[CONTROLS, INTEGERS], name)
    };
    let setting = || Setting::find(name).map(|_| Own(|clrx, parser, eval, _| clrx.setting(parser, eval)));
    shared.map(Shared).or_else(|| find_row(&[CONDITIONS, OWN], name)).or_else(setting)
}

pub fn directive_names() -> impl Iterator<Item = &'static str> {
    let own = row_names(&[CONDITIONS, OWN]).chain(row_names(&[CONTROLS, INTEGERS]));
    let settings =
        Setting::all().flat_map(Setting::directives).filter(|name| find_row(&[OWN], name).is_none());
    own.chain(SHARED.split(' ')).chain([".elseif"]).chain(settings).filter(|name| name.starts_with('.'))
}
