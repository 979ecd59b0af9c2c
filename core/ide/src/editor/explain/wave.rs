//! Runs one instruction on the lanes of a wave, following both the numbers and where each value came from.

use gcnls_isa::semantics::{self, Binary, Domain, Lanes, Unary, ones};
use gcnls_isa::{Encoded, Register, Registers, Target};

/// What a register holds in a lane before the instruction, if that is known.
pub type Known<'a> = &'a dyn Fn(Register, u32) -> Option<u64>;

#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub number: Option<u64>,
    /// The register and the lane that it is a copy of.
    pub origin: Option<(Registers, u32)>,
}

/// What each lane writes to each register, with all lanes active.
pub fn run(target: &Target, instruction: &Encoded, known: Known) -> Vec<(Registers, Vec<Cell>)> {
    let mut wave = Wave { lanes: target.wave.lanes(), known, values: Vec::new(), writes: Vec::new() };
    semantics::evaluate_resolved(
        target,
        instruction.form,
        &instruction.words,
        &instruction.accesses,
        &mut wave,
    );
    wave.writes
}

struct Wave<'a> {
    lanes: u32,
    known: Known<'a>,
    values: Vec<Vec<Cell>>,
    writes: Vec<(Registers, Vec<Cell>)>,
}

impl Wave<'_> {
    fn cells(&mut self, cell: impl Fn(&Self, u32) -> Option<Cell>) -> usize {
        let cells = (0..self.lanes).map(|lane| cell(self, lane).unwrap_or_default()).collect();
        self.values.push(cells);
        self.values.len() - 1
    }

    fn numbers(&mut self, number: impl Fn(&Self, u32) -> Option<u64>) -> usize {
        self.cells(|wave, lane| Some(Cell { number: number(wave, lane), origin: None }))
    }

    fn cell(&self, value: usize, lane: u32) -> Cell {
        self.values[value][lane as usize]
    }

    fn number(&self, value: usize, lane: u32) -> Option<u64> {
        self.cell(value, lane).number
    }
}

impl Domain for Wave<'_> {
    type Value = usize;

    fn constant(&mut self, bits: u64) -> usize {
        self.numbers(|_, _| Some(bits))
    }

    fn unknown(&mut self, _: u8) -> usize {
        self.numbers(|_, _| None)
    }

    fn lane(&mut self) -> usize {
        self.numbers(|_, lane| Some(lane.into()))
    }

    fn read(&mut self, registers: Registers) -> usize {
        self.cells(|wave, lane| {
            let word = |register| match register {
                Register::EXEC_LO | Register::EXEC_HI => Some(ones(32)),
                _ => (wave.known)(register, lane),
            };
            let words =
                registers.iter().enumerate().map(|(index, register)| Some(word(register)? << (32 * index)));
            Some(Cell { number: words.sum(), origin: Some((registers, lane)) })
        })
    }

    fn unary(&mut self, operator: Unary, width: u8, a: usize) -> usize {
        self.numbers(|wave, lane| Some(operator.fold(width, wave.number(a, lane)?)))
    }

    fn binary(&mut self, operator: Binary, width: u8, a: usize, b: usize) -> usize {
        self.numbers(|wave, lane| Some(operator.fold(width, wave.number(a, lane)?, wave.number(b, lane)?)))
    }

    fn select(&mut self, condition: usize, then: usize, otherwise: usize) -> usize {
        self.cells(|wave, lane| {
            Some(wave.cell(if wave.number(condition, lane)? == 1 { then } else { otherwise }, lane))
        })
    }

    fn lane_bit(&mut self, mask: usize) -> usize {
        self.numbers(|wave, lane| Some(wave.number(mask, lane)? >> lane & 1))
    }

    fn ballot(&mut self, condition: usize) -> usize {
        let mask = (0..self.lanes).map(|lane| Some(self.number(condition, lane)? << lane)).sum();
        self.numbers(|_, _| mask)
    }

    fn shuffle(&mut self, value: usize, from_lane: usize) -> usize {
        self.cells(|wave, lane| Some(wave.cell(value, wave.number(from_lane, lane)? as u32)))
    }

    fn scatter(&mut self, value: usize, to_lane: usize) -> usize {
        self.cells(|wave, lane| {
            for sender in (0..wave.lanes).rev() {
                if wave.number(to_lane, sender)? == u64::from(lane) {
                    return Some(wave.cell(value, sender));
                }
            }
            Some(Cell { number: Some(0), origin: None })
        })
    }

    fn write(&mut self, registers: Registers, value: usize, _: Lanes) {
        self.writes.push((registers, self.values[value].clone()));
    }
}
