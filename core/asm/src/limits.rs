//! Where a runaway source is stopped. `docs/dialects.md` states these figures.

/// Macro calls, repeats and includes inside one another.
pub const EXPANSION_DEPTH: usize = 256;
/// Lines that the pass visits, in every expansion, whether a condition skips them or not.
pub const LINES: usize = 8_000_000;
/// Bytes of the statements that macros, repeats and includes give, each time that they run.
pub const TEXT_BYTES: usize = 64 << 20;
/// Bytes of one statement once a macro's arguments are in it.
pub const STATEMENT_BYTES: usize = 1 << 20;
/// Distinct identifiers.
pub const NAMES: usize = 8_000_000;
/// Bytes of all sections together.
pub const OUTPUT_BYTES: usize = 256 << 20;
/// Parentheses and operators inside one another.
pub const EXPRESSION_DEPTH: usize = 256;
/// Errors, after which the rest of the source is not read.
pub const ERRORS: usize = 100_000;
/// Unknown symbols, and unknown macros, for which the source is searched for a similar name.
pub const SPELLINGS: usize = 100;
/// Passes that sizes which depend on later labels may take to settle.
pub const PASSES: usize = 16;
/// Elements of all register variables together.
pub const ELEMENTS: usize = 4_000_000;
/// Parameters of one macro.
pub const PARAMETERS: usize = 1024;
