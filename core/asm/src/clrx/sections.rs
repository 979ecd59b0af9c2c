//! Which section a directive means, which depends on the container and on the current kernel.

use foldhash::HashMap;
use object::elf::*;

use super::Container::{self, Amd, AmdCl2, Gallium, Raw, Rocm};
use super::{Part, Role};
use crate::code::Code;
use crate::diagnostic::excerpt;
use crate::lexer::Kind;
use crate::section::{Section, SectionId};
use crate::walk::{Parsed, Walk};

/// Whose directives are being read.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum Owner {
    #[default]
    Main,
    /// The inner binary of `.amdcl2`.
    Inner,
    Kernel(usize),
}

#[derive(Default)]
pub(super) struct Sections {
    pub owner: Owner,
    /// By section, the number of its first byte, if its labels are numbers.
    pub origins: Vec<Option<i64>>,
    /// The section that each owner was left in.
    last: HashMap<Owner, SectionId>,
    extras: HashMap<(String, bool), SectionId>,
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
            Part::Unwritten => (".header", SHT_PROGBITS, 0),
        };
        Section { name: name.into(), kind, flags, ..Section::default() }
    }
}

impl Walk<'_> {
    /// Until a container is chosen, code goes to `.text`, as a fragment needs it to.
    pub(super) fn open_first_section(&mut self, is_chosen: bool) {
        self.program.binary.parts.clear();
        self.program.binary.parts.insert((Part::Code, None), SectionId::TEXT);
        let starts_with_data = is_chosen && matches!(self.program.binary.container, Amd | AmdCl2);
        let section = self.part((if starts_with_data { Part::GlobalData } else { Part::Code }, None));
        self.enter_section(Owner::Main, section);
    }

    fn add_section(&mut self, section: Section, origin: Option<i64>) -> SectionId {
        let id = SectionId::new(self.program.sections.len());
        self.program.sections.push(section);
        self.set_origin(id, origin);
        id
    }

    fn set_origin(&mut self, section: SectionId, origin: Option<i64>) {
        self.clrx.sections.origins.resize(self.program.sections.len(), None);
        self.clrx.sections.origins[section.index()] = origin;
    }

    /// The section of a part, which is made if it is the first use.
    pub(super) fn part(&mut self, role @ (part, kernel): Role) -> SectionId {
        self.program.binary.section(part, kernel).unwrap_or_else(|| {
            let section = part.section();
            let has_addresses = part == Part::Code
                || section.flags & SHF_ALLOC != 0
                    && matches!(self.program.binary.container, Rocm | AmdCl2)
                    && !self.program.binary.numbers_data;
            let id = self.add_section(section, (!has_addresses).then_some(0));
            self.program.binary.parts.insert(role, id);
            id
        })
    }

    pub(super) fn enter_section(&mut self, owner: Owner, section: SectionId) {
        if !self.is_counting() {
            self.clrx.sections.last.insert(self.clrx.sections.owner, self.output.current);
        }
        (self.clrx.sections.owner, self.output.current) = (owner, section);
    }

    /// Goes back to the section that `owner` was left in, or else to `first`.
    pub(super) fn resume(&mut self, owner: Owner, first: Role) {
        self.enter_section(self.clrx.sections.owner, self.output.current);
        let section = self.clrx.sections.last.get(&owner).copied().unwrap_or_else(|| self.part(first));
        self.enter_section(owner, section);
    }

    /// `.main` or `.inner`.
    pub(super) fn leave_kernel(&mut self, for_inner: bool) -> Parsed<()> {
        if for_inner {
            self.only_in(&[AmdCl2])?;
        }
        self.resume(if for_inner { Owner::Inner } else { Owner::Main }, (Part::GlobalData, None));
        Ok(())
    }

    pub(super) fn require_inner_binary(&mut self) -> Parsed<()> {
        let (binary, head) = (&self.program.binary, self.cursor.head);
        if binary.container != AmdCl2 || binary.has_inner_binary() {
            return Ok(());
        }
        let (directive, version) = (self.program.span_text(head), binary.driver_version);
        let message =
            format!("`{directive}` needs a `.driver_version` of 191205 or later, and it is {version}");
        Err(self.fail(Code::Section, head, message))
    }

    pub(super) fn open_global(&mut self, part: Part, containers: &[Container]) -> Parsed<()> {
        let owner = if self.only_in(containers)?.container == AmdCl2 { Owner::Inner } else { Owner::Main };
        let section = self.part((part, None));
        self.enter_section(owner, section);
        self.require_inner_binary()
    }

    pub(super) fn current_kernel(&mut self) -> Parsed<usize> {
        let Owner::Kernel(kernel) = self.clrx.sections.owner else {
            let message = format!(
                "`{}` belongs to a kernel; put `.kernel` and its name before this",
                self.program.span_text(self.cursor.head)
            );
            return Err(self.fail(Code::Section, self.cursor.head, message));
        };
        Ok(kernel)
    }

    /// Opens a part of the current kernel.
    pub(super) fn open_own(&mut self, part: Part, containers: &[Container]) -> Parsed<()> {
        self.only_in(containers)?;
        let kernel = self.current_kernel()?;
        let section = self.part((part, Some(kernel)));
        self.enter_section(Owner::Kernel(kernel), section);
        Ok(())
    }

    pub(super) fn open_metadata(&mut self) -> Parsed<()> {
        match self.program.binary.container {
            Rocm => self.open_global(Part::Metadata, &[Rocm]),
            _ => self.open_own(Part::Metadata, &[Amd, AmdCl2, Rocm]),
        }
    }

    /// `.section name[, "flags"[, @type]] [align=number]`, or a directive that is a section's name.
    pub(super) fn named_section(&mut self, has_operands: bool) -> Parsed<()> {
        let name = match has_operands {
            true => self.section_name()?,
            false => self.program.span_text(self.cursor.head).to_ascii_lowercase(),
        };
        let mut section = Section { name, kind: SHT_PROGBITS, ..Section::default() };
        if has_operands && self.eat(Kind::Comma) {
            section.flags = self.section_flags()?;
            if self.eat(Kind::Comma) {
                self.section_details(&mut section)?;
            }
        }
        let (binary, in_kernel) =
            (&self.program.binary, matches!(self.clrx.sections.owner, Owner::Kernel(_)));
        match (section.name.as_str(), binary.container) {
            (".text", _) if binary.separates_code() && (in_kernel || !binary.kernels.is_empty()) => {
                self.open_own(Part::Code, &[Amd, AmdCl2])
            }
            (".text", AmdCl2) if binary.shares_code => self.open_global(Part::Code, &[AmdCl2]),
            (".text", _) => {
                self.enter_section(Owner::Main, SectionId::TEXT);
                Ok(())
            }
            (name, Raw) => Err(self.fail(
                Code::Section,
                self.cursor.head,
                format!("raw code has only `.text`, and no `{}`", excerpt(name)),
            )),
            (".rodata", container @ (Rocm | Gallium | AmdCl2)) | (".data", container @ Amd) => {
                self.open_global(Part::GlobalData, &[container])
            }
            (".data", AmdCl2) => self.open_global(Part::WritableData, &[AmdCl2]),
            (".bss", AmdCl2) => self.open_global(Part::ZeroedData, &[AmdCl2]),
            (".comment", Rocm | Gallium) => self.open_global(Part::Comment, &[Rocm, Gallium]),
            _ => self.open_extra(section),
        }?;
        self.section_alignment()
    }

    fn open_extra(&mut self, section: Section) -> Parsed<()> {
        let is_inner = self.program.binary.container == AmdCl2 && self.clrx.sections.owner != Owner::Main;
        let key = (section.name.clone(), is_inner);
        let id = self.clrx.sections.extras.get(&key).copied().unwrap_or_else(|| {
            let id = self.add_section(section, Some(0));
            self.program.binary.extra_sections.push((id, is_inner));
            *self.clrx.sections.extras.entry(key).or_insert(id)
        });
        let owner = if self.program.binary.separates_code() || is_inner {
            self.clrx.sections.owner
        } else {
            Owner::Main
        };
        self.enter_section(owner, id);
        if is_inner { self.require_inner_binary() } else { Ok(()) }
    }

    /// Only `align=` gives a section its alignment; `.align` just pads.
    pub(super) fn section_alignment(&mut self) -> Parsed<()> {
        if self.eat_word("align") {
            self.expect(Kind::Equal, "`=`")?;
            let alignment = self.alignment()?;
            self.program.binary.alignments.insert(self.output.current, alignment);
        }
        Ok(())
    }

    /// `.nosectdiffs` makes the labels of the global data plain numbers.
    pub(super) fn number_global_data(&mut self) -> Parsed<()> {
        self.only_in(&[Rocm])?.numbers_data = true;
        if let Some(section) = self.program.binary.section(Part::GlobalData, None) {
            self.set_origin(section, Some(0));
        }
        Ok(())
    }

    /// Whether `.offset` is in force, under which labels count bytes that are never written.
    pub(super) fn is_counting(&self) -> bool {
        self.program.sections[self.output.current].name == COUNTER
    }

    pub(super) fn count_from(&mut self, offset: i64) -> Parsed<()> {
        // The section starts at a round number, so that `.align` works.
        let padding = offset & 0xff;
        let section = Section { name: COUNTER.into(), kind: SHT_NOBITS, ..Section::default() };
        let section = self.add_section(section, Some(offset - padding));
        self.enter_section(self.clrx.sections.owner, section);
        self.emit_repeated(&[0], padding as u64)
    }

    /// `.org`, or an assignment to `.`.
    pub(super) fn move_origin(&mut self) -> Parsed<()> {
        match self.is_counting() {
            true => self.absolute().and_then(|offset| self.count_from(offset)),
            false => self.origin(),
        }
    }
}
