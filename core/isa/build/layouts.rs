//! `layouts.txt`: one layout for each block, generation and extended block.

use std::{cmp::Reverse, collections::BTreeSet};

use crate::text::{GENERATIONS, Line, flags, grouped, list, variant};

/// The order in which the encoder tries an instruction's encodings.
pub const VARIANTS: [&str; 8] = ["e32", "e64", "sdwa", "dpp", "e64_dpp", "second", "e96", "e96_second"];

#[derive(Clone)]
pub struct Placement {
    pub field: String,
    kinds: Vec<String>,
    /// The low bit and the width of each run.
    runs: Vec<(u32, u32)>,
    value: u32,
    flag: Option<u32>,
}

impl Placement {
    fn read(line: &Line, cell: &str) -> Placement {
        let (cell, flag) =
            cell.split_once('@').map_or((cell, None), |(cell, bit)| (cell, Some(line.number(bit))));
        let (bits, value) = cell.split_once('=').unwrap_or((cell, "0"));
        let run = |text: &str| {
            let (low, width) = text.split_once(':').unwrap_or((text, "1"));
            let (low, width) = (line.number(low), line.number(width));
            if low % 32 + width > 32 {
                line.fail(format!("the bits {text} cross into the next word"));
            }
            (low, width)
        };
        Placement {
            field: line.words[0].clone(),
            kinds: line.words[1].split(',').map(String::from).collect(),
            runs: if bits == "yes" { Vec::new() } else { bits.split(',').map(run).collect() },
            value: line.number(value),
            flag,
        }
    }

    pub fn width(&self) -> u32 {
        self.runs.iter().map(|(_, width)| width).sum()
    }

    fn emit(&self) -> String {
        let Placement { runs, value, flag, .. } = self;
        let (field, takes) = (variant(&self.field), flags("Takes", &self.kinds));
        format!("(Field::{field}, Placement::new(&{runs:?}, {takes}, {value}, {flag:?}))")
    }
}

#[derive(Clone, Default)]
pub struct Layout {
    name: String,
    pub variant: String,
    generation: usize,
    is_loose: bool,
    words: u32,
    /// Each format, and what is added to its opcodes.
    serves: Vec<(String, u32)>,
    pub places: Vec<Placement>,
}

impl Layout {
    pub fn opcode_base(&self, format: &str) -> Option<u32> {
        self.serves.iter().find(|(name, _)| name == format).map(|&(_, base)| base)
    }

    pub fn place(&self, field: &str) -> Option<&Placement> {
        self.places.iter().find(|place| place.field == field)
    }

    fn fixed_bits(&self) -> u32 {
        self.places.iter().filter(|place| place.kinds[0] == "fixed").map(Placement::width).sum()
    }

    /// Applies one column of a block to this layout, which is empty or the one that the block extends.
    fn apply(mut self, name: &str, cells: &[(&Line, &str)]) -> Layout {
        self.places.retain(|place| cells.iter().all(|(line, _)| line.words[0] != place.field));
        let mut serves = Vec::new();
        for &(line, cell) in cells.iter().filter(|(_, cell)| *cell != "-") {
            match line.words[0].as_str() {
                "extends" => {}
                "words" => self.words = line.number(cell),
                "serves" => serves.push((line.words[1].clone(), line.number(cell))),
                field if self.place(field).is_some() => line.fail(format!("`{field}` is placed twice")),
                _ => self.places.push(Placement::read(line, cell)),
            }
        }
        if serves.is_empty() {
            Layout { name: format!("{}_{name}", self.name), ..self }
        } else {
            Layout { name: name.into(), serves, ..self }
        }
    }
}

pub struct Layouts {
    /// By generation, and within it the most specific first, which is the order of decoding.
    all: Vec<Layout>,
    pub formats: Vec<String>,
}

/// A line's cell in one of `columns` columns, with ditto marks resolved.
fn cell(line: &Line, columns: usize, column: usize) -> &str {
    let labels = if line.words[0] == "words" { 1 } else { 2 };
    if line.words.len() != labels + columns {
        line.fail(format!("the block has {columns} columns"));
    }
    let mut cells = line.words[labels..=labels + column].iter();
    cells.rfind(|cell| *cell != "\"").unwrap_or_else(|| line.fail("the first cell cannot be a ditto mark"))
}

pub fn read(lines: &[Line]) -> Layouts {
    let mut all: Vec<Layout> = Vec::new();
    for block in lines.chunk_by(|_, next| !next.words[0].starts_with('[')) {
        let (header, body) = (&block[0], &block[1..]);
        let (title, columns) = header.words.split_at(if header.words[0].ends_with(']') { 1 } else { 2 });
        let name = title[0].trim_matches(['[', ']']);
        let variant = title.get(1).map_or("e32", |word| word.trim_end_matches(']'));
        for (column, range) in columns.iter().enumerate() {
            let cells: Vec<_> = body.iter().map(|line| (line, cell(line, columns.len(), column))).collect();
            for generation in header.generations(range) {
                let base = |line: &Line| {
                    let found =
                        all.iter().find(|base| base.name == line.words[1] && base.generation == generation);
                    found.cloned().unwrap_or_else(|| line.fail("no such block comes earlier"))
                };
                let extended = cells.iter().filter(|(line, cell)| line.words[0] == "extends" && *cell != "-");
                let mut bases: Vec<_> = extended
                    .map(|(line, cell)| Layout { is_loose: *cell == "loose", ..base(line) })
                    .collect();
                if bases.is_empty() {
                    bases.push(Layout { generation, ..Layout::default() });
                }
                all.extend(
                    bases
                        .into_iter()
                        .map(|base| Layout { variant: variant.into(), ..base.apply(name, &cells) }),
                );
            }
        }
    }
    all.sort_by_key(|layout| (layout.generation, Reverse(layout.fixed_bits())));
    let formats: BTreeSet<_> =
        all.iter().flat_map(|layout| &layout.serves).map(|(name, _)| name.clone()).collect();
    Layouts { all, formats: formats.into_iter().collect() }
}

impl Layouts {
    /// The layouts that can encode a format, with their indexes, in the order that the encoder tries them.
    pub fn serving(&self, generation: usize, format: &str) -> Vec<(usize, &Layout)> {
        let serves =
            |layout: &Layout| layout.generation == generation && layout.opcode_base(format).is_some();
        let mut found: Vec<_> = self.all.iter().enumerate().filter(|(_, layout)| serves(layout)).collect();
        found.sort_by_key(|(_, layout)| VARIANTS.iter().position(|variant| *variant == layout.variant));
        found
    }

    pub fn format_index(&self, format: &str) -> Option<usize> {
        self.formats.iter().position(|known| known == format)
    }

    fn emit_layout(&self, layout: &Layout) -> String {
        let Layout { name, words, generation, is_loose, .. } = layout;
        let serves: Vec<_> = layout
            .serves
            .iter()
            .filter_map(|(format, base)| Some((self.format_index(format)?, base)))
            .collect();
        format!(
            "Layout::new({name:?}, Variant::{}, Generation::Gfx{}, {is_loose}, {words}, &{serves:?}, &{})",
            variant(&layout.variant),
            GENERATIONS[*generation],
            list(layout.places.iter().map(Placement::emit)),
        )
    }

    pub fn emit(&self) -> String {
        let (mut by_generation, mut by_format) = (Vec::new(), Vec::new());
        for generation in 0..GENERATIONS.len() {
            let layouts = self.all.iter().filter(|layout| layout.generation == generation);
            by_generation.push(layouts.map(|layout| self.emit_layout(layout)).collect());
            for format in &self.formats {
                by_format
                    .push(self.serving(generation, format).into_iter().map(|(index, _)| index).collect());
            }
        }
        [
            format!("const FORMAT_COUNT: usize = {};\n", self.formats.len()),
            grouped("LAYOUTS", "Layout", &by_generation),
            grouped("LAYOUTS_BY_FORMAT", "u16", &by_format),
        ]
        .concat()
    }
}
