//! Roots that are more than one source: a disassembler's listing, or a compiler's output for the host and its devices.

use std::ops::Range;
use std::path::Path;

use gcnls_asm::{DumpSign, Framing, recognise_dump};
use gcnls_isa::Target;
use gcnls_object::Member;
use gcnls_source::{Code, Diagnostic, Location};

use crate::text::mentions;
use crate::{Context, Mode};

/// clang puts these comments, each with an id, around the assembly for one target.
const BUNDLE_MARKS: [&str; 2] = ["__CLANG_OFFLOAD_BUNDLE____START__ ", "__CLANG_OFFLOAD_BUNDLE____END__ "];
/// The first mark is at the top, unless a user has put comments above it.
const BYTES_SEARCHED: usize = 4096;

/// What is assembled of a root.
#[derive(Default)]
pub(crate) struct Frame {
    pub framing: Framing,
    /// The targets of a bundle that has several to choose from. They stand in for configurations.
    pub targets: Vec<String>,
    pub target: Option<String>,
}

/// The assembly for one AMD GPU in a bundle.
struct Part<'a> {
    id: &'a str,
    target: &'a str,
    /// From the end of its opening mark to that of its closing one.
    bytes: Range<usize>,
}

/// The target of the settings, if any, and whether the source may not contradict it.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub target: Option<Target>,
    pub is_fixed: bool,
}

impl Frame {
    /// After a problem, the frame is that with which an editor shows the most.
    pub(super) fn of(
        root: &Path,
        text: &str,
        wanted: Wanted,
        context: &Context,
        problems: &mut Vec<Diagnostic>,
    ) -> Self {
        let writes_code = matches!(context.mode, Mode::Build | Mode::Expand);
        let mut refuse = |code, bytes, message| {
            problems.push(Diagnostic::new(code, Location::within(root, text, bytes), message));
        };
        let mut parts = parts(text);
        let Some(first_id) = parts.first().map(|part| part.bytes.start - part.id.len()..part.bytes.start)
        else {
            let sign = recognise_dump(text).filter(|sign| !writes_code || *sign != DumpSign::Comments);
            if let (Some(DumpSign::Line(line)), true) = (sign.clone(), writes_code) {
                let message = "this is a disassembler's listing, which can be checked but not built; \
                               `gcnls disasm` turns the binary into a source";
                refuse(Code::Syntax, line, message.into());
            }
            return Self { framing: sign.map_or(Framing::Source, |_| Framing::Dump), ..Self::default() };
        };
        let all = Vec::from_iter(parts.iter().map(|part| part.target)).join(", ");
        let is_wanted = |part: &Part| wanted.target.is_some_and(|target| part.suits(target));
        parts.sort_by_key(|part| !is_wanted(part));
        let chosen =
            |parts: &[Part]| parts.iter().position(|part| Some(part.target) == context.configuration);
        match wanted.target.filter(|_| wanted.is_fixed) {
            Some(_) if is_wanted(&parts[0]) => parts.retain(is_wanted),
            Some(target) => {
                refuse(
                    Code::Target,
                    first_id.clone(),
                    format!("this file has code for {all}, and none for {target}"),
                );
                parts.truncate(1);
            }
            None => {}
        }
        let has_choice = parts.len() > 1;
        if context.mode.builds() && has_choice && chosen(&parts).is_none() {
            refuse(Code::Target, first_id, format!("this file has code for {all}; pick one with `--target`"));
        }
        let part = &parts[chosen(&parts).unwrap_or(0)];
        Self {
            framing: Framing::Part(part.bytes.clone()),
            targets: parts.iter().filter(|_| has_choice).map(|part| part.target.into()).collect(),
            target: has_choice.then(|| part.target.into()),
        }
    }
}

impl Part<'_> {
    fn suits(&self, target: Target) -> bool {
        Member::id_suits(self.id, target)
    }
}

fn parts(text: &str) -> Vec<Part<'_>> {
    let [opener, closer] = BUNDLE_MARKS;
    let top = &text.as_bytes()[..text.len().min(BYTES_SEARCHED)];
    if memchr::memmem::find(top, opener.as_bytes()).is_none() {
        return Vec::new();
    }
    let marks = |mark| mentions(text, mark).filter(|mention| mention.before.trim_ascii() == "#");
    let mut ends = marks(closer).map(|mark| mark.end);
    let parts = marks(opener).filter_map(|mark| {
        let id = mark.after.trim_ascii_end();
        let target = &id[id.find("-gfx")? + 1..];
        let end = ends.find(|&end| end > mark.end).unwrap_or(text.len());
        Some(Part { id, target, bytes: mark.end + id.len()..end })
    });
    parts.collect()
}
