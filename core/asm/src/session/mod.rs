//! What all parts of one pass share: the settings, the position in the source and in the output, and the diagnostics.

mod budget;
mod reporting;

use budget::Budget;
pub(crate) use budget::Work;
use gcnls_isa::Target;
use gcnls_source::{Files, excerpt};
use reporting::Reports;
pub(crate) use reporting::Spellings;

use crate::abi::CodeObjectVersion;
use crate::dialect::Quirks;
use crate::program::clrx::Modes;
use crate::program::{ExpansionId, Listing, Options, Place, SectionId, Span, Step, StepId, Trace};
use crate::syntax::{FileId, Name, StatementId};

/// The statement cannot go on, and the reason is reported already.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Failed;

pub(crate) type Parsed<T> = Result<T, Failed>;

pub(crate) struct Session<'a> {
    pub options: &'a Options,
    pub files: &'a dyn Files,
    pub quirks: &'static Quirks,
    /// The default one while the source has no target; see [`Session::require_target`].
    pub target: Target,
    pub has_target: bool,
    pub target_stated_at: Option<Span>,
    pub version: CodeObjectVersion,
    /// The quirks that a source can switch on and off.
    pub modes: Modes,
    pub altmacro: bool,
    pub trace: Trace,
    /// The statement that is running. The parser sets it.
    pub step: StepId,
    /// The innermost macro call, repeat or include under way. The expander sets it.
    pub expansion: Option<ExpansionId>,
    /// The location counter, `.`. The emitter sets it.
    pub location: Place,
    /// By section, the number of its first byte, if its labels are plain numbers.
    origins: Vec<Option<i64>>,
    pub listing: Option<Listing>,
    pub reports: Reports,
    pub budget: Budget,
}

impl<'a> Session<'a> {
    pub fn new(
        trace: Trace,
        files: &'a dyn Files,
        options: &'a Options,
        target: Option<Target>,
        version: CodeObjectVersion,
    ) -> Self {
        Session {
            options,
            files,
            quirks: options.dialect.quirks(),
            target: target.unwrap_or_default(),
            has_target: target.is_some(),
            target_stated_at: None,
            version,
            modes: Modes::default(),
            altmacro: false,
            trace,
            origins: Vec::new(),
            step: StepId::default(),
            expansion: None,
            location: Place::default(),
            listing: options.listing.then(Listing::default),
            reports: Reports::default(),
            budget: Budget::default(),
        }
    }

    /// Adds a step to the trace.
    #[inline(always)]
    pub fn record(&mut self, statement: StatementId, file: FileId, line: u32, part: u32) -> StepId {
        self.trace.steps.push(Step { statement, file, line, part, expansion: self.expansion });
        StepId::new(self.trace.steps.len() - 1)
    }

    /// Changes the target from here on.
    pub fn switch_target(&mut self, target: Target) {
        self.target = target;
        self.has_target = true;
    }

    /// The number at which a section starts, if its labels are plain numbers.
    #[inline]
    pub fn origin(&self, section: SectionId) -> Option<i64> {
        *self.origins.get(section.index())?
    }

    pub fn set_origin(&mut self, section: SectionId, origin: i64) {
        self.origins.resize(self.origins.len().max(section.index() + 1), None);
        self.origins[section.index()] = Some(origin);
    }

    pub fn statement_span(&self) -> Span {
        self.trace.span(self.step)
    }

    /// A span for a message about a line that did not run.
    pub fn line_span(&mut self, file: FileId, line: usize) -> Span {
        let whole = self.trace.sources[file].lines[line].statement;
        let statement = self.trace.statements.parts(whole).map_or(whole, |parts| parts[0].1);
        let step = self.record(statement, file, line as u32, 0);
        self.trace.span(step)
    }

    /// A name as it appears in a message.
    pub fn quote(&self, name: Name) -> String {
        excerpt(&self.trace.names.as_written(name))
    }

    /// Has the listing, if one is kept, show `text` in place of `span`.
    pub fn list_as(&mut self, span: Span, text: impl FnOnce(&Trace) -> String) {
        if let Some(listing) = &mut self.listing {
            listing.replace(span, text(&self.trace));
        }
    }

    /// Leaves the statement that starts with `head` out of the listing.
    pub fn unlist(&mut self, head: Span) {
        if let Some(listing) = &mut self.listing {
            listing.replace(head.to(self.trace.span(head.step)), String::new());
        }
    }
}
