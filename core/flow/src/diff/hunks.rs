//! Lays out what differs in a part as hunks of rows.

use std::ops::Range;

use super::align::Alignment;
use super::check::{Verdict, have_one_shape};
use super::{Both, Mark, Note, PartDiff, Row, Side};

/// How many unchanged rows stand before and after a change.
const CONTEXT: usize = 2;

/// A row before it has its text.
#[derive(Clone, Copy)]
struct Entry {
    mark: Mark,
    items: Both<Option<usize>>,
}

/// `None` if nothing differs.
pub fn of_part(
    sides: Both<&Side>,
    parts: Both<Option<usize>>,
    alignment: &Alignment,
    verdict: &Verdict,
) -> Option<PartDiff> {
    let parts = sides.zip(parts).map(|(side, part)| part.map(|index| &side.listing.parts[index]));
    let writer = Writer { sides, alignment, verdict };
    let hunks = match parts {
        Both { old: Some(old), new: Some(new) } => {
            writer.hunks(Both { old: old.items.clone(), new: new.items.clone() })
        }
        _ => Vec::new(),
    };
    let names = parts.map(|part| part.map(|part| part.name.clone()));
    let bytes = sides.zip(parts).map(|(side, part)| {
        part.map_or(0, |part| side.listing.items[part.items.clone()].iter().map(|item| item.size).sum())
    });
    (names.differ() || !hunks.is_empty()).then_some(PartDiff { names, bytes, hunks })
}

struct Writer<'s> {
    sides: Both<&'s Side<'s>>,
    alignment: &'s Alignment,
    verdict: &'s Verdict,
}

impl Writer<'_> {
    fn hunks(&self, items: Both<Range<usize>>) -> Vec<Vec<Row>> {
        let entries = self.entries(items);
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for index in (0..entries.len()).filter(|&index| entries[index].mark != Mark::Context) {
            let range = index.saturating_sub(CONTEXT)..entries.len().min(index + CONTEXT + 1);
            match ranges.last_mut().filter(|last| last.end >= range.start) {
                Some(last) => last.end = range.end,
                None => ranges.push(range),
            }
        }
        ranges
            .into_iter()
            .map(|range| entries[range].iter().map(|&entry| self.row(entry)).collect())
            .collect()
    }

    /// Every item of both programs. Between two that read the same, the removed ones come before the added ones.
    fn entries(&self, items: Both<Range<usize>>) -> Vec<Entry> {
        let mut entries = Vec::new();
        let mut next = items.each_ref().map(|range| range.start);
        let mut skip_to = |entries: &mut Vec<Entry>, end: Both<usize>| {
            entries.extend(
                (next.old..end.old)
                    .map(|old| Entry { mark: Mark::Removed, items: Both { old: Some(old), new: None } }),
            );
            entries.extend(
                (next.new..end.new)
                    .map(|new| Entry { mark: Mark::Added, items: Both { old: None, new: Some(new) } }),
            );
            next = end.map(|item| item + 1);
        };
        for old in items.old.clone() {
            let Some(partner) = self.alignment.partners.old[old].filter(|partner| !partner.has_moved) else {
                continue;
            };
            let pair = Both { old, new: partner.item };
            let is_kept = self.verdict.is_kept[old];
            if is_kept || self.verdict.notes.contains_key(&old) && !self.texts(pair).differ() {
                skip_to(&mut entries, pair);
                entries.push(Entry {
                    mark: if is_kept { Mark::Context } else { Mark::Affected },
                    items: pair.map(Some),
                });
            }
        }
        skip_to(&mut entries, items.map(|range| range.end));
        entries
    }

    fn texts(&self, pair: Both<usize>) -> Both<String> {
        self.sides.zip(pair).map(|(side, item)| side.listing.text(side.program, item))
    }

    fn row(&self, Entry { mark, items }: Entry) -> Row {
        let Both { old, new } = self.sides;
        let text = match items {
            Both { new: Some(item), .. } => new.listing.text(new.program, item),
            Both { old: item, .. } => {
                item.map_or_else(String::new, |item| old.listing.text(old.program, item))
            }
        };
        let places = self.sides.zip(items).map(|(side, item)| Some(side.listing.items[item?].place));
        let instructions = self.sides.zip(items).map(|(side, item)| side.instruction(item?));
        let is_instruction = instructions.old.or(instructions.new).is_some();
        Row { mark, is_instruction, places, text, note: self.note(items) }
    }

    /// What differs in a pair is said once, at its new item.
    fn note(&self, items: Both<Option<usize>>) -> Option<Note> {
        let partners = &self.alignment.partners;
        let old = items.old.or_else(|| Some(partners.new[items.new?]?.item))?;
        let partner = partners.old[old]?;
        let has_moved = partner.has_moved && have_one_shape(self.sides, Both { old, new: partner.item });
        match items.new {
            None => has_moved.then(|| Note::MovedTo(self.sides.new.listing.items[partner.item].place)),
            Some(_) => {
                let moved = has_moved.then(|| Note::MovedFrom(self.sides.old.listing.items[old].place));
                self.verdict.notes.get(&old).copied().or(moved)
            }
        }
    }
}
