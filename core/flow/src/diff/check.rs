//! Decides which pairs of an alignment mean the same.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use gcnls_asm::Place;

use super::align::Alignment;
use super::values::{Operand, Value, ValueId};
use super::{Both, Note, Side};

pub struct Verdict {
    /// For each old item, whether its partner is in the same place and means the same.
    pub is_kept: Vec<bool>,
    /// By the old item, what differs in a pair of one shape.
    pub notes: HashMap<usize, Note>,
    /// How many items of both programs are not kept.
    pub changed_items: usize,
    pub renamed: usize,
}

impl Verdict {
    pub fn new(sides: Both<&Side>, alignment: &Alignment) -> Verdict {
        let votes = votes(sides, alignment);
        let checker = Checker {
            sides,
            alignment,
            unrenamed: unrenamed(sides, &votes),
            partners: pair_values(sides, votes),
        };
        let alike = || alignment.pairs().filter(|&pair| have_one_shape(sides, pair));
        let mut notes: HashMap<_, _> =
            alike().filter_map(|pair| Some((pair.old, checker.difference(pair)?))).collect();
        let lost = Vec::from_iter(
            alike().filter(|pair| notes.contains_key(&pair.old)).flat_map(|pair| checker.lost_writes(pair)),
        );
        for (item, note) in lost {
            notes.entry(item).or_insert(note);
        }
        let mut is_kept = vec![false; sides.old.listing.items.len()];
        let mut changed_items = is_kept.len() + sides.new.listing.items.len();
        let mut renamed = 0;
        for pair in alike().filter(|&pair| checker.is_in_place(pair) && !notes.contains_key(&pair.old)) {
            is_kept[pair.old] = true;
            changed_items -= 2;
            renamed += usize::from(operands(sides, pair).any(|it| it.old.register != it.new.register));
        }
        Verdict { is_kept, notes, changed_items, renamed }
    }
}

pub fn have_one_shape(sides: Both<&Side>, pair: Both<usize>) -> bool {
    let outline = |(side, index): (&Side, usize)| {
        let item = &side.listing.items[index];
        (item.shape, item.targets.len(), side.operands(index).len())
    };
    !sides.zip(pair).map(outline).differ()
}

fn operands<'s>(sides: Both<&'s Side>, pair: Both<usize>) -> impl Iterator<Item = Both<&'s Operand>> {
    sides.old.operands(pair.old).iter().zip(sides.new.operands(pair.new)).map(|(old, new)| Both { old, new })
}

fn both(operands: Both<&Operand>, value: fn(&Operand) -> Option<ValueId>) -> Option<Both<ValueId>> {
    Some(Both { old: value(operands.old)?, new: value(operands.new)? })
}

/// How many operands speak for each pair of values.
type Votes = HashMap<Both<ValueId>, u32>;

/// Two values correspond if a pair of instructions writes them. Reads only decide between rivals: if they could pair
/// values, swapped operands would pass for a renaming.
fn votes(sides: Both<&Side>, alignment: &Alignment) -> Votes {
    let mut votes = Votes::default();
    for pair in alignment.pairs() {
        let results =
            sides.zip(pair).map(|(side, item)| side.operands(item).iter().filter(|it| it.written.is_some()));
        // Instructions of different shapes may have different results, such as a carry.
        let mut unpaired = Vec::from_iter(results.new);
        for old in results.old {
            let Some(index) = unpaired.iter().position(|new| new.field == old.field) else { continue };
            let written = both(Both { old, new: unpaired.remove(index) }, |operand| operand.written);
            written.into_iter().for_each(|values| *votes.entry(values).or_default() += 1);
        }
    }
    for pair in alignment.pairs().filter(|&pair| have_one_shape(sides, pair)) {
        for values in operands(sides, pair).filter_map(|operands| both(operands, |operand| operand.read)) {
            votes.entry(values).and_modify(|count| *count += 1);
        }
    }
    votes
}

/// The pairs in which no write of either value has changed its register. They need not be one to one: only a change
/// that is shown, such as that of a branch, can have joined or split them.
fn unrenamed(sides: Both<&Side>, votes: &Votes) -> HashSet<Both<ValueId>> {
    let is_renamed =
        |ids: &&Both<ValueId>| sides.zip(**ids).map(|(side, id)| side.values.get(id).register).differ();
    let (old, new): (HashSet<_>, HashSet<_>) =
        votes.keys().filter(is_renamed).map(|ids| (ids.old, ids.new)).unzip();
    votes.keys().filter(|ids| !old.contains(&ids.old) && !new.contains(&ids.new)).copied().collect()
}

/// One to one, the pairs with the most votes first.
fn pair_values(sides: Both<&Side>, votes: Votes) -> Both<Vec<Option<ValueId>>> {
    let mut candidates = Vec::from_iter(votes);
    candidates.sort_unstable_by_key(|&(values, count)| (Reverse(count), values.old, values.new));
    let mut partners = sides.map(|side| vec![None; side.values.all.len()]);
    for (Both { old, new }, _) in candidates {
        if partners.old[old as usize].is_none() && partners.new[new as usize].is_none() {
            partners.old[old as usize] = Some(new);
            partners.new[new as usize] = Some(old);
        }
    }
    partners
}

struct Checker<'s> {
    sides: Both<&'s Side<'s>>,
    alignment: &'s Alignment,
    /// For each value.
    partners: Both<Vec<Option<ValueId>>>,
    unrenamed: HashSet<Both<ValueId>>,
}

impl Checker<'_> {
    fn is_in_place(&self, pair: Both<usize>) -> bool {
        self.alignment.partners.old[pair.old]
            .is_some_and(|partner| partner.item == pair.new && !partner.has_moved)
    }

    fn values(&self, ids: Both<ValueId>) -> Both<&Value> {
        self.sides.zip(ids).map(|(side, id)| side.values.get(id))
    }

    fn correspond(&self, ids: Both<ValueId>) -> bool {
        let Both { old, new } = self.values(ids);
        let partners = self.partners.each_ref().zip(ids).map(|(partners, id)| partners[id as usize]);
        let are_paired = match partners {
            Both { old: Some(partner), .. } => partner == ids.new,
            Both { new: Some(_), .. } => false,
            _ if old.input.is_some() && old.writer.is_none() && new.writer.is_none() => true,
            // Whatever writes them is shown as removed or added, so the same name says all that there is to say.
            _ => old.register == new.register,
        };
        let have_rival_inputs = old.input.zip(new.input).is_some_and(|(old, new)| old != new);
        are_paired && old.input == new.input || self.unrenamed.contains(&ids) && !have_rival_inputs
    }

    fn writers(&self, ids: Both<ValueId>) -> Both<Option<Place>> {
        let writer =
            |(side, value): (&Side, &Value)| value.writer.map(|(id, _)| side.program.instructions[id].place);
        self.sides.zip(self.values(ids)).map(writer)
    }

    fn difference(&self, pair: Both<usize>) -> Option<Note> {
        let in_operands = || operands(self.sides, pair).find_map(|operands| self.other_read(operands));
        let in_results = || operands(self.sides, pair).find_map(|operands| self.other_use(operands));
        self.other_target(pair).or_else(in_operands).or_else(in_results)
    }

    fn other_target(&self, pair: Both<usize>) -> Option<Note> {
        let listings = self.sides.map(|side| &side.listing);
        let are_one = |places: &Both<Place>| match (
            listings.old.labels.get(&places.old),
            listings.new.labels.get(&places.new),
        ) {
            (Some(&old), Some(&new)) => self.is_in_place(Both { old, new }),
            // A descriptor has no items.
            (old, new) => old == new && !places.differ(),
        };
        let targets = listings.old.items[pair.old].targets.iter().zip(&listings.new.items[pair.new].targets);
        targets.map(|(&old, &new)| Both { old, new }).find(|places| !are_one(places)).map(Note::OtherTarget)
    }

    fn other_read(&self, operands: Both<&Operand>) -> Option<Note> {
        let read = both(operands, |operand| operand.read).filter(|&ids| !self.correspond(ids))?;
        Some(Note::OtherValue { register: operands.new.register, writers: self.writers(read) })
    }

    fn other_use(&self, operands: Both<&Operand>) -> Option<Note> {
        let register = operands.new.register;
        // Lanes that had no value may have any now.
        let is_defined = |value: &Value| value.writer.is_some() || value.input.is_some();
        let kept = both(operands, |operand| operand.kept)
            .filter(|&ids| is_defined(self.values(ids).old) && !self.correspond(ids));
        let written = both(operands, |operand| operand.written);
        let read = both(operands, |operand| operand.read);
        let is_pinned = |ids| self.values(ids).old.is_pinned || self.values(ids).new.is_pinned;
        if let Some(kept) = kept {
            Some(Note::OtherKeptValue { register, writers: self.writers(kept) })
        } else if written.is_some_and(|ids| !self.correspond(ids)) {
            Some(Note::OtherReaders(register))
        } else if operands.old.register != register && [read, written].into_iter().flatten().any(is_pinned) {
            Some(Note::FixedName(register))
        } else {
            None
        }
    }

    /// Where a read has kept its register and the write that fed it has not, the write is what was edited.
    fn lost_writes(&self, pair: Both<usize>) -> impl Iterator<Item = (usize, Note)> {
        let same_name = operands(self.sides, pair).filter(|it| it.old.register == it.new.register);
        let reads = same_name.filter_map(|operands| both(operands, |operand| operand.read));
        reads.filter(|&ids| !self.correspond(ids)).filter_map(|ids| {
            let old = self.sides.old.values.get(ids.old);
            let register = self.sides.new.values.get(self.partners.old[ids.old as usize]?).register;
            let writer = self.sides.old.listing.instructions[old.writer?.0.index()]?;
            (register != old.register).then_some((writer, Note::OtherReaders(register)))
        })
    }
}
