//! How a file's lines nest, as written. That holds for lines that never ran, and for half-typed files.

use std::ops::RangeInclusive;

use super::line::Line;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BlockKind {
    Macro,
    Repeat,
    /// One arm of a conditional.
    Branch,
    Scope,
    Descriptor,
    Header,
    Metadata,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    pub kind: BlockKind,
    /// The line of the directive that opens it.
    pub first: u32,
    /// The line of the directive that ends it, or else the file's last.
    pub last: u32,
    /// For a branch, the line of its `.if`.
    pub chain: u32,
    /// How many blocks are around it.
    pub depth: u32,
}

pub(super) struct Layout {
    /// In the order of their first lines.
    pub blocks: Vec<Block>,
    /// For each line, the innermost block that has it between its two directives.
    inside: Vec<Option<u32>>,
}

#[derive(Clone, Copy)]
enum Edge {
    Open(BlockKind),
    Else,
    Close(BlockKind),
}

impl Layout {
    pub fn new<'a>(lines: impl ExactSizeIterator<Item = Line<'a>>) -> Self {
        let last = lines.len() as u32 - 1;
        let mut blocks = Vec::<Block>::new();
        let mut inside = Vec::new();
        let mut open = Vec::<u32>::new();
        for line in lines {
            let innermost = open.last().map(|&index| blocks[index as usize]);
            let (closes, opens) = match (edge(line), innermost) {
                (Some(Edge::Close(kind)), Some(block)) if block.kind == kind => (true, None),
                (_, Some(Block { kind: BlockKind::Metadata, .. })) => (false, None),
                (Some(Edge::Else), Some(Block { kind: kind @ BlockKind::Branch, chain, .. })) => {
                    (true, Some((kind, chain)))
                }
                (Some(Edge::Open(kind)), _) => (false, Some((kind, line.number))),
                // A macro may open a block that it leaves to another macro to close.
                (Some(Edge::Close(BlockKind::Macro)), _) => {
                    while let Some(index) =
                        open.pop_if(|&mut index| blocks[index as usize].kind != BlockKind::Macro)
                    {
                        blocks[index as usize].last = line.number;
                    }
                    (true, None)
                }
                _ => (false, None),
            };
            if let Some(index) = open.pop_if(|_| closes) {
                blocks[index as usize].last = line.number;
            }
            inside.push(open.last().copied());
            if let Some((kind, chain)) = opens {
                blocks.push(Block { kind, first: line.number, last, chain, depth: open.len() as u32 });
                open.push(blocks.len() as u32 - 1);
            }
        }
        Self { blocks, inside }
    }

    pub fn inside(&self, line: u32) -> Option<&Block> {
        self.inside[line as usize].map(|index| &self.blocks[index as usize])
    }
}

impl Block {
    pub fn lines(&self) -> RangeInclusive<u32> {
        self.first..=self.last
    }
}

impl<'a> Line<'a> {
    /// The innermost block that has the line between its two directives.
    pub fn block(self) -> Option<&'a Block> {
        self.editor.layout(self.file).inside(self.number)
    }

    pub fn is_in(self, kind: BlockKind) -> bool {
        self.block().is_some_and(|block| block.kind == kind)
    }

    /// Whether the line opens, divides or closes a conditional, a repeat or a macro.
    pub fn steers(self) -> bool {
        use BlockKind::{Branch, Macro, Repeat};
        matches!(
            edge(self),
            Some(Edge::Else | Edge::Open(Branch | Macro | Repeat) | Edge::Close(Branch | Macro | Repeat))
        )
    }
}

fn edge(line: Line) -> Option<Edge> {
    let edge = edge_of(line.head().filter(|&head| !line.editor.is_call(head))?.text())?;
    // In the CLRX dialect, one line can hold a whole block.
    let ends_here = matches!(line.words().last().and_then(|last| edge_of(last.text())), Some(Edge::Close(_)));
    (!ends_here || !matches!(edge, Edge::Open(_))).then_some(edge)
}

fn edge_of(word: &str) -> Option<Edge> {
    use BlockKind::*;
    Some(match word.strip_prefix('.')?.to_ascii_lowercase().as_str() {
        name if name.starts_with("if") => Edge::Open(Branch),
        name if name.starts_with("else") => Edge::Else,
        "endif" => Edge::Close(Branch),
        "macro" => Edge::Open(Macro),
        "endm" | "endmacro" => Edge::Close(Macro),
        "rept" | "rep" | "irp" | "irpc" | "for" | "while" => Edge::Open(Repeat),
        "endr" | "endrept" => Edge::Close(Repeat),
        "scope" => Edge::Open(Scope),
        "ends" | "endscope" => Edge::Close(Scope),
        "amdhsa_kernel" => Edge::Open(Descriptor),
        "end_amdhsa_kernel" => Edge::Close(Descriptor),
        "amd_kernel_code_t" => Edge::Open(Header),
        "end_amd_kernel_code_t" => Edge::Close(Header),
        "amdgpu_metadata" | "amd_amdgpu_hsa_metadata" => Edge::Open(Metadata),
        "end_amdgpu_metadata" | "end_amd_amdgpu_hsa_metadata" => Edge::Close(Metadata),
        _ => return None,
    })
}
