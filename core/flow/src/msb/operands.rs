//! The VGPR operands of an instruction as they are written, with the comments in which LLVM gives the real registers.

use gcnls_asm::{InstructionId, Kind, Origin, Program, Span, Token};
use gcnls_isa::{Access, Bank, Field, MsbField};

use crate::op::Op;

pub struct VgprOperand {
    pub span: Span,
    pub access: Access,
    pub field: Option<MsbField>,
    /// The number of the first register in a comment such as `/*v256*/` or `/*v[256:259]*/` just after it.
    pub stated: Option<u16>,
}

/// Empty unless the line itself spells every one by its bank, as compilers and disassemblers do.
pub fn vgpr_operands(program: &Program, id: InstructionId) -> Vec<VgprOperand> {
    let op = Op::new(program, id);
    let step = op.step();
    if op.origin() != Origin::Mnemonic || !program.is_verbatim(step) {
        return Vec::new();
    }
    let (text, tokens) = (program.text(step), program.tokens(step));
    let spans = (0..tokens.len()).filter_map(|index| {
        Some(Span { step, start: tokens[index].start, end: operand_end(text, &tokens[index..])? })
    });
    let spans: Vec<_> = spans.collect();
    // A buffer atomic returns its result in its data, with one operand for both.
    let is_operand = |(access, _): &(Access, _)| {
        access.first().bank() == Bank::Vgpr
            && access.field() != Field::Implicit
            && (access.field() != Field::Dst || op.form().position(Field::Dst).is_some())
    };
    let accesses = || op.msb_accesses().filter(is_operand);
    if accesses().count() != spans.len() {
        return Vec::new();
    }
    let in_file = &program.sources[program.steps[step].file].text[program.written(step).0..];
    let operands = spans.into_iter().zip(accesses()).map(|(span, (access, field))| VgprOperand {
        span,
        access,
        field,
        stated: in_file.get(span.end as usize..).and_then(stated_number),
    });
    operands.collect()
}

/// Where the VGPR operand ends that these tokens start with.
fn operand_end(text: &str, tokens: &[Token]) -> Option<u32> {
    let rest = text[tokens[0].range()].strip_prefix('v')?;
    if !rest.is_empty() {
        let digits = rest.strip_suffix(".l").or(rest.strip_suffix(".h")).unwrap_or(rest);
        return digits.parse::<u16>().is_ok().then_some(tokens[0].end);
    }
    tokens.get(1).filter(|token| token.kind == Kind::LeftBracket)?;
    let close = tokens.iter().position(|token| token.kind == Kind::RightBracket)?;
    let half = tokens.get(close + 1).filter(|token| matches!(&text[token.range()], ".l" | ".h"));
    Some(half.unwrap_or(&tokens[close]).end)
}

fn stated_number(after_operand: &str) -> Option<u16> {
    let comment = after_operand.trim_start_matches([' ', '\t']).strip_prefix("/*v")?;
    let numbers = comment.strip_prefix('[').unwrap_or(comment);
    let (digits, rest) = numbers.split_at(numbers.find(|c: char| !c.is_ascii_digit())?);
    digits
        .parse()
        .ok()
        .filter(|&number| usize::from(number) < Bank::MAX_VGPRS && rest.starts_with(['*', ':', '.']))
}
