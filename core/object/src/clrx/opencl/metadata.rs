//! The record that describes a kernel and its arguments to the OpenCL runtime.

use foldhash::HashSet;
use gcnls_asm::clrx::Setting::{LocalSize, ScratchSize, UseEnqueue};
use gcnls_asm::clrx::{Access, Binary, ClArgument, ClType, ClrxKernel, Part, Space};
use gcnls_asm::{Code, Diagnostic, Program};

use super::CRIMSON;
use crate::clrx::bytes;
use crate::clrx::container::Output;

/// From this driver on, the record names the GPU's family.
const NAMES_FAMILY: u32 = 223_600;
const DUMMY_NAME: &[u8] = b"__OpenCL_dummy_kernel";

/// The number of each argument that is an image or a sampler. Those that state none take the lowest that are free.
pub(super) fn resources(kernel: &ClrxKernel) -> Result<Vec<u32>, Diagnostic> {
    let pool = |argument: &ClArgument| {
        matches!(argument.kind, ClType::Image | ClType::Sampler).then_some(argument.access as u8)
    };
    let (mut taken, mut names) = (HashSet::default(), HashSet::default());
    for argument in &kernel.cl_arguments {
        if !names.insert(&argument.name) {
            return Err(Diagnostic::new(
                Code::Redefinition,
                argument.span,
                "an earlier argument has this name",
            ));
        }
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
    let (binary, kernel) = (&program.binary, &program.binary.kernels[index]);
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
    let (entry_size, mut offset) = (if binary.is_64bit { 88 } else { 64 }, 0);
    for (argument, resource) in kernel.cl_arguments.iter().zip(resources(kernel).unwrap_or_default()) {
        output.words(&[entry_size, argument.name.len() as u64, argument.type_name.len() as u64, 0, 0]);
        offset += describe(&mut output, binary, argument, resource, offset).next_multiple_of(16);
    }
    output.zeros(entry_size as usize);
    kernel.cl_arguments.iter().for_each(|argument| _ = output.text(&argument.name).text(&argument.type_name));
    output.words(&[0; 6]);
    let mut sizes = Output::new(binary.is_64bit);
    sizes.words(&[header_size, output.bytes.len() as u64]);
    output.bytes[..sizes.bytes.len()].copy_from_slice(&sizes.bytes);
    output.bytes
}

/// Its first two words are left for its own size and that of the whole record.
fn header(binary: &Binary, kernel: &ClrxKernel, index: u64, family_length: u64) -> Output {
    let (config, mut output) = (&kernel.config, Output::new(binary.is_64bit));
    let (enqueues, pipes, is_old) =
        (config.has(UseEnqueue), kernel.used_pipes() as u64, !binary.has_inner_binary());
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

/// Writes the rest of an argument's entry, and gives the argument's size.
fn describe(output: &mut Output, binary: &Binary, argument: &ClArgument, resource: u32, offset: u64) -> u64 {
    const GLOBAL: u64 = 4;
    let (code, size, count) = shape(argument.kind, binary);
    let usage = if binary.has_inner_binary() { (argument.usage as u64).max(1) } else { 3 };
    let value_size = size.max(4) * count;
    // The number that tells it apart, its type, its pointee's alignment, type and space, its use, its class and its size.
    let (number, code, pointee, usage, class, size) = match (argument.space, argument.kind) {
        (Some(space), _) => {
            let space = [(Space::Local, 3), (Space::Constant, 5)]
                .iter()
                .find(|row| row.0 == space)
                .map_or(GLOBAL, |row| row.1);
            (1, 7, [(size * count).next_power_of_two(), code, space], usage, 5, 8)
        }
        (_, ClType::Image) => (resource.into(), argument.access as u64, [1, 0, 0], 0, 2, value_size),
        (_, ClType::Sampler) => (resource.into(), code, [0; 3], 0, 1, value_size),
        (_, ClType::Structure(_)) => (size, code, [0; 3], 0, 4, size),
        (_, ClType::Pipe) => {
            (1, code, [256, 15, GLOBAL], if argument.usage == Access::None { 1 } else { 3 }, 5, value_size)
        }
        (_, ClType::Event) => (1, code, [4, 18, GLOBAL], usage, 5, value_size),
        (_, ClType::Queue) => {
            (1, code, [if binary.has_inner_binary() { 4 } else { 2 }, 0, 0], 0, 7, value_size)
        }
        (_, ClType::Signed(_, 1)) if binary.driver_version >= CRIMSON => {
            (1, code - 4, [0; 3], 0, 4, value_size)
        }
        _ => (count, code, [0; 3], 0, 4, value_size),
    };
    let is = |kind| argument.space.is_none() && argument.kind == kind;
    output
        .numbers(4, &[number, (!is(ClType::Sampler)).into(), offset, code])
        .numbers(4, &pointee)
        .numbers(4, &[usage]);
    output.raw(&[argument.is_volatile, argument.is_restrict, is(ClType::Pipe), false].map(u8::from));
    output.numbers(4, &[class]).words(&[argument.is_const.into()]);
    size
}
