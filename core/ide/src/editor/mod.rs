//! An editor's questions, answered in plain types from the tokens and steps of a [`Program`].

mod actions;
mod banks;
mod branches;
mod completion;
mod cursor;
mod explain;
mod format;
mod glossary;
mod hints;
mod hover;
mod kernels;
mod layout;
mod line;
mod loops;
mod msb;
mod navigation;
mod operands;
mod outline;
mod pins;
mod profile;
mod registers;
mod rename;
mod resolve;
mod semantic;
mod signature;
pub(crate) mod subject;
#[cfg(test)]
mod tests;
mod values;

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};
use gcnls_asm::{FileId, Name, Program, StepId};
use gcnls_driver::Analysis;

pub use self::actions::Action;
pub use self::banks::BankView;
pub use self::completion::{Completion, CompletionKind, Completions, completions_in_new_file};
pub use self::explain::explain_instruction;
pub use self::format::Indent;
pub use self::hints::{Hint, HintKinds};
pub(crate) use self::hover::counted;
pub use self::hover::{Hover, Paragraph};
pub use self::kernels::{KernelSummary, Pressure};
use self::layout::Layout;
pub use self::loops::{LoopSummary, NoTimeline, Timeline};
pub use self::navigation::{Highlight, Link, Usage};
pub use self::outline::{Fold, Item, ItemKind};
pub use self::profile::{ProfileSummary, ProfiledLine};
pub use self::rename::Refusal;
pub use self::semantic::{Class, Classified};
pub use self::signature::{Signature, Signatures};
pub use self::subject::Subject;

/// Answers for the document of an analysis. A fragment is seen as part of its includer.
pub struct Editor<'a> {
    analysis: &'a Analysis,
    program: &'a Program,
    file: FileId,
    macro_names: HashSet<Name>,
    parameter_names: HashSet<Name>,
    /// Counts as a symbol though nothing that ran defines it, as it is one in another source of the same file.
    presumed_symbol: Option<Name>,
    /// These have an entry for each source, made when it is first needed.
    layouts: Vec<OnceCell<Layout>>,
    first_steps: Vec<OnceCell<FirstSteps>>,
}

/// The first time that each statement of a file ran.
struct FirstSteps {
    of_lines: Vec<Option<StepId>>,
    /// By line and part, for the statements after a `;`.
    of_later_parts: HashMap<(u32, u32), StepId>,
}

impl<'a> Editor<'a> {
    /// `None` if the document is not AMD GPU code.
    pub fn new(analysis: &'a Analysis) -> Option<Self> {
        let program = analysis.program()?;
        let file = analysis.file()?;
        let parameters = program.macros.iter().flat_map(|found| &found.parameters);
        Some(Self {
            analysis,
            program,
            file,
            macro_names: program.macros.iter().map(|found| found.name).collect(),
            parameter_names: parameters.map(|parameter| parameter.name).collect(),
            presumed_symbol: None,
            layouts: program.sources.iter().map(|_| OnceCell::new()).collect(),
            first_steps: program.sources.iter().map(|_| OnceCell::new()).collect(),
        })
    }

    fn files(&self) -> impl Iterator<Item = FileId> + use<> {
        (0..self.program.sources.len()).map(FileId::new)
    }

    fn layout(&self, file: FileId) -> &Layout {
        self.layouts[file.index()].get_or_init(|| Layout::new(self.lines(file)))
    }

    fn first_steps(&self, file: FileId) -> &FirstSteps {
        self.first_steps[file.index()].get_or_init(|| {
            let mut of_lines = vec![None; self.program.sources[file].lines.len()];
            let mut of_later_parts = HashMap::default();
            for (index, step) in self.program.steps.iter().enumerate().filter(|(_, step)| step.file == file) {
                of_lines[step.line as usize].get_or_insert(StepId::new(index));
                if step.part > 0 {
                    of_later_parts.entry((step.line, step.part)).or_insert(StepId::new(index));
                }
            }
            FirstSteps { of_lines, of_later_parts }
        })
    }
}
