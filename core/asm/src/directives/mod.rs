//! The directives of the LLVM dialect, one row each. The table that a row is in says which parts it may touch.

mod conditions;
mod data;
mod messages;
mod sections;
mod symbols;

use conditions::{is_blank, is_defined, strings_are_equal, texts_are_equal};
use data::{align_bytes, align_power, fill, include_bytes, leb128s, octas, space, strings};
pub(crate) use data::{alignment, floats, origin, repeat_count, sized_number};
pub(crate) use messages::stray_closer;
use messages::{abort, end_source, print, user_error, user_warning};
use object::elf::{STB_GLOBAL, STB_LOCAL, STB_WEAK, STV_HIDDEN, STV_INTERNAL, STV_PROTECTED};
use rustc_apfloat::ieee::{Double, Single};
use sections::{ident, pop_section, previous_section, push_section, section, standard_section, subsection};
pub(crate) use sections::{section_attributes, section_name};
pub(crate) use symbols::assign;
use symbols::{common, declare, declare_external, lds_symbol, set, symbol_size, symbol_type};

use crate::debug::CfiOperand::{FrameChange, FrameOffset, Number, Register, RelativeSlot, Slot};
use crate::debug::Debug;
use crate::encode::{Encoder, declare_variable};
use crate::expand::{Branch, Verdict};
use crate::hsa::{Hsa, pal_metadata_block};
use crate::parts::*;
use crate::program::{Cfi, MarkKind};

/// A function that reads a directive's operands and acts on them. The assembler checks that nothing follows.
#[derive(Clone, Copy)]
pub(crate) enum Directive {
    /// Starts a branch of a condition.
    Test(Branch, Test),
    EndIf,
    /// Decides what runs.
    Control(fn(&mut Expander, &mut Parser, &mut Evaluator) -> Parsed<()>),
    Scope(fn(&mut Evaluator, &mut Parser) -> Parsed<()>),
    Variables(fn(&mut Encoder, &mut Parser, &mut Evaluator) -> Parsed<()>),
    Symbols(fn(&mut Evaluator, &mut Parser) -> Parsed<()>),
    Output(fn(&mut Parser, &mut Evaluator, &mut Emitter) -> Parsed<()>),
    /// A row of integers of so many bytes each, which is remembered as an instruction is.
    Integers(u8),
    /// Describes the target or a kernel. It is lent the expander to read the lines of a block.
    Hsa(fn(&mut Hsa, &mut Parser, &mut Evaluator, &mut Emitter, &mut Expander) -> Parsed<()>),
    Debug(fn(&mut Debug, &mut Parser, &mut Evaluator) -> Parsed<()>),
}

type Test = fn(&mut Parser, &mut Evaluator) -> Parsed<Verdict>;

impl Directive {
    const fn opener(test: Test) -> Self {
        Self::Test(Branch::If, test)
    }

    /// Whether a listing keeps the directive. Conditions, macros, scopes and variables are resolved there, so theirs go.
    pub fn is_listed(self) -> bool {
        !matches!(self, Self::Test(..) | Self::EndIf | Self::Control(_) | Self::Scope(_) | Self::Variables(_))
    }
}

/// Each row has its names, with blanks between them.
pub(crate) type Table<T> = &'static [(&'static str, T)];

/// A [`Table`] whose rows are all of one kind, and share the names of their parameters.
macro_rules! rows {
    ($kind:path, $parts:tt: $($names:literal => $run:expr,)*) => {
        &[$(($names, $kind(rows!(@closure $parts $run))),)*]
    };
    (@closure ($($part:ident),*) $run:expr) => {
        |$(#[allow(unused_variables)] $part),*| $run
    };
}
pub(crate) use rows;

#[rustfmt::skip]
const CONDITIONS: Table<Directive> = rows!(Directive::opener, (parser, eval):
    ".if .ifne" => Ok((eval.absolute(parser)? != 0).into()),
    ".ifeq" => Ok((eval.absolute(parser)? == 0).into()),
    ".ifge" => Ok((eval.absolute(parser)? >= 0).into()),
    ".ifgt" => Ok((eval.absolute(parser)? > 0).into()),
    ".ifle" => Ok((eval.absolute(parser)? <= 0).into()),
    ".iflt" => Ok((eval.absolute(parser)? < 0).into()),
    ".ifb" => Ok(is_blank(parser).into()),
    ".ifnb" => Ok((!is_blank(parser)).into()),
    ".ifc" => Ok(texts_are_equal(parser)?.into()),
    ".ifnc" => Ok((!texts_are_equal(parser)?).into()),
    ".ifeqs" => Ok(strings_are_equal(parser)?.into()),
    ".ifnes" => Ok((!strings_are_equal(parser)?).into()),
    ".ifdef" => is_defined(parser, eval, true),
    ".ifndef .ifnotdef" => is_defined(parser, eval, false),
);

const BRANCHES: Table<Directive> = &[
    (".elseif", Directive::Test(Branch::ElseIf, |parser, eval| Ok((eval.absolute(parser)? != 0).into()))),
    (".else", Directive::Test(Branch::Else, |_, _| Ok(true.into()))),
    (".endif", Directive::EndIf),
];

#[rustfmt::skip]
const CONTROLS: Table<Directive> = rows!(Directive::Control, (expander, parser, eval):
    ".macro" => expander.define_macro(parser, eval),
    ".exitm" => expander.exit_macro(parser),
    ".purgem" => expander.purge_macro(parser),
    ".rept .rep" => expander.repeat_count(parser, eval),
    ".irp" => expander.irp(parser, eval, false),
    ".irpc" => expander.irp(parser, eval, true),
    ".endm .endmacro .endr" => stray_closer(parser),
    ".altmacro" => put(&mut parser.altmacro, true),
    ".noaltmacro" => put(&mut parser.altmacro, false),
    ".macros_on" => put(&mut expander.macros.disabled, false),
    ".macros_off" => put(&mut expander.macros.disabled, true),
    ".include" => expander.include(parser),
    ".error .err" => user_error(parser, eval, expander),
    ".warning" => user_warning(parser),
    ".print" => print(parser),
    ".abort" => abort(parser, expander),
    ".end" => end_source(parser, expander),
);

// LLVM has neither scopes nor register variables.
#[rustfmt::skip]
const SCOPES: Table<Directive> = rows!(Directive::Scope, (eval, parser):
    ".scope" => eval.open_scope(parser),
    ".ends .endscope" => eval.close_scope(parser),
    ".using" => eval.use_scope(parser, true),
    ".unusing" => eval.use_scope(parser, false),
);

#[rustfmt::skip]
const VARIABLES: Table<Directive> = rows!(Directive::Variables, (encoder, parser, eval):
    ".regvar" => parser.list(|parser| declare_variable(parser, eval)),
    ".autowait" => encoder.autowait(parser),
    ".usereg" => parser.list(|parser| encoder.use_registers(parser, eval)),
    ".rvlin" => parser.list(|parser| encoder.keep_linear(parser, eval)),
    ".rvlin_once" => parser.list(|parser| encoder.keep_linear_once(parser, eval)),
    ".cf_start" => encoder.mark(parser, eval, MarkKind::Start),
    ".cf_end" => encoder.mark(parser, eval, MarkKind::End),
    ".cf_jump" => encoder.mark(parser, eval, MarkKind::Jump),
    ".cf_cjump" => encoder.mark(parser, eval, MarkKind::ConditionalJump),
    ".cf_call" => encoder.mark(parser, eval, MarkKind::Call),
    ".cf_ret" => encoder.mark(parser, eval, MarkKind::Return),
);

#[rustfmt::skip]
const SYMBOLS: Table<Directive> = rows!(Directive::Symbols, (eval, parser):
    ".globl .global" => declare(parser, eval, |symbol| symbol.binding = Some(STB_GLOBAL)),
    ".weak" => declare(parser, eval, |symbol| symbol.binding = Some(STB_WEAK)),
    ".local" => declare(parser, eval, |symbol| symbol.binding = Some(STB_LOCAL)),
    ".hidden" => declare(parser, eval, |symbol| symbol.visibility = STV_HIDDEN),
    ".internal" => declare(parser, eval, |symbol| symbol.visibility = STV_INTERNAL),
    ".protected" => declare(parser, eval, |symbol| symbol.visibility = STV_PROTECTED),
    ".extern" => declare_external(parser, eval),
    ".type" => symbol_type(parser, eval),
    ".size" => symbol_size(parser, eval),
    ".amdgpu_lds" => lds_symbol(parser, eval),
    // Only a linker that folds identical code reads these, and ours does not.
    ".addrsig" => Ok(()),
    ".addrsig_sym" => parser.name().map(drop),
    // Our linker strips nothing.
    ".no_dead_strip" => declare(parser, eval, |_| ()),
    // Only a linker that reorders functions reads this.
    ".cg_profile" => parser.list(|parser| eval.expression(parser).map(drop)),
);

#[rustfmt::skip]
const OUTPUT: Table<Directive> = rows!(Directive::Output, (parser, eval, out):
    // Symbols that may take room, or be `.`.
    ".set .equ" => set(parser, eval, out, None),
    ".equiv" => set(parser, eval, out, Some("`.equiv` does not redefine")),
    ".comm .common" => common(parser, eval, out, false),
    ".lcomm" => common(parser, eval, out, true),
    // Sections.
    ".text .data .rodata .bss .tdata .tbss" => standard_section(parser, eval, out),
    ".section" => section(parser, eval, out),
    ".pushsection" => push_section(parser, eval, out),
    ".popsection" => pop_section(parser, out),
    ".previous" => previous_section(parser, out),
    ".subsection" => subsection(parser, eval),
    ".ident" => ident(parser, out),
    // Data.
    ".octa" => octas(parser, out),
    ".float .single .dc.s" => floats::<Single>(parser, out),
    ".double .dc.d" => floats::<Double>(parser, out),
    ".uleb128" => leb128s(parser, eval, out, false),
    ".sleb128" => leb128s(parser, eval, out, true),
    ".ascii" => strings(parser, out, b""),
    ".asciz .string" => strings(parser, out, b"\0"),
    ".zero .skip .space" => space(parser, eval, out, 1),
    ".ds.b .dcb.b" => space(parser, eval, out, 1),
    ".ds .ds.w .dcb .dcb.w" => space(parser, eval, out, 2),
    ".ds.l .dcb.l" => space(parser, eval, out, 4),
    ".incbin" => include_bytes(parser, eval, out),
    ".fill" => fill(parser, eval, out),
    ".org" => origin(parser, eval, out),
    ".align .balign" => align_bytes(parser, eval, out, 1),
    ".balignw" => align_bytes(parser, eval, out, 2),
    ".balignl .align32" => align_bytes(parser, eval, out, 4),
    ".p2align" => align_power(parser, eval, out, 1),
    ".p2alignw" => align_power(parser, eval, out, 2),
    ".p2alignl" => align_power(parser, eval, out, 4),
);

const INTEGERS: Table<Directive> = &[
    (".byte .dc.b", Directive::Integers(1)),
    (".short .2byte .value .dc .dc.w", Directive::Integers(2)),
    (".long .int .4byte .dc.l", Directive::Integers(4)),
    (".quad .8byte .dc.a", Directive::Integers(8)),
];

#[rustfmt::skip]
const HSA: Table<Directive> = rows!(Directive::Hsa, (hsa, parser, eval, out, expander):
    ".amdgcn_target" => hsa.target_directive(parser),
    ".amdhsa_code_object_version" => hsa.version_directive(parser, eval),
    ".amdhsa_kernel" => hsa.descriptor_block(parser, eval, out, expander),
    ".amdgpu_metadata" => hsa.metadata_block(parser, eval, out, expander, false),
    ".amdgpu_pal_metadata" => pal_metadata_block(parser, expander),
    // Kernels of code object version 2.
    ".hsa_code_object_version" => hsa.v2_version(parser, eval, out),
    ".hsa_code_object_isa" => hsa.v2_isa(parser, eval, out),
    ".amd_amdgpu_isa" => hsa.v2_isa_name(parser, out),
    ".amdgpu_hsa_kernel" => hsa.v2_kernel(parser, eval),
    ".amd_kernel_code_t" => hsa.v2_header(parser, eval, out, expander),
    ".amd_amdgpu_hsa_metadata" => hsa.metadata_block(parser, eval, out, expander, true),
);

#[rustfmt::skip]
const DEBUG: Table<Directive> = rows!(Directive::Debug, (debug, parser, eval):
    ".file" => debug.file_directive(parser, eval),
    ".loc" => debug.location_directive(parser, eval),
    ".cfi_sections" => debug.cfi_sections(parser),
    ".cfi_startproc" => debug.cfi_start(parser),
    ".cfi_endproc" => debug.cfi_end(parser),
    ".cfi_escape" => debug.cfi_escape(parser, eval),
    ".cfi_restore" => debug.cfi(parser, eval, [Register], |[register]| Cfi::Restore(register)),
    ".cfi_undefined" => debug.cfi(parser, eval, [Register], |[register]| Cfi::Undefined(register)),
    ".cfi_same_value" => debug.cfi(parser, eval, [Register], |[register]| Cfi::SameValue(register)),
    ".cfi_register" => debug.cfi(parser, eval, [Register, Register], |[saved, holder]| Cfi::Register(saved, holder)),
    ".cfi_remember_state" => debug.cfi(parser, eval, [], |[]| Cfi::RememberState),
    ".cfi_restore_state" => debug.cfi(parser, eval, [], |[]| Cfi::RestoreState),
    ".cfi_def_cfa" => debug.cfi(parser, eval, [Register, FrameOffset], |[base, offset]| Cfi::DefCfa(base, offset)),
    ".cfi_def_cfa_register" => debug.cfi(parser, eval, [Register], |[base]| Cfi::DefCfaRegister(base)),
    ".cfi_def_cfa_offset" => debug.cfi(parser, eval, [FrameOffset], |[offset]| Cfi::DefCfaOffset(offset)),
    ".cfi_adjust_cfa_offset" => debug.cfi(parser, eval, [FrameChange], |[offset]| Cfi::DefCfaOffset(offset)),
    ".cfi_offset" => debug.cfi(parser, eval, [Register, Slot], |[saved, slot]| Cfi::Offset(saved, slot)),
    ".cfi_rel_offset" => debug.cfi(parser, eval, [Register, RelativeSlot], |[saved, slot]| Cfi::Offset(saved, slot)),
    ".cfi_val_offset" => debug.cfi(parser, eval, [Register, Slot], |[saved, slot]| Cfi::ValOffset(saved, slot)),
    ".cfi_llvm_def_aspace_cfa" => debug.cfi(parser, eval, [Register, FrameOffset, Number], |[base, offset, space]| {
        Cfi::DefAspaceCfa(base, offset, space)
    }),
);

const TABLES: [Table<Directive>; 10] =
    [CONDITIONS, BRANCHES, CONTROLS, SCOPES, VARIABLES, SYMBOLS, OUTPUT, INTEGERS, HSA, DEBUG];

/// The whole action of a directive that only sets a mode or a field.
pub(crate) fn put<T>(field: &mut T, value: T) -> Parsed<()> {
    *field = value;
    Ok(())
}

/// `name` is in lower case.
pub(crate) fn find(name: &str) -> Option<Directive> {
    name.starts_with('.').then(|| find_row(&TABLES, name))?
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    row_names(&TABLES)
}

pub(crate) fn find_row<T: Copy>(tables: &[Table<T>], name: &str) -> Option<T> {
    tables.iter().copied().flatten().find(|row| lists(row.0, name)).map(|row| row.1)
}

pub(crate) fn row_names<T>(tables: &[Table<T>]) -> impl Iterator<Item = &'static str> {
    tables.iter().copied().flatten().flat_map(|row| row.0.split(' '))
}

/// Whether `name` is among `names`, which have blanks between them.
pub(crate) fn lists(names: &str, name: &str) -> bool {
    names.len() >= name.len()
        && names.as_bytes().split(|&byte| byte == b' ').any(|known| known == name.as_bytes())
}
