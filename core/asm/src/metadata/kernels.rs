//! The entries of `amdhsa.kernels`, typed and with their places in the source.

use super::value::{Node, Value};
use crate::diagnostic::Span;
use crate::variables::RegisterCounts;

/// A value, and where it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stated<T = u64> {
    pub value: T,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelMetadata {
    pub name: Stated<String>,
    /// The name of the descriptor's symbol.
    pub symbol: Stated<String>,
    pub kernarg_segment_size: Stated,
    pub kernarg_segment_align: Stated,
    pub group_segment_fixed_size: Stated,
    pub private_segment_fixed_size: Stated,
    pub wavefront_size: Stated,
    pub sgpr_count: Stated,
    pub vgpr_count: Stated,
    pub agpr_count: Option<Stated>,
    pub max_flat_workgroup_size: Stated,
    /// The product of `.reqd_workgroup_size`.
    pub required_workgroup_size: Option<Stated>,
    /// Its three factors.
    pub required_dimensions: Option<[u64; 3]>,
    pub uses_dynamic_stack: bool,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    pub name: Option<String>,
    pub offset: Stated,
    pub size: Stated,
    /// Its `.value_kind`, such as `global_buffer` or `hidden_none`.
    pub kind: Stated<String>,
    /// Where it says that the kernel only reads what it points at, by `.is_const` or `.actual_access`.
    pub read_only: Option<Span>,
}

/// Reads a tree that matches the schema. A kernel with a negative size or count is left out.
pub(super) fn read<'a>(
    root: &'a Node,
    span: &'a impl Fn(&Node) -> Span,
) -> impl Iterator<Item = KernelMetadata> {
    let number = move |map: &Node, key| {
        map.get(key).and_then(|node| Some(Stated { value: node.unsigned()?, span: span(node) }))
    };
    let text = move |map: &Node, key| {
        map.get(key).and_then(|node| Some(Stated { value: node.text()?.to_owned(), span: span(node) }))
    };
    let list = |map: &'a Node, key| map.get(key).map_or(&[][..], Node::items).iter();
    let argument = move |map: &Node| {
        let is_const = map.get(".is_const").filter(|node| node.value == Value::Bool(true));
        let only_reads = map.get(".actual_access").filter(|node| node.text() == Some("read_only"));
        Some(Argument {
            name: text(map, ".name").map(|name| name.value),
            read_only: is_const.or(only_reads).map(span),
            offset: number(map, ".offset")?,
            size: number(map, ".size")?,
            kind: text(map, ".value_kind")?,
        })
    };
    let product = move |node: &Node| {
        let value =
            node.items().iter().try_fold(1u64, |product, item| product.checked_mul(item.unsigned()?))?;
        Some(Stated { value, span: span(node) })
    };
    let dimensions = |node: &Node| match node.items() {
        [x, y, z] => Some([x.unsigned()?, y.unsigned()?, z.unsigned()?]),
        _ => None,
    };
    list(root, "amdhsa.kernels").filter_map(move |map| {
        Some(KernelMetadata {
            name: text(map, ".name")?,
            symbol: text(map, ".symbol")?,
            kernarg_segment_size: number(map, ".kernarg_segment_size")?,
            kernarg_segment_align: number(map, ".kernarg_segment_align")?,
            group_segment_fixed_size: number(map, ".group_segment_fixed_size")?,
            private_segment_fixed_size: number(map, ".private_segment_fixed_size")?,
            wavefront_size: number(map, ".wavefront_size")?,
            sgpr_count: number(map, ".sgpr_count")?,
            vgpr_count: number(map, ".vgpr_count")?,
            agpr_count: number(map, ".agpr_count"),
            max_flat_workgroup_size: number(map, ".max_flat_workgroup_size")?,
            required_workgroup_size: map.get(".reqd_workgroup_size").and_then(product),
            required_dimensions: map.get(".reqd_workgroup_size").and_then(dimensions),
            uses_dynamic_stack: map
                .get(".uses_dynamic_stack")
                .is_some_and(|node| node.value == Value::Bool(true)),
            arguments: list(map, ".args").map(argument).collect::<Option<_>>()?,
        })
    })
}

/// Adds to each kernel the register counts that it does not state.
pub(super) fn fill_counts(root: &mut Node, has_agprs: bool, counts: impl Fn(&str) -> RegisterCounts) {
    let Value::Map(entries) = &mut root.value else { return };
    let list = entries.iter_mut().find(|(key, _)| key.text() == Some("amdhsa.kernels"));
    let Some((_, Node { value: Value::List(kernels), .. })) = list else { return };
    for kernel in kernels {
        let Some(Node { value: Value::Text(symbol), range }) = kernel.get(".symbol").cloned() else {
            continue;
        };
        let counts = counts(symbol.strip_suffix(".kd").unwrap_or(&symbol));
        let rows = [
            (".sgpr_count", counts.all_sgprs),
            (".vgpr_count", counts.all_vgprs),
            (".agpr_count", counts.agprs),
        ];
        let node = |value| Node { value, range: range.clone() };
        for (key, count) in rows.into_iter().take(2 + usize::from(has_agprs)) {
            if let (None, Value::Map(fields)) = (kernel.get(key).map(drop), &mut kernel.value) {
                let at = fields.partition_point(|(known, _)| known.text() < Some(key));
                fields.insert(at, (node(Value::Text(key.into())), node(Value::Integer(count.into()))));
            }
        }
    }
}
