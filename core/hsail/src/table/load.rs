//! Reads the table. A fault in it panics, and so fails every test.

use foldhash::HashMap;

use super::modifiers::{FIELDS, Field, WIDTH_ALL, WIDTH_WAVESIZE};
use super::{Form, Kind, Length, Opcode, Row, Rule, Slot, Typed};
use crate::brig::layout::FORMATS;
use crate::types::Type;
use crate::words::{Segment, code_of};

#[derive(Default)]
pub(super) struct Table {
    pub rows: Vec<Row>,
    pub by_code: HashMap<u16, Opcode>,
    pub by_name: HashMap<&'static str, Opcode>,
    pub paragraphs: Vec<Vec<Form>>,
}

/// Named lists of words, each as it is written.
type Sets = HashMap<&'static str, &'static str>;

impl Table {
    pub fn load(text: &'static str) -> Self {
        let mut table = Self::default();
        let mut sets = Sets::default();
        let mut extension = None;
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some(definition) = line.strip_prefix("set ") {
                let (name, members) = first_word(definition);
                sets.insert(name, members);
            } else if let Some(name) = line.strip_prefix("needs ") {
                extension = Some(name);
            } else if line.starts_with(' ') {
                table.paragraphs.last_mut().expect("a form follows an opcode").push(form(line, &sets));
            } else {
                table.add_opcode(line, extension);
            }
        }
        table
    }

    fn add_opcode(&mut self, line: &'static str, extension: Option<&'static str>) {
        if self.paragraphs.last().is_none_or(|forms| !forms.is_empty()) {
            self.paragraphs.push(Vec::new());
        }
        let (name, rest) = first_word(line);
        let (number, rest) = first_word(rest);
        let (format, summary) = first_word(rest);
        let format = FORMATS.iter().find(|known| known.name == format).expect(line);
        let (opcode, code) = (Opcode(self.rows.len() as u8), number.parse().expect(line));
        self.by_name.insert(name, opcode);
        self.by_code.insert(code, opcode);
        self.rows.push(Row { name, code, extension, format, summary, paragraph: self.paragraphs.len() - 1 });
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(' ').expect(text);
    (word, rest.trim_start())
}

fn field_named(key: &str) -> Option<Field> {
    Field::ALL.iter().copied().find(|field| field.key() == key)
}

fn form(line: &str, sets: &Sets) -> Form {
    let (modifiers, operands) = line.split_once('|').expect(line);
    let operands = operands.split(',').map(str::trim).filter(|text| !text.is_empty()).map(slot).collect();
    let mut form = Form { rules: [Rule::default(); FIELDS], pointer: None, operands };
    form.rules[Field::Segment as usize].default = Segment::Flat as u8;
    form.rules[Field::Align as usize].default = 1;
    for item in modifiers.split_ascii_whitespace() {
        let inner = item.trim_matches(['[', ']']);
        let (key, values) = inner.split_once(['=', ':']).unwrap_or((inner, ""));
        let field = field_named(key).expect(item);
        let rule = &mut form.rules[field as usize];
        if inner.contains(':') {
            rule.default = code(field, values);
            continue;
        }
        rule.required = inner == item;
        rule.allowed = match values {
            "" => every_value(field),
            "pointer" => {
                form.pointer = Some(field);
                mask(field, "u32,u64", sets)
            }
            _ => mask(field, values, sets),
        };
    }
    form
}

fn code(field: Field, word: &str) -> u8 {
    match (field, word) {
        (Field::Width, "1") => 1,
        (Field::Width, "WAVESIZE") => WIDTH_WAVESIZE,
        (Field::Width, "all") => WIDTH_ALL,
        _ => code_of(field.vocabulary(), word).expect(word),
    }
}

fn mask(field: Field, words: &str, sets: &Sets) -> u128 {
    let bits = |word| {
        sets.get(word).map_or_else(|| 1 << code(field, word).min(127), |members| mask(field, members, sets))
    };
    words.split(',').fold(0, |all, word| all | bits(word))
}

fn every_value(field: Field) -> u128 {
    let from_one_to = |last: u8| (2 << last) - 2;
    match field {
        Field::Equiv => u128::MAX,
        Field::Width => from_one_to(WIDTH_ALL),
        Field::Align => from_one_to(super::modifiers::LARGEST_ALIGNMENT.ilog2() as u8 + 1),
        _ => field.vocabulary().iter().fold(0, |all, entry| all | 1 << entry.0),
    }
}

fn slot(text: &str) -> Slot {
    let (shape, typed) = text.split_once(':').unwrap_or((text, "type"));
    let typed = match (typed, field_named(typed)) {
        ("unsigned", _) => Typed::Unsigned,
        (_, Some(field)) => Typed::Field(field),
        (_, None) => Typed::Fixed(Type::named(typed).expect(text)),
    };
    let (kind, length) = shape.trim_end_matches(']').split_once('[').unwrap_or((shape, "1"));
    let length = if length == "v" { Length::Modifier } else { Length::Fixed(length.parse().expect(text)) };
    let kind = match kind {
        "dst" => Kind::Destination,
        "src" => Kind::Source,
        "reg" => Kind::Register,
        "const" => Kind::Constant,
        "imm" => Kind::Immediate,
        "reg/const" => Kind::RegisterOrConstant,
        "address" => Kind::Address,
        "label" => Kind::Label,
        "labels" => Kind::Labels,
        "fbarrier" => Kind::Fbarrier,
        "reg/fbarrier" => Kind::RegisterOrFbarrier,
        "function" => Kind::Function,
        "functions" => Kind::Functions,
        "signature" => Kind::Signature,
        "arguments" => Kind::Arguments,
        range => Kind::UpTo(range.strip_prefix("0..").and_then(|last| last.parse().ok()).expect(text)),
    };
    Slot { kind, length, typed }
}
