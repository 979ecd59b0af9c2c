//! The sentence for each family of instructions, and for each modifier. `sentences.txt` explains its patterns.

use std::sync::LazyLock;

use foldhash::HashMap;
use gcnls_isa::{Field, Syntax};

/// A line of a table: `key key: text`.
struct Row {
    keys: Vec<&'static str>,
    text: &'static str,
}

static SENTENCES: LazyLock<Vec<Row>> = LazyLock::new(|| rows(include_str!("sentences.txt")));
/// For each class, its words with their texts.
static WORDS: LazyLock<HashMap<&str, Vec<(&str, &str)>>> = LazyLock::new(|| {
    let mut classes = HashMap::<_, Vec<_>>::default();
    for Row { keys, text } in rows(include_str!("words.txt")) {
        classes.entry(keys[0]).or_default().extend(keys[1..].iter().map(|&word| (word, text)));
    }
    classes
});
static MODIFIERS: LazyLock<Vec<Row>> = LazyLock::new(|| rows(include_str!("modifiers.txt")));

/// Each placeholder of a pattern, such as `{type2}`, with the text of the word that it took.
type Captures = Vec<(&'static str, &'static str)>;

fn rows(table: &'static str) -> Vec<Row> {
    let rows = table.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(':'));
    rows.map(|(keys, text)| Row { keys: keys.split(' ').collect(), text: text.trim() }).collect()
}

/// What an instruction does. It calls the operands by their names, in backquotes.
pub fn sentence(syntax: Syntax) -> Option<String> {
    let (row, captures) = find(syntax)?;
    let fill = |text: String, &(placeholder, word): &(&str, &str)| text.replace(placeholder, word);
    let filled = captures.iter().fold(SENTENCES[row].text.to_owned(), fill);
    Some(filled.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// What a modifier does to an instruction, given its text with or without a value.
pub fn modifier(text: &str, mnemonic: &str) -> Option<&'static str> {
    let name = text.split(':').next()?;
    let fits = |key: &&str| {
        let (own, part) = key.split_once('/').unwrap_or((key, ""));
        own == name && mnemonic.contains(part)
    };
    MODIFIERS.iter().find(|row| row.keys.iter().any(fits)).map(|row| row.text)
}

/// The index of the instruction's sentence.
fn find(syntax: Syntax) -> Option<(usize, Captures)> {
    let fits = |&key: &&'static str| {
        let (pattern, operand) =
            key.split_once('+').map_or((key, None), |(pattern, name)| (pattern, Some(name)));
        capture(pattern, syntax.name()).filter(|_| operand.is_none_or(|name| has_operand(syntax, name)))
    };
    SENTENCES.iter().enumerate().find_map(|(index, row)| Some((index, row.keys.iter().find_map(fits)?)))
}

fn has_operand(syntax: Syntax, name: &str) -> bool {
    Field::ALL.iter().any(|&field| field.name() == name && syntax.has_operand(field))
}

/// `None` unless the pattern fits the whole name.
fn capture(pattern: &'static str, name: &str) -> Option<Captures> {
    let shared = pattern.bytes().zip(name.bytes()).take_while(|(own, other)| own == other).count();
    let (pattern, name) = (&pattern[shared..], &name[shared..]);
    if !pattern.starts_with(['(', '{']) {
        return (pattern == "*" || pattern.is_empty() && name.is_empty()).then(Vec::new);
    }
    let (group, rest) = pattern.split_at(pattern.find([')', '}'])? + 1);
    let inside = &group[1..group.len() - 1];
    let after = |word: &str| capture(rest, name.strip_prefix(if word == "-" { "" } else { word })?);
    if group.starts_with('(') {
        return inside.split('|').find_map(after);
    }
    WORDS[inside.trim_end_matches('2')].iter().find_map(|&(word, text)| {
        let mut captures = after(word)?;
        captures.push((group, text));
        Some(captures)
    })
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use gcnls_isa::{Mnemonic, Style};

    use super::*;
    use crate::editor::explain::tests::every_instruction;

    #[test]
    fn every_instruction_has_a_sentence_about_its_own_operands() {
        let mut faults = BTreeSet::new();
        let mut unused: BTreeMap<_, _> = SENTENCES.iter().map(|row| row.keys[0]).enumerate().collect();
        let is_operand = |word: &&str| {
            Field::ALL.iter().any(|field| field.name() == *word && field.style() == Style::Operand)
        };
        for (_, _, syntax) in every_instruction() {
            let name = syntax.name();
            let Some(text) = sentence(syntax).filter(|text| text.ends_with('.') && !text.contains('{'))
            else {
                faults.insert(format!("{name} has no whole sentence"));
                continue;
            };
            unused.remove(&find(syntax).unwrap().0);
            let named = text.split('`').skip(1).step_by(2).filter(is_operand);
            faults.extend(
                named.filter(|word| !has_operand(syntax, word)).map(|word| format!("{name} has no {word}")),
            );
        }
        faults.extend(unused.values().map(|pattern| format!("nothing needs {pattern}")));
        assert_eq!(faults, BTreeSet::new());
    }

    #[test]
    fn every_modifier_is_described() {
        let synopses =
            every_instruction().into_iter().flat_map(|(target, mnemonic, _)| mnemonic.synopses(&target));
        let spellings: BTreeSet<_> = synopses.flat_map(|synopsis| synopsis.modifiers).collect();
        assert_eq!(Vec::from_iter(spellings.iter().filter(|text| modifier(text, "").is_none())), [""; 0]);
    }

    #[test]
    fn a_name_means_what_it_does_on_the_target() {
        let on = |target: &str, name| sentence(Mnemonic::find(name)?.on(&target.parse().ok()?)?);
        assert_eq!(
            on("gfx803", "v_add_u32").unwrap(),
            "Adds `src0` and `src1`. The carry is the lane's bit of `sdst`."
        );
        assert_eq!(
            on("gfx900", "v_add_u32").unwrap(),
            "Adds `src0` and `src1` as unsigned 32-bit integers, and gives no carry."
        );
        assert_eq!(on("gfx1100", "ds_read_b64"), on("gfx900", "ds_read_b64"));
    }
}
