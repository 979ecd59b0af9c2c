//! The synthetic sections, which the loader needs: symbols, hash tables, relocations and the dynamic section.

use std::collections::HashMap;

use gcnls_asm::{Meaning, Name, RelocationKind, RelocationTarget, Symbol};
use object::elf;

use super::reference::{Action, Binding};
use super::{Linked, OutputOffset, POINTER_SIZE, Synthetic, hash, reference};
use crate::elf::{OutputSection, R_AMDGPU_RELATIVE64, RELOCATION_SIZE, SYMBOL_SIZE, relocation};
use crate::symbols::{self, Table};

impl<'a> Linked<'a> {
    /// Those that hold addresses get only their size here, and their contents after the layout.
    pub(super) fn add_synthetic_sections(&mut self) {
        let name = |symbol: &Symbol| self.program.names.text(symbol.name);
        let is_defined =
            |symbol: &Symbol| symbol.meaning != Meaning::Unknown || self.placed.contains_key(&symbol.name);
        self.exported = self.symbols.iter().copied().filter(symbols::is_exported).collect();
        let defined = self.exported.iter().filter(|symbol| is_defined(symbol)).count();
        self.exported
            .sort_by_cached_key(|symbol| is_defined(symbol).then(|| hash::gnu_bucket(name(symbol), defined)));
        let names: Vec<&str> = self.exported.iter().map(name).collect();
        let undefined = names.len() - defined;

        let mut at_load = 0;
        for (_, relocation, action) in self.references() {
            let entry = self.got.len() as u64 * POINTER_SIZE;
            let is_new =
                action == Action::ThroughGot && *self.got.entry(relocation.target).or_insert(entry) == entry;
            if action == Action::AtLoad || is_new {
                let binding = reference::binding(self.program, relocation.target);
                at_load += u64::from(binding != Binding::Absolute);
                self.relative_count += u64::from(binding == Binding::Internal);
            }
        }

        let loaded = |output: OutputSection, more_flags| OutputSection {
            flags: elf::SHF_ALLOC | more_flags,
            ..output
        };
        let zeros = |name, kind, entry_size, count: u64| {
            OutputSection::table(name, kind, entry_size, vec![0; (count * entry_size) as usize])
        };
        let strings = vec![0; names.iter().map(|name| name.len() + 1).sum::<usize>() + 1];
        self.first_synthetic = self.outputs.len();
        self.outputs.extend([
            loaded(
                OutputSection {
                    info: 1,
                    ..zeros(".dynsym", elf::SHT_DYNSYM, SYMBOL_SIZE, names.len() as u64 + 1)
                },
                0,
            ),
            loaded(
                OutputSection::table(
                    ".gnu.hash",
                    elf::SHT_GNU_HASH,
                    0,
                    hash::gnu(undefined as u32 + 1, &names[undefined..]),
                ),
                0,
            ),
            loaded(
                OutputSection {
                    alignment: 4,
                    ..OutputSection::table(".hash", elf::SHT_HASH, 4, hash::system_v(&names))
                },
                0,
            ),
            loaded(OutputSection::table(".dynstr", elf::SHT_STRTAB, 0, strings), 0),
            loaded(zeros(".rela.dyn", elf::SHT_RELA, RELOCATION_SIZE, at_load), 0),
            loaded(
                OutputSection::table(".dynamic", elf::SHT_DYNAMIC, 2 * POINTER_SIZE, Vec::new()),
                elf::SHF_WRITE,
            ),
            loaded(zeros(".got", elf::SHT_PROGBITS, POINTER_SIZE, self.got.len() as u64), elf::SHF_WRITE),
        ]);
        self.synthetic(Synthetic::Dynamic).bytes = self.dynamic_section();
    }

    /// The dynamic relocations that fill in these pointers, each a target and an addend.
    pub(super) fn leave_to_loader(
        &mut self,
        pointers: Vec<(OutputOffset, RelocationTarget, i64)>,
    ) -> Vec<u8> {
        let indexes: HashMap<Name, u32> = self.exported.iter().map(|symbol| symbol.name).zip(1..).collect();
        let mut rows = Vec::new();
        for (location, target, addend) in pointers {
            let address = self.address(location);
            let value = self.value(target).wrapping_add(addend);
            match reference::binding(self.program, target) {
                Binding::Internal => rows.extend(relocation(address, 0, R_AMDGPU_RELATIVE64, value)),
                Binding::Interposable(name) | Binding::External(name) => {
                    rows.extend(relocation(address, indexes[&name], RelocationKind::Abs64 as u32, addend));
                }
                Binding::Absolute => {
                    reference::patch(
                        &mut self.outputs[location.output].bytes[location.offset as usize..],
                        RelocationKind::Abs64,
                        value,
                    );
                }
            }
        }
        rows
    }

    pub(super) fn table<'s>(&self, symbols: impl Iterator<Item = &'s Symbol>) -> Table {
        let mut table = Table::new();
        for symbol in symbols {
            let binding =
                if symbols::is_exported(symbol) { symbols::binding(symbol) } else { elf::STB_LOCAL };
            table.push(self.program.names.text(symbol.name), binding, symbol.attributes, self.locate(symbol));
        }
        table
    }

    pub(super) fn dynamic_section(&self) -> Vec<u8> {
        let output = |synthetic: Synthetic| &self.outputs[self.first_synthetic + synthetic as usize];
        let relocations = output(Synthetic::Relocations);
        let entries = [
            (elf::DT_RELA, relocations.address),
            (elf::DT_RELASZ, relocations.size()),
            (elf::DT_RELAENT, RELOCATION_SIZE),
            (elf::DT_RELACOUNT, self.relative_count),
            (elf::DT_SYMTAB, output(Synthetic::Symbols).address),
            (elf::DT_SYMENT, SYMBOL_SIZE),
            (elf::DT_STRTAB, output(Synthetic::Strings).address),
            (elf::DT_STRSZ, output(Synthetic::Strings).size()),
            (elf::DT_GNU_HASH, output(Synthetic::GnuHash).address),
            (elf::DT_HASH, output(Synthetic::Hash).address),
            (elf::DT_NULL, 0),
        ];
        let is_needed = |&(tag, value): &(u32, u64)| match tag {
            elf::DT_RELA | elf::DT_RELASZ | elf::DT_RELAENT => !relocations.bytes.is_empty(),
            _ => tag != elf::DT_RELACOUNT || value > 0,
        };
        entries
            .into_iter()
            .filter(is_needed)
            .flat_map(|(tag, value)| [tag.into(), value])
            .flat_map(u64::to_le_bytes)
            .collect()
    }
}
