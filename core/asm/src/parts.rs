//! The four parts of a pass, and the prelude: what the later modules are written in.

pub(crate) use crate::emit::Emitter;
pub(crate) use crate::eval::{Evaluator, Ident};
pub(crate) use crate::expand::Expander;
pub(crate) use crate::parser::Parser;
pub(crate) use crate::prelude::*;
