//! A matrix instruction's shape and cost, and the lane and the register of each element.

use gcnls_flow::inspect::formula_of;
use gcnls_isa::{
    CoIssue, Decoded, Element, Field, LaneBits, Matrix, MatrixIndex, MatrixLayout, MatrixPart, Registers,
    Target,
};

use crate::editor::hover::Paragraph::{self, Code, Prose};
use crate::editor::hover::table;

pub fn shape_and_cost(matrix: &Matrix, passes: u8) -> Vec<Paragraph> {
    let Matrix { m, n, k, blocks, a, b, d, is_sparse, cycles, co_issue } = *matrix;
    let (sum, sparse) = if is_sparse { ("D += A × B", "sparse ") } else { ("D = A × B + C", "") };
    let each = if blocks > 1 { format!(", in each of {blocks} blocks") } else { String::new() };
    let passes = if passes > 0 { format!(" ({passes} passes)") } else { String::new() };
    let time = if cycles > 0 { format!("{cycles} cycles") } else { "an unpublished time".to_owned() };
    let work = if d.is_integer() { "integer operations" } else { "FLOPs" };
    let meanwhile = match co_issue {
        CoIssue::After(delay) => format!("and vector ALU ones in the last {} cycles", cycles - delay),
        CoIssue::Never => "but no vector ALU ones".to_owned(),
        CoIssue::Unknown => "and whether vector ALU ones can is not published".to_owned(),
    };
    vec![Prose(format!(
        "{sum}{each}: A is {m}×{k} {sparse}{a}, B is {k}×{n} {b}, and D is {m}×{n} {d}. It takes {time}{passes} for {} \
         {work}. Scalar, LDS and memory instructions can issue meanwhile, {meanwhile}.",
        matrix.operations()
    ))]
}

pub fn layouts(target: &Target, instruction: &Decoded, layout: &MatrixLayout) -> Vec<Paragraph> {
    if [layout.matrix.a, layout.matrix.b].contains(&Element::Undefined) {
        return vec![Prose(
            "The formats of A and B are numbered from 0 to 4, so the layout is undefined.".to_owned(),
        )];
    }
    let accesses = &instruction.encoded.accesses;
    let registers =
        |field| accesses.iter().find(|access| access.field() == field).map(|access| access.registers());
    let mut paragraphs = vec![Prose(
        "The lane, the register within its operand, and the lowest bit of each element:".to_owned(),
    )];
    // C is laid out as D is, and is named with it.
    for (field, part) in layout.parts().filter(|&(field, _)| field != Field::Src2) {
        let Some(held) = registers(field) else { continue };
        let operand = Operand { layout, part, registers: held, lanes: target.wave.lanes() };
        let also = registers(Field::Src2).filter(|_| field == Field::Dst).map(|c| format!(", and C in {c}"));
        let heading = format!("{} in {held}{}", operand.element_name(), also.unwrap_or_default());
        let lines: Vec<_> =
            [heading].into_iter().chain(operand.formulas()).chain(operand.remarks()).collect();
        paragraphs.push(Code(lines.join("\n")));
        if matches!(part, MatrixPart::A | MatrixPart::B | MatrixPart::Accumulator) {
            paragraphs.push(operand.table());
        }
    }
    paragraphs
}

struct Operand<'a> {
    layout: &'a MatrixLayout,
    part: MatrixPart,
    registers: Registers,
    lanes: u32,
}

impl Operand<'_> {
    /// Its row and column, each with its extent, and the block if there are several.
    fn indexes(&self) -> Vec<(&'static str, u64)> {
        let Matrix { m, n, k, blocks, .. } = self.layout.matrix;
        let own = match self.part {
            MatrixPart::A | MatrixPart::Index | MatrixPart::ScaleA => [("i", m), ("k", k)],
            MatrixPart::B | MatrixPart::ScaleB => [("k", k), ("j", n)],
            MatrixPart::Accumulator => [("i", m), ("j", n)],
        };
        let block = (blocks > 1).then_some(("block", blocks));
        own.into_iter().chain(block).map(|(name, extent)| (name, extent.into())).collect()
    }

    fn letter(&self) -> &'static str {
        match self.part {
            MatrixPart::A => "A",
            MatrixPart::B => "B",
            MatrixPart::Accumulator => "D",
            MatrixPart::Index => "The index of A",
            MatrixPart::ScaleA => "The scale of A",
            MatrixPart::ScaleB => "The scale of B",
        }
    }

    fn element_name(&self) -> String {
        let indexes = self.indexes();
        let block = if indexes.len() > 2 { "[block]" } else { "" };
        format!("{}{block}[{}][{}]", self.letter(), indexes[0].0, indexes[1].0)
    }

    /// Each element's indexes and place, with the first of `indexes` changing fastest.
    fn elements(&self) -> Vec<(Vec<u32>, LaneBits)> {
        let indexes = self.indexes();
        let element = |mut number: u64| {
            let mut at = MatrixIndex::default();
            let mut values = Vec::new();
            for &(name, extent) in &indexes {
                let value = (number % extent) as u32;
                number /= extent;
                values.push(value);
                match name {
                    "i" => at.i = value,
                    "j" => at.j = value,
                    "k" => at.k = value,
                    _ => at.block = value,
                }
            }
            (values, self.layout.locate(self.part, at))
        };
        (0..indexes.iter().map(|&(_, extent)| extent).product()).map(element).collect()
    }

    fn formulas(&self) -> Vec<String> {
        let elements = self.elements();
        let formula = |of: fn(LaneBits) -> u32| {
            let points: Vec<_> =
                elements.iter().zip(0..).map(|((_, place), at)| (at, of(*place).into())).collect();
            formula_of(&self.indexes(), &points).unwrap_or_default()
        };
        let width = elements[0].1.width;
        let mut lines = vec![format!("lane = {}", formula(|place| place.lane))];
        if !width.is_power_of_two() {
            lines.push(format!("bit = {}  // counted through all the registers", formula(|place| place.low)));
            return lines;
        }
        if self.registers.count > 1 {
            lines.push(format!("register = {}", formula(|place| place.low / 32)));
        }
        if width < 32 {
            lines.push(format!("bit = {}", formula(|place| place.low % 32)));
        }
        lines
    }

    fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        if self.layout.is_replicated(self.part) {
            remarks.push("each further row of 16 lanes must hold a copy".to_owned());
        }
        match self.part {
            MatrixPart::A if self.layout.matrix.is_sparse => {
                remarks
                    .push("of each four along k, the two that are stored lie there side by side".to_owned());
            }
            MatrixPart::Index => remarks.push("two bits for each stored element give its k % 4".to_owned()),
            _ => {}
        }
        let read = |lane| Some((u64::from(lane), u64::from(self.layout.lane_read(self.part, lane)?)));
        match (0..self.lanes).map(read).collect::<Option<Vec<_>>>() {
            None => remarks.push(
                "cbsz and abid name a block that does not exist, so the result is undefined".to_owned(),
            ),
            Some(points) if points.iter().any(|(lane, read)| lane != read) => {
                let formula = formula_of(&[("lane", self.lanes.into())], &points).unwrap_or_default();
                remarks
                    .push(format!("with these modifiers, that lane's element is read from lane [{formula}]"));
            }
            Some(_) => {}
        }
        remarks.into_iter().map(|remark| format!("// {remark}")).collect()
    }

    /// What the first and the last registers hold, in the lanes at which the pattern turns.
    fn table(&self) -> Paragraph {
        let elements = self.elements();
        let width = elements[0].1.width;
        // The fewest registers that hold whole elements.
        let step = (1..).find(|count| (32 * count) % width == 0).unwrap_or(1);
        let last_row = u32::from(self.registers.count) / step - 1;
        let last_lane = elements.iter().map(|(_, place)| place.lane).max().unwrap_or(0);
        let lanes = up_to(last_lane, &[0, 1, self.layout.matrix.m, 32]);
        let row = |row: u32| {
            let cell = |&lane: &u32| {
                let held =
                    elements.iter().filter(|(_, place)| place.lane == lane && place.low / (32 * step) == row);
                span(&held.map(|(indexes, _)| indexes.as_slice()).collect::<Vec<_>>())
            };
            let first = self.registers.first.offset((row * step) as u16);
            [first.tuple(step as u8).to_string()].into_iter().chain(lanes.iter().map(cell)).collect()
        };
        let heading =
            [self.letter().to_owned()].into_iter().chain(lanes.iter().map(|lane| format!("lane {lane}")));
        let rows = up_to(last_row, if last_row < 4 { &[0, 1, 2] } else { &[0, 1, 4] });
        table([heading.collect()].into_iter().chain(rows.into_iter().map(row)), usize::MAX)
    }
}

/// Those of some rising numbers that are below the last, and the last.
fn up_to(last: u32, numbers: &[u32]) -> Vec<u32> {
    let mut numbers: Vec<_> = numbers.iter().copied().filter(|&number| number < last).chain([last]).collect();
    numbers.dedup();
    numbers
}

/// Consecutive elements as `[1][4..7]`, with their block first.
fn span(elements: &[&[u32]]) -> String {
    let (Some(first), Some(last)) = (elements.first(), elements.last()) else { return String::new() };
    let index = |at: usize| match (first.get(at), last.get(at)) {
        (Some(first), Some(last)) if first != last => format!("[{first}..{last}]"),
        (Some(only), _) => format!("[{only}]"),
        _ => String::new(),
    };
    [2, 0, 1].map(index).concat()
}
