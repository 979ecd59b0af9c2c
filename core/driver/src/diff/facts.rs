//! Compares the figures of two builds: resources, occupancy, conflicts, loops, descriptors and metadata.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use gcnls_flow::KernelReport;
use gcnls_flow::cycles::{Loop, Loops, Model};
use gcnls_flow::diff::CodeDiff;
use gcnls_flow::lds::ConflictTotals;
use gcnls_source::Severity;
use serde_json::Value;

use super::metadata::Metadata;
use super::subject::Subject;
use super::{Both, Site, settings};

/// Values with their names, in the order in which they are shown.
pub(super) type Facts = Vec<(String, Value)>;

/// A figure or a field that differs.
pub struct Change {
    /// Such as `VGPRs`, `.amdhsa_ieee_mode` or `.args[2].offset`.
    pub name: String,
    /// Null in a build that lacks it.
    pub values: Both<Value>,
}

/// What differs in a kernel that both builds have, or in the code outside kernels.
pub struct KernelChanges {
    /// `None` for the code outside kernels.
    pub names: Option<Both<String>>,
    /// Its registers, memory, occupancy, bank conflicts and mix of instructions.
    pub resources: Vec<Change>,
    /// Those that are new, gone, or of another bound or length.
    pub loops: Vec<LoopChange>,
    /// The fields of its descriptor, and then its metadata.
    pub fields: Vec<Change>,
}

/// A loop in each build that has it.
pub type LoopChange = Both<Option<LoopFacts>>;

/// One loop of one build.
pub struct LoopFacts {
    /// Of its first instruction.
    pub site: Option<Site>,
    /// With those of inner loops.
    pub instructions: usize,
    /// The least cycles of a turn and what sets them, on a GPU whose costs are known.
    pub bound: Option<(u32, String)>,
    /// The least cycles of a turn that takes the longest path, if they are others.
    pub longest: Option<u32>,
}

/// All the figures of one build.
struct Survey<'a> {
    subject: &'a Subject<'a>,
    reports: Vec<KernelReport>,
    conflicts: Vec<ConflictTotals>,
    loops: Loops,
    metadata: Metadata,
}

pub(super) fn compare(subjects: Both<&Subject>, code: &CodeDiff) -> (Vec<Change>, Vec<KernelChanges>) {
    let surveys = subjects.map(|subject| {
        let model = Model::new(subject.program(), &subject.launch);
        let (reports, conflicts) = model.kernels().into_iter().unzip();
        Survey { subject, reports, conflicts, loops: model.loops(), metadata: Metadata::new(&subject.bytes) }
    });
    let surveys = surveys.each_ref();
    let of_kernel = |indexes: Both<usize>| {
        let kernels = surveys.zip(indexes);
        let estimates = kernels.map(|(survey, index)| survey.conflicts[index].is_estimate);
        let is_estimate = estimates.old || estimates.new;
        let programs = subjects.map(Subject::program).zip(indexes);
        let settings =
            settings::of_kernels(programs.map(|(program, index)| (program, &program.kernels[index])));
        KernelChanges {
            names: Some(kernels.map(|(survey, index)| survey.reports[index].name.clone())),
            resources: changes(
                kernels.map(|(survey, index)| {
                    resources(&survey.reports[index], survey.conflicts[index], is_estimate)
                }),
                0.into(),
            ),
            loops: loop_changes(
                kernels.map(|(survey, index)| (survey, &survey.loops.of_kernels[index][..])),
                code,
            ),
            fields: changes(
                kernels.zip(settings).map(|((survey, index), own)| survey.with_metadata(index, own)),
                Value::Null,
            ),
        }
    };
    let outside = KernelChanges {
        names: None,
        resources: Vec::new(),
        loops: loop_changes(surveys.map(|survey| (survey, &survey.loops.outside_kernels[..])), code),
        fields: Vec::new(),
    };
    let mut kernels = Vec::from_iter(pair_kernels(surveys, code).into_iter().map(of_kernel).chain([outside]));
    kernels.retain(|kernel| {
        !(kernel.resources.is_empty() && kernel.loops.is_empty() && kernel.fields.is_empty())
    });
    let mut common = changes(surveys.map(Survey::common), Value::Null);
    common.extend(changes(surveys.map(Survey::warnings), 0.into()));
    (common, kernels)
}

/// By name, or as the comparison of the code has paired them.
fn pair_kernels(surveys: Both<&Survey>, code: &CodeDiff) -> Vec<Both<usize>> {
    let earlier_names: HashMap<_, _> =
        code.parts.iter().filter_map(|part| part.names.new.as_ref().zip(part.names.old.as_ref())).collect();
    let old: HashMap<_, _> =
        surveys.old.reports.iter().enumerate().map(|(index, report)| (&report.name, index)).collect();
    let pair = |(new, report): (usize, &KernelReport)| {
        Some(Both { old: *old.get(earlier_names.get(&report.name).copied().unwrap_or(&report.name))?, new })
    };
    surveys.new.reports.iter().enumerate().filter_map(pair).collect()
}

/// In the order of the new build, and then what only the old one has.
fn changes(facts: Both<Facts>, absent: Value) -> Vec<Change> {
    let by_name =
        facts.each_ref().map(|facts| HashMap::from_iter(facts.iter().map(|(name, value)| (name, value))));
    let mut seen = HashSet::default();
    let names = facts.new.iter().chain(&facts.old).map(|(name, _)| name).filter(|&name| seen.insert(name));
    let change = |name: &String| Change {
        name: name.clone(),
        values: by_name.each_ref().map(|values| values.get(name).map_or(&absent, |value| value).clone()),
    };
    names.map(change).filter(|change| change.values.differ()).collect()
}

impl Survey<'_> {
    fn common(&self) -> Facts {
        let program = self.subject.program();
        let mut facts: Facts = vec![
            ("target".into(), program.target.to_string().into()),
            ("wave size".into(), program.target.wave.lanes().into()),
            ("code object version".into(), program.code_object_version.into()),
            ("kernels".into(), program.kernels.len().into()),
            ("loops left out for their depth".into(), self.loops.omitted.into()),
        ];
        facts.extend(self.metadata.common.iter().cloned());
        facts
    }

    fn warnings(&self) -> Facts {
        let mut counts = BTreeMap::<_, usize>::new();
        for finding in
            self.subject.analysis().findings().iter().filter(|it| it.code.severity() == Severity::Warning)
        {
            *counts.entry(finding.code.name()).or_default() += 1;
        }
        counts.into_iter().map(|(code, count)| (format!("{code} warnings"), count.into())).collect()
    }

    fn with_metadata(&self, index: usize, mut facts: Facts) -> Facts {
        facts.extend(self.metadata.kernels.get(&self.reports[index].name).into_iter().flatten().cloned());
        facts
    }

    fn loop_facts(&self, found: &Loop) -> LoopFacts {
        LoopFacts {
            site: self.subject.site(self.subject.program().instructions[found.first].place),
            instructions: found.instructions.len(),
            bound: found.bound.as_ref().map(|turn| (turn.cycles, turn.bound_by.to_string())),
            longest: found
                .longest
                .as_ref()
                .map(|turn| turn.cycles)
                .filter(|&cycles| found.bound.as_ref().is_none_or(|turn| turn.cycles != cycles)),
        }
    }
}

fn resources(report: &KernelReport, conflicts: ConflictTotals, is_estimate: bool) -> Facts {
    let lost = if is_estimate { "estimated cycles lost to conflicts" } else { "cycles lost to conflicts" };
    let peak = report.peak().map(|(_, live)| live.vgprs + live.agprs);
    let figures: [(&str, Value); 12] = [
        ("VGPRs", report.used.vgprs.into()),
        ("AGPRs", report.used.agprs.into()),
        ("SGPRs", report.used.sgprs.into()),
        ("most live vector registers", peak.into()),
        ("LDS bytes", report.lds_bytes.into()),
        ("scratch bytes", report.scratch_bytes.into()),
        ("occupancy", report.occupancy.into()),
        ("LDS accesses with conflicts", conflicts.conflicting.into()),
        ("LDS accesses not judged", conflicts.accesses.saturating_sub(conflicts.judged).into()),
        (lost, conflicts.lost_cycles.into()),
        ("code bytes", report.code_bytes.into()),
        ("instructions", report.pressure.len().into()),
    ];
    let mix = report.mix.iter().map(|(kind, count)| (format!("{kind} instructions"), (*count).into()));
    figures.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(mix).collect()
}

/// Two loops are one if their headers or else their last instructions are. Equally many that are left pair up in order.
fn loop_changes(sides: Both<(&Survey, &[usize])>, code: &CodeDiff) -> Vec<LoopChange> {
    let Both { old, new } =
        sides.map(|(survey, indexes)| Vec::from_iter(indexes.iter().map(|&index| &survey.loops.all[index])));
    let mut partners: Vec<Option<usize>> = vec![None; new.len()];
    let mut left = Vec::from_iter(0..old.len());
    for end in [|found: &Loop| found.header, |found: &Loop| found.last] {
        let by_end: HashMap<_, _> =
            new.iter().enumerate().map(|(index, found)| (end(found), index)).collect();
        left.retain(|&index| {
            let partner = code.counterparts.get(&end(old[index])).and_then(|id| by_end.get(id));
            let free = partner.filter(|&&partner| partners[partner].is_none());
            free.map(|&partner| partners[partner] = Some(index)).is_none()
        });
    }
    if partners.iter().filter(|partner| partner.is_none()).count() == left.len() {
        partners
            .iter_mut()
            .filter(|partner| partner.is_none())
            .zip(left.drain(..))
            .for_each(|(partner, index)| *partner = Some(index));
    }
    let kept = partners
        .into_iter()
        .zip(&new)
        .map(|(partner, &found)| Both { old: partner.map(|index| old[index]), new: Some(found) });
    let pairs = kept.chain(left.into_iter().map(|index| Both { old: Some(old[index]), new: None }));
    let facts = pairs
        .map(|pair| sides.zip(pair).map(|((survey, _), found)| found.map(|found| survey.loop_facts(found))));
    facts
        .filter(|pair| {
            pair.each_ref()
                .map(|facts| facts.as_ref().map(|it| (it.instructions, &it.bound, it.longest)))
                .differ()
        })
        .collect()
}
