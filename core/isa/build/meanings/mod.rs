//! The last column of the rows, and `definitions.txt`: what instructions compute.

mod graph;
mod lower;
mod syntax;

use std::cell::Cell;

use lower::Lowering;
use syntax::{Expression, Statement};

use crate::{
    signatures::Signature,
    text::{Line, array, list},
};

/// What a meaning needs to know of its row.
pub struct Row<'a> {
    pub line: &'a Line,
    pub signature: &'a Signature,
    pub is_scalar: bool,
    /// The registers in its tags.
    pub reads: &'a [&'a str],
    pub writes: &'a [&'a str],
}

/// The words before a meaning's colon.
#[derive(Clone, Copy, Default)]
struct Qualifiers {
    is_signed: bool,
    is_packed: bool,
    clamps: bool,
}

impl Qualifiers {
    fn split<'a>(line: &Line, text: &'a str) -> (Qualifiers, &'a str) {
        let mut qualifiers = Qualifiers::default();
        let (words, rest) =
            text.split_once(':').filter(|(words, _)| !words.contains('=')).unwrap_or(("", text));
        for word in words.split_whitespace() {
            match word {
                "signed" => qualifiers.is_signed = true,
                "packed" => qualifiers.is_packed = true,
                "clamps" => qualifiers.clamps = true,
                _ => line.fail(format!("`{word}` does not qualify a meaning")),
            }
        }
        (qualifiers, rest)
    }
}

struct Definition {
    name: String,
    parameters: Vec<String>,
    body: Expression,
    is_used: Cell<bool>,
}

struct Definitions(Vec<Definition>);

impl Definitions {
    fn read(lines: &[Line]) -> Definitions {
        let mut definitions = Vec::new();
        for line in lines {
            let split = |expression| match expression {
                Expression::Apply(name, arguments) => (name, arguments),
                Expression::Number(_) => line.fail("a number stands for a name"),
            };
            for Statement { target, value } in syntax::statements(line, &line.words.join(" ")) {
                let (name, parameters) = split(target);
                let parameters = parameters.into_iter().map(|parameter| split(parameter).0).collect();
                definitions.push(Definition { name, parameters, body: value, is_used: Cell::new(false) });
            }
        }
        Definitions(definitions)
    }

    fn find(&self, name: &str, arguments: usize) -> Option<&Definition> {
        let found = self.0.iter().find(|known| known.name == name && known.parameters.len() == arguments);
        found.inspect(|definition| definition.is_used.set(true))
    }
}

pub struct Meanings {
    definitions: Definitions,
    /// The Rust text of each `Meaning`, and of the nodes of all.
    meanings: Vec<String>,
    nodes: Vec<String>,
    texts: String,
}

impl Meanings {
    pub fn new(definitions: &[Line]) -> Meanings {
        let definitions = Definitions::read(definitions);
        Meanings { definitions, meanings: Vec::new(), nodes: Vec::new(), texts: String::new() }
    }

    /// Gives the meaning's index.
    pub fn add(&mut self, row: &Row, text: &str) -> usize {
        let (qualifiers, body) = Qualifiers::split(row.line, text);
        let statements = syntax::statements(row.line, body);
        let start = self.texts.find(text).unwrap_or_else(|| {
            self.texts.push_str(text);
            self.texts.len() - text.len()
        });
        let mut lower = |clamps, clamped: Option<usize>| {
            let mut lowering = Lowering::new(row, &self.definitions, qualifiers);
            lowering.run(&statements, clamps);
            let nodes: Vec<_> =
                lowering.graph.nodes.iter().map(|node| format!("MeaningNode::{node}")).collect();
            let first = intern(&mut self.nodes, &nodes);
            let results = list(lowering.results.iter().map(|(to, node)| format!("(Output::{to}, {node})")));
            let meaning = format!(
                "Meaning {{ text: {:?}, nodes: {:?}, results: Short::new(&{results}, (Output::MaskBit, 0)), \
                 is_signed: {}, clamped: {clamped:?}, takes_source_bits: {} }}",
                (start, start + text.len()),
                (first, first + nodes.len()),
                qualifiers.is_signed,
                lowering.takes_source_bits,
            );
            intern(&mut self.meanings, &[meaning])
        };
        let clamped = qualifiers.clamps.then(|| lower(true, None));
        lower(false, clamped)
    }

    pub fn emit(&self) -> String {
        if let Some(unused) = self.definitions.0.iter().find(|definition| !definition.is_used.get()) {
            panic!("no meaning uses the definition `{}`", unused.name);
        }
        format!("pub(crate) static MEANING_TEXTS: &str = {:?};\n", self.texts)
            + &array("MEANINGS", "Meaning", &self.meanings)
            + &array("NODES", "MeaningNode", &self.nodes)
    }
}

/// Where `run` starts in `all`, to which it is added if it is not there.
fn intern(all: &mut Vec<String>, run: &[String]) -> usize {
    all.windows(run.len()).position(|known| known == run).unwrap_or_else(|| {
        all.extend_from_slice(run);
        all.len() - run.len()
    })
}
