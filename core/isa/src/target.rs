//! A processor together with the modes that code for it is built in.

use std::{fmt, str::FromStr};

use crate::{Family, Feature, Form, Processor, Register, Registers, Traits, Variant};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wave {
    W32,
    W64,
}

impl Wave {
    pub fn from_lanes(lanes: u32) -> Option<Wave> {
        [Wave::W32, Wave::W64].into_iter().find(|wave| wave.lanes() == lanes)
    }

    pub const fn lanes(self) -> u32 {
        self.mask_registers() as u32 * 32
    }

    /// How many SGPRs hold one bit for each lane.
    pub const fn mask_registers(self) -> u8 {
        match self {
            Wave::W32 => 1,
            Wave::W64 => 2,
        }
    }
}

/// Reads and prints as a target id, such as `gfx90a:xnack-`. The last three fields are no part of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub processor: &'static Processor,
    /// `None` stands for "any", and is the only value on a processor without the mode.
    pub xnack: Option<bool>,
    pub sramecc: Option<bool>,
    pub wave: Wave,
    /// Whether GFX12 code names a VGPR's halves. With `None` it may, and is printed so only where it must be.
    pub true16: Option<bool>,
    /// Whether the triple starts with LLVM 24's `amdgpu`. Code is then encoded as that version does.
    pub has_new_triple: bool,
}

/// A stand-in for where no target is known yet. Nothing is built for it.
impl Default for Target {
    fn default() -> Target {
        Target::new(&Processor::ALL[0])
    }
}

impl Target {
    pub fn new(processor: &'static Processor) -> Target {
        Target {
            processor,
            xnack: None,
            sramecc: None,
            wave: processor.default_wave(),
            true16: None,
            has_new_triple: false,
        }
    }

    pub fn family(&self) -> Family {
        self.processor.family
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.processor.features_at(self.wave).has(feature)
    }

    /// Whether XNACK, which runs a memory instruction again after a page fault, is on or may be.
    pub fn may_replay(&self) -> bool {
        self.has(Feature::Xnack) && self.xnack != Some(false)
    }

    /// Whether 16-bit operands can be written as `v0.l` and `v0.h`.
    pub(crate) fn takes_halves(&self) -> bool {
        self.has(Feature::True16) && (!self.has(Feature::OptionalTrue16) || self.true16 != Some(false))
    }

    /// The same for one form. LLVM takes halves in short comparisons even where the setting is off.
    pub(crate) fn takes_halves_in(&self, form: Form) -> bool {
        let is_short_comparison = form.layout().variant == Variant::E32 && form.effects().is(Traits::COMPARE);
        self.takes_halves() || self.has(Feature::True16) && is_short_comparison
    }

    /// Whether they are printed so.
    pub(crate) fn prints_halves(&self) -> bool {
        self.has(Feature::True16) && (!self.has(Feature::OptionalTrue16) || self.true16 == Some(true))
    }

    /// A lane mask that starts at `first`.
    pub fn lane_mask(&self, first: Register) -> Registers {
        first.tuple(self.wave.mask_registers())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TargetError {
    #[error("`{0}` is not a known processor; names run from gfx600 to gfx1251, such as gfx90a")]
    UnknownProcessor(String),
    #[error("gcnls has no tables for {name}; the nearest processors that it supports are {nearest}")]
    Unsupported { name: String, nearest: String },
    #[error(
        "`{0}` is not a known architecture; a triple starts with `amdgcn`, or with one such as `amdgpu9.42`"
    )]
    UnknownArchitecture(String),
    #[error("the triple is for {meant}, and the processor is {named}; make them agree")]
    OtherProcessor { meant: String, named: &'static str },
    #[error("`{0}` is not a target feature; write xnack+, xnack-, sramecc+ or sramecc-")]
    UnknownMode(String),
    #[error("{processor} has no {mode} mode; leave it out of the target")]
    MissingMode { processor: &'static str, mode: String },
    #[error("the target states {0} twice; keep one")]
    RepeatedMode(String),
}

impl TargetError {
    /// A name that is formed like a processor's is taken for one that gcnls lacks, and not for a slip.
    fn no_processor(name: &str) -> TargetError {
        let number = |name: &str| {
            let digits = match name.strip_prefix("gfx")?.strip_suffix("-generic") {
                Some(series) if series.contains('-') => series.replace('-', "") + "0",
                Some(major) => format!("{major}00"),
                None => name["gfx".len()..].trim_end_matches("-strict").into(),
            };
            u32::from_str_radix(&digits, 16).ok().filter(|_| (3..=4).contains(&digits.len()))
        };
        let Some(wanted) = number(name) else { return TargetError::UnknownProcessor(name.into()) };
        let real = Processor::ALL.iter().filter(|gpu| !gpu.is_generic());
        let mut known: Vec<_> = real.filter_map(|gpu| Some((number(gpu.name)?, gpu.name))).collect();
        known.sort_by_key(|&(number, _)| number.abs_diff(wanted));
        known[..2].sort_unstable();
        TargetError::Unsupported { name: name.into(), nearest: format!("{} and {}", known[0].1, known[1].1) }
    }
}

impl FromStr for Target {
    type Err = TargetError;

    fn from_str(id: &str) -> Result<Target, TargetError> {
        let mut parts = id.split(':');
        let name = parts.next().unwrap_or_default();
        let processor = Processor::find(name).ok_or_else(|| TargetError::no_processor(name))?;
        let mut target = Target::new(processor);
        for part in parts {
            let (mode, setting, feature) = match part.strip_suffix(['+', '-']) {
                Some(mode @ "xnack") => (mode, &mut target.xnack, Feature::Xnack),
                Some(mode @ "sramecc") => (mode, &mut target.sramecc, Feature::Sramecc),
                _ => return Err(TargetError::UnknownMode(part.into())),
            };
            if !processor.has(feature) {
                return Err(TargetError::MissingMode { processor: processor.name, mode: mode.into() });
            }
            if setting.replace(part.ends_with('+')).is_some() {
                return Err(TargetError::RepeatedMode(mode.into()));
            }
        }
        Ok(target)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.processor.name)?;
        for (mode, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(on) = setting {
                write!(f, ":{mode}{}", if on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_print_in_canonical_form() {
        let canonical = |id: &str| id.parse::<Target>().unwrap().to_string();
        assert_eq!(canonical("gfx90a:xnack-:sramecc+"), "gfx90a:sramecc+:xnack-");
        assert_eq!(canonical("fiji"), "gfx803");
    }

    #[test]
    fn bad_ids_say_why() {
        let error = |id: &str| id.parse::<Target>().unwrap_err().to_string();
        assert_eq!(
            error("gfx1310"),
            "gcnls has no tables for gfx1310; the nearest processors that it supports are gfx1250 and gfx1251"
        );
        for lacking in ["gfx12-5-generic", "gfx13-generic", "gfx1250-strict"] {
            assert!(error(lacking).ends_with("supports are gfx1250 and gfx1251"), "{lacking}");
        }
        assert!(error("mi300").contains("not a known processor"));
        assert!(error("gfx1030:xnack+").contains("no xnack mode"));
        assert!(error("gfx90a:xnack").contains("write xnack+"));
        assert!(error("gfx90a:xnack+:xnack-").contains("twice"));
    }
}
