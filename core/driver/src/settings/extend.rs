//! The edit that gives one source more settings in `gcnls.toml`.

use gcnls_source::{Location, TextEdit};
use toml_edit::{DocumentMut, Item, Table};

use super::Project;
use super::project_file::from_top;
use super::table::{FILES, GLOB};

impl Project {
    /// Adds `body` to the section that names this source alone, or appends such a section. What it has already stays.
    pub fn add_section(&self, body: &str) -> TextEdit {
        let glob = toml::Value::from(format!("/{}", globset::escape(&self.source)));
        let section = format!("[[files]]\nglob = {glob}\n{body}");
        let line_end = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let with_line_ends = |text: &str| text.replace("\r\n", "\n").replace('\n', line_end);
        let gap = match self.text.chars().next_back() {
            None => "",
            Some('\n') => "\n",
            Some(_) => "\n\n",
        };
        let new = match self.extended(&section) {
            Some(text) => with_line_ends(&text),
            None => self.text.to_string() + &with_line_ends(&format!("{gap}{section}")),
        };
        let (before, after) = common_lines(&self.text, &new);
        let location = Location::within(&self.path, &self.text, before..self.text.len() - after);
        TextEdit { location, text: new[before..new.len() - after].into() }
    }

    /// The whole new text; `None` if the section can simply be appended.
    fn extended(&self, section: &str) -> Option<String> {
        let mut document = self.text.parse::<DocumentMut>().ok()?;
        let addition = section.parse::<DocumentMut>().ok()?;
        let addition = addition[FILES][0].as_table()?;
        let (mut key, sections) = document.get_key_value_mut(FILES)?;
        // No `[[files]]` may follow a `files = [...]`.
        let was_inline = sections.is_array();
        if was_inline {
            *sections =
                Item::ArrayOfTables(std::mem::take(sections).into_array_of_tables().unwrap_or_default());
            key.fmt();
        }
        let sections = sections.as_array_of_tables_mut()?;
        let own = globset::escape(&self.source);
        let is_own = |section: &Table| section.get(GLOB).and_then(Item::as_str).map(from_top) == Some(&own);
        match sections
            .iter()
            .enumerate()
            .filter(|(_, section)| is_own(section))
            .map(|(index, _)| index)
            .last()
        {
            Some(index) => merge(sections.get_mut(index)?, addition)?,
            None if was_inline => {
                let mut section = Table::new();
                merge(&mut section, addition)?;
                sections.push(section);
            }
            None => return None,
        }
        Some(document.to_string())
    }
}

fn merge(table: &mut Table, addition: &Table) -> Option<()> {
    for (name, item) in addition {
        let Some(entries) = item.as_table() else {
            table.entry_format(addition.key(name)?).or_insert(item.clone());
            continue;
        };
        // An inline table has no room for comments.
        if table.get(name).is_some_and(Item::is_inline_table) {
            let inner = table.remove(name)?.into_table().ok()?;
            table.insert(name, Item::Table(inner));
        }
        merge(table.entry(name).or_insert(toml_edit::table()).as_table_mut()?, entries)?;
    }
    Some(())
}

/// The lengths of the whole lines with which both texts start, and of those with which they end.
fn common_lines(old: &str, new: &str) -> (usize, usize) {
    fn shared<'a>(old: impl Iterator<Item = &'a str>, new: impl Iterator<Item = &'a str>) -> usize {
        old.zip(new).take_while(|(old, new)| old == new).map(|(line, _)| line.len()).sum()
    }
    let before = shared(old.split_inclusive('\n'), new.split_inclusive('\n'));
    (before, shared(old[before..].split_inclusive('\n').rev(), new[before..].split_inclusive('\n').rev()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SYMBOLS: &str = "[files.symbols]\nA = 1 # a placeholder\nB = 1 # a placeholder\n";

    fn extended(text: &str, body: &str) -> String {
        let project = Project { text: text.to_owned().into(), source: "k.s".into(), ..Project::default() };
        gcnls_source::apply(text, [&project.add_section(body)]).0
    }

    #[test]
    fn a_second_fix_extends_the_section_of_the_first() {
        let other = "\n# Theirs.\n[[files]]\nglob = 'other.s'\n";
        for line_end in ["\n", "\r\n"] {
            let first = extended(&"wave = 64\n".replace('\n', line_end), "[files.symbols]\nA = 7\n");
            let text = extended(
                &extended(&(first + &other.replace('\n', line_end)), SYMBOLS),
                "target = 'gfx900'\n",
            );
            let own = "[[files]]\nglob = \"/k.s\"\ntarget = 'gfx900'\n[files.symbols]\nA = 7\nB = 1 # a placeholder\n";
            assert_eq!(text, format!("wave = 64\n\n{own}{other}").replace('\n', line_end));
        }
    }

    #[test]
    fn every_spelling_of_a_section_is_extended() {
        for text in [
            "[[files]]\nglob = 'k.s'\nsymbols = { A = 7 }",
            "[[files]]\nglob = './k.s'\nsymbols.A = 7\n[files.configurations.big]\nwave = 64\n[levels]\n",
            "files = [{ glob = '/k.s', symbols = { A = 7 } }]\nwave = 64\n",
        ] {
            let new = extended(text, SYMBOLS);
            let sections = &new.parse::<toml::Table>().unwrap()["files"];
            assert_eq!(sections.as_array().unwrap().len(), 1, "{new}");
            assert_eq!(sections[0]["symbols"], toml::toml! { A = 7 B = 1 }.into(), "{new}");
        }
        for text in ["files = []\n", "files = [{ glob = '*.s' }]\n", "[[files]]\nglob = '*.s'"] {
            let new = extended(text, SYMBOLS).parse::<toml::Table>().unwrap();
            let own = new["files"].as_array().unwrap().last().unwrap();
            assert_eq!((own["glob"].as_str(), own["symbols"]["B"].as_integer()), (Some("/k.s"), Some(1)));
        }
    }
}
