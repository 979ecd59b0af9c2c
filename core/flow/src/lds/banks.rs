//! How each GPU's banks serve each kind of access, and where that is known from.
//!
//! A bank is a dword wide, and dwords lie in the banks in turn. An access runs in phases, each for some of the lanes.

use gcnls_isa::{Addressing, Target, Wave};

use self::Phases::{Crossed8, Crossed16, Runs};
use super::shape::Kind::{self, Read, Write};
use super::shape::Shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Basis {
    /// Others measured this access on this GPU, at this wave size.
    Measured,
    Estimate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Phases {
    /// Each serves this many neighbouring lanes.
    Runs(u8),
    /// Each serves 8 or 16 of 32 lanes, from both halves.
    Crossed8,
    Crossed16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Banking {
    pub banks: u32,
    pub basis: Basis,
    /// It completes "according to".
    pub source: &'static str,
    phases: Phases,
}

struct Row {
    /// The GPU that the source speaks of, and then those of the same design, for which it is an estimate.
    gpus: &'static [&'static str],
    kind: Kind,
    bytes: u8,
    addresses: usize,
    banking: Banking,
}

const fn measured(
    gpus: &'static [&'static str],
    kind: Kind,
    bytes: u8,
    banks: u32,
    phases: Phases,
    source: &'static str,
) -> Row {
    Row {
        gpus,
        kind,
        bytes,
        addresses: 1,
        banking: Banking { banks, basis: Basis::Measured, source, phases },
    }
}

impl Row {
    /// The source gives no data.
    const fn stated(self) -> Row {
        Row { banking: Banking { basis: Basis::Estimate, ..self.banking }, ..self }
    }

    const fn for_two_addresses(self) -> Row {
        Row { addresses: 2, ..self }
    }
}

const CDNA2: &[&str] = &["gfx90a"];
const CDNA3: &[&str] = &["gfx942", "gfx940", "gfx941"];
const CDNA4: &[&str] = &["gfx950"];
const CDNA5: &[&str] = &["gfx1250", "gfx1251"];
const RDNA3: &[&str] = &[
    "gfx1100",
    "gfx1101",
    "gfx1102",
    "gfx1103",
    "gfx1150",
    "gfx1151",
    "gfx1152",
    "gfx1153",
    "gfx1154",
    "gfx1154",
    "gfx11-generic",
];
const RDNA4: &[&str] = &["gfx1201", "gfx1200", "gfx12-generic"];

const PROFILER: &str = "rocprofiler-compute's LDS examples";
const SHARK: &str = "amd-shark-ai's measurements";
const GUIDE: &str = "amd-shark-ai's optimisation guide";
const KITTENS: &str = "HipKittens' measurements";
const TRITON: &str = "Triton's pull request 11365";
const MANUALS: &str = "the ISA manuals' general rule";

const ROWS: &[Row] = &[
    measured(CDNA2, Read, 4, 32, Runs(32), PROFILER),
    measured(CDNA3, Read, 4, 32, Runs(32), SHARK),
    measured(CDNA3, Read, 8, 32, Runs(16), SHARK),
    measured(CDNA3, Read, 16, 32, Crossed8, SHARK),
    measured(CDNA3, Read, 8, 32, Runs(16), GUIDE).for_two_addresses().stated(),
    measured(CDNA3, Write, 16, 32, Runs(8), GUIDE).stated(),
    measured(CDNA4, Read, 4, 64, Runs(64), SHARK),
    measured(CDNA4, Read, 8, 64, Runs(32), SHARK),
    measured(CDNA4, Read, 12, 32, Crossed8, KITTENS),
    measured(CDNA4, Read, 16, 64, Crossed16, SHARK),
    measured(CDNA4, Write, 8, 32, Runs(16), KITTENS),
    measured(RDNA3, Read, 4, 32, Runs(32), SHARK),
    measured(RDNA3, Read, 8, 32, Runs(16), SHARK),
    measured(RDNA3, Read, 16, 32, Crossed8, SHARK),
    measured(RDNA4, Read, 4, 32, Runs(32), SHARK),
    measured(RDNA4, Read, 8, 32, Runs(16), SHARK),
    measured(RDNA4, Read, 12, 32, Runs(8), TRITON).stated(),
    measured(RDNA4, Read, 16, 32, Runs(8), SHARK),
    measured(CDNA5, Read, 4, 64, Runs(32), MANUALS).stated(),
    measured(CDNA5, Write, 4, 64, Runs(32), MANUALS).stated(),
    measured(CDNA5, Read, 12, 64, Runs(8), TRITON).stated(),
    measured(CDNA5, Read, 16, 64, Runs(8), TRITON).stated(),
];

/// The general rule is for 32 banks. Those of gfx950 vary with the instruction, gfx1250 has 64, and the small GPUs here have 16.
const WITHOUT_RULE: &[&str] =
    &["gfx950", "gfx9-4-generic", "gfx1250", "gfx1251", "gfx702", "gfx703", "gfx705", "gfx810"];

impl Banking {
    /// `None` where neither a source nor the general rule tells.
    pub fn of(target: &Target, shape: &Shape) -> Option<Banking> {
        if shape.kind.is_copy() || shape.addressing == Addressing::Transposed {
            return None;
        }
        let gpu = target.processor.name;
        let wanted = (shape.kind, shape.bytes, if shape.addressing == Addressing::Plain { 1 } else { 2 });
        match ROWS
            .iter()
            .find(|row| (row.kind, row.bytes, row.addresses) == wanted && row.gpus.contains(&gpu))
        {
            Some(row) if row.gpus[0] == gpu && target.wave == target.processor.default_wave() => {
                Some(row.banking)
            }
            Some(row) => Some(Banking { basis: Basis::Estimate, ..row.banking }),
            None if WITHOUT_RULE.contains(&gpu) => None,
            None => {
                let phases = Runs((32 / shape.alignment().div_ceil(4)) as u8);
                Some(Banking { banks: 32, basis: Basis::Estimate, source: MANUALS, phases })
            }
        }
    }

    /// The lanes of each phase. An access with two addresses goes through them twice.
    pub fn phases(&self, wave: Wave) -> impl Iterator<Item = u64> + Clone + use<> {
        let (period, masks): (u8, &[u64]) = match self.phases {
            Runs(lanes) => (lanes, &[u64::MAX]),
            Crossed8 => (32, &[0x00f0_000f, 0x000f_00f0, 0xf000_0f00, 0x0f00_f000]),
            Crossed16 => (32, &[0x0ff0_f00f, 0xf00f_0ff0]),
        };
        let starts = (0..wave.lanes()).step_by(period.into());
        starts
            .flat_map(move |start| masks.iter().map(move |mask| (mask & u64::MAX >> (64 - period)) << start))
    }

    pub fn bank(&self, address: u32) -> u32 {
        address / 4 % self.banks
    }
}
