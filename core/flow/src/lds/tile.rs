//! The part of LDS that the tensor data mover copies a tile to or from, as far as its descriptor is known.

use gcnls_isa::{Field, Transfer};

use crate::op::Op;
use crate::values::{Sample, Trace, WaveSet, waves_in};

/// Its rows follow each other in LDS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    /// From the first byte to the last, with the padding between.
    pub bytes: u32,
    /// After so many bytes, a load skips so many.
    interval: u32,
    padding: u32,
}

/// An operand of the descriptor, and the first bit and the width of a field in it.
type DescriptorField = (Field, u16, u16);

const COUNT: DescriptorField = (Field::Base, 0, 2);
const GATHERS: DescriptorField = (Field::Base, 31, 1);
const DATA_SIZE: DescriptorField = (Field::Group1, 16, 2);
const ARRIVES: DescriptorField = (Field::Group1, 18, 1);
const ITERATES: DescriptorField = (Field::Group1, 19, 1);
const PADS: DescriptorField = (Field::Group1, 20, 1);
const PAD_INTERVAL: DescriptorField = (Field::Group1, 22, 3);
const PAD_AMOUNT: DescriptorField = (Field::Group1, 25, 7);
/// A size of 0 leaves that dimension out, and those after it.
const SIZES: [DescriptorField; 5] = [
    (Field::Group1, 112, 16),
    (Field::Group1, 128, 16),
    (Field::Group1, 144, 16),
    (Field::Group2, 112, 16),
    (Field::Group3, 48, 16),
];

impl Tile {
    /// The waves of a sample that copy tiles of one known form, for each such form.
    pub fn groups(op: Op, trace: &Trace, waves: WaveSet, sample: &Sample) -> Vec<(Tile, WaveSet)> {
        let mut groups: Vec<(Tile, WaveSet)> = Vec::new();
        for wave in waves_in(waves) {
            let Some(tile) = Tile::in_wave(op, trace, wave, sample) else { continue };
            match groups.iter_mut().find(|group| group.0 == tile) {
                Some(group) => group.1 |= 1 << wave,
                None => groups.push((tile, 1 << wave)),
            }
        }
        groups
    }

    /// `None` also for a descriptor that is off, that iterates, or whose end an LDS barrier tells in place of the counter.
    fn in_wave(op: Op, trace: &Trace, wave: usize, sample: &Sample) -> Option<Tile> {
        let read = |(operand, low, width): DescriptorField| {
            let Some(group) = op.operand(operand) else { return Some(0) };
            trace.terms.bits_in_wave(
                trace.before(sample, group.first.offset(low / 32)),
                wave,
                low % 32,
                width,
            )
        };
        if read(COUNT)? != 1 || read(ITERATES)? != 0 || read(ARRIVES)? != 0 || read(SIZES[0])? == 0 {
            return None;
        }
        let mut bytes = 1u32 << read(DATA_SIZE)?;
        for &field in &SIZES[..if read(GATHERS)? == 0 { SIZES.len() } else { 2 }] {
            match read(field)? {
                0 => break,
                size => bytes = bytes.checked_mul(size)?,
            }
        }
        if op.transfer() == Some(Transfer::Store) || read(PADS)? == 0 {
            return Some(Tile { bytes, interval: bytes, padding: 0 });
        }
        let interval = 8 << read(PAD_INTERVAL)?;
        let padding = 4 * (read(PAD_AMOUNT)? + 1);
        Some(Tile {
            bytes: ((bytes - 1) / interval).checked_mul(padding)?.checked_add(bytes)?,
            interval,
            padding,
        })
    }

    /// Whether the byte at this distance from its start is data, and not padding.
    pub fn has(&self, distance: u32) -> bool {
        distance % (self.interval + self.padding) < self.interval
    }
}
