//! The settings that describe a kernel's launch: `workgroup`, `arguments` and `launch-lds`.

use std::fmt;

use gcnls_asm::Program;
use gcnls_flow::Launch;
use gcnls_source::{Files, excerpt};
use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

use super::Settings;
use super::resolve::Resolved;
use super::uses::Uses;
use super::value::Value;

/// No AMD GPU launches a larger work-group.
pub(super) const MOST_WORK_ITEMS: u32 = 1024;
/// Well above the LDS of any GPU.
pub(super) const MOST_LDS_BYTES: u32 = 1 << 20;

fn unsigned(text: &str) -> Option<u32> {
    i64::parse(text).ok()?.try_into().ok()
}

/// The work-items along x, y and z.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Workgroup(pub [u32; 3]);

impl Value for Workgroup {
    /// `256`, `16x16` or `8,8,4`.
    fn parse(text: &str) -> Result<Self, String> {
        let extents = match unsigned(text) {
            Some(only) => Some(vec![only]),
            None if text.contains(',') => {
                text.split(',').map(|extent| unsigned(extent.trim_ascii())).collect()
            }
            None => text.split('x').map(|extent| extent.trim_ascii().parse().ok()).collect(),
        };
        let text = excerpt(text);
        let Some(extents) = extents.filter(|extents| extents.len() <= 3 && !extents.contains(&0)) else {
            return Err(format!(
                "`{text}` is not a work-group's size; give one to three numbers from 1 up, such as 256 or 16x16"
            ));
        };
        match extents.iter().map(|&extent| u128::from(extent)).product::<u128>() {
            count if count > MOST_WORK_ITEMS.into() => Err(format!(
                "a work-group has at most {MOST_WORK_ITEMS} work-items, and `{text}` gives {count}"
            )),
            _ => Ok(Self(std::array::from_fn(|axis| extents.get(axis).copied().unwrap_or(1)))),
        }
    }
}

/// Takes a list of numbers too.
impl<'de> Deserialize<'de> for Workgroup {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WorkgroupVisitor)
    }
}

struct WorkgroupVisitor;

impl<'de> Visitor<'de> for WorkgroupVisitor {
    type Value = Workgroup;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a number, or a list of up to three")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Workgroup, E> {
        Workgroup::parse(text).map_err(E::custom)
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Workgroup, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Workgroup, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Workgroup, A::Error> {
        let mut extents = Vec::new();
        while let Some(extent) = list.next_element::<i64>()? {
            extents.push(extent.to_string());
        }
        self.visit_str(&extents.join(", "))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct LdsBytes(u32);

impl Value for LdsBytes {
    fn parse(text: &str) -> Result<Self, String> {
        let bytes = unsigned(text).filter(|&bytes| bytes <= MOST_LDS_BYTES).map(Self);
        bytes.ok_or_else(|| {
            format!(
                "`{}` is not a size of LDS; give a number of bytes, up to {MOST_LDS_BYTES}",
                excerpt(text)
            )
        })
    }
}

/// Which argument of a kernel a value is for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ArgumentKey {
    Name(String),
    /// In bytes, from the start of the argument segment.
    Offset(u32),
}

impl Value for ArgumentKey {
    /// The metadata allows any text as a name, and shipped kernels have blanks in theirs.
    fn parse(text: &str) -> Result<Self, String> {
        match unsigned(text) {
            Some(offset) => Ok(Self::Offset(offset)),
            None if text.is_empty() => Err("an argument needs its name or its offset".into()),
            None => Ok(Self::Name(text.into())),
        }
    }
}

impl ArgumentKey {
    /// Why the key means no argument of the program's kernels, if it does not.
    pub fn mismatch(&self, program: &Program) -> Option<String> {
        let configured = program.binary.kernels.iter().map(|kernel| &kernel.arguments);
        let lists = program.metadata.iter().map(|kernel| &kernel.arguments).chain(configured);
        let arguments = || lists.clone().flatten();
        match self {
            Self::Name(name) => {
                let names = || arguments().filter_map(|argument| argument.name.as_deref());
                if names().any(|known| known == name) {
                    return None;
                }
                let advice = match names().next() {
                    None => "; no metadata names any, so give its offset in bytes".into(),
                    Some(_) => gcnls_source::nearest(name, names())
                        .map(|right| format!("; did you mean `{right}`?"))
                        .unwrap_or_default(),
                };
                Some(format!("no kernel has an argument named `{}`{advice}", excerpt(name)))
            }
            &Self::Offset(offset) => {
                let all_are_described = lists.clone().count() >= program.kernels.len()
                    && lists.clone().all(|list| !list.is_empty());
                let is_covered = arguments().any(|argument| {
                    u64::from(offset)
                        .checked_sub(argument.offset.value)
                        .is_some_and(|at| at < argument.size.value)
                });
                (all_are_described && !is_covered)
                    .then(|| format!("no kernel has an argument at offset {offset}"))
            }
        }
    }
}

/// An integer, with a negative one in two's complement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct ArgumentValue(u64);

impl Value for ArgumentValue {
    fn parse(text: &str) -> Result<Self, String> {
        let value = i64::parse(text).map(|value| Self(value as u64));
        value.map_err(|_| {
            format!("an argument's value must be a 64-bit integer, and `{}` is not", excerpt(text))
        })
    }
}

/// Reads `M:128,N:64`. The colon leaves `=` to the symbols of a comment.
pub(super) fn parse_arguments(text: &str) -> Result<Vec<(ArgumentKey, ArgumentValue)>, String> {
    let parse = |pair: &str| {
        let (key, value) = pair.rsplit_once(':').ok_or_else(|| {
            format!("write each argument as NAME:VALUE or OFFSET:VALUE; `{}` is not", excerpt(pair))
        })?;
        Ok((ArgumentKey::parse(key.trim_ascii())?, ArgumentValue::parse(value.trim_ascii())?))
    };
    text.split(',').map(parse).collect()
}

impl Settings {
    pub(super) fn add_arguments(&mut self, text: &str) -> Result<(), String> {
        parse_arguments(text).map(|arguments| self.arguments.extend(arguments))
    }
}

impl Resolved {
    /// What the settings say about the launch of this program's kernels.
    pub fn launch(&self, program: &Program, files: &dyn Files) -> Launch {
        let settings = &self.settings;
        let is_no_symbol = |_: &Workgroup| !Uses::new(program, settings, files).contains("workgroup");
        let workgroup = self.workgroup_or_symbol.filter(is_no_symbol).or(settings.workgroup);
        let argument = |(key, value): (&ArgumentKey, &ArgumentValue)| match key {
            ArgumentKey::Name(name) => (name.clone(), value.0),
            ArgumentKey::Offset(offset) => (offset.to_string(), value.0),
        };
        Launch {
            workgroup: workgroup.map(|size| size.0),
            arguments: settings.arguments.iter().map(argument).collect(),
            lds: settings.launch_lds.map(|bytes| bytes.0),
        }
    }
}
