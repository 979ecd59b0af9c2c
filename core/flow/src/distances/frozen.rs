//! Where code cannot grow or shrink unless a number changes too.

use gcnls_asm::{Padding, Place, Program};

use super::sum::{Term, View};
use super::{Distance, Goal, Kind, find};
use crate::graph::Graph;

/// The ranges of code whose size must not change, sorted by start. Each is extended to the farthest end so far, so that
/// one binary search answers a query.
pub struct Frozen(Vec<FrozenRange>);

#[derive(Clone, Copy)]
struct FrozenRange {
    start: Place,
    end: Place,
    kind: Kind,
}

impl Frozen {
    pub fn new(program: &Program, graph: &Graph) -> Frozen {
        let paddings = Paddings::new(program);
        let mut all = Vec::new();
        for distance in find::distances(program, graph) {
            let own = ranges(program, &distance).into_iter();
            all.extend(own.map(|range| FrozenRange { start: paddings.earliest_cause(range), ..range }));
        }
        all.sort_by_key(|range| range.start);
        for index in 1..all.len() {
            if all[index - 1].end > all[index].end {
                all[index] = FrozenRange { start: all[index].start, ..all[index - 1] };
            }
        }
        Frozen(all)
    }

    /// The kind of distance that an insertion at a place would break. A label at the place stays before the insertion.
    pub fn obstacle(&self, place: Place) -> Option<Kind> {
        let last = self.0[..self.0.partition_point(|range| range.start <= place)].last()?;
        (place < last.end).then_some(last.kind)
    }
}

/// Where an insertion would break a distance. It moves every later place, so it is harmless only if the factors of the
/// later terms, less one for a later goal, add up to zero.
fn ranges(program: &Program, distance: &Distance) -> Vec<FrozenRange> {
    let located = |&(term, factor): &(Term, i64)| {
        let place = View::of(program).place(term)?;
        // An instruction's end stays with the instruction when something is put after it.
        let offset = place.offset - u32::from(matches!(term, Term::End(_)));
        Some((Place { offset, ..place }, factor))
    };
    let mut places: Vec<_> = distance.sum.terms.iter().filter_map(located).collect();
    if let Goal::Place(goal) = distance.goal {
        places.push((goal, -1));
    }
    places.sort_unstable();
    let mut found = Vec::new();
    for section in places.chunk_by(|one, other| one.0.section == other.0.section) {
        let mut start = Place { offset: 0, ..section[0].0 };
        let mut moving: i64 = section.iter().map(|&(_, factor)| factor).sum();
        for &(end, factor) in section {
            if moving != 0 && start < end {
                found.push(FrozenRange { start, end, kind: distance.kind });
            }
            start = end;
            moving -= factor;
        }
    }
    found
}

/// The place of each padding, in order, with the start of the code whose size decides the padding's size.
struct Paddings(Vec<(Place, Place)>);

impl Paddings {
    fn new(program: &Program) -> Paddings {
        let mut sorted = program.references.paddings.clone();
        sorted.sort_by_key(|padding| padding.place);
        let mut all = Vec::new();
        for section in sorted.chunk_by(|one, other| one.place.section == other.place.section) {
            // Code before an alignment that is at least as coarse moves this padding by whole multiples of its
            // alignment, which leaves its size the same.
            let mut coarser: Vec<&Padding> = Vec::new();
            for padding in section {
                let own = padding.alignment.unwrap_or(u64::MAX);
                let shield = coarser.iter().rposition(|earlier| earlier.alignment >= Some(own));
                let cause = shield.map_or(Place { offset: 0, ..padding.place }, |index| coarser[index].place);
                // Instructions are whole words, so a finer alignment never changes.
                if own > 4 {
                    all.push((padding.place, cause));
                }
                coarser.retain(|earlier| earlier.alignment > Some(own));
                coarser.push(padding);
            }
        }
        Paddings(all)
    }

    /// Padding inside a range changes with the size of the code before the range too.
    fn earliest_cause(&self, FrozenRange { start, end, .. }: FrozenRange) -> Place {
        let [first, past] = [start, end].map(|bound| self.0.partition_point(|&(place, _)| place <= bound));
        self.0[first..past].iter().map(|&(_, cause)| cause).fold(start, Place::min)
    }
}
