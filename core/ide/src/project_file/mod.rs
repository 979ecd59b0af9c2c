//! Completion and hover in `gcnls.toml`, both from its schema.

mod cursor;
mod schema;

use std::path::Path;

use gcnls_source::{Location, Position, line_starts};

use self::cursor::{Cursor, Role, unquoted};
use self::schema::Schema;
use crate::editor::{Completion, CompletionKind, Completions, Hover, Paragraph};

/// A key or a value that may stand at a place.
struct Choice {
    /// As TOML spells it.
    text: String,
    description: Option<&'static str>,
}

pub fn project_completions(path: &Path, text: &str, position: Position) -> Option<Completions> {
    let offset = offset_of(text, position)?;
    let Cursor { path: keys, role, word } = Cursor::at(text, offset)?;
    let typed = unquoted(&text[word.start..offset]).to_ascii_lowercase();
    let mut choices = choices(&keys, role);
    let spelling = |choice: &Choice| unquoted(&choice.text).to_ascii_lowercase();
    // Enter takes the first item, and must not change what is complete as it stands.
    if role == Role::Value
        && choices.iter().any(|choice| choice.text.eq_ignore_ascii_case(&text[word.clone()]))
    {
        return None;
    }
    choices.retain(|choice| spelling(choice).contains(&typed));
    choices.sort_by_key(|choice| (spelling(choice) != typed, !spelling(choice).starts_with(&typed)));
    // An editor filters by the label, which must start with the quote that has been typed.
    let quote = text[word.clone()].chars().next().filter(|first| ['"', '\''].contains(first));
    let item = |choice: Choice| Completion {
        label: match quote {
            Some(quote) => format!("{quote}{}{quote}", unquoted(&choice.text)),
            None => choice.text,
        },
        kind: if role == Role::Value { CompletionKind::Value } else { CompletionKind::Field },
        detail: None,
        description: choice.description.map(String::from),
        template: None,
    };
    Some(Completions {
        items: choices.into_iter().map(item).collect(),
        location: Location::within(path, text, word),
    })
}

/// A value is described by its key.
pub fn project_hover(path: &Path, text: &str, position: Position) -> Option<Hover> {
    let Cursor { path: mut keys, role, word } = Cursor::at(text, offset_of(text, position)?)?;
    let name = if role == Role::Value { keys.pop()? } else { unquoted(&text[word.clone()]) };
    let key = Schema::at(&keys)?.member(name)?;
    let mut paragraphs = vec![Paragraph::Prose(key.description()?.into())];
    if key.is_enumeration() {
        let spellings: Vec<_> = key.values().iter().map(|text| format!("`{text}`")).collect();
        paragraphs.push(Paragraph::Prose(format!("Values: {}.", spellings.join(", "))));
    }
    (!word.is_empty()).then(|| Hover { location: Location::within(path, text, word), paragraphs })
}

fn offset_of(text: &str, position: Position) -> Option<usize> {
    let offset = line_starts(text).nth(position.line as usize)? + position.column as usize;
    text.is_char_boundary(offset).then_some(offset)
}

fn choices(keys: &[&str], role: Role) -> Vec<Choice> {
    let Some(schema) = Schema::at(keys) else { return Vec::new() };
    if role == Role::Value {
        return schema.values().into_iter().map(|text| Choice { text, description: None }).collect();
    }
    let choice = |(name, member): (&str, Schema)| Choice {
        text: if name.contains('/') { format!("\"{name}\"") } else { name.into() },
        description: member.description(),
    };
    schema
        .members()
        .into_iter()
        .filter(|(_, member)| role == Role::Key || member.is_table())
        .map(choice)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at_cursor<T>(fixture: &str, ask: fn(&Path, &str, Position) -> Option<T>) -> Option<T> {
        let path = Path::new("gcnls.toml");
        let offset = fixture.find("$0").unwrap();
        ask(path, &fixture.replace("$0", ""), Location::within(path, fixture, offset..offset).start)
    }

    #[test]
    fn completion_knows_which_table_the_cursor_is_in() {
        for (fixture, expected) in [
            ("tar$0", "target"),
            ("gl$0", ""),
            ("[[files]] # größe\r\ngl$0", "glob"),
            ("[files.$0]", "configurations symbols levels arguments"),
            ("[files.configurations.big]\nwave = $0", "32 64"),
            ("include = [\n'a',\n]\ndialect = 'c$0'", "'clrx'"),
            ("configurations.a = { symbols = { N = 1 }, cumode = t$0 }", "true"),
            ("[symbols]\nwa$0", ""),
            ("launch$0", "launch-lds"),
            ("[levels]\nhazard/m0-l$0", "\"hazard/m0-lds\""),
            ("levels.hazard = \"al$0", "\"allow\""),
            ("wave = 64$0", ""),
            ("target = \"gfx90a\"$0", ""),
            ("# tar$0", ""),
        ] {
            let items = at_cursor(fixture, project_completions).into_iter().flat_map(|found| found.items);
            assert_eq!(items.map(|item| item.label).collect::<Vec<_>>().join(" "), expected, "{fixture}");
        }
    }

    #[test]
    fn a_hover_describes_the_key() {
        let hover =
            |fixture| format!("{:?}", at_cursor(fixture, project_hover).map(|hover| hover.paragraphs));
        assert!(hover("[[files]]\nwa$0ve = 64").contains("`32`, `64`"));
        assert!(hover("levels = { 'hazard/m0-lds' = 'al$0low' }").contains("write of M0"));
        assert_eq!(hover("[symbols]\nwa$0ve = 64"), "None");
    }

    #[test]
    fn every_offered_value_is_accepted() {
        let mut count = 0;
        for key in gcnls_driver::Settings::keys().chain(["levels.hazard"]) {
            for Choice { text, .. } in choices(&Vec::from_iter(key.split('.')), Role::Value) {
                toml::from_str::<gcnls_driver::Settings>(&format!("{key} = {text}")).unwrap();
                count += 1;
            }
        }
        assert!(count > 50, "{count}");
    }
}
