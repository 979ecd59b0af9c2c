//! Completion and hover in `gcnls.toml`.

mod cursor;

use std::path::Path;

use self::cursor::{Cursor, Role, unquoted};
use super::table::{self, CONFIGURATIONS, FILES, GLOB, LEVELS, SETTINGS, Values};
use crate::editor::{Completion, CompletionKind, Completions, Hover, Paragraph};
use crate::files::line_starts;
use crate::report::{Location, Position};

/// A key or a value that may stand at a place.
struct Choice {
    /// As TOML spells it.
    text: String,
    description: Option<&'static str>,
    /// The values of a setting.
    values: Option<Values>,
}

impl Choice {
    fn new(text: impl Into<String>, description: Option<&'static str>) -> Self {
        Self { text: text.into(), description, values: None }
    }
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
    let choice = choices(&keys, Role::Key).into_iter().find(|choice| unquoted(&choice.text) == name)?;
    let mut paragraphs = vec![Paragraph::Prose(choice.description?.into())];
    if let Some(values @ (Values::Words(_) | Values::Numbers(_) | Values::Levels)) = choice.values {
        let spellings: Vec<_> = spellings(values).iter().map(|text| format!("`{text}`")).collect();
        paragraphs.push(Paragraph::Prose(format!("Values: {}.", spellings.join(", "))));
    }
    (!word.is_empty()).then(|| Hover { location: Location::within(path, text, word), paragraphs })
}

fn offset_of(text: &str, position: Position) -> Option<usize> {
    let offset = line_starts(text).nth(position.line as usize)? + position.column as usize;
    text.is_char_boundary(offset).then_some(offset)
}

fn choices(keys: &[&str], role: Role) -> Vec<Choice> {
    let (groupings, keys): (&[_], _) = match keys {
        ["files", "configurations", _, rest @ ..] | ["configurations", _, rest @ ..] => (&[], rest),
        ["files", rest @ ..] if role == Role::Header => (&[CONFIGURATIONS], rest),
        ["files", rest @ ..] => (&[GLOB, CONFIGURATIONS], rest),
        _ => (&[FILES, CONFIGURATIONS], keys),
    };
    let values = |values| spellings(values).into_iter().map(|text| Choice::new(text, None)).collect();
    match (keys, role) {
        ([], Role::Key | Role::Header) => {
            let is_table = |values| matches!(values, Values::Symbols | Values::Levels);
            let settings = SETTINGS.iter().filter(|setting| role == Role::Key || is_table(setting.values));
            let settings = settings.map(|setting| Choice {
                values: Some(setting.values),
                ..Choice::new(setting.name, Some(setting.description))
            });
            let groupings = groupings.iter().map(|&(name, description)| Choice::new(name, Some(description)));
            groupings.chain(settings).collect()
        }
        (["levels"], Role::Key) => {
            let choice = |code: gcnls_asm::Code| Choice {
                values: Some(Values::Levels),
                ..Choice::new(toml_edit::Key::new(code.name()).to_string(), Some(code.topic().summary))
            };
            table::adjustable_codes().map(choice).collect()
        }
        (["levels", _], Role::Value) => values(Values::Levels),
        ([name], Role::Value) if *name != "levels" => {
            table::find(name).map_or_else(Vec::new, |setting| values(setting.values))
        }
        _ => Vec::new(),
    }
}

fn spellings(values: Values) -> Vec<String> {
    let quoted = |words: &[&str]| words.iter().map(|word| format!("\"{word}\"")).collect();
    match values {
        Values::Words(words) => quoted(words),
        Values::Examples(examples) => quoted(&examples()),
        Values::Levels => quoted(&LEVELS),
        Values::Numbers(numbers) => numbers().iter().map(u8::to_string).collect(),
        Values::Truth => vec!["true".into(), "false".into()],
        Values::Path | Values::Paths | Values::Symbols => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at_cursor<T>(fixture: &str, ask: fn(&Path, &str, Position) -> Option<T>) -> Option<T> {
        let (path, offset) = (Path::new("gcnls.toml"), fixture.find("$0").unwrap());
        ask(path, &fixture.replace("$0", ""), Location::within(path, fixture, offset..offset).start)
    }

    #[test]
    fn completion_knows_which_table_the_cursor_is_in() {
        for (fixture, expected) in [
            ("tar$0", "target"),
            ("gl$0", ""),
            ("[[files]] # größe\r\ngl$0", "glob"),
            ("[files.$0]", "configurations symbols levels"),
            ("[files.configurations.big]\nwave = $0", "32 64"),
            ("include = [\n'a',\n]\ndialect = 'c$0'", "'clrx'"),
            ("configurations.a = { symbols = { N = 1 }, cumode = t$0 }", "true"),
            ("[symbols]\nwa$0", ""),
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
        for setting in SETTINGS {
            let key = if matches!(setting.values, Values::Levels) { "levels.hazard" } else { setting.name };
            for value in spellings(setting.values) {
                let text = format!("{key} = {value}");
                assert_eq!(crate::settings::check_project_file(Path::new("gcnls.toml"), text.into()), []);
            }
        }
    }
}
