//! LDS and scalar accesses whose addresses are not multiples of their sizes.

use foldhash::{HashMap, HashSet};
use gcnls_asm::{InstructionId, KernelField, Severity};
use gcnls_isa::{Addressing, Family, Feature, Field, Register};

use super::access::{Access, Pattern};
use super::scene::{Scene, Witness};
use super::shape::{Kind, Shape};
use crate::values::{Sample, Symbol, Term, Terms, Value, waves_in};

/// What hardware makes of a misaligned address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Penalty {
    RoundedDown,
    /// The result is right, in the unaligned mode that ROCm sets from GFX9 on.
    Split,
    /// A manual, or the workaround for a hardware bug, requires alignment.
    Forbidden,
}

#[derive(Clone)]
pub struct Misalignment {
    pub instruction: InstructionId,
    /// The register with the address.
    pub register: Register,
    pub alignment: u32,
    pub remainder: u32,
    /// For LDS: the work-item, and its address if that is known whole.
    pub item: Option<(usize, Option<u32>)>,
    pub penalty: Penalty,
    pub witness: Witness,
}

impl Misalignment {
    pub fn severity(&self) -> Severity {
        if self.penalty == Penalty::Split { Severity::Hint } else { self.witness.severity() }
    }
}

#[derive(Default)]
pub(super) struct Alignment {
    pub found: Vec<Misalignment>,
    reported: HashSet<(InstructionId, Severity)>,
    /// The first work-item that is misaligned.
    known: HashMap<Pattern, Option<usize>>,
}

impl Alignment {
    pub fn inspect_lds(&mut self, scene: &Scene, visit: usize, access: &Access) {
        let terms = scene.terms();
        let shape = &access.shape;
        let penalty = penalty(scene, shape);
        if penalty == Penalty::Split && !scene.flow.wants(Severity::Hint) {
            return;
        }
        let alignment = required_alignment(shape);
        let Some(base) = access.base_modulo(terms, alignment) else { return };
        let remainder = |past_base: u32| past_base.wrapping_add(base) % alignment;
        // An address outside LDS is `lds-bounds`'s concern, or switches its lane off.
        let size = scene.flow.program.target.processor.lds_size();
        let is_inside = |address| access.base != Value::ZERO || address < size;
        let is_misaligned = |address| remainder(address) != 0 && is_inside(address);
        let find = || access.items(terms).find(|&(_, address)| is_misaligned(address)).map(|(item, _)| item);
        let lanes = terms.bounds(access.lanes);
        let [least, greatest] = [lanes.min, lanes.max].map(|lane| lane + u64::from(shape.offsets()[0]));
        // Accesses with one pattern agree only where none of their lanes is outside.
        let item = if access.base != Value::ZERO || greatest < size.into() {
            *self.known.entry(access.pattern(terms).0).or_insert_with(find)
        } else if least >= size.into() && greatest <= u32::MAX.into() {
            None
        } else {
            find()
        };
        let Some(item) = item else { return };
        let (wave, lane) = (item / terms.lanes(), item % terms.lanes());
        self.report(Misalignment {
            instruction: access.instruction,
            register: shape.register,
            alignment,
            remainder: access.past_base(terms, wave, lane).map_or(0, remainder),
            item: Some((item, access.address(terms, wave, lane))),
            penalty,
            witness: scene.witness(visit, item),
        });
    }

    pub fn inspect_scalar(&mut self, scene: &Scene, visit: usize, sample: &Sample) {
        let op = scene.flow.op(sample.instruction);
        let trace = &*scene.path.trace;
        let terms = scene.terms();
        let Some((memory, base)) = op.effects().memory.zip(op.operand(Field::Base)) else { return };
        let alignment = u32::from(memory.bytes).min(4);
        let pointer = trace.before(sample, base.first);
        let offset = op
            .operand(Field::Soffset)
            .filter(|_| op.offset_scale() < 4)
            .map_or(Value::ZERO, |offset| trace.before(sample, offset.first));
        let remainder_in = |wave| {
            let pointer = low_bits(terms, pointer, wave)
                .or_else(|| is_given(terms, pointer).then_some(pointer.offset))?;
            let sum = pointer
                .wrapping_add(low_bits(terms, offset, wave)?)
                .wrapping_add(op.byte_offset().unwrap_or(0) as u64);
            Some((wave, sum as u32 % alignment)).filter(|&(_, remainder)| remainder != 0)
        };
        let Some((wave, remainder)) = waves_in(trace.visits[visit].waves).find_map(remainder_in) else {
            return;
        };
        self.report(Misalignment {
            instruction: op.id,
            register: base.first,
            alignment,
            remainder,
            item: None,
            penalty: Penalty::RoundedDown,
            witness: scene.witness(visit, scene.item(wave, 0)),
        });
    }

    fn report(&mut self, found: Misalignment) {
        if self.reported.insert((found.instruction, found.severity())) {
            self.found.push(found);
        }
    }
}

fn required_alignment(shape: &Shape) -> u32 {
    // The manual asks a transposing read for "the data size", and gives no power of two for 12 bytes.
    let is_odd_size = shape.addressing == Addressing::Transposed && !shape.bytes.is_power_of_two();
    if shape.register == Register::M0 || is_odd_size { 4 } else { shape.alignment() }
}

fn penalty(scene: &Scene, shape: &Shape) -> Penalty {
    let target = &scene.flow.program.target;
    let has_wide_access_bug = target.family() == Family::Gfx10
        && !target.has(Feature::Gfx1030)
        && scene.body.kernel.descriptor[KernelField::WorkgroupProcessorMode] != 0;
    let is_plain = shape.kind != Kind::Atomic
        && shape.register != Register::M0
        && shape.addressing != Addressing::Transposed;
    match is_plain {
        true if target.family() < Family::Gfx9 => Penalty::RoundedDown,
        true if shape.bytes <= 4 || !has_wide_access_bug => Penalty::Split,
        _ => Penalty::Forbidden,
    }
}

/// A number with the same two low bits as a scalar has in a wave.
fn low_bits(terms: &Terms, value: Value, wave: usize) -> Option<u64> {
    let bounds = terms.bounds(value);
    terms.in_wave(value, wave).or((bounds.unknown & 3 == 0).then_some(bounds.ones))
}

/// Whether a value is a number added to a pointer as the kernel was given it or loaded it, which is taken as aligned.
fn is_given(terms: &Terms, value: Value) -> bool {
    matches!(
        terms.term(value.term),
        Term::Symbol(Symbol::Argument(_) | Symbol::Preloaded(_)) | Term::Opaque(..)
    )
}
