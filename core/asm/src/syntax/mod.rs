//! Text to lines, statements and tokens. Nothing here knows what a statement means.

mod dump;
mod extent;
mod integer;
mod lexer;
mod names;
mod register;
mod scan;
mod source;
mod statements;

pub use dump::*;
pub use extent::*;
pub use integer::*;
pub use lexer::*;
pub use names::*;
pub(crate) use register::*;
pub(crate) use scan::*;
pub use source::*;
pub use statements::*;
