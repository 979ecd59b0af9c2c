//! Settings, the pipeline, and answers for editors in plain types.

mod analysis;
pub mod editor;
mod explain;
mod files;
mod fix;
mod guess;
mod identity;
mod index;
mod locate;
pub mod mend;
mod missing;
mod output;
mod preprocessor;
mod recognise;
mod report;
mod settings;
mod survey;
mod verdict;
mod walker;

pub use analysis::{Analysis, Build, Cancelled, Context, Mode, Obstacle};
pub use explain::{codes, explain, rules_page};
pub use files::{Disk, line_starts, normalize, read_text};
pub use fix::apply;
pub use gcnls_asm::Dialect;
pub use gcnls_asm::{Code, Files, Program, Severity};
pub use gcnls_asm::{ExpansionKind, InstructionId, excerpt};
pub use gcnls_flow::{Counts, KernelReport, Limit, report};
pub use gcnls_isa::Target;
pub use gcnls_object::Format;
pub use identity::{FileIdentity, real_path};
pub use index::{Graph, Includer, Index, Reach, Scan, Stamp, is_settings_file};
pub use output::{Output, OutputError, Outputs, Revision, adopt, cache_folder};
pub use recognise::recognise;
pub use report::{Finding, Location, Position, QuickFix, Related, Report, TextEdit};
pub use settings::{
    Flags, Settings, is_project_file, project_completions, project_hover, recognise_dialect, schema,
};
pub use survey::{Comparison, Faults, Progress, SettingsChange, Survey};
