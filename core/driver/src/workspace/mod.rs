//! Many sources at once: who includes what, and what a change to one file does to the others.

mod comparison;
mod graph;
mod includes;
mod index;
mod listing;
mod outline;
mod recognise;
mod role;
mod settings_change;
mod survey;
mod trial;

pub use self::comparison::{Comparison, Faults};
pub use self::graph::{Graph, Includer};
pub use self::includes::Ambiguity;
pub use self::index::{Index, Scan};
pub use self::listing::Reach;
pub use self::outline::is_settings_file;
pub(crate) use self::outline::{included_names, is_named_as_fragment, is_named_as_hsail};
pub use self::recognise::recognise;
pub(crate) use self::recognise::{dialect_by_name, is_gpu_code};
pub use self::role::{Role, has_role, is_named_as_code_object, roles};
pub use self::settings_change::SettingsChange;
pub use self::survey::{Progress, Survey, Unit, Units, Viewpoint};
pub use self::trial::{EditsByFile, Trial};
