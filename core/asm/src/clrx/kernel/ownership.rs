//! Which kernels each instruction belongs to, and so which registers each kernel uses.

use foldhash::HashMap;
use gcnls_isa::{Bank, Family, Register};

use super::Setting;
use crate::clrx::Container::{AmdCl2, Gallium, Rocm};
use crate::clrx::Part;
use crate::code::Code;
use crate::interner::Name;
use crate::lexer::Kind;
use crate::program::Program;
use crate::section::{Place, SectionId};
use crate::walk::{Parsed, Walk};

#[derive(Default)]
pub(in crate::clrx) struct Ownership {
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
    fn of(program: &Program, section: SectionId, start: u32, end: u32) -> Usage {
        let index = |offset| {
            program.instructions.partition_point(|instruction| instruction.place < Place { section, offset })
        };
        let mut usage = Usage::default();
        for access in program.instructions[index(start)..index(end)]
            .iter()
            .flat_map(|instruction| program.accesses(instruction))
        {
            let end = if access.writes() {
                u64::from(access.first().number()) + u64::from(access.count())
            } else {
                0
            };
            match access.first().bank() {
                Bank::Sgpr => usage.sgprs = usage.sgprs.max(end),
                Bank::Vgpr => usage.vgprs = usage.vgprs.max(end),
                _ if access.registers().overlaps(Register::FLAT_SCRATCH_LO.tuple(2)) => {
                    usage.flat_scratch = true;
                    // On GFX9, CLRX takes this pair for s102 and s103 as well.
                    if access.writes() && program.target.family() == Family::Gfx9 {
                        usage.sgprs = 102;
                    }
                }
                _ => usage.xnack_mask |= access.registers().overlaps(Register::XNACK_MASK_LO.tuple(2)),
            }
        }
        usage
    }

    fn add(&mut self, other: Usage) {
        (self.sgprs, self.vgprs) = (self.sgprs.max(other.sgprs), self.vgprs.max(other.vgprs));
        self.flat_scratch |= other.flat_scratch;
        self.xnack_mask |= other.xnack_mask;
    }
}

impl Walk<'_> {
    /// `.hsalayout`.
    pub(in crate::clrx) fn share_code(&mut self) -> Parsed<()> {
        if !self.only_in(&[AmdCl2])?.kernels.is_empty() {
            return Err(self.fail(
                Code::Section,
                self.cursor.head,
                "`.hsalayout` must come before all kernels",
            ));
        }
        self.program.binary.shares_code = true;
        self.require_inner_binary()
    }

    /// In a shared `.text`, a kernel's code starts at the label of its name.
    pub(in crate::clrx) fn enter_kernel_code(&mut self, label: Name) {
        let code = &mut self.clrx.code;
        if let Some(&kernel) = code
            .by_name
            .get(&label)
            .filter(|_| self.output.current == SectionId::TEXT && code.selections.is_empty())
        {
            code.current = Some(kernel);
            self.change_owners();
        }
    }

    fn change_owners(&mut self) {
        let (offset, code) = (self.place().offset, &mut self.clrx.code);
        let owners = code.selections.last().cloned().unwrap_or_else(|| code.current.into_iter().collect());
        let wave32 = owners.first().map(|&kernel| self.program.binary.kernels[kernel].wave32);
        let size = size_of_val(&owners[..]);
        code.changes.push((offset, owners));
        self.count_text(size);
        self.set_wave32(wave32.unwrap_or(self.clrx.wave32));
    }

    /// `.wave32` in a kernel's code goes into its configuration too.
    pub(in crate::clrx) fn choose_wave(&mut self, wave32: bool) -> Parsed<()> {
        if let Some(index) = self.clrx.code.current.filter(|_| self.program.binary.container == Rocm) {
            let kernel = &mut self.program.binary.kernels[index];
            kernel.wave32 = wave32;
            kernel.config.set(Setting::Wave32, wave32.into());
        }
        self.set_wave32(wave32);
        Ok(())
    }

    fn require_shared_code(&mut self) -> Parsed<()> {
        self.only_in(&[Rocm, Gallium, AmdCl2])?;
        if self.output.current == SectionId::TEXT {
            return Ok(());
        }
        let message = format!(
            "`{}` belongs in a `.text` that the kernels share",
            self.program.span_text(self.cursor.head)
        );
        Err(self.fail(Code::Section, self.cursor.head, message))
    }

    /// `.kcode +`, for all kernels, or `.kcode a, +b, -c`, which changes the selection around it.
    pub(in crate::clrx) fn select_kernels(&mut self) -> Parsed<()> {
        self.require_shared_code()?;
        let mut selection = self.clrx.code.selections.last().cloned().unwrap_or_default();
        let read = self.list(|walk| {
            let removes = walk.eat(Kind::Minus);
            if !removes && walk.eat(Kind::Plus) && walk.at_end() {
                selection = (0..walk.program.binary.kernels.len()).collect();
                return Ok(());
            }
            let (name, span) = walk.name()?;
            let kernel = walk.clrx.code.by_name.get(&name).copied();
            let kernel = kernel.ok_or_else(|| {
                walk.fail(
                    Code::UndefinedSymbol,
                    span,
                    format!("no `.kernel {}` comes before this", walk.quote(name)),
                )
            })?;
            selection.retain(|&other| other != kernel);
            selection.extend((!removes).then_some(kernel));
            Ok(())
        });
        self.clrx.code.selections.push(selection);
        self.change_owners();
        read
    }

    pub(in crate::clrx) fn unselect_kernels(&mut self) -> Parsed<()> {
        self.require_shared_code()?;
        if self.clrx.code.selections.pop().is_none() {
            return Err(self.fail(Code::Syntax, self.cursor.head, "`.kcodeend` has no `.kcode` before it"));
        }
        self.change_owners();
        Ok(())
    }

    /// By kernel.
    pub(super) fn register_usage(&self) -> Vec<Usage> {
        let (program, changes) = (&self.program, &self.clrx.code.changes);
        let own = |kernel| {
            program
                .binary
                .section(Part::Code, Some(kernel))
                .map(|section| Usage::of(program, section, 0, u32::MAX))
        };
        let mut usages: Vec<_> =
            (0..program.binary.kernels.len()).map(|kernel| own(kernel).unwrap_or_default()).collect();
        for (index, (start, owners)) in changes.iter().enumerate() {
            let usage = Usage::of(
                program,
                SectionId::TEXT,
                *start,
                changes.get(index + 1).map_or(u32::MAX, |next| next.0),
            );
            owners.iter().for_each(|&kernel| usages[kernel].add(usage));
        }
        usages
    }
}
