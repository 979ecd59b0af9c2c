//! How many lines of the vector cache a wave touches in a global, flat or buffer access.

use std::ops::RangeInclusive;

use gcnls_isa::semantics::Binary;
use gcnls_isa::{Access, Field, Space};

use super::buffer::{self, ADD_TID, BufferField, RECORDS, STRIDE, STRIDE_SCALE, SWIZZLE};
use super::run::{Execution, Run};
use super::sum::{Sum, number_in};
use crate::op::Op;
use crate::values::{Spread, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CacheLines {
    pub line_bytes: u32,
    /// Over the waves and the times that it runs. The unknown that a wave's lanes share counts as the start of a line.
    pub lines: RangeInclusive<u32>,
    /// The most different bytes that a wave asks for.
    pub bytes: u32,
    /// The addresses are unknown in some of those times.
    pub has_unknown: bool,
    /// Otherwise the lanes that may be on were counted.
    pub is_exec_known: bool,
    /// It is unknown whether the descriptor swizzles or adds the lane's number, and it was taken to do neither.
    pub assumes_plain_buffer: bool,
}

impl CacheLines {
    /// Of two instructions together.
    pub fn and(self, other: CacheLines) -> CacheLines {
        CacheLines {
            lines: *self.lines.start().min(other.lines.start())..=*self.lines.end().max(other.lines.end()),
            bytes: self.bytes.max(other.bytes),
            has_unknown: self.has_unknown || other.has_unknown,
            is_exec_known: self.is_exec_known && other.is_exec_known,
            assumes_plain_buffer: self.assumes_plain_buffer || other.assumes_plain_buffer,
            ..self
        }
    }
}

/// The operands that make up an address.
pub fn is_address(op: Op, access: Access) -> bool {
    is_counted(op) && matches!(access.field(), Field::Addr | Field::Base | Field::Soffset)
}

pub fn is_counted(op: Op) -> bool {
    let is_cached = |space| matches!(space, Space::Global | Space::Flat | Space::Buffer);
    op.effects().memory.is_some_and(|memory| is_cached(memory.space) && memory.bytes > 0)
}

/// The low 32 bits of each lane's address, less the unknown that they share.
struct Addresses {
    items: Vec<usize>,
    offsets: Vec<u64>,
    assumes_plain_buffer: bool,
}

impl Run<'_, '_> {
    /// `None` if no execution's addresses are known.
    pub(super) fn cache_lines(&mut self, op: Op, executions: &[Execution]) -> Option<CacheLines> {
        let size = u64::from(op.effects().memory?.bytes);
        let line_bytes = self.flow.program.target.processor.vector_cache_line();
        let lanes = self.trace.terms.lanes();
        let mut counts = Vec::new();
        let mut bytes = 0;
        let mut has_unknown = false;
        let mut assumes_plain_buffer = false;
        for execution in executions {
            let Some(addresses) = self.addresses(op, execution) else {
                has_unknown = true;
                continue;
            };
            assumes_plain_buffer |= addresses.assumes_plain_buffer;
            let mut points: Vec<_> =
                addresses.items.iter().map(|item| item / lanes).zip(addresses.offsets).collect();
            points.sort_unstable();
            for wave in points.chunk_by(|one, next| one.0 == next.0) {
                counts.push(units_touched(wave, size, line_bytes.into()));
                bytes = bytes.max(units_touched(wave, size, 1));
            }
        }
        let lines = *counts.iter().min()?..=*counts.iter().max()?;
        let is_exec_known = executions.iter().all(|execution| self.is_exec_known(execution));
        Some(CacheLines { line_bytes, lines, bytes, has_unknown, is_exec_known, assumes_plain_buffer })
    }

    fn addresses(&mut self, op: Op, execution: &Execution) -> Option<Addresses> {
        let items = self.items(execution, true);
        let constant = Value::number(op.byte_offset().unwrap_or(0) as u32 as u64);
        if op.space() == Some(Space::Buffer) {
            return self.buffer_addresses(op, execution, items, constant);
        }
        let own = self.word(op, execution, Field::Addr, 0);
        let own = self.trace.terms.binary(Binary::Multiply, 32, own, Value::number(op.offset_scale()));
        let parts = [self.word(op, execution, Field::Base, 0), own, constant];
        let offsets = self.known_part(&parts, &items)?;
        Some(Addresses { items, offsets, assumes_plain_buffer: false })
    }

    fn buffer_addresses(
        &mut self,
        op: Op,
        execution: &Execution,
        mut items: Vec<usize>,
        constant: Value,
    ) -> Option<Addresses> {
        let descriptor = buffer::descriptor(op)?;
        let family = self.flow.family();
        // A field that the family lacks counts as 0.
        let mut field = |name| match BufferField::find(name, family) {
            Some(field) => self.descriptor_field(execution, descriptor, field).constant(),
            None => Some(0),
        };
        let [swizzle, scale, stride, records, adds_lane] =
            [SWIZZLE, STRIDE_SCALE, STRIDE, RECORDS, ADD_TID].map(&mut field);
        if swizzle.unwrap_or(0) != 0 || adds_lane == Some(1) {
            return None;
        }
        let has_index = op.flag(Field::Idxen);
        let mut offset = constant;
        if op.flag(Field::Offen) || op.flag(Field::Addr64) {
            let own = self.word(op, execution, Field::Addr, has_index.into());
            offset = self.trace.terms.binary(Binary::Add, 32, offset, own);
        }
        if has_index {
            let stride = Value::number(stride? * [1, 4, 8, 32][scale? as usize]);
            let index = self.word(op, execution, Field::Addr, 0);
            let record = self.trace.terms.binary(Binary::Multiply, 32, index, stride);
            offset = self.trace.terms.binary(Binary::Add, 32, offset, record);
        } else if let Some(records) = records.filter(|_| stride.unwrap_or(0) == 0 && !op.flag(Field::Addr64))
        {
            // Kernels turn lanes off by sending them out of range.
            items.retain(|&item| number_in(&self.trace.terms, offset, item).is_none_or(|at| at < records));
        }
        let scalar = op.constant(Field::Soffset).map(|number| Value::number(number as u32 as u64));
        let scalar = scalar.unwrap_or_else(|| self.word(op, execution, Field::Soffset, 0));
        let offsets = self.known_part(&[self.word(op, execution, Field::Base, 0), scalar, offset], &items)?;
        Some(Addresses { items, offsets, assumes_plain_buffer: swizzle.is_none() || adds_lane.is_none() })
    }

    /// One register of an operand, or zero if the instruction goes without.
    fn word(&self, op: Op, execution: &Execution, field: Field, index: u16) -> Value {
        op.operand(field).map_or(Value::ZERO, |registers| {
            self.trace.before(&execution.sample, registers.first.offset(index))
        })
    }

    /// Of the sum of some values, if the rest is the same in all lanes.
    fn known_part(&self, parts: &[Value], items: &[usize]) -> Option<Vec<u64>> {
        let terms = &self.trace.terms;
        parts.iter().try_fold(vec![0; items.len()], |total, &part| {
            let Sum { known, unknowns, .. } = Sum::new(terms, part, 32, items);
            let is_shared = unknowns.iter().all(|&(_, unknown)| terms.spread(unknown) <= Spread::Wave);
            is_shared
                .then(|| total.iter().zip(known).map(|(a, b): (&u64, u64)| (a + b) as u32 as u64).collect())
        })
    }
}

/// How many aligned units some accesses of one size touch. They are in the order of their addresses.
fn units_touched(accesses: &[(usize, u64)], size: u64, unit: u64) -> u32 {
    let mut count = 0;
    let mut next = 0;
    for &(_, address) in accesses {
        let end = (address + size).div_ceil(unit);
        count += end - (address / unit).max(next);
        next = end;
    }
    count as u32
}
