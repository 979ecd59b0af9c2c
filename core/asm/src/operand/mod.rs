//! The LLVM dialect's operand syntax.

use gcnls_isa::{Encoded, Mnemonic, encode};

use crate::diagnostic::{Code, Span};
use crate::expression::Value;
use crate::walk::{Parsed, Walk};

impl Walk<'_> {
    pub(crate) fn encode_instruction(&mut self, mnemonic: Mnemonic, span: Span) -> Parsed<(Encoded, Option<(Value, Span)>)> {
        self.end()?;
        let encoded = encode(&self.program.target, mnemonic, &[]);
        Ok((encoded.map_err(|error| self.fail(Code::Operand, span, error.message))?, None))
    }
}
