//! Which section a directive means, which depends on the container and on the current kernel.

use foldhash::HashMap;
use object::elf::*;

use super::Container::{self, Amd, AmdCl2, Gallium, Raw, Rocm};
use super::kernel::Block;
use super::{Clrx, Owner, Part, Role};
use crate::directives::{alignment, origin, section_attributes, section_name};
use crate::parts::*;
use crate::program::{Section, SectionId};

#[derive(Default)]
pub(super) struct Sections {
    pub owner: Owner,
    /// In a kernel of `.gallium`, the block that is open.
    pub block: Option<Block>,
    /// The section that each owner was left in.
    last: HashMap<Owner, SectionId>,
    extras: HashMap<(String, Owner), SectionId>,
}

/// The name of the sections that `.offset` opens.
const COUNTER: &str = ".offset";

impl Part {
    fn section(self) -> Section {
        let (name, kind, flags) = match self {
            Part::Code => (".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR),
            Part::GlobalData => (".rodata", SHT_PROGBITS, SHF_ALLOC),
            Part::WritableData => (".data", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE),
            Part::ZeroedData => (".bss", SHT_NOBITS, SHF_ALLOC | SHF_WRITE),
            Part::Got => (".got", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE),
            Part::Config => (".config", SHT_NULL, 0),
            Part::Comment => (".comment", SHT_PROGBITS, 0),
            Part::SamplerInit => (".samplerinit", SHT_PROGBITS, 0),
            Part::ControlDirective => (".control_directive", SHT_PROGBITS, 0),
            Part::Metadata => (".metadata", SHT_PROGBITS, 0),
            Part::IsaMetadata => (".isametadata", SHT_PROGBITS, 0),
            Part::Setup => (".setup", SHT_PROGBITS, 0),
            Part::Stub => (".stub", SHT_PROGBITS, 0),
            Part::Header => (".header", SHT_PROGBITS, 0),
            Part::Note(_) => (".calnote", SHT_PROGBITS, 0),
            Part::Scratch => (".scratchsym", SHT_NOBITS, 0),
        };
        Section { name: name.into(), kind, flags, ..Section::default() }
    }
}

impl Clrx {
    /// Until a container is chosen, code goes to `.text`, as a fragment needs it to.
    pub fn open_first_section(&mut self, session: &mut Session, out: &mut Emitter, is_chosen: bool) {
        self.binary.parts.clear();
        self.binary.parts.insert((Part::Code, None), SectionId::TEXT);
        let starts_with_data = is_chosen && matches!(self.binary.container, Amd | AmdCl2);
        let section =
            self.part(session, out, (if starts_with_data { Part::GlobalData } else { Part::Code }, None));
        self.enter_section(session, out, Owner::Main, section);
    }

    /// The section of a part, which is made if it is the first use.
    pub fn part(&mut self, session: &mut Session, out: &mut Emitter, role: Role) -> SectionId {
        let (part, kernel) = role;
        self.binary.section(part, kernel).unwrap_or_else(|| {
            let section = part.section();
            let has_addresses = matches!(part, Part::Code | Part::Scratch)
                || section.flags & SHF_ALLOC != 0
                    && matches!(self.binary.container, Rocm | AmdCl2)
                    && !self.binary.numbers_data;
            let id = add_section(session, out, section, (!has_addresses).then_some(0));
            self.binary.parts.insert(role, id);
            id
        })
    }

    fn enter_section(&mut self, session: &mut Session, out: &Emitter, owner: Owner, section: SectionId) {
        if !is_counting(session, out) {
            self.sections.last.insert(self.sections.owner, session.location.section);
        }
        self.sections.owner = owner;
        self.sections.block = None;
        out.enter(session, section);
    }

    /// Goes back to the section that `owner` was left in, or else to `first`.
    pub(super) fn resume(&mut self, session: &mut Session, out: &mut Emitter, owner: Owner, first: Role) {
        self.enter_section(session, out, self.sections.owner, session.location.section);
        let section =
            self.sections.last.get(&owner).copied().unwrap_or_else(|| self.part(session, out, first));
        self.enter_section(session, out, owner, section);
    }

    /// `.main` or `.inner`.
    pub fn leave_kernel(&mut self, parser: &mut Parser, out: &mut Emitter, for_inner: bool) -> Parsed<()> {
        if for_inner {
            self.only_in(parser, &[AmdCl2])?;
        }
        let owner = if for_inner { Owner::Inner } else { Owner::Main };
        self.resume(parser, out, owner, (Part::GlobalData, None));
        Ok(())
    }

    pub fn require_inner_binary(&self, parser: &mut Parser) -> Parsed<()> {
        let binary = &self.binary;
        if binary.container != AmdCl2 || binary.has_inner_binary() {
            return Ok(());
        }
        let complaint =
            format!("needs a `.driver_version` of 191205 or later, and it is {}", binary.driver_version);
        Err(parser.refuse_directive(Code::Section, &complaint))
    }

    pub fn open_global(
        &mut self,
        parser: &mut Parser,
        out: &mut Emitter,
        part: Part,
        containers: &[Container],
    ) -> Parsed<()> {
        let owner =
            if self.only_in(parser, containers)?.container == AmdCl2 { Owner::Inner } else { Owner::Main };
        let section = self.part(parser, out, (part, None));
        self.enter_section(parser, out, owner, section);
        self.require_inner_binary(parser)
    }

    pub fn current_kernel(&mut self, parser: &mut Parser) -> Parsed<usize> {
        let Owner::Kernel(kernel) = self.sections.owner else {
            let complaint = "belongs to a kernel; put `.kernel` and its name before this";
            return Err(parser.refuse_directive(Code::Section, complaint));
        };
        Ok(kernel)
    }

    /// Whether the current section is the one with a kernel's configuration.
    pub fn is_in_config(&self, session: &Session) -> bool {
        let Owner::Kernel(kernel) = self.sections.owner else { return false };
        self.binary.section(Part::Config, Some(kernel)) == Some(session.location.section)
    }

    /// Opens a part of the current kernel.
    pub fn open_own(
        &mut self,
        parser: &mut Parser,
        out: &mut Emitter,
        part: Part,
        containers: &[Container],
    ) -> Parsed<()> {
        self.only_in(parser, containers)?;
        let kernel = self.current_kernel(parser)?;
        let section = self.part(parser, out, (part, Some(kernel)));
        self.enter_section(parser, out, Owner::Kernel(kernel), section);
        Ok(())
    }

    pub fn open_metadata(&mut self, parser: &mut Parser, out: &mut Emitter) -> Parsed<()> {
        match self.binary.container {
            Rocm => self.open_global(parser, out, Part::Metadata, &[Rocm]),
            Amd => self.open_spelt_part(parser, out, Part::Metadata),
            _ => self.open_own(parser, out, Part::Metadata, &[Amd, AmdCl2, Rocm]),
        }
    }

    /// `.section name[, "flags"[, @type]] [align=number]`, or a directive that is a section's name.
    pub fn named_section(
        &mut self,
        parser: &mut Parser,
        eval: &mut Evaluator,
        out: &mut Emitter,
        has_operands: bool,
    ) -> Parsed<()> {
        let name = if has_operands { section_name(parser)? } else { parser.head_text().to_ascii_lowercase() };
        let mut section = Section { name, kind: SHT_PROGBITS, ..Section::default() };
        if has_operands && parser.eat(Kind::Comma) {
            section_attributes(parser, eval, &mut section)?;
        }
        let binary = &self.binary;
        let in_kernel = matches!(self.sections.owner, Owner::Kernel(_));
        match (section.name.as_str(), binary.container) {
            (".text", _) if binary.separates_code() && (in_kernel || !binary.kernels.is_empty()) => {
                self.open_own(parser, out, Part::Code, &[Amd, AmdCl2])
            }
            (".text", AmdCl2) if binary.shares_code => self.open_global(parser, out, Part::Code, &[AmdCl2]),
            (".text", _) => {
                self.enter_section(parser, out, Owner::Main, SectionId::TEXT);
                Ok(())
            }
            (name, Raw) => Err(parser.fail_at_head(
                Code::Section,
                format!("raw code has only `.text`, and no `{}`", excerpt(name)),
            )),
            (".rodata", container @ (Rocm | Gallium | AmdCl2)) => {
                self.open_global(parser, out, Part::GlobalData, &[container])
            }
            (".data", Amd) => self.open_own(parser, out, Part::WritableData, &[Amd]),
            (".data", AmdCl2) => self.open_global(parser, out, Part::WritableData, &[AmdCl2]),
            (".bss", AmdCl2) => self.open_global(parser, out, Part::ZeroedData, &[AmdCl2]),
            (".comment", Rocm | Gallium) => self.open_global(parser, out, Part::Comment, &[Rocm, Gallium]),
            _ => self.open_extra(parser, out, section),
        }?;
        self.section_alignment(parser, eval)
    }

    fn open_extra(&mut self, parser: &mut Parser, out: &mut Emitter, section: Section) -> Parsed<()> {
        let is_inner = self.binary.container == AmdCl2 && self.sections.owner != Owner::Main;
        let file = match self.binary.container {
            Amd => self.sections.owner,
            _ if is_inner => Owner::Inner,
            _ => Owner::Main,
        };
        let key = (section.name.clone(), file);
        let id = self.sections.extras.get(&key).copied().unwrap_or_else(|| {
            let id = add_section(parser, out, section, Some(0));
            self.binary.extra_sections.push((id, file));
            *self.sections.extras.entry(key).or_insert(id)
        });
        let owner = if self.binary.separates_code() || is_inner { self.sections.owner } else { Owner::Main };
        self.enter_section(parser, out, owner, id);
        if is_inner { self.require_inner_binary(parser) } else { Ok(()) }
    }

    /// Only `align=` gives a section its alignment; `.align` just pads.
    pub fn section_alignment(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        if parser.eat_word("align") {
            parser.expect(Kind::Equal, "`=`")?;
            let alignment = alignment(parser, eval)?;
            self.binary.alignments.insert(parser.location.section, alignment);
        }
        Ok(())
    }

    /// `.nosectdiffs` makes the labels of the global data plain numbers.
    pub fn number_global_data(&mut self, parser: &mut Parser) -> Parsed<()> {
        self.only_in(parser, &[Rocm])?.numbers_data = true;
        if let Some(section) = self.binary.section(Part::GlobalData, None) {
            parser.set_origin(section, 0);
        }
        Ok(())
    }

    pub fn count_from(&mut self, session: &mut Session, out: &mut Emitter, offset: i64) -> Parsed<()> {
        // The section starts at a round number, so that `.align` works.
        let padding = offset & 0xff;
        let section = Section { name: COUNTER.into(), kind: SHT_NOBITS, ..Section::default() };
        let section = add_section(session, out, section, Some(offset - padding));
        self.enter_section(session, out, self.sections.owner, section);
        out.emit_repeated(session, &[0], padding as u64)
    }

    /// `.org`, or an assignment to `.`.
    pub fn move_origin(
        &mut self,
        parser: &mut Parser,
        eval: &mut Evaluator,
        out: &mut Emitter,
    ) -> Parsed<()> {
        match is_counting(parser, out) {
            true => eval.absolute(parser).and_then(|offset| self.count_from(parser, out, offset)),
            false => origin(parser, eval, out),
        }
    }
}

/// Whether `.offset` is in force, under which labels count bytes that are never written.
pub fn is_counting(session: &Session, out: &Emitter) -> bool {
    out.current(session).name == COUNTER
}

/// With an `origin`, the section's labels are plain numbers that count from there.
fn add_section(session: &mut Session, out: &mut Emitter, section: Section, origin: Option<i64>) -> SectionId {
    let id = out.add_section(section);
    if let Some(origin) = origin {
        session.set_origin(id, origin);
    }
    id
}
