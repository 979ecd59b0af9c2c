//! What the module's header and extensions allow.

use gcnls_source::Code;

use crate::module::{Module, Span, Statement};
use crate::types::Type;
use crate::words::{MachineModel, Profile};
use crate::{Checked, Problems, problem};

pub(super) struct Machine {
    /// Unknown without a header. What depends on it is then not checked.
    pub model: Option<MachineModel>,
    pub base_profile: bool,
    /// Whether images may be used, or the user has been told that they may not.
    images: bool,
}

impl Machine {
    pub fn of(module: &Module) -> Self {
        let is_images =
            |statement: &Statement| matches!(statement, Statement::Extension(name) if name == b"IMAGE");
        Self {
            model: module.header().map(|header| header.model),
            base_profile: module.header().is_some_and(|header| header.profile == Profile::Base),
            images: module.statements.iter().any(|statement| is_images(&statement.node)),
        }
    }

    /// A missing extension is one mistake, so only the first use is reported.
    pub fn need_images(&mut self, span: Span, problems: &mut Problems) {
        if !std::mem::replace(&mut self.images, true) {
            let message = "images and samplers need `extension \"IMAGE\";` after the `module` directive";
            problems.report(*problem(Code::Unsupported, span, message));
        }
    }

    pub fn check_type(&mut self, used: Type, span: Span, problems: &mut Problems) -> Checked {
        if used.element().is_image_or_sampler() {
            self.need_images(span, problems);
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
