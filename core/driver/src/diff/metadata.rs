//! A build's metadata as a list of keys and values.

use foldhash::HashMap;
use gcnls_asm::{MetadataNode, MetadataValue};
use gcnls_object::Image;
use serde_json::Value;

use super::facts::Facts;

/// The key of the list of kernels and the keys of a kernel's names, from code object version 3 on and in version 2.
const KERNELS: [&str; 2] = ["amdhsa.kernels", "Kernels"];
const NAMES: [&str; 3] = [".symbol", ".name", "Name"];

#[derive(Default)]
pub(super) struct Metadata {
    pub common: Facts,
    /// By the kernel's name.
    pub kernels: HashMap<String, Facts>,
}

impl Metadata {
    /// It is empty for a file that has none.
    pub fn new(file: &[u8]) -> Self {
        let mut metadata = Self::default();
        let roots = Image::read(file, None).map(|image| image.metadata()).unwrap_or_default();
        for (key, node) in roots.iter().flat_map(entries) {
            if !KERNELS.contains(&key) {
                flatten(key.into(), node, &mut metadata.common);
                continue;
            }
            for kernel in node.items() {
                let symbol = NAMES.iter().find_map(|key| kernel.get(key)?.text()).unwrap_or_default();
                let facts =
                    metadata.kernels.entry(symbol.strip_suffix(".kd").unwrap_or(symbol).into()).or_default();
                entries(kernel).for_each(|(key, node)| flatten(key.into(), node, facts));
            }
        }
        metadata
    }
}

fn entries(node: &MetadataNode) -> impl Iterator<Item = (&str, &MetadataNode)> {
    let entries = if let MetadataValue::Map(entries) = &node.value { &entries[..] } else { &[] };
    entries.iter().map(|(key, value)| (key.text().unwrap_or_default(), value))
}

/// Gives names such as `.args[2].offset`. A list of numbers is one value.
fn flatten(path: String, node: &MetadataNode, facts: &mut Facts) {
    match &node.value {
        MetadataValue::Map(_) => entries(node)
            .for_each(|(key, node)| flatten(format!("{path}.{}", key.trim_start_matches('.')), node, facts)),
        MetadataValue::List(items) if items.iter().any(|item| item.unsigned().is_none()) => items
            .iter()
            .enumerate()
            .for_each(|(index, item)| flatten(format!("{path}[{index}]"), item, facts)),
        _ => facts.push((path, serde_json::to_value(node).unwrap_or(Value::Null))),
    }
}
