//! The text that describes a kernel to the OpenCL runtime: lines that start with `;`, of fields between colons.

use gcnls_asm::Program;
use gcnls_asm::clrx::Setting::{LocalSize, RegionSize};
use gcnls_asm::clrx::{Access, ClArgument, ClType, Shape, Space};

use super::ORDERED_NOTES;
use super::resources::{PlacedArgument, Pool, Resources};

/// Each type of element, its name in the metadata, and its name in source.
pub(in crate::clrx) const ELEMENTS: [(ClType, &str, &str); 10] = [
    (ClType::Signed(1, 1), "i8", "char"),
    (ClType::Signed(2, 1), "i16", "short"),
    (ClType::Signed(4, 1), "i32", "int"),
    (ClType::Signed(8, 1), "i64", "long"),
    (ClType::Unsigned(1, 1), "u8", "uchar"),
    (ClType::Unsigned(2, 1), "u16", "ushort"),
    (ClType::Unsigned(4, 1), "u32", "uint"),
    (ClType::Unsigned(8, 1), "u64", "ulong"),
    (ClType::Float(4, 1), "float", "float"),
    (ClType::Float(8, 1), "double", "double"),
];

/// The name of a type's elements, and the number of them; of a structure, its size.
fn elements(kind: ClType) -> (&'static str, u32) {
    let (element, count) = match kind {
        ClType::Signed(size, count) => (ClType::Signed(size, 1), count),
        ClType::Unsigned(size, count) => (ClType::Unsigned(size, 1), count),
        ClType::Float(size, count) => (ClType::Float(size, 1), count),
        ClType::Structure(size) => return ("struct", size),
        ClType::Sampler => (ClType::Unsigned(4, 1), 1),
        _ => (ClType::Unsigned(1, 1), 1),
    };
    (ELEMENTS.iter().find(|row| row.0 == element).map_or("", |row| row.1), count.into())
}

/// The ids that a kernel's own metadata takes, which no other kernel may get.
pub(super) fn ids_in(metadata: &[u8]) -> Vec<u32> {
    let id = |line: &str| match line.split(':').collect::<Vec<_>>()[..] {
        [";uniqueid", id, ..] | [";function", _, id, ..] => id.parse().ok(),
        _ => None,
    };
    String::from_utf8_lossy(metadata).lines().filter_map(id).collect()
}

fn name(argument: &ClArgument) -> impl std::fmt::Display {
    String::from_utf8_lossy(&argument.name)
}

pub(super) fn write(program: &Program, resources: &Resources, unique_id: u32) -> Vec<u8> {
    let kernel = resources.kernel;
    let symbol = format!("__OpenCL_{}_kernel", program.names.text(kernel.name));
    let mut lines = vec![
        format!("ARGSTART:{symbol}"),
        format!("version:3:1:{}", if resources.driver_version >= ORDERED_NOTES { 111 } else { 104 }),
        format!("device:{}", resources.gpu.name().to_ascii_lowercase()),
        format!("uniqueid:{unique_id}"),
        format!("memory:uavprivate:{}", resources.private_size),
        format!("memory:hwlocal:{}", kernel.config[LocalSize]),
        format!("memory:hwregion:{}", kernel.config[RegionSize]),
    ];
    let [x, y, z] = kernel.required_size;
    lines.extend((x != 0).then(|| format!("cws:{x}:{y}:{z}")));
    for (index, argument) in resources.arguments.iter().enumerate() {
        lines.push(argument_line(argument));
        lines.extend(argument.stated.is_const.then(|| format!("constarg:{index}:{}", name(argument.stated))));
    }
    lines.extend((resources.global_size > 0).then(|| "memory:datareqd".into()));
    lines.push(format!("function:1:{unique_id}"));
    let constant_samplers = kernel.samplers.iter().zip(resources.sampler_arguments().count()..);
    lines.extend(constant_samplers.map(|((value, _), id)| format!("sampler:unknown_{value}:{id}:1:{value}")));
    let sampler_arguments = resources.sampler_arguments().enumerate();
    lines.extend(sampler_arguments.map(|(id, argument)| format!("sampler:{}:{id}:0:0", name(argument))));
    lines.extend(program.binary.is_64bit.then(|| "memory:64bitABI".into()));
    let ids = [
        ("uavid", resources.uav),
        ("printfid", resources.printf),
        ("cbid", resources.constants),
        ("privateid", resources.private),
    ];
    lines.extend(ids.iter().filter_map(|(key, id)| Some(format!("{key}:{}", (*id)?))));

    let mut text = format!(";{}\n", lines.join("\n;")).into_bytes();
    // The name of a type is any string of bytes.
    for (index, argument) in kernel.cl_arguments.iter().enumerate() {
        text.extend([format!(";reflection:{index}:").as_bytes(), &argument.type_name, b"\n"].concat());
    }
    text.extend(format!(";ARGEND:{symbol}\n").bytes());
    text
}

/// The 1 before each offset is the number of the constant buffer that holds the arguments.
fn argument_line(&PlacedArgument { stated, pool, number, offset }: &PlacedArgument) -> String {
    let name = name(stated);
    let (element, count) = elements(stated.kind);
    let Some(space) = stated.space else {
        return match stated.kind {
            ClType::Image => {
                let shape = Shape::NAMES[stated.shape as usize].2;
                let access = if stated.access == Access::Read { "RO" } else { "WO" };
                format!("image:{name}:{shape}:{access}:{number}:1:{offset}")
            }
            ClType::Counter => format!("counter:{name}:32:{number}:1:{offset}"),
            _ => format!("value:{name}:{element}:{count}:1:{offset}"),
        };
    };
    let (element, size) = match (stated.kind, stated.kind.padded_elements()) {
        (ClType::Structure(0), _) => ("opaque", 4),
        (ClType::Structure(size), _) => (element, size.into()),
        (_, (size, count)) => (element, size * count),
    };
    let (memory, number) = match space {
        Space::Local => ("hl", 1),
        Space::Global => ("uav", number),
        Space::Constant if pool == Some(Pool::ConstantBuffer) => ("hc", number),
        Space::Constant => ("c", number),
    };
    let access = if stated.is_const || space == Space::Constant { "RO" } else { "RW" };
    let [volatile, restrict] = [stated.is_volatile, stated.is_restrict].map(u8::from);
    format!("pointer:{name}:{element}:1:1:{offset}:{memory}:{number}:{size}:{access}:{volatile}:{restrict}")
}
