//! `signatures.txt`: the operands and modifiers that instructions take.

use crate::text::{Line, array, flags, list, variant};

/// The attributes that narrow what an operand takes.
const CLASSES: [&str; 9] = ["scalar", "m0", "exec", "null", "vgpr", "agpr", "inline", "literal", "direct"];

/// Names for modifiers that go together.
const GROUPS: [(&str, &str); 5] = [
    ("cache", "scale_offset glc slc dlc scc sc0 nt sc1 th scope nv"),
    ("buffer", "idxen offen addr64 offset"),
    ("image", "dmask dim unorm cache r128 a16 tfe lwe da"),
    ("matrix_fmt", "matrix_a_fmt matrix_b_fmt"),
    (
        "matrix_scale",
        "matrix_a_scale matrix_b_scale matrix_a_scale_fmt matrix_b_scale_fmt matrix_a_reuse matrix_b_reuse",
    ),
];

/// SDWA's selectors exist only for the operands that the instruction has.
const SELECTORS: [(&str, &str); 4] =
    [("dst_sel", "dst"), ("dst_unused", "dst"), ("src0_sel", "src0"), ("src1_sel", "src1")];

pub struct Signature {
    pub name: String,
    /// The fields of the operands.
    pub fields: Vec<String>,
    /// For each operand, its type and then its attributes.
    details: Vec<Vec<String>>,
    code: String,
}

impl Signature {
    /// The type of the operand in a field.
    pub fn kind(&self, field: &str) -> Option<&str> {
        Some(&self.details[self.fields.iter().position(|known| known == field)?][0])
    }

    /// The fields of the operands that the instruction writes.
    pub fn written(&self) -> impl Iterator<Item = &str> {
        let operands = self.fields.iter().zip(&self.details);
        operands
            .filter(|(field, details)| field.ends_with("dst") || details.iter().any(|word| word == "rw"))
            .map(|(field, _)| field.as_str())
    }
}

/// Reads `src0:b32x4,vgpr,neg`.
fn slot(line: &Line, text: &str) -> (String, String) {
    let (field, rest) = text.split_once(':').unwrap_or_else(|| line.fail(format!("`{text}` has no type")));
    let mut words = rest.split(',');
    let kind = words.next().unwrap_or_default();
    let (kind, repeats) = match kind.rsplit_once('x') {
        Some((element, repeats)) if repeats.parse::<u8>().is_ok() => (element, repeats),
        _ => (kind, "1"),
    };
    let (mut only, mut except, mut attributes) = (Vec::new(), Vec::new(), Vec::new());
    for word in words {
        match word.strip_prefix("no_") {
            Some(class) if CLASSES.contains(&class) => except.push(class),
            _ if CLASSES.contains(&word) => only.push(word),
            _ => attributes.push(word),
        }
    }
    let takes = flags("Takes", if only.is_empty() { &CLASSES[..] } else { &only });
    let code = format!(
        "Slot::new(Field::{}, Type::{}, {repeats}, {takes}.difference({}), {})",
        variant(field),
        variant(kind),
        flags("Takes", except),
        flags("Attributes", attributes),
    );
    (field.into(), code)
}

fn expand(modifier: &str) -> Vec<&str> {
    match GROUPS.iter().find(|(group, _)| *group == modifier) {
        Some((_, members)) => members.split(' ').flat_map(expand).collect(),
        None => vec![modifier],
    }
}

/// Reads `clamp` or `op_sel[0_23]`.
fn permit(text: &str) -> String {
    let (field, bits) = text.trim_end_matches(']').split_once('[').unwrap_or((text, ""));
    let bits: Vec<_> = bits.chars().map(|bit| bit.to_digit(10)).collect();
    format!("Permit::new(Field::{}, &{bits:?})", variant(field))
}

fn signature(line: &Line) -> Signature {
    let mut halves = line.words[1..].split(|word| word == "|");
    let operands = halves.next().unwrap_or_default();
    let (fields, slots): (Vec<_>, Vec<_>) = operands.iter().map(|text| slot(line, text)).unzip();
    let details =
        operands.iter().map(|text| text.split([':', ',']).skip(1).map(String::from).collect()).collect();
    let lacking = SELECTORS.iter().filter(|(_, operand)| !fields.iter().any(|field| field == operand));
    let mut refused: Vec<_> = lacking.map(|&(selector, _)| selector).collect();
    let (mut permits, mut presets) = (Vec::new(), Vec::new());
    for modifier in halves.flatten().flat_map(|word| expand(word)) {
        match (modifier.strip_prefix('-'), modifier.split_once('=')) {
            (Some(field), _) => refused.push(field),
            (_, Some((field, value))) => {
                presets.push(format!("(Field::{}, {})", variant(field), line.number(value)))
            }
            _ => permits.push(permit(modifier)),
        }
    }
    let refused = list(refused.iter().map(|field| format!("Field::{}", variant(field))));
    let code =
        format!("Signature::new(&{}, &{}, &{refused}, &{})", list(slots), list(permits), list(presets));
    Signature { name: line.words[0].clone(), fields, details, code }
}

pub fn read(lines: &[Line]) -> Vec<Signature> {
    lines.iter().map(signature).collect()
}

pub fn emit(signatures: &[Signature]) -> String {
    array("SIGNATURES", "Signature", signatures.iter().map(|signature| &signature.code))
}
