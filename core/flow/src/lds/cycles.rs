//! The cycles that an access takes. A phase takes one for each different dword that its lanes want from one bank.

use arrayvec::ArrayVec;
use gcnls_isa::Target;

use super::access::{Access, lanes_in};
use super::banks::Banking;
use super::shape::Kind;
use crate::values::{Terms, waves_in};

/// Those of the slowest wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cycles {
    pub wave: usize,
    pub cycles: u32,
    /// Without conflicts.
    pub least: u32,
    /// In the slowest phase.
    pub conflict: Option<Conflict>,
    pub banking: Banking,
    /// The number that stood for the access's base, and whether it lies in the true bank.
    pub base: u32,
    pub is_placed: bool,
    /// Otherwise the lanes that may be on were counted, and `cycles` is the most that it can take.
    pub is_exec_known: bool,
}

/// Two lanes of one phase that want different dwords from one bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// The cycles that the phase takes.
    pub ways: u32,
    pub lanes: [usize; 2],
    /// The first that they share; `None` if it depends on an unknown base.
    pub bank: Option<u32>,
}

impl Access {
    /// `None` if the banking is unknown, or the address of a lane that may be on. So it is for a misaligned access,
    /// which hardware splits in a way that no source tells.
    pub fn cycles(&self, terms: &Terms, target: &Target) -> Option<Cycles> {
        let banking = Banking::of(target, &self.shape)?;
        let mut slowest: Option<Cycles> = None;
        for wave in waves_in(self.waves).filter(|&wave| self.maybe_active(terms, wave) != 0) {
            let own = self.cycles_of(wave, terms, target, banking)?;
            let is_exec_known = own.is_exec_known && slowest.is_none_or(|earlier| earlier.is_exec_known);
            let slower = slowest.filter(|earlier| earlier.cycles >= own.cycles).unwrap_or(own);
            slowest = Some(Cycles { is_exec_known, ..slower });
        }
        slowest
    }

    fn cycles_of(&self, wave: usize, terms: &Terms, target: &Target, banking: Banking) -> Option<Cycles> {
        let on = self.maybe_active(terms, wave);
        let is_exec_known = on == self.active(terms, wave);
        let alignment = self.shape.alignment();
        let placed = self.base_modulo(terms, 4 * banking.banks);
        // A base moves all lanes alike, so any that aligns them gives the same cycles. Within a dword it does matter.
        let base = match self.base_modulo(terms, alignment.max(4)) {
            Some(low) => placed.unwrap_or(low),
            None if alignment >= 4 => self.past_base(terms, wave, lanes_in(on).next()?)?.wrapping_neg(),
            None => return None,
        };
        let mut total = Cycles {
            wave,
            cycles: 0,
            least: 0,
            conflict: None,
            banking,
            base,
            is_placed: placed.is_some(),
            is_exec_known,
        };
        for phase in banking.phases(target.wave) {
            let mut requests = ArrayVec::<Request, 64>::new();
            for lane in lanes_in(phase & on) {
                let address = self.past_base(terms, wave, lane)?.wrapping_add(base);
                if !address.is_multiple_of(alignment) {
                    return None;
                }
                requests.push(Request { bank: banking.bank(address), dword: address / 4, lane });
            }
            let conflict = worst_conflict(&mut requests, self.shape.kind);
            let ways = conflict.map_or(1, |conflict| conflict.ways);
            if ways > total.conflict.map_or(1, |worst| worst.ways) {
                total.conflict = conflict.map(|own| Conflict { bank: placed.and(own.bank), ..own });
            }
            // A second address lies the same distance on in every lane, and so meets the same conflicts.
            let addresses = self.shape.offsets().len() as u32;
            total.cycles += ways * addresses;
            total.least += addresses;
        }
        Some(total)
    }
}

/// A lane's first dword. Aligned lanes that meet in any bank meet in their first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Request {
    bank: u32,
    dword: u32,
    lane: usize,
}

fn worst_conflict(requests: &mut [Request], kind: Kind) -> Option<Conflict> {
    if requests.iter().fold(0u64, |banks, request| banks | 1 << request.bank).count_ones() as usize
        == requests.len()
    {
        return None;
    }
    requests.sort_unstable();
    // Lanes share a read or a write of one dword, while atomics take turns.
    let is_shared = |one: &Request, other: &Request| one.dword == other.dword && kind != Kind::Atomic;
    let in_bank = |requests: &[Request]| {
        let mut turns = requests.chunk_by(is_shared).map(|turn| turn[0].lane);
        let mut lanes = [turns.next()?, turns.next()?];
        lanes.sort_unstable();
        Some(Conflict { ways: 2 + turns.count() as u32, lanes, bank: Some(requests[0].bank) })
    };
    requests
        .chunk_by(|one, other| one.bank == other.bank)
        .rev()
        .filter_map(in_bank)
        .max_by_key(|conflict| conflict.ways)
}
