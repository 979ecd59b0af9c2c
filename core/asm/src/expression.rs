//! Expressions.

use crate::id::id;

id!(ExpressionId);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Constant(i64),
    Deferred(ExpressionId),
}

impl Value {
    pub fn constant(self) -> Option<i64> {
        match self {
            Value::Constant(number) => Some(number),
            Value::Deferred(_) => None,
        }
    }
}
