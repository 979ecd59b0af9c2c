//! The dialects, and the table of how they differ in the code that they share.
//!
//! Shared code, in any crate, never asks which dialect it has: it asks for a row of this table. What a dialect has all
//! to itself, its directives and its operand syntax, is chosen in `assembler/frontend.rs`.

use gcnls_isa::Leniency;

/// Whose syntax a source is written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dialect {
    #[default]
    Llvm,
    Clrx,
}

impl Dialect {
    pub fn name(self) -> &'static str {
        self.quirks().name
    }
}

macro_rules! quirks {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $llvm:expr, $clrx:expr;)*) => {
        /// The rules in which the dialects differ.
        pub struct Quirks {
            $($(#[$doc])* pub $name: $type,)*
        }

        impl Dialect {
            #[inline]
            pub fn quirks(self) -> &'static Quirks {
                match self {
                    Dialect::Llvm => &Quirks { $($name: $llvm,)* },
                    Dialect::Clrx => &Quirks { $($name: $clrx,)* },
                }
            }
        }
    };
}

// Each row has LLVM's value, and then CLRX's.
quirks! {
    name: &'static str = "llvm", "clrx";
    /// How a source states its target, for the message that asks for one.
    target_example: &'static str = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx90a\"", ".gpu Fiji";
    /// How a source states a work-group's size, for the message that asks for one.
    workgroup_size_directive: &'static str = ".reqd_workgroup_size", ".cws";

    // Lines and tokens.
    /// What starts a comment that a fix writes.
    comment_mark: &'static str = "//", "#";
    /// `;` separates statements and `#` starts a comment. Otherwise `;` and `//` do, and `#` before a statement.
    semicolon_separates: bool = false, true;
    /// A `\` at the end of a line joins it to the next.
    line_continuation: bool = false, true;
    question_mark_in_names: bool = true, false;
    /// The escapes of strings, beside `\b \f \n \r \t \" \\` and numbers.
    more_escapes: &'static [(u8, u8)] = &[], &[(b'a', 7), (b'v', 11), (b'\'', b'\'')];
    /// `'\q'` is `q`, and not an error.
    unknown_escape_is_letter: bool = true, false;
    /// Registers may be in any case, `lds` is one, and there are neither AGPRs nor halves.
    gcn_register_names: bool = false, true;

    // Expressions.
    /// `<@`, `>@`, `//`, `%%`, `>>>` and their like.
    unsigned_operators: bool = false, true;
    /// The precedence of `&&`, where that of `||` is 1.
    logical_and_level: u8 = 2, 1;
    /// A term may be a quoted name, a float, an expression in brackets, or a call such as `max(a, b)`.
    extended_terms: bool = true, false;
    /// `symbol@rel32@lo`.
    relocation_specifiers: bool = true, false;

    // Symbols and scopes.
    /// `.amdgcn.gfx_generation_number` and the `UC_VERSION_*` codes.
    predefined_versions: bool = true, false;
    /// `-D NAME` with no value defines 0, and not 1.
    valueless_symbol_is_zero: bool = false, true;
    /// A symbol may stand for registers or an inline constant.
    operand_aliases: bool = false, true;
    /// The first use of a symbol or a scope creates it, in the scope that the use names.
    use_creates_name: bool = false, true;
    /// A definition or a `.scope` takes over a name that a scope of `.using` has.
    definition_reaches_usings: bool = false, true;
    /// It is only a warning that a label comes after its name has meant a symbol of an outer scope.
    allows_late_label: bool = false, true;

    // Macros, repeats and conditions.
    /// Characters decide where an argument ends, and none is passed by name. Otherwise tokens decide.
    arguments_by_character: bool = false, true;
    /// `.altmacro` is LLVM's: `&` may end a parameter's name, and the setting `altmacro` applies.
    llvm_altmacro: bool = true, false;
    /// In a body or a skipped branch, a directive counts even after a label.
    directive_after_label: bool = false, true;
    /// The directives that open and close a body may be in any case.
    body_ignores_case: bool = false, true;
    irp_needs_comma: bool = true, false;
    /// The rounds of an `.irp` or `.irpc` with no values.
    empty_list_rounds: u64 = 0, 1;
    /// `.ifc` compares only the blanks that keep two tokens apart.
    ifc_ignores_blanks: bool = false, true;

    // Kernels.
    /// A kernel is described by an `.amdhsa_kernel` or `.amd_kernel_code_t` block, which emits its descriptor in place.
    descriptor_blocks: bool = true, false;
    /// A kernel's register counts are those that the source states. Otherwise they are decoded from the descriptor's
    /// blocks of registers, without the special ones.
    exact_register_counts: bool = true, false;
    /// It is usual for one file to name the GPU and include a file for each kernel, so a kernel does not mark a root.
    kernels_in_fragments: bool = false, true;

    // Output.
    /// The source chooses one of CLRX's containers. Otherwise the output is a code object or a relocatable object.
    chooses_container: bool = false, true;
    /// The operand of `s_waitcnt_depctr` may name its counters, as in `depctr_va_vdst(0)`.
    named_dependency_counters: bool = true, false;
    /// What the encoder takes that LLVM refuses.
    leniency: Leniency = Leniency::NONE, Leniency::CLRX;
    /// An instruction may name operands that the hardware ignores.
    ignored_operands: bool = false, true;
    /// A label in a literal means its distance from the literal.
    pc_relative_literals: bool = true, false;
    /// A branch that the hardware would mistake is lengthened with an `s_nop`.
    pads_branches: bool = true, false;
    /// The output can hold DWARF.
    debug_information: bool = true, false;
}
