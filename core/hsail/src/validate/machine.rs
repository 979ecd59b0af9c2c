//! What the module's header and extensions allow.

use foldhash::HashSet;
use gcnls_source::{Code, nearest};

use crate::module::{Module, Span, Spanned, Statement};
use crate::types::Type;
use crate::words::{MachineModel, Profile};
use crate::{Checked, Problems, problem};

pub(super) struct Machine {
    /// Unknown without a header. What depends on it is then not checked.
    pub model: Option<MachineModel>,
    pub base_profile: bool,
    /// The extensions that the module names, and those that the user has been told to name.
    extensions: HashSet<Vec<u8>>,
    /// Whether an `extension` directive could not be read, so that it may name any.
    has_unread_extension: bool,
}

impl Machine {
    pub fn of(module: &Module) -> Self {
        let extension = |statement: &Spanned<Statement>| match &statement.node {
            Statement::Extension(name) => Some(name.clone()),
            _ => None,
        };
        let is_unread_extension = |statement: &Spanned<Statement>| match &statement.node {
            Statement::Damaged(words) => words.first().is_some_and(|first| {
                first.node == "extension" || nearest(&first.node, ["extension"]).is_some()
            }),
            _ => false,
        };
        Self {
            has_unread_extension: module.statements.iter().any(is_unread_extension),
            model: module.header().map(|header| header.model),
            base_profile: module.header().is_some_and(|header| header.profile == Profile::Base),
            extensions: module.statements.iter().filter_map(extension).collect(),
        }
    }

    /// A missing extension is one mistake, so only the first use is reported.
    pub fn need(&mut self, extension: &str, span: Span, problems: &mut Problems) {
        if !self.has_unread_extension && !self.extensions.contains(extension.as_bytes()) {
            self.extensions.insert(extension.into());
            let message = format!("this needs `extension \"{extension}\";` after the `module` directive");
            problems.report(*problem(Code::Unsupported, span, message));
        }
    }

    pub fn check_type(&mut self, used: Type, span: Span, problems: &mut Problems) -> Checked {
        if used.element().is_image_or_sampler() {
            self.need("IMAGE", span, problems);
        }
        let message = match (used.lane(), self.model) {
            (Type::F64, _) if self.base_profile => format!("the `$base` profile has no {}", used.element()),
            (Type::SIG32, Some(MachineModel::Large)) => {
                "a signal is sig64 in the `$large` machine model".into()
            }
            (Type::SIG64, Some(MachineModel::Small)) => {
                "a signal is sig32 in the `$small` machine model".into()
            }
            _ => return Ok(()),
        };
        Err(problem(Code::Unsupported, span, message))
    }
}
