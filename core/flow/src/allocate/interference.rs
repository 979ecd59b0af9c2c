//! Which registers of a bank are taken at each point, as a segment tree of sets.

use std::ops::{BitOr, Range};
use std::rc::Rc;

use super::code::ProgramPoint;

/// A set of register numbers below 128 times `WORDS`. Only a bank of over 256 registers pays for a large one.
#[derive(Clone, Copy, PartialEq)]
pub struct NumberSet<const WORDS: usize>([u128; WORDS]);

impl<const WORDS: usize> Default for NumberSet<WORDS> {
    fn default() -> Self {
        NumberSet([0; WORDS])
    }
}

impl<const WORDS: usize> NumberSet<WORDS> {
    pub fn one(number: u16) -> Self {
        let mut set = Self::default();
        set.0[usize::from(number / 128)] = 1 << (number % 128);
        set
    }

    pub fn has(&self, number: u16) -> bool {
        self.0[usize::from(number / 128)] >> (number % 128) & 1 == 1
    }

    /// The set with `by` subtracted from each number.
    #[inline]
    pub fn lowered(self, by: u16) -> Self {
        if by == 0 {
            return self;
        }
        let word = |index: usize| self.0.get(index + usize::from(by / 128)).copied().unwrap_or(0);
        let bits = u32::from(by % 128);
        NumberSet(std::array::from_fn(|index| {
            word(index) >> bits | word(index + 1).unbounded_shl(128 - bits)
        }))
    }
}

impl<const WORDS: usize> BitOr for NumberSet<WORDS> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        NumberSet(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

#[derive(Clone, Copy, Default)]
struct TreeNode<const WORDS: usize> {
    /// Taken at every point below this node.
    always: NumberSet<WORDS>,
    /// Taken at some point below it.
    ever: NumberSet<WORDS>,
}

/// Two segments overlap only if one contains the start of the other, so the tree has a leaf for each start, not for
/// each point.
#[derive(Clone)]
struct SegmentTree<const WORDS: usize> {
    points: Range<ProgramPoint>,
    /// For each point, how many starts come before it.
    starts_before: Rc<[u32]>,
    nodes: Vec<TreeNode<WORDS>>,
}

impl<const WORDS: usize> SegmentTree<WORDS> {
    fn new(points: Range<ProgramPoint>, starts: impl Iterator<Item = ProgramPoint>) -> Self {
        let mut starts_before = vec![0; points.len() + 1];
        starts.for_each(|start| starts_before[start.saturating_sub(points.start) as usize + 1] = 1);
        (1..starts_before.len()).for_each(|point| starts_before[point] += starts_before[point - 1]);
        let nodes = vec![TreeNode::default(); 2 * (starts_before[points.len()] as usize).next_power_of_two()];
        SegmentTree { points, starts_before: starts_before.into(), nodes }
    }

    /// The leaves of some points, as far as they lie in this tree.
    fn leaves(&self, points: Range<ProgramPoint>) -> Range<usize> {
        let Range { start, end } = self.points;
        let leaf = |point: ProgramPoint| {
            self.starts_before[(point.clamp(start, end) - start) as usize] as usize + self.nodes.len() / 2
        };
        leaf(points.start)..leaf(points.end)
    }

    fn take(&mut self, points: Range<ProgramPoint>, numbers: NumberSet<WORDS>) {
        cover(self.leaves(points), |node, is_inside| {
            let TreeNode { always, ever } = self.nodes[node];
            self.nodes[node] =
                TreeNode { always: if is_inside { always | numbers } else { always }, ever: ever | numbers };
        });
    }

    /// The registers that are taken at any of these points.
    fn taken(&self, points: Range<ProgramPoint>) -> NumberSet<WORDS> {
        let mut taken = NumberSet::default();
        cover(self.leaves(points), |node, is_inside| {
            taken = taken | if is_inside { self.nodes[node].ever } else { self.nodes[node].always };
        });
        taken
    }
}

/// The two ways in which a value occupies its register.
#[derive(Clone, Copy, PartialEq)]
pub enum LiveKind {
    Live,
    /// It is live across a call of the routine that has these points. Two such values do not interfere here, as they
    /// may belong to different calls.
    AcrossCall,
}

/// One node as it was.
pub struct Saved<const WORDS: usize> {
    kind: LiveKind,
    index: usize,
    node: TreeNode<WORDS>,
}

/// A tree for each [`LiveKind`].
#[derive(Clone)]
pub struct Interference<const WORDS: usize> {
    live: SegmentTree<WORDS>,
    /// `None` as long as it is empty.
    across_calls: Option<SegmentTree<WORDS>>,
}

impl<const WORDS: usize> Interference<WORDS> {
    pub fn new(points: Range<ProgramPoint>, starts: impl Iterator<Item = ProgramPoint>) -> Self {
        Interference { live: SegmentTree::new(points, starts), across_calls: None }
    }

    pub fn take(&mut self, kind: LiveKind, points: Range<ProgramPoint>, numbers: NumberSet<WORDS>) {
        let empty =
            || SegmentTree { nodes: vec![TreeNode::default(); self.live.nodes.len()], ..self.live.clone() };
        match kind {
            LiveKind::Live => self.live.take(points, numbers),
            LiveKind::AcrossCall => self.across_calls.get_or_insert_with(empty).take(points, numbers),
        }
    }

    /// Notes what [`Self::take`] would change for these points.
    pub fn save(&self, kind: LiveKind, points: Range<ProgramPoint>, saved: &mut Vec<Saved<WORDS>>) {
        let tree = if kind == LiveKind::Live { Some(&self.live) } else { self.across_calls.as_ref() };
        cover(self.live.leaves(points), |index, _| {
            saved.push(Saved {
                kind,
                index,
                node: tree.map_or_else(TreeNode::default, |tree| tree.nodes[index]),
            });
        });
    }

    pub fn restore(&mut self, saved: Vec<Saved<WORDS>>) {
        for Saved { kind, index, node } in saved.into_iter().rev() {
            let tree = if kind == LiveKind::Live { Some(&mut self.live) } else { self.across_calls.as_mut() };
            tree.into_iter().for_each(|tree| tree.nodes[index] = node);
        }
    }

    /// The registers that a value cannot have for these points.
    pub fn taken(&self, kind: LiveKind, points: Range<ProgramPoint>) -> NumberSet<WORDS> {
        let across_calls = self.across_calls.as_ref().filter(|_| kind == LiveKind::Live);
        across_calls.map_or_else(NumberSet::default, |across_calls| across_calls.taken(points.clone()))
            | self.live.taken(points)
    }
}

/// Visits with `true` the fewest nodes that together cover `leaves`, and with `false` the paths from the first and the
/// last leaf to the root.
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
        low = low.div_ceil(2);
        high /= 2;
        first /= 2;
        last /= 2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_list_of_points() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 1..40 {
            let mut tree = SegmentTree::<2>::new(5..5 + length, 5..5 + length);
            let mut plain = vec![NumberSet::default(); 60];
            for number in 0..20 {
                let mut draw = || (random.u32(5..5 + length), random.u32(1..=length));
                let [written, asked] =
                    [draw(), draw()].map(|(start, count)| start..(start + count).min(5 + length));
                written.clone().for_each(|point| {
                    plain[point as usize] = plain[point as usize] | NumberSet::one(number * 12)
                });
                tree.take(written, NumberSet::one(number * 12));
                let expected =
                    asked.clone().fold(NumberSet::default(), |all, point| all | plain[point as usize]);
                assert!(tree.taken(asked) == expected);
            }
        }
    }
}
