//! A profile's figures on the document's lines.

use std::ops::Range;

use gcnls_driver::profile::{Figures, LineFigures, MeasuredLoop, Overlay, Profile, SourceLine};
use gcnls_source::{Location, Position};

use super::hover::counted;
use super::line::Line;
use super::{Editor, Hint, Hover, Paragraph};

/// How well a profile fits, and where the time went.
pub struct ProfileSummary {
    pub text: String,
    /// Whether any of its instructions is in the program.
    pub is_usable: bool,
    /// Outside macros, the worst first.
    pub worst: Vec<ProfiledLine>,
    /// In the bodies of macros, over all their calls.
    pub worst_in_macros: Vec<ProfiledLine>,
}

pub struct ProfiledLine {
    pub location: Location,
    pub text: String,
    /// As its inlay hint has it.
    pub label: String,
    pub figures: Figures,
    /// Of all latency, from 0 to 1.
    pub share: f64,
}

impl Editor<'_> {
    pub fn profile_summary(&self, profile: &Profile) -> ProfileSummary {
        let overlay = Overlay::new(profile, self.program);
        let describe = |(line, LineFigures { figures, .. }): (SourceLine, LineFigures)| ProfiledLine {
            location: self.whole_line(line.file, line.line).location(),
            text: line.text(self.program),
            label: label(&overlay, figures),
            figures,
            share: overlay.share(figures),
        };
        let refusal = overlay.refusal();
        ProfileSummary {
            is_usable: refusal.is_none(),
            text: refusal
                .map_or_else(|| overlay.summary(), |reason| format!("The profile does not fit: {reason}.")),
            worst: overlay.worst().into_iter().map(describe).collect(),
            worst_in_macros: overlay.worst_in_macros().into_iter().map(describe).collect(),
        }
    }

    /// One for each line that ran, and one more at the start of each loop.
    pub fn profile_hints(&self, profile: &Profile, lines: Range<u32>) -> Vec<Hint> {
        let overlay = Overlay::new(profile, self.program);
        let own = overlay.lines().into_iter().filter(|(line, _)| line.file == self.file);
        let of_lines = own.map(|(line, sum)| (line.line, label(&overlay, sum.figures)));
        let of_loops = self.measured_loops(&overlay).map(|(line, measured)| {
            let bound = measured.found.bound.as_ref().map(|turn| format!(", bound {}", turn.cycles));
            (line, format!("loop: {:.0} cycles a turn{}", measured.cycles, bound.unwrap_or_default()))
        });
        let wanted = of_lines.chain(of_loops).filter(|(line, _)| lines.contains(line));
        let end = |line: Line| line.position(line.code().len());
        wanted.map(|(line, label)| Hint { position: end(self.whole_line(self.file, line)), label }).collect()
    }

    /// The figures come first, as they are what a user who has loaded a profile looks for.
    pub fn hover_with_profile(&self, position: Position, profile: Option<&Profile>) -> Option<Hover> {
        let usual = self.hover(position);
        let Some(mut hover) = profile.and_then(|profile| self.profile_hover(profile, position)) else {
            return usual;
        };
        hover.paragraphs.extend(usual.into_iter().flat_map(|usual| usual.paragraphs));
        Some(hover)
    }

    /// For the mnemonic, the macro's name or the directive of a line that ran.
    fn profile_hover(&self, profile: &Profile, position: Position) -> Option<Hover> {
        let word = self
            .word_at(position)
            .filter(|word| word.line.head().is_some_and(|head| head.index == word.index))?;
        let overlay = Overlay::new(profile, self.program);
        let line = word.line.number;
        let LineFigures { figures, instructions } =
            *overlay.lines().get(&SourceLine { file: self.file, line })?;
        let Figures { hits, latency, stall, idle } = figures;
        let of = if instructions > 1 { format!(" of {instructions} instructions") } else { String::new() };
        let mut prose = vec![format!(
            "Profile: {}{of} took {latency} cycles, {:.1} each and {:.1}% of all latency. Of those, {stall} were stalls, and \
             {idle} idle cycles came before.",
            counted(hits as usize, "hit"),
            latency as f64 / hits.max(1) as f64,
            100.0 * overlay.share(figures),
        )];
        for (_, measured) in self.measured_loops(&overlay).filter(|&(start, _)| start == line) {
            let bound = measured
                .found
                .bound
                .as_ref()
                .map(|turn| format!(" Its bound is {}, set by {}.", turn.cycles, turn.bound_by));
            prose.push(format!(
                "The loop that starts here ran {} of {:.0} cycles, {:.0} of them stalls.{}",
                counted(measured.turns as usize, "turn"),
                measured.cycles,
                measured.stall,
                bound.unwrap_or_default()
            ));
        }
        if !overlay.is_same_build {
            prose.push("It is of another build, so only the instructions that still match count.".into());
        }
        Some(Hover {
            location: word.location(),
            paragraphs: prose.into_iter().map(Paragraph::Prose).collect(),
        })
    }

    /// Each with the line of the document on which it starts.
    fn measured_loops(&self, overlay: &Overlay) -> impl Iterator<Item = (u32, MeasuredLoop)> {
        overlay
            .loops(&gcnls_flow::cycles::loops(self.program, self.analysis.launch()))
            .into_iter()
            .filter_map(|measured| {
                Some((
                    self.outermost_line(self.program.instructions[measured.found.first].step)?.number,
                    measured,
                ))
            })
    }
}

fn label(overlay: &Overlay, figures: Figures) -> String {
    let stall = if figures.stall > 0 { format!(" · {} stalled", figures.stall) } else { String::new() };
    let build = if overlay.is_same_build { "" } else { " · other build" };
    let hits = counted(figures.hits as usize, "hit");
    format!("{:.1}% · {hits} · {} cycles{stall}{build}", 100.0 * overlay.share(figures), figures.latency)
}
