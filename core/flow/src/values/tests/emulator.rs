//! Runs one wave with real numbers. It shares only the instructions' meanings with the analysis.

use gcnls_asm::{InstructionId, Program};
use gcnls_isa::semantics::{Binary, Domain, Lanes, Unary};
use gcnls_isa::{Condition, Control, Field, Register, Registers, Space};

use crate::op::Op;

type Numbers = [u64; 64];

/// What an LDS instruction saw: its address in each lane that is on.
#[derive(Debug, PartialEq)]
pub struct Seen {
    pub instruction: InstructionId,
    pub addresses: Vec<Option<u64>>,
}

struct Wave {
    lanes: usize,
    registers: Vec<Numbers>,
    exec: u64,
}

/// The work-group is one-dimensional and has whole waves.
pub fn run(program: &Program, wave: usize, arguments: &[u32]) -> Vec<Seen> {
    let lanes = program.target.wave.lanes() as usize;
    let mask = |first| program.target.lane_mask(first);
    let mut state = Wave { lanes, registers: vec![[0xdead_beef; 64]; Register::COUNT], exec: 0 };
    state.write(mask(Register::EXEC_LO), [u64::MAX >> (64 - lanes); 64], Lanes::All);
    state.registers[Register::vgpr(0).index()] =
        std::array::from_fn(|lane| (wave * lanes + lane % lanes) as u64);
    let mut next = InstructionId(0);
    let mut seen = Vec::new();
    let mut returns = Vec::new();
    loop {
        let op = Op::new(program, next);
        next.0 += 1;
        state.exec = state.read(mask(Register::EXEC_LO))[0];
        let jumps = match (op.effects().control, op.space()) {
            (Control::End, _) => return seen,
            (Control::Jump, _) => true,
            (Control::Call, _) => {
                returns.push(next);
                true
            }
            (Control::SetPc, _) => {
                next = returns.pop().unwrap();
                false
            }
            (Control::Branch(condition), _) => {
                let is_zero = state.read(op.reads().next().unwrap())[0] == 0;
                is_zero == matches!(condition, Condition::Scc0 | Condition::VccZero | Condition::ExecZero)
            }
            (_, Some(Space::Scalar)) => {
                let loaded = op
                    .writes()
                    .next()
                    .unwrap()
                    .iter()
                    .zip(&arguments[op.byte_offset().unwrap() as usize / 4..]);
                loaded.for_each(|(register, &word)| state.registers[register.index()] = [word.into(); 64]);
                false
            }
            (_, Some(Space::Lds)) => {
                let address = state.read(op.operand(Field::Addr).unwrap());
                let addresses =
                    (0..lanes).map(|lane| (state.exec >> lane & 1 != 0).then_some(address[lane])).collect();
                seen.push(Seen { instruction: op.id, addresses });
                false
            }
            _ => {
                assert!(op.evaluate(&mut state), "{op} has no meaning");
                false
            }
        };
        if jumps {
            next =
                program.instruction_at(program.branch_target(&program.instructions[op.id]).unwrap()).unwrap();
        }
    }
}

impl Domain for Wave {
    type Value = Numbers;

    fn constant(&mut self, bits: u64) -> Numbers {
        [bits; 64]
    }

    fn unknown(&mut self, _: u8) -> Numbers {
        panic!("the programs compute nothing unknown")
    }

    fn lane(&mut self) -> Numbers {
        std::array::from_fn(|lane| (lane % self.lanes) as u64)
    }

    fn read(&mut self, registers: Registers) -> Numbers {
        let words = &self.registers[registers.indexes()];
        std::array::from_fn(|lane| words.iter().rev().fold(0, |number, word| number << 32 | word[lane]))
    }

    fn unary(&mut self, operator: Unary, width: u8, a: Numbers) -> Numbers {
        a.map(|a| operator.fold(width, a))
    }

    fn binary(&mut self, operator: Binary, width: u8, a: Numbers, b: Numbers) -> Numbers {
        std::array::from_fn(|lane| operator.fold(width, a[lane], b[lane]))
    }

    fn select(&mut self, condition: Numbers, then: Numbers, otherwise: Numbers) -> Numbers {
        std::array::from_fn(|lane| if condition[lane] != 0 { then[lane] } else { otherwise[lane] })
    }

    fn lane_bit(&mut self, mask: Numbers) -> Numbers {
        std::array::from_fn(|lane| mask[0] >> (lane % self.lanes) & 1)
    }

    fn ballot(&mut self, condition: Numbers) -> Numbers {
        [(0..self.lanes).fold(0, |mask, lane| mask | condition[lane] << lane) & self.exec; 64]
    }

    fn shuffle(&mut self, value: Numbers, from_lane: Numbers) -> Numbers {
        from_lane.map(|from| value[from as usize])
    }

    fn scatter(&mut self, _: Numbers, _: Numbers) -> Numbers {
        panic!("the programs have no ds_permute_b32")
    }

    fn write(&mut self, registers: Registers, value: Numbers, lanes: Lanes) {
        for (word, register) in registers.iter().enumerate() {
            for lane in
                (0..64).filter(|lane| lanes == Lanes::All || self.exec >> (lane % self.lanes) & 1 != 0)
            {
                self.registers[register.index()][lane] = value[lane] >> (32 * word) & 0xffff_ffff;
            }
        }
    }
}
