//! What each instruction does to the counters.

use gcnls_asm::InstructionId;
use gcnls_isa::{Access, Counter, Family, Field, Register, Registers, Space, Traits, Transfer, Unit, Waits};

use crate::flow::Flow;
use crate::memo::Movable;
use crate::op::Op;

/// Operations that complete in the order of their issue, scalar ones aside. Queues can share a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Queue {
    /// Vector loads; before GFX10 stores too, and before GFX12 samples and ray queries.
    Vector,
    Store,
    Sample,
    Bvh,
    Lds,
    Gds,
    Scalar,
    Message,
    Export,
    LdsDirect,
    /// GFX6 reads a store's data after the store has issued.
    StoreData,
    GdsData,
}

impl Queue {
    pub const ALL: [Queue; 12] = {
        use Queue::*;
        [Vector, Store, Sample, Bvh, Lds, Gds, Scalar, Message, Export, LdsDirect, StoreData, GdsData]
    };

    /// The age from which a wait retires this queue's operations, if it retires any.
    #[inline]
    pub fn retiring_age(self, family: Family, waits: &Waits) -> Option<u8> {
        let own = waits[self.counter(family)];
        // An operation that is complete has also read its data.
        match self {
            Queue::StoreData => own.into_iter().chain(waits[Counter::Vm]).min(),
            Queue::GdsData => own.into_iter().chain(waits[Counter::Lgkm]).min(),
            _ => own,
        }
    }

    pub fn is_in_order(self) -> bool {
        self != Queue::Scalar
    }

    pub fn counter(self, family: Family) -> Counter {
        match self {
            Queue::Vector => Counter::Vm,
            Queue::Store => Counter::Vs,
            Queue::Sample => Counter::Sample,
            Queue::Bvh => Counter::Bvh,
            Queue::Scalar | Queue::Message if family >= Family::Gfx12 => Counter::Km,
            Queue::Lds | Queue::Gds | Queue::Scalar | Queue::Message => Counter::Lgkm,
            Queue::Export | Queue::LdsDirect | Queue::StoreData | Queue::GdsData => Counter::Exp,
        }
    }
}

/// What an operation keeps busy until it completes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hold {
    /// Registers that it has yet to write.
    Result(Registers),
    /// Registers that it has yet to read.
    Source(Registers),
    /// It writes LDS.
    Lds,
    /// Nothing that can be named.
    Memory,
}

impl Hold {
    pub fn registers(self) -> Option<Registers> {
        match self {
            Hold::Result(registers) | Hold::Source(registers) => Some(registers),
            Hold::Lds | Hold::Memory => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    pub id: InstructionId,
    pub queue: Queue,
    pub hold: Hold,
    /// The weakest count that waits for it: how many have joined its queue since, on the shortest path.
    pub age: u8,
    /// Whether a wait on its counter has let it stay in flight, which is likely meant.
    pub is_waited: bool,
}

impl Operation {
    /// Whether an access by `op` has to wait for this operation.
    #[inline]
    pub fn blocks(&self, flow: &Flow, op: Op, access: Access) -> bool {
        match self.hold {
            Hold::Result(held) if held.overlaps(access.registers()) => {
                let reads = access.reads() && !access.is_partial();
                reads || !self.lands_before(flow, op, access)
            }
            Hold::Source(held) => access.writes() && held.overlaps(access.registers()),
            _ => false,
        }
    }

    /// Whether `op` is a load that writes a register after this one does, with no wait between them.
    fn lands_before(&self, flow: &Flow, op: Op, access: Access) -> bool {
        let (family, earlier) = (flow.family(), flow.op(self.id));
        let path = |op: Op| op.effects().traits & (Traits::SAMPLE | Traits::BVH);
        let is_ordered = match self.queue {
            Queue::Scalar => false,
            Queue::Lds | Queue::Gds | Queue::LdsDirect | Queue::Message => true,
            _ => access.is_partial() || family < Family::Gfx12 && path(earlier) == path(op),
        };
        let is_flat_pair = self.queue == Queue::Lds && op.space() == Some(Space::Flat);
        is_ordered && (queue(family, op) == Some(self.queue) || is_flat_pair)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Event {
    Wait(InstructionId, Waits),
    /// An operation joins its queue.
    Issue(Operation),
    /// The operation that was just issued holds something more.
    Also(Operation),
}

impl Event {
    pub fn id(&self) -> InstructionId {
        match self {
            Event::Wait(id, _) => *id,
            Event::Issue(operation) | Event::Also(operation) => operation.id,
        }
    }
}

impl Movable for Event {
    fn moved(mut self, by: i32) -> Self {
        let (Event::Wait(id, _) | Event::Issue(Operation { id, .. }) | Event::Also(Operation { id, .. })) =
            &mut self;
        *id = id.moved(by);
        self
    }
}

/// The queue that tells when an instruction is complete.
#[inline]
fn queue(family: Family, op: Op) -> Option<Queue> {
    let effects = op.effects();
    Some(match effects.unit {
        Unit::Valu => return None,
        Unit::Salu => return effects.is(Traits::MESSAGE).then_some(Queue::Message),
        Unit::Smem => Queue::Scalar,
        Unit::Export => Queue::Export,
        Unit::Lds if effects.is(Traits::LDS_DIRECT) => Queue::LdsDirect,
        Unit::Lds if op.is_gds() => Queue::Gds,
        Unit::Lds => Queue::Lds,
        Unit::Vmem if family < Family::Gfx10 => Queue::Vector,
        Unit::Vmem => match op.transfer()? {
            Transfer::Cache if family < Family::Gfx12 => return None,
            Transfer::Cache if effects.is(Traits::WRITE_BACK) => Queue::Store,
            Transfer::Store | Transfer::Atomic if op.writes().next().is_none() => Queue::Store,
            _ if family >= Family::Gfx12 && effects.is(Traits::SAMPLE) => Queue::Sample,
            _ if family >= Family::Gfx12 && effects.is(Traits::BVH) => Queue::Bvh,
            _ => Queue::Vector,
        },
    })
}

/// Appends an instruction's events.
#[inline]
pub fn collect(family: Family, op: Op, events: &mut Vec<Event>) {
    if op.is(Traits::WAIT | Traits::INTERP) {
        events.push(Event::Wait(op.id, op.waits()));
    }
    let Some(queue) = queue(family, op) else { return };
    let is_data =
        |access: &Access| access.reads() && access.first().is_vector() && access.field() != Field::Addr;
    let data = op.accesses().filter(is_data).map(|access| Hold::Source(access.registers()));
    if queue == Queue::Export {
        return issue(events, op, queue, data, Some(Hold::Source(Register::EXEC_LO.tuple(2))));
    }
    let stores = matches!(op.transfer(), Some(Transfer::Store | Transfer::Atomic));
    let memory = match queue {
        Queue::Lds if stores => Some(Hold::Lds),
        Queue::Vector if !stores && op.writes().next().is_none() && op.is_lds_dma() => Some(Hold::Lds),
        _ => stores.then_some(Hold::Memory),
    };
    issue(events, op, queue, op.writes().map(Hold::Result), memory);
    match (queue, op.space()) {
        (Queue::Gds, _) => issue(events, op, Queue::GdsData, data, None),
        (Queue::Vector, _) if family == Family::Gfx6 && stores => {
            issue(events, op, Queue::StoreData, data, None)
        }
        // GFX7 and GFX8 have no other way to global memory, for which `vmcnt` alone is enough.
        (_, Some(Space::Flat)) => {
            let results = op.writes().filter(|_| family >= Family::Gfx9).map(Hold::Result);
            issue(events, op, Queue::Lds, results, None);
        }
        _ => {}
    }
}

#[inline]
fn issue(
    events: &mut Vec<Event>,
    op: Op,
    queue: Queue,
    holds: impl Iterator<Item = Hold>,
    last: Option<Hold>,
) {
    let operation = |hold| Operation { id: op.id, queue, hold, age: 0, is_waited: false };
    let mut holds = holds.chain(last);
    events.push(Event::Issue(operation(holds.next().unwrap_or(Hold::Memory))));
    holds.for_each(|hold| events.push(Event::Also(operation(hold))));
}
