//! A wave with a number, or nothing known, in each lane. It also holds the evaluator to what `Domain` promises.

use std::collections::BTreeMap;

use gcnls_isa::semantics::{Binary, Domain, Lanes, Unary, ones};
use gcnls_isa::{Register, Registers, Target};

pub type Vector = Vec<Option<u64>>;

pub struct Wave {
    pub lanes: usize,
    /// A register that is not here holds nothing known.
    pub registers: BTreeMap<Register, Vector>,
    pub read: Vec<Register>,
    pub written: Vec<Register>,
    /// The lanes that were active before the instruction.
    exec: u64,
    values: Vec<Vector>,
}

impl Wave {
    /// EXEC is full unless the registers say otherwise.
    pub fn new(target: &Target, mut registers: BTreeMap<Register, Vector>) -> Wave {
        let lanes = target.wave.lanes() as usize;
        let mut exec = 0;
        for (half, register) in target.lane_mask(Register::EXEC_LO).iter().enumerate() {
            let bits = registers.entry(register).or_insert(vec![Some(ones(32)); lanes]);
            exec |= bits[0].unwrap() << (32 * half);
        }
        Wave { lanes, registers, read: Vec::new(), written: Vec::new(), exec, values: Vec::new() }
    }

    pub fn held(&self, registers: Registers, lane: usize) -> Option<u64> {
        let words = registers.iter().enumerate();
        words.map(|(word, register)| Some(self.registers.get(&register)?[lane]? << (32 * word))).sum()
    }

    fn active(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.lanes).filter(|lane| self.exec >> lane & 1 == 1)
    }

    fn each(&mut self, compute: impl Fn(&Wave, usize) -> Option<u64>) -> usize {
        let vector = (0..self.lanes).map(|lane| compute(self, lane)).collect();
        self.values.push(vector);
        self.values.len() - 1
    }

    #[track_caller]
    fn assert_fits(&self, value: usize, width: u8) {
        let vector = &self.values[value];
        assert!(
            vector.iter().flatten().all(|&bits| bits <= ones(width)),
            "{vector:x?} has over {width} bits"
        );
    }
}

impl Domain for Wave {
    type Value = usize;

    fn constant(&mut self, bits: u64) -> usize {
        self.each(|_, _| Some(bits))
    }

    fn unknown(&mut self, _: u8) -> usize {
        self.each(|_, _| None)
    }

    fn lane(&mut self) -> usize {
        self.each(|_, lane| Some(lane as u64))
    }

    fn read(&mut self, registers: Registers) -> usize {
        assert!(self.written.is_empty() && registers.count <= 2);
        self.read.extend(registers.iter());
        self.each(|wave, lane| wave.held(registers, lane))
    }

    fn unary(&mut self, operator: Unary, width: u8, a: usize) -> usize {
        if !matches!(operator, Unary::Truncate | Unary::SignExtend) {
            self.assert_fits(a, width);
        }
        self.each(|wave, lane| Some(operator.fold(width, wave.values[a][lane]?)))
    }

    fn binary(&mut self, operator: Binary, width: u8, a: usize, b: usize) -> usize {
        self.assert_fits(a, width);
        match operator {
            Binary::ShiftLeft | Binary::ShiftRight | Binary::SignedShiftRight => {
                assert!([16, 32, 64].contains(&width));
            }
            _ => self.assert_fits(b, width),
        }
        self.each(|wave, lane| Some(operator.fold(width, wave.values[a][lane]?, wave.values[b][lane]?)))
    }

    fn select(&mut self, condition: usize, then: usize, otherwise: usize) -> usize {
        self.assert_fits(condition, 1);
        self.each(|wave, lane| {
            wave.values[if wave.values[condition][lane]? == 1 { then } else { otherwise }][lane]
        })
    }

    fn lane_bit(&mut self, mask: usize) -> usize {
        self.each(|wave, lane| Some(wave.values[mask][lane]? >> lane & 1))
    }

    fn ballot(&mut self, condition: usize) -> usize {
        self.assert_fits(condition, 1);
        let mask = self.active().map(|lane| Some(self.values[condition][lane]? << lane)).sum();
        self.each(|_, _| mask)
    }

    fn shuffle(&mut self, value: usize, from_lane: usize) -> usize {
        self.each(|wave, lane| wave.values[value][wave.values[from_lane][lane]? as usize])
    }

    fn scatter(&mut self, value: usize, to_lane: usize) -> usize {
        self.each(|wave, lane| {
            for sender in wave.active().rev() {
                if wave.values[to_lane][sender]? == lane as u64 {
                    return wave.values[value][sender];
                }
            }
            Some(0)
        })
    }

    fn write(&mut self, registers: Registers, value: usize, lanes: Lanes) {
        self.assert_fits(value, if registers.first == Register::SCC { 1 } else { 32 * registers.count });
        let vector = &self.values[value];
        assert!(registers.first.is_vector() || vector.iter().all(|&bits| bits == vector[0]));
        self.written.extend(registers.iter());
        for (word, register) in registers.iter().enumerate() {
            let held = self.registers.entry(register).or_insert(vec![None; self.lanes]);
            for lane in (0..self.lanes).filter(|lane| lanes == Lanes::All || self.exec >> lane & 1 == 1) {
                held[lane] = vector[lane].map(|bits| bits >> (32 * word) & ones(32));
            }
        }
    }
}
