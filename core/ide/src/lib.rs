//! Settings, the pipeline, and answers for editors in plain types.

mod analysis;
pub mod editor;
mod explain;
mod files;
mod fix;
mod guess;
mod identity;
mod includes;
mod locate;
pub mod mend;
mod missing;
mod output;
mod preprocessor;
mod report;
mod settings;
mod verdict;
mod walker;

pub use analysis::{Analysis, Cancelled, Context, Mode};
pub use explain::{codes, explain, rules_page};
pub use files::{Disk, line_starts, normalize, read_text};
pub use fix::apply;
pub use gcnls_asm::{Code, Files, Program, Severity};
pub use gcnls_asm::{ExpansionKind, InstructionId, excerpt};
pub use gcnls_flow::{Counts, KernelReport, Limit, report};
pub use gcnls_isa::Target;
pub use gcnls_object::Format;
pub use identity::FileIdentity;
pub use output::{Output, OutputError, Outputs, Revision, Saved, adopt};
pub use report::{Finding, Location, Position, QuickFix, Related, Report, TextEdit};
pub use settings::{Flags, Settings, recognise_dialect, schema};
