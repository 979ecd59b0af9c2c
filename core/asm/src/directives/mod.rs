//! The directives of the LLVM dialect, one row each.

mod attributes;
mod conditions;
mod control;
mod data;
mod definitions;
mod include;
mod sections;

pub(crate) use conditions::Condition;
pub(crate) use definitions::numeric_label_number;
use object::elf::{STB_GLOBAL, STB_LOCAL, STB_WEAK, STV_HIDDEN, STV_INTERNAL, STV_PROTECTED};
use rustc_apfloat::ieee::{Double, Single};

use crate::debug::Cfi;
use crate::debug::CfiOperand::{FrameChange, FrameOffset, Number, Register, RelativeSlot, Slot};
use crate::program::Dialect;
use crate::variables::MarkKind;
use crate::walk::{Head, Parsed, Walk};

/// Reads a directive's operands. The walk checks that nothing follows them.
pub(crate) type Handler = fn(&mut Walk) -> Parsed<()>;

/// Each row has its names, with blanks between them.
const CONDITIONALS: &[(&str, Handler)] = &[
    (".if .ifne", |walk| walk.open_condition(|walk| Ok(walk.absolute()? != 0))),
    (".ifeq", |walk| walk.open_condition(|walk| Ok(walk.absolute()? == 0))),
    (".ifge", |walk| walk.open_condition(|walk| Ok(walk.absolute()? >= 0))),
    (".ifgt", |walk| walk.open_condition(|walk| Ok(walk.absolute()? > 0))),
    (".ifle", |walk| walk.open_condition(|walk| Ok(walk.absolute()? <= 0))),
    (".iflt", |walk| walk.open_condition(|walk| Ok(walk.absolute()? < 0))),
    (".ifb", |walk| walk.open_condition(|walk| Ok(walk.is_blank()))),
    (".ifnb", |walk| walk.open_condition(|walk| Ok(!walk.is_blank()))),
    (".ifc", |walk| walk.open_condition(|walk| walk.texts_are_equal())),
    (".ifnc", |walk| walk.open_condition(|walk| Ok(!walk.texts_are_equal()?))),
    (".ifeqs", |walk| walk.open_condition(|walk| walk.strings_are_equal())),
    (".ifnes", |walk| walk.open_condition(|walk| Ok(!walk.strings_are_equal()?))),
    (".ifdef", |walk| walk.open_condition(|walk| walk.is_defined())),
    (".ifndef .ifnotdef", |walk| walk.open_condition(|walk| Ok(!walk.is_defined()?))),
    (".elseif", |walk| walk.next_branch(false)),
    (".else", |walk| walk.next_branch(true)),
    (".endif", |walk| walk.close_condition()),
];

const CONTROLS: &[(&str, Handler)] = &[
    (".macro", |walk| walk.define_macro()),
    (".exitm", |walk| walk.exit_macro()),
    (".purgem", |walk| walk.purge_macro()),
    (".rept .rep", |walk| walk.repeat_count()),
    (".irp", |walk| walk.repeat_values()),
    (".irpc", |walk| walk.repeat_characters()),
    (".endm .endmacro .endr", |walk| walk.stray_closer()),
    (".altmacro", |walk| switch(&mut walk.macros.alternate, true)),
    (".noaltmacro", |walk| switch(&mut walk.macros.alternate, false)),
    (".macros_on", |walk| switch(&mut walk.macros.disabled, false)),
    (".macros_off", |walk| switch(&mut walk.macros.disabled, true)),
    (".include", |walk| walk.include()),
    (".error .err", |walk| walk.user_error()),
    (".warning", |walk| walk.user_warning()),
    (".print", |walk| walk.print()),
    (".abort", |walk| walk.abort()),
    (".end", |walk| walk.end_source()),
    // Scopes and register variables, which LLVM lacks.
    (".scope", |walk| walk.open_scope()),
    (".ends .endscope", |walk| walk.close_scope()),
    (".using", |walk| walk.use_scope(true)),
    (".unusing", |walk| walk.use_scope(false)),
    (".regvar", |walk| walk.list(Walk::declare_variable)),
    (".autowait", |walk| walk.autowait()),
    (".usereg", |walk| walk.list(Walk::use_registers)),
    (".rvlin", |walk| walk.list(Walk::keep_linear)),
    (".rvlin_once", |walk| walk.list(Walk::keep_linear_once)),
    (".cf_start", |walk| walk.mark(MarkKind::Start)),
    (".cf_end", |walk| walk.mark(MarkKind::End)),
    (".cf_jump", |walk| walk.mark(MarkKind::Jump)),
    (".cf_cjump", |walk| walk.mark(MarkKind::ConditionalJump)),
    (".cf_call", |walk| walk.mark(MarkKind::Call)),
    (".cf_ret", |walk| walk.mark(MarkKind::Return)),
];

const DIRECTIVES: &[(&str, Handler)] = &[
    // Symbols.
    (".set .equ", |walk| walk.set(true)),
    (".equiv", |walk| walk.set(false)),
    (".globl .global", |walk| walk.declare(|symbol| symbol.binding = Some(STB_GLOBAL))),
    (".weak", |walk| walk.declare(|symbol| symbol.binding = Some(STB_WEAK))),
    (".local", |walk| walk.declare(|symbol| symbol.binding = Some(STB_LOCAL))),
    (".hidden", |walk| walk.declare(|symbol| symbol.visibility = STV_HIDDEN)),
    (".internal", |walk| walk.declare(|symbol| symbol.visibility = STV_INTERNAL)),
    (".protected", |walk| walk.declare(|symbol| symbol.visibility = STV_PROTECTED)),
    (".extern", |walk| walk.declare_external()),
    (".type", |walk| walk.symbol_type()),
    (".size", |walk| walk.symbol_size()),
    (".comm .common", |walk| walk.common(false)),
    (".lcomm", |walk| walk.common(true)),
    (".amdgpu_lds", |walk| walk.lds_symbol()),
    // Only a linker that folds identical code reads these, and ours does not.
    (".addrsig", |_| Ok(())),
    (".addrsig_sym", |walk| walk.name().map(drop)),
    // Our linker strips nothing.
    (".no_dead_strip", |walk| walk.declare(|_| ())),
    // Only a linker that reorders functions reads this.
    (".cg_profile", |walk| walk.list(|walk| walk.expression().map(drop))),
    // Sections.
    (".text .data .rodata .bss .tdata .tbss", |walk| walk.standard_section()),
    (".section", |walk| walk.section()),
    (".pushsection", |walk| walk.push_section()),
    (".popsection", |walk| walk.pop_section()),
    (".previous", |walk| walk.previous_section()),
    (".subsection", |walk| walk.subsection()),
    (".ident", |walk| walk.ident()),
    // Data.
    (".byte .dc.b", |walk| walk.integers(1)),
    (".short .2byte .value .dc .dc.w", |walk| walk.integers(2)),
    (".long .int .4byte .dc.l", |walk| walk.integers(4)),
    (".quad .8byte .dc.a", |walk| walk.integers(8)),
    (".octa", |walk| walk.octas()),
    (".float .single .dc.s", |walk| walk.floats::<Single>()),
    (".double .dc.d", |walk| walk.floats::<Double>()),
    (".uleb128", |walk| walk.leb128s(false)),
    (".sleb128", |walk| walk.leb128s(true)),
    (".ascii", |walk| walk.strings(b"")),
    (".asciz .string", |walk| walk.strings(b"\0")),
    (".zero .skip .space", |walk| walk.space(1)),
    (".ds.b .dcb.b", |walk| walk.space(1)),
    (".ds .ds.w .dcb .dcb.w", |walk| walk.space(2)),
    (".ds.l .dcb.l", |walk| walk.space(4)),
    (".incbin", |walk| walk.include_bytes()),
    (".fill", |walk| walk.fill()),
    (".org", |walk| walk.origin()),
    (".align .balign", |walk| walk.align_bytes(1)),
    (".balignw", |walk| walk.align_bytes(2)),
    (".balignl .align32", |walk| walk.align_bytes(4)),
    (".p2align", |walk| walk.align_power(1)),
    (".p2alignw", |walk| walk.align_power(2)),
    (".p2alignl", |walk| walk.align_power(4)),
    // Kernels.
    (".amdgcn_target", |walk| walk.target_directive()),
    (".amdhsa_code_object_version", |walk| walk.version_directive()),
    (".amdhsa_kernel", |walk| walk.descriptor_block()),
    (".amdgpu_metadata", |walk| walk.metadata_block(false)),
    (".amdgpu_pal_metadata", |walk| walk.pal_metadata_block()),
    // Kernels of code object version 2.
    (".hsa_code_object_version", |walk| walk.v2_version()),
    (".hsa_code_object_isa", |walk| walk.v2_isa()),
    (".amd_amdgpu_isa", |walk| walk.v2_isa_name()),
    (".amdgpu_hsa_kernel", |walk| walk.v2_kernel()),
    (".amd_kernel_code_t", |walk| walk.v2_header()),
    (".amd_amdgpu_hsa_metadata", |walk| walk.metadata_block(true)),
    // Debug information.
    (".file", |walk| walk.file_directive()),
    (".loc", |walk| walk.location_directive()),
    (".cfi_sections", |walk| walk.cfi_sections()),
    (".cfi_startproc", |walk| walk.cfi_start()),
    (".cfi_endproc", |walk| walk.cfi_end()),
    (".cfi_escape", |walk| walk.cfi_escape()),
    (".cfi_restore", |walk| walk.cfi([Register], |[register]| Cfi::Restore(register))),
    (".cfi_undefined", |walk| walk.cfi([Register], |[register]| Cfi::Undefined(register))),
    (".cfi_same_value", |walk| walk.cfi([Register], |[register]| Cfi::SameValue(register))),
    (".cfi_register", |walk| walk.cfi([Register, Register], |[saved, holder]| Cfi::Register(saved, holder))),
    (".cfi_remember_state", |walk| walk.cfi([], |[]| Cfi::RememberState)),
    (".cfi_restore_state", |walk| walk.cfi([], |[]| Cfi::RestoreState)),
    (".cfi_def_cfa", |walk| walk.cfi([Register, FrameOffset], |[base, offset]| Cfi::DefCfa(base, offset))),
    (".cfi_def_cfa_register", |walk| walk.cfi([Register], |[base]| Cfi::DefCfaRegister(base))),
    (".cfi_def_cfa_offset", |walk| walk.cfi([FrameOffset], |[offset]| Cfi::DefCfaOffset(offset))),
    (".cfi_adjust_cfa_offset", |walk| walk.cfi([FrameChange], |[offset]| Cfi::DefCfaOffset(offset))),
    (".cfi_offset", |walk| walk.cfi([Register, Slot], |[saved, slot]| Cfi::Offset(saved, slot))),
    (".cfi_rel_offset", |walk| walk.cfi([Register, RelativeSlot], |[saved, slot]| Cfi::Offset(saved, slot))),
    (".cfi_val_offset", |walk| walk.cfi([Register, Slot], |[saved, slot]| Cfi::ValOffset(saved, slot))),
    (".cfi_llvm_def_aspace_cfa", |walk| {
        walk.cfi([Register, FrameOffset, Number], |[base, offset, space]| {
            Cfi::DefAspaceCfa(base, offset, space)
        })
    }),
];

pub(crate) fn switch(mode: &mut bool, on: bool) -> Parsed<()> {
    *mode = on;
    Ok(())
}

fn rows() -> impl Iterator<Item = (&'static str, Head)> {
    let of = |table: &'static [(&str, Handler)], head: fn(Handler) -> Head| {
        table.iter().map(move |&(names, run)| (names, head(run)))
    };
    of(CONDITIONALS, Head::Conditional)
        .chain(of(CONTROLS, Head::Control))
        .chain(of(DIRECTIVES, Head::Directive))
}

/// `name` is in lower case.
pub(crate) fn find(name: &str) -> Option<Head> {
    name.starts_with('.').then(|| rows().find(|(names, _)| lists(names, name)))?.map(|(_, head)| head)
}

/// Whether `name` is among `names`, which have blanks between them.
pub(crate) fn lists(names: &str, name: &str) -> bool {
    names.len() >= name.len()
        && names.as_bytes().split(|&byte| byte == b' ').any(|known| known == name.as_bytes())
}

/// The name of every directive.
pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    rows().flat_map(|(names, _)| names.split(' '))
}

impl Dialect {
    pub fn directives(self) -> Vec<&'static str> {
        match self {
            Dialect::Llvm => names().collect(),
            Dialect::Clrx => crate::clrx::directive_names().collect(),
        }
    }
}
