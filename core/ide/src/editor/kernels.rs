//! What each kernel costs, tied to the document's lines.

use std::collections::BTreeMap;

use gcnls_asm::Span;
use gcnls_flow::{Counts, KernelReport};
use gcnls_source::Location;
use serde::Serialize;

use super::Editor;
use super::hover::counted;

#[derive(Serialize)]
pub struct KernelSummary {
    pub name: String,
    /// Its label, or the line of the document that leads to it.
    #[serde(skip)]
    pub location: Option<Location>,
    /// Registers, LDS and occupancy.
    pub summary: String,
    pub pressure: Vec<Pressure>,
}

/// The most registers that are live at any instruction that a line leads to.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Pressure {
    pub line: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
}

impl Editor<'_> {
    pub fn kernels(&self) -> Vec<KernelSummary> {
        let summarise = |report: KernelReport| {
            let label =
                self.program.names.find(&report.name).and_then(|name| self.program.symbols.last(name)?.span);
            let line = label.and_then(|Span { step, .. }| self.outermost_line(step));
            // After an error nothing is allocated, and each variable has registers that only stand in for real ones.
            let (summary, pressure) = match self.program.variables.is_provisional {
                true => ("registers are not allocated until the errors are mended".into(), Vec::new()),
                false => (summary(&report), self.pressure(&report)),
            };
            KernelSummary { name: report.name, location: line.map(|line| line.location()), summary, pressure }
        };
        gcnls_flow::report(self.program, self.analysis.launch()).into_iter().map(summarise).collect()
    }

    fn pressure(&self, report: &KernelReport) -> Vec<Pressure> {
        let mut by_line = BTreeMap::<u32, Pressure>::new();
        for &(id, Counts { vgprs, agprs, sgprs }) in &report.pressure {
            let Some(line) = self.outermost_line(self.program.instructions[id].step) else { continue };
            let most =
                by_line.entry(line.number).or_insert(Pressure { line: line.number, ..Pressure::default() });
            most.vgprs = most.vgprs.max(vgprs);
            most.agprs = most.agprs.max(agprs);
            most.sgprs = most.sgprs.max(sgprs);
        }
        by_line.into_values().collect()
    }
}

fn summary(report: &KernelReport) -> String {
    let KernelReport { lds_bytes, occupancy, most_waves, used, .. } = *report;
    format!("{} · {lds_bytes} bytes of LDS · {occupancy} of {most_waves} waves for each SIMD", banks(used))
}

/// Such as `5 VGPRs, 14 SGPRs`.
pub(super) fn banks(Counts { vgprs, agprs, sgprs }: Counts) -> String {
    let accumulators =
        if agprs > 0 { format!(", {}", counted(agprs as usize, "AGPR")) } else { String::new() };
    format!("{}{accumulators}, {}", counted(vgprs as usize, "VGPR"), counted(sgprs as usize, "SGPR"))
}
