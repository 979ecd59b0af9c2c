//! Where a configuration's values lie in the 256-byte header of a kernel, and in a 64-byte descriptor.

use crate::abi::{Descriptor, bits};
use crate::clrx::Config;
use crate::clrx::Setting::{self, *};

pub const HEADER_SIZE: usize = 256;

/// Each setting's byte, the lowest bit from there, and the width.
#[rustfmt::skip]
const FIELDS: &[(Setting, u16, u16, u8)] = &[
    (CodeMajor, 0, 0, 32), (CodeMinor, 4, 0, 32),
    (MachineKind, 8, 0, 16), (MachineMajor, 10, 0, 16), (MachineMinor, 12, 0, 16), (MachineStepping, 14, 0, 16),
    (EntryOffset, 16, 0, 64), (PrefetchOffset, 24, 0, 64), (PrefetchSize, 32, 0, 64), (MaxScratch, 40, 0, 64),
    (Rsrc1, 48, 0, 32), (Rsrc2, 52, 0, 32),
    (PrivateSegmentBuffer, 56, 0, 1), (DispatchPtr, 56, 1, 1), (QueuePtr, 56, 2, 1), (KernargPtr, 56, 3, 1),
    (DispatchId, 56, 4, 1), (FlatScratchInit, 56, 5, 1), (PrivateSegmentSize, 56, 6, 1), (GridCounts, 56, 7, 3),
    (Wave32, 56, 10, 1),
    (OrderedAppend, 58, 0, 1), (ElementSize, 58, 1, 2), (Pointer64, 58, 3, 1), (DynamicStack, 58, 4, 1),
    (DebugEnabled, 58, 5, 1), (Xnack, 58, 6, 1),
    (ScratchSize, 60, 0, 32), (LocalSize, 64, 0, 32), (GdsSize, 68, 0, 32), (KernargSize, 72, 0, 64), (Barriers, 80, 0, 32),
    (WaveSgprs, 84, 0, 16), (ItemVgprs, 86, 0, 16),
    (FirstReservedVgpr, 88, 0, 16), (ReservedVgprs, 90, 0, 16), (FirstReservedSgpr, 92, 0, 16), (ReservedSgprs, 94, 0, 16),
    (DebugOffsetSgpr, 96, 0, 16), (DebugBufferSgpr, 98, 0, 16),
    (KernargAlignment, 100, 0, 8), (GroupAlignment, 101, 0, 8), (PrivateAlignment, 102, 0, 8), (WaveSize, 103, 0, 8),
    (CallConvention, 104, 0, 32), (LoaderSymbol, 120, 0, 64),
];

/// The value that a header has for a setting, as a [`Config`] keeps it; `None` if it has no such field.
pub fn header_field(header: &[u8; HEADER_SIZE], setting: Setting) -> Option<u64> {
    let &(_, byte, low, width) = FIELDS.iter().find(|row| row.0 == setting)?;
    Some(bits(byte, low, width).read(header) + u64::from(setting == ElementSize))
}

impl Config {
    pub(super) fn header(&self, control_directive: &[u8]) -> Vec<u8> {
        let mut header = vec![0; HEADER_SIZE];
        for &(setting, byte, low, width) in FIELDS {
            // The smallest element has two bytes.
            let value = self[setting].saturating_sub((setting == ElementSize).into());
            bits(byte, low, width).write(&mut header, value);
        }
        header[HEADER_SIZE - control_directive.len()..].copy_from_slice(control_directive);
        header
    }

    /// The resource words and the user SGPRs lie where they do in `header`.
    pub(super) fn descriptor(&self, header: &[u8]) -> [u8; Descriptor::SIZE] {
        let mut bytes = [0; Descriptor::SIZE];
        for (setting, at) in [(LocalSize, 0), (ScratchSize, 4), (Rsrc3, 44)] {
            bytes[at..at + 4].copy_from_slice(&(self[setting] as u32).to_le_bytes());
        }
        bytes[16..24].copy_from_slice(&header[16..24]);
        bytes[48..58].copy_from_slice(&header[48..58]);
        bytes
    }
}
