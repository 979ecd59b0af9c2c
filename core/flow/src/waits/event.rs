//! What each instruction does to the counters.

use gcnls_asm::InstructionId;
use gcnls_isa::{Access, Counter, Family, Field, Register, Registers, Space, Traits, Transfer, Unit, Waits};

use super::{Queue, translation};
use crate::flow::Flow;
use crate::graph::Block;
use crate::memo::Movable;
use crate::op::Op;

/// What an operation keeps busy until it completes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hold {
    /// Registers that it has yet to write.
    Result(Registers),
    /// Registers that it has yet to read.
    Source(Registers),
    /// It writes LDS.
    Lds,
    /// It copies LDS to memory.
    LdsSource,
    /// It writes scratch memory, on a GPU whose waves can give that up before they end.
    Scratch,
    /// The same, if its FLAT address lies there.
    MaybeScratch,
    /// It holds neither a register nor LDS, and only takes a place in its queue.
    Memory,
}

impl Hold {
    pub fn registers(self) -> Option<Registers> {
        match self {
            Hold::Result(registers) | Hold::Source(registers) => Some(registers),
            _ => None,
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
    /// For a write to LDS, the greatest age among the earlier writes that it stands for.
    pub oldest_age: u8,
    /// For a write to LDS, whether a wait seems to have left it in flight on purpose.
    pub is_waited: bool,
}

impl Operation {
    pub fn new(id: InstructionId, queue: Queue, hold: Hold) -> Operation {
        Operation { id, queue, hold, age: 0, oldest_age: 0, is_waited: false }
    }

    /// Operations with the same key are interchangeable once they are in flight.
    pub fn key(&self) -> (Queue, Hold) {
        (self.queue, self.hold)
    }

    pub fn is_retired_by(&self, family: Family, waits: Waits) -> bool {
        self.queue.retiring_age(family, &waits).is_some_and(|age| age <= self.age)
    }

    pub fn is_load(&self) -> bool {
        matches!(self.hold, Hold::Result(_)) || self.is_load_into_lds()
    }

    pub fn is_load_into_lds(&self) -> bool {
        self.hold == Hold::Lds && self.queue != Queue::Lds
    }

    /// Whether an access by `op` may have to wait for this operation.
    #[inline]
    pub fn blocks(&self, flow: &Flow, op: Op, access: Access) -> bool {
        match self.hold {
            Hold::Result(held) if held.overlaps(access.registers()) => {
                let reads = access.reads() && !access.is_partial();
                reads || !self.lands_before(flow, op, access)
            }
            // Addresses are translated in order, so a replay comes before a later load's result.
            Hold::Source(_) if self.queue == Queue::VectorTranslation && op.effects().unit == Unit::Vmem => {
                false
            }
            Hold::Source(held) => access.writes() && held.overlaps(access.registers()),
            _ => false,
        }
    }

    /// Whether `op` is a load that writes a register after this one does, with no wait between them.
    fn lands_before(&self, flow: &Flow, op: Op, access: Access) -> bool {
        let family = flow.family();
        let earlier = flow.op(self.id);
        let path = |op: Op| op.effects().traits & (Traits::SAMPLE | Traits::BVH);
        let is_ordered = match self.queue {
            // Either may come from LDS, and so overtake the other.
            _ if is_flat(earlier) || is_flat(op) => false,
            Queue::Lds | Queue::Gds | Queue::LdsDirect | Queue::Message => true,
            queue if !queue.is_in_order() => false,
            _ => access.is_partial() || !family.has_split_counters() && path(earlier) == path(op),
        };
        is_ordered && Queue::of(family, op) == Some(self.queue)
    }
}

pub fn is_flat(op: Op) -> bool {
    op.space() == Some(Space::Flat)
}

/// Whether the instruction gives up the wave's VGPRs, and with them its scratch memory.
pub fn deallocates(family: Family, op: Op) -> bool {
    const MSG_DEALLOC_VGPRS: u32 = 3;
    op.is(Traits::MESSAGE) && family >= Family::Gfx11 && op.field(Field::Simm16) == Some(MSG_DEALLOC_VGPRS)
}

#[derive(Clone, Copy, Debug)]
pub enum Event {
    Wait(InstructionId, Waits),
    /// Hardware waits for all of a queue by itself, before the instruction.
    Drain(InstructionId, Queue),
    /// An operation joins its queue.
    Issue(Operation),
    /// The operation that was just issued holds something more.
    Also(Operation),
    /// A FLAT access counts on this counter.
    Flat(InstructionId, Counter),
}

impl Event {
    pub fn id(&self) -> InstructionId {
        match self {
            Event::Wait(id, _) | Event::Drain(id, _) | Event::Flat(id, _) => *id,
            Event::Issue(operation) | Event::Also(operation) => operation.id,
        }
    }

    pub fn operation(&self) -> Option<&Operation> {
        match self {
            Event::Issue(operation) | Event::Also(operation) => Some(operation),
            Event::Wait(..) | Event::Drain(..) | Event::Flat(..) => None,
        }
    }
}

impl Movable for Event {
    fn moved(mut self, by: i32) -> Self {
        let (Event::Wait(id, _)
        | Event::Drain(id, _)
        | Event::Flat(id, _)
        | Event::Issue(Operation { id, .. })
        | Event::Also(Operation { id, .. })) = &mut self;
        *id = id.moved(by);
        self
    }
}

/// Appends an instruction's events.
#[inline]
pub fn collect_all(family: Family, block: &Block, op: Op, events: &mut Vec<Event>) {
    if Counter::X.limit(family) == 0 {
        return collect(family, op, events);
    }
    translation::drain(block, op, events);
    collect(family, op, events);
    translation::issue(op, events);
}

/// Appends those that are about its completion, and not about the translation of its addresses.
#[inline]
pub fn collect(family: Family, op: Op, events: &mut Vec<Event>) {
    if op.is(Traits::WAIT | Traits::INTERP) {
        events.push(Event::Wait(op.id, op.waits()));
    }
    let Some(queue) = Queue::of(family, op) else { return };
    let is_data =
        |access: &Access| access.reads() && access.first().is_vector() && access.field() != Field::Addr;
    let data = op.accesses().filter(is_data).map(|access| Hold::Source(access.registers()));
    let exec = Some(Hold::Source(Register::EXEC_LO.tuple(2)));
    if op.effects().unit == Unit::Export {
        return issue(events, op, queue, data, exec);
    }
    let stores = matches!(op.transfer(), Some(Transfer::Store | Transfer::Atomic));
    let memory = match (queue, op.space()) {
        (Queue::Lds, _) if stores => Some(Hold::Lds),
        (Queue::Vector, _) if !stores && op.writes().next().is_none() && op.is_lds_dma() => Some(Hold::Lds),
        _ if queue.is_copy() && op.is_lds_dma() => Some(if stores { Hold::LdsSource } else { Hold::Lds }),
        (Queue::Store, Some(Space::Scratch)) if family >= Family::Gfx11 => Some(Hold::Scratch),
        (Queue::Store, Some(Space::Flat)) if family >= Family::Gfx11 => Some(Hold::MaybeScratch),
        _ => stores.then_some(Hold::Memory),
    };
    issue(events, op, queue, op.writes().map(Hold::Result), memory);
    if queue == Queue::Gds {
        // Like an export, it reads EXEC only once it is granted.
        issue(events, op, Queue::GdsData, data, exec);
    } else if queue == Queue::Vector && family == Family::Gfx6 && stores {
        issue(events, op, Queue::StoreData, data, None);
    } else if is_flat(op) {
        // GFX7 and GFX8 have no other way to global memory, for which `vmcnt` alone is enough.
        let results = op.writes().filter(|_| family >= Family::Gfx9).map(Hold::Result);
        issue(
            events,
            op,
            if family < Family::Gfx10 { Queue::UnorderedLds } else { Queue::Lds },
            results,
            None,
        );
        if !family.has_split_counters() {
            events.extend([queue.counter(family), Counter::Lgkm].map(|counter| Event::Flat(op.id, counter)));
        }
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
    let operation = |hold| Operation::new(op.id, queue, hold);
    let mut holds = holds.chain(last);
    events.push(Event::Issue(operation(holds.next().unwrap_or(Hold::Memory))));
    holds.for_each(|hold| events.push(Event::Also(operation(hold))));
}
