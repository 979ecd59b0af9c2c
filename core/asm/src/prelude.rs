//! The names that all code which reads statements and reports mistakes needs.

pub(crate) use crate::program::{Diagnostic, Place, Span};
pub(crate) use crate::session::{Failed, Parsed, Session};
pub(crate) use crate::syntax::{Kind, Name, Token};
pub(crate) use gcnls_source::{Code, excerpt, nearest};
