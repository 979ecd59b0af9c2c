//! Follows the author's settings of the high bits along control flow.

use std::collections::BTreeSet;
use std::ops::Index;

use gcnls_asm::{InstructionId, Origin, Program};
use gcnls_isa::{MsbField, MsbWrite, VgprMsb};

use super::has_settings;
use crate::graph::{BlockId, Exit, Forward, Graph};
use crate::op::Op;

/// The MSB groups that one field may select: a bit for each, and one for a value that comes from a register.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Groups(u8);

impl Groups {
    const UNKNOWN: Groups = Groups(1 << 4);

    pub fn iter(self) -> impl Iterator<Item = u8> {
        (0..4).filter(move |group| self.0 >> group & 1 == 1)
    }

    pub fn is_known(self) -> bool {
        self.0 & Groups::UNKNOWN.0 == 0
    }

    #[inline]
    pub fn only(self) -> Option<u8> {
        (self.is_known() && self.0.is_power_of_two()).then(|| self.0.trailing_zeros() as u8)
    }

    fn after(self, field: MsbField, written: VgprMsb) -> Groups {
        if let Some(group) = written.group(field) {
            return Groups(1 << group);
        }
        let changed = self.iter().filter_map(|group| VgprMsb::of(field, group).then(written).group(field));
        Groups(changed.fold(self.0 & Groups::UNKNOWN.0, |all, group| all | 1 << group))
    }
}

/// What the fields may hold at one point. By default they hold nothing, as no path has come there.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Setting([Groups; 4]);

impl Index<MsbField> for Setting {
    type Output = Groups;

    fn index(&self, field: MsbField) -> &Groups {
        &self.0[field as usize]
    }
}

impl Setting {
    const ZERO: Setting = Setting([Groups(1); 4]);
    const UNKNOWN: Setting = Setting([Groups::UNKNOWN; 4]);

    /// The fields that have one value on every path.
    pub fn certain(self) -> VgprMsb {
        let each =
            MsbField::ALL.into_iter().filter_map(|field| Some(VgprMsb::of(field, self[field].only()?)));
        each.fold(VgprMsb::OPEN, VgprMsb::then)
    }

    pub fn is_certain(self) -> bool {
        self.0.iter().all(|groups| groups.only().is_some())
    }

    fn or(self, other: Setting) -> Setting {
        Setting(MsbField::ALL.map(|field| Groups(self[field].0 | other[field].0)))
    }

    /// Where the manual and LLVM differ on what is written, either may hold.
    fn after(self, write: MsbWrite) -> Setting {
        let by_manual = Setting(MsbField::ALL.map(|field| match write.is_from_register {
            true if write.setting.touches(field) => Groups::UNKNOWN,
            _ => self[field].after(field, write.setting),
        }));
        let by_llvm = |written| Setting(MsbField::ALL.map(|field| self[field].after(field, written)));
        by_manual.or(write.erratum.map(by_llvm).unwrap_or_default())
    }
}

pub struct Settings<'a> {
    pub program: &'a Program,
    pub graph: &'a Graph,
    /// Empty where the author leaves the bits zero throughout.
    at_starts: Vec<Setting>,
    /// The blocks that unseen code may enter.
    entries: BTreeSet<BlockId>,
    /// The returns that may go back to a call through a pointer.
    pointer_returns: BTreeSet<BlockId>,
}

impl<'a> Settings<'a> {
    /// For a program that [has settings](has_settings).
    pub fn new(program: &'a Program, graph: &'a Graph) -> Self {
        let ops = |block: BlockId| graph.blocks[block].ids().map(|id| Op::new(program, id));
        let writes: Vec<Vec<_>> =
            (0..graph.blocks.len()).map(|block| ops(block).filter_map(own_write).collect()).collect();
        let has_write = |routine| graph.blocks_of(routine).iter().any(|&block| !writes[block].is_empty());
        let follower = Follower { program, graph, is_changed: graph.holds_in_callees(has_write), writes };
        // Code that no known path reaches is dead, unless a jump to an unknown place may lead there.
        let has_unknown_jump = graph.blocks.iter().any(|block| block.exit == Exit::Unknown);
        let unreached = if has_unknown_jump { Setting::UNKNOWN } else { Setting::ZERO };
        let at_starts = graph.solve(&follower).into_iter().enumerate().map(|(block, setting)| {
            let setting = follower.entered(block, setting);
            Setting(
                MsbField::ALL
                    .map(|field| if setting[field].0 == 0 { unreached[field] } else { setting[field] }),
            )
        });
        Settings { at_starts: at_starts.collect(), ..Settings::zero(program, graph) }
    }

    fn zero(program: &'a Program, graph: &'a Graph) -> Self {
        let targets = graph.pointer_targets(program);
        Settings {
            program,
            graph,
            at_starts: Vec::new(),
            entries: graph.roots.iter().chain(&targets).copied().collect(),
            pointer_returns: graph.returns_from(&targets).into_iter().collect(),
        }
    }

    pub fn of(program: &'a Program, graph: &'a Graph) -> Self {
        if has_settings(program) { Settings::new(program, graph) } else { Settings::zero(program, graph) }
    }

    /// What is sure if a block is entered from code that cannot be seen; `None` if it cannot be.
    pub fn on_entry_from_outside(&self, block: BlockId) -> Option<VgprMsb> {
        let is_open = block == 0 || self.entries.contains(&block);
        is_open.then(|| self.at_start(block).certain())
    }

    /// Whether code that relies on the author's setting may run next, by a way that the graph does not have.
    pub fn leaves_sight(&self, block: BlockId) -> bool {
        self.graph.blocks[block].exit.leaves_sight() || self.pointer_returns.contains(&block)
    }

    pub fn at_end(&self, block: BlockId) -> Setting {
        self.in_block(block).last().map_or(Setting::ZERO, |(op, setting)| self.after(op, setting))
    }

    fn after(&self, op: Op, before: Setting) -> Setting {
        own_write(op).filter(|_| !self.at_starts.is_empty()).map_or(before, |write| before.after(write))
    }

    fn at_start(&self, block: BlockId) -> Setting {
        self.at_starts.get(block).copied().unwrap_or(Setting::ZERO)
    }

    /// A block's instructions, each with the setting under which it runs.
    pub fn in_block(&self, block: BlockId) -> impl Iterator<Item = (Op<'a>, Setting)> {
        self.graph.blocks[block].ids().scan(self.at_start(block), |setting, id| {
            let op = Op::new(self.program, id);
            Some((op, std::mem::replace(setting, self.after(op, *setting))))
        })
    }
}

#[inline]
fn own_write(op: Op) -> Option<MsbWrite> {
    op.msb_write().filter(|_| op.origin() != Origin::Inserted)
}

/// Whether a kernel or a function starts at a block. A global label that other code leads to starts neither.
fn starts_at_zero(graph: &Graph, id: BlockId) -> bool {
    let block = &graph.blocks[id];
    id == 0
        || block.is_launch
        || block.is_entry && graph.predecessors(id).is_empty() && graph.callers(id).is_empty()
}

struct Follower<'g> {
    program: &'g Program,
    graph: &'g Graph,
    /// Those of each block.
    writes: Vec<Vec<MsbWrite>>,
    /// For each routine, whether it can change the setting.
    is_changed: Vec<bool>,
}

impl Follower<'_> {
    fn entered(&self, block: BlockId, setting: Setting) -> Setting {
        let start = self.program.instructions[self.graph.blocks[block].first].place;
        if self.program.dump.as_ref().is_some_and(|dump| dump.is_cut_at(start)) {
            return Setting::UNKNOWN;
        }
        if starts_at_zero(self.graph, block) { setting.or(Setting::ZERO) } else { setting }
    }
}

impl Forward for Follower<'_> {
    type State = Setting;

    fn unknown(&self) -> Setting {
        Setting::default()
    }

    /// A function returns with the setting that it was called with.
    fn after_unseen(&self, before: &Setting) -> Setting {
        *before
    }

    fn run(&self, block: BlockId, setting: &mut Setting) {
        *setting = self.writes[block].iter().copied().fold(self.entered(block, *setting), Setting::after);
    }

    fn join(&self, setting: &mut Setting, other: &Setting) -> bool {
        let joined = setting.or(*other);
        std::mem::replace(setting, joined) != joined
    }

    fn resume(&self, entry: BlockId, at_call: &Setting, at_return: &Setting) -> Setting {
        if self.is_changed[self.graph.routine_at(entry)] { *at_return } else { *at_call }
    }
}

/// The last of the author's instructions to write a field on each path to `user`. `None` is a path that has none.
pub fn writers(
    program: &Program,
    graph: &Graph,
    user: InstructionId,
    field: MsbField,
) -> BTreeSet<Option<InstructionId>> {
    let writes = |&id: &InstructionId| {
        own_write(Op::new(program, id))
            .is_some_and(|write| write.setting.touches(field) || write.erratum.is_some())
    };
    let mut found = BTreeSet::new();
    let mut seen = BTreeSet::new();
    let mut pending = vec![(graph.block_of(user), Some(user))];
    while let Some((block, from)) = pending.pop() {
        let last =
            graph.blocks[block].ids().rev().filter(|&id| from.is_none_or(|from| id < from)).find(writes);
        if last.is_some() || starts_at_zero(graph, block) {
            found.insert(last);
        }
        if last.is_none() {
            pending.extend(
                graph.comes_from(block).filter(|&source| seen.insert(source)).map(|source| (source, None)),
            );
        }
    }
    found
}
