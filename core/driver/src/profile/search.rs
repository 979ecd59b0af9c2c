//! Finds the rows of a profile in a program that has been edited since.
//!
//! The search starts from places that are sure: the entry, the target of a matched branch, and a stretch of code that
//! occurs only once. A profile has gaps and a kernel has near copies of its own code, so a plain diff would pick the
//! wrong copy.

use std::collections::VecDeque;
use std::ops::Range;

use foldhash::HashMap;
use gcnls_flow::diff::common_subsequence;

use super::code::Slot;
use super::matching::Matcher;

/// So many instructions in a row must match for matching to go on after an edit.
const RESUME_LENGTH: usize = 3;
/// How many instructions are searched for those. After a longer edit, only a stretch that occurs once is trusted.
const RESUME_REACH: usize = 64;
/// The length of such a stretch.
const UNIQUE_LENGTH: usize = 6;

/// A row and a slot that are one instruction.
#[derive(Clone, Copy)]
struct Pair {
    row: usize,
    slot: usize,
}

/// The slot of each row, among those of `scope`. `entry` is that of the kernel's first instruction.
pub(super) fn find(matcher: &Matcher, entry: Option<usize>, scope: Range<usize>) -> Vec<Option<usize>> {
    let first = matcher.row_at(matcher.group.entry).zip(entry).filter(|(_, slot)| scope.contains(slot));
    let mut search = Search {
        matcher,
        found: vec![None; matcher.codes.len()],
        is_taken: (0..matcher.slots.len()).map(|slot| !scope.contains(&slot)).collect(),
        pending: first.map(|(row, slot)| Pair { row, slot }).into_iter().collect(),
    };
    search.follow_pending();
    for pair in unique_stretches(matcher, scope) {
        if search.matches(pair) {
            search.follow_back(pair);
            search.pending.push_front(pair);
            search.follow_pending();
        }
    }
    search.drop_ambiguous();
    search.found
}

/// The starts of the stretches that the rows and these slots each have exactly once.
fn unique_stretches(matcher: &Matcher, slots: Range<usize>) -> Vec<Pair> {
    type Stretch = [u32; UNIQUE_LENGTH];
    fn starts(stretches: impl Iterator<Item = (usize, Stretch)>) -> HashMap<Stretch, Option<usize>> {
        let mut starts = HashMap::default();
        for (start, stretch) in stretches {
            starts.entry(stretch).and_modify(|only| *only = None).or_insert(Some(start));
        }
        starts
    }
    let in_rows = starts(matcher.codes.windows(UNIQUE_LENGTH).enumerate().filter_map(|(row, codes)| {
        let is_whole = (row + 1..row + UNIQUE_LENGTH).all(|row| matcher.follows(row));
        let texts = codes.iter().map(|code| Some(code.as_ref()?.text)).collect::<Option<Vec<_>>>()?;
        is_whole.then_some((row, texts.try_into().ok()?))
    }));
    let windows = slots.clone().zip(matcher.slots[slots].windows(UNIQUE_LENGTH));
    let in_slots =
        starts(windows.map(|(slot, window)| (slot, std::array::from_fn(|index| window[index].code.text))));
    let pair = |(stretch, row): (Stretch, Option<usize>)| {
        Some(Pair { row: row?, slot: (*in_slots.get(&stretch)?)? })
    };
    let mut pairs = Vec::from_iter(in_rows.into_iter().filter_map(pair));
    pairs.sort_unstable_by_key(|pair| pair.row);
    pairs
}

struct Search<'a> {
    matcher: &'a Matcher<'a>,
    /// For each row.
    found: Vec<Option<usize>>,
    /// For each slot.
    is_taken: Vec<bool>,
    /// Places to go on from.
    pending: VecDeque<Pair>,
}

impl Search<'_> {
    fn matches(&self, Pair { row, slot }: Pair) -> bool {
        self.found.get(row) == Some(&None)
            && self.is_taken.get(slot) == Some(&false)
            && self.matcher.slots[slot].matches(self.matcher.codes[row])
    }

    fn take(&mut self, Pair { row, slot }: Pair) {
        self.found[row] = Some(slot);
        self.is_taken[slot] = true;
        let matcher = self.matcher;
        let target = || {
            let address =
                matcher.group.rows[row].address.checked_add_signed(matcher.codes[row]?.distance?)?;
            let Slot { place, code, .. } = matcher.slots[slot];
            Some(Pair { row: matcher.row_at(address)?, slot: matcher.slot_at(place, code.distance?)? })
        };
        self.pending.extend(target());
    }

    fn follow_pending(&mut self) {
        while let Some(start) = self.pending.pop_front() {
            if self.found[start.row].is_none() {
                self.follow(start);
            }
        }
    }

    /// Goes forward to the next gap in the profile, and past short edits.
    fn follow(&mut self, mut next: Pair) {
        loop {
            if !self.matches(next) {
                let Some(resumed) = self.resumption(next) else { return };
                self.fill(next, resumed);
                next = resumed;
            }
            self.take(next);
            next = Pair { row: next.row + 1, slot: next.slot + 1 };
            if !self.matcher.follows(next.row) || self.found[next.row].is_some() {
                return;
            }
        }
    }

    fn follow_back(&mut self, mut pair: Pair) {
        while self.matcher.follows(pair.row) && pair.slot > 0 {
            pair = Pair { row: pair.row - 1, slot: pair.slot - 1 };
            if !self.matches(pair) {
                return;
            }
            self.take(pair);
        }
    }

    /// The nearest place after an edit from which the code matches again.
    fn resumption(&self, edit: Pair) -> Option<Pair> {
        let later = (edit.row + 1..).take(RESUME_REACH + RESUME_LENGTH);
        let run_end = later.take_while(|&row| self.matcher.follows(row)).last().unwrap_or(edit.row) + 1;
        // The last rows before a gap may never have run, and then need not be in the program.
        let ran = |&row: &usize| self.matcher.group.rows[row].figures.hits > 0;
        let end = if self.matcher.follows(run_end) { run_end } else { (edit.row..run_end).rfind(ran)? + 1 };
        let resumes = |&Pair { row, slot }: &Pair| {
            let length = RESUME_LENGTH.min(end.saturating_sub(row));
            length > 0 && (0..length).all(|step| self.matches(Pair { row: row + step, slot: slot + step }))
        };
        let at_distance = |distance: usize| {
            (0..=distance).map(move |rows| Pair { row: edit.row + rows, slot: edit.slot + distance - rows })
        };
        (1..=RESUME_REACH).flat_map(at_distance).find(resumes)
    }

    /// If one of several equal instructions in a row was added or removed, nothing tells which.
    fn drop_ambiguous(&mut self) {
        let matcher = self.matcher;
        let mut start = 0;
        while start < self.found.len() {
            let code = matcher.codes[start];
            let is_equal = |slot: usize| matcher.slots.get(slot).is_some_and(|slot| slot.matches(code));
            let is_copy = |&row: &usize| {
                matcher.follows(row) && matcher.group.rows[row].text == matcher.group.rows[start].text
            };
            let count = 1 + (start + 1..).take_while(is_copy).count();
            let found = &mut self.found[start..start + count];
            let is_clear = found[0].is_some_and(|first| {
                found.iter().copied().eq((first..first + count).map(Some))
                    && !first.checked_sub(1).is_some_and(is_equal)
                    && !is_equal(first + count)
            });
            // Branches are told apart by where they lead.
            if !is_clear && code.is_some_and(|code| code.distance.is_none()) {
                found.fill(None);
            }
            start += count;
        }
    }

    /// Matches what an edit has left as it was, between two places that match.
    fn fill(&mut self, start: Pair, end: Pair) {
        let rows = self.matcher.codes[start.row..end.row].iter().map(|code| code.map(|code| code.text));
        let slots = self.matcher.slots[start.slot..end.slot].iter().map(|slot| Some(slot.code.text));
        for common in common_subsequence(rows, slots) {
            let pair = Pair { row: start.row + common.old, slot: start.slot + common.new };
            if self.matches(pair) {
                self.take(pair);
            }
        }
    }
}
