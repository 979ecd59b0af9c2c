//! The symbols, and the tables through which the loader finds them.

use gcnls_asm::{Descriptor, Program, RelocationKind};
use object::elf::*;

use super::section_numbers;
use crate::clrx::container::{ByteWriter, File, Symbol, symbol_table};
use crate::clrx::globals;

/// Data in the code comes first, then the kernels, then all else.
pub(super) fn exported_symbols(program: &Program, file: &File) -> Vec<Symbol> {
    let binary = &program.binary;
    let numbers = section_numbers(program, file);
    let text = file.index(".text");
    let data = file.index(".rodata");
    let at = |name: String, kind, section: usize, offset: u64| Symbol {
        name,
        binding: STB_GLOBAL,
        kind,
        section,
        value: file.sections[section - 1].offset + offset,
        ..Symbol::default()
    };
    let kernels: foldhash::HashSet<_> = binary.kernels.iter().map(|kernel| kernel.name).collect();
    let in_got: foldhash::HashSet<_> = binary.got.iter().map(|&(name, _)| name).collect();
    let wanted = globals(program).filter(|(symbol, ..)| {
        !kernels.contains(&symbol.name) && (binary.add_symbols || in_got.contains(&symbol.name))
    });
    let (mut symbols, others): (Vec<_>, Vec<_>) = wanted
        .filter_map(|(symbol, section, value)| {
            let name = program.names.text(symbol.name).to_owned();
            let size = symbol.attributes.size;
            let binding = symbol.attributes.binding?;
            let Some(section) = section else {
                return Some(Symbol {
                    name,
                    binding,
                    section: SHN_ABS.into(),
                    value,
                    size,
                    ..Symbol::default()
                });
            };
            let section = *numbers.get(&section)?;
            let kind = if [text, data].contains(&section) { STT_OBJECT } else { STT_NOTYPE };
            Some(Symbol {
                size,
                binding: if section == text { STB_GLOBAL } else { binding },
                ..at(name, kind, section, value)
            })
        })
        .partition(|symbol| symbol.section == text);
    for (index, kernel) in binary.kernels.iter().enumerate() {
        let name = program.names.text(kernel.name);
        let offset = kernel.start.unwrap_or_default().offset.into();
        if kernel.is_function || !binary.has_descriptors {
            symbols.push(at(
                name.into(),
                if kernel.is_function { STT_FUNC } else { gcnls_asm::STT_AMDGPU_HSA_KERNEL },
                text,
                offset,
            ));
        } else {
            let pair = [
                at(name.into(), STT_FUNC, text, offset),
                at(format!("{name}.kd"), STT_OBJECT, data, (index * Descriptor::SIZE) as u64),
            ];
            symbols.extend(pair.map(|symbol| Symbol { visibility: STV_PROTECTED, ..symbol }));
        }
    }
    symbols.extend(others);
    symbols
}

pub(super) fn fill_tables(program: &Program, file: &mut File) {
    let exported = exported_symbols(program, file);
    let section = file.index(".dynamic");
    let value = file.section(".dynamic").offset;
    let marker =
        Symbol { name: "_DYNAMIC".into(), visibility: STV_HIDDEN, section, value, ..Symbol::default() };
    for (table, strings, symbols, locals) in [
        (".dynsym", ".dynstr", &exported, 1),
        (".symtab", ".strtab", &[&[marker], &exported[..]].concat(), 2),
    ] {
        let (entries, names) = symbol_table(symbols, true, true);
        file.section(table).bytes = entries.into();
        file.section(table).first_global = locals;
        file.section(strings).bytes = names.into();
    }
    file.section(".hash").bytes = hash_table(&exported).into();
    let [symbols, strings, hash] = [".dynsym", ".dynstr", ".hash"].map(|name| file.section(name).address);
    let entries = [
        (DT_SYMTAB, symbols),
        (DT_SYMENT, 24),
        (DT_STRTAB, strings),
        (DT_STRSZ, file.section(".dynstr").size()),
        (DT_HASH, hash),
        (DT_NULL, 0),
    ];
    file.section(".dynamic").bytes =
        entries.iter().flat_map(|&(tag, value)| [tag as u64, value]).flat_map(u64::to_le_bytes).collect();
    if !program.binary.got.is_empty() {
        let numbers: foldhash::HashMap<_, _> =
            exported.iter().map(|symbol| symbol.name.as_str()).zip(1..).collect();
        let mut relocations = ByteWriter::new(true);
        for (&(name, _), slot) in program.binary.got.iter().zip((file.section(".got").address..).step_by(8)) {
            relocations.relocation(
                slot,
                numbers.get(program.names.text(name)).copied().unwrap_or(0),
                RelocationKind::Abs64 as u64,
                0,
            );
        }
        file.section(".rela.dyn").bytes = relocations.bytes.into();
    }
}

/// The number of buckets is the one that gives the least sum of itself and the squares of the chains' lengths.
fn hash_table(symbols: &[Symbol]) -> Vec<u8> {
    const MOST_TRIALS: usize = 4000;
    let hashes: Vec<_> = symbols.iter().map(|symbol| hash(symbol.name.as_bytes()) as usize).collect();
    let count = hashes.len() + 1;
    let trials = ((hashes.len() + 1) / 4).max(1)..=2 * (hashes.len() + 1);
    let cost = |&buckets: &usize| {
        let mut lengths = vec![0usize; buckets];
        hashes.iter().for_each(|hash| lengths[hash % buckets] += 1);
        buckets + lengths.iter().map(|length| length * length).sum::<usize>()
    };
    let step = (trials.clone().count() / MOST_TRIALS).max(1);
    let buckets = trials.step_by(step).min_by_key(cost).unwrap_or(1);
    let mut heads = vec![0; buckets];
    let mut chains = vec![0; count];
    for (index, hash) in hashes.iter().enumerate().rev() {
        chains[index + 1] = std::mem::replace(&mut heads[hash % buckets], index + 1);
    }
    [buckets, count]
        .iter()
        .chain(&heads)
        .chain(&chains)
        .flat_map(|&word| (word as u32).to_le_bytes())
        .collect()
}
