//! `instructions/*.txt`: one entry for each opcode of each row, and the indexes by name and by opcode.

use std::{collections::BTreeMap, ops::RangeInclusive};

use crate::{
    hash,
    layouts::{Layouts, VARIANTS},
    meanings::{Meanings, Row},
    products,
    signatures::Signature,
    text::{Line, array, flags, grouped, list, variant},
};

const CONTROLS: [&str; 6] = ["jump", "call", "get_pc", "set_pc", "swap_pc", "end"];
const TRANSFERS: [&str; 5] = ["load", "store", "atomic", "cache", "other"];
const ADDRESSINGS: [&str; 2] = ["two_addresses", "stride64"];
const LIMITS: [&str; 5] = ["reversed", "one_scalar", "dp_alu", "retired", "vopd3_first"];

/// The unit that runs a format, and the memory that it reaches.
fn unit_and_space(format: &str) -> (&str, &str) {
    match format {
        "sop1" | "sop2" | "sopc" | "sopk" | "sopp" => ("Salu", ""),
        "smem" => ("Smem", "Scalar"),
        "ds" | "ldsdir" => ("Lds", "Lds"),
        "mubuf" | "mtbuf" => ("Vmem", "Buffer"),
        "image" | "sample" => ("Vmem", "Image"),
        "flat" => ("Vmem", "Flat"),
        "global" | "fromlds" | "tensor" => ("Vmem", "Global"),
        "scratch" => ("Vmem", "Scratch"),
        "exp" => ("Export", ""),
        _ => ("Valu", ""),
    }
}

/// What a row's tags say.
struct Tags<'a> {
    behaviour: String,
    missing: Vec<&'a str>,
    aliases: Vec<Alias<'a>>,
    reads: Vec<&'a str>,
    writes: Vec<&'a str>,
}

struct Alias<'a> {
    name: &'a str,
    generations: RangeInclusive<usize>,
    /// Whether it stands for the VOP3 encoding alone.
    is_long: bool,
}

fn dwords(signature: &Signature, field: &str) -> u32 {
    match signature.kind(field) {
        Some("b32") => 1,
        Some("b64" | "f64") => 2,
        kind => kind.and_then(|kind| kind.strip_prefix("b32x")?.parse().ok()).unwrap_or(0),
    }
}

/// The bytes at each address, for an instruction that moves its registers whole. An image's follow from its format.
fn register_bytes(signature: &Signature, transfer: &str, addressing: &str) -> u32 {
    let dwords = |field| dwords(signature, field);
    match (transfer, addressing) {
        ("load", "two_addresses" | "stride64") => 4 * dwords("dst") / 2,
        ("load", _) => 4 * dwords("dst"),
        ("store" | "atomic", _) => 4 * dwords("data"),
        _ => 0,
    }
}

fn read_tags<'a>(
    line: &Line,
    format: &str,
    signature: &Signature,
    tags: impl Iterator<Item = &'a str>,
) -> Tags<'a> {
    let (unit, space) = unit_and_space(format);
    let (mut control, mut cycles) = ("Next".to_string(), None);
    let (mut transfer, mut bytes, mut addressing) = (None, None, "plain");
    let [mut traits, mut limits, mut missing, mut reads, mut writes, mut counts] = [const { Vec::new() }; 6];
    let mut aliases = Vec::new();
    let mut transposed_bits = None;
    for tag in tags {
        match tag.split_once('=') {
            Some((key @ ("aka" | "aka_e64"), alias)) => {
                let (generations, name) = alias.split_once(':').unwrap_or(("6-1250", alias));
                aliases.push(Alias {
                    name,
                    generations: line.generations(generations),
                    is_long: key == "aka_e64",
                });
            }
            Some(("branch", condition)) => control = format!("Branch(Condition::{})", variant(condition)),
            Some(("passes", count)) => cycles = Some(4 * line.number(count)),
            Some(("cycles", "?")) => cycles = Some(0),
            Some(("cycles", count)) => cycles = Some(line.number(count)),
            Some(("transposed", bits)) => {
                (addressing, transposed_bits) = ("transposed", Some(line.number(bits)))
            }
            Some(("bytes", count)) => bytes = Some(line.number(count)),
            Some(("reads", names)) => reads.extend(names.split(',')),
            Some(("writes", names)) => writes.extend(names.split(',')),
            Some(("counts", names)) => counts.extend(names.split(',')),
            Some(_) => line.fail(format!("`{tag}` is not a tag")),
            None if CONTROLS.contains(&tag) => control = variant(tag),
            None if TRANSFERS.contains(&tag) => transfer = Some(tag),
            None if ADDRESSINGS.contains(&tag) => addressing = tag,
            None if LIMITS.contains(&tag) => limits.push(tag),
            None => match tag.strip_prefix("no_") {
                Some(encoding) if VARIANTS.contains(&encoding) => missing.push(encoding),
                _ => traits.push(tag),
            },
        }
    }
    if space.is_empty() != transfer.is_none() {
        line.fail(format!("memory instructions, and no others, need one of the tags {TRANSFERS:?}"));
    }
    let memory = transfer.map_or("None".into(), |transfer| {
        format!(
            "Some(Memory {{ space: Space::{space}, transfer: Transfer::{}, bytes: {}, addressing: Addressing::{} }})",
            variant(transfer),
            bytes.unwrap_or_else(|| register_bytes(signature, transfer, addressing)),
            variant(addressing),
        )
    });
    let product = match traits.iter().any(|name| matches!(*name, "mfma" | "wmma")) {
        true => format!("Some({})", products::read(line, &line.words[0], dwords(signature, "dst"), cycles)),
        false => "None".into(),
    };
    let effects = format!(
        "Effects {{ unit: Unit::{unit}, control: Control::{control}, memory: {memory}, traits: {} }}",
        flags("Traits", traits),
    );
    let behaviour = format!(
        "Behaviour {{ effects: {effects}, reads: {}, writes: {}, limits: {}, counts: &{}, \
         product: {product}, transposed_bits: {transposed_bits:?} }}",
        flags("Implicit", &reads),
        flags("Implicit", &writes),
        flags("Limits", limits),
        list(counts.iter().map(|name| format!("Counter::{}", variant(name)))),
    );
    Tags { behaviour, missing, aliases, reads, writes }
}

struct Entry<'a> {
    name: &'a str,
    format: usize,
    opcode: u32,
    generations: RangeInclusive<usize>,
    conditions: Vec<&'a str>,
    signature: usize,
    behaviour: usize,
    meaning: Option<usize>,
    missing: Vec<&'a str>,
}

impl Entry<'_> {
    /// Whether a GPU of their generation could have both, as far as the tables alone tell.
    fn meets(&self, other: &Entry) -> bool {
        self.conditions.is_empty() || other.conditions.is_empty() || self.conditions == other.conditions
    }

    fn check(&self, line: &Line, layouts: &Layouts, signature: &Signature) {
        let format = &layouts.formats[self.format];
        for generation in self.generations.clone() {
            let serving = layouts.serving(generation, format);
            if serving.is_empty() {
                line.fail(format!("a generation has no layout for {format}"));
            }
            for (_, layout) in serving.iter().filter(|(_, layout)| !self.missing.contains(&&*layout.variant))
            {
                if let Some(field) = signature.fields.iter().find(|field| layout.place(field).is_none()) {
                    line.fail(format!("the {} encoding has no field `{field}`", layout.variant));
                }
            }
            let fits = |width| {
                serving.iter().any(|(_, layout)| layout.place("opcode").map(|at| at.width()) >= width)
            };
            if !fits(Some(u32::BITS - self.opcode.leading_zeros())) {
                line.fail(format!("the opcode {:#x} is too wide", self.opcode));
            }
        }
    }

    fn emit(&self, name: usize) -> String {
        let Entry { format, opcode, signature, behaviour, .. } = self;
        let meaning = self.meaning.unwrap_or(u16::MAX.into());
        let features = |wanted: bool| {
            let named = self.conditions.iter().filter(|name| name.starts_with('!') != wanted);
            let features = named.map(|name| format!("Feature::{}", variant(name.trim_start_matches('!'))));
            format!("Features::NONE.with(&{})", list(features))
        };
        let missing = list(self.missing.iter().map(|name| format!("Variant::{}", variant(name))));
        format!(
            "Entry {{ name: {name}, format: {format}, opcode: {opcode}, signature: {signature}, \
             behaviour: {behaviour}, meaning: {meaning}, needs: {}, shuns: {}, missing: Variant::set(&{missing}) }}",
            features(true),
            features(false),
        )
    }
}

#[derive(Default)]
pub struct Instructions<'a> {
    entries: Vec<Entry<'a>>,
    behaviours: Vec<String>,
    /// For each name and alias, its entries and the generations in which it means them.
    names: BTreeMap<&'a str, Vec<Candidate>>,
    opcodes: BTreeMap<(usize, u32), Vec<Candidate>>,
}

/// Prints as the struct of the same name in `src/table.rs`.
#[derive(Clone, Copy, Debug)]
struct Candidate {
    entry: usize,
    generations: u16,
    #[expect(dead_code, reason = "only printed")]
    is_long: bool,
}

fn mask(generations: &RangeInclusive<usize>) -> u16 {
    generations.clone().map(|generation| 1 << generation).sum()
}

pub fn read<'a>(
    rows: &'a [Line],
    layouts: &Layouts,
    signatures: &[Signature],
    meanings: &mut Meanings,
) -> Instructions<'a> {
    let mut all = Instructions::default();
    for line in rows {
        let bar = line.words.iter().position(|word| word == "|").unwrap_or(line.words.len());
        let [name, format, signature, rest @ ..] = &line.words[..bar] else {
            line.fail("the row is incomplete")
        };
        let (opcodes, tags): (Vec<_>, Vec<_>) =
            rest.iter().map(String::as_str).partition(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        let signature = signatures.iter().position(|known| known.name == *signature);
        let signature = signature.unwrap_or_else(|| line.fail("the signature is not defined"));
        let Tags { behaviour, missing, aliases, reads, writes } =
            read_tags(line, format, &signatures[signature], tags.into_iter());
        let behaviour = all.behaviours.iter().position(|known| *known == behaviour).unwrap_or_else(|| {
            all.behaviours.push(behaviour);
            all.behaviours.len() - 1
        });
        let is_scalar = unit_and_space(format).0 == "Salu";
        let format =
            layouts.format_index(format).unwrap_or_else(|| line.fail("no layout serves this format"));
        let row = Row { line, signature: &signatures[signature], is_scalar, reads: &reads, writes: &writes };
        let meaning = line.words.get(bar + 1..).map(|words| meanings.add(&row, &words.join(" ")));
        for cell in opcodes {
            let (generations, rest) =
                cell.split_once(':').unwrap_or_else(|| line.fail("an opcode is GENERATIONS:NUMBER"));
            let mut parts = rest.split('/');
            let (generations, opcode) =
                (line.generations(generations), line.number(parts.next().unwrap_or_default()));
            let (conditions, missing) = (parts.collect(), missing.clone());
            let entry = Entry {
                name,
                format,
                opcode,
                generations,
                conditions,
                signature,
                behaviour,
                meaning,
                missing,
            };
            entry.check(line, layouts, &signatures[signature]);
            all.add(line, entry, &aliases);
        }
    }
    let unused = signatures
        .iter()
        .enumerate()
        .find(|(index, _)| all.entries.iter().all(|entry| entry.signature != *index));
    if let Some((_, signature)) = unused {
        panic!("no instruction has the signature `{}`", signature.name);
    }
    all
}

impl<'a> Instructions<'a> {
    fn add(&mut self, line: &Line, entry: Entry<'a>, aliases: &[Alias<'a>]) {
        let index = self.entries.len();
        let same_opcode = self.opcodes.entry((entry.format, entry.opcode)).or_default();
        let same_name = self.names.entry(entry.name).or_default();
        let candidate = Candidate { entry: index, generations: mask(&entry.generations), is_long: false };
        let coeval = same_opcode
            .iter()
            .chain(&*same_name)
            .filter(|other| other.generations & candidate.generations != 0);
        let mut rivals = coeval.map(|other| &self.entries[other.entry]);
        if let Some(rival) = rivals.find(|rival| rival.meets(&entry)) {
            line.fail(format!("the name or the opcode is also that of `{}`", rival.name));
        }
        same_opcode.push(candidate);
        same_name.push(candidate);
        for alias in aliases {
            let generations = mask(&alias.generations) & mask(&entry.generations);
            self.names.entry(alias.name).or_default().push(Candidate {
                entry: index,
                generations,
                is_long: alias.is_long,
            });
        }
        self.entries.push(entry);
    }

    fn emit_names(&self) -> String {
        let mut buckets = vec![u16::MAX; hash::BUCKETS];
        let mut starts = vec![0];
        for (index, name) in self.names.keys().enumerate() {
            let mut probes =
                (hash::bucket(name)..).map(|bucket| bucket % hash::BUCKETS).take(hash::BUCKETS / 2);
            let free =
                probes.find(|&bucket| buckets[bucket] == u16::MAX).expect("the names fit the hash table");
            buckets[free] = index as u16;
            starts.push(starts[index] + name.len());
        }
        let text: String = self.names.keys().copied().collect();
        let meanings = self
            .names
            .values()
            .map(|meanings| meanings.iter().map(|candidate| format!("{candidate:?}")).collect());
        [
            format!("pub(crate) static NAMES: &str = {text:?};\n"),
            array("NAMES_STARTS", "u32", starts),
            array("BUCKETS", "u16", buckets),
            grouped("ENTRIES_BY_NAME", "Candidate", &meanings.collect::<Vec<_>>()),
        ]
        .concat()
    }

    fn emit_opcodes(&self, formats: usize) -> String {
        let (mut groups, mut firsts) = (Vec::new(), vec![0]);
        for format in 0..formats {
            let last = self.opcodes.range((format, 0)..(format + 1, 0)).next_back();
            for opcode in 0..last.map_or(0, |((_, opcode), _)| opcode + 1) {
                let entries = self.opcodes.get(&(format, opcode)).into_iter().flatten();
                groups.push(entries.map(|candidate| format!("{candidate:?}")).collect());
            }
            firsts.push(groups.len());
        }
        grouped("ENTRIES_BY_OPCODE", "Candidate", &groups) + &array("FIRST_OPCODES", "u16", firsts)
    }

    pub fn emit(&self, layouts: &Layouts) -> String {
        let indexes: BTreeMap<_, _> = self.names.keys().copied().zip(0..).collect();
        [
            array("ENTRIES", "Entry", self.entries.iter().map(|entry| entry.emit(indexes[entry.name]))),
            array("BEHAVIOURS", "Behaviour", &self.behaviours),
            self.emit_names(),
            self.emit_opcodes(layouts.formats.len()),
        ]
        .concat()
    }
}
