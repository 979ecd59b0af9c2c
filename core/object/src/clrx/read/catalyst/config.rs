//! The `.config` that a kernel's metadata and notes seem to come from. Only building it tells whether they do.

use foldhash::{HashMap, HashSet};
use gcnls_asm::clrx::Setting::{self, *};
use gcnls_asm::clrx::{CalNote, ClType, DATA_CLASSES, ProgInfo, Shape, UserData};

use super::Kernel;
use crate::clrx::catalyst::{ELEMENTS, USES_PRINTF};
use crate::clrx::read::cursor::words;
use crate::clrx::read::settings::{resource_lines, statements, unusual};
use crate::clrx::read::text::name_in_source;
use crate::clrx::tree::escaped;

/// The lines of the metadata, each as its fields.
struct Metadata<'a>(Vec<Vec<&'a str>>);

impl<'a> Metadata<'a> {
    /// The other fields of each line that starts with these.
    fn after(&self, key: &[&str]) -> impl Iterator<Item = &[&'a str]> {
        self.0.iter().filter(move |fields| fields.starts_with(key)).map(|fields| &fields[key.len()..])
    }

    fn number(&self, key: &[&str]) -> Option<u64> {
        self.after(key).next()?.first()?.parse().ok()
    }
}

struct Description<'a> {
    kernel: &'a Kernel<'a>,
    metadata: Metadata<'a>,
    /// The words of the note with a bit for each UAV in use.
    uav_mask: Vec<u32>,
}

pub(super) fn lines(kernel: &Kernel) -> Option<Vec<String>> {
    let text = str::from_utf8(kernel.metadata).ok()?;
    let fields = text.lines().map(|line| Some(line.strip_prefix(';')?.split(':').collect()));
    let metadata = Metadata(fields.collect::<Option<_>>()?);
    let description = Description { kernel, metadata, uav_mask: words(note(kernel, CalNote::UavMask)?) };
    Some([description.settings()?, description.user_data()?, description.arguments()?].concat())
}

fn note<'a>(kernel: &Kernel<'a>, wanted: CalNote) -> Option<&'a [u8]> {
    kernel.notes.iter().find(|note| note.0 == wanted as u32).map(|note| note.1)
}

/// The name in source of an element of the metadata, and its size.
fn element(name: &str) -> Option<(&'static str, u64)> {
    let &(kind, _, in_source) = ELEMENTS.iter().find(|row| row.1 == name)?;
    let (ClType::Signed(size, _) | ClType::Unsigned(size, _) | ClType::Float(size, _)) = kind else {
        return None;
    };
    Some((in_source, size.into()))
}

fn vector(element: &str, count: u64) -> String {
    if count == 1 { element.into() } else { format!("{element}{count}") }
}

impl Description<'_> {
    fn info(&self, key: ProgInfo, index: u32) -> Option<u64> {
        key.find(index, note(self.kernel, CalNote::ProgInfo)?).map(u64::from)
    }

    fn uses_uav(&self, number: u64) -> bool {
        self.uav_mask.get((number / 32) as usize).is_some_and(|word| word >> (number % 32) & 1 != 0)
    }

    fn settings(&self) -> Option<Vec<String>> {
        let info = |key| self.info(key, 0);
        let word = |wanted| words(note(self.kernel, wanted)?).first().copied().map(u64::from);
        let memory = |key| self.metadata.number(&["memory", key]);
        let modes = (info(ProgInfo::FloatMode)? & 0xff) << 12 | (info(ProgInfo::IeeeMode)? & 1) << 23;
        let mut lines =
            resource_lines([modes, info(ProgInfo::Rsrc2)?], [info(ProgInfo::Sgprs)?, info(ProgInfo::Vgprs)?]);
        for size in self.metadata.after(&["cws"]) {
            let numbers =
                size.iter().map(|number| number.parse::<u32>().ok().map(|number| number.to_string()));
            lines.push(format!(".cws {}", numbers.collect::<Option<Vec<_>>>()?.join(", ")));
        }
        let uses_constants = self.metadata.number(&["cbid"]).is_some_and(|number| self.uses_uav(number));
        lines.extend(unusual([
            (LocalSize, memory("hwlocal")?),
            (RegionSize, memory("hwregion")?),
            (ScratchSize, 4 * info(ProgInfo::ScratchWords)?),
            (UsePrintf, u64::from(*self.kernel.header.get(16)?) & USES_PRINTF),
            (UseConstants, uses_constants.into()),
            (EarlyExit, word(CalNote::EarlyExit)?),
            (CondOut, word(CalNote::CondOut)?),
        ]));
        let ids = [(UavId, "uavid"), (PrintfId, "printfid"), (ConstantsId, "cbid"), (PrivateId, "privateid")];
        let ids =
            ids.map(|(setting, key)| (setting, self.metadata.number(&[key]).unwrap_or(Setting::NO_RESOURCE)));
        lines.extend(statements([(PrivateUavSize, memory("uavprivate")?)].into_iter().chain(ids)));
        for sampler in self.metadata.after(&["sampler"]) {
            if let [_, _, "1", value] = sampler {
                lines.push(format!(".sampler {:#x}", value.parse::<u32>().ok()?));
            }
        }
        Some(lines)
    }

    fn user_data(&self) -> Option<Vec<String>> {
        let line = |index: u32| {
            let [class, slot, first, count] =
                [0, 1, 2, 3].map(|key| self.info(ProgInfo::UserData, 4 * index + key));
            Some(format!(
                ".userdata {}, {}, {}, {}",
                DATA_CLASSES.get(class? as usize)?,
                slot?,
                first?,
                count?
            ))
        };
        let count = self.info(ProgInfo::UserDataCount, 0).filter(|&count| count <= UserData::MOST as u64)?;
        (0..count as u32).map(line).collect()
    }

    fn arguments(&self) -> Option<Vec<String>> {
        let names = |key, at: usize| -> HashSet<_> {
            self.metadata.after(&[key]).filter_map(|fields| fields.get(at).copied()).collect()
        };
        let (constants, samplers) = (names("constarg", 1), names("sampler", 0));
        let buffers = words(note(self.kernel, CalNote::ConstantBuffers)?);
        let buffer_sizes: HashMap<_, _> =
            buffers.as_chunks().0.iter().map(|&[id, size]| (u64::from(id), size)).collect();
        let mut type_names = self.metadata.after(&["reflection"]);
        let mut written_images = 0..;
        let mut lines = Vec::new();
        for fields in &self.metadata.0 {
            let details = match fields[..] {
                ["value", name, ..] if samplers.contains(name) => "sampler".into(),
                ["value", _, "struct", size, ..] => format!("structure, {}", size.parse::<u32>().ok()?),
                ["value", _, name, count, ..] => vector(element(name)?.0, count.parse().ok()?),
                ["counter", _, _, number, ..] => format!("counter32, {}", number.parse::<u32>().ok()?),
                ["image", _, shape, access, number, ..] => {
                    let shape = Shape::NAMES.iter().find(|row| row.2 == shape)?.1;
                    let number: u32 = number.parse().ok()?;
                    match access {
                        "RO" => format!("{shape}, read_only, {number}"),
                        _ if self.uses_uav(written_images.next()?) => {
                            format!("{shape}, write_only, {number}")
                        }
                        _ => format!("{shape}, write_only, {number}, unused"),
                    }
                }
                ["pointer", name, ..] => self.pointer(fields, constants.contains(name), &buffer_sizes)?,
                _ => continue,
            };
            let name = name_in_source(fields[1].as_bytes()).ok()?;
            let type_name = escaped(type_names.next()?.get(1..)?.join(":").as_bytes());
            lines.push(format!(".arg {name}, \"{type_name}\", {details}"));
        }
        Some(lines)
    }

    /// `buffer_sizes` has those of the constant buffers, in units of 16 bytes.
    fn pointer(&self, fields: &[&str], is_const: bool, buffer_sizes: &HashMap<u64, u32>) -> Option<String> {
        let &[_, _, pointee, _, _, _, memory, number, size, _, volatile, restrict] = fields else {
            return None;
        };
        let (number, size): (u64, u64) = (number.parse().ok()?, size.parse().ok()?);
        let pointee = match pointee {
            "opaque" => "structure*, 0".into(),
            "struct" => format!("structure*, {size}"),
            _ => element(pointee).map(|(name, element_size)| vector(name, size / element_size) + "*")?,
        };
        let qualifiers =
            [(is_const, " const"), (restrict == "1", " restrict"), (volatile == "1", " volatile")];
        let qualifiers: String = qualifiers.iter().filter(|row| row.0).map(|row| row.1).collect();
        let usage = if self.uses_uav(number) { "" } else { ", unused" };
        Some(match memory {
            "hl" if qualifiers.is_empty() => format!("{pointee}, local"),
            "hl" => format!("{pointee}, local,{qualifiers}"),
            "uav" => format!("{pointee}, global,{qualifiers}, {number}{usage}"),
            "c" => format!("{pointee}, constant,{qualifiers}, 0, {number}{usage}"),
            "hc" => format!(
                "{pointee}, constant,{qualifiers}, {}, {number}",
                16 * u64::from(*buffer_sizes.get(&number)?)
            ),
            _ => return None,
        })
    }
}
