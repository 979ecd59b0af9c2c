//! Waves that are at one place together, and how their states join where paths meet and round loops.

use gcnls_isa::{Register, Registers};

use super::bounds::Bounds;
use super::register_file::RegisterFile;
use super::terms::{Spread, Terms, Value};
use super::trace::WaveSet;
use crate::graph::BlockId;
use crate::set::RegisterSet;

#[derive(Clone)]
pub(super) struct Cohort {
    /// The block that it is about to run.
    pub block: BlockId,
    pub waves: WaveSet,
    /// They mean nothing for the other waves.
    pub registers: RegisterFile,
}

impl Cohort {
    /// Takes in a cohort that has come to the same block. Other waves keep their own values, and another path of
    /// the same waves leaves what the two have in common.
    pub fn merge(&mut self, other: &Cohort, live: &RegisterSet, terms: &mut Terms) {
        let differing = self.registers.differences(&other.registers, live);
        if self.waves & other.waves != 0 {
            self.join(other, &differing, terms, |bounds| bounds);
        } else if !differing.is_empty() {
            let is_other = terms.wave_flags(other.waves);
            for register in differing {
                let [own, others] = [&*self, other].map(|cohort| cohort.value(register, terms));
                self.registers.set(register, terms.select(is_other, others, own));
            }
        }
        self.waves |= other.waves;
    }

    fn value(&self, register: Register, terms: &mut Terms) -> Value {
        terms.named(self.registers.get(register), register)
    }

    fn join(
        &mut self,
        other: &Cohort,
        differing: &[Register],
        terms: &mut Terms,
        loosen: fn(Bounds) -> Bounds,
    ) {
        let retired = self.retired_lanes(other, differing, terms);
        for &register in differing {
            let joined = terms.join(self.registers.get(register), other.registers.get(register), loosen);
            self.registers.set(register, joined);
        }
        if let Some((mask, all)) = retired {
            let exec = terms.exec_registers();
            let unknown = terms.symbol(Spread::Wave, Bounds::of_width(terms.lanes() as u8));
            let active = terms.and_masks(all, unknown);
            let rest = terms.mask_without(all, unknown);
            terms.write(&mut self.registers, exec, active);
            terms.write(&mut self.registers, mask, rest);
        }
    }

    /// A divergent loop moves lanes from EXEC to a mask as they finish, and adds the mask back at its end. This
    /// finds such a mask, and the lanes that it and EXEC share out in both cohorts.
    fn retired_lanes(
        &self,
        other: &Cohort,
        differing: &[Register],
        terms: &mut Terms,
    ) -> Option<(Registers, Value)> {
        let exec = terms.exec_registers();
        differing.iter().find(|&&register| exec.contains(register))?;
        let starts = differing.iter().filter(|register| **register < Register::M0);
        let aligned =
            starts.map(|register| Register::from_index(register.index() & !(usize::from(exec.count) - 1)));
        aligned.map(|first| first.tuple(exec.count)).find_map(|mask| {
            let all = self.shared_out(mask, terms)?;
            (other.shared_out(mask, terms)? == all).then_some((mask, all))
        })
    }

    /// The lanes of EXEC and a mask together, if no lane is in both.
    fn shared_out(&self, mask: Registers, terms: &mut Terms) -> Option<Value> {
        let [active, rest] =
            [terms.exec_registers(), mask].map(|registers| terms.read(&self.registers, registers));
        (terms.and_masks(active, rest) == Value::ZERO).then(|| terms.or_masks(active, rest))
    }
}

/// The search for a state at a loop's header that covers all later turns.
#[derive(Clone)]
pub(super) struct Widening {
    pub header: Cohort,
    /// The registers in which the header holds unknowns of this search's own making.
    widened: RegisterSet,
    passes: u32,
}

impl Widening {
    /// A value moves one register further in each pass. After this many, all that the loop writes is forgotten.
    const PATIENT_PASSES: u32 = 4;

    pub fn new(header: Cohort) -> Widening {
        Widening { header, widened: RegisterSet::default(), passes: 0 }
    }

    /// Makes the header cover a cohort that has come back to it, and tells whether that changed it.
    pub fn absorb(
        &mut self,
        back: &Cohort,
        live: &RegisterSet,
        written: &RegisterSet,
        terms: &mut Terms,
    ) -> bool {
        let header = &mut self.header;
        let mut differing = header.registers.differences(&back.registers, live);
        let retired = header.retired_lanes(back, &differing, terms).map(|(mask, _)| mask);
        let shared_out: RegisterSet =
            retired.into_iter().flat_map(|mask| [mask, terms.exec_registers()]).collect();
        differing.retain(|&register| {
            let (known, new) = (header.registers.get(register), back.registers.get(register));
            let is_covered = shared_out.has(register) || terms.covers(known, new);
            known != Value::UNKNOWN && !(self.widened.has(register) && is_covered)
        });
        if differing.is_empty() && back.waves & !header.waves == 0 {
            return false;
        }
        header.waves |= back.waves;
        self.passes += 1;
        if self.passes > Widening::PATIENT_PASSES {
            header.registers.forget(written & live);
            differing.iter().for_each(|&register| header.registers.set(register, Value::UNKNOWN));
        } else {
            header.join(back, &differing, terms, Bounds::low_bits);
            differing.iter().for_each(|register| self.widened.insert(register.tuple(1)));
            self.widened |= shared_out;
        }
        true
    }
}
