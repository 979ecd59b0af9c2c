//! Live intervals of variables and physical registers, lane by lane.
//!
//! A vector write changes only the lanes of EXEC, so it need not end the older value. Going backwards, each live cell
//! therefore carries the masks in whose lanes a later read needs it. A write removes EXEC from that set, and an
//! instruction that computes a mask replaces it by the masks that it came from. The value begins at the write that
//! empties the set, so a name that is used again gets separate intervals, as in SSA form.
//!
//! A routine is scanned once. At its returns, the cells that it writes are live if any caller reads them. Any other
//! value is *live across the call*: it is live on both sides, and interferes with all that is live inside the routine.

use std::collections::BTreeSet;
use std::rc::Rc;

use arrayvec::ArrayVec;
use gcnls_asm::VariableId;
use gcnls_isa::Traits;

use super::code::{Cell, CellAccess, LinearCode, ProgramPoint, allocatable};
use super::interference::LiveKind;
use super::masks::{self, EXEC, Reach};
use super::webs::{WebBuilder, WebNode};
use crate::graph::{BlockId, Exit, RoutineId};
use crate::op::Op;

/// The lanes in which a value is needed, as a sorted set of masks. `None` is every lane, which is also what a set that
/// overflows becomes.
#[derive(Clone, PartialEq)]
pub struct NeededLanes(Option<ArrayVec<Cell, 4>>);

impl NeededLanes {
    const ALL: NeededLanes = NeededLanes(None);

    fn add(&mut self, masks: Option<&[Cell]>) {
        let Some(own) = &mut self.0 else { return };
        let Some(masks) = masks else { return *self = NeededLanes::ALL };
        for &mask in masks {
            if let Err(at) = own.binary_search(&mask)
                && own.try_insert(at, mask).is_err()
            {
                return *self = NeededLanes::ALL;
            }
        }
    }
}

/// The cells that are live at one point, in order.
pub type LiveCells = Vec<(Cell, NeededLanes)>;

/// The points `start..end` at which one element of a variable, or one physical register, is live.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Segment {
    pub index: u16,
    pub start: ProgramPoint,
    pub end: ProgramPoint,
}

/// The values of one variable that operands tie together. They get consecutive registers, in the order of their
/// indexes.
pub struct Web {
    pub variable: VariableId,
    pub segments: Vec<Segment>,
    /// The points of the routines across whose calls its values are live.
    pub across_calls: Vec<Segment>,
}

impl Web {
    pub fn segments_by_kind(&self) -> [(LiveKind, &[Segment]); 2] {
        [(LiveKind::Live, &self.segments), (LiveKind::AcrossCall, &self.across_calls)]
    }

    /// Merges the overlapping segments of each element, and sorts those with the same points next to each other.
    pub fn tidy(&mut self) {
        for segments in [&mut self.segments, &mut self.across_calls] {
            segments.sort_unstable();
            segments.dedup_by(|later, earlier| {
                let meets = later.index == earlier.index && later.start <= earlier.end;
                if meets {
                    earlier.end = earlier.end.max(later.end);
                }
                meets
            });
            segments.sort_unstable_by_key(|segment| (segment.start, segment.end));
        }
    }
}

#[derive(Default)]
pub struct LiveIntervals {
    pub webs: Vec<Web>,
    /// The web of each variable operand.
    pub web_of: Vec<usize>,
    /// The segments of physical registers, whose `index` is that of [`gcnls_isa::Register::index`].
    pub physical: Vec<Segment>,
    pub physical_across_calls: Vec<Segment>,
    /// What is live at each *boundary*: the start of each block, and after those the return of each routine.
    pub at_starts: Vec<LiveCells>,
}

impl LiveIntervals {
    pub fn new(code: &LinearCode) -> LiveIntervals {
        let mut scan = Scan::new(code);
        scan.settle();
        let mut builder = WebBuilder::new(code, &scan.at_starts);
        code.flow.graph.order.iter().rev().for_each(|&block| scan.block(block, Some(&mut builder)));
        builder.into_intervals(code, scan.at_starts)
    }

    /// The cells that hold a value at a block's successors.
    pub fn live_after(&self, code: &LinearCode, block: BlockId) -> impl Iterator<Item = Cell> {
        let live = code.flow.graph.successors(block).flat_map(|successor| &self.at_starts[successor]);
        live.map(|&(cell, _)| cell)
            .filter(move |&cell| code.earliest_writes[cell as usize] < code.points(block).end)
    }
}

/// A cell that is live where the scan stands, with the web that it belongs to and the end of its segment.
struct Live {
    cell: Cell,
    need: NeededLanes,
    node: WebNode,
    end: ProgramPoint,
}

/// The backward scan. It runs to a fixed point, and then once more with a [`WebBuilder`] to record the segments.
struct Scan<'c, 'f, 'a> {
    code: &'c LinearCode<'f, 'a>,
    reaches: Vec<Reach>,
    /// The cells that may be written in lanes that were not active at the entry.
    is_wide: Vec<bool>,
    /// For each block, the registers that its function names. Code that cannot be seen may read any of them.
    named: Vec<Rc<[Cell]>>,
    /// As in [`LiveIntervals`].
    at_starts: Vec<LiveCells>,
    live: Vec<Live>,
    /// For each cell, its index in `live`.
    slots: Vec<Option<u32>>,
    /// Every mask that the needed lanes in `live` may name.
    masks: Vec<Cell>,
}

fn named_registers(code: &LinearCode) -> Vec<Rc<[Cell]>> {
    let graph = &code.flow.graph;
    let mut named = vec![Rc::default(); code.starts.len()];
    for function in graph.functions() {
        let accesses =
            function.iter().flat_map(|&block| graph.blocks[block].ids()).flat_map(|id| code.accesses(id));
        let cells: BTreeSet<_> = accesses
            .filter(|access| allocatable(access.first).is_some())
            .flat_map(CellAccess::cells)
            .collect();
        let cells: Rc<[Cell]> = cells.into_iter().collect();
        function.iter().for_each(|&block| named[block] = cells.clone());
    }
    named
}

impl<'c, 'f, 'a> Scan<'c, 'f, 'a> {
    fn new(code: &'c LinearCode<'f, 'a>) -> Self {
        let reaches = masks::reaches(code);
        let mut is_wide = vec![false; code.earliest_writes.len()];
        for (op, point) in code.flow.graph.order.iter().flat_map(|&block| code.ops(block)) {
            if op.is(Traits::WRITE_LANE) || !reaches[point as usize / 2].contains(Reach::WITHIN) {
                let written =
                    code.accesses(op.id).iter().filter(|access| access.writes).flat_map(CellAccess::cells);
                written.for_each(|cell| is_wide[cell as usize] = true);
            }
        }
        let at_starts = vec![Vec::new(); code.starts.len() + code.footprints.len()];
        let slots = vec![None; code.earliest_writes.len()];
        Scan {
            code,
            reaches,
            is_wide,
            named: named_registers(code),
            at_starts,
            live: Vec::new(),
            slots,
            masks: Vec::new(),
        }
    }

    /// Finds what is live at the start of each block.
    fn settle(&mut self) {
        let graph = &self.code.flow.graph;
        let mut worklist = graph.backward_worklist();
        while let Some(block) = worklist.pop() {
            for routine in graph.called_routines(block) {
                self.clear();
                for (cell, need) in self.results_read(block, routine) {
                    self.entry(cell, 0, 0).need.add(need.0.as_deref());
                }
                if self.record(self.return_of(routine)) {
                    worklist.extend(&graph.routines[routine].returns);
                }
            }
            self.block(block, None);
            if self.record(block) {
                worklist.extend(graph.predecessors(block));
                worklist.extend(graph.callers(block));
            }
        }
    }

    /// Adds `live` to the set of a boundary, and tells whether that grew. Sets only grow, so the fixed point is
    /// reached.
    fn record(&mut self, boundary: usize) -> bool {
        for (cell, need) in self.at_starts[boundary].clone() {
            self.entry(cell, 0, 0).need.add(need.0.as_deref());
        }
        let mut found: LiveCells = self.live.iter().map(|live| (live.cell, live.need.clone())).collect();
        found.sort_unstable_by_key(|&(cell, _)| cell);
        let has_grown = found != self.at_starts[boundary];
        self.at_starts[boundary] = found;
        has_grown
    }

    fn return_of(&self, routine: RoutineId) -> usize {
        self.code.starts.len() + routine
    }

    /// The cells that a routine may write and that are live after a call of it.
    fn results_read(&self, call: BlockId, routine: RoutineId) -> LiveCells {
        let address = self.code.flow.graph.blocks[call].next;
        let live = address.into_iter().flat_map(|address| &self.at_starts[address]);
        // Any mask but EXEC may mean something else to another caller.
        let shared = |need: &NeededLanes| {
            NeededLanes(need.0.clone().filter(|masks| masks.iter().all(|&mask| mask == EXEC)))
        };
        let results = live.filter(|(cell, _)| self.code.footprints[routine].writes(*cell));
        results.map(|(cell, need)| (*cell, shared(need))).collect()
    }

    fn clear(&mut self) {
        self.live.drain(..).for_each(|live| self.slots[live.cell as usize] = None);
    }

    fn entry(&mut self, cell: Cell, node: WebNode, end: ProgramPoint) -> &mut Live {
        let slot = *self.slots[cell as usize].get_or_insert_with(|| {
            self.live.push(Live { cell, need: NeededLanes(Some(ArrayVec::new())), node, end });
            self.live.len() as u32 - 1
        });
        &mut self.live[slot as usize]
    }

    fn remove(&mut self, cell: Cell) -> Option<Live> {
        let slot = self.slots[cell as usize].take()?;
        let removed = self.live.swap_remove(slot as usize);
        if let Some(moved) = self.live.get(slot as usize) {
            self.slots[moved.cell as usize] = Some(slot);
        }
        Some(removed)
    }

    /// Leaves in `live` what is live at the block's start.
    fn block(&mut self, id: BlockId, mut builder: Option<&mut WebBuilder>) {
        let code = self.code;
        let points = self.code.points(id);
        self.clear();
        self.enter_from_successors(id, builder.as_deref_mut());
        for (op, point) in code.ops(id).rev() {
            self.step_back(op, point, builder.as_deref_mut());
        }
        let Some(builder) = builder else { return };
        for live in &self.live {
            builder.add(live.node, live.cell, points.start, live.end);
            if let Ok(rank) = self.at_starts[id].binary_search_by_key(&live.cell, |&(cell, _)| cell) {
                builder.unite(live.cell, live.node, builder.first_nodes[id] + rank as WebNode);
            }
        }
    }

    /// Makes the cells of a boundary live at the point `end`. `need` translates their lanes, or drops a cell with
    /// `None`.
    fn inherit(
        &mut self,
        boundary: usize,
        end: ProgramPoint,
        mut builder: Option<&mut WebBuilder>,
        need: impl Fn(Cell, NeededLanes) -> Option<NeededLanes>,
    ) {
        for rank in 0..self.at_starts[boundary].len() {
            let (cell, later) = self.at_starts[boundary][rank].clone();
            if let Some(need) = need(cell, later).filter(|_| self.code.earliest_writes[cell as usize] < end) {
                let node =
                    builder.as_ref().map_or(0, |builder| builder.first_nodes[boundary] + rank as WebNode);
                let live = self.entry(cell, node, end);
                live.need.add(need.0.as_deref());
                if let Some(builder) = &mut builder {
                    builder.unite(cell, live.node, node);
                }
            }
        }
    }

    /// Makes live what the routine at `entry` reads, and what is live across the call.
    fn enter_from_routine(&mut self, call: BlockId, entry: BlockId, mut builder: Option<&mut WebBuilder>) {
        let code = self.code;
        let end = self.code.points(call).end;
        let routine = code.flow.graph.routine_at(entry);
        let footprint = &code.footprints[routine];
        self.inherit(entry, end, builder.as_deref_mut(), |_, need| Some(need));
        if footprint.has_unseen_code {
            self.expose_named_registers(call);
            if let Some(builder) = &mut builder {
                builder.across_calls.extend(self.named[call].iter().map(|&cell| (0, cell, routine)));
            }
        }
        let Some(address) = code.flow.graph.blocks[call].next else { return };
        self.inherit(address, end, builder.as_deref_mut(), |cell, need| {
            let kept = need.0.filter(|masks| masks.iter().all(|&mask| footprint.keeps_mask(code, mask)));
            (!footprint.writes(cell)).then_some(NeededLanes(kept))
        });
        let Some(builder) = builder else { return };
        let results = &self.at_starts[self.return_of(routine)];
        for (node, &(cell, _)) in (builder.first_nodes[address]..).zip(&self.at_starts[address]) {
            if let Ok(rank) = results.binary_search_by_key(&cell, |&(cell, _)| cell) {
                builder.unite(cell, node, builder.first_nodes[self.return_of(routine)] + rank as WebNode);
            } else if code.earliest_writes[cell as usize] < end {
                builder.across_calls.push((node, cell, routine));
            }
        }
    }

    fn expose_named_registers(&mut self, block: BlockId) {
        let end = self.code.points(block).end;
        self.named[block].clone().iter().for_each(|&cell| self.entry(cell, 0, end).need = NeededLanes::ALL);
    }

    fn enter_from_successors(&mut self, id: BlockId, mut builder: Option<&mut WebBuilder>) {
        let graph = &self.code.flow.graph;
        let block = graph.blocks[id];
        let end = self.code.points(id).end;
        if block.exit == Exit::Call {
            for &entry in graph.callees(id) {
                self.enter_from_routine(id, entry, builder.as_deref_mut());
            }
        } else {
            let returns =
                block.routine.filter(|_| block.exit.may_return()).map(|routine| self.return_of(routine));
            let is_seen = !matches!(block.exit, Exit::Opaque | Exit::Unknown);
            for boundary in graph.successors(id).chain(returns) {
                self.inherit(boundary, end, builder.as_deref_mut(), |_, need| {
                    Some(if is_seen { need } else { NeededLanes::ALL })
                });
            }
        }
        if block.exit.leaves_sight() {
            self.expose_named_registers(id);
        }
        self.masks = self
            .live
            .iter()
            .flat_map(|live| live.need.0.iter().flatten().copied())
            .filter(|&mask| mask != EXEC)
            .chain([EXEC])
            .collect();
        self.masks.sort_unstable();
        self.masks.dedup();
    }

    fn step_back(&mut self, op: Op, point: ProgramPoint, mut builder: Option<&mut WebBuilder>) {
        let accesses = self.code.accesses(op.id);
        if accesses.iter().any(|access| access.writes && !access.is_vector) {
            self.trace_masks(op);
        }
        let tracked =
            accesses.iter().filter(|access| access.operand.is_some() || allocatable(access.first).is_some());
        let written_at = if builder.is_some() && self.code.writes_early(op) { point } else { point + 1 };
        for access in tracked.clone().filter(|access| access.writes) {
            for cell in access.cells() {
                let node = access.operand.unwrap_or(0);
                let live = self.entry(cell, node, point + 2);
                if let Some(builder) = &mut builder {
                    builder.unite(cell, live.node, node);
                }
                if self.begins_here(cell, access, op, point)
                    && let (Some(live), Some(builder)) = (self.remove(cell), builder.as_deref_mut())
                {
                    builder.add(node, cell, written_at, live.end);
                }
            }
        }
        let lanes = op.uses_only_active_lanes().then_some(&[EXEC][..]);
        for access in tracked.filter(|access| access.reads) {
            for cell in access.cells() {
                let node = access.operand.unwrap_or(0);
                let live = self.entry(cell, node, point + 1);
                live.need.add(lanes.filter(|_| access.is_vector));
                if let Some(builder) = &mut builder {
                    builder.unite(cell, live.node, node);
                }
                if self.code.earliest_writes[cell as usize] > point
                    && let (Some(live), Some(builder)) = (self.remove(cell), builder.as_deref_mut())
                {
                    builder.add(node, cell, point, live.end);
                }
            }
        }
    }

    /// Removes the lanes that a write covers from those in which its cell is needed, and tells whether the older value
    /// is dead.
    fn begins_here(&mut self, cell: Cell, access: &CellAccess, op: Op, point: ProgramPoint) -> bool {
        let reach = self.reaches[point as usize / 2];
        let is_first = self.code.earliest_writes[cell as usize] > point;
        let serves_all = !access.is_vector
            || !op.effects().obeys_exec()
            || reach.contains(Reach::ALL)
            || reach.contains(Reach::COVERS) && !self.is_wide[cell as usize];
        let need = &mut self.entry(cell, 0, 0).need;
        if let Some(masks) = need.0.as_mut().filter(|_| !access.is_partial) {
            masks.retain(|mask| *mask != EXEC);
        }
        is_first || serves_all && !access.is_partial || need.0.as_ref().is_some_and(|masks| masks.is_empty())
    }

    /// Rewrites all needed lanes in terms of the masks before `op`.
    fn trace_masks(&mut self, op: Op) {
        let changes =
            self.masks.iter().filter_map(|&mask| Some((mask, self.code.mask_written(op, mask)?.cover())));
        let changes: Vec<_> = changes.collect();
        if changes.is_empty() {
            return;
        }
        for need in self.live.iter_mut().map(|live| &mut live.need) {
            for mask in need.0.as_mut().map(std::mem::take).into_iter().flatten() {
                let change = changes.iter().find(|(changed, _)| *changed == mask);
                need.add(change.map_or(Some(&[mask][..]), |(_, cover)| cover.as_deref()));
            }
        }
        self.masks.retain(|&mask| mask == EXEC || changes.iter().all(|(changed, _)| *changed != mask));
        for source in changes.into_iter().flat_map(|(_, cover)| cover.into_iter().flatten()) {
            if !self.masks.contains(&source) {
                self.masks.push(source);
            }
        }
    }
}
