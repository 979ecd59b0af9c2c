//! The order in which clrxasm, built with libstdc++, lists symbols: that of a hash table. It means nothing, but it
//! decides bytes of the file.

use std::cmp::Reverse;

use foldhash::HashMap;
use gcnls_asm::clrx::Part;
use gcnls_asm::{Meaning, Name, Program, Relocation, SectionId};

/// The sizes that the table grows through. It grows when it has as many names as buckets.
const SIZES: [usize; 16] =
    [13, 29, 59, 127, 257, 541, 1109, 2357, 5087, 10273, 20753, 42043, 85229, 172_933, 351_061, usize::MAX];

pub(super) struct SymbolOrder(HashMap<Name, usize>);

impl SymbolOrder {
    pub fn new(program: &Program) -> Self {
        let names = program.symbols.iter().map(|symbol| (program.names.text(symbol.name), Some(symbol.name)));
        // The register counts are symbols in gcnls alone.
        let outermost = names.filter(|(text, _)| !text.contains("::") && !text.starts_with(".amdgcn."));
        let mut waiting =
            [(".", None)].into_iter().chain(outermost).map(|(text, name)| (hash(text), name)).peekable();
        let mut table = Vec::new();
        for size in SIZES {
            if waiting.peek().is_some() {
                table.extend(waiting.by_ref().take(size - table.len()));
                table = bucketed(table, size as u64);
            }
        }
        Self(table.into_iter().filter_map(|(_, name)| name).zip(0..).collect())
    }

    /// `None` for a name that is not a symbol of the outermost scope.
    pub fn rank(&self, name: Name) -> Option<usize> {
        self.0.get(&name).copied()
    }
}

/// A section's relocations in the order of the symbols that they name, in which clrxasm resolves them.
pub(super) fn relocations_by_symbol(program: &Program, section: SectionId) -> Vec<&Relocation> {
    let mut relocations: Vec<_> = program.sections[section].relocations.iter().collect();
    let order = SymbolOrder::new(program);
    let scratch = program.binary.section(Part::Scratch, None);
    let is_address = |&name: &Name| {
        program.symbols.last(name).is_some_and(|found| {
            found.is_label
                || matches!(found.meaning, Meaning::Address(place) if Some(place.section) == scratch)
        })
    };
    relocations.sort_by_cached_key(|relocation| {
        let span = relocation.span;
        let tokens =
            program.tokens(span.step).iter().filter(|token| (span.start..span.end).contains(&token.start));
        tokens.filter_map(|token| order.rank(token.name().filter(is_address)?)).max()
    });
    relocations
}

fn hash(text: &str) -> u64 {
    text.bytes().fold(0, |hash, byte| (hash << 8 ^ u64::from(byte)).wrapping_mul(0xbf14_6a3d))
}

/// libstdc++'s order of iteration: the bucket that was first used last comes first, and in it the newest entry.
fn bucketed<T>(entries: Vec<(u64, T)>, buckets: u64) -> Vec<(u64, T)> {
    let mut opened = HashMap::default();
    let mut with_age = |(index, entry): (usize, (u64, T))| {
        (Reverse((*opened.entry(entry.0 % buckets).or_insert(index), index)), entry)
    };
    let mut aged: Vec<_> = entries.into_iter().enumerate().map(&mut with_age).collect();
    aged.sort_unstable_by_key(|(age, _)| *age);
    aged.into_iter().map(|(_, entry)| entry).collect()
}
