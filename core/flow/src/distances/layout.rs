//! Where everything lies in a program, and where it has gone in a later one.

use gcnls_asm::{InstructionId, Meaning, Origin, Place, Program, SectionId, Span};
use gcnls_isa::Traits;

use crate::op::Op;

pub struct Layout {
    instructions: Vec<Placed>,
    labels: Vec<Place>,
    paddings: Vec<Place>,
    section_ends: Vec<Place>,
    reference_count: usize,
}

struct Placed {
    name: &'static str,
    /// A hash of the registers that it names.
    registers: u32,
    start: Place,
    end: Place,
    span: Span,
    is_inserted: bool,
    /// See [`Op::is_appended`].
    is_appended: bool,
    /// It only waits or pads, so a fix may drop or replace it.
    is_filler: bool,
}

/// The new offsets at which a jump is equivalent to one to some old place.
#[derive(Clone, Copy)]
pub struct Landing {
    /// Where a label at the place would be: before what has been inserted there.
    pub entry: u32,
    /// Before any padding.
    pub earliest: u32,
    /// After what has been inserted.
    pub latest: u32,
}

/// How the instructions and places of one program lie in another.
pub struct Moves {
    /// For a filler that is gone, the instruction after it.
    ids: Vec<InstructionId>,
    /// Places with their new offsets, in order. One place has several if something has come between them.
    anchors: Vec<(Place, u32)>,
    /// The new entry of each instruction, by its old place.
    entries: Vec<(Place, u32)>,
    paddings: Vec<Place>,
}

impl Layout {
    pub fn new(program: &Program) -> Layout {
        let placed = |op: Op| Placed {
            name: op.form().name(),
            registers: op
                .accesses()
                .fold(0u32, |hash, access| hash.wrapping_mul(769) ^ access.first().index() as u32),
            start: op.place(),
            end: op.end(),
            span: op.span(),
            is_inserted: op.origin() == Origin::Inserted,
            is_appended: op.is_appended(),
            is_filler: op.is(Traits::WAIT | Traits::WAIT_ALU | Traits::NOP | Traits::DELAY_ALU),
        };
        let labels = program.symbols.definitions.iter().filter_map(|definition| match definition.meaning {
            Meaning::Address(place) if definition.is_label => Some(place),
            _ => None,
        });
        let section_ends = program.sections.iter().enumerate().map(|(index, section)| Place {
            section: SectionId::new(index),
            offset: section.bytes.len() as u32,
        });
        Layout {
            instructions: Op::all(program).map(placed).collect(),
            labels: labels.collect(),
            paddings: program.references.paddings.iter().map(|padding| padding.place).collect(),
            section_ends: section_ends.collect(),
            reference_count: program.references.all.len(),
        }
    }

    pub fn span(&self, id: InstructionId) -> Span {
        self.instructions[id.index()].span
    }

    /// Fails, with the first statement that has no counterpart, unless `later` is this program with instructions
    /// added and waits changed.
    pub fn moves(&self, later: &Layout) -> Result<Moves, Span> {
        let mut ids = Vec::new();
        let mut anchors = Vec::new();
        let mut entries = Vec::new();
        let new = &later.instructions;
        let mut next = 0;
        for (index, old) in self.instructions.iter().enumerate() {
            let found = self.counterpart(index, new, next);
            if found.is_none() && !old.is_filler && !old.is_inserted {
                return Err(old.span);
            }
            let mut first = found.unwrap_or(next);
            while first > next && new[first - 1].end == new[first].start && !new[first - 1].is_appended {
                first -= 1;
            }
            ids.push(InstructionId::new(found.unwrap_or(next)));
            let entry = new.get(first).filter(|entry| entry.start.section == old.start.section);
            entries.extend(entry.map(|entry| (old.start, entry.start.offset)));
            if let Some(found) = found {
                anchors.extend([(old.start, new[found].start.offset), (old.end, new[found].end.offset)]);
                next = found + 1;
            }
        }
        anchors.extend(&entries);
        let sizes =
            |layout: &Layout| (layout.labels.len(), layout.section_ends.len(), layout.reference_count);
        if sizes(self) != sizes(later) {
            return Err(Span::default());
        }
        let paddings = if self.paddings.len() == later.paddings.len() { &self.paddings[..] } else { &[] };
        let lists = [
            (&self.labels[..], &later.labels),
            (&self.section_ends, &later.section_ends),
            (paddings, &later.paddings),
        ];
        for (old, new) in lists {
            anchors.extend(old.iter().zip(new).map(|(&old, new)| (old, new.offset)));
        }
        anchors.sort();
        let mut paddings = self.paddings.clone();
        paddings.sort_unstable();
        Ok(Moves { ids, anchors, entries, paddings })
    }

    /// The first of the `new` instructions from `next` on that can be one of this layout's.
    fn counterpart(&self, index: usize, new: &[Placed], next: usize) -> Option<usize> {
        let old = &self.instructions[index];
        let is_like = |other: &Placed| other.name == old.name && other.is_inserted == old.is_inserted;
        let later = new.get(next..)?.iter();
        let position = if old.is_filler || old.is_inserted {
            later.take_while(|other| other.is_filler || other.is_inserted).position(is_like)
        } else {
            // A remedy such as `s_mov_b32 null, 0` may stand before an instruction of the same name.
            let is_same = |other: &Placed| is_like(other) && other.registers == old.registers;
            let surplus = (new.len() - next).saturating_sub(self.instructions.len() - index);
            later.clone().take(surplus + 1).position(is_same).or_else(|| later.clone().position(is_like))
        };
        position.map(|position| next + position)
    }
}

impl Moves {
    pub fn id(&self, id: InstructionId) -> InstructionId {
        self.ids[id.index()]
    }

    pub fn landing(&self, place: Place) -> Landing {
        let first = self.anchors.partition_point(|&(old, _)| old < place);
        let past = self.anchors.partition_point(|&(old, _)| old <= place);
        if first == past {
            let offset = self.between_anchors(place, first);
            return Landing { entry: offset, earliest: offset, latest: offset };
        }
        let earliest = self.anchors[first].1;
        let latest = self.anchors[past - 1].1;
        let instruction = self.entries.binary_search_by_key(&place, |&(old, _)| old).ok();
        Landing { entry: instruction.map_or(latest, |index| self.entries[index].1), earliest, latest }
    }

    /// Bytes keep their distance from the anchor before them or, after padding, from the one after them.
    fn between_anchors(&self, place: Place, next: usize) -> u32 {
        let own = |anchor: &&(Place, u32)| anchor.0.section == place.section;
        let Some(&(old, new)) = self.anchors[..next].last().filter(own) else { return place.offset };
        match self.anchors.get(next).filter(own) {
            Some(&(later_old, later_new)) if self.paddings.binary_search(&old).is_ok() => {
                later_new.saturating_sub(later_old.offset - place.offset).max(new)
            }
            _ => new.saturating_add(place.offset - old.offset),
        }
    }
}
