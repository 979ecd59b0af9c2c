//! The configuration that a kernel's setup and metadata seem to come from. Only building it tells whether they do.

use gcnls_asm::clrx::Setting::*;

use super::{Binary, Kernel};
use crate::ReadError;
use crate::clrx::opencl::CRIMSON;
use crate::clrx::opencl::metadata::{CONSTANT, IMAGE, LOCAL, POINTER, QUEUE, SAMPLER};
use crate::clrx::read::cursor::Cursor;
use crate::clrx::read::settings::{self, Header, field, unusual};
use crate::clrx::read::text::{block, name_in_source};
use crate::clrx::tree::escaped;

pub(super) fn source(binary: &Binary, kernel: &Kernel, is_hsa: bool) -> Option<String> {
    let header: &Header = kernel.setup.try_into().ok()?;
    let metadata = Metadata::read(binary, kernel.metadata).ok()?;
    let mut lines = match is_hsa {
        true => settings::header_lines(header, [field(header, WaveSgprs), field(header, ItemVgprs)], false),
        false => config_lines(header, metadata.enqueues),
    };
    for (directive, [x, y, z]) in
        [(".cws", metadata.required_size), (".work_group_size_hint", metadata.size_hint)]
    {
        lines.extend((x != 0).then(|| format!("{directive} {x}, {y}, {z}")));
    }
    if !metadata.type_hint.is_empty() {
        lines.push(format!(".vectypehint {}", name_in_source(metadata.type_hint).ok()?));
    }
    for argument in &metadata.arguments {
        let name = name_in_source(argument.name).ok()?;
        let details = argument.details(binary.driver_version >= CRIMSON)?;
        lines.push(format!(".arg {name}, \"{}\", {details}", escaped(argument.type_name)));
    }
    lines.extend(kernel.samplers.iter().map(|sampler| format!(".sampler {sampler}")));
    Some(match is_hsa {
        true => block(".hsaconfig", lines) + &settings::control_directive(header),
        false => block(".config", lines),
    })
}

fn config_lines(header: &Header, enqueues: bool) -> Vec<String> {
    let field = |setting| field(header, setting);
    let mut lines =
        settings::resource_lines([field(Rsrc1), field(Rsrc2)], [field(FirstReservedSgpr), field(ItemVgprs)]);
    lines.extend(unusual([
        (LocalSize, field(LocalSize)),
        (GdsSize, field(GdsSize)),
        (ScratchSize, field(ScratchSize)),
        (UseArguments, field(KernargPtr)),
        (UseSetup, field(DispatchPtr)),
        (UseEnqueue, enqueues.into()),
        (UseGeneric, field(QueuePtr)),
    ]));
    lines
}

#[derive(Default)]
struct Metadata<'a> {
    required_size: [u64; 3],
    size_hint: [u64; 3],
    type_hint: &'a [u8],
    enqueues: bool,
    arguments: Vec<Argument<'a>>,
}

impl<'a> Metadata<'a> {
    /// `opencl::metadata::write` shows what is passed over.
    fn read(binary: &Binary, bytes: &'a [u8]) -> Result<Self, ReadError> {
        let (word, gaps) = if binary.is_64bit { (8, [16, 40]) } else { (4, [12, 16]) };
        let mut metadata = Metadata::default();
        let mut header = Cursor::new(bytes, "a kernel's metadata");
        let [header_size, _] = header.numbers(word)?;
        header.bytes(40)?;
        metadata.required_size = header.numbers(word)?;
        header.bytes(gaps[0])?;
        let [name_length, family_length, ..] = header.numbers::<8>(word)?;
        let [count] = header.numbers(8)?;
        header.bytes(gaps[1])?;
        metadata.enqueues = header.numbers::<2>(4)?[0] != 0;

        let mut rest = Cursor::new(bytes, header.inside);
        rest.bytes(header_size)?;
        string(&mut rest, name_length)?;
        string(&mut rest, family_length)?;
        if binary.driver_version >= CRIMSON {
            let [_, _, x, y, z, hint_length] = header.numbers(word)?;
            metadata.size_hint = [x, y, z];
            metadata.type_hint = string(&mut rest, hint_length)?;
        }
        let entry_size = 6 * word + 40;
        let mut entries =
            Cursor::new(rest.bytes(count.saturating_add(1).saturating_mul(entry_size))?, rest.inside);
        let argument = |_| Argument::read(&mut entries, &mut rest, word);
        metadata.arguments = (0..count).map(argument).collect::<Result<_, _>>()?;
        Ok(metadata)
    }
}

/// Reads the zero after it too.
fn string<'a>(cursor: &mut Cursor<'a>, length: u64) -> Result<&'a [u8], ReadError> {
    let string = cursor.bytes(length)?;
    cursor.bytes(1).map(|_| string)
}

/// The fields are those of `ArgumentCodes` in the writer.
struct Argument<'a> {
    name: &'a [u8],
    type_name: &'a [u8],
    number: u64,
    kind: u64,
    pointee: [u64; 3],
    usage: u64,
    class: u64,
    is_pipe: bool,
    qualifiers: String,
}

impl<'a> Argument<'a> {
    fn read(entries: &mut Cursor, names: &mut Cursor<'a>, word: u64) -> Result<Self, ReadError> {
        let [_, name_length, type_length, _, _] = entries.numbers(word)?;
        let [number, _, _, kind] = entries.numbers(4)?;
        let (pointee, [usage]) = (entries.numbers(4)?, entries.numbers(4)?);
        let [volatile, restrict, pipe, _] = entries.numbers(1)?;
        let ([class], [constant]) = (entries.numbers(4)?, entries.numbers(word)?);
        let qualifiers = [(constant, " const"), (restrict, " restrict"), (volatile, " volatile")];
        let qualifiers = qualifiers.iter().filter(|row| row.0 != 0).map(|row| row.1).collect();
        let (name, type_name) = (string(names, name_length)?, string(names, type_length)?);
        Ok(Argument { name, type_name, number, kind, pointee, usage, class, is_pipe: pipe != 0, qualifiers })
    }

    /// What follows the name of its type in `.arg`.
    fn details(&self, is_crimson: bool) -> Option<String> {
        const STRUCTURE: u64 = 15;
        const EVENT: u64 = 18;
        let Argument { number, kind, pointee: [alignment, pointee, space], ref qualifiers, .. } = *self;
        let is_unsigned = self.type_name.starts_with(b"u");
        let vector = |name: String, count| if count == 1 { name } else { format!("{name}{count}") };
        let usage = ["", ", rdonly", ", wronly", ""].get(self.usage as usize)?;
        Some(match self.class {
            SAMPLER => format!("sampler, {number}"),
            IMAGE => format!(
                "image, {}, {number}",
                ["read_only", "write_only", "read_write"].get(kind.checked_sub(1)? as usize)?
            ),
            QUEUE => "queue".into(),
            POINTER if self.is_pipe => if self.usage == 1 { "pipe, unused" } else { "pipe" }.into(),
            POINTER if pointee == EVENT => format!("clkevent{usage}"),
            POINTER => {
                let pointee = match pointee {
                    STRUCTURE => format!("structure*, {alignment}"),
                    _ => element(pointee, is_unsigned)
                        .map(|(name, size)| vector(name, alignment / size) + "*")?,
                };
                let space = match space {
                    LOCAL => "local",
                    CONSTANT => "constant",
                    _ => "global",
                };
                format!("{pointee}, {space},{qualifiers}{usage}").trim_end_matches(',').into()
            }
            _ if kind == STRUCTURE => format!("structure, {number}"),
            // From Crimson on, a signed scalar has a code of its own.
            _ if kind < 6 => element(kind + 4, false)?.0,
            _ => vector(element(kind, is_unsigned || is_crimson && number == 1)?.0, number),
        })
    }
}

/// The name of a type of number, and its size. The runtime's codes have no sign, so the type's own name gives it.
fn element(code: u64, is_unsigned: bool) -> Option<(String, u64)> {
    let sign = if is_unsigned { "u" } else { "" };
    match code {
        6..=9 => {
            Some((format!("{sign}{}", ["char", "short", "int", "long"][code as usize - 6]), 1 << (code - 6)))
        }
        11 => Some(("float".into(), 4)),
        12 => Some(("double".into(), 8)),
        _ => None,
    }
}
