//! One turn as a picture: a row for the wave and one for each unit, with time running to the right.

use std::ops::RangeInclusive;

use gcnls_flow::cycles::{Cause, ExecutionUnit, Loop, Slot, Turn};

use super::{Presenter, cycles, set_by, share};
use crate::svg::{self, Picture};

const LEFT_MARGIN: usize = 150;
const PLOT_WIDTH: usize = 786;
const HEAD_HEIGHT: usize = 68;
const ROW_HEIGHT: usize = 22;
const BAR_HEIGHT: usize = 16;
const AXIS_HEIGHT: usize = 34;
const TICKS: usize = 8;

/// A long turn is wrapped into bands, so that the shortest instruction is this many pixels wide.
const SHORTEST_BAR: usize = 3;
/// In one that needs more bands, what starts within a pixel of a bar of its kind joins that.
const MOST_BANDS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Issue,
    Nop,
    Dependency,
    Wait,
    BusyUnit,
    Jump,
    Work,
    Conflict,
}

/// In the order of [`Kind`].
const LEGEND: [(&str, &str); 8] = [
    ("issue", "#0072b2"),
    ("nop", "#cc79a7"),
    ("dependent issue", "#e69f00"),
    ("wait", "#d55e00"),
    ("busy unit", "#8ccbf0"),
    ("jump", "#999999"),
    ("at work", "#009e73"),
    ("bank conflict", "#d9c720"),
];

#[derive(Clone, Copy)]
struct Bar<'a> {
    kind: Kind,
    start: i64,
    end: i64,
    slot: &'a Slot,
    /// How many later bars have joined it.
    joined: usize,
}

struct Row<'a> {
    name: String,
    bars: Vec<Bar<'a>>,
}

fn bar(kind: Kind, start: i64, cycles: u32, slot: &Slot) -> Bar<'_> {
    Bar { kind, start, end: start + i64::from(cycles), slot, joined: 0 }
}

fn wave_bars(slot: &Slot) -> [Bar<'_>; 3] {
    let stall = match slot.cause {
        Some(Cause::Unit(_)) => Kind::BusyUnit,
        Some(Cause::Wait(_) | Cause::FullCounter(_)) => Kind::Wait,
        _ => Kind::Dependency,
    };
    [
        bar(stall, slot.cycle - i64::from(slot.stall), slot.stall, slot),
        bar(if slot.is_nop { Kind::Nop } else { Kind::Issue }, slot.cycle, slot.issue, slot),
        bar(Kind::Jump, slot.cycle + i64::from(slot.issue), slot.jump, slot),
    ]
}

fn unit_bars(slot: &Slot) -> [Bar<'_>; 2] {
    let work = bar(Kind::Work, slot.unit_start, slot.busy - slot.conflict, slot);
    [work, bar(Kind::Conflict, work.end, slot.conflict, slot)]
}

fn rows(turn: &Turn) -> Vec<Row<'_>> {
    let wave = Row { name: "wave".into(), bars: turn.slots.iter().flat_map(wave_bars).collect() };
    let units = ExecutionUnit::ALL.into_iter().filter(|&unit| turn.busy_cycles(unit) > 0).map(|unit| Row {
        name: format!("{} {}", unit.name(), share(turn, unit)),
        bars: turn.slots.iter().filter(|slot| slot.unit == Some(unit)).flat_map(unit_bars).collect(),
    });
    let mut rows: Vec<_> = [wave].into_iter().chain(units).collect();
    rows.iter_mut().for_each(|row| row.bars.retain(|bar| bar.end > bar.start));
    rows
}

/// How cycles map to bands and pixels.
struct Scale {
    length: i64,
    band_length: i64,
    tick: usize,
}

impl Scale {
    fn new(length: usize, shortest_issue: usize) -> Scale {
        let bands = (length * SHORTEST_BAR).div_ceil(shortest_issue * PLOT_WIDTH).min(MOST_BANDS);
        let band_length = length.div_ceil(bands);
        let tick = band_length.div_ceil(TICKS).next_power_of_two();
        let band_length = if bands > 1 { band_length.next_multiple_of(tick) } else { band_length };
        Scale { length: length as i64, band_length: band_length as i64, tick }
    }

    fn pixels(&self, cycles: i64) -> f64 {
        cycles as f64 * PLOT_WIDTH as f64 / self.band_length as f64
    }

    /// The parts of bars in the band that starts at `from`. What runs past the turn's end comes back at its start.
    fn clip<'a>(&self, bars: &[Bar<'a>], from: i64) -> Vec<Bar<'a>> {
        let to = self.length.min(from + self.band_length);
        let copies = bars.iter().flat_map(|bar| {
            let turns = bar.start / self.length..=bar.end / self.length;
            turns.map(|turn| turn * self.length).map(|by| Bar {
                start: bar.start - by,
                end: bar.end - by,
                ..*bar
            })
        });
        let clipped = copies.map(|bar| Bar { start: bar.start.max(from), end: bar.end.min(to), ..bar });
        let mut kept = Vec::<Bar>::new();
        for bar in clipped.filter(|bar| bar.end > bar.start) {
            let is_near = |other: &&mut Bar| (0.0..1.0).contains(&self.pixels(bar.start - other.start));
            match kept.iter_mut().rev().take_while(is_near).find(|other| other.kind == bar.kind) {
                Some(other) => {
                    *other = Bar { end: other.end.max(bar.end), joined: other.joined + 1, ..*other }
                }
                None => kept.push(bar),
            }
        }
        kept
    }
}

impl Presenter<'_> {
    /// The lines count from 1.
    pub fn loop_title(found: &Loop, lines: RangeInclusive<u32>) -> String {
        let path = if found.longest.is_some() { "The longest path through" } else { "A turn of" };
        format!("{path} the loop on lines {}-{}", lines.start(), lines.end())
    }

    pub fn selection_title(lines: RangeInclusive<u32>) -> String {
        format!("Lines {}-{}", lines.start(), lines.end())
    }

    /// Each bar has the class `bar`, its line as `data-line`, and a tooltip.
    pub fn timeline(&self, subject: &str, turn: &Turn) -> Picture {
        let rows = rows(turn);
        let end_of_issue = rows[0].bars.last().map_or(0, |bar| bar.end as usize);
        let shortest_issue = self.program.target.processor.timing().map_or(1, |timing| timing.issue);
        let scale = Scale::new(end_of_issue.max(turn.cycles as usize).max(1), shortest_issue as usize);
        let title = svg::title(&format!("{subject}: at least {}, {}", cycles(turn.cycles), set_by(turn)));
        let mut picture = Picture::new(HEAD_HEIGHT, svg::translated(16, 0, &(title + &legend(&rows))));
        for from in (0..scale.length).step_by(scale.band_length as usize) {
            picture.append(self.band(&rows, &scale, from));
        }
        picture
    }

    fn band(&self, rows: &[Row], scale: &Scale, from: i64) -> Picture {
        let bottom = rows.len() * ROW_HEIGHT;
        let mut content = String::new();
        for cycle in (from..=scale.length.min(from + scale.band_length)).step_by(scale.tick) {
            let x = scale.pixels(cycle - from);
            content += &svg::grid_line(&format!("M{x:.1} -3V{bottom}"));
            content += &svg::label(x, bottom as f64 + 14.0, "text-anchor=\"middle\"", &cycle.to_string());
        }
        content += &svg::label(-28.0, bottom as f64 + 14.0, "text-anchor=\"end\"", "cycle");
        for (index, row) in rows.iter().enumerate() {
            let name = svg::label(-10.0, 12.5, "text-anchor=\"end\"", &row.name);
            let bars: String =
                scale.clip(&row.bars, from).iter().map(|bar| self.draw(bar, scale, from)).collect();
            content += &svg::translated(0, index * ROW_HEIGHT, &(name + &bars));
        }
        Picture::new(bottom + AXIS_HEIGHT, svg::translated(LEFT_MARGIN, 0, &content))
    }

    fn draw(&self, bar: &Bar, scale: &Scale, from: i64) -> String {
        let (x, width) = (scale.pixels(bar.start - from), scale.pixels(bar.end - bar.start));
        let gap = if width >= 2.0 { 0.7 } else { 0.0 };
        let line = (self.line_of)(bar.slot.instruction).map(|line| format!(" data-line=\"{line}\""));
        format!(
            "<rect class=\"bar\"{} x=\"{x:.1}\" width=\"{:.2}\" height=\"{BAR_HEIGHT}\" fill=\"{}\"><title>{}</title></rect>\n",
            line.unwrap_or_default(),
            width - gap,
            LEGEND[bar.kind as usize].1,
            svg::escaped(&self.tooltip(bar)),
        )
    }

    fn tooltip(&self, &Bar { kind, slot, joined, .. }: &Bar) -> String {
        let what = match (kind, slot.cause) {
            (Kind::Dependency | Kind::Wait | Kind::BusyUnit, Some(cause)) => {
                format!("stalls {} {}", cycles(slot.stall), self.cause(cause))
            }
            (Kind::Jump, _) => format!("its jump takes {}", cycles(slot.jump)),
            (Kind::Conflict, _) => format!("bank conflicts take {}", cycles(slot.conflict)),
            (Kind::Work, _) => format!("{} in its unit, from cycle {}", cycles(slot.busy), slot.unit_start),
            _ => format!("{} to issue, from cycle {}", cycles(slot.issue), slot.cycle),
        };
        let name = self.program.instructions[slot.instruction].form.name();
        let more = if joined > 0 { format!("; and {joined} more") } else { String::new() };
        format!("{name}{}: {what}{more}", self.on_line(slot.instruction))
    }
}

/// The kinds that the picture has.
fn legend(rows: &[Row]) -> String {
    const LETTER_WIDTH: usize = 7;
    let is_used = |index: usize| rows.iter().flat_map(|row| &row.bars).any(|bar| bar.kind as usize == index);
    let mut content = String::new();
    let mut x = 0;
    for (_, (name, colour)) in LEGEND.into_iter().enumerate().filter(|&(index, _)| is_used(index)) {
        content += &format!("<rect x=\"{x}\" y=\"37\" width=\"12\" height=\"12\" fill=\"{colour}\"/>\n");
        content += &svg::label(x as f64 + 17.0, 48.0, "", name);
        x += 36 + LETTER_WIDTH * name.len();
    }
    content
}
