//! What `gcnls explain` prints for a mnemonic, or for a whole instruction.

use gcnls_isa::{Accepts, Feature, Mnemonic, Processor, Synopsis, Target, Wave};
use gcnls_source::excerpt;

use super::{Explanation, sample, sentences};
use crate::editor::Signature;
use crate::editor::hover::Paragraph::{self, Code, Prose};
use crate::editor::hover::table;

/// The patterns of DPP that only some GPUs have, and that a synopsis leaves out.
const FURTHER_DPP: [&str; 8] = [
    "wave_shl:1",
    "wave_shr:1",
    "wave_rol:1",
    "wave_ror:1",
    "row_bcast:15",
    "row_newbcast:1",
    "row_share:1",
    "row_xmask:1",
];

const KINDS: [(Accepts, &str); 7] = [
    (Accepts::VGPR, "VGPR"),
    (Accepts::AGPR, "AGPR"),
    (Accepts::SGPR, "SGPR"),
    (Accepts::VCC, "VCC"),
    (Accepts::CONSTANT, "constant"),
    (Accepts::LABEL, "label"),
    (Accepts::OFF, "off"),
];

const ROLES: [(&[&str], &str); 15] = [
    (&["dst"], "the result"),
    (&["sdst"], "a result with one bit for each lane"),
    (&["src0", "src1", "src2"], "a source"),
    (&["mask"], "a source with one bit for each lane"),
    (&["index"], "which elements of A are stored"),
    (&["scale0", "scale1"], "the exponents that scale a factor"),
    (&["addr"], "each lane's address, or its part of it"),
    (&["data", "data1", "data2", "data3"], "a value to store, combine or send"),
    (&["base"], "a pointer or a descriptor, for the whole wave"),
    (&["sampler"], "the descriptor of the filter"),
    (&["soffset", "offset"], "an offset for the whole wave"),
    (&["simm16"], "a number in the instruction"),
    (&["literal"], "a number in the word after the instruction"),
    (&["attr"], "an attribute and its channel"),
    (&["target"], "where the values go"),
];

/// `None` if the text does not start with a mnemonic. Without a target, it takes the newest GPU that the text fits.
pub fn explain_instruction(
    text: &str,
    target: Option<Target>,
    wave: Option<Wave>,
) -> Option<Result<Vec<Paragraph>, String>> {
    let mut words = text.split_whitespace();
    let mnemonic = Mnemonic::find(words.next()?)?;
    let is_whole = words.next().is_some();
    let page = |target: &Target| {
        if is_whole { of_statement(text, mnemonic, target) } else { of_mnemonic(mnemonic, target) }
    };
    let mut first_error = None;
    for target in candidates(mnemonic, target, wave) {
        match page(&target) {
            Ok(paragraphs) => return Some(Ok(paragraphs)),
            Err(error) => {
                _ = first_error
                    .get_or_insert(format!("cannot explain `{}` on {target}: {error}", excerpt(text)))
            }
        }
    }
    let no_wave = || {
        format!(
            "there is no wave32 on {}",
            target.map_or(mnemonic.gpus().join(", "), |only| only.to_string())
        )
    };
    Some(Err(first_error.unwrap_or_else(no_wave)))
}

/// The GPUs on which the name is the instruction's own come before those on which it is an alias.
pub(super) fn candidates(mnemonic: Mnemonic, target: Option<Target>, wave: Option<Wave>) -> Vec<Target> {
    let newest_first = Processor::ALL.iter().rev().filter(|gpu| !gpu.is_generic() && mnemonic.exists_on(gpu));
    let mut targets: Vec<_> =
        target.map_or_else(|| newest_first.map(Target::new).collect(), |only| vec![only]);
    targets.iter_mut().for_each(|target| target.wave = wave.unwrap_or(target.wave));
    targets.retain(|target| target.processor.supports(target.wave));
    let is_alias =
        |target: &Target| mnemonic.on(target).is_none_or(|syntax| syntax.name() != mnemonic.name());
    // Kernels are written for gfx1250, of which gfx1251 is a variant.
    targets.sort_by_key(|target| (is_alias(target), target.has(Feature::Gfx1251)));
    targets
}

fn scope(mnemonic: Mnemonic, target: &Target) -> Paragraph {
    let gpus = mnemonic.gpus().join(", ");
    Prose(format!(
        "On {gpus}. This is for {target} in wave{}; `--target` and `--wave` choose.",
        target.wave.lanes()
    ))
}

fn of_statement(text: &str, mnemonic: Mnemonic, target: &Target) -> Result<Vec<Paragraph>, String> {
    let explanation = Explanation::new(target, sample::decoded(target, text)?);
    let heading =
        [Code(explanation.instruction.to_string()), Prose(explanation.sentences()), scope(mnemonic, target)];
    let computed = explanation.assignments().map(|code| [Prose("It computes:".to_owned()), code]);
    let details = explanation.modifiers().into_iter().chain(explanation.lanes_and_matrices());
    Ok(heading.into_iter().chain(computed.into_iter().flatten()).chain(details).collect())
}

fn of_mnemonic(mnemonic: Mnemonic, target: &Target) -> Result<Vec<Paragraph>, String> {
    let absent = || format!("it is an instruction of {}", mnemonic.gpus().join(", "));
    let syntax = mnemonic.on(target).ok_or_else(absent)?;
    let synopses = mnemonic.synopses(target);
    if synopses.is_empty() {
        return Err("it has no such encoding".to_owned());
    }
    let alias = (syntax.name() != mnemonic.name())
        .then(|| Prose(format!("Here it is another name for `{}`.", syntax.name())));
    let mut paragraphs = Vec::from_iter(sentences::sentence(syntax).map(Prose));
    paragraphs.extend([scope(mnemonic, target)].into_iter().chain(alias));
    if let Some(example) = sample::example(target, mnemonic).map(|example| Explanation::new(target, example))
    {
        let shown: Vec<_> = example.assignments().into_iter().chain(example.lanes_and_matrices()).collect();
        if !shown.is_empty() {
            paragraphs.push(Prose(format!("For `{}`:", example.instruction)));
            paragraphs.extend(shown);
        }
    }
    let encoding = |synopsis: &Synopsis| {
        vec![synopsis.encoding.to_owned(), Signature::of_instruction(mnemonic, synopsis).label]
    };
    let lists = [
        ("Encodings:", synopses.iter().map(encoding).collect()),
        ("Operands:", operands(&synopses)),
        ("Modifiers:", modifiers(syntax.name(), &synopses, target)),
    ];
    for (caption, rows) in lists.into_iter().filter(|(_, rows)| !rows.is_empty()) {
        paragraphs.extend([Prose(caption.to_owned()), table(rows, usize::MAX)]);
    }
    Ok(paragraphs)
}

/// What each operand is for, and what it can be in some encoding.
fn operands(synopses: &[Synopsis]) -> Vec<Vec<String>> {
    let rows = synopses[0].operands.iter().enumerate().map(|(position, operand)| {
        let accepts: Accepts = synopses.iter().map(|synopsis| synopsis.operands[position].accepts).collect();
        let kinds: Vec<_> =
            KINDS.iter().filter(|(kind, _)| accepts.contains(*kind)).map(|&(_, word)| word).collect();
        let role =
            ROLES.iter().find(|(names, _)| names.contains(&operand.name)).map_or("", |&(_, role)| role);
        let width = operand.width.filter(|&width| width > 1).map(|width| format!("; {width} registers"));
        vec![operand.name.to_owned(), role.to_owned(), kinds.join(", ") + &width.unwrap_or_default()]
    });
    rows.collect()
}

fn modifiers(name: &str, synopses: &[Synopsis], target: &Target) -> Vec<Vec<String>> {
    let mut spellings: Vec<&str> = Vec::new();
    for spelling in synopses.iter().flat_map(|synopsis| &synopsis.modifiers) {
        if !spellings.contains(&spelling.as_str()) {
            spellings.push(spelling);
        }
    }
    if spellings.contains(&"row_shr:") {
        let exists = |pattern: &&str| sample::decoded(target, &format!("v_mov_b32 v0, v1 {pattern}")).is_ok();
        spellings.extend(
            FURTHER_DPP.into_iter().filter(exists).map(|pattern| pattern.trim_end_matches(char::is_numeric)),
        );
    }
    let row =
        |spelling: &str| Some(vec![spelling.to_owned(), sentences::modifier(spelling, name)?.to_owned()]);
    spellings.into_iter().filter_map(row).collect()
}
