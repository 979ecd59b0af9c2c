//! What an instruction, a wait, a symbol or a macro call came to.

use gcnls_asm::{
    Definition, Expansion, ExpansionKind, Instruction, InstructionId, Kind, MacroId, Meaning, Origin,
    Program, StepId, Token, Variable,
};
use gcnls_flow::Load;
use gcnls_isa::{Mnemonic, Traits};
use gcnls_source::{Location, Position};

use super::layout::BlockKind;
use super::line::Word;
use super::resolve::Referent;
use super::{Editor, glossary};

/// The most rows of one listing.
pub(super) const ROWS: usize = 32;

#[derive(Debug)]
pub struct Hover {
    pub location: Location,
    pub paragraphs: Vec<Paragraph>,
}

#[derive(Clone, Debug)]
pub enum Paragraph {
    /// Words of our own, with nothing from the source in them.
    Prose(String),
    Code(String),
}

use Paragraph::{Code, Prose};

impl Editor<'_> {
    pub fn hover(&self, position: Position) -> Option<Hover> {
        // A dump's address and raw bytes stand for their instruction.
        let listed = || self.program.dump.as_ref().and(self.line(position.line)?.head());
        let word = self.word_at(position).or_else(listed)?;
        let paragraphs = match word.referent() {
            Some(Referent::Symbol(_)) => [
                self.symbol(word),
                self.allocation(word).or_else(|| self.launch_pin(word)).unwrap_or_default(),
                self.hovered_values(word, false),
            ]
            .concat(),
            Some(Referent::Macro(_)) => self.call(word, word.macro_definition()?),
            Some(Referent::Parameter(id, _)) => {
                [vec![self.declaration(id)], self.hovered_values(word, false)].concat()
            }
            Some(Referent::File(file)) => vec![Code(self.program.sources[file].path.display().to_string())],
            Some(Referent::NumericLabel(_)) | None => {
                let values = || Some(self.hovered_values(word, false)).filter(|values| !values.is_empty());
                self.launch_pin(word)
                    .or_else(|| self.statement(word))
                    .or_else(|| self.head(word))
                    .or_else(values)?
            }
        };
        Some(Hover { location: word.location(), paragraphs })
    }

    fn symbol(&self, word: Word) -> Vec<Paragraph> {
        let definitions = word.definitions();
        let rows = definitions.iter().map(|definition| {
            let place = definition.span.map_or("set from outside".to_owned(), |span| self.place(span.step));
            vec![value(self.program, definition), format!("// {place}")]
        });
        let mut rows: Vec<_> = rows.collect();
        rows.dedup();
        let several = (rows.len() > 1).then(|| Prose("The line runs with different values:".to_owned()));
        several.into_iter().chain([listing(rows)]).collect()
    }

    /// The registers that a variable has at this use, and from where to where its value lives.
    fn allocation(&self, word: Word) -> Option<Vec<Paragraph>> {
        let program = self.program;
        let id = self.first_instruction(word.line)?;
        let instruction = &program.instructions[id];
        let Meaning::Variable(variable, _) = word.definition_at(instruction.step)?.meaning else {
            return None;
        };
        let registers =
            self.register_mentions(id).into_iter().find(|mention| mention.holds(word))?.access.registers();
        let mut uses =
            program.variable_uses(instruction).iter().filter(|_| !program.variables.is_provisional);
        let used = uses.find(|used| used.variable == variable && program.registers_of(used) == registers)?;
        let elements = program.element_text(variable, used.index..used.index + u16::from(registers.count));
        let life = gcnls_flow::live_range(program, used).map(|(first, last)| {
            let [first, last] = [first, last].map(|id| self.place(program.instructions[id].step));
            format!("// live from {first} to {last}")
        });
        let row = std::iter::once(format!("{elements} = {registers}")).chain(life);
        Some(vec![Prose("Here:".to_owned()), listing([row.collect()])])
    }

    /// An instruction with its registers and values worked out. Where its bytes tell less than its text, as those
    /// of a branch or a relocation do, it is as its step spells it.
    pub(super) fn text_of(&self, instruction: &Instruction) -> String {
        let program = self.program;
        let names_place = program.branch_target(instruction).is_some()
            || program.tokens(instruction.step).iter().any(|token| token.kind == Kind::At);
        let keeps_text =
            instruction.origin == Origin::Mnemonic && (names_place || self.lacks_registers(instruction));
        let decoded = (!keeps_text).then(|| program.decoded(instruction));
        decoded
            .flatten()
            .map_or_else(|| program.text(instruction.step).to_owned(), |decoded| decoded.to_string())
    }

    /// Whether an error kept the allocator from the instruction's variables, so that its bytes hold stand-ins.
    pub(super) fn lacks_registers(&self, instruction: &Instruction) -> bool {
        self.program.variables.is_provisional && !self.program.variable_uses(instruction).is_empty()
    }

    fn declaration(&self, id: MacroId) -> Paragraph {
        Code(format!(".macro {}", self.macro_signature(id).label))
    }

    fn call(&self, word: Word, id: MacroId) -> Vec<Paragraph> {
        let mut paragraphs = vec![self.declaration(id)];
        let calls: Vec<_> =
            word.line.expansions().filter(|call| call.kind == ExpansionKind::Macro(id)).collect();
        if let Some(call) = calls.first() {
            paragraphs.extend(runs(calls.len()));
            paragraphs.extend(self.expansion(call));
        }
        paragraphs
    }

    /// The instructions of an expansion with their bytes; if it has none, its other statements.
    fn expansion(&self, expansion: &Expansion) -> Vec<Paragraph> {
        let program = self.program;
        let steps = StepId(expansion.call.0 + 1)..expansion.end;
        let instructions: Vec<_> =
            program.instructions.iter().filter(|found| steps.contains(&found.step)).collect();
        if instructions.is_empty() {
            let rows = self.plain_steps(expansion).map(|step| vec![program.text(step).to_owned()]);
            return vec![Prose("Expands to no instruction.".to_owned()), listing(rows)];
        }
        let size: usize = instructions.iter().map(|instruction| usize::from(instruction.size)).sum();
        let caption = format!("Expands to {}, {size} bytes:", counted(instructions.len(), "instruction"));
        let rows = instructions.iter().map(|instruction| match self.lacks_registers(instruction) {
            true => vec![self.text_of(instruction)],
            false => vec![self.text_of(instruction), format!("// {}", hex(program.bytes(instruction)))],
        });
        vec![Prose(caption), listing(rows)]
    }

    fn statement(&self, word: Word) -> Option<Vec<Paragraph>> {
        let id = self.first_instruction(word.line)?;
        let instruction = &self.program.instructions[id];
        let mut paragraphs = self.hovered_values(word, true);
        // What the cursor is on comes first.
        let is_on_operand = self.operand_at(word, id).is_some();
        let at = if is_on_operand { paragraphs.len() } else { 0 };
        paragraphs.splice(at..at, self.meaning(id));
        paragraphs.extend(self.listed_destination(id));
        paragraphs.splice(0..0, self.high_bits(word, id));
        paragraphs.extend(runs(word.line.steps().count()));
        if self.lacks_registers(instruction) {
            paragraphs
                .push(Prose("Its variables get their registers once the errors are mended.".to_owned()));
        } else {
            paragraphs.extend(self.waits(id));
            paragraphs.extend(self.modifiers_and_lanes(id));
            paragraphs.extend(self.encoding(id)?);
        }
        Some(paragraphs)
    }

    /// What is known of a mnemonic or a directive that gave no instruction.
    fn head(&self, word: Word) -> Option<Vec<Paragraph>> {
        let name =
            word.line.head().filter(|&head| head == word && !word.line.is_in(BlockKind::Metadata))?.text();
        let of_directive = || Some(vec![Prose(glossary::describe(name, self.program.dialect())?.to_owned())]);
        Mnemonic::find(name).map(|mnemonic| vec![self.about(mnemonic)]).or_else(of_directive)
    }

    fn encoding(&self, id: InstructionId) -> Option<Vec<Paragraph>> {
        let instruction = &self.program.instructions[id];
        let bytes = self.program.bytes(instruction);
        let decoded = self.program.decoded(instruction)?;
        let form = decoded.encoded.form;
        let words = &decoded.encoded.words;
        let as_words: Vec<_> = words.iter().map(|word| format!("{word:#010x}")).collect();
        let address = self.program.dump.as_ref().and_then(|dump| dump.address(instruction.place));
        let (what, offset) =
            address.map_or(("offset", instruction.place.offset.into()), |address| ("address", address));
        let mut paragraphs = vec![
            Prose(format!("{}, {} bytes at {what} {offset:#x}:", form.encoding_name(), bytes.len())),
            Code(format!("{decoded}\n{}  // {}", hex(bytes), as_words.join(", "))),
        ];
        let operands = decoded.operand_texts();
        if !operands.is_empty() {
            let rows = operands.into_iter().map(|(field, text)| vec![field.to_owned(), text]);
            paragraphs.extend([Prose("Operands:".to_owned()), listing(rows)]);
        }
        let fields = form.fields(words).into_iter().map(|field| {
            let bits = match field.width {
                1 => format!("[{}]", field.low),
                width => format!("[{}:{}]", field.low + width - 1, field.low),
            };
            vec![field.name.to_owned(), bits, number(field.value.into())]
        });
        paragraphs.extend([Prose("Fields:".to_owned()), listing(fields)]);
        if !decoded.spare.is_empty() {
            let meaning = "inverts bits that no operand or modifier of LLVM's syntax sets.";
            paragraphs.push(Prose(format!("`{}` {meaning}", decoded.spare)));
        }
        Some(paragraphs)
    }

    fn waits(&self, id: InstructionId) -> Vec<Paragraph> {
        let mut paragraphs = self.raw_wait_meaning(id);
        if let Some(effect) = gcnls_flow::wait_effect(self.program, id) {
            paragraphs.extend(self.loads("Retires", &effect.retired));
            paragraphs.extend(self.loads("Leaves in flight", &effect.in_flight));
        }
        if let Some(result) = gcnls_flow::result_wait(self.program, id) {
            let before = result.first_use.map(|user| self.place(self.program.instructions[user].step));
            let row = [result.wait].into_iter().chain(before.map(|place| format!("// before {place}")));
            paragraphs.extend([Prose("Its result needs:".to_owned()), listing([row.collect()])]);
        }
        paragraphs
    }

    pub(super) fn raw_wait_meaning(&self, id: InstructionId) -> Vec<Paragraph> {
        self.raw_wait(id)
            .map_or(Vec::new(), |fields| vec![Prose("Its operand means:".to_owned()), Code(fields)])
    }

    /// The fields of a wait's operand, if the source gives it as a number.
    pub(super) fn raw_wait(&self, id: InstructionId) -> Option<String> {
        let program = self.program;
        let instruction = &program.instructions[id];
        let form = instruction.form;
        let names_field = |[name, next]: &[Token; 2]| {
            name.kind == Kind::Name && next.kind == Kind::LeftParen && name.end == next.start
        };
        if !form.effects().is(Traits::WAIT | Traits::WAIT_ALU | Traits::DELAY_ALU)
            || program.tokens(instruction.step).array_windows().any(names_field)
        {
            return None;
        }
        let decoded = gcnls_isa::decode(&program.target, program.bytes(instruction))?;
        let (_, operand) = decoded.operand_texts().pop()?;
        if operand.contains('(') {
            return Some(operand);
        }
        // GFX12's waits for two counters have no notation for their fields.
        let counts = form.waits(&decoded.encoded.words).iter();
        let fields =
            counts.map(|(counter, count)| format!("{}({count})", counter.name(program.target.family())));
        let takes_two =
            form.name().matches("cnt_").count() == 1 && program.target.family().has_split_counters();
        Some(Vec::from_iter(fields).join(" ")).filter(|fields| takes_two && !fields.is_empty())
    }

    fn loads(&self, verb: &str, loads: &[Load]) -> Vec<Paragraph> {
        if loads.is_empty() {
            return vec![Prose(format!("{verb} nothing."))];
        }
        let rows = loads.iter().map(|load| {
            let instruction = &self.program.instructions[load.instruction];
            let counter = load.counter.name(self.program.target.family());
            vec![self.text_of(instruction), format!("// {counter}, {}", self.place(instruction.step))]
        });
        vec![Prose(format!("{verb}:")), listing(rows)]
    }

    /// Names the line of a step; for a step in a macro, that of the outermost call.
    pub(super) fn place(&self, step: StepId) -> String {
        if let Some(place) = self.analysis.code_place_on(self.program.steps[step].line) {
            return place.offset.map_or_else(|| place.to_string(), |offset| format!("+{offset:#x}"));
        }
        let calls =
            self.program.callers(step).take_while(|call| !matches!(call.kind, ExpansionKind::Include(_)));
        let call = calls.filter(|call| matches!(call.kind, ExpansionKind::Macro(_))).last();
        let line = self.line_of(call.map_or(step, |call| call.call));
        match self.program.sources[line.file].path.file_name().filter(|_| line.file != self.file) {
            Some(name) => format!("{}:{}", name.display(), line.number + 1),
            None => format!("line {}", line.number + 1),
        }
    }

    /// The steps of an expansion that neither choose nor start others.
    pub(super) fn plain_steps(&self, expansion: &Expansion) -> impl Iterator<Item = StepId> {
        let steps = (expansion.call.0 + 1..expansion.end.0).map(StepId);
        steps.filter(|&step| !self.line_of(step).steers() && self.expansion_of(step).is_none())
    }
}

/// The assembler raises such a symbol as it goes, and keeps no record of the values on the way.
pub(super) fn is_running_count(program: &Program, definition: &Definition) -> bool {
    let name = program.names.text(definition.name);
    name.starts_with(".amdgcn.next_free_") || name.starts_with(".kernel.")
}

pub(super) fn value(program: &Program, definition: &Definition) -> String {
    let name = program.names.text(definition.name);
    match definition.meaning {
        _ if is_running_count(program, definition) => format!("{name} counts the registers named so far"),
        Meaning::Absolute(value) => format!("{name} = {}", number(value)),
        Meaning::Address(place) => {
            format!("{name} = {} + {:#x}", program.sections[place.section].name, place.offset)
        }
        Meaning::Variable(variable, _) if program.variables.declared[variable].name == definition.name => {
            let Variable { bank, count, pinned, .. } = program.variables.declared[variable];
            let pin = pinned.map(|pin| format!(" = {pin}")).unwrap_or_default();
            format!(".regvar {name}:{}:{count}{pin}", bank.prefix())
        }
        Meaning::Variable(variable, index) => {
            format!("{name} = {}[{index}]", program.names.text(program.variables.declared[variable].name))
        }
        Meaning::Registers(registers) => format!("{name} = {registers}"),
        Meaning::Unknown => format!("{name} has no known value"),
    }
}

fn runs(count: usize) -> Option<Paragraph> {
    (count > 1).then(|| Prose(format!("The first of this line's {count} runs.")))
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn number(value: i64) -> String {
    if (-9..=9).contains(&value) { value.to_string() } else { format!("{value} ({value:#x})") }
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ")
}

pub(super) fn listing(rows: impl IntoIterator<Item = Vec<String>>) -> Paragraph {
    table(rows, ROWS)
}

/// Rows in aligned columns, cut short after so many.
pub(super) fn table(rows: impl IntoIterator<Item = Vec<String>>, most_rows: usize) -> Paragraph {
    const WIDEST_COLUMN: usize = 64;
    let mut rows = rows.into_iter();
    let shown: Vec<_> = rows.by_ref().take(most_rows).collect();
    let mut widths = Vec::new();
    // A row's last cell has nothing to align.
    for (column, cell) in
        shown.iter().flat_map(|row| row.iter().take(row.len().saturating_sub(1)).enumerate())
    {
        widths.resize(widths.len().max(column + 1), 0);
        widths[column] = cell.chars().count().clamp(widths[column], WIDEST_COLUMN);
    }
    let width = |column: usize| widths.get(column).copied().unwrap_or(0);
    let padded = |row: &Vec<String>| {
        let cells = row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}  ", width(column)));
        cells.collect::<String>().trim_end().to_owned()
    };
    let more = Some(rows.count()).filter(|&count| count > 0).map(|count| format!("// and {count} more"));
    Code(shown.iter().map(padded).chain(more).collect::<Vec<_>>().join("\n"))
}
