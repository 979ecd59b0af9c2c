//! Which section is the current one.

use foldhash::HashMap;

use super::Emitter;
use crate::prelude::*;
use crate::program::{Section, SectionId};

type Identity = (String, Option<Name>, Option<i64>);

#[derive(Default)]
pub(super) struct Switches {
    /// Sections by name, group and unique number.
    known: HashMap<Identity, SectionId>,
    /// For `.previous`.
    previous: Option<SectionId>,
    /// The current and the previous section at each `.pushsection`.
    stack: Vec<(SectionId, Option<SectionId>)>,
}

impl Emitter {
    pub fn add_section(&mut self, section: Section) -> SectionId {
        self.sections.push(section);
        SectionId::new(self.sections.len() - 1)
    }

    /// The section that has this one's identity, which is this one if it is the first.
    pub(super) fn find_section(&mut self, section: Section) -> SectionId {
        let identity = (section.name.clone(), section.group.map(|(name, _)| name), section.unique);
        let id = self.switches.known.get(&identity).copied().unwrap_or_else(|| self.add_section(section));
        *self.switches.known.entry(identity).or_insert(id)
    }

    pub(super) fn section_called(&self, name: &str) -> Option<SectionId> {
        self.switches.known.get(&(name.to_owned(), None, None)).copied()
    }

    /// Goes on at the end of a section.
    pub fn enter(&self, session: &mut Session, section: SectionId) {
        session.location = Place { section, offset: self.sections[section].bytes.len() as u32 };
    }

    pub fn switch_section(&mut self, session: &mut Session, section: Section) {
        self.switches.previous = Some(session.location.section);
        let section = self.find_section(section);
        self.enter(session, section);
    }

    /// Adds to another section, and comes back.
    pub fn in_section(
        &mut self,
        session: &mut Session,
        section: Section,
        add: impl FnOnce(&mut Self, &mut Session) -> Parsed<()>,
    ) -> Parsed<()> {
        let current = session.location.section;
        let other = self.find_section(section);
        self.enter(session, other);
        let added = add(self, session);
        self.enter(session, current);
        added
    }

    pub fn push_section(&mut self, session: &Session) {
        self.switches.stack.push((session.location.section, self.switches.previous));
    }

    /// `None` if no section was pushed.
    pub fn pop_section(&mut self, session: &mut Session) -> Option<()> {
        let (current, previous) = self.switches.stack.pop()?;
        self.switches.previous = previous;
        self.enter(session, current);
        Some(())
    }

    /// `None` if there is no previous section.
    pub fn return_to_previous(&mut self, session: &mut Session) -> Option<()> {
        let previous = self.switches.previous.replace(session.location.section)?;
        self.enter(session, previous);
        Some(())
    }
}
