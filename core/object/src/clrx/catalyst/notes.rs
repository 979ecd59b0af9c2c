//! The CAL notes that a configuration comes to. Where a number has no name, it is what AMD's compiler writes.

use gcnls_asm::clrx::Setting::{self, *};
use gcnls_asm::clrx::{Access, CalNote, ProgInfo, Shape, Space, UserData};

use super::resources::{PlacedArgument, Pool, Resources};
use super::{CONSTANT_UAVS, ORDERED_NOTES};
use crate::clrx::container::ByteWriter;

pub(super) fn all(resources: &Resources) -> Vec<(u32, Vec<u8>)> {
    let config = &resources.kernel.config;
    let mut inputs: Vec<_> = (0..resources.in_pool(Pool::ReadImage).count() as u64).collect();
    if resources.driver_version < ORDERED_NOTES {
        inputs.reverse();
    }
    let passed = resources.sampler_arguments().count() as u64;
    let samplers = (passed..passed + resources.kernel.samplers.len() as u64).chain(0..passed);
    let mask = uav_mask(resources);
    let notes = [
        (CalNote::Inputs, inputs),
        (CalNote::Outputs, Vec::new()),
        (CalNote::Uavs, uavs(resources).concat()),
        (CalNote::CondOut, vec![config[CondOut]]),
        (CalNote::FloatConstants, Vec::new()),
        (CalNote::IntegerConstants, Vec::new()),
        (CalNote::BooleanConstants, Vec::new()),
        (CalNote::EarlyExit, vec![config[EarlyExit]]),
        (CalNote::GlobalBuffers, Vec::new()),
        (CalNote::ConstantBuffers, constant_buffers(resources).concat()),
        (CalNote::InputSamplers, samplers.flat_map(|sampler| [0, sampler]).collect()),
        (CalNote::ScratchBuffers, vec![config[ScratchSize].div_ceil(4)]),
        (CalNote::PersistentBuffers, Vec::new()),
        (CalNote::ProgInfo, prog_info(resources, &mask).concat()),
        (CalNote::SubConstantBuffers, Vec::new()),
        (CalNote::UavMailboxSize, vec![0]),
        (CalNote::UavMask, mask.into()),
    ];
    let encoded = |(note, words): (CalNote, Vec<u64>)| {
        let mut contents = ByteWriter::new(false);
        contents.words(&words);
        (note as u32, contents.bytes)
    };
    notes.map(encoded).into()
}

/// Each entry starts with the number of a buffer, of a write-only image, or of the buffer that `printf` uses.
fn uavs(resources: &Resources) -> Vec<[u64; 4]> {
    let buffer = |argument: &PlacedArgument| {
        (argument.stated.space == Some(Space::Global)).then_some([argument.number, 4, 0, 5])
    };
    let printf =
        resources.kernel.config.has(UsePrintf).then(|| resources.uav.unwrap_or(Setting::NO_RESOURCE));
    if resources.driver_version >= ORDERED_NOTES {
        let entry = |argument: &PlacedArgument| match argument.pool {
            Some(Pool::WriteImage) => Some([argument.number, 2, 2, 5]),
            _ => buffer(argument),
        };
        return resources.arguments.iter().filter_map(entry).chain(printf.map(|id| [id, 0, 0, 5])).collect();
    }
    let image = |argument: &PlacedArgument| {
        let dimensions = match argument.stated.shape {
            Shape::LineArray | Shape::Buffer => 0,
            Shape::Line => 1,
            Shape::Plane | Shape::PlaneArray => 2,
            Shape::Volume => 3,
        };
        [argument.number, 2, dimensions, 3]
    };
    let images = resources.in_pool(Pool::WriteImage).map(image);
    images
        .chain(printf.map(|id| [id, 4, 0, 5]))
        .chain(resources.arguments.iter().filter_map(buffer))
        .collect()
}

/// The number of each, and for the oldest drivers its size in units of 16 bytes. Buffer 0 describes the grid, and 1 has
/// the arguments.
fn constant_buffers(resources: &Resources) -> Vec<[u64; 2]> {
    const LARGEST: u64 = 4096;
    let arguments =
        resources.arguments.iter().filter(|argument| argument.stated.space == Some(Space::Constant));
    let arguments = arguments.map(|argument| match argument.stated.buffer_size {
        0 => [argument.number, LARGEST],
        size => [argument.number, size.div_ceil(16).into()],
    });
    let has_global = resources.global_size > 0 && resources.driver_version < CONSTANT_UAVS;
    let global = has_global.then(|| [2, resources.global_size.div_ceil(16)]);
    let fixed = [[0, 15], [1, resources.arguments_size / 16]].into_iter();
    match resources.driver_version >= ORDERED_NOTES {
        true => fixed.chain(arguments).chain(global).map(|[number, _]| [number, 0]).collect(),
        false => fixed.chain(global).chain(arguments).rev().collect(),
    }
}

/// A bit for each UAV that the kernel uses, in words of 32. Write-only images have the first ones.
fn uav_mask(resources: &Resources) -> [u64; 32] {
    let config = &resources.kernel.config;
    let is_used = |argument: &PlacedArgument| argument.stated.usage != Access::None;
    let images = (0..).zip(resources.in_pool(Pool::WriteImage)).filter(|(_, image)| is_used(image));
    let buffers = resources.in_pool(Pool::Uav).filter(|buffer| is_used(buffer)).map(|buffer| buffer.number);
    let uses_constants = config.has(UseConstants) && resources.driver_version >= CONSTANT_UAVS;
    let constants = uses_constants.then(|| resources.constants.unwrap_or(Setting::NO_RESOURCE));
    let printf = config.has(UsePrintf).then(|| resources.printf.unwrap_or(9));
    // clrxasm keeps these two in the first word.
    let implicit = constants.into_iter().chain(printf).map(|number| number % 32);
    let mut mask = [0; 32];
    for number in images.map(|(index, _)| index).chain(buffers).chain(implicit) {
        mask[number as usize / 32] |= 1 << (number % 32);
    }
    mask
}

fn prog_info(resources: &Resources, mask: &[u64; 32]) -> Vec<[u64; 2]> {
    let kernel = resources.kernel;
    let config = &kernel.config;
    let stated = &kernel.catalyst.user_data;
    let mut user_data: Vec<_> = stated
        .iter()
        .flat_map(|data| [data.class, data.slot, data.first, data.count])
        .map(u64::from)
        .collect();
    if resources.driver_version < ORDERED_NOTES {
        user_data.resize(4 * UserData::MOST, 0);
    }
    let group_size =
        if kernel.required_size[0] == 0 { [256, 0, 0] } else { kernel.required_size.map(u64::from) };
    // Each row is a key, and the values of it and of the keys after it.
    let rows: [(u64, &[u64]); 18] = [
        (ProgInfo::UserDataCount as u64, &[stated.len() as u64]),
        (ProgInfo::UserData as u64, &user_data),
        (ProgInfo::Vgprs as u64, &[config[Vgprs]]),
        (ProgInfo::Sgprs as u64, &[config[Sgprs]]),
        (ProgInfo::MostSgprs as u64, &[resources.gpu.architecture().most_sgprs() - 2]),
        (ProgInfo::MostVgprs as u64, &[256]),
        (ProgInfo::FloatMode as u64, &[config[FloatMode]]),
        (ProgInfo::IeeeMode as u64, &[config[IeeeMode]]),
        (ProgInfo::ScratchWords as u64, &[config[ScratchSize].div_ceil(4)]),
        (ProgInfo::Rsrc2 as u64, &[config[Rsrc2]]),
        (ProgInfo::GroupSize as u64, &group_size),
        (0x8000_1841, &[0]),
        (0x8000_001f, &mask[..1]),
        (ProgInfo::UavMask as u64, mask),
        (0x8000_000a, &[1]),
        (ProgInfo::WaveSize as u64, &[64]),
        (ProgInfo::MostLds as u64, &[gcnls_asm::clrx::Binary::OLD_LDS_LIMIT]),
        (ProgInfo::Lds as u64, &[(config[Rsrc2] >> 15 & 0x1ff) << 8]),
    ];
    rows.iter().flat_map(|&(first, values)| (first..).zip(values).map(|(key, &value)| [key, value])).collect()
}
