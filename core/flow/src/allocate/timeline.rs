//! Which registers of a bank are taken at each moment, as a segment tree of sets.

use std::ops::{BitOr, Range};
use std::rc::Rc;

use super::code::Moment;

/// A set of register numbers.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Numbers([u128; 2]);

impl Numbers {
    pub fn one(number: u16) -> Numbers {
        let mut set = Numbers::default();
        set.0[usize::from(number / 128)] = 1 << (number % 128);
        set
    }

    pub fn has(self, number: u16) -> bool {
        self.0[usize::from(number / 128)] >> (number % 128) & 1 == 1
    }

    /// Each number less `by`.
    pub fn lowered(self, by: u16) -> Numbers {
        let [low, high] = self.0;
        match by {
            0 => self,
            1..128 => Numbers([low >> by | high << (128 - by), high >> by]),
            _ => Numbers([high >> (by - 128), 0]),
        }
    }
}

impl BitOr for Numbers {
    type Output = Numbers;

    fn bitor(self, other: Numbers) -> Numbers {
        Numbers([self.0[0] | other.0[0], self.0[1] | other.0[1]])
    }
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// Taken at every moment below this node.
    always: Numbers,
    /// Taken at some moment below it.
    ever: Numbers,
}

/// Two stretches meet only if one holds the other's start, so only the starts need leaves.
#[derive(Clone)]
struct Timeline {
    moments: Range<Moment>,
    /// For each moment, how many starts come before it.
    starts_before: Rc<[u32]>,
    nodes: Vec<Node>,
}

impl Timeline {
    fn new(moments: Range<Moment>, starts: impl Iterator<Item = Moment>) -> Timeline {
        let mut starts_before = vec![0; moments.len() + 1];
        starts.for_each(|start| starts_before[start.saturating_sub(moments.start) as usize + 1] = 1);
        (1..starts_before.len()).for_each(|moment| starts_before[moment] += starts_before[moment - 1]);
        let nodes = vec![Node::default(); 2 * (starts_before[moments.len()] as usize).next_power_of_two()];
        Timeline { moments, starts_before: starts_before.into(), nodes }
    }

    /// The leaves of some moments, as far as they lie in this timeline.
    fn leaves(&self, moments: Range<Moment>) -> Range<usize> {
        let Range { start, end } = self.moments;
        let leaf = |moment: Moment| {
            self.starts_before[(moment.clamp(start, end) - start) as usize] as usize + self.nodes.len() / 2
        };
        leaf(moments.start)..leaf(moments.end)
    }

    fn take(&mut self, moments: Range<Moment>, numbers: Numbers) {
        cover(self.leaves(moments), |node, is_inside| {
            let Node { always, ever } = self.nodes[node];
            self.nodes[node] =
                Node { always: if is_inside { always | numbers } else { always }, ever: ever | numbers };
        });
    }

    /// The registers that are taken at any of these moments.
    fn taken(&self, moments: Range<Moment>) -> Numbers {
        let mut taken = Numbers::default();
        cover(self.leaves(moments), |node, is_inside| {
            taken = taken | if is_inside { self.nodes[node].ever } else { self.nodes[node].always };
        });
        taken
    }
}

/// How a value holds its register for some moments.
#[derive(Clone, Copy, PartialEq)]
pub enum Tenure {
    Live,
    /// It is live across a call of the routine that has these moments. Two such values meet only at their own calls.
    Passing,
}

/// A timeline for each [`Tenure`].
#[derive(Clone)]
pub struct Reservations {
    live: Timeline,
    /// `None` as long as it is empty.
    passing: Option<Timeline>,
}

impl Reservations {
    pub fn new(moments: Range<Moment>, starts: impl Iterator<Item = Moment>) -> Reservations {
        Reservations { live: Timeline::new(moments, starts), passing: None }
    }

    pub fn take(&mut self, tenure: Tenure, moments: Range<Moment>, numbers: Numbers) {
        let empty = || Timeline { nodes: vec![Node::default(); self.live.nodes.len()], ..self.live.clone() };
        match tenure {
            Tenure::Live => self.live.take(moments, numbers),
            Tenure::Passing => self.passing.get_or_insert_with(empty).take(moments, numbers),
        }
    }

    /// The registers that a value cannot have for these moments.
    pub fn taken(&self, tenure: Tenure, moments: Range<Moment>) -> Numbers {
        let passing = self.passing.as_ref().filter(|_| tenure == Tenure::Live);
        passing.map_or_else(Numbers::default, |passing| passing.taken(moments.clone()))
            | self.live.taken(moments)
    }
}

/// Visits the nodes that make up some leaves, with `true`, and those above the first and the last.
#[inline]
fn cover(leaves: Range<usize>, mut visit: impl FnMut(usize, bool)) {
    let (mut low, mut high) = (leaves.start, leaves.end);
    let (mut first, mut last) = if low < high { (low, high - 1) } else { (0, 0) };
    while first > 0 {
        if low < high && low % 2 == 1 {
            visit(low, true);
        }
        if low < high && high % 2 == 1 {
            visit(high - 1, true);
        }
        visit(first, false);
        if last != first {
            visit(last, false);
        }
        (low, high, first, last) = (low.div_ceil(2), high / 2, first / 2, last / 2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_list_of_moments() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 1..40 {
            let (mut timeline, mut plain) =
                (Timeline::new(5..5 + length, 5..5 + length), vec![Numbers::default(); 60]);
            for number in 0..20 {
                let mut draw = || (random.u32(5..5 + length), random.u32(1..=length));
                let [written, asked] =
                    [draw(), draw()].map(|(start, count)| start..(start + count).min(5 + length));
                written.clone().for_each(|moment| {
                    plain[moment as usize] = plain[moment as usize] | Numbers::one(number * 12)
                });
                timeline.take(written, Numbers::one(number * 12));
                let expected =
                    asked.clone().fold(Numbers::default(), |all, moment| all | plain[moment as usize]);
                assert!(timeline.taken(asked) == expected);
            }
        }
    }
}
