//! Which lane each lane's value comes from, for DPP, swizzles, `permlane` and transposed loads.

use gcnls_flow::inspect::formula_of;
use gcnls_isa::{Decoded, Field, Registers, Target, Traits, Transposition};

use super::sample;
use super::wave::{self, Cell, Known};
use crate::editor::hover::Paragraph::{self, Code, Prose};
use crate::editor::hover::table;

/// How the modifiers of DPP start.
const DPP_MODIFIERS: [&str; 7] = ["quad_perm", "dpp8", "row_", "wave_", "bank_mask", "bound_ctrl", "fi:"];

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Lane(Registers, u32),
    Zero,
    Unwritten,
    Unknown,
}

/// The source of each lane of one result.
struct Route {
    result: String,
    sources: Vec<Source>,
}

/// Empty if no lane's source is known.
pub fn routes(target: &Target, instruction: &Decoded, known: Known, caption: &str) -> Vec<Paragraph> {
    let effects = instruction.encoded.form.effects();
    let routes = match effects.is(Traits::DPP) {
        true => Vec::from_iter(dpp_route(target, instruction)),
        false if effects.is(Traits::PERMLANE | Traits::SHUFFLE) => routes_of(target, instruction, known),
        false => Vec::new(),
    };
    let all = || routes.iter().flat_map(|route| &route.sources);
    if all().all(|&source| source == Source::Unknown) {
        return Vec::new();
    }
    let marks = [
        (Source::Zero, "z reads 0"),
        (Source::Unwritten, "- is not written"),
        (Source::Unknown, "? is not known"),
    ];
    let legend: Vec<_> =
        marks.iter().filter(|(mark, _)| all().any(|source| source == mark)).map(|mark| mark.1).collect();
    let legend = if legend.is_empty() { String::new() } else { format!(" ({})", legend.join("; ")) };
    let caption = Prose(format!("The lane that each lane reads, {caption}{legend}:"));
    [caption].into_iter().chain(routes.iter().map(Route::listing)).collect()
}

/// DPP does the same to any instruction, so a move shows it, also for those on floats, which have no meaning.
fn dpp_route(target: &Target, instruction: &Decoded) -> Option<Route> {
    let mut modifiers = instruction.modifier_texts();
    modifiers.retain(|text| DPP_MODIFIERS.iter().any(|start| text.starts_with(start)));
    let read = instruction.encoded.accesses.iter().find(|access| access.field() == Field::Src0)?.registers();
    let moved = sample::decoded(target, &format!("v_mov_b32 v0, v1 {}", modifiers.join(" "))).ok()?;
    let mut route = routes_of(target, &moved, &|_, _| None).pop()?;
    for source in &mut route.sources {
        if let Source::Lane(registers, _) = source {
            *registers = read;
        }
    }
    Some(Route { result: format!("dpp({read})"), ..route })
}

fn routes_of(target: &Target, instruction: &Decoded, known: Known) -> Vec<Route> {
    let accesses = &instruction.encoded.accesses;
    let route = |(result, cells): (Registers, Vec<Cell>)| {
        // Where the result is also the only source, a lane that reads itself has done nothing special.
        let is_in_place = accesses.iter().filter(|access| access.registers() == result).count() > 1;
        let source = |(cell, lane): (&Cell, u32)| match (cell.origin, cell.number) {
            (Some(origin), _) if origin == (result, lane) && !is_in_place => Source::Unwritten,
            (Some((registers, from)), _) => Source::Lane(registers, from),
            (None, Some(0)) => Source::Zero,
            _ => Source::Unknown,
        };
        Route { result: result.to_string(), sources: cells.iter().zip(0..).map(source).collect() }
    };
    wave::run(target, &instruction.encoded, known).into_iter().map(route).collect()
}

impl Route {
    fn listing(&self) -> Paragraph {
        let reads = self.sources.iter().zip(0..).filter_map(|(source, lane)| match *source {
            Source::Lane(registers, from) => Some((registers, (lane, u64::from(from)))),
            _ => None,
        });
        let (registers, points): (Vec<_>, Vec<_>) = reads.unzip();
        let heading =
            registers.first().map(|read| match formula_of(&[("lane", self.sources.len() as u64)], &points) {
                Some(formula) => format!("{} = {read} at [{formula}]", self.result),
                None => format!("{} = {read} at these lanes", self.result),
            });
        let cell = |source: &Source| match source {
            Source::Lane(_, from) => format!("{from:3}"),
            Source::Zero => "  z".to_owned(),
            Source::Unwritten => "  -".to_owned(),
            Source::Unknown => "  ?".to_owned(),
        };
        let rows = self.sources.chunks(16).enumerate().map(|(row, sources)| {
            format!("lanes {:2}-{}:{}", 16 * row, 16 * row + 15, sources.iter().map(cell).collect::<String>())
        });
        Code(heading.into_iter().chain(rows).collect::<Vec<_>>().join("\n"))
    }
}

pub fn transposed(target: &Target, transposition: Transposition) -> Vec<Paragraph> {
    let Transposition { element_bits, received, addressed, .. } = transposition;
    let lanes = target.wave.lanes();
    let formula = |part: fn((u32, u32)) -> u32| {
        let at = |index: u32| part(transposition.source(index % lanes, index / lanes));
        let points: Vec<_> = (0..lanes * received).map(|index| (index.into(), at(index).into())).collect();
        formula_of(&[("lane", lanes.into()), ("e", received.into())], &points).unwrap_or_default()
    };
    let shown = [0, 1, addressed, 17, lanes - 1];
    let heading = [String::new()].into_iter().chain(shown.map(|lane| format!("lane {lane}"))).collect();
    let row = |element: u32| {
        let cells =
            shown.map(|lane| transposition.source(lane, element)).map(|(from, at)| format!("{from}[{at}]"));
        [format!("e = {element}")].into_iter().chain(cells).collect()
    };
    let rows = [0, 1, 2, received - 1].map(row);
    vec![
        Prose(format!(
            "Each address points at {addressed} elements of {element_bits} bits. A lane receives {received}, from the low bits \
             up, and its element `e` is `from[at]`: number `at` of those at the address of lane `from`."
        )),
        Code(format!("from = {}\nat = {}", formula(|(from, _)| from), formula(|(_, at)| at))),
        table([heading].into_iter().chain(rows), usize::MAX),
    ]
}
