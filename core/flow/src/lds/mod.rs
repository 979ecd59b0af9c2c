//! What a work-group does in LDS: each lane's addresses, and the cycles that the banks take to serve them.

mod access;
mod banks;
mod cycles;
mod shape;

pub use access::Access;
pub use banks::{Banking, Basis};
pub use cycles::{Conflict, Cycles};
pub use shape::{Kind, Shape, is_address};
