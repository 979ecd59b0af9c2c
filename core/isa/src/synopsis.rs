//! How an instruction is written, in the terms that an editor shows.

use std::fmt;

use crate::layout::{Layout, MAX_WORDS, Takes};
use crate::notation::{self, HARDWARE_REGISTERS, MESSAGES};
use crate::signature::{Attributes, Slot};
use crate::table::{self, ENTRIES, LAYOUTS};
use crate::{Counter, Feature, Field, Form, Mnemonic, Style, Target, Type};

/// An instruction in one encoding.
pub struct Synopsis {
    pub encoding: &'static str,
    pub operands: Vec<OperandSynopsis>,
    /// Each with its colon, if it takes a value.
    pub modifiers: Vec<String>,
}

/// Prints as `src0:v|s|const`, or with a width as `dst:v×2`.
pub struct OperandSynopsis {
    pub name: &'static str,
    pub accepts: Accepts,
    /// How many registers it has; `None` if that depends on the rest of the instruction.
    pub width: Option<u8>,
    /// The words that can start it, such as `vmcnt(`.
    pub keywords: Vec<String>,
    /// The names that go in a keyword's parentheses.
    pub arguments: Vec<&'static str>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Accepts: u8 {
        const VGPR = 1;
        const AGPR = 2;
        const SGPR = 4;
        const VCC = 8;
        const CONSTANT = 16;
        const LABEL = 32;
        const OFF = 64;
    }
}

/// Each kind of operand, with its word in a synopsis and what a field must take to hold it.
const KINDS: [(Accepts, &str, Takes); 7] = [
    (Accepts::VGPR, "v", Takes::VGPR),
    (Accepts::AGPR, "a", Takes::AGPR),
    (Accepts::SGPR, "s", Takes::SGPR),
    (Accepts::VCC, "vcc", Takes::VCC),
    (Accepts::CONSTANT, "const", Takes::INLINE.union(Takes::LITERAL).union(Takes::NUMBER)),
    (Accepts::LABEL, "label", Takes::empty()),
    (Accepts::OFF, "off", Takes::OFF),
];

impl Mnemonic {
    /// A synopsis for each encoding that the target has, or only for the one that the suffix names.
    pub fn synopses(self, target: &Target) -> Vec<Synopsis> {
        let Some(candidate) = table::by_name(self.name, target.processor, target.wave) else {
            return Vec::new();
        };
        let entry = &ENTRIES[usize::from(candidate.entry)];
        let layouts = entry
            .format_layouts(target.processor.generation())
            .map(|index| &LAYOUTS[usize::from(index)])
            .filter(|layout| entry.has_on(layout.variant, target) && !layout.is_unlisted);
        let named = layouts.filter(|layout| self.suffix.is_none_or(|suffix| suffix == layout.variant));
        let operands = |layout: &'static Layout| {
            let is_written =
                move |slot: &&Slot| !slot.is(Attributes::UNLESS_IMPLIED) || slot.is_present(layout, &[]);
            entry
                .signature()
                .slots
                .iter()
                .filter(is_written)
                .map(|slot| operand(slot, layout, target))
                .collect()
        };
        let synopsis = |layout: &'static Layout| Synopsis {
            encoding: layout.name(),
            operands: operands(layout),
            modifiers: entry.signature().modifiers(layout).flat_map(spellings).collect(),
        };
        named.map(synopsis).collect()
    }
}

impl Form {
    /// Which operand of the source a field is; accesses come in another order.
    pub fn position(self, field: Field) -> Option<usize> {
        let field = if field == Field::Addr4 { Field::Addr } else { field };
        self.signature().slots.iter().position(|slot| slot.field == field)
    }
}

fn operand(slot: &Slot, layout: &Layout, target: &Target) -> OperandSynopsis {
    let placement = layout.placement(slot.field);
    // A mask that the encoding has no bits for is VCC, whatever the signature allows.
    let takes = slot.takes(placement) | placement.takes & Takes::VCC;
    let mut accepts = match slot.kind {
        Type::Branch => Accepts::LABEL,
        kind if kind.is_immediate() => Accepts::CONSTANT,
        _ => KINDS.iter().filter(|(.., needed)| takes.intersects(*needed)).map(|(kind, ..)| *kind).collect(),
    };
    accepts.set(Accepts::AGPR, accepts.contains(Accepts::AGPR) && target.has(Feature::Mfma));
    let [least, most] = [0, u32::MAX].map(|word| slot.size(target, layout, &[word; MAX_WORDS]));
    let is_fixed = least == most && (slot.kind as u8) <= Type::Mask as u8;
    let (keywords, names) = match slot.kind {
        Type::Waitcnt => (Counter::COMBINED.map(|counter| counter.name(crate::Family::Gfx9)).into(), None),
        Type::Depctr => (notation::dependency_counters(target).iter().map(|part| part.name).collect(), None),
        Type::Hwreg => (vec!["hwreg"], Some(HARDWARE_REGISTERS)),
        Type::Sendmsg => (vec!["sendmsg"], Some(MESSAGES)),
        _ => (Vec::new(), None),
    };
    OperandSynopsis {
        name: slot.field.name(),
        accepts,
        width: is_fixed.then_some(least),
        keywords: keywords.iter().map(|keyword| format!("{keyword}(")).collect(),
        arguments: names.into_iter().flat_map(|names| names.on(target)).map(|name| name.text).collect(),
    }
}

fn spellings(modifier: Field) -> Vec<String> {
    let words: &[&str] = match (modifier, modifier.style()) {
        (Field::Omod, _) => &["mul:", "div:"],
        (Field::DppCtrl, _) => {
            &["quad_perm:", "row_shl:", "row_shr:", "row_ror:", "row_mirror", "row_half_mirror"]
        }
        (_, Style::Operand) => &[],
        (_, Style::Flag) => &[modifier.name()],
        _ => return vec![format!("{}:", modifier.name())],
    };
    words.iter().map(|&word| word.to_owned()).collect()
}

impl fmt::Display for OperandSynopsis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kinds = KINDS
            .iter()
            .filter(|(kind, ..)| self.accepts.contains(*kind))
            .map(|(_, word, _)| word.to_string());
        let words: Vec<_> = self.keywords.iter().map(|keyword| format!("{keyword})")).chain(kinds).collect();
        write!(f, "{}:{}", self.name, words.join("|"))?;
        self.width.filter(|&width| width > 1).map_or(Ok(()), |width| write!(f, "×{width}"))
    }
}
