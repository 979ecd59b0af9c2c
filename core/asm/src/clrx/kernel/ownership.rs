//! Which kernels each instruction belongs to, and so which registers each kernel uses.

use foldhash::HashMap;
use gcnls_isa::{Bank, Family, Register};

use crate::clrx::Container::{AmdCl2, Gallium, Rocm};
use crate::clrx::{Clrx, Part, Setting};
use crate::parts::*;
use crate::program::SectionId;

#[derive(Default)]
pub(crate) struct Ownership {
    pub by_name: HashMap<Name, usize>,
    /// The kernel whose label came last.
    current: Option<usize>,
    /// The kernels of each open `.kcode`.
    selections: Vec<Vec<usize>>,
    /// The offsets in a shared `.text` at which the owners change.
    changes: Vec<(u32, Vec<usize>)>,
}

/// As CLRX counts: a register that is only read does not count.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub sgprs: u64,
    pub vgprs: u64,
    pub flat_scratch: bool,
    pub xnack_mask: bool,
}

impl Usage {
    fn of(out: &Emitter, family: Family, section: SectionId, start: u32, end: u32) -> Usage {
        let index = |offset| {
            out.instructions.partition_point(|instruction| instruction.place < Place { section, offset })
        };
        let mut usage = Usage::default();
        let instructions = out.instructions[index(start)..index(end)].iter();
        for access in instructions.flat_map(|instruction| &out.accesses[instruction.access_numbers()]) {
            let past = u64::from(access.first().number()) + u64::from(access.count());
            let end = if access.writes() { past } else { 0 };
            match access.first().bank() {
                Bank::Sgpr => usage.sgprs = usage.sgprs.max(end),
                Bank::Vgpr => usage.vgprs = usage.vgprs.max(end),
                _ if access.registers().overlaps(Register::FLAT_SCRATCH_LO.tuple(2)) => {
                    usage.flat_scratch = true;
                    // On GFX9, CLRX takes this pair for s102 and s103 as well.
                    if access.writes() && family == Family::Gfx9 {
                        usage.sgprs = 102;
                    }
                }
                _ => usage.xnack_mask |= access.registers().overlaps(Register::XNACK_MASK_LO.tuple(2)),
            }
        }
        usage
    }

    fn add(&mut self, other: Usage) {
        self.sgprs = self.sgprs.max(other.sgprs);
        self.vgprs = self.vgprs.max(other.vgprs);
        self.flat_scratch |= other.flat_scratch;
        self.xnack_mask |= other.xnack_mask;
    }
}

impl Clrx {
    /// `.hsalayout`.
    pub fn share_code(&mut self, parser: &mut Parser) -> Parsed<()> {
        if !self.only_in(parser, &[AmdCl2])?.kernels.is_empty() {
            return Err(parser.fail_at_head(Code::Section, "`.hsalayout` must come before all kernels"));
        }
        self.binary.shares_code = true;
        self.require_inner_binary(parser)
    }

    /// In a shared `.text`, a kernel's code starts at the label of its name.
    pub fn enter_kernel_code(&mut self, session: &mut Session, label: Name) {
        let code = &mut self.code;
        let is_shared = session.location.section == SectionId::TEXT && code.selections.is_empty();
        if is_shared && let Some(&kernel) = code.by_name.get(&label) {
            code.current = Some(kernel);
            self.change_owners(session);
        }
    }

    fn change_owners(&mut self, session: &mut Session) {
        let offset = session.location.offset;
        let code = &mut self.code;
        let owners = code.selections.last().cloned().unwrap_or_else(|| code.current.into_iter().collect());
        let wave32 = owners.first().map(|&kernel| self.binary.kernels[kernel].wave32);
        let size = size_of_val(&owners[..]);
        code.changes.push((offset, owners));
        session.count_text(size);
        self.set_wave32(session, wave32.unwrap_or(self.wave32));
    }

    /// `.wave32` in a kernel's code goes into its configuration too.
    pub fn choose_wave(&mut self, session: &mut Session, wave32: bool) -> Parsed<()> {
        if let Some(index) = self.code.current.filter(|_| self.binary.container == Rocm) {
            let kernel = &mut self.binary.kernels[index];
            kernel.wave32 = wave32;
            kernel.config.set(Setting::Wave32, wave32.into());
        }
        self.set_wave32(session, wave32);
        Ok(())
    }

    fn require_shared_code(&mut self, parser: &mut Parser) -> Parsed<()> {
        self.only_in(parser, &[Rocm, Gallium, AmdCl2])?;
        if parser.location.section == SectionId::TEXT {
            return Ok(());
        }
        Err(parser.refuse_directive(Code::Section, "belongs in a `.text` that the kernels share"))
    }

    /// `.kcode +`, for all kernels, or `.kcode a, +b, -c`, which changes the selection around it.
    pub fn select_kernels(&mut self, parser: &mut Parser) -> Parsed<()> {
        self.require_shared_code(parser)?;
        let mut selection = self.code.selections.last().cloned().unwrap_or_default();
        let read = parser.list(|parser| {
            let removes = parser.eat(Kind::Minus);
            if !removes && parser.eat(Kind::Plus) && parser.at_end() {
                selection = (0..self.binary.kernels.len()).collect();
                return Ok(());
            }
            let (name, span) = parser.name()?;
            let kernel = self.code.by_name.get(&name).copied();
            let kernel = kernel.ok_or_else(|| {
                let message = format!("no `.kernel {}` comes before this", parser.quote(name));
                parser.fail(Code::UndefinedSymbol, span, message)
            })?;
            selection.retain(|&other| other != kernel);
            selection.extend((!removes).then_some(kernel));
            Ok(())
        });
        self.code.selections.push(selection);
        self.change_owners(parser);
        read
    }

    pub fn unselect_kernels(&mut self, parser: &mut Parser) -> Parsed<()> {
        self.require_shared_code(parser)?;
        if self.code.selections.pop().is_none() {
            return Err(parser.fail_at_head(Code::Syntax, "`.kcodeend` has no `.kcode` before it"));
        }
        self.change_owners(parser);
        Ok(())
    }

    /// By kernel.
    pub(super) fn register_usage(&self, out: &Emitter, family: Family) -> Vec<Usage> {
        let changes = &self.code.changes;
        let own = |kernel| match self.binary.section(Part::Code, Some(kernel)) {
            Some(section) => Usage::of(out, family, section, 0, u32::MAX),
            None => Usage::default(),
        };
        let mut usages: Vec<_> = (0..self.binary.kernels.len()).map(own).collect();
        for (index, (start, owners)) in changes.iter().enumerate() {
            let end = changes.get(index + 1).map_or(u32::MAX, |next| next.0);
            let usage = Usage::of(out, family, SectionId::TEXT, *start, end);
            owners.iter().for_each(|&kernel| usages[kernel].add(usage));
        }
        usages
    }
}
