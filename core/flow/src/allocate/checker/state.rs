//! What the checker knows at one point: which register holds which name, in which lanes.

use std::collections::BTreeSet;
use std::rc::Rc;

use gcnls_asm::Program;
use gcnls_isa::Register;

use super::masks::{EVERY_LANE, EXEC, Masks};
use super::operands;
use crate::op::Op;

/// What the source names: a physical register by its index, then the elements of variables.
pub type Name = usize;

/// In every lane of these masks, either `register` holds the value of `name`, or `name` has not been given one.
#[derive(Clone, Copy, PartialEq)]
pub struct Claim {
    pub name: Name,
    pub register: usize,
    pub lanes: Masks,
}

/// A bit set of names. Its chunks are copied on write, as the states of most blocks differ little.
#[derive(Clone, PartialEq)]
pub struct Names(Vec<Rc<[u64; 64]>>);

impl Names {
    pub fn none(count: usize) -> Names {
        Names(std::iter::repeat_n(Rc::new([0; 64]), count.div_ceil(4096)).collect())
    }

    /// The members of `inside` that are in this set, and those of `outside` that are not.
    pub fn select(&self, inside: &Names, outside: &Names) -> Names {
        let chunks = self.0.iter().zip(&inside.0).zip(&outside.0).map(|((own, inside), outside)| {
            let chunk = std::array::from_fn(|word| inside[word] & own[word] | outside[word] & !own[word]);
            if chunk == **outside { outside.clone() } else { Rc::new(chunk) }
        });
        Names(chunks.collect())
    }

    pub fn has(&self, name: Name) -> bool {
        self.0[name / 4096][name / 64 % 64] >> (name % 64) & 1 == 1
    }

    pub fn insert(&mut self, name: Name) {
        if !self.has(name) {
            Rc::make_mut(&mut self.0[name / 4096])[name / 64 % 64] |= 1 << (name % 64);
        }
    }

    pub fn extend(&mut self, other: &Names) {
        for (own, other) in self.0.iter_mut().zip(&other.0).filter(|(own, other)| own != other) {
            *own = Rc::new(std::array::from_fn(|word| own[word] | other[word]));
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct State {
    /// Sorted by name. A name that is written and has no claim has lost its value.
    pub claims: Vec<Claim>,
    pub written: Names,
    /// Written, perhaps, in lanes that were not active at the entry.
    pub strayed: Names,
    /// The masks that have no lane.
    pub empty: Masks,
    /// Those that have only lanes that were active at the entry.
    pub within: Masks,
    /// Those that have all lanes that were active at the entry.
    pub covering: Masks,
    /// Those that have every lane of the wave.
    pub full: Masks,
}

impl State {
    pub fn at_entry(program: &Program, names: usize) -> State {
        let none = Names::none(names);
        let named = Op::all(program)
            .flat_map(|op| operands(program, op, false))
            .filter(|operand| operand.name < Register::COUNT);
        let named: BTreeSet<_> = named.map(|operand| operand.name).collect();
        let mut written = none.clone();
        named.iter().for_each(|&name| written.insert(name));
        let claims =
            named.into_iter().map(|name| Claim { name, register: name, lanes: EVERY_LANE }).collect();
        State { claims, written, strayed: none, empty: 0, within: EXEC, covering: EXEC, full: 0 }
    }

    /// The masks in whose lanes `register` is right for `name`, given the claim on that name.
    pub fn lanes(&self, claim: Option<Claim>, name: Name, register: usize) -> Masks {
        match claim.filter(|claim| claim.register == register) {
            _ if !self.written.has(name) => EVERY_LANE,
            Some(claim) => claim.lanes | self.empty,
            None => self.empty,
        }
    }

    pub fn join(&self, other: &State) -> State {
        let find = |state: &State, name| {
            state.claims.binary_search_by_key(&name, |claim| claim.name).ok().map(|at| state.claims[at])
        };
        let others = other.claims.iter().filter(|claim| find(self, claim.name).is_none());
        let mut joined = State { claims: Vec::new(), ..self.clone() };
        for &Claim { name, register, .. } in self.claims.iter().chain(others) {
            let lanes =
                self.lanes(find(self, name), name, register) & other.lanes(find(other, name), name, register);
            if lanes & !(self.empty & other.empty) != 0 {
                joined.claims.push(Claim { name, register, lanes });
            }
        }
        joined.claims.sort_by_key(|claim| claim.name);
        joined.written.extend(&other.written);
        joined.strayed.extend(&other.strayed);
        let empty = self.empty & other.empty;
        let within = self.within & other.within;
        State {
            empty,
            within,
            covering: self.covering & other.covering,
            full: self.full & other.full,
            ..joined
        }
    }
}
