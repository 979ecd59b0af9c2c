//! The instruction trace of `rocprofv3 --att`, laid over a program.
//!
//! A [`Profile`] knows no source. Its [`Overlay`] is worked out afresh for each program, so an edit cannot leave a
//! figure on the wrong line.

mod code;
mod matching;
mod overlay;
mod search;
mod table;

use std::ops::AddAssign;

use serde::Serialize;

use self::matching::Group;
pub use self::overlay::{LineFigures, MeasuredLoop, Overlay, SourceLine};
pub use self::table::ProfileError;

/// The rows of a trace, kernel by kernel.
pub struct Profile {
    groups: Vec<Group>,
}

impl Profile {
    /// Reads the text of a CSV file.
    pub fn parse(text: &str) -> Result<Self, ProfileError> {
        Ok(Self { groups: matching::groups(table::rows(text)?) })
    }
}

/// Sums over all traced waves. All but the hits are cycles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Figures {
    /// How often it ran.
    pub hits: u64,
    /// The stall, and the time to issue it or, from GFX10 on, to run it.
    pub latency: u64,
    /// While its unit could not take it, or it waited.
    pub stall: u64,
    /// Between the end of the instruction before it and its own start.
    pub idle: u64,
}

impl AddAssign for Figures {
    fn add_assign(&mut self, other: Self) {
        self.hits = self.hits.saturating_add(other.hits);
        self.latency = self.latency.saturating_add(other.latency);
        self.stall = self.stall.saturating_add(other.stall);
        self.idle = self.idle.saturating_add(other.idle);
    }
}
