//! What a work-group does in LDS.
//!
//! An instruction's [`Shape`] and a sample of its operands give an [`Access`], which has each lane's addresses, and a
//! GPU's [`Banking`] gives that its [`Cycles`]. `survey` follows each kernel's paths once for all the rules:
//!
//! | module | judges |
//! |---|---|
//! | `costs`, `limits`, `alignment` | each access by itself |
//! | `guards` | which arguments must be large for all lanes to be on |
//! | `barriers` | how many barriers each wave passes |
//! | `timeline`, `races` | between which barriers each access can happen, and which of those that can meet share a byte |
//! | `named` | which of those the other barriers put in order after all |

mod access;
mod alignment;
mod banks;
mod barriers;
mod costs;
mod cycles;
mod data;
mod footprint;
mod guards;
mod limits;
mod named;
mod parking;
mod polling;
mod races;
mod scene;
mod shape;
mod survey;
mod tile;
mod timeline;
mod totals;
mod uses;

pub use access::Access;
pub(crate) use alignment::{Misalignment, Penalty};
pub use banks::{Banking, Basis};
pub(crate) use barriers::UnevenBarrier;
pub use cycles::{Conflict, Cycles};
pub(crate) use limits::{Limit, Overrun, capacity, has_dynamic_lds};
pub(crate) use named::is_group_barrier;
pub(crate) use races::{EarlyUse, LateWait, Race};
pub use shape::{Kind, Shape, is_address};
pub(crate) use survey::{Findings, survey};
pub use totals::ConflictTotals;
pub(crate) use totals::totals_of;
