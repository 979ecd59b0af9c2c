//! What metadata must hold, as tables, and the check against them.

use Need::{Default, Dropped, Optional, Required};
use Shape::{Bool, Integer, Integers, List, Map, OneOf, Text, Unsigned};
use gcnls_source::{excerpt, nearest};

use super::Problem;
use super::value::{MetadataNode, Value};

pub(super) enum Shape {
    Text,
    Bool,
    Integer,
    /// An integer of so many bits.
    Unsigned(u32),
    /// A list of exactly so many integers.
    Integers(usize),
    OneOf(&'static [&'static str]),
    List(&'static Shape),
    Map(&'static [(&'static str, Need, Shape)]),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Required,
    Optional,
    /// Optional, and left out of a version 2 note when it has this value; `false` counts as 0.
    Default(i128),
    /// Checked, and always left out of a version 2 note.
    Dropped,
}

/// Version 3 and later. Keys that are not listed pass through unchecked.
pub(super) const MESSAGE_PACK: Shape = Map(&[
    ("amdhsa.version", Required, Integers(2)),
    ("amdhsa.printf", Optional, List(&Text)),
    ("amdhsa.kernels", Required, List(&KERNEL)),
]);

const KERNEL: Shape = Map(&[
    (".name", Required, Text),
    (".symbol", Required, Text),
    (".language", Optional, OneOf(&["OpenCL C", "OpenCL C++", "HCC", "HIP", "OpenMP", "Assembler"])),
    (".language_version", Optional, Integers(2)),
    (".args", Optional, List(&ARGUMENT)),
    (".reqd_workgroup_size", Optional, Integers(3)),
    (".workgroup_size_hint", Optional, Integers(3)),
    (".cluster_dims", Optional, Integers(3)),
    (".vec_type_hint", Optional, Text),
    (".device_enqueue_symbol", Optional, Text),
    (".kernarg_segment_size", Required, Integer),
    (".kernarg_segment_align", Required, Integer),
    (".group_segment_fixed_size", Required, Integer),
    (".private_segment_fixed_size", Required, Integer),
    (".wavefront_size", Required, Integer),
    (".sgpr_count", Required, Integer),
    (".vgpr_count", Required, Integer),
    (".max_flat_workgroup_size", Required, Integer),
    (".sgpr_spill_count", Optional, Integer),
    (".vgpr_spill_count", Optional, Integer),
    (".uses_dynamic_stack", Optional, Bool),
    (".workgroup_processor_mode", Optional, Integer),
    (".uniform_work_group_size", Optional, Integer),
]);

const ARGUMENT: Shape = Map(&[
    (".name", Optional, Text),
    (".type_name", Optional, Text),
    (".size", Required, Integer),
    (".offset", Required, Integer),
    (".value_kind", Required, VALUE_KIND),
    (".pointee_align", Optional, Integer),
    (".address_space", Optional, OneOf(&["private", "global", "constant", "local", "generic", "region"])),
    (".access", Optional, ACCESS),
    (".actual_access", Optional, ACCESS),
    (".is_const", Optional, Bool),
    (".is_restrict", Optional, Bool),
    (".is_volatile", Optional, Bool),
    (".is_pipe", Optional, Bool),
]);

const ACCESS: Shape = OneOf(&["read_only", "write_only", "read_write"]);

#[rustfmt::skip]
const VALUE_KIND: Shape = OneOf(&[
    "by_value", "global_buffer", "dynamic_shared_pointer", "sampler", "image", "pipe", "queue",
    "hidden_block_count_x", "hidden_block_count_y", "hidden_block_count_z",
    "hidden_group_size_x", "hidden_group_size_y", "hidden_group_size_z",
    "hidden_remainder_x", "hidden_remainder_y", "hidden_remainder_z",
    "hidden_global_offset_x", "hidden_global_offset_y", "hidden_global_offset_z",
    "hidden_grid_dims", "hidden_none", "hidden_printf_buffer", "hidden_hostcall_buffer", "hidden_heap_v1",
    "hidden_default_queue", "hidden_completion_action", "hidden_multigrid_sync_arg",
    "hidden_dynamic_lds_size", "hidden_private_base", "hidden_shared_base", "hidden_queue_ptr",
]);

/// Version 2. No other keys exist, and the note lists them in this order.
pub(super) const V2: Shape = Map(&[
    ("Version", Required, List(&Unsigned(32))),
    ("Printf", Optional, List(&Text)),
    ("Kernels", Optional, List(&V2_KERNEL)),
]);

const V2_KERNEL: Shape = Map(&[
    ("Name", Required, Text),
    ("SymbolName", Required, Text),
    ("Language", Optional, Text),
    ("LanguageVersion", Optional, List(&Unsigned(32))),
    ("Attrs", Optional, V2_ATTRIBUTES),
    ("Args", Optional, List(&V2_ARGUMENT)),
    ("CodeProps", Optional, V2_CODE),
    ("DebugProps", Optional, V2_DEBUG),
]);

const V2_ATTRIBUTES: Shape = Map(&[
    ("ReqdWorkGroupSize", Optional, List(&Unsigned(32))),
    ("WorkGroupSizeHint", Optional, List(&Unsigned(32))),
    ("VecTypeHint", Optional, Text),
    ("RuntimeHandle", Optional, Text),
]);

const V2_ARGUMENT: Shape = Map(&[
    ("Name", Optional, Text),
    ("TypeName", Optional, Text),
    ("Size", Required, Unsigned(32)),
    ("Align", Required, Unsigned(32)),
    ("ValueKind", Required, V2_VALUE_KIND),
    ("ValueType", Dropped, V2_VALUE_TYPE),
    ("PointeeAlign", Default(0), Unsigned(32)),
    ("AddrSpaceQual", Optional, OneOf(&["Private", "Global", "Constant", "Local", "Generic", "Region"])),
    ("AccQual", Optional, V2_ACCESS),
    ("ActualAccQual", Optional, V2_ACCESS),
    ("IsConst", Default(0), Bool),
    ("IsRestrict", Default(0), Bool),
    ("IsVolatile", Default(0), Bool),
    ("IsPipe", Default(0), Bool),
]);

const V2_ACCESS: Shape = OneOf(&["Default", "ReadOnly", "WriteOnly", "ReadWrite"]);

const V2_VALUE_TYPE: Shape =
    OneOf(&["Struct", "I8", "U8", "I16", "U16", "F16", "I32", "U32", "F32", "I64", "U64", "F64"]);

#[rustfmt::skip]
const V2_VALUE_KIND: Shape = OneOf(&[
    "ByValue", "GlobalBuffer", "DynamicSharedPointer", "Sampler", "Image", "Pipe", "Queue",
    "HiddenGlobalOffsetX", "HiddenGlobalOffsetY", "HiddenGlobalOffsetZ", "HiddenNone", "HiddenPrintfBuffer",
    "HiddenHostcallBuffer", "HiddenDefaultQueue", "HiddenCompletionAction", "HiddenMultiGridSyncArg",
]);

const V2_CODE: Shape = Map(&[
    ("KernargSegmentSize", Required, Unsigned(64)),
    ("GroupSegmentFixedSize", Required, Unsigned(32)),
    ("PrivateSegmentFixedSize", Required, Unsigned(32)),
    ("KernargSegmentAlign", Required, Unsigned(32)),
    ("WavefrontSize", Required, Unsigned(32)),
    ("NumSGPRs", Default(0), Unsigned(16)),
    ("NumVGPRs", Default(0), Unsigned(16)),
    ("MaxFlatWorkGroupSize", Default(0), Unsigned(32)),
    ("IsDynamicCallStack", Default(0), Bool),
    ("IsXNACKEnabled", Default(0), Bool),
    ("NumSpilledSGPRs", Default(0), Unsigned(16)),
    ("NumSpilledVGPRs", Default(0), Unsigned(16)),
]);

const V2_DEBUG: Shape = Map(&[
    ("DebuggerABIVersion", Optional, List(&Unsigned(32))),
    ("ReservedNumVGPRs", Default(0), Unsigned(16)),
    ("ReservedFirstVGPR", Default(0xffff), Unsigned(16)),
    ("PrivateSegmentBufferSGPR", Default(0xffff), Unsigned(16)),
    ("WavefrontPrivateSegmentOffsetSGPR", Default(0xffff), Unsigned(16)),
]);

/// What may be written under a key, or at the top: the keys of a map, or the values of a choice.
pub fn vocabulary(key: Option<&str>, v2: bool) -> Vocabulary {
    let root = if v2 { &V2 } else { &MESSAGE_PACK };
    match key.map_or(Some(root), |key| root.under(key)).map(Shape::element) {
        Some(Map(keys)) => Vocabulary::Keys(keys.iter().map(|&(key, ..)| key).collect()),
        Some(OneOf(values)) => Vocabulary::Values(values),
        Some(Bool) => Vocabulary::Values(&["true", "false"]),
        _ => Vocabulary::Values(&[]),
    }
}

pub enum Vocabulary {
    Keys(Vec<&'static str>),
    Values(&'static [&'static str]),
}

impl Shape {
    fn element(&self) -> &Shape {
        if let List(element) = self { element } else { self }
    }

    /// The shape of a key's value, at any depth.
    fn under(&self, wanted: &str) -> Option<&Shape> {
        let Map(keys) = self.element() else { return None };
        keys.iter().find_map(|(key, _, shape)| if *key == wanted { Some(shape) } else { shape.under(wanted) })
    }
}

/// Checks a tree against a shape, and gives text the type that the shape asks for.
pub(super) struct Checker<'a> {
    pub source: &'a str,
    /// Whether maps are closed, and are rewritten into the order and the omissions of a version 2 note.
    pub v2: bool,
    pub problems: Vec<Problem>,
}

impl Checker<'_> {
    pub fn check(&mut self, name: &str, node: &mut MetadataNode, shape: &Shape) {
        let written = &self.source[node.range.clone()];
        match (&node.value, shape) {
            (Value::Text(text), Bool | Integer | Unsigned(_)) => node.value = Value::infer_as_before(text),
            // An argument may be called `n` whichever words are booleans.
            (Value::Bool(_), Text)
                if matches!(Value::infer(written), Value::Text(_)) && !written.starts_with(['"', '\'']) =>
            {
                node.value = Value::text(written)
            }
            _ => {}
        }
        match (&mut node.value, shape) {
            (Value::Text(_), Text) | (Value::Bool(_), Bool) | (Value::Integer(_), Integer) => {}
            (&mut Value::Integer(value), &Unsigned(bits)) if value >> bits == 0 => {}
            (Value::Text(text), OneOf(choices)) if choices.contains(&text.as_str()) => {}
            (Value::List(items), &Integers(count)) if items.len() == count => {
                items.iter_mut().for_each(|item| self.check(name, item, &Integer));
            }
            (Value::List(items), List(shape)) => {
                items.iter_mut().for_each(|item| self.check(name, item, shape))
            }
            (Value::Map(_), Map(keys)) => self.map(name, node, keys),
            _ => self.mismatch(name, node, shape),
        }
    }

    fn map(&mut self, name: &str, node: &mut MetadataNode, keys: &[(&str, Need, Shape)]) {
        let required = keys.iter().filter(|row| row.1 == Required).map(|row| row.0);
        let mut missing: Vec<&str> = required.filter(|key| node.get(key).is_none()).collect();
        let Value::Map(entries) = &mut node.value else { return };
        let row = |key: &MetadataNode| keys.iter().position(|row| Some(row.0) == key.text());
        for (key, value) in entries.iter_mut() {
            if let Some(index) = row(key) {
                self.check(keys[index].0, value, &keys[index].2);
                continue;
            }
            if !self.v2 && missing.is_empty() {
                continue;
            }
            let written = &excerpt(&self.source[key.range.clone()]);
            let message = match nearest(written, keys.iter().map(|row| row.0)) {
                Some(meant) if self.v2 || missing.contains(&meant) => {
                    missing.retain(|&key| key != meant);
                    format!("`{written}` is not a key of {name}; did you mean `{meant}`?")
                }
                None if self.v2 => format!("`{written}` is not a key of {name}"),
                _ => continue,
            };
            self.problems.push(Problem::new(key.range.clone(), message));
        }
        if !missing.is_empty() {
            let message = format!("this entry of {name} needs `{}`", missing.join("`, `"));
            self.problems.push(Problem::new(node.range.clone(), message));
        }
        if self.v2 {
            entries.sort_by_key(|(key, _)| row(key));
            entries.retain(|(key, value)| row(key).is_some_and(|index| !is_omitted(value, &keys[index])));
        }
    }

    fn mismatch(&mut self, name: &str, node: &MetadataNode, shape: &Shape) {
        let written = &excerpt(&self.source[node.range.clone()]);
        let found = match &node.value {
            Value::List(items) if items.is_empty() => "is empty".to_owned(),
            Value::List(items) => format!("is a list of {}", items.len()),
            Value::Map(_) => "is a map".to_owned(),
            _ => format!("is `{written}`"),
        };
        let wanted = match (shape, &node.value) {
            (Text, Value::List(_) | Value::Map(_)) => "text".to_owned(),
            (Text, _) => format!("text; write `!str {written}`"),
            (Bool, _) => "`true` or `false`".to_owned(),
            (Integer | Unsigned(_), Value::Text(_)) => "a number: symbols are not evaluated in metadata, \
                but a macro's argument, `%symbol` under `.altmacro`, is"
                .to_owned(),
            (Integer, _) => "an integer".to_owned(),
            (Unsigned(bits), _) => format!("an integer from 0 to {}", (1u128 << bits) - 1),
            (Integers(count), _) => format!("a list of {count} integers"),
            (OneOf(choices), _) => match nearest(written, choices.iter().copied()) {
                Some(meant) => format!("a known name; did you mean `{meant}`?"),
                None => format!("one of `{}`", choices.join("`, `")),
            },
            (List(_), _) => "a list".to_owned(),
            (Map(_), _) => "a map of `key: value` lines".to_owned(),
        };
        self.problems.push(Problem::new(node.range.clone(), format!("{name} {found}, and must be {wanted}")));
    }
}

fn is_omitted(node: &MetadataNode, &(key, need, _): &(&str, Need, Shape)) -> bool {
    match (need, &node.value) {
        (Required, _) => false,
        (Dropped, _) => true,
        (Default(default), &Value::Integer(value)) => value == default,
        (_, Value::Bool(value)) => !value,
        (_, Value::Text(text)) => text.is_empty(),
        (_, Value::List(items)) => items.is_empty(),
        // Debugger properties mean nothing without the version of the ABI that they follow.
        (_, Value::Map(_)) if key == "DebugProps" => node.get("DebuggerABIVersion").is_none(),
        (_, value) => *value == Value::Map(Vec::new()),
    }
}
