//! Finds the instruction of the program that each row of a profile measured.
//!
//! In the build that was profiled, every row lies at its own distance from the kernel's entry. In another, it
//! takes a [search](super::search).

use gcnls_asm::{Meaning, Place, Program};

use super::code::{Code, Reader, Slot, is_next};
use super::search;
use super::table::Row;

/// The rows of one kernel, with those of the functions beside it that have no name.
pub(super) struct Group {
    pub name: Option<String>,
    /// The address of the kernel, or else of the first row.
    pub entry: u64,
    pub rows: Vec<Row>,
}

pub(super) fn groups(rows: Vec<Row>) -> Vec<Group> {
    let mut groups = Vec::new();
    for rows in rows.chunk_by(|one, other| one.object == other.object) {
        let mut group = Group { name: None, entry: rows[0].address, rows: Vec::new() };
        for row in rows {
            let Some(name) = row.symbol() else {
                group.rows.push(row.clone());
                continue;
            };
            if group.name.is_some() {
                groups.push(Group {
                    name: group.name,
                    entry: group.entry,
                    rows: std::mem::take(&mut group.rows),
                });
            }
            group.name = Some(name.into());
            group.entry = row.address;
        }
        groups.push(group);
    }
    groups.retain(|group| group.rows.iter().any(|row| row.figures.hits > 0));
    groups
}

/// Where the rows of a group lie.
pub(super) struct Placement {
    /// For each row.
    pub slots: Vec<Option<usize>>,
    /// Every row that ran lies where its address says.
    pub is_exact: bool,
}

/// For each group; `None` for one that is of other code than the program's.
pub(super) fn place(groups: &[Group], program: &Program) -> (Vec<Slot>, Vec<Option<Placement>>) {
    let mut reader = Reader::new(program.target);
    let slots = reader.slots(program);
    let codes = Vec::from_iter(groups.iter().map(|group| reader.rows(&group.rows)));
    let matchers = groups.iter().zip(&codes).map(|(group, codes)| Matcher {
        group,
        codes,
        slots: &slots,
        entry: group.name.as_deref().and_then(|name| address_of(program, name)),
    });
    let matchers = Vec::from_iter(matchers);
    let entries = entries(program);
    let mut placements = Vec::from_iter(groups.iter().map(|_| None));
    // For each slot, the group whose figures it has.
    let mut owners = vec![None; slots.len()];
    let mut accept = |owners: &mut [Option<usize>], group: usize, placement: Placement| {
        placement.slots.iter().flatten().for_each(|&slot| owners[slot] = Some(group));
        placements[group] = Some(placement);
    };
    let is_free = |owners: &[Option<usize>], it: &Placement| {
        it.slots.iter().flatten().all(|&slot| owners[slot].is_none())
    };
    let (mut named, mut unnamed): (Vec<_>, Vec<_>) =
        (0..groups.len()).partition(|&group| matchers[group].entry.is_some());
    let has_names = !named.is_empty();

    // A code object that was loaded twice has two groups of one name, which add up.
    named.retain(|&group| {
        let exact = matchers[group].entry.and_then(|entry| matchers[group].exact(entry));
        exact.map(|placement| accept(&mut owners, group, placement)).is_none()
    });
    unnamed.retain(|&group| {
        let exact =
            entries.iter().filter_map(|&entry| matchers[group].exact(entry)).find(|it| is_free(&owners, it));
        exact.map(|placement| accept(&mut owners, group, placement)).is_none()
    });
    // Where some names are known, the others are those of other kernels, however alike.
    let kernels = program.kernels.iter().filter_map(|kernel| kernel.entry);
    let mut kernels = Vec::from_iter(kernels.chain(matchers.iter().filter_map(|matcher| matcher.entry)));
    kernels.sort_unstable();
    let inexact = if has_names { named } else { unnamed };
    let mut attempts =
        Vec::from_iter(inexact.into_iter().map(|group| (group, matchers[group].inexact(&kernels))));
    let matched = |placement: &Placement| placement.slots.iter().flatten().count();
    attempts.sort_by_key(|(_, placement)| std::cmp::Reverse(matched(placement)));
    for (group, placement) in attempts {
        if is_free(&owners, &placement) && (has_names || 2 * matched(&placement) >= placement.slots.len()) {
            accept(&mut owners, group, placement);
        }
    }
    (slots, placements)
}

fn address_of(program: &Program, name: &str) -> Option<Place> {
    let name = program.names.find(name)?;
    let kernel = program.kernels.iter().find(|kernel| kernel.name == name).and_then(|kernel| kernel.entry);
    kernel.or(if let Meaning::Address(place) = program.symbols.get(name).meaning {
        Some(place)
    } else {
        None
    })
}

/// Where a kernel may start whose name is not the profile's.
fn entries(program: &Program) -> Vec<Place> {
    let kernels = program.kernels.iter().filter_map(|kernel| kernel.entry);
    let globals = program.symbols.iter().filter_map(|symbol| match symbol.meaning {
        Meaning::Address(place) if symbol.attributes.is_global() => Some(place),
        _ => None,
    });
    let mut entries =
        Vec::from_iter(kernels.chain(globals).chain(program.instructions.first().map(|it| it.place)));
    entries.sort_unstable();
    entries.dedup();
    entries
}

pub(super) struct Matcher<'a> {
    pub group: &'a Group,
    /// For each row.
    pub codes: &'a [Option<Code>],
    pub slots: &'a [Slot],
    /// Where the program has a symbol of the group's name.
    entry: Option<Place>,
}

impl Matcher<'_> {
    pub fn slot_at(&self, from: Place, distance: i64) -> Option<usize> {
        let offset = i64::from(from.offset).checked_add(distance)?.try_into().ok()?;
        self.slots.binary_search_by_key(&Place { offset, ..from }, |slot| slot.place).ok()
    }

    pub fn row_at(&self, address: u64) -> Option<usize> {
        self.group.rows.binary_search_by_key(&address, |row| row.address).ok()
    }

    /// The decoder also lists what follows a kernel's end, so a row that never ran need not be found.
    fn exact(&self, entry: Place) -> Option<Placement> {
        let slot_of = |(row, &code): (&Row, &Option<Code>)| {
            let slot =
                self.slot_at(entry, row.address.wrapping_sub(self.group.entry) as i64).filter(|&slot| {
                    self.slots[slot].matches(code)
                        && code.is_some_and(|code| code.distance == self.slots[slot].code.distance)
                });
            (slot.is_some() || row.figures.hits == 0).then_some(slot)
        };
        let slots = self.group.rows.iter().zip(self.codes).map(slot_of).collect::<Option<_>>()?;
        Some(Placement { slots, is_exact: true })
    }

    /// `kernels` has the entry of each, in order. Another kernel's code is not this one's, however alike.
    fn inexact(&self, kernels: &[Place]) -> Placement {
        let position = |place: Place| self.slots.partition_point(|slot| slot.place < place);
        let (start, scope) = match (self.entry, kernels) {
            (Some(entry), _) => {
                // The functions that a kernel calls often come before the first kernel.
                let first = if kernels.first() == Some(&entry) { 0 } else { position(entry) };
                let next = kernels.iter().find(|&&other| other > entry);
                (Some(position(entry)), first..next.map_or(self.slots.len(), |&next| position(next)))
            }
            (None, []) => (Some(0), 0..self.slots.len()),
            (None, &[only]) => (Some(position(only)), 0..self.slots.len()),
            (None, _) => (None, 0..self.slots.len()),
        };
        Placement { slots: search::find(self, start, scope), is_exact: false }
    }

    /// Whether a row is the instruction right after the row before it.
    pub fn follows(&self, row: usize) -> bool {
        let rows = &self.group.rows;
        (1..rows.len()).contains(&row) && is_next(&rows[row - 1], self.codes[row - 1], &rows[row])
    }
}
