//! The structures that describe a kernel to the runtime, and what differs between code object versions.

mod bits;
mod descriptor;
mod field;
mod header;
mod launch;
mod version;

pub use bits::*;
pub use descriptor::*;
pub use field::*;
pub use header::*;
pub use launch::*;
pub use version::*;
