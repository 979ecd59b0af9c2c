//! Puts into words what registers hold and what accesses to memory cost, for hover and for `gcnls values`.

use gcnls_asm::InstructionId;
use gcnls_flow::inspect::{CacheLines, DescriptorField, Holding, Inspection, Inspector, Origin, Row};
use gcnls_isa::{Access, Field, Register, Space};
use gcnls_source::excerpt;

use super::Editor;
use super::banks::{self, verdict};
use super::hover::Paragraph::{self, Prose};
use super::hover::{ROWS, counted, table};
use super::line::Word;

/// Of a line that gave more instructions, hover looks at only the first.
const MOST_INSTRUCTIONS: usize = 256;
/// The most places that are named for one value.
const MOST_PLACES: usize = 3;

#[derive(Clone, Copy)]
struct Layout {
    /// Whether registers of which nothing is known get a row.
    shows_unknown: bool,
    most_rows: usize,
}

impl Editor<'_> {
    pub(super) fn inspector(&self) -> Inspector<'_> {
        Inspector::new(self.program, self.analysis.launch())
    }

    /// The operand that a word is part of; with `or_all`, every operand where it is part of none.
    pub(super) fn hovered_values(&self, word: Word, or_all: bool) -> Vec<Paragraph> {
        let own = self.own_instructions(word.line);
        let shown = &own[..own.len().min(MOST_INSTRUCTIONS)];
        let pointed_at = |&id: &InstructionId| Some((id, self.operand_at(word, id)?));
        let operands = match own.is_empty() {
            true => self.operands_from_argument(word),
            false => shown.iter().filter_map(pointed_at).collect(),
        };
        let inspections = match (operands.is_empty(), or_all) {
            (true, false) => return Vec::new(),
            (true, true) if shown.is_empty() => return Vec::new(),
            (true, true) => self.inspector().inspect(shown, |_, _| true),
            (false, _) => {
                let mut instructions: Vec<_> = operands.iter().map(|&(id, _)| id).collect();
                instructions.dedup();
                self.inspector().inspect(&instructions, |id, access| operands.contains(&(id, access)))
            }
        };
        let layout = Layout { shows_unknown: !operands.is_empty(), most_rows: ROWS };
        let mut paragraphs = self.described(&inspections, layout);
        if shown.len() < own.len() && !paragraphs.is_empty() {
            paragraphs.push(Prose(format!(
                "These are the line's first {} instructions of {}.",
                shown.len(),
                own.len()
            )));
        }
        paragraphs
    }

    /// Every operand of some instructions, in work-group 0.
    pub fn values(&self, instructions: &[InstructionId]) -> Vec<Paragraph> {
        let inspections = self.inspector().in_first_group().inspect(instructions, |_, _| true);
        let layout = Layout { shows_unknown: true, most_rows: usize::MAX };
        let mut paragraphs = Vec::new();
        for inspection in &inspections {
            let kernel = inspection.origin.kernel.as_deref().map(|name| format!(" in {}", excerpt(name)));
            let text = self.instruction_text(inspection.instruction);
            paragraphs.push(Prose(format!(
                "`{text}` at {}{}",
                self.place_of(inspection),
                kernel.unwrap_or_default()
            )));
            paragraphs.extend(self.described(std::slice::from_ref(inspection), layout));
            paragraphs.extend(self.raw_wait_meaning(inspection.instruction));
        }
        paragraphs
    }

    /// A table for each kernel, of some LDS accesses with their cycles and addresses in work-group 0.
    pub fn lds_accesses(&self, instructions: &[InstructionId]) -> Vec<Paragraph> {
        let is_address = |id: InstructionId, access: Access| {
            let space = self.program.instructions[id].form.effects().memory.map(|memory| memory.space);
            let is_own = space == Some(Space::Lds) && self.accesses(id).any(|own| own.field() == Field::Addr);
            if is_own { access.field() == Field::Addr } else { access.first() == Register::M0 }
        };
        let inspections = self.inspector().in_first_group().inspect(instructions, is_address);
        let row = |inspection: &Inspection| {
            let cost = inspection
                .banks
                .as_ref()
                .map(|banks| verdict(banks.conflicts).unwrap_or("cycles unknown".into()));
            let address = inspection.holdings.first().and_then(|holding| {
                let Row { when, content } = holding.rows.first()?;
                let formula = if content.list.is_empty() { &content.formula } else { "(no formula)" };
                let when = when.as_ref().map(|when| format!(" ({when})")).unwrap_or_default();
                Some(format!("{} = {formula}{when}", self.label(inspection, holding)))
            });
            let text = self.instruction_text(inspection.instruction);
            vec![
                self.place_of(inspection),
                text,
                cost.unwrap_or("never runs".into()),
                address.unwrap_or_default(),
            ]
        };
        let mut paragraphs = Vec::new();
        for kernel in inspections.chunk_by(|one, next| one.origin == next.origin) {
            let origin = &kernel[0].origin;
            paragraphs
                .push(Prose(origin.kernel.as_deref().map_or("Outside any kernel".into(), excerpt) + ":"));
            paragraphs.push(table(kernel.iter().map(row), usize::MAX));
            paragraphs.extend(self.caveats(origin).map(Prose));
        }
        paragraphs
    }

    pub fn instruction_text(&self, id: InstructionId) -> String {
        self.text_of(&self.program.instructions[id])
    }

    pub(super) fn place_of(&self, inspection: &Inspection) -> String {
        self.place(self.program.instructions[inspection.instruction].step)
    }

    pub(super) fn caveats(&self, origin: &Origin) -> impl Iterator<Item = String> {
        let directive = self.program.quirks().workgroup_size_directive;
        let assumed = origin.assumed_size.map(|size| {
            format!("A work-group of {size} is assumed. State its size with `{directive}` or the setting `workgroup`.")
        });
        let incomplete = "Some paths could not be followed, and on those the values may be others.";
        assumed.into_iter().chain((!origin.is_complete).then(|| incomplete.into()))
    }

    fn described(&self, inspections: &[Inspection], layout: Layout) -> Vec<Paragraph> {
        let mut paragraphs = Vec::new();
        for (caption, is_result) in [("Reads:", false), ("Writes:", true)] {
            let rows = self.holding_rows(inspections, is_result, layout);
            if !rows.is_empty() {
                paragraphs.extend([Prose(caption.into()), table(rows, layout.most_rows)]);
            }
        }
        let reached: Vec<_> = inspections.iter().filter(|inspection| inspection.is_reached).collect();
        if let Some(first) = reached.iter().find(|inspection| !inspection.descriptor.is_empty()) {
            let agree = reached.iter().all(|other| other.descriptor == first.descriptor);
            paragraphs.extend(descriptor(&first.descriptor, (!agree).then(|| self.place_of(first)), layout));
        }
        paragraphs.extend(self.worst_banks(inspections).map(|view| banks::drawn(&view)).unwrap_or_default());
        paragraphs.extend(cache_lines(&reached).map(Prose));
        if reached.is_empty() && !inspections.is_empty() {
            paragraphs.push(Prose("No wave comes here, as the branches before it are decided.".into()));
        }
        if !paragraphs.is_empty() {
            let mut notes: Vec<_> =
                inspections.iter().flat_map(|inspection| self.caveats(&inspection.origin)).collect();
            notes.sort();
            notes.dedup();
            paragraphs.extend(notes.into_iter().map(Prose));
        }
        paragraphs
    }

    /// Instructions that agree on a register share its rows. Where not all do, each row says whose it is.
    fn holding_rows(&self, inspections: &[Inspection], is_result: bool, layout: Layout) -> Vec<Vec<String>> {
        let mut groups: Vec<(String, &Holding, Vec<&Inspection>)> = Vec::new();
        for inspection in inspections {
            for holding in inspection.holdings.iter().filter(|holding| holding.operand.is_result == is_result)
            {
                let label = self.label(inspection, holding);
                match groups.iter_mut().find(|(own, first, _)| *own == label && first.rows == holding.rows) {
                    Some((.., sharers))
                        if sharers.last().is_some_and(|&last| std::ptr::eq(last, inspection)) => {}
                    Some((.., sharers)) => sharers.push(inspection),
                    None => groups.push((label, holding, vec![inspection])),
                }
            }
        }
        let reached = inspections.iter().filter(|inspection| inspection.is_reached).count();
        let mut rows = Vec::new();
        for (label, holding, sharers) in groups {
            let is_plain = |row: &Row| {
                row.content.is_unknown() || row.content.formula == format!("entry.{}", holding.registers)
            };
            if layout.shows_unknown || !holding.rows.iter().all(is_plain) {
                let whose = (sharers.len() < reached).then(|| self.whose(&sharers, inspections));
                rows.extend(equations(&label, &holding.rows, whose));
            }
        }
        rows
    }

    /// Names some of all the inspections, by their kernels and by the calls or the runs of their line.
    fn whose(&self, some: &[&Inspection], all: &[Inspection]) -> String {
        let name = |inspection: &&Inspection| {
            let step = |inspection: &Inspection| self.program.instructions[inspection.instruction].step;
            let in_kernel = all.iter().filter(|other| other.origin.kernel == inspection.origin.kernel);
            let place = self.place_of(inspection);
            let alike: Vec<_> = in_kernel.clone().filter(|other| self.place_of(other) == place).collect();
            let mut name = match alike.iter().position(|&other| std::ptr::eq(other, *inspection)) {
                _ if alike
                    .iter()
                    .any(|other| self.line_of(step(other)) != self.line_of(step(inspection)))
                    || alike.len() > 1 && alike.iter().all(|other| step(other) == step(inspection)) =>
                {
                    self.instruction_text(inspection.instruction)
                }
                Some(run) if alike.len() > 1 => format!("{place}, run {}", run + 1),
                _ => place,
            };
            if in_kernel.count() < all.len() {
                name += &format!(
                    " in {}",
                    inspection.origin.kernel.as_deref().map_or("no kernel".into(), excerpt)
                );
            }
            name
        };
        let more =
            some.len().checked_sub(MOST_PLACES).filter(|&more| more > 0).map(|more| format!("{more} more"));
        Vec::from_iter(some.iter().take(MOST_PLACES).map(name).chain(more)).join("; ")
    }

    /// The registers, as the variable if they are one, and the argument that a load puts there.
    fn label(&self, inspection: &Inspection, holding: &Holding) -> String {
        let program = self.program;
        let registers = holding.registers;
        let mut uses = program.variable_uses(&program.instructions[inspection.instruction]).iter();
        let variable = uses.find(|used| program.registers_of(used).contains(registers.first)).map(|used| {
            let first =
                used.index + (registers.first.index() - program.registers_of(used).first.index()) as u16;
            program.element_text(used.variable, first..first + u16::from(registers.count))
        });
        // Its name as an operand, `src_scc`, is not the one that people use.
        let flag = (registers.first == Register::SCC).then(|| "scc".into());
        let label = variable.or(flag).unwrap_or_else(|| registers.to_string());
        match holding
            .argument
            .as_ref()
            .filter(|&name| holding.rows.iter().all(|row| row.content.formula != *name))
        {
            Some(argument) => format!("{label} = {argument}"),
            None => label,
        }
    }
}

/// The cells of `label = formula  // remarks` for each row, and the lines of its list.
fn equations(label: &str, rows: &[Row], whose: Option<String>) -> Vec<Vec<String>> {
    let line = |formula: &str, remarks: Vec<&str>| {
        let remarks = Vec::from_iter(whose.as_deref().into_iter().chain(remarks)).join("; ");
        let comment = (!remarks.is_empty()).then(|| format!("// {remarks}"));
        Vec::from_iter([format!("{label} = {formula}").trim_end().into()].into_iter().chain(comment))
    };
    let mut lines = Vec::from_iter(rows.is_empty().then(|| line("?", vec!["no lane is on"])));
    for Row { when, content } in rows {
        let remarks = when.iter().chain(&content.remarks).map(String::as_str);
        lines
            .push(line(&content.formula, remarks.chain(content.is_unknown().then_some("unknown")).collect()));
        lines.extend(content.list.iter().map(|numbers| vec![format!("  {numbers}")]));
    }
    lines
}

/// `place` says which instruction it is of, where others have another.
fn descriptor(fields: &[DescriptorField], place: Option<String>, layout: Layout) -> Vec<Paragraph> {
    let is_zero = |field: &&DescriptorField| field.rows.iter().all(|row| row.content.formula == "0");
    // A lesser field that is known only in some turns is not worth a row for each.
    let is_told = |field: &&DescriptorField| {
        let known = field.rows.iter().filter(|row| !row.content.has_unknown()).count();
        known > 0 && (field.is_chief || known == field.rows.len())
    };
    let (mut told, unknown): (Vec<_>, Vec<_>) = fields.iter().partition(is_told);
    if told.iter().all(|field| field.rows.iter().all(|row| row.content.formula.contains("entry."))) {
        return Vec::new();
    }
    let count = told.len();
    told.retain(|field| field.is_chief || !is_zero(field));
    let mut rows = Vec::from_iter(place.map(|place| vec![format!("// at {place}")]));
    rows.extend(told.iter().flat_map(|field| equations(field.name, &field.rows, None)));
    if !unknown.is_empty() {
        rows.push(vec![format!(
            "// unknown: {}",
            Vec::from_iter(unknown.iter().map(|field| field.name)).join(", ")
        )]);
    }
    rows.extend((told.len() < count).then(|| vec!["// the other fields are 0".into()]));
    vec![Prose("As a buffer's descriptor:".into()), table(rows, layout.most_rows)]
}

fn cache_lines(reached: &[&Inspection]) -> Option<String> {
    let mut accesses = reached.iter().filter(|inspection| inspection.cache_lines.is_some());
    let counts = accesses.clone().map(|inspection| inspection.cache_lines.clone().flatten());
    match counts.clone().flatten().reduce(CacheLines::and) {
        Some(found) => Some(counted_lines(&found, counts.clone().all(|count| count.is_some()))),
        // Outside a kernel nearly every address is unknown, which is not worth saying.
        None => accesses.any(|inspection| inspection.origin.kernel.is_some()).then(|| {
            "The cache lines that a wave touches are unknown, as the distances between its lanes' addresses are. \
             If they depend on an argument, give that with the setting `arguments`."
                .into()
        }),
    }
}

fn counted_lines(found: &CacheLines, is_whole: bool) -> String {
    let (&fewest, &most) = (found.lines.start(), found.lines.end());
    let bound = match () {
        () if !found.is_exec_known => "up to ".into(),
        () if fewest < most => format!("{fewest} to "),
        () => String::new(),
    };
    let known =
        if is_whole && !found.has_unknown { "A wave" } else { "Where its addresses are known, a wave" };
    let lines = counted(most as usize, "cache line");
    let needed = found.bytes.div_ceil(found.line_bytes);
    let fit = if needed < most { format!(", which would fit in {needed}") } else { String::new() };
    let plain = if found.assumes_plain_buffer { ", and that the buffer is not swizzled" } else { "" };
    format!(
        "{known} touches {bound}{lines} of {} bytes, for {} bytes{fit}. \
         This assumes that the unknown part of the address starts a line{plain}.",
        found.line_bytes, found.bytes
    )
}
