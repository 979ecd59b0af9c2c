//! A CLRX source's code in the LLVM dialect: what `gcnls expand` prints for it.

use std::collections::BTreeMap;
use std::fmt::Write;

use gcnls_isa::decode;

use crate::program::{Instruction, Meaning, Place, Program, SectionId};
use crate::syntax::in_name;

/// The code sections, one after the other, as `--format raw` has them.
pub fn translation(program: &Program) -> String {
    let labels = labels(program);
    let mut text = String::from(".text\n");
    let mut instructions = program.instructions.iter().peekable();
    for (index, section) in program.sections.iter().enumerate().filter(|(_, section)| section.is_code()) {
        let mut place = Place { section: SectionId::new(index), offset: 0 };
        loop {
            labels.get(&place).into_iter().flatten().for_each(|label| _ = writeln!(text, "{label}:"));
            let rest = &section.bytes[place.offset as usize..];
            while instructions.next_if(|instruction| instruction.place < place).is_some() {}
            let (line, size) = match instructions.next_if(|instruction| instruction.place == place) {
                _ if rest.is_empty() => break,
                Some(instruction) => {
                    (instruction_line(program, instruction, &labels), instruction.size.into())
                }
                None => {
                    let later = Place { offset: place.offset + 1, ..place }..;
                    let next_label = labels.range(later).next().map(|(next, _)| *next);
                    let stops = next_label.into_iter().chain(instructions.peek().map(|next| next.place));
                    let gaps = stops
                        .filter(|stop| stop.section == place.section)
                        .map(|stop| (stop.offset - place.offset) as usize);
                    let size = gaps.fold(rest.len().min(16), usize::min);
                    (data_line(&rest[..size]), size)
                }
            };
            let _ = writeln!(text, "  {line}");
            place.offset += size as u32;
        }
    }
    text
}

/// Each label under a name that LLVM reads and that no other label has.
fn labels(program: &Program) -> BTreeMap<Place, Vec<String>> {
    let mut labels = BTreeMap::<_, Vec<_>>::new();
    for (index, definition) in program.symbols.definitions.iter().enumerate() {
        if let (Meaning::Address(place), true) = (definition.meaning, definition.is_label) {
            let name = program.names.text(definition.name);
            let is_plain = definition.previous.is_none() && name.bytes().all(in_name);
            let label = if is_plain { name.into() } else { format!(".Llabel.{index}") };
            labels.entry(place).or_default().push(label);
        }
    }
    labels
}

fn data_line(bytes: &[u8]) -> String {
    let (directive, items): (_, Vec<_>) = match bytes.as_chunks() {
        (words, []) => {
            (".long", words.iter().map(|&word| format!("{:#010x}", u32::from_le_bytes(word))).collect())
        }
        _ => (".byte", bytes.iter().map(|byte| format!("{byte:#04x}")).collect()),
    };
    format!("{directive} {}", items.join(", "))
}

/// What LLVM cannot spell comes as its words, with the statement in a comment.
fn instruction_line(
    program: &Program,
    instruction: &Instruction,
    labels: &BTreeMap<Place, Vec<String>>,
) -> String {
    let bytes = program.bytes(instruction);
    let Some(decoded) = decode(&program.target, bytes).filter(|decoded| decoded.exact) else {
        let statement = program.text(instruction.step).replace(char::is_control, " ");
        return format!("{} ; {statement}", data_line(bytes));
    };
    let line = decoded.to_string();

    let label = || {
        decoded.encoded.form.branch_operand().filter(|&(field, _)| field == gcnls_isa::Field::Simm16)?;
        let distance = decoded.encoded.form.branch_bytes(&decoded.encoded.words)?;
        let offset = instruction.end().offset.checked_add_signed(distance.try_into().ok()?)?;
        let label = labels.get(&Place { offset, ..instruction.place })?.first()?;
        // LLVM would lengthen such a branch if it named a label.
        (!program.target.processor.mistakes_branch(distance / 4))
            .then_some(format!("{} {label}", line.rsplit_once(' ')?.0))
    };
    label().unwrap_or(line)
}
