//! Follows `s_getpc_b64` to the address that the instructions after it form.

use gcnls_asm::RelocationKind::{GotPcRel, GotPcRel32Hi, GotPcRel32Lo, Rel32Hi, Rel32Lo, Rel64};
use gcnls_isa::{Access, Control, Encoded, Field, Register, Registers, Unit, decode};

use crate::read::{Image, Reference, Referent, SectionOffset};

/// The additions to the result of `s_getpc_b64` are looked for in this many instructions after it.
const LOOKAHEAD: usize = 16;

/// A program counter that no instruction but a prefetch reads within so many is taken to serve nothing else.
const PREFETCH_LOOKAHEAD: usize = 256;

/// A number that an instruction states.
#[derive(Clone, Copy)]
struct Constant {
    value: u32,
    /// The offset and the bits of the literal that it is made from.
    literal: Option<(u64, u32)>,
}

/// What is added to the program counter.
enum Addend {
    /// To its low and its high word.
    Halves([Constant; 2]),
    /// A 64-bit literal, at this offset.
    Whole(u64, i64),
}

/// The literals that the code adds to `pc`, which `getpc` has just read, each with its offset and the reference
/// that would give it. `None` if the address cannot be followed.
pub fn literals(image: &Image, pc: SectionOffset, getpc: &Encoded) -> Option<Vec<(u64, Reference)>> {
    let pair = getpc.accesses.iter().find(|access| access.writes())?.registers();
    let section = &image.sections[pc.section];
    let Some(addend) = addend(image, pc, pair) else {
        return only_prefetches(image, pc, pair).then(Vec::new);
    };
    let (at, distance) = match addend {
        Addend::Halves([low, high]) => {
            (low.literal?.0, (u64::from(high.value) << 32 | u64::from(low.value)) as i64)
        }
        Addend::Whole(at, distance) => (at, distance),
    };
    if section.references.contains_key(&at) {
        return Some(Vec::new());
    }
    let (referent, whole, kinds) =
        match image.got.get(&(section.address + pc.offset).wrapping_add_signed(distance)) {
            Some(entry) => (entry.referent, GotPcRel, [GotPcRel32Lo, GotPcRel32Hi]),
            None => (Referent::Location(image.location_from(pc, distance)?), Rel64, [Rel32Lo, Rel32Hi]),
        };
    let Addend::Halves(halves) = addend else {
        return Some(vec![(at, Reference { kind: whole, referent, addend: (at - pc.offset) as i64 })]);
    };
    let reference = |(constant, kind): (Constant, _)| {
        let (at, bits) = constant.literal?;
        let addend = (at - pc.offset) as i64 + i64::from(bits.wrapping_sub(constant.value) as i32);
        Some((at, Reference { kind, referent, addend }))
    };
    Some(halves.into_iter().zip(kinds).filter_map(reference).collect())
}

/// What the next instructions add to `pair`.
fn addend(image: &Image, pc: SectionOffset, pair: Registers) -> Option<Addend> {
    let mut end = pc.offset;
    let mut low = None;
    // Generators put the distance in a register first, with `s_add_i32 s2, label, 4`.
    let mut staged: Option<(Register, Constant)> = None;
    for _ in 0..LOOKAHEAD {
        let next = decode(&image.target, image.sections[pc.section].bytes.get(end as usize..)?)?.encoded;
        end += next.words.len() as u64 * 4;
        let effects = next.form.effects();
        let addition = next.form.sum().filter(|sum| !sum.subtracts && effects.unit == Unit::Salu);
        let adds = |with_carry| addition.is_some_and(|sum| sum.has_carry == with_carry);
        let half = if low.is_none() { pair.first } else { pair.first.offset(1) };
        let touches = |register, how: fn(Access) -> bool| {
            next.accesses.iter().any(|&access| how(access) && access.registers().contains(register))
        };
        if adds(low.is_some()) && touches(half, Access::reads) {
            if next.form.literal_size(&next.words) == 8 {
                return Some(Addend::Whole(end - 8, next.form.constant(&next.words, Field::Literal)?));
            }
            let from_register = staged.filter(|&(register, _)| touches(register, Access::reads));
            let added = constant(&next, end).or(from_register.map(|(_, constant)| constant))?;
            if let Some(low) = low.replace(added) {
                return Some(Addend::Halves([low, added]));
            }
        } else if effects.control != Control::Next || low.is_none() && touches(half, Access::writes) {
            return None;
        } else if (adds(false) || next.form.moved().is_some())
            && !next.accesses.iter().any(|access| access.reads())
        {
            staged = next
                .accesses
                .iter()
                .find(|access| access.field() == Field::Dst)
                .map(|access| access.first())
                .zip(constant(&next, end));
        } else {
            staged = staged.filter(|&(register, _)| !touches(register, Access::writes));
        }
    }
    None
}

/// Whether the code only prefetches from `pair`, which stays harmless when code moves.
fn only_prefetches(image: &Image, pc: SectionOffset, pair: Registers) -> bool {
    let mut bytes = image.sections[pc.section].bytes.get(pc.offset as usize..).unwrap_or_default();
    let following = std::iter::from_fn(|| {
        let next = decode(&image.target, bytes)?.encoded;
        bytes = &bytes[4 * next.words.len()..];
        Some(next)
    });
    let mut prefetches = false;
    for next in following.take(PREFETCH_LOOKAHEAD) {
        let mut accesses =
            next.accesses.iter().filter(|access| access.registers().contains(pair.first)).peekable();
        match accesses.peek() {
            None => {}
            Some(_) if next.form.is_scalar_prefetch() => prefetches = true,
            Some(_) => return prefetches && accesses.all(|access| !access.reads()),
        }
    }
    prefetches
}

/// The sum of the constant sources of the instruction that ends at `end`.
fn constant(Encoded { form, words, .. }: &Encoded, end: u64) -> Option<Constant> {
    let sources = [Field::Src0, Field::Src1].into_iter().filter_map(|field| form.constant(words, field));
    let value = sources.map(|value| value as u32).reduce(u32::wrapping_add)?;
    Some(Constant { value, literal: form.field(words, Field::Literal).map(|bits| (end - 4, bits)) })
}
