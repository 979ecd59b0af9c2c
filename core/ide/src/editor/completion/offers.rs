//! What this target has and this place takes.

use std::path::PathBuf;

use gcnls_asm::{Header, KernelField, Kind, Meaning, Vocabulary, vocabulary};
use gcnls_isa::{Accepts, Bank, Mnemonic, Registers, Synopsis};
use gcnls_source::{EntryKind, Files};

use super::CompletionKind::{self, *};
use crate::editor::Editor;
use crate::editor::cursor::Cursor;
use crate::editor::layout::BlockKind;
use crate::editor::line::{Word, is_name, last_part, nesting};

/// A candidate, before the work of describing it.
pub(super) type Offer = (CompletionKind, String);

fn offers<'a>(kind: CompletionKind, labels: impl IntoIterator<Item = &'a str>) -> Vec<Offer> {
    labels.into_iter().map(|label| (kind, label.to_owned())).collect()
}

impl Editor<'_> {
    pub(super) fn offers(&self, cursor: &mut Cursor, files: &dyn Files) -> Vec<Offer> {
        let line = cursor.line;
        if cursor.follows(Kind::Backslash) {
            let parameters = line.macros_around().flat_map(|(_, around)| &around.parameters);
            return offers(Parameter, parameters.map(|parameter| self.program.names.text(parameter.name)));
        }
        let starts_statement = cursor.starts_statement();
        match line.block().map(|block| (block.kind, block.first)) {
            Some((BlockKind::Metadata, first)) => metadata(cursor, first),
            Some((BlockKind::Descriptor, _)) if starts_statement => {
                let fields =
                    KernelField::ALL.iter().filter(|field| field.exists_on(self.program.target.processor));
                offers(Field, fields.map(|field| field.directive()).chain([".end_amdhsa_kernel"]))
            }
            Some((BlockKind::Header, _)) if starts_statement => offers(Field, Header::names()),
            _ if starts_statement => self.heads(),
            _ if cursor.typed_text().starts_with('"') => {
                paths(cursor, self.analysis.include_folders(), files)
            }
            // A slash asks for completions because of paths. Here it divides, or starts a comment.
            _ if cursor.typed.is_empty() && cursor.follows(Kind::Slash) => Vec::new(),
            _ => self.operands(cursor),
        }
    }

    fn heads(&self) -> Vec<Offer> {
        let mnemonics = Mnemonic::all().filter(|mnemonic| mnemonic.exists_on(self.program.target.processor));
        let macros = self.macro_names.iter().map(|&name| self.program.names.text(name));
        let kinds = [
            offers(Instruction, mnemonics.map(Mnemonic::name)),
            offers(Macro, macros),
            offers(Directive, self.program.dialect().directives()),
        ];
        kinds.concat()
    }

    fn operands(&self, cursor: &Cursor) -> Vec<Offer> {
        if let Some(keywords) = cursor.previous().and_then(Word::keywords_after) {
            return offers(Value, keywords);
        }
        let mnemonic =
            cursor.head().filter(|&head| !self.is_call(head)).and_then(|head| Mnemonic::find(head.text()));
        let forms = mnemonic.map(|mnemonic| mnemonic.synopses(&self.program.target)).unwrap_or_default();
        let Some(before) = cursor.previous().filter(|_| !forms.is_empty()) else {
            return [self.symbols(Symbol), self.symbols(Label)].concat();
        };
        let starts_operand = before.token.kind == Kind::Comma || Some(before) == cursor.head();
        let follows_value = matches!(
            before.token.kind,
            Kind::Name | Kind::Integer | Kind::Float | Kind::RightBracket | Kind::RightParen
        );
        // A wait's counters need no commas between them, and may have them.
        let place = |form: &Synopsis| match form.operands.as_slice() {
            [only] if only.keywords.len() > 1 => 0,
            _ => cursor.operand(),
        };
        let operands: Vec<_> = forms.iter().filter_map(|form| form.operands.get(place(form))).collect();
        if before.depth() + nesting(before.token.kind) > 0 || !starts_operand && !follows_value {
            let arguments = operands.iter().flat_map(|operand| operand.arguments.iter().copied());
            return [offers(Value, arguments), self.symbols(Symbol)].concat();
        }
        let mut found =
            offers(Modifier, operands.iter().flat_map(|operand| &operand.keywords).map(String::as_str));
        if starts_operand && !operands.is_empty() {
            let accepts = operands.iter().map(|operand| operand.accepts).collect();
            found.extend(self.of_kind(accepts, operands[0].width));
        } else {
            found.extend(offers(Modifier, forms.iter().flat_map(|form| &form.modifiers).map(String::as_str)));
        }
        found
    }

    /// What can start an operand of so many registers.
    fn of_kind(&self, accepts: Accepts, width: Option<u8>) -> Vec<Offer> {
        const STARTS: [(Accepts, &[&str]); 5] = [
            (Accepts::VGPR, &["v["]),
            (Accepts::AGPR, &["a["]),
            (Accepts::SGPR, &["s[", "vcc", "vcc_lo", "vcc_hi", "exec", "exec_lo", "exec_hi", "m0"]),
            (Accepts::VCC, &["vcc", "vcc_lo"]),
            (Accepts::OFF, &["off"]),
        ];
        let starts =
            STARTS.iter().filter(|(kind, _)| accepts.contains(*kind)).flat_map(|(_, starts)| *starts);
        let fits = |start: &&str| Registers::named(start).is_none_or(|named| Some(named.count) == width);
        let names = [(Accepts::CONSTANT, Symbol), (Accepts::LABEL, Label)].into_iter();
        let names =
            names.filter(|(wanted, _)| accepts.contains(*wanted)).flat_map(|(_, kind)| self.symbols(kind));
        let variables = self.program.variables.declared.iter().filter(|variable| match variable.bank {
            Bank::Vgpr => accepts.contains(Accepts::VGPR),
            Bank::Agpr => accepts.contains(Accepts::AGPR),
            _ => accepts.contains(Accepts::SGPR),
        });
        let variables = variables.map(|variable| last_part(self.program.names.text(variable.name)));
        offers(Register, starts.copied().filter(fits).chain(variables)).into_iter().chain(names).collect()
    }

    /// The labels, or the symbols that are not addresses.
    fn symbols(&self, kind: CompletionKind) -> Vec<Offer> {
        let defined = self.program.symbols.iter().filter(|symbol| match symbol.meaning {
            Meaning::Absolute(_) => kind == Symbol,
            Meaning::Address(_) => kind == Label,
            Meaning::Unknown | Meaning::Variable(..) | Meaning::Registers(_) => false,
        });
        let names = defined.map(|symbol| last_part(self.program.names.text(symbol.name)));
        offers(kind, names.filter(|name| is_name(name)))
    }
}

/// The values of the key before the cursor, or else the keys of the map that it is in.
fn metadata(cursor: &Cursor, first_line: u32) -> Vec<Offer> {
    let line = cursor.line;
    let v2 = line.at(first_line).code().contains("hsa_metadata");
    let key = cursor.previous().filter(|before| before.token.kind == Kind::Colon).and_then(Word::previous);
    let above = (first_line + 1..=line.number).rev().flat_map(|number| line.at(number).words().rev());
    let outer = above.filter(|word| {
        word.next_kind() == Kind::Colon && (word.columns().start as usize) < cursor.typed.start
    });
    let mut maps = outer
        .map(|word| vocabulary(Some(word.text()), v2))
        .filter(|found| matches!(found, Vocabulary::Keys(_)));
    match key
        .map(|key| vocabulary(Some(key.text()), v2))
        .or_else(|| maps.next())
        .unwrap_or_else(|| vocabulary(None, v2))
    {
        Vocabulary::Keys(keys) => offers(Field, keys),
        Vocabulary::Values(values) => offers(Value, values.iter().copied()),
    }
}

/// What is in the folder that an `.include` has named so far, beside the file or in a folder of includes. Narrows the
/// cursor to the last part.
fn paths(cursor: &mut Cursor, searched: &[PathBuf], files: &dyn Files) -> Vec<Offer> {
    let folder = &cursor.typed_text()[1..];
    let folder = &folder[..folder.rfind('/').map_or(0, |slash| slash + 1)];
    cursor.typed.start += 1 + folder.len();
    let names_file = cursor.head().is_some_and(|head| [".include", ".incbin"].contains(&head.text()));
    let own = &cursor.line.source().path;
    let starts = own.parent().into_iter().chain(searched.iter().map(PathBuf::as_path)).filter(|_| names_file);
    let mut offers = Vec::new();
    for folder in starts.map(|start| start.join(folder)) {
        for name in files.entries(&folder).filter_map(|entry| entry.name.into_string().ok()) {
            let path = folder.join(&name);
            if path != *own && !name.starts_with('.') {
                let is_folder = files.stat(&path).is_some_and(|stamp| stamp.kind == EntryKind::Folder);
                offers.push((File, if is_folder { name + "/" } else { name }));
            }
        }
    }
    offers
}
