//! What the linker does with each relocation.

use gcnls_asm::RelocationKind::{self, *};
use gcnls_asm::{Meaning, Name, Program, Relocation, RelocationTarget, Section};
use object::elf;

use crate::elf::is_loaded;
use crate::symbols;

/// When the value behind a name is known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    /// A number.
    Absolute,
    /// An address in this object: distances are known now, and the address itself once it is loaded.
    Internal,
    /// Defined here, but the loader looks the name up.
    Interposable(Name),
    /// Left to the loader.
    External(Name),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Value,
    Distance,
    /// The distance to a GOT entry, which holds the address.
    ThroughGot,
    /// The loader writes the address.
    AtLoad,
}

/// The section that a name such as `__init_array_end` bounds, and whether it is the end. The linker defines these.
pub fn bound(name: &str) -> Option<(&'static str, bool)> {
    let (array, edge) = name.strip_prefix("__")?.rsplit_once('_')?;
    let section = [".init_array", ".fini_array"].into_iter().find(|section| section[1..] == *array)?;
    matches!(edge, "start" | "end").then_some((section, edge == "end"))
}

pub fn binding(program: &Program, target: RelocationTarget) -> Binding {
    let RelocationTarget::Symbol(name) = target else { return Binding::Internal };
    let symbol = program.symbols.get(name);
    match symbol.meaning {
        Meaning::Unknown if bound(program.names.text(name)).is_some() => Binding::Internal,
        Meaning::Unknown if symbol.attributes.common.is_none() => Binding::External(name),
        Meaning::Absolute(_) => Binding::Absolute,
        _ if symbols::is_exported(&symbol) && symbol.attributes.visibility == elf::STV_DEFAULT => {
            Binding::Interposable(name)
        }
        _ => Binding::Internal,
    }
}

/// Fails with the reason why a loaded object cannot hold the reference.
pub fn action(program: &Program, section: &Section, relocation: &Relocation) -> Result<Action, &'static str> {
    let binding = binding(program, relocation.target);
    let is_external = matches!(binding, Binding::External(_));
    let is_hidden =
        matches!(binding, Binding::External(name) if !symbols::is_exported(&program.symbols.get(name)));
    match relocation.kind {
        Rel16 | Rel32 | Rel32Lo | Rel32Hi | Rel64 if !is_loaded(section.flags) => Ok(Action::Distance),
        _ if !is_loaded(section.flags) => Ok(Action::Value),
        _ if is_hidden => Err(
            "is hidden and not defined here; define it, or link `--format obj` output with its definition",
        ),
        GotPcRel | GotPcRel32Lo | GotPcRel32Hi => Ok(Action::ThroughGot),
        Rel16 | Rel32 | Rel32Lo | Rel32Hi | Rel64 if is_external => {
            Err("is not defined here, so its distance is not known; \
            define it, load its address through `@gotpcrel32@lo` and `@hi`, or link `--format obj` output")
        }
        Rel16 | Rel32 | Rel32Lo | Rel32Hi | Rel64 => Ok(Action::Distance),
        _ if binding == Binding::Absolute => Ok(Action::Value),
        Abs64 if section.flags & elf::SHF_WRITE != 0 => Ok(Action::AtLoad),
        Abs64 => Err(
            "has no address until it is loaded, and this section is read-only; put the pointer in `.data`",
        ),
        Abs32 | Abs32Lo | Abs32Hi => {
            Err("has no address until it is loaded, and the loader writes only 64-bit pointers; \
            add `@rel32@lo` and `@rel32@hi` to the result of `s_getpc_b64`")
        }
    }
}

/// Writes the part of `value` that `kind` asks for. Fails if a branch does not reach that far.
pub fn patch(bytes: &mut [u8], kind: RelocationKind, value: i64) -> bool {
    let value = match kind {
        Rel16 => value.wrapping_sub(4) / 4,
        Abs32Hi | Rel32Hi | GotPcRel32Hi => value >> 32,
        _ => value,
    };
    let size = kind.size().into();
    bytes[..size].copy_from_slice(&value.to_le_bytes()[..size]);
    kind != Rel16 || i16::try_from(value).is_ok()
}
