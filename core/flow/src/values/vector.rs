//! Known numbers that differ within the work-group, as plain arrays.

use super::bounds::Bounds;

/// How many waves the work-group has, and lanes each wave.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub waves: usize,
    pub lanes: usize,
}

impl Shape {
    pub fn items(self) -> usize {
        self.waves * self.lanes
    }

    pub fn all_lanes(self) -> u64 {
        u64::MAX >> (64 - self.lanes)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Vector {
    /// One for each work-item, or one for each wave.
    pub numbers: Vec<u64>,
    /// For each wave, the lanes whose numbers are known. Empty if all are.
    pub known: Vec<u64>,
}

impl Vector {
    pub fn whole(numbers: Vec<u64>) -> Vector {
        Vector { numbers, known: Vec::new() }
    }

    pub fn is_per_wave(&self, shape: Shape) -> bool {
        self.numbers.len() == shape.waves
    }

    pub fn known_in(&self, wave: usize, shape: Shape) -> u64 {
        self.known.get(wave).copied().unwrap_or(shape.all_lanes())
    }

    #[inline]
    pub fn get(&self, wave: usize, lane: usize, shape: Shape) -> Option<u64> {
        let index = if self.is_per_wave(shape) { wave } else { wave * shape.lanes + lane };
        (self.known_in(wave, shape) >> lane & 1 != 0).then(|| self.numbers[index])
    }

    /// Brings a vector that is known whole to the one form in which it is stored: one number for each wave if that
    /// says all, and the least of them 0. Gives what was taken off each number.
    pub fn normalise(&mut self, shape: Shape) -> u64 {
        let is_flat = |wave: &[u64]| wave.iter().all(|&number| number == wave[0]);
        if !self.is_per_wave(shape) && self.numbers.chunks(shape.lanes).all(is_flat) {
            self.numbers = self.numbers.iter().step_by(shape.lanes).copied().collect();
        }
        let least = if self.numbers[0] == 0 { 0 } else { self.numbers.iter().copied().min().unwrap_or(0) };
        if least > 0 {
            self.numbers.iter_mut().for_each(|number| *number -= least);
        }
        least
    }

    /// Of a vector that has been normalised.
    pub fn bounds(&self) -> Bounds {
        let any_set = self.numbers.iter().fold(0, |bits, &number| bits | number);
        let greatest = self.numbers.iter().copied().max().unwrap_or(0);
        Bounds::of_bits(0, any_set).within(0, greatest)
    }
}
