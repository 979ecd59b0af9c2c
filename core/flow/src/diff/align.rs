//! Guesses which item of the new program stands for each of the old one.
//!
//! A kernel has hundreds of instructions of one shape, so shapes alone would pair the wrong ones after an insertion.
//! Items are paired by a strict key first, and those that are left between two pairs by ever looser ones.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Range;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use imara_diff::{Algorithm, Diff, InternedInput};

use super::{Both, Side};

/// The indexes of the items that a shortest edit script keeps, or a nearly shortest one where much has changed.
pub fn common_subsequence<T: Hash + Eq + Default>(
    old: impl Iterator<Item = T>,
    new: impl Iterator<Item = T>,
) -> Vec<Both<usize>> {
    let mut input = InternedInput::default();
    input.update_before(old);
    input.update_after(new);
    let diff = Diff::compute(Algorithm::Myers, &input);
    let old = (0..input.before.len()).filter(|&index| !diff.is_removed(index as u32));
    let new = (0..input.after.len()).filter(|&index| !diff.is_added(index as u32));
    old.zip(new).map(|(old, new)| Both { old, new }).collect()
}

#[derive(Clone, Copy)]
pub enum Strategy {
    /// Suits programs whose registers have mostly kept their names.
    ByName,
    /// Suits programs whose registers have been allocated anew.
    ByValue,
}

/// What two items must have in common to be paired.
#[derive(Clone, Copy)]
enum Key {
    /// The shape and the registers.
    Text,
    /// The shape, and the shapes of what feeds it through so many instructions.
    Ancestry(u8),
    /// The registers that it writes.
    Destination,
    Opcode,
    /// The banks and the number of the registers that it writes.
    Result,
}

impl Strategy {
    fn keys(self) -> [Key; 5] {
        match self {
            Strategy::ByName => [Key::Text, Key::Ancestry(0), Key::Destination, Key::Opcode, Key::Result],
            Strategy::ByValue => {
                [Key::Ancestry(4), Key::Ancestry(1), Key::Ancestry(0), Key::Opcode, Key::Result]
            }
        }
    }
}

impl Key {
    /// Whether equal keys in different places are most likely one instruction that has moved.
    fn finds_moves(self) -> bool {
        matches!(self, Key::Text | Key::Ancestry(1..))
    }

    /// For each item. A collision costs a pair that the check rejects.
    fn hashes(self, side: &Side) -> Vec<u64> {
        let earlier = if let Key::Ancestry(depth @ 1..) = self {
            Key::Ancestry(depth - 1).hashes(side)
        } else {
            Vec::new()
        };
        let hash = |index: usize| {
            let mut hasher = FixedState::default().build_hasher();
            let shape = side.listing.items[index].shape;
            let operands = side.operands(index).iter();
            let results = operands.clone().filter(|operand| operand.written.is_some());
            match self {
                Key::Text => {
                    shape.hash(&mut hasher);
                    operands.for_each(|operand| operand.register.hash(&mut hasher));
                }
                Key::Ancestry(0) => shape.hash(&mut hasher),
                Key::Ancestry(_) => {
                    shape.hash(&mut hasher);
                    for value in operands.filter_map(|operand| operand.read).map(|id| side.values.get(id)) {
                        let writer = value.writer.and_then(|(id, operand)| {
                            Some((earlier[side.listing.instructions[id.index()]?], operand))
                        });
                        (writer, value.input).hash(&mut hasher);
                    }
                }
                Key::Opcode if let Some(id) = side.instruction(index) => {
                    side.program.instructions[id].form.name().hash(&mut hasher)
                }
                Key::Destination if results.clone().next().is_some() => {
                    results.for_each(|operand| operand.register.hash(&mut hasher))
                }
                Key::Result if results.clone().next().is_some() => {
                    results.for_each(|operand| operand.register.bank().hash(&mut hasher))
                }
                Key::Opcode | Key::Destination | Key::Result => shape.hash(&mut hasher),
            }
            hasher.finish()
        };
        (0..side.listing.items.len()).map(hash).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Partner {
    pub item: usize,
    /// The pairs that have not moved are in the same order in both programs.
    pub has_moved: bool,
}

pub struct Alignment {
    /// The indexes of the parts that belong together.
    pub parts: Vec<Both<Option<usize>>>,
    /// For each item.
    pub partners: Both<Vec<Option<Partner>>>,
}

impl Alignment {
    pub fn new(sides: Both<&Side>, strategy: Strategy) -> Alignment {
        let partners = sides.map(|side| vec![None; side.listing.items.len()]);
        let mut alignment = Alignment { parts: pair_parts(sides), partners };
        let items = |parts: &Both<Option<usize>>| {
            Some(Both {
                old: sides.old.listing.parts[parts.old?].items.clone(),
                new: sides.new.listing.parts[parts.new?].items.clone(),
            })
        };
        let parts = Vec::from_iter(alignment.parts.iter().filter_map(items));
        for key in strategy.keys() {
            let gaps = Vec::from_iter(parts.iter().flat_map(|items| alignment.gaps(items)));
            if gaps.is_empty() && !key.finds_moves() {
                break;
            }
            let hashes = sides.map(|side| key.hashes(side));
            gaps.into_iter().for_each(|gap| alignment.pair_in_order(gap, &hashes));
            if key.finds_moves() {
                parts.iter().for_each(|items| alignment.pair_moved(sides, items, &hashes));
            }
        }
        alignment
    }

    pub fn pairs(&self) -> impl Iterator<Item = Both<usize>> {
        self.partners
            .old
            .iter()
            .enumerate()
            .filter_map(|(old, partner)| Some(Both { old, new: partner.as_ref()?.item }))
    }

    fn pair(&mut self, items: Both<usize>, has_moved: bool) {
        self.partners.old[items.old] = Some(Partner { item: items.new, has_moved });
        self.partners.new[items.new] = Some(Partner { item: items.old, has_moved });
    }

    /// The items without a partner between each two pairs, where both programs have some.
    fn gaps(&self, items: &Both<Range<usize>>) -> Vec<Both<Vec<usize>>> {
        let in_place = items.old.clone().filter_map(|old| {
            self.partners.old[old]
                .filter(|partner| !partner.has_moved)
                .map(|partner| Both { old, new: partner.item })
        });
        let mut start = items.each_ref().map(|range| range.start);
        let mut gaps = Vec::new();
        for end in in_place.chain([items.each_ref().map(|range| range.end)]) {
            if start.old < end.old && start.new < end.new {
                let ranges = start.zip(end).zip(self.partners.each_ref());
                gaps.push(ranges.map(|((start, end), partners)| {
                    Vec::from_iter((start..end).filter(|&item| partners[item].is_none()))
                }));
            }
            start = end.map(|item| item + 1);
        }
        gaps
    }

    fn pair_in_order(&mut self, gap: Both<Vec<usize>>, hashes: &Both<Vec<u64>>) {
        let old = gap.old.iter().map(|&item| hashes.old[item]);
        let new = gap.new.iter().map(|&item| hashes.new[item]);
        for pair in common_subsequence(old, new) {
            self.pair(Both { old: gap.old[pair.old], new: gap.new[pair.new] }, false);
        }
    }

    /// Pairs the instructions with operands that are left, where both programs have equally many with a key.
    fn pair_moved(&mut self, sides: Both<&Side>, items: &Both<Range<usize>>, hashes: &Both<Vec<u64>>) {
        let groups = sides.zip(items.clone()).zip(self.partners.each_ref().zip(hashes.each_ref())).map(
            |((side, items), (partners, hashes))| {
                let mut groups = HashMap::<u64, Vec<usize>>::default();
                for item in items.filter(|&item| partners[item].is_none() && !side.operands(item).is_empty())
                {
                    groups.entry(hashes[item]).or_default().push(item);
                }
                groups
            },
        );
        for (hash, old) in &groups.old {
            let new = groups.new.get(hash).filter(|new| new.len() == old.len());
            for (&old, &new) in old.iter().zip(new.into_iter().flatten()) {
                self.pair(Both { old, new }, true);
            }
        }
    }
}

/// By name. If one function is left over in each program, it has been renamed, and so it is with data.
fn pair_parts(sides: Both<&Side>) -> Vec<Both<Option<usize>>> {
    let parts = sides.map(|side| &side.listing.parts);
    let mut by_name = HashMap::<&str, VecDeque<usize>>::default();
    parts
        .old
        .iter()
        .enumerate()
        .for_each(|(index, part)| by_name.entry(&part.name).or_default().push_back(index));
    let mut pairs = Vec::new();
    for (new, part) in parts.new.iter().enumerate() {
        pairs.push(Both {
            old: by_name.get_mut(part.name.as_str()).and_then(VecDeque::pop_front),
            new: Some(new),
        });
    }
    let mut removed = Vec::from_iter(by_name.into_values().flatten());
    removed.sort_unstable();
    for is_code in [true, false] {
        let old = Vec::from_iter(removed.iter().copied().filter(|&old| parts.old[old].is_code == is_code));
        let is_added = |&new: &usize| pairs[new].old.is_none() && parts.new[new].is_code == is_code;
        if let (&[old], &[new]) = (&old[..], &Vec::from_iter((0..pairs.len()).filter(is_added))[..]) {
            pairs[new].old = Some(old);
            removed.retain(|&other| other != old);
        }
    }
    pairs.extend(removed.into_iter().map(|old| Both { old: Some(old), new: None }));
    pairs
}
