//! The metadata note as the directives that give it.

use std::fmt::Write;

use foldhash::HashMap;
use gcnls_asm::clrx::{ACCESSES, ADDRESS_SPACES, QUALIFIERS, VALUE_KINDS, VALUE_TYPES, Word};
use gcnls_asm::{MetadataNode, MetadataValue};

use crate::clrx::tree::escaped;

/// Values by key, as source spells them: a list with commas, a text with escapes and no quotes.
type Record = HashMap<String, String>;

#[derive(Default)]
pub(super) struct Metadata {
    version: Option<String>,
    printfs: Vec<String>,
    /// Each kernel with its arguments.
    kernels: Vec<(Record, Vec<Record>)>,
}

/// A directive, and its value's key in YAML and in MessagePack. A `"` after the directive asks for quotes.
const DIRECTIVES: [(&str, &str, &str); 16] = [
    (".md_symname\"", "SymbolName", ".symbol"),
    (".runtime_handle\"", "RuntimeHandle", ""),
    (".reqd_work_group_size", "ReqdWorkGroupSize", ".reqd_workgroup_size"),
    (".work_group_size_hint", "WorkGroupSizeHint", ".workgroup_size_hint"),
    (".fixed_work_group_size", "FixedWorkGroupSize", ""),
    (".vectypehint", "VecTypeHint", ".vec_type_hint"),
    (".md_kernarg_segment_size", "KernargSegmentSize", ".kernarg_segment_size"),
    (".md_kernarg_segment_align", "KernargSegmentAlign", ".kernarg_segment_align"),
    (".md_group_segment_fixed_size", "GroupSegmentFixedSize", ".group_segment_fixed_size"),
    (".md_private_segment_fixed_size", "PrivateSegmentFixedSize", ".private_segment_fixed_size"),
    (".md_wavefront_size", "WavefrontSize", ".wavefront_size"),
    (".md_sgprsnum", "NumSGPRs", ".sgpr_count"),
    (".md_vgprsnum", "NumVGPRs", ".vgpr_count"),
    (".spilledsgprs", "NumSpilledSGPRs", ".sgpr_spill_count"),
    (".spilledvgprs", "NumSpilledVGPRs", ".vgpr_spill_count"),
    (".max_flat_work_group_size", "MaxFlatWorkGroupSize", ".max_flat_workgroup_size"),
];

pub(super) fn read(contents: &[u8], is_packed: bool) -> Option<Metadata> {
    if is_packed { read_packed(contents) } else { read_yaml(str::from_utf8(contents).ok()?) }
}

fn read_packed(contents: &[u8]) -> Option<Metadata> {
    fn spelt(node: &MetadataNode) -> String {
        match &node.value {
            MetadataValue::Integer(number) => number.to_string(),
            MetadataValue::Text(text) => escaped(text.replace("\\72", ":").as_bytes()),
            _ => node.items().iter().map(spelt).collect::<Vec<_>>().join(", "),
        }
    }
    let record = |node: &MetadataNode| match &node.value {
        MetadataValue::Map(entries) => {
            entries.iter().map(|(key, value)| (spelt(key), spelt(value))).collect()
        }
        _ => Record::default(),
    };
    let root = MetadataNode::from_message_pack(contents)?;
    fn items<'a>(node: &'a MetadataNode, key: &str) -> impl Iterator<Item = &'a MetadataNode> {
        node.get(key).into_iter().flat_map(MetadataNode::items)
    }
    Some(Metadata {
        version: root.get("amdhsa.version").map(spelt),
        printfs: items(&root, "amdhsa.printf").map(spelt).collect(),
        kernels: items(&root, "amdhsa.kernels")
            .map(|kernel| (record(kernel), items(kernel, ".args").map(record).collect()))
            .collect(),
    })
}

/// CLRX writes one key to a line, and its indentation tells whose it is.
fn read_yaml(text: &str) -> Option<Metadata> {
    let spelt = |value: &str| match (value.strip_prefix("[ "), value.strip_prefix('\'')) {
        (Some(list), _) => Some(list.strip_suffix(" ]")?.into()),
        (_, Some(quoted)) => Some(quoted.strip_suffix('\'')?.into()),
        _ => Some(escaped(value.as_bytes())),
    };
    let mut metadata = Metadata::default();
    for line in text.lines() {
        let entry = line.trim_start_matches([' ', '-']);
        let depth = line.len() - entry.len();
        let is_new = line.trim_start().starts_with("- ");
        if entry.starts_with('\'') {
            metadata.printfs.push(spelt(entry)?);
        } else if let Some((key, value)) = entry.split_once(':') {
            let value = spelt(value.trim())?;
            match (depth, is_new) {
                (0, _) if key == "Version" => metadata.version = Some(value.clone()),
                (4, true) => metadata.kernels.push(Default::default()),
                (8, true) => metadata.kernels.last_mut()?.1.push(Record::default()),
                _ => {}
            }
            if let Some((kernel, arguments)) = metadata.kernels.last_mut() {
                if depth == 8 { arguments.last_mut()? } else { kernel }.insert(key.into(), value);
            }
        }
    }
    Some(metadata)
}

fn get<'a>(record: &'a Record, yaml: &str, packed: &str) -> Option<&'a str> {
    record.get(yaml).or(record.get(packed)).map(String::as_str)
}

impl Metadata {
    /// The directives that belong to no kernel.
    pub fn directives(&self) -> String {
        let printf = |line: &String| {
            let (id, rest) = line.split_once(':')?;
            let (count, rest) = rest.split_once(':')?;
            let mut items: Vec<_> = rest.splitn(count.parse::<usize>().ok()?.checked_add(1)?, ':').collect();
            let format = items.pop()?;
            Some(format!(
                ".printf {id}, {}\"{format}\"\n",
                items.iter().flat_map(|size| [size, ", "]).collect::<String>()
            ))
        };
        self.version
            .iter()
            .map(|version| format!(".md_version {version}\n"))
            .chain(self.printfs.iter().filter_map(printf))
            .collect()
    }

    pub fn kernel_directives(&self, name: &str) -> String {
        let Some((kernel, arguments)) =
            self.kernels.iter().find(|(kernel, _)| get(kernel, "Name", ".name") == Some(name))
        else {
            return String::new();
        };
        let mut source = String::new();
        if let Some(language) = get(kernel, "Language", ".language") {
            let _ = writeln!(
                source,
                "        .md_language \"{language}\", {}",
                get(kernel, "LanguageVersion", ".language_version").unwrap_or("0, 0")
            );
        }
        for (directive, value) in DIRECTIVES
            .iter()
            .filter_map(|(directive, yaml, packed)| Some((directive, get(kernel, yaml, packed)?)))
        {
            let _ = match directive.strip_suffix('"') {
                Some(directive) => writeln!(source, "        {directive} \"{value}\""),
                None => writeln!(source, "        {directive} {value}"),
            };
        }
        source.extend(arguments.iter().map(argument));
        source
    }
}

fn argument(record: &Record) -> String {
    let text = |yaml, packed| get(record, yaml, packed);
    let word = |yaml, packed, words: &'static [Word]| {
        let value = text(yaml, packed)?;
        words.iter().find(|word| [word.yaml, word.packed].contains(&value))?.source.split(' ').next()
    };
    let kind = word("ValueKind", ".value_kind", VALUE_KINDS);
    let type_name = format!("\"{}\"", text("TypeName", ".type_name").unwrap_or(""));
    let access = |kinds: &[&str], yaml, packed| {
        kind.filter(|kind| kinds.contains(kind)).map(|_| word(yaml, packed, ACCESSES).unwrap_or("default"))
    };
    let items = [
        text("Name", ".name").or(Some("")),
        Some(&type_name),
        text("Size", ".size"),
        text("Align", ".offset"),
        kind,
        word("ValueType", ".value_type", VALUE_TYPES),
        text("PointeeAlign", ".pointee_align"),
        word("AddrSpaceQual", ".address_space", ADDRESS_SPACES)
            .filter(|_| matches!(kind, Some("globalbuf" | "dynshptr"))),
        access(&["image", "pipe"], "AccQual", ".access"),
        access(&["globalbuf", "image", "pipe"], "ActualAccQual", ".actual_access"),
    ];
    let qualifiers = QUALIFIERS.iter().filter(|qualifier| text(qualifier.yaml, qualifier.packed).is_some());
    let qualifiers: String = qualifiers.flat_map(|qualifier| [" ", qualifier.source]).collect();
    format!("        .arg {}{qualifiers}\n", items.into_iter().flatten().collect::<Vec<_>>().join(", "))
}
