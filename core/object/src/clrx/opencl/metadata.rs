//! The record that describes a kernel and its arguments to the OpenCL runtime.

use foldhash::HashSet;
use gcnls_asm::clrx::Setting::{LocalSize, ScratchSize, UseEnqueue};
use gcnls_asm::clrx::{Access, Binary, ClArgument, ClType, ClrxKernel, Part, Space};
use gcnls_asm::{Code, Diagnostic, Program};

use super::CRIMSON;
use crate::clrx::bytes;
use crate::clrx::container::ByteWriter;

/// From this driver on, the record names the GPU's family.
pub(in crate::clrx) const NAMES_FAMILY: u32 = 223_600;
pub(in crate::clrx) const DUMMY_NAME: &[u8] = b"__OpenCL_dummy_kernel";

/// The number of each argument that is an image or a sampler. Those that state none take the lowest that are free.
pub(super) fn resources(kernel: &ClrxKernel) -> Result<Vec<u32>, Diagnostic> {
    let pool = |argument: &ClArgument| {
        matches!(argument.kind, ClType::Image | ClType::Sampler).then_some(argument.access as u8)
    };
    let mut taken = HashSet::default();
    for argument in &kernel.cl_arguments {
        if let Some(stated @ (_, number)) = pool(argument).zip(argument.resource)
            && !taken.insert(stated)
        {
            return Err(Diagnostic::new(
                Code::Metadata,
                argument.span,
                format!("an earlier argument of this kind has the number {number}"),
            ));
        }
    }
    let numbers = kernel.cl_arguments.iter().map(|argument| match (pool(argument), argument.resource) {
        (Some(pool), None) => {
            (0..argument.resource_count()).find(|&number| taken.insert((pool, number))).ok_or_else(|| {
                let message =
                    format!("a kernel can have only {} arguments of this kind", argument.resource_count());
                Diagnostic::new(Code::Metadata, argument.span, message)
            })
        }
        (_, stated) => Ok(stated.unwrap_or(0)),
    });
    numbers.collect()
}

pub(super) fn write(program: &Program, index: usize) -> Vec<u8> {
    let binary = &program.binary;
    let kernel = &program.binary.kernels[index];
    if !kernel.has_config {
        return bytes(program, Part::Metadata, Some(index)).into();
    }
    let family = match binary.driver_version {
        NAMES_FAMILY.. => format!("GFX{}", binary.gpu.opencl_version()[0]),
        _ => "generic".into(),
    };
    let mut output = header(binary, kernel, index as u64, family.len() as u64);
    let header_size = output.bytes.len() as u64;
    output.text(DUMMY_NAME).text(family.as_bytes());
    if binary.driver_version >= CRIMSON {
        output.text(&kernel.type_hint);
    }
    let entry_size = if binary.is_64bit { 88 } else { 64 };
    let mut offset = 0;
    for (argument, resource) in kernel.cl_arguments.iter().zip(resources(kernel).unwrap_or_default()) {
        output.words(&[entry_size, argument.name.len() as u64, argument.type_name.len() as u64, 0, 0]);
        write_argument(&mut output, binary, argument, resource, offset);
        offset += argument_size(binary, argument).next_multiple_of(16);
    }
    output.zeros(entry_size as usize);
    kernel.cl_arguments.iter().for_each(|argument| _ = output.text(&argument.name).text(&argument.type_name));
    output.words(&[0; 6]);
    let mut sizes = ByteWriter::new(binary.is_64bit);
    sizes.words(&[header_size, output.bytes.len() as u64]);
    output.bytes[..sizes.bytes.len()].copy_from_slice(&sizes.bytes);
    output.bytes
}

/// Its first two words are left for its own size and that of the whole record.
fn header(binary: &Binary, kernel: &ClrxKernel, index: u64, family_length: u64) -> ByteWriter {
    let config = &kernel.config;
    let mut output = ByteWriter::new(binary.is_64bit);
    let enqueues = config.has(UseEnqueue);
    let pipes = kernel.used_pipes() as u64;
    let is_old = !binary.has_inner_binary();
    let needs_memory = is_old && (enqueues || pipes > 0 || config.has(LocalSize) || config.has(ScratchSize));
    let options = u64::from(kernel.required_size[0] != 0) << 2
        | u64::from(binary.is_64bit) << 5
        | u64::from(needs_memory) << 8;
    let private_size = match config[ScratchSize] {
        _ if !is_old => 0,
        0 => 16 * pipes,
        size => size,
    };
    output.words(&[0, 0]).numbers(4, &[3, 1, 0x68, options, (index + 1024) & 0xffff, 0, 8, 1, 1, 2]);
    output.words(&kernel.required_size.map(u64::from)).zeros(if binary.is_64bit { 16 } else { 12 });
    output
        .words(&[DUMMY_NAME.len() as u64, family_length, 0, 0, 0, private_size, 0, 0])
        .numbers(8, &[kernel.cl_arguments.len() as u64]);
    output.zeros(if binary.is_64bit { 40 } else { 16 }).numbers(4, &[enqueues.into(), index]);
    let is_crimson = binary.driver_version >= CRIMSON;
    if !is_old {
        let queue = if pipes == 0 && !enqueues { 0xffff_ffff } else { 0 };
        output.numbers(if is_crimson { output.word_size() } else { 4 }, &[6, queue]);
    }
    if is_crimson {
        output.words(&kernel.size_hint.map(u64::from)).words(&[kernel.type_hint.len() as u64, 0]);
    }
    output
}

/// The runtime's code for a type, the size of its elements, and how many it has.
fn shape(kind: ClType, binary: &Binary) -> (u64, u64, u64) {
    let (code, size, count) = match kind {
        ClType::Signed(size, count) | ClType::Unsigned(size, count) => (6 + size.ilog2(), size.into(), count),
        ClType::Float(size, count) => (9 + size.ilog2(), size.into(), count),
        ClType::Structure(size) => (15, size, 1),
        ClType::Void => (6, 1, 1),
        ClType::Image => (0, 32, 1),
        ClType::Sampler => (0, 16, 1),
        ClType::Counter => (0, 0, 0),
        ClType::Pipe => (7, 16, 1),
        ClType::Queue => (18, 16, 1),
        ClType::Event => (7, 8, 1),
    };
    (code.into(), size.into(), if count == 3 && binary.has_inner_binary() { 4 } else { count.into() })
}

/// The codes in an argument's entry that depend on its type.
#[derive(Default)]
struct ArgumentCodes {
    /// The resource of an image or a sampler, the size of a structure, and otherwise the number of elements.
    number: u64,
    kind: u64,
    /// The alignment, the type and the address space of what a pointer points to.
    pointee: [u64; 3],
    usage: u64,
    class: u64,
}

// The runtime's classes of argument.
pub(in crate::clrx) const SAMPLER: u64 = 1;
pub(in crate::clrx) const IMAGE: u64 = 2;
pub(in crate::clrx) const VALUE: u64 = 4;
pub(in crate::clrx) const POINTER: u64 = 5;
pub(in crate::clrx) const QUEUE: u64 = 7;

// Its address spaces.
pub(in crate::clrx) const LOCAL: u64 = 3;
pub(in crate::clrx) const GLOBAL: u64 = 4;
pub(in crate::clrx) const CONSTANT: u64 = 5;

fn argument_codes(binary: &Binary, argument: &ClArgument, resource: u32) -> ArgumentCodes {
    let (kind, size, count) = shape(argument.kind, binary);
    let usage = if binary.has_inner_binary() { (argument.usage as u64).max(1) } else { 3 };
    let value = ArgumentCodes { number: count, kind, class: VALUE, ..ArgumentCodes::default() };
    let pointer = ArgumentCodes { number: 1, usage, class: POINTER, ..value };
    if let Some(space) = argument.space {
        let space = match space {
            Space::Local => LOCAL,
            Space::Constant => CONSTANT,
            _ => GLOBAL,
        };
        return ArgumentCodes {
            kind: 7,
            pointee: [(size * count).next_power_of_two(), kind, space],
            ..pointer
        };
    }
    match argument.kind {
        ClType::Image => ArgumentCodes {
            number: resource.into(),
            kind: argument.access as u64,
            pointee: [1, 0, 0],
            class: IMAGE,
            ..value
        },
        ClType::Sampler => ArgumentCodes { number: resource.into(), class: SAMPLER, ..value },
        ClType::Structure(_) => ArgumentCodes { number: size, ..value },
        ClType::Pipe => {
            let usage = if argument.usage == Access::None { 1 } else { 3 };
            ArgumentCodes { pointee: [256, 15, GLOBAL], usage, ..pointer }
        }
        ClType::Event => ArgumentCodes { pointee: [4, 18, GLOBAL], ..pointer },
        ClType::Queue => {
            let alignment = if binary.has_inner_binary() { 4 } else { 2 };
            ArgumentCodes { pointee: [alignment, 0, 0], class: QUEUE, ..value }
        }
        ClType::Signed(_, 1) if binary.driver_version >= CRIMSON => ArgumentCodes { kind: kind - 4, ..value },
        _ => value,
    }
}

fn argument_size(binary: &Binary, argument: &ClArgument) -> u64 {
    let (_, size, count) = shape(argument.kind, binary);
    match argument.kind {
        _ if argument.space.is_some() => 8,
        ClType::Structure(_) => size,
        _ => size.max(4) * count,
    }
}

/// Writes what follows the lengths of the names in an argument's entry.
fn write_argument(
    output: &mut ByteWriter,
    binary: &Binary,
    argument: &ClArgument,
    resource: u32,
    offset: u64,
) {
    let codes = argument_codes(binary, argument, resource);
    let is = |kind| argument.space.is_none() && argument.kind == kind;
    output.numbers(4, &[codes.number, (!is(ClType::Sampler)).into(), offset, codes.kind]);
    output.numbers(4, &codes.pointee).numbers(4, &[codes.usage]);
    output.raw(&[argument.is_volatile, argument.is_restrict, is(ClType::Pipe), false].map(u8::from));
    output.numbers(4, &[codes.class]).words(&[argument.is_const.into()]);
}
