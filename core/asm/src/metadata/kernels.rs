//! The entries of `amdhsa.kernels`, typed and with their places in the source.

use super::value::{MetadataNode, Value};
use crate::program::{Argument, KernelMetadata, RegisterCounts, Span, Stated};

/// Reads a tree that matches the schema. A kernel with a negative size or count is left out.
pub fn read_kernels<'a>(
    root: &'a MetadataNode,
    span: &'a impl Fn(&MetadataNode) -> Span,
) -> impl Iterator<Item = KernelMetadata> {
    let number = move |map: &MetadataNode, key| {
        map.get(key).and_then(|node| Some(Stated { value: node.unsigned()?, span: span(node) }))
    };
    let text = move |map: &MetadataNode, key| {
        map.get(key).and_then(|node| Some(Stated { value: node.text()?.to_owned(), span: span(node) }))
    };
    let list = |map: &'a MetadataNode, key| map.get(key).map_or(&[][..], MetadataNode::items).iter();
    let argument = move |map: &MetadataNode| {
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
    let product = move |node: &MetadataNode| {
        let value =
            node.items().iter().try_fold(1u64, |product, item| product.checked_mul(item.unsigned()?))?;
        Some(Stated { value, span: span(node) })
    };
    let dimensions = |node: &MetadataNode| match node.items() {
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

/// Adds to each kernel the register counts and the sizes that it does not state.
pub fn fill_in(
    root: &mut MetadataNode,
    has_agprs: bool,
    counts: impl Fn(&str) -> RegisterCounts,
    sizes: impl Fn(&str) -> Option<[u32; 3]>,
) {
    let Value::Map(entries) = &mut root.value else { return };
    let list = entries.iter_mut().find(|(key, _)| key.text() == Some("amdhsa.kernels"));
    let Some((_, MetadataNode { value: Value::List(kernels), .. })) = list else { return };
    for kernel in kernels {
        let Some(MetadataNode { value: Value::Text(symbol), range }) = kernel.get(".symbol").cloned() else {
            continue;
        };
        let name = symbol.strip_suffix(".kd").unwrap_or(&symbol);
        let counts = counts(name);
        let mut rows =
            vec![(".sgpr_count", counts.all_sgprs.into()), (".vgpr_count", counts.all_vgprs.into())];
        rows.extend(has_agprs.then_some((".agpr_count", counts.agprs.into())));
        if let Some([lds, scratch, arguments]) = sizes(name).map(|sizes| sizes.map(u64::from)) {
            // A descriptor with 0 does not say how large the arguments are.
            let arguments = if arguments == 0 { end_of_arguments(kernel) } else { arguments };
            rows.extend([
                (".group_segment_fixed_size", lds),
                (".private_segment_fixed_size", scratch),
                (".kernarg_segment_size", arguments),
            ]);
        }
        let node = |value| MetadataNode { value, range: range.clone() };
        for (key, count) in rows {
            if let (None, Value::Map(fields)) = (kernel.get(key).map(drop), &mut kernel.value) {
                let at = fields.partition_point(|(known, _)| known.text() < Some(key));
                fields.insert(at, (node(Value::Text(key.into())), node(Value::Integer(count.into()))));
            }
        }
    }
}

/// In whole dwords, as clang counts.
fn end_of_arguments(kernel: &MetadataNode) -> u64 {
    let end = |argument: &MetadataNode| {
        let [offset, size] = [".offset", ".size"].map(|key| argument.get(key)?.unsigned());
        offset?.checked_add(size?)?.checked_next_multiple_of(4)
    };
    kernel.get(".args").into_iter().flat_map(MetadataNode::items).filter_map(end).max().unwrap_or(0)
}
