//! LLVM's target triples. In LLVM 24 the first part can name a processor, as `amdgpu9.42` does, or a series of them.

use crate::{Processor, Target, TargetError, Version};

/// What the first part of a triple says of the processor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Subarch {
    /// `amdgcn`.
    #[default]
    Legacy,
    /// `amdgpu` alone.
    Any,
    Series(&'static str),
    Processor(&'static Processor),
}

/// The series that a processor belongs to. Those that share their code with no other belong to none.
fn series(processor: &Processor) -> Option<&'static str> {
    let Version { major, minor, stepping } = processor.version;
    Some(match (major, minor, stepping) {
        (8, 1, _) | (9, 0, 8 | 10) => return None,
        (6, ..) => "6",
        (7, ..) => "7",
        (8, ..) => "8",
        (9, 0, _) => "9",
        (9, ..) => "9.4",
        (10, 1, _) => "10.1",
        (10, ..) => "10.3",
        (11, 7, _) => "11.7",
        (11, ..) => "11",
        (12, 5, _) => "12.5",
        (12, ..) => "12",
        _ => return None,
    })
}

impl Subarch {
    /// Whether a word is meant as a triple, or as the first part of one.
    pub fn starts(text: &str) -> bool {
        text.starts_with("amdgcn") || text.starts_with("amdgpu")
    }

    /// Reads the first part of a triple.
    pub fn parse(architecture: &str) -> Result<Subarch, TargetError> {
        let unknown = || TargetError::UnknownArchitecture(architecture.into());
        let number = match architecture {
            "amdgcn" => return Ok(Subarch::Legacy),
            "amdgpu" => return Ok(Subarch::Any),
            "amdgpu10" => "10.1",
            _ => architecture.strip_prefix("amdgpu").ok_or_else(unknown)?,
        };
        if let Some(name) = Processor::ALL.iter().filter_map(series).find(|&name| name == number) {
            return Ok(Subarch::Series(name));
        }
        let (major, rest) = number.split_once('.').ok_or_else(unknown)?;
        // `amdgpu12.50s` stands for gfx1250-strict.
        let rest = rest.strip_suffix('s').map_or(rest.into(), |digits| format!("{digits}-strict"));
        if rest.split('-').next().is_none_or(|digits| digits.len() != 2) {
            return Err(unknown());
        }
        format!("gfx{major}{rest}").parse().map(|target: Target| Subarch::Processor(target.processor))
    }

    /// The processor that is meant where none is named: for a series, its generic target.
    pub fn implied(self) -> Option<&'static Processor> {
        match self {
            Subarch::Legacy | Subarch::Any => None,
            Subarch::Series(name) => {
                Processor::ALL.iter().find(|known| known.is_generic() && series(known) == Some(name))
            }
            Subarch::Processor(processor) => Some(processor),
        }
    }

    /// The target under this triple, unless that rules its processor out.
    pub fn admit(self, target: Target) -> Result<Target, TargetError> {
        let processor = target.processor;
        let meant = match self {
            Subarch::Series(name) if series(processor) != Some(name) => format!("the series amdgpu{name}"),
            Subarch::Processor(named) if named.version != processor.version => named.name.into(),
            _ => return Ok(Target { has_new_triple: self != Subarch::Legacy, ..target }),
        };
        Err(TargetError::OtherProcessor { meant, named: processor.name })
    }

    /// Reads the target id that follows a triple, which may leave out a processor that the triple implies.
    pub fn target(self, id: &str) -> Result<Target, TargetError> {
        let implied = self.implied().filter(|_| id.is_empty() || id.starts_with(':'));
        self.admit(format!("{}{id}", implied.map_or("", |processor| processor.name)).parse()?)
    }
}

impl Target {
    /// The first part of its triple.
    pub fn architecture(&self) -> String {
        let Version { major, minor, stepping } = self.processor.version;
        match series(self.processor).filter(|_| self.processor.is_generic()) {
            _ if !self.has_new_triple => "amdgcn".into(),
            Some(series) => format!("amdgpu{series}"),
            None => format!("amdgpu{major}.{minor}{stepping:x}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(architecture: &str, id: &str) -> Result<String, String> {
        let target = Subarch::parse(architecture).and_then(|subarch| subarch.target(id));
        target.map(|target| target.to_string()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_subarch_names_or_admits_a_processor() {
        for (architecture, id, expected) in [
            ("amdgcn", "gfx1100", "gfx1100"),
            ("amdgpu9.0a", "gfx90a:xnack-", "gfx90a:xnack-"),
            ("amdgpu9.42", ":xnack+", "gfx942:xnack+"),
            ("amdgpu12.01", "", "gfx1201"),
            ("amdgpu9.4", "gfx950", "gfx950"),
            ("amdgpu10.3", "", "gfx10-3-generic"),
            ("amdgpu11", "gfx1151", "gfx1151"),
            ("amdgpu11.7", "gfx1172", "gfx1172"),
        ] {
            assert_eq!(target(architecture, id).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn each_processor_is_implied_by_its_own_architecture() {
        for processor in Processor::ALL {
            let target = Target { has_new_triple: true, ..Target::new(processor) };
            assert_eq!(Subarch::parse(&target.architecture()).unwrap().target(""), Ok(target));
        }
    }

    #[test]
    fn a_contradiction_names_both_sides() {
        for (architecture, id, expected) in [
            ("amdgpu9.42", "gfx90a", "the triple is for gfx942, and the processor is gfx90a"),
            ("amdgpu9", "gfx908", "the triple is for the series amdgpu9, and the processor is gfx908"),
            ("amdgpu13.10", "gfx1310", "gcnls has no tables for gfx1310"),
            ("amdgpu12.50s", "gfx1250-strict", "gcnls has no tables for gfx1250-strict"),
            ("amdgpu942", "gfx942", "`amdgpu942` is not a known architecture"),
        ] {
            let error = target(architecture, id).unwrap_err();
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
