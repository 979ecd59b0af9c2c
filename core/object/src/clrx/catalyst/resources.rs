//! The numbers of a kernel's buffers, images and counters, and where its arguments lie.

use std::ops::Range;

use foldhash::HashSet;
use gcnls_asm::clrx::Setting::{self, *};
use gcnls_asm::clrx::{Access, ClArgument, ClType, ClrxKernel, Gpu, Part, Space};
use gcnls_asm::{Code, Diagnostic, Program};

use super::{ALWAYS_PRINTF, ALWAYS_UAV, CONSTANT_UAVS, Driver, PRIVATE_STRUCTURES};
use crate::clrx::bytes;

/// The resources that are numbered together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Pool {
    /// Unordered access views: buffers in global memory.
    Uav,
    ConstantBuffer,
    ReadImage,
    WriteImage,
    Counter,
}

impl Pool {
    fn of(argument: &ClArgument, driver_version: u32) -> Option<Pool> {
        match (argument.space, argument.kind) {
            (Some(Space::Constant), _) if driver_version < CONSTANT_UAVS => Some(Pool::ConstantBuffer),
            (Some(Space::Constant | Space::Global), _) => Some(Pool::Uav),
            (None, ClType::Image) if argument.access == Access::Read => Some(Pool::ReadImage),
            (None, ClType::Image) => Some(Pool::WriteImage),
            (None, ClType::Counter) => Some(Pool::Counter),
            _ => None,
        }
    }

    /// What it holds, and the numbers that an argument can have.
    fn row(self) -> (&'static str, Range<u64>) {
        match self {
            Pool::Uav => ("buffer", 9..1024),
            Pool::ConstantBuffer => ("constant buffer", 2..160),
            Pool::ReadImage => ("read-only image", 0..128),
            Pool::WriteImage => ("write-only image", 0..8),
            Pool::Counter => ("counter", 0..8),
        }
    }
}

pub(super) struct PlacedArgument<'a> {
    pub stated: &'a ClArgument,
    pub pool: Option<Pool>,
    /// Its number in that pool.
    pub number: u64,
    /// In constant buffer 1, which holds the arguments.
    pub offset: u64,
}

/// A configuration, with the defaults of its driver filled in.
pub(super) struct Resources<'a> {
    pub kernel: &'a ClrxKernel,
    pub gpu: Gpu,
    pub driver_version: u32,
    pub global_size: u64,
    pub private_size: u64,
    /// The UAV of unused buffers, after which the others are numbered.
    pub uav: Option<u64>,
    pub printf: Option<u64>,
    pub constants: Option<u64>,
    pub private: Option<u64>,
    pub arguments: Vec<PlacedArgument<'a>>,
    pub arguments_size: u64,
    pub problems: Vec<Diagnostic>,
}

impl<'a> Resources<'a> {
    pub fn new(program: &Program, driver: &Driver, kernel: &'a ClrxKernel) -> Self {
        let config = &kernel.config;
        let version = driver.version;
        let mut arguments_size = 0;
        let place = |stated| {
            let offset = arguments_size;
            arguments_size += ClArgument::slot_size(stated);
            PlacedArgument { stated, pool: Pool::of(stated, version), number: 0, offset }
        };
        let arguments: Vec<_> = kernel.cl_arguments.iter().map(place).collect();
        let id = |setting, default: Option<u64>| {
            config.get(setting).or(default).filter(|&id| id != Setting::NO_RESOURCE)
        };
        let has_buffers =
            config.has(UsePrintf) || arguments.iter().any(|argument| argument.pool == Some(Pool::Uav));
        let is_old = version < CONSTANT_UAVS;
        let mut resources = Resources {
            kernel,
            gpu: program.binary.gpu,
            driver_version: version,
            global_size: bytes(program, Part::GlobalData, None).len() as u64,
            private_size: config.get(PrivateUavSize).unwrap_or_else(|| private_size(kernel, version)),
            uav: id(
                UavId,
                if is_old { Some(9) } else { (has_buffers || version >= ALWAYS_UAV).then_some(11) },
            ),
            printf: id(
                PrintfId,
                (!is_old && (config.has(UsePrintf) || version >= ALWAYS_PRINTF)).then_some(9),
            ),
            constants: id(ConstantsId, (!is_old).then_some(10)),
            private: id(PrivateId, Some(8)),
            arguments,
            arguments_size,
            problems: crate::clrx::repeated_arguments(kernel).collect(),
        };
        resources.number_arguments();
        resources
    }

    /// Arguments that state no number take the lowest that are left.
    fn number_arguments(&mut self) {
        let mut taken = HashSet::default();
        let mut order: Vec<_> = (0..self.arguments.len()).collect();
        order.sort_by_key(|&index| self.arguments[index].stated.resource.is_none());
        for index in order {
            let PlacedArgument { stated, pool: Some(pool), .. } = self.arguments[index] else { continue };
            match self.number(stated, pool, &mut taken) {
                Ok(number) => self.arguments[index].number = number,
                Err(message) => self.problems.push(Diagnostic::new(Code::Metadata, stated.span, message)),
            }
        }
        // A full pool is one mistake, however many arguments come after.
        self.problems.dedup_by(|later, earlier| later.message == earlier.message);
    }

    fn number(
        &self,
        argument: &ClArgument,
        pool: Pool,
        taken: &mut HashSet<(Pool, u64)>,
    ) -> Result<u64, String> {
        let (what, numbers) = pool.row();
        let stated = argument.resource.map(u64::from);
        let uav = || self.uav.ok_or("this buffer is numbered from the kernel's `.uavid`, which has no value");
        if pool == Pool::Uav && argument.usage == Access::None {
            let uav = uav()?;
            return match stated {
                Some(number) if number != uav => Err(format!(
                    "an unused buffer has the kernel's `.uavid`, which is {uav}, and this states {number}"
                )),
                _ => Ok(uav),
            };
        }
        let Some(number) = stated else {
            let first = match pool {
                Pool::Uav => uav()? + 1,
                Pool::ConstantBuffer => numbers.start + u64::from(self.global_size > 0),
                _ => numbers.start,
            };
            let free = (first..numbers.end).find(|&number| taken.insert((pool, number)));
            return free.ok_or_else(|| format!("no number below {} is left for this {what}", numbers.end));
        };
        if !numbers.contains(&number) {
            return Err(format!(
                "a {what} has a number from {} to {}, and this is {number}",
                numbers.start,
                numbers.end - 1
            ));
        }
        let is_shared = pool == Pool::Uav && stated == self.uav;
        match taken.insert((pool, number)) || is_shared {
            true => Ok(number),
            false => Err(format!("an earlier {what} has the number {number}")),
        }
    }

    pub fn in_pool(&self, pool: Pool) -> impl Iterator<Item = &PlacedArgument<'a>> {
        self.arguments.iter().filter(move |argument| argument.pool == Some(pool))
    }

    pub fn sampler_arguments(&self) -> impl Iterator<Item = &ClArgument> {
        self.kernel.cl_arguments.iter().filter(|argument| argument.kind == ClType::Sampler)
    }
}

/// A kernel that takes a structure or a counter has a copy of its arguments in private memory.
fn private_size(kernel: &ClrxKernel, driver_version: u32) -> u64 {
    let copied_size = |argument: &ClArgument| match (argument.space, argument.kind) {
        (None, ClType::Structure(_)) if driver_version >= PRIVATE_STRUCTURES => argument.slot_size(),
        _ if driver_version >= PRIVATE_STRUCTURES => 0,
        (Some(_), _) => 32,
        (None, kind) => {
            let (size, count) = kind.padded_elements();
            2 * (size * count).next_multiple_of(16)
        }
    };
    let arguments = || kernel.cl_arguments.iter();
    let copies = arguments().any(|argument| {
        argument.space.is_none() && matches!(argument.kind, ClType::Structure(_) | ClType::Counter)
    });
    kernel.config[ScratchSize].max(if copies { arguments().map(copied_size).sum() } else { 0 })
}
