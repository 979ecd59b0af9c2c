//! The words that `.regvar` and `.autowait` take, such as `kernarg_segment_ptr` and `off`.

use gcnls_asm::{Kind, LaunchValue, Meaning, Pin, excerpt};

use super::Editor;
use super::hover::{Paragraph, ROWS, table};
use super::line::Word;

impl Word<'_> {
    fn is_in_directive(self, name: &str) -> bool {
        let head = self.line.head().filter(|&head| !self.line.editor.is_call(head));
        head.is_some_and(|head| head.text().eq_ignore_ascii_case(name))
    }

    /// The words that can follow this one, if nothing but a fixed word or a register can.
    pub(super) fn keywords_after(self) -> Option<Vec<&'static str>> {
        if self.is_in_directive(".autowait") && self.line.head() == Some(self) {
            return Some(vec!["off", "on"]);
        }
        if self.token.kind != Kind::Equal || !self.is_in_directive(".regvar") {
            return None;
        }
        let declaration = std::iter::successors(self.previous(), |word| word.previous());
        let own = declaration.take_while(|word| word.token.kind != Kind::Comma);
        let bank =
            own.filter(|word| word.previous().is_some_and(|before| before.token.kind == Kind::Colon)).last();
        let suits = |value: &&LaunchValue| {
            value.exists_on(self.line.editor.program.target.processor)
                && bank.is_none_or(|bank| bank.text() == value.bank().prefix())
        };
        Some(LaunchValue::all().filter(suits).map(|value| value.name).collect())
    }

    /// Whether it is such a fixed word, even if a symbol has the same name.
    pub(super) fn is_keyword(self) -> bool {
        let is_known = matches!(self.text(), "off" | "on") || LaunchValue::find(self.text()).is_some();
        is_known && self.previous().and_then(Word::keywords_after).is_some()
    }
}

impl Editor<'_> {
    /// What a launch value is and where each kernel has it, for its name or a variable that is pinned to it.
    pub(super) fn launch_pin(&self, word: Word) -> Option<Vec<Paragraph>> {
        let program = self.program;
        let (value, count) = if word.is_keyword() {
            (LaunchValue::find(word.text())?, None)
        } else {
            word.referent()?;
            let Meaning::Variable(id, _) = word.definitions().first()?.meaning else { return None };
            let variable = &program.variables.declared[id];
            let Some(Pin::Launch(value)) = variable.pinned else { return None };
            (value, u8::try_from(variable.count).ok())
        };
        let rows = program.kernels.iter().filter_map(|kernel| {
            let all = value.registers(program.target.processor, &kernel.descriptor)?;
            let registers = all.first.tuple(count.unwrap_or(all.count));
            Some(vec![registers.to_string(), format!("// in {}", excerpt(program.names.text(kernel.name)))])
        });
        // After an error, the fields that pins need may not have been turned on.
        let rows: Vec<_> = rows.filter(|_| !program.variables.is_provisional).collect();
        let places = (!rows.is_empty()).then(|| table(rows, ROWS));
        Some([Paragraph::Prose(value.description.to_owned())].into_iter().chain(places).collect())
    }
}
