//! The chart of live registers: a panel for each kernel.

use gcnls_ide::{Counts, KernelReport, Program, excerpt};

use super::origin;

const PANEL: (usize, usize) = (960, 300);
/// The top left corner of the plot in its panel, and its size.
const CORNER: (usize, usize) = (56, 48);
const PLOT: (usize, usize) = (880, 200);
const TICKS: usize = 8;

struct Series {
    name: &'static str,
    colour: &'static str,
    count: fn(Counts) -> u32,
}

const SERIES: [Series; 3] = [
    Series { name: "VGPRs", colour: "#0072b2", count: |live| live.vgprs },
    Series { name: "AGPRs", colour: "#009e73", count: |live| live.agprs },
    Series { name: "SGPRs", colour: "#d55e00", count: |live| live.sgprs },
];

pub fn svg(program: &Program, kernels: &[KernelReport]) -> String {
    let kernels: Vec<_> = kernels.iter().filter(|kernel| !kernel.pressure.is_empty()).collect();
    let (width, height) = (PANEL.0, PANEL.1 * kernels.len());
    let panels = kernels.iter().enumerate().map(|(index, kernel)| {
        let (x, y) = (CORNER.0, CORNER.1 + index * PANEL.1);
        format!("<g transform=\"translate({x} {y})\">\n{}</g>\n", Panel::new(program, kernel).draw())
    });
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" font-family=\"sans-serif\" \
         font-size=\"12\" fill=\"#333\">\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}</svg>\n",
        panels.collect::<String>()
    )
}

fn label(x: f64, y: f64, attributes: &str, text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" {attributes}>{text}</text>\n")
}

struct Panel<'a> {
    program: &'a Program,
    kernel: &'a KernelReport,
    /// The registers between two lines of the grid, and at its top.
    step: u32,
    top: u32,
}

impl<'a> Panel<'a> {
    fn new(program: &'a Program, kernel: &'a KernelReport) -> Self {
        let counts = kernel.pressure.iter().flat_map(|&(_, live)| SERIES.map(|series| (series.count)(live)));
        let most = counts.max().unwrap_or(0) + 1;
        let step = most.div_ceil(6).next_power_of_two();
        Panel { program, kernel, step, top: most.next_multiple_of(step) }
    }

    fn x(&self, index: usize) -> f64 {
        (index * PLOT.0) as f64 / self.kernel.pressure.len() as f64
    }

    fn y(&self, count: u32) -> f64 {
        f64::from(self.top - count) * PLOT.1 as f64 / f64::from(self.top)
    }

    fn draw(&self) -> String {
        let title = format!("Live registers of {}", excerpt(&self.kernel.name));
        let mut svg = label(0.0, -26.0, "font-size=\"14\" font-weight=\"bold\"", &title) + &self.axes();
        let most = |series: &Series| self.kernel.pressure.iter().map(|&(_, live)| (series.count)(live)).max();
        for (index, series) in SERIES.iter().filter(|series| most(series) > Some(0)).enumerate() {
            let legend = format!("{}, at most {}", series.name, most(series).unwrap_or(0));
            svg += &label(index as f64 * 150.0, -8.0, &format!("fill=\"{}\"", series.colour), &legend);
            svg += &self.line(series);
        }
        svg + &self.peak().unwrap_or_default()
    }

    fn axes(&self) -> String {
        let (mut svg, pressure, bottom) = (String::new(), &self.kernel.pressure, PLOT.1 as f64);
        for count in (0..=self.top).step_by(self.step as usize) {
            svg += &format!("<path d=\"M0 {:.1}H{}\" stroke=\"#ddd\"/>\n", self.y(count), PLOT.0);
            svg += &label(-8.0, self.y(count) + 4.0, "text-anchor=\"end\"", &count.to_string());
        }
        for index in (0..pressure.len()).step_by(pressure.len().div_ceil(TICKS)) {
            let line = origin(self.program, pressure[index].0).1;
            svg += &format!("<path d=\"M{:.1} {bottom}v4\" stroke=\"#333\"/>\n", self.x(index));
            svg += &label(self.x(index), bottom + 18.0, "text-anchor=\"middle\"", &line.to_string());
        }
        let caption = "instructions in order, marked with their source lines";
        svg + &label(PLOT.0 as f64 / 2.0, bottom + 36.0, "text-anchor=\"middle\"", caption)
    }

    /// Where instructions outnumber pixels, each step shows the most of those that it covers.
    fn line(&self, series: &Series) -> String {
        let (pressure, mut path) = (&self.kernel.pressure, String::new());
        let stride = pressure.len().div_ceil(PLOT.0);
        for (index, run) in pressure.chunks(stride).enumerate() {
            let y = self.y(run.iter().map(|&(_, live)| (series.count)(live)).max().unwrap_or(0));
            let command = if index == 0 { "M0 " } else { "V" };
            path += &format!("{command}{y:.1}H{:.1}", self.x(index * stride + run.len()));
        }
        format!("<path d=\"{path}\" fill=\"none\" stroke=\"{}\" stroke-width=\"1.5\"/>\n", series.colour)
    }

    fn peak(&self) -> Option<String> {
        let (instruction, _) = self.kernel.peak()?;
        let x = self.x(self.kernel.pressure.partition_point(|&(other, _)| other < instruction));
        let text = format!("dashed: peak pressure, at line {}", origin(self.program, instruction).1);
        let marker = format!("<path d=\"M{x:.1} 0V{}\" stroke=\"#333\" stroke-dasharray=\"3\"/>\n", PLOT.1);
        Some(marker + &label(PLOT.0 as f64, -8.0, "text-anchor=\"end\"", &text))
    }
}
