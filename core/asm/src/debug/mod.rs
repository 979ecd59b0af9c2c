//! The debug directives, which only record what they say.

mod frames;
mod info;
mod lines;

pub(crate) use frames::Operand as CfiOperand;
pub use info::{CallFrame, Cfi, DebugFile, DebugInfo, FrameSection, LineRow};

use crate::walk::Walk;

#[derive(Default)]
pub(crate) struct Debug {
    info: DebugInfo,
    open_frame: Option<frames::OpenFrame>,
}

impl Walk<'_> {
    pub(crate) fn finish_debug_info(&mut self) {
        let _ = self.reject_open_frame();
        let info = std::mem::take(&mut self.debug.info);
        // A compiler's `.file` and `.loc` describe the code better than the lines of its output do.
        let describes_assembly = self.options.debug && info.files.is_empty();
        self.program.debug = DebugInfo { describes_assembly, ..info };
    }
}
