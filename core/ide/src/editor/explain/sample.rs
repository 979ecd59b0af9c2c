//! Instructions that no file has: examples, and the probes that are put to the evaluator and the rules.

use std::io;
use std::path::Path;
use std::sync::Arc;

use gcnls_asm::{Files, Options, Program, Severity, assemble};
use gcnls_isa::{Accepts, Decoded, Field, Mnemonic, OperandSynopsis, Register, Target, Traits, Variant};

const PATH: &str = "instruction.s";

struct Text(Arc<String>);

impl Files for Text {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        if path.ends_with(PATH) { Ok(self.0.clone()) } else { Err(io::ErrorKind::NotFound.into()) }
    }
}

/// Fails with the message of the first error.
pub fn program(target: &Target, source: &str) -> Result<Program, String> {
    let options = Options {
        target: Some(*target),
        wave: Some(target.wave),
        true16: target.true16,
        ..Options::default()
    };
    let program = assemble(Path::new(PATH), &Text(Arc::new(source.to_owned())), &options);
    let error = program.diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error);
    match error {
        Some(error) => Err(error.message.clone()),
        None => Ok(program),
    }
}

pub fn decoded(target: &Target, statement: &str) -> Result<Decoded, String> {
    let program = program(target, statement)?;
    let mut instructions = program.instructions.iter();
    let (Some(instruction), None) = (instructions.next(), instructions.next()) else {
        return Err("give one instruction at a time".to_owned());
    };
    if !program.sections[instruction.place.section].relocations.is_empty() {
        return Err("an operand is a symbol, which has no value here; write a number".to_owned());
    }
    gcnls_isa::decode(target, program.bytes(instruction))
        .ok_or_else(|| "its bytes cannot be read back".to_owned())
}

/// The instruction in its first encoding, with registers of its own for each operand. `None` if that does not assemble,
/// as half of a VOPD pair does not.
pub fn example(target: &Target, mnemonic: Mnemonic) -> Option<Decoded> {
    decoded(target, &example_text(target, mnemonic)?).ok()
}

pub fn example_text(target: &Target, mnemonic: Mnemonic) -> Option<String> {
    let syntax = mnemonic.on(target)?;
    let (mut next_vector, mut next_scalar) = (0_u16, 0_u16);
    let mut operand = |operand: &OperandSynopsis| {
        // A factor of an `f8f6f4` instruction has no fixed width, and 2,048 bytes in the default format.
        let factor = (512 / target.wave.lanes()) as u8;
        let width = operand.width.unwrap_or(if syntax.effects().is(Traits::MFMA | Traits::WMMA) {
            factor
        } else {
            2
        });
        let take = |next: &mut u16, register: fn(u16) -> Register| {
            let first = next.next_multiple_of(width.min(2).into());
            *next = first + u16::from(width);
            register(first).tuple(width).to_string()
        };
        let is_accumulator = syntax.effects().is(Traits::MFMA) && matches!(operand.name, "dst" | "src2");
        match operand.accepts {
            accepts if accepts.contains(Accepts::AGPR) && is_accumulator => {
                take(&mut next_vector, Register::agpr)
            }
            accepts if accepts.contains(Accepts::VGPR) => take(&mut next_vector, Register::vgpr),
            accepts if accepts.contains(Accepts::AGPR) => take(&mut next_vector, Register::agpr),
            accepts if accepts.contains(Accepts::OFF) => "off".to_owned(),
            accepts if accepts.contains(Accepts::SGPR) => take(&mut next_scalar, Register::sgpr),
            accepts if accepts.contains(Accepts::VCC) => target.lane_mask(Register::VCC_LO).to_string(),
            _ => "4".to_owned(),
        }
    };
    let operands: Vec<_> = mnemonic.synopses(target).first()?.operands.iter().map(&mut operand).collect();
    let is_swizzle = syntax.effects().is(Traits::SHUFFLE) && !syntax.has_operand(Field::Data);
    let is_dpp = matches!(mnemonic.suffix(), Some(Variant::Dpp | Variant::E64Dpp));
    let modifiers = if is_swizzle {
        " offset:swizzle(SWAP,1)"
    } else if is_dpp {
        " row_shr:1"
    } else {
        ""
    };
    Some(format!("{mnemonic} {}{modifiers}", operands.join(", ")))
}
