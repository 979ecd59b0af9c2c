//! Which webs must, and which should, lie in the same MSB group of 256 VGPRs.
//!
//! The halves of a VOPD pair share their high bits, which ties their operands into one *class*. And a field of the
//! setting has to change between two instructions that use it in turn, unless their operands are in one group. Such
//! neighbours attract each other, as strongly as the code is guessed to run often.

use std::collections::BTreeMap;

use foldhash::HashMap;
use gcnls_asm::InstructionId;
use gcnls_isa::{MSB_GROUP_SIZE, MsbField, VgprMsb};
use smallvec::SmallVec;

use super::bundles::Side;
use super::code::LinearCode;
use super::depths::{Cost, frequency};
use super::intervals::LiveIntervals;
use super::msb::is_named_vgpr;
use crate::graph::BlockId;
use crate::union_find::UnionFind;

pub const GROUPS: usize = 4;

/// An instruction's VGPR operands. One without a field reaches only the first group.
type Operands = SmallVec<[(Option<MsbField>, Side); 4]>;

#[derive(Default)]
pub struct Class {
    pub webs: Vec<usize>,
    /// The group that a physical register or an operand without a field ties it to.
    pub forced: Option<u8>,
    /// Other classes, each with its attraction.
    pub neighbours: BTreeMap<usize, Cost>,
    /// The attraction of each group through physical registers.
    pub pulls: [Cost; GROUPS],
}

/// What decides an operand's group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Class(u32),
    Group(u8),
}

/// A place that needs a setting unless, in each pair, an operand is in the group of its field's last user.
pub struct Change {
    pub weight: Cost,
    pub pairs: SmallVec<[[End; 2]; 4]>,
}

pub struct Affinity {
    operands: HashMap<InstructionId, Operands>,
    pub classes: Vec<Class>,
    pub changes: Vec<Change>,
    /// For each web, the elements at which its operands start, in order.
    pub starts: HashMap<usize, Vec<u16>>,
    class_of: HashMap<usize, usize>,
}

pub fn group_of(number: u16) -> u8 {
    (number / MSB_GROUP_SIZE) as u8
}

impl Affinity {
    /// For some functions, which hold all the uses of these webs.
    pub fn new(
        code: &LinearCode,
        intervals: &LiveIntervals,
        depths: &[u32],
        functions: &[&[BlockId]],
        webs: &[usize],
    ) -> Affinity {
        let mut operands = HashMap::default();
        let mut starts: HashMap<_, _> = webs.iter().map(|&web| (web, Vec::new())).collect();
        for (op, _) in functions.iter().copied().flatten().flat_map(|&block| code.ops(block)) {
            let named =
                op.msb_accesses().zip(op.variable_uses()).filter(|&((access, _), _)| is_named_vgpr(access));
            let sides = named.map(|((access, field), used)| {
                let Some(used) = used else { return (field, Side::Number(access.first().number())) };
                let web = intervals.web_of[used.operand as usize];
                starts.entry(web).or_default().push(used.index);
                (field, Side::Element(web, used.index))
            });
            operands.insert(op.id, sides.collect::<Operands>());
        }
        for indexes in starts.values_mut() {
            indexes.sort_unstable();
            indexes.dedup();
        }
        let mut affinity = Affinity {
            operands,
            classes: Vec::new(),
            changes: Vec::new(),
            starts,
            class_of: HashMap::default(),
        };
        affinity.form_classes(webs);
        functions.iter().for_each(|blocks| affinity.attract_in(code, depths, blocks));
        affinity
    }

    fn form_classes(&mut self, webs: &[usize]) {
        let indexes: HashMap<_, _> = webs.iter().copied().zip(0..).collect();
        let mut tied = UnionFind::new(webs.len() as u32);
        let mut forced = Vec::new();
        for operands in self.operands.values() {
            for &(field, side) in operands {
                let Side::Element(web, _) = side else { continue };
                let partners =
                    operands.iter().filter(|(other, _)| *other == field).map(|&(_, partner)| partner);
                for partner in partners.chain(field.is_none().then_some(Side::Number(0))) {
                    match partner {
                        Side::Element(other, _) => tied.unite(indexes[&web], indexes[&other]),
                        Side::Number(number) => forced.push((web, group_of(number))),
                    }
                }
            }
        }
        let mut of_roots = HashMap::default();
        for &web in webs {
            let class = *of_roots.entry(tied.root(indexes[&web])).or_insert(self.classes.len());
            self.classes.resize_with(self.classes.len().max(class + 1), Class::default);
            self.classes[class].webs.push(web);
            self.class_of.insert(web, class);
        }
        forced.sort_unstable();
        forced.into_iter().for_each(|(web, group)| self.classes[self.class_of[&web]].forced = Some(group));
    }

    /// In a loop, the first user of a field also follows the last.
    fn attract_in(&mut self, code: &LinearCode, depths: &[u32], blocks: &[BlockId]) {
        let forest = code.flow.graph.loop_forest();
        let mut previous = [(End::Group(0), 1); MsbField::ALL.len()];
        let mut in_loops = BTreeMap::new();
        let mut pairs = Vec::new();
        for &block in blocks {
            let weight = frequency(depths[block]);
            for id in code.flow.graph.blocks[block].ids() {
                for (field, end) in
                    self.operands[&id].iter().filter_map(|&(field, side)| Some((field?, self.end(side))))
                {
                    let (before, its_weight) =
                        std::mem::replace(&mut previous[field as usize], (end, weight));
                    pairs.push(((id, weight.min(its_weight)), [end, before]));
                    if let Some(innermost) = forest.innermost(block) {
                        in_loops.entry((innermost, field as usize)).or_insert(((id, weight), [end; 2])).1
                            [1] = end;
                    }
                }
            }
        }
        pairs.extend(in_loops.into_values());
        pairs.retain(|(_, [one, other])| one != other);
        pairs.sort_by_key(|&(place, _)| place);
        for together in pairs.chunk_by(|one, next| one.0 == next.0) {
            let (_, weight) = together[0].0;
            for &(_, [one, other]) in together {
                self.attract(one, other, weight);
                self.attract(other, one, weight);
            }
            self.changes.push(Change { weight, pairs: together.iter().map(|&(_, pair)| pair).collect() });
        }
    }

    fn end(&self, side: Side) -> End {
        match side {
            Side::Number(number) => End::Group(group_of(number)),
            Side::Element(web, _) => End::Class(self.class_of[&web] as u32),
        }
    }

    fn attract(&mut self, own: End, other: End, weight: Cost) {
        let End::Class(class) = own else { return };
        let class = &mut self.classes[class as usize];
        match other {
            End::Group(group) => class.pulls[usize::from(group)] += weight,
            End::Class(other) => *class.neighbours.entry(other as usize).or_default() += weight,
        }
    }

    /// What each instruction needs if elements have these numbers, or else one that no setting can serve.
    pub fn needs(
        &self,
        number: impl Fn(usize, u16) -> u16,
    ) -> Result<HashMap<InstructionId, VgprMsb>, InstructionId> {
        let add = |need: VgprMsb, &(field, side): &(Option<MsbField>, Side)| {
            let group = match side {
                Side::Number(number) => group_of(number),
                Side::Element(web, index) => group_of(number(web, index)),
            };
            field.map_or((group == 0).then_some(need), |field| need.and(VgprMsb::of(field, group)))
        };
        let mut needs = HashMap::default();
        let mut unserved = Vec::new();
        for (&id, operands) in &self.operands {
            match operands.iter().try_fold(VgprMsb::OPEN, add) {
                Some(need) => _ = needs.insert(id, need),
                // With no variable in it, the instruction is at fault by itself, and `msb` says why.
                None if operands.iter().all(|(_, side)| matches!(side, Side::Number(_))) => {}
                None => unserved.push(id),
            }
        }
        unserved.into_iter().min().map_or(Ok(needs), Err)
    }
}
