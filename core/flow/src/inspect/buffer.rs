//! The fields of a buffer's resource descriptor.

use std::ops::RangeInclusive;

use gcnls_isa::Family::{self, *};
use gcnls_isa::notation::format;
use gcnls_isa::semantics::{Binary, ones};
use gcnls_isa::{Field, Space};

use super::content::Kind;
use super::history::{History, Row};
use super::run::{Execution, Operand, Run};
use crate::op::Op;
use crate::values::{Term, Terms, Value};

pub struct BufferField {
    name: &'static str,
    low: u8,
    width: u8,
    families: RangeInclusive<Family>,
    meaning: Meaning,
}

/// What a field's numbers stand for.
#[derive(Clone, Copy)]
enum Meaning {
    /// From 0.
    Listed(&'static [&'static str]),
    NumberFormat,
    DataFormat,
    UnifiedFormat,
}

const fn field(name: &'static str, low: u8, width: u8, families: RangeInclusive<Family>) -> BufferField {
    BufferField { name, low, width, families, meaning: Meaning::Listed(&[]) }
}

impl BufferField {
    pub fn find(name: &str, family: Family) -> Option<&'static BufferField> {
        FIELDS.iter().find(|field| field.name == name && field.families.contains(&family))
    }

    const fn listing(self, meanings: &'static [&'static str]) -> BufferField {
        self.with(Meaning::Listed(meanings))
    }

    const fn with(self, meaning: Meaning) -> BufferField {
        BufferField { meaning, ..self }
    }

    fn meaning_of(&self, number: u64, family: Family) -> Option<String> {
        let names = |code: u64| format::names(family, code as i64);
        match self.meaning {
            Meaning::Listed(all) => {
                all.get(number as usize).filter(|own| !own.is_empty()).map(|&own| own.into())
            }
            Meaning::NumberFormat => {
                names(number << 4).map(|(_, own)| format!("{}{own}", format::NUMBER_PREFIX))
            }
            Meaning::DataFormat => names(number).map(|(own, _)| format!("{}{own}", format::DATA_PREFIX)),
            Meaning::UnifiedFormat => {
                names(number).map(|(data, number)| format!("{}{data}_{number}", format::UNIFIED_PREFIX))
            }
        }
    }
}

/// gfx1250 has a layout of its own.
const ALL: RangeInclusive<Family> = Gfx6..=Gfx12;
const CDNA5: RangeInclusive<Family> = Gfx1250..=Gfx1250;
const SCALES: &[&str] = &["times 1", "times 4", "times 8", "times 32"];
const CHANNELS: &[&str] = &["always 0", "always 1", "", "", "R", "G", "B", "A"];

pub const STRIDE: &str = "stride";
pub const SWIZZLE: &str = "swizzle_enable";
pub const RECORDS: &str = "num_records";
pub const STRIDE_SCALE: &str = "stride_scale";
pub const ADD_TID: &str = "add_tid_enable";

/// From the ISA manuals' table of the buffer resource.
const FIELDS: &[BufferField] = &[
    field("base", 0, 48, ALL),
    field(STRIDE, 48, 14, ALL),
    field("cache_swizzle", 62, 1, Gfx6..=Gfx10),
    field(SWIZZLE, 63, 1, Gfx6..=Gfx10),
    field(SWIZZLE, 62, 2, Gfx11..=Gfx12),
    field(RECORDS, 64, 32, ALL),
    field("dst_sel_x", 96, 3, ALL).listing(CHANNELS),
    field("dst_sel_y", 99, 3, ALL).listing(CHANNELS),
    field("dst_sel_z", 102, 3, ALL).listing(CHANNELS),
    field("dst_sel_w", 105, 3, ALL).listing(CHANNELS),
    field("num_format", 108, 3, Gfx6..=Gfx9).with(Meaning::NumberFormat),
    field("data_format", 111, 4, Gfx6..=Gfx9).with(Meaning::DataFormat),
    field("format", 108, 7, Gfx10..=Gfx10).with(Meaning::UnifiedFormat),
    field("format", 108, 6, Gfx11..=Gfx12).with(Meaning::UnifiedFormat),
    field(STRIDE_SCALE, 114, 2, Gfx12..=Gfx12).listing(SCALES),
    field("element_size", 115, 2, Gfx6..=Gfx8).listing(&["2 bytes", "4 bytes", "8 bytes", "16 bytes"]),
    field("user_vm_enable", 115, 1, Gfx9..=Gfx9),
    field("user_vm_mode", 116, 1, Gfx9..=Gfx9),
    field("index_stride", 117, 2, ALL).listing(&["8", "16", "32", "64"]),
    field(ADD_TID, 119, 1, ALL),
    field("atc", 120, 1, Gfx7..=Gfx8),
    field("resource_level", 120, 1, Gfx10..=Gfx10),
    field("write_compression", 120, 1, Gfx12..=Gfx12),
    field("hash_enable", 121, 1, Gfx6..=Gfx8),
    field("compression", 121, 1, Gfx12..=Gfx12),
    field("heap", 122, 1, Gfx6..=Gfx8),
    field("compression_access", 122, 2, Gfx12..=Gfx12),
    field("mtype", 123, 3, Gfx7..=Gfx8),
    field("nv", 123, 1, Gfx9..=Gfx9),
    field("oob_select", 124, 2, Gfx10..=Gfx12),
    field("base", 0, 57, CDNA5),
    field(RECORDS, 57, 45, CDNA5),
    field(STRIDE, 108, 14, CDNA5),
    field(STRIDE_SCALE, 122, 2, CDNA5).listing(SCALES),
    field(SWIZZLE, 124, 1, CDNA5),
    field("oob_select", 125, 1, CDNA5),
    field("type", 126, 2, Gfx6..=Gfx1250),
];

/// A field with what it holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DescriptorField {
    pub name: &'static str,
    /// The base, the stride or the number of records, which matter even where they are 0.
    pub is_chief: bool,
    pub rows: Vec<Row>,
}

/// The operand that is a buffer's descriptor.
pub fn descriptor(op: Op) -> Option<Operand> {
    let access = op.accesses().find(|access| access.field() == Field::Base && access.count() == 4)?;
    matches!(op.space()?, Space::Buffer | Space::Scalar).then_some(Operand { access, is_result: false })
}

impl Run<'_, '_> {
    pub(super) fn descriptor_fields(
        &mut self,
        operand: Operand,
        executions: &[Execution],
    ) -> Vec<DescriptorField> {
        let family = self.flow.family();
        let describe = |field: &BufferField| {
            let values: Vec<_> =
                executions.iter().map(|at| self.descriptor_field(at, operand, field)).collect();
            let width = if field.width > 32 { 64 } else { 32 };
            let mut rows =
                History { run: self, executions, width, kind: Kind::Scalar, is_masked: false }.rows(&values);
            let meaning = values[0].constant().and_then(|number| field.meaning_of(number, family));
            if let ([row], Some(meaning)) = (&mut rows[..], meaning) {
                row.content.remarks = vec![meaning];
            }
            DescriptorField { name: field.name, is_chief: field.width > 8, rows }
        };
        FIELDS.iter().filter(|field| field.families.contains(&family)).map(describe).collect()
    }

    pub(super) fn descriptor_field(
        &mut self,
        execution: &Execution,
        operand: Operand,
        field: &BufferField,
    ) -> Value {
        let word = |run: &mut Self, index: u8| {
            run.value(execution, operand, operand.access.first().offset(index.into()).tuple(1))
        };
        if field.low == 0 && field.width > 32 {
            let [low, high] = [0, 1].map(|index| word(self, index));
            let high = without_fields(&self.trace.terms, high, ones(field.width - 32));
            return self.trace.terms.pair(low, high);
        }
        let mut bits = |low: u8, width: u8| {
            let own = word(self, low / 32);
            let mut shifted =
                self.trace.terms.binary(Binary::ShiftRight, 32, own, Value::number((low % 32).into()));
            if low % 32 + width > 32 {
                let next = word(self, low / 32 + 1);
                let rest = self.trace.terms.binary(
                    Binary::ShiftLeft,
                    32,
                    next,
                    Value::number((32 - low % 32).into()),
                );
                shifted = self.trace.terms.binary(Binary::Or, 32, shifted, rest);
            }
            self.trace.terms.binary(Binary::And, 32, shifted, Value::number(ones(width)))
        };
        if field.width <= 32 {
            return bits(field.low, field.width);
        }
        let (low, high) = (bits(field.low, 32), bits(field.low + 32, field.width - 32));
        self.trace.terms.pair(low, high)
    }
}

/// The high half of an address, from the word in which code has cleared all but `own` or filled that with other fields.
fn without_fields(terms: &Terms, word: Value, own: u64) -> Value {
    let is_field = word.constant().is_some() || word.offset & own == 0;
    let word = if is_field { Value { offset: word.offset & own, ..word } } else { word };
    let Some(Term::Binary(operator, _, inner, mask)) = terms.bare(word) else { return word };
    match (operator, mask.constant().map(|mask| mask & own)) {
        (Binary::And, Some(kept)) if kept == own => without_fields(terms, inner, own),
        (Binary::Or, Some(0)) => without_fields(terms, inner, own),
        _ => word,
    }
}
