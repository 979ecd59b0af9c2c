//! `.amdgcn_target` and `.amdhsa_code_object_version`, and all else that states a setting of the whole source.

use gcnls_isa::{Family, Target, Wave};

use super::Hsa;
use crate::abi::CodeObjectVersion;
use crate::parts::*;
use crate::program::Options;

const DEFAULT_VERSION: u8 = 6;

/// What a source states of itself.
#[derive(Clone, Copy, Default)]
pub(crate) struct Settings {
    pub(super) target: Option<Target>,
    pub wave: Option<Wave>,
    pub(super) version: Option<u8>,
}

impl Settings {
    pub fn target(&self, options: &Options) -> Option<Target> {
        let target = self.target.or(options.target)?;
        let stated = self.wave.filter(|_| target.family() >= Family::Gfx10);
        let wave = options.wave.or(stated).unwrap_or(target.processor.default_wave());
        Some(Target { wave, true16: options.true16, ..target })
    }

    pub fn version(&self, options: &Options) -> CodeObjectVersion {
        CodeObjectVersion(self.version.or(options.code_object_version).unwrap_or(DEFAULT_VERSION))
    }
}

impl Hsa {
    pub fn target_directive(&mut self, parser: &mut Parser) -> Parsed<()> {
        let (text, span) = parser.spanned(Parser::text_string)?;
        let version = parser.version;
        let current = parser.target;
        let target = match version.read_target(&text) {
            // The older spellings leave modes out, and so cannot contradict them.
            _ if parser.options.target.is_some() && text == version.spell(current) => current,
            Some(Ok(target)) => target,
            Some(Err(error)) => return Err(parser.fail(Code::Target, span, error.to_string())),
            None => {
                let text = excerpt(&text);
                let message =
                    format!("`{text}` is not an AMD HSA target, such as `amdgcn-amd-amdhsa--gfx90a`");
                return Err(parser.fail(Code::Target, span, message));
            }
        };
        self.state_target(parser, target, span)
    }

    pub fn version_directive(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        let first = parser.peek();
        let (oldest, newest) = CodeObjectVersion::SUPPORTED.into_inner();
        let version = eval.absolute_in(parser, oldest.into()..=newest.into(), "the code object version")?;
        let span = parser.span_from(first);
        self.require_version(parser, version as u8, span)
    }

    pub(super) fn require_version(&mut self, session: &mut Session, version: u8, span: Span) -> Parsed<()> {
        let current = session.version.0;
        if self.version_stated_at.is_some() && version != current {
            let message =
                format!("this belongs to code object version {version}, but the source is version {current}");
            return Err(self.refuse_version(session, span, message));
        }
        self.version_stated_at.get_or_insert(span);
        if self.assumed.version.is_none() && version != current {
            self.found.version = Some(version);
            self.restart(session);
        }
        session.version.0 = version;
        if session.budget.is_running() { Ok(()) } else { Err(Failed) }
    }

    /// Refuses the current directive in version 2, which has `instead`.
    pub(super) fn require_v3(&self, session: &mut Session, head: Span, instead: &str) -> Parsed<()> {
        if !session.version.is_v2() {
            return Ok(());
        }
        let message = format!("this needs code object version 3 or later; version 2 has `{instead}`");
        Err(self.refuse_version(session, head, message))
    }

    fn refuse_version(&self, session: &mut Session, span: Span, message: String) -> Failed {
        let mut diagnostic = Diagnostic::new(Code::Target, span, message);
        diagnostic
            .notes
            .extend(self.version_stated_at.map(|at| (at, "the version follows from this".into())));
        session.report(diagnostic)
    }

    /// Gives up this pass for one that starts from what the source has just stated.
    pub fn restart(&mut self, session: &mut Session) {
        self.found.wave = self.assumed.wave;
        session.budget.abandon();
    }

    pub(super) fn state_target(&mut self, session: &mut Session, stated: Target, span: Span) -> Parsed<()> {
        let id = |target: Target| (target.processor, target.xnack, target.sramecc);
        let same = |known: Target| id(known) == id(stated);
        if let Some(earlier) = session.target_stated_at {
            if same(session.target) {
                return Ok(());
            }
            let message = format!("this states {stated}, but the target is {} already", session.target);
            return Err(session
                .report(Diagnostic::new(Code::Target, span, message).with_note(earlier, "stated here")));
        }
        // A mode that the command line leaves open does not contradict the source.
        let agrees = |given: &Target| {
            let modes = [(given.xnack, stated.xnack), (given.sramecc, stated.sramecc)];
            given.processor == stated.processor
                && modes.iter().all(|&(given, stated)| given.or(stated) == stated)
        };
        if let Some(given) =
            session.options.target.filter(|given| session.options.target_is_fixed && !agrees(given))
        {
            let message =
                format!("this states {stated}, but the command line asks for {given}; make them agree");
            return Err(session.fail(Code::Target, span, message));
        }
        session.target_stated_at = Some(span);
        let has_new_triple =
            stated.has_new_triple || session.options.target.is_some_and(|given| given.has_new_triple);
        self.found.target = Some(Target { has_new_triple, ..stated });
        let current = session.target;
        if !session.has_target || !same(current) || current.has_new_triple != has_new_triple {
            self.restart(session);
        }
        Ok(())
    }

    /// The first statement of the wave size counts.
    pub(super) fn state_wave(&mut self, wave: Wave, span: Span) {
        self.found.wave.get_or_insert(wave);
        self.wave_stated_at.get_or_insert(span);
    }
}
