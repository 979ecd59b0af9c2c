//! Which registers of a bank are taken at each moment, as a segment tree of sets.

use std::ops::{BitOr, Range};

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

#[derive(Clone)]
pub struct Timeline {
    moments: Range<Moment>,
    nodes: Vec<Node>,
}

impl Timeline {
    pub fn new(moments: Range<Moment>) -> Timeline {
        Timeline { nodes: vec![Node::default(); 2 * moments.len().next_power_of_two()], moments }
    }

    /// The nodes that make up `moments`, with `true`, and those above its two ends.
    #[inline]
    fn cover(&self, moments: Range<Moment>) -> impl Iterator<Item = (usize, bool)> + use<> {
        let leaf = |moment: Moment| {
            (moment.clamp(self.moments.start, self.moments.end) - self.moments.start) as usize
                + self.nodes.len() / 2
        };
        let (first, end) = (leaf(moments.start), leaf(moments.end));
        let levels = if first < end { 0..self.nodes.len().ilog2() } else { 0..0 };
        levels.flat_map(move |level| {
            let (low, high) = (first.div_ceil(1 << level), end >> level);
            let inside = [
                (low < high && low % 2 == 1).then_some((low, true)),
                (low < high && high % 2 == 1).then(|| (high - 1, true)),
            ];
            inside.into_iter().flatten().chain([(first >> level, false), ((end - 1) >> level, false)])
        })
    }

    pub fn take(&mut self, moments: Range<Moment>, numbers: Numbers) {
        self.cover(moments).for_each(|(node, is_inside)| {
            let Node { always, ever } = self.nodes[node];
            self.nodes[node] =
                Node { always: if is_inside { always | numbers } else { always }, ever: ever | numbers };
        });
    }

    /// The registers that are taken at any of these moments.
    pub fn taken(&self, moments: Range<Moment>) -> Numbers {
        self.cover(moments).fold(Numbers::default(), |taken, (node, is_inside)| {
            taken | if is_inside { self.nodes[node].ever } else { self.nodes[node].always }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_list_of_moments() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 1..40 {
            let (mut timeline, mut plain) = (Timeline::new(5..5 + length), vec![Numbers::default(); 60]);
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
