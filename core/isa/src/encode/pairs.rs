//! VOPD and VOPD3: two instructions in one encoding.

use super::{
    Builder, Outcome, fail,
    fault::{Fault, Reason},
};
use crate::{
    Access, Family, Feature, Field, Form, Mnemonic, Operand, Registers, Value, layout::Variant, table,
};

/// The paths between the VGPR file and each half of a pair.
#[derive(Clone, Copy, PartialEq)]
enum Port {
    Result,
    Source0,
    Source1,
    Addend,
}

impl Port {
    /// The index of the access that goes through it, if that is to a VGPR.
    fn user(self, form: Form, accesses: &[Access]) -> Option<usize> {
        // An accumulator is an addend as well.
        let found = accesses.iter().position(|access| match access.field() {
            Field::Dst => self == Port::Result || self == Port::Addend && access.reads(),
            Field::Src0 => self == Port::Source0,
            Field::Src1 => self == if form.adds_src1() { Port::Addend } else { Port::Source1 },
            Field::Src2 => self == Port::Addend,
            _ => false,
        });
        found.filter(|&index| accesses[index].first().is_vector())
    }
}

/// The ports at which the two halves need different banks, with the number of banks.
const VOPD_BANKS: &[(Port, u8)] =
    &[(Port::Result, 2), (Port::Source0, 4), (Port::Source1, 4), (Port::Addend, 2)];
const VOPD3_BANKS: &[(Port, u8)] = &[(Port::Source0, 4), (Port::Source1, 4), (Port::Addend, 4)];

impl Builder<'_> {
    /// Encodes both halves, which share their literal and the constant bus.
    pub(super) fn pair(&mut self, operands: &[Operand]) -> Outcome {
        let second = |(index, operand): (usize, &Operand)| match operand.value {
            Value::Second(mnemonic) => Some((index, mnemonic)),
            _ => None,
        };
        let Some((split, mnemonic)) = operands.iter().enumerate().find_map(second) else {
            return Err(Fault { operand: None, reason: Reason::Unpaired });
        };
        let first = self.form;
        self.instruction(&operands[..split], 0)?;
        let first_accesses = self.accesses.len();
        let form = self.second_form(mnemonic).or_else(|reason| fail(split as u8, reason))?;
        self.form = form;
        self.layout = form.layout();
        self.signature = form.signature();
        self.behaviour = form.entry().behaviour();
        self.instruction(operands, split + 1)?;
        self.check_banks(first, first_accesses, operands, split + 1);
        self.form = first;
        Ok(())
    }

    fn second_form(&self, mnemonic: Mnemonic) -> Result<Form, Reason> {
        let candidate = table::by_name(mnemonic.name, self.target.processor, self.target.wave);
        let form = candidate
            .zip(self.form.second_layout())
            .map(|(found, layout)| Form { entry: found.entry, layout });
        match form.filter(|form| form.is_dual()) {
            None => Err(Reason::NotDual(mnemonic)),
            Some(form) if !form.entry().has(form.layout().variant) => Err(Reason::NotSecond(mnemonic)),
            Some(form) => Ok(form),
        }
    }

    /// Makes a rule that a VOPD pair breaks a reason to try VOPD3, which asks less of the banks.
    #[inline]
    pub(super) fn yield_to_wider_pair(&self) -> Outcome {
        match self.violation {
            Some(fault)
                if self.layout.variant == Variant::Second && self.target.family() >= Family::Gfx1250 =>
            {
                Err(fault)
            }
            _ => Ok(()),
        }
    }

    /// The two halves read their VGPRs at once, so like operands must lie in different banks.
    fn check_banks(&mut self, first: Form, first_accesses: usize, operands: &[Operand], start: usize) {
        let shares_sources = self.target.has(Feature::SharedDualSources);
        let only_moves = self.target.has(Feature::UnbankedDualMoves)
            && first.moved().is_some()
            && self.form.moved().is_some();
        let (x, y) = self.accesses.split_at(first_accesses);
        let users = |port: Port| Some([port.user(first, x)?, first_accesses + port.user(self.form, y)?]);
        // One read serves two sources that are the same registers.
        let is_shared = |users: [usize; 2]| {
            let [one, other] = users.map(|index| self.accesses[index]);
            shares_sources && one.registers() == other.registers() && !(one.writes() && other.writes())
        };
        let ports = if first.layout().variant == Variant::E96 { VOPD3_BANKS } else { VOPD_BANKS };
        let apart = ports.iter().filter(|(port, _)| *port == Port::Result || !only_moves).filter_map(
            |&(port, banks)| {
                let [one, other] = users(port).filter(|&users| !is_shared(users))?;
                Some((one as u8, other as u8, banks))
            },
        );
        let results = users(Port::Result).map(|users| users.map(|index| self.accesses[index].registers()));
        self.apart = apart.collect();

        let overlap = results.filter(|[one, other]| one.overlaps(*other));
        let conflict = self.bank_conflict().or(overlap.map(|[one, other]| (other, Reason::SameResult(one))));
        if let Some((registers, reason)) = conflict {
            let named = |operand: &Operand| operand.value == Value::Registers(registers);
            self.violate(operands[start..].iter().position(named).map(|index| (start + index) as u8), reason);
        }
    }

    /// The first operand of the second half that shares a bank with its like in the first.
    fn bank_conflict(&self) -> Option<(Registers, Reason)> {
        self.apart.iter().find_map(|&(one, other, banks)| {
            let [ones, others] = [one, other].map(|index| self.accesses[usize::from(index)].registers());
            let mut pairs = ones.iter().flat_map(|one| others.iter().map(move |other| (one, other)));
            let (one, other) =
                pairs.find(|(one, other)| one.number().abs_diff(other.number()) % u16::from(banks) == 0)?;
            Some((others, Reason::Banks { one, other, banks }))
        })
    }
}
