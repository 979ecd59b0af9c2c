//! The debug directives, which only record what they say.

mod frames;
mod lines;

pub(crate) use frames::CfiOperand;
use frames::OpenFrame;

use crate::program::DebugInfo;
use crate::session::Session;

#[derive(Default)]
pub(crate) struct Debug {
    info: DebugInfo,
    open_frame: Option<OpenFrame>,
}

impl Debug {
    pub fn finish(mut self, session: &mut Session) -> DebugInfo {
        let _ = self.reject_open_frame(session);
        // A compiler's `.file` and `.loc` describe the code better than the lines of its output do.
        let describes_assembly = session.options.debug && self.info.files.is_empty();
        DebugInfo { describes_assembly, ..self.info }
    }
}
