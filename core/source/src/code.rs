//! The kinds of diagnostic.

/// The gravest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// No right bytes exist, so nothing is written.
    Error,
    /// It builds, and is probably wrong on the GPU.
    Warning,
    /// It is right, and could be better.
    Hint,
}

impl Severity {
    /// As messages and settings have it.
    pub fn name(self) -> &'static str {
        ["error", "warning", "hint"][self as usize]
    }
}

/// What users are told of a code.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Topic {
    /// As `allow` comments and settings have it.
    pub name: &'static str,
    /// The severity that it has unless a rule or a setting says otherwise.
    pub severity: Severity,
    /// One sentence on what it means.
    pub summary: &'static str,
}

macro_rules! codes {
    ($($variant:ident $name:literal $severity:ident $summary:literal,)*) => {
        /// The kind of a diagnostic.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Code {
            $(#[doc = $summary] $variant,)*
            /// A rule of the analyses brings its own.
            Rule(&'static Topic),
        }

        impl Code {
            /// All but those of the rules.
            pub const BUILT_IN: &[Code] = &[$(Code::$variant,)*];

            /// What users are told of it.
            pub fn topic(self) -> &'static Topic {
                match self {
                    $(Code::$variant => &Topic { name: $name, severity: Severity::$severity, summary: $summary },)*
                    Code::Rule(topic) => topic,
                }
            }
        }
    };
}

impl Code {
    /// As `allow` comments and settings have it.
    pub fn name(self) -> &'static str {
        self.topic().name
    }

    /// The one that it has unless a rule or a setting says otherwise.
    pub fn severity(self) -> Severity {
        self.topic().severity
    }
}

codes! {
    Syntax "syntax" Error "A statement cannot be read.",
    UnknownInstruction "unknown-instruction" Error "A word is neither an instruction nor a macro.",
    UnknownDirective "unknown-directive" Error "A directive does not exist.",
    UndefinedSymbol "undefined-symbol" Error "The value of a symbol is needed, and nothing defines it.",
    Redefinition "redefinition" Error "A name that can have only one definition gets a second.",
    LateLabel "late-label" Warning "In CLRX, a label comes after its name has meant a symbol of an outer scope.",
    Expression "expression" Error "An expression has no value, or not the kind that is needed.",
    OutOfRange "out-of-range" Error "A value does not fit its field.",
    Macro "macro" Error "A macro, a repeat or a condition is defined, called or closed wrongly.",
    Include "include" Error "A file cannot be found or read.",
    HiddenInclude "hidden-include" Warning "A file in the working folder is read in place of another of its name.",
    Section "section" Error "A section is declared wrongly, or cannot hold what is put in it.",
    Limit "limit" Error "The source runs past a limit on nesting, steps or size.",
    UserError "user-error" Error "The source reached an `.error` or `.err` directive.",
    UserWarning "user-warning" Warning "The source reached a `.warning` directive.",
    Operand "operand" Error "An instruction cannot take these operands or modifiers.",
    Unsupported "unsupported" Error "The target lacks an instruction or a feature.",
    InexactLiteral "inexact-literal" Warning "A 64-bit float loses its low half, as a literal holds only 32 bits.",
    ChangedConstant "changed-constant" Warning "In HSAIL, a constant is stored as another value than the one written.",
    Declaration "declaration" Error "In HSAIL, a declaration or a statement breaks a rule of its segment or its place.",
    Target "target" Error "The target is missing, unknown or contradicted.",
    OtherWaveSize "other-wave-size" Warning "The code is built for another wave size than the source states.",
    Descriptor "descriptor" Error "A kernel descriptor has a field that is missing, unknown or out of range.",
    Metadata "metadata" Error "The metadata is not valid YAML, or does not match its schema.",
    Relocation "relocation" Error "The output format cannot hold a reference.",
    OutsideText "outside-text" Warning "The code refers to a section that `--format raw` leaves out.",
    LeftOut "left-out" Warning "As in clrxasm, the binary lacks something that the source gives.",
    Allocation "allocation" Error
        "Variables do not fit, or a wait cannot be inserted, or control flow needs a `.cf_*` directive.",
    IncompleteAnalysis "incomplete-analysis" Warning "A rule reached a limit on its work, and left something unchecked.",
    Settings "settings" Error "`gcnls.toml`, a `gcnls:` comment or a compile command is wrong.",
    UnusedSetting "unused-setting" Warning "A `gcnls:` comment, `gcnls.toml` or `-D` says something that has no effect.",
    Preprocessor "preprocessor" Error "The file needs the C preprocessor.",
    PartialListing "partial-listing" Hint "The addresses of a disassembler's listing show that some code is missing.",
    GuessedTarget "guessed-target" Hint "The file states no target, so the editor has inferred one.",
}
