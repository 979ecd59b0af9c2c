//! Assembly text to a [`Program`]: lexing, macros, conditionals, symbols and operands.

mod diagnostic;
mod expression;
mod id;
mod interner;
mod lexer;
mod program;
mod section;
mod source;
mod statements;
mod symbols;

pub use diagnostic::{Code, Diagnostic, Edit, Fix, Severity, Span, excerpt, nearest};
pub use interner::{Name, Names};
pub use lexer::{Kind, Token};
pub use program::*;
pub use section::{Place, Relocation, RelocationKind, RelocationTarget, Section, SectionId};
pub use source::{FileId, Files, Line, Source};
pub use statements::{StatementId, Statements};
pub use symbols::{Attributes, Definition, DefinitionId, Meaning, Symbol, Symbols};
