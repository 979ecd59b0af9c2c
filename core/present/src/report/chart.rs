//! The chart of live registers: a panel for each kernel, with a plot for each bank, so that no curve hides another.

use gcnls_asm::Program;
use gcnls_flow::{Counts, KernelReport};
use gcnls_ide::svg::{Picture, grid_line, label, title, translated};
use gcnls_source::excerpt;

use super::origin;

const LEFT_MARGIN: usize = 56;
const PLOT_WIDTH: usize = 880;
const PLOT_HEIGHT: usize = 120;
/// The room above a panel's plots, above each plot, and under the last.
const TITLE_HEIGHT: usize = 32;
const LEGEND_HEIGHT: usize = 32;
const AXIS_HEIGHT: usize = 52;
const TICKS: usize = 10;

struct Series {
    name: &'static str,
    colour: &'static str,
    count: fn(Counts) -> u32,
}

const SERIES: [Series; 3] = [
    Series { name: "VGPRs", colour: "#1a85c8", count: |live| live.vgprs },
    Series { name: "AGPRs", colour: "#009e73", count: |live| live.agprs },
    Series { name: "SGPRs", colour: "#d55e00", count: |live| live.sgprs },
];

pub fn pressure(program: &Program, kernel: &KernelReport) -> Picture {
    if kernel.pressure.is_empty() {
        return Picture::default();
    }
    let panel = Panel { program, kernel };
    Picture::new(panel.bottom() + AXIS_HEIGHT, translated(LEFT_MARGIN, 0, &panel.draw()))
}

struct Panel<'a> {
    program: &'a Program,
    kernel: &'a KernelReport,
}

impl Panel<'_> {
    fn most(&self, series: &Series) -> u32 {
        self.kernel.pressure.iter().map(|&(_, live)| (series.count)(live)).max().unwrap_or(0)
    }

    /// The VGPRs, and each other bank that is in use.
    fn series(&self) -> impl Iterator<Item = &'static Series> {
        SERIES.iter().take(1).chain(SERIES[1..].iter().filter(|series| self.most(series) > 0))
    }

    /// Where the last plot ends.
    fn bottom(&self) -> usize {
        TITLE_HEIGHT + self.series().count() * (LEGEND_HEIGHT + PLOT_HEIGHT)
    }

    fn x(&self, index: usize) -> f64 {
        (index * PLOT_WIDTH) as f64 / self.kernel.pressure.len() as f64
    }

    fn draw(&self) -> String {
        let mut svg = title(&format!("Live registers of {}", excerpt(&self.kernel.name)));
        for (index, series) in self.series().enumerate() {
            let top = TITLE_HEIGHT + LEGEND_HEIGHT + index * (LEGEND_HEIGHT + PLOT_HEIGHT);
            svg += &translated(0, top, &self.plot(series));
        }
        svg + &translated(0, self.bottom(), &self.line_axis()) + &self.peak().unwrap_or_default()
    }

    fn plot(&self, series: &Series) -> String {
        let most = self.most(series);
        let colour = series.colour;
        // Registers are handed out in powers of two, so the grid is in those.
        let step = most.div_ceil(4).next_power_of_two();
        let top = most.max(1).next_multiple_of(step);
        let y = |count: u32| f64::from(top - count) * PLOT_HEIGHT as f64 / f64::from(top);
        let legend = format!("{}, at most {most}", series.name);
        let mut svg = label(0.0, -8.0, &format!("fill=\"{colour}\" font-weight=\"bold\""), &legend);
        for count in (0..=top).step_by(step as usize) {
            svg += &grid_line(&format!("M0 {:.1}H{PLOT_WIDTH}", y(count)));
            svg += &label(-8.0, y(count) + 4.0, "text-anchor=\"end\"", &count.to_string());
        }
        // Where instructions outnumber pixels, each step shows the most of those that it covers.
        let stride = self.kernel.pressure.len().div_ceil(PLOT_WIDTH);
        let steps = self.kernel.pressure.chunks(stride).enumerate().map(|(index, run)| {
            let count = run.iter().map(|&(_, live)| (series.count)(live)).max().unwrap_or(0);
            format!("V{:.1}H{:.1}", y(count), self.x(index * stride + run.len()))
        });
        let outline = format!("M0 {PLOT_HEIGHT}{}V{PLOT_HEIGHT}", steps.collect::<String>());
        svg + &format!("<path d=\"{outline}\" fill=\"{colour}\" fill-opacity=\"0.2\" stroke=\"{colour}\"/>\n")
    }

    fn line_axis(&self) -> String {
        let mut svg = String::new();
        let pressure = &self.kernel.pressure;
        for index in (0..pressure.len()).step_by(pressure.len().div_ceil(TICKS)) {
            let x = self.x(index).midpoint(self.x(index + 1));
            let line = origin(self.program, pressure[index].0).1;
            svg += &format!("<path d=\"M{x:.1} 0v4\" stroke=\"#888\"/>\n");
            svg += &label(x, 18.0, "text-anchor=\"middle\"", &line.to_string());
        }
        let caption = "source line, with the instructions in their order";
        svg + &label(PLOT_WIDTH as f64 / 2.0, 38.0, "text-anchor=\"middle\"", caption)
    }

    fn peak(&self) -> Option<String> {
        let (instruction, _) = self.kernel.peak()?;
        let index = self.kernel.pressure.partition_point(|&(other, _)| other < instruction);
        let x = self.x(index).midpoint(self.x(index + 1));
        let top = TITLE_HEIGHT + LEGEND_HEIGHT;
        let text = format!("dashed: peak pressure, at line {}", origin(self.program, instruction).1);
        let marker =
            format!("<path d=\"M{x:.1} {top}V{}\" stroke=\"#888\" stroke-dasharray=\"3\"/>\n", self.bottom());
        Some(marker + &label(PLOT_WIDTH as f64, top as f64 - 8.0, "text-anchor=\"end\"", &text))
    }
}
