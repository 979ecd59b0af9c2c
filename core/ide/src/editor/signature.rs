//! Signature help for instructions and macros.

use std::ops::Range;

use gcnls_asm::{Kind, MacroId, Parameter};
use gcnls_isa::{Mnemonic, Synopsis};
use gcnls_source::Position;

use super::Editor;
use super::cursor::Cursor;

pub struct Signatures {
    /// A macro has one, and an instruction one for each encoding.
    pub signatures: Vec<Signature>,
    pub active_signature: usize,
    pub active_parameter: usize,
}

pub struct Signature {
    pub label: String,
    /// Bytes of the label.
    pub parameters: Vec<Range<usize>>,
    pub description: Option<String>,
}

impl Signature {
    fn new(name: &str, parameters: impl Iterator<Item = String>) -> Self {
        let mut label = name.to_owned();
        let mut ranges = Vec::new();
        for parameter in parameters {
            label += if ranges.is_empty() { " " } else { ", " };
            ranges.push(label.len()..label.len() + parameter.len());
            label += &parameter;
        }
        Self { label, parameters: ranges, description: None }
    }

    pub(super) fn of_instruction(mnemonic: Mnemonic, synopsis: &Synopsis) -> Self {
        let mut signature = Self::new(mnemonic.name(), synopsis.operands.iter().map(ToString::to_string));
        if !synopsis.modifiers.is_empty() {
            signature.label += &format!(" [{}]", synopsis.modifiers.join(" "));
        }
        signature
    }
}

impl Editor<'_> {
    pub fn signatures(&self, position: Position) -> Option<Signatures> {
        let cursor = self.cursor(position)?;
        let head = cursor.head()?;
        if let Some(id) = head.macro_definition() {
            let active_parameter = self.active_parameter(id, &cursor);
            return Some(Signatures {
                signatures: vec![self.macro_signature(id)],
                active_signature: 0,
                active_parameter,
            });
        }
        let mnemonic = Mnemonic::find(head.text())?;
        let forms = mnemonic.synopses(&self.program.target);
        let chosen =
            self.first_instruction(cursor.line).map(|id| self.program.instructions[id].form.encoding_name());
        let active_signature = forms.iter().position(|form| Some(form.encoding) == chosen).unwrap_or(0);
        let sentence = super::explain::sentence(mnemonic, &self.program.target);
        let signature = |form: &Synopsis| Signature {
            description: sentence.as_ref().map(|text| format!("{}. {text}", form.encoding)),
            ..Signature::of_instruction(mnemonic, form)
        };
        let signatures: Vec<_> = forms.iter().map(signature).collect();
        (!forms.is_empty()).then(|| Signatures {
            signatures,
            active_signature,
            active_parameter: cursor.operand(),
        })
    }

    pub(super) fn macro_signature(&self, id: MacroId) -> Signature {
        let names = &self.program.names;
        let found = &self.program.macros[id];
        let spell = |parameter: &Parameter| match names.text(parameter.name) {
            name if parameter.required => format!("{name}:req"),
            name if parameter.variadic => format!("{name}:vararg"),
            name if parameter.default.is_empty() => name.to_owned(),
            name => format!("{name}={}", parameter.default),
        };
        Signature::new(names.text(found.name), found.parameters.iter().map(spell))
    }

    /// The parameter that the argument at the cursor names, or else the one in its place.
    fn active_parameter(&self, id: MacroId, cursor: &Cursor) -> usize {
        let parameters = &self.program.macros[id].parameters;
        let place = cursor.operand();
        let first = cursor.line.operands().get(place).and_then(|argument| cursor.line.word(argument.start));
        let keyword = first.filter(|word| word.next_kind() == Kind::Equal).and_then(|word| word.name());
        let named = parameters.iter().position(|parameter| Some(parameter.name) == keyword);
        named.or(parameters.iter().take(place).position(|parameter| parameter.variadic)).unwrap_or(place)
    }
}
