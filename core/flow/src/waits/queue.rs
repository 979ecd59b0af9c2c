//! The queues in which memory operations complete.

use gcnls_isa::{Counter, Family, Field, Space, Traits, Transfer, Unit, Waits};

use crate::op::Op;

/// Operations that complete in the order of their issue, or else all in any order. Queues can share a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Queue {
    /// Vector loads; before GFX10 stores too, and before GFX12 samples and ray queries.
    Vector,
    Store,
    Sample,
    Bvh,
    Lds,
    Gds,
    /// Messages that return a value.
    Message,
    /// Exports keep their order only among those of one kind.
    ColourExport,
    PositionExport,
    ParameterExport,
    LdsDirect,
    /// GFX6 reads a store's data after the store has issued.
    StoreData,
    GdsData,
    /// In any order: scalar memory, other messages, and what GFX12 asks of a barrier.
    Scalar,
    /// In any order, before GFX10: the half of a FLAT access that goes to memory, and operations on caches.
    UnorderedVector,
    /// In any order, before GFX10: the half of a FLAT access that goes to LDS.
    UnorderedLds,
    /// gfx1250's asynchronous copies into LDS, with the arrivals that follow them, and those out of it.
    AsyncLoad,
    AsyncStore,
    /// The tensor data mover's copies, both ways.
    Tensor,
    /// gfx1250's memory instructions, until their addresses are translated. The scalar ones keep no order.
    VectorTranslation,
    ScalarTranslation,
}

impl Queue {
    pub const ALL: [Queue; 21] = {
        use Queue::*;
        [
            Vector,
            Store,
            Sample,
            Bvh,
            Lds,
            Gds,
            Message,
            ColourExport,
            PositionExport,
            ParameterExport,
            LdsDirect,
            StoreData,
            GdsData,
            Scalar,
            UnorderedVector,
            UnorderedLds,
            AsyncLoad,
            AsyncStore,
            Tensor,
            VectorTranslation,
            ScalarTranslation,
        ]
    };

    /// The queue that tells when an instruction is complete.
    #[inline]
    pub fn of(family: Family, op: Op) -> Option<Queue> {
        let effects = op.effects();
        let has_result = || op.writes().next().is_some();
        Some(match effects.unit {
            Unit::Valu => return None,
            _ if effects.is(Traits::ASYNC) && op.transfer() == Some(Transfer::Store) => Queue::AsyncStore,
            _ if effects.is(Traits::ASYNC) => Queue::AsyncLoad,
            _ if effects.is(Traits::TENSOR) => Queue::Tensor,
            Unit::Vmem if effects.is(Traits::PREFETCH) => return None,
            Unit::Salu if !effects.is(Traits::MESSAGE | Traits::COUNTS_IN_KMCNT) => return None,
            Unit::Salu if effects.is(Traits::MESSAGE) && has_result() => Queue::Message,
            Unit::Salu | Unit::Smem => Queue::Scalar,
            Unit::Export => match op.field(Field::Target)? {
                12..=20 => Queue::PositionExport,
                32.. => Queue::ParameterExport,
                _ => Queue::ColourExport,
            },
            Unit::Lds if effects.is(Traits::LDS_DIRECT) => Queue::LdsDirect,
            Unit::Lds if op.is_gds() => Queue::Gds,
            Unit::Lds => Queue::Lds,
            Unit::Vmem => match op.transfer()? {
                Transfer::Cache if family < Family::Gfx10 => Queue::UnorderedVector,
                // GFX7 and GFX8 have no other way to global memory, where it does keep its order.
                _ if family == Family::Gfx9 && op.space() == Some(Space::Flat) => Queue::UnorderedVector,
                _ if family < Family::Gfx10 => Queue::Vector,
                Transfer::Cache if !family.has_split_counters() => return None,
                Transfer::Cache if effects.is(Traits::WRITE_BACK) => Queue::Store,
                Transfer::Store | Transfer::Atomic if !has_result() => Queue::Store,
                _ if family.has_split_counters() && effects.is(Traits::SAMPLE) => Queue::Sample,
                _ if family.has_split_counters() && effects.is(Traits::BVH) => Queue::Bvh,
                _ => Queue::Vector,
            },
        })
    }

    /// The age from which a wait retires this queue's operations, if it retires any.
    #[inline]
    pub fn retiring_age(self, family: Family, waits: &Waits) -> Option<u8> {
        let own = waits[self.counter(family)];
        // An operation that is complete has also read its data.
        match self {
            Queue::StoreData => own.into_iter().chain(waits[Counter::Vm]).min(),
            Queue::GdsData => own.into_iter().chain(waits[Counter::Lgkm]).min(),
            // LLVM's documentation has a wait on any counter wait on `xcnt` too.
            Queue::VectorTranslation | Queue::ScalarTranslation => waits.iter().map(|(_, count)| count).min(),
            _ => own,
        }
    }

    pub fn is_in_order(self) -> bool {
        !matches!(
            self,
            Queue::Scalar | Queue::UnorderedVector | Queue::UnorderedLds | Queue::ScalarTranslation
        )
    }

    /// Whether VSKIP skips its instructions.
    pub fn is_vector(self) -> bool {
        !matches!(self, Queue::Scalar | Queue::Message)
    }

    pub fn is_lds(self) -> bool {
        matches!(self, Queue::Lds | Queue::UnorderedLds)
    }

    pub fn is_translation(self) -> bool {
        matches!(self, Queue::VectorTranslation | Queue::ScalarTranslation)
    }

    /// Whether its operations copy between memory and LDS, in no order with the wave's other accesses to LDS.
    pub fn is_copy(self) -> bool {
        matches!(self, Queue::AsyncLoad | Queue::AsyncStore | Queue::Tensor)
    }

    #[inline]
    pub fn counter(self, family: Family) -> Counter {
        match self {
            Queue::Vector | Queue::UnorderedVector => Counter::Vm,
            Queue::Store => Counter::Vs,
            Queue::Sample => Counter::Sample,
            Queue::Bvh => Counter::Bvh,
            Queue::AsyncLoad | Queue::AsyncStore => Counter::Async,
            Queue::Tensor => Counter::Tensor,
            Queue::VectorTranslation | Queue::ScalarTranslation => Counter::X,
            Queue::Scalar | Queue::Message if family.has_split_counters() => Counter::Km,
            Queue::Lds | Queue::UnorderedLds | Queue::Gds | Queue::Scalar | Queue::Message => Counter::Lgkm,
            Queue::ColourExport | Queue::PositionExport | Queue::ParameterExport => Counter::Exp,
            Queue::LdsDirect | Queue::StoreData | Queue::GdsData => Counter::Exp,
        }
    }
}
