//! What a register holds over all the times that an instruction runs: from turn to turn of a loop, and call by call.

use foldhash::HashMap;

use super::content::{Content, Kind, ranges};
use super::run::{Execution, Run};
use super::sum::Sum;
use crate::values::{Bounds, Spread, Turn, Value};

/// Further values share one row, which says what they have in common.
const MOST_ROWS: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// Such as `turns 0, 2, …`. `None` if the row holds each time.
    pub when: Option<String>,
    pub content: Content,
}

/// A value, with the executions that have it.
struct Case {
    value: Value,
    items: Vec<usize>,
    executions: Vec<usize>,
}

pub struct History<'a, 'r, 'p> {
    pub run: &'a mut Run<'r, 'p>,
    pub executions: &'a [Execution],
    pub width: u8,
    pub kind: Kind,
    pub is_masked: bool,
}

impl History<'_, '_, '_> {
    /// From a value for each execution. There is no row if no lane is ever on.
    pub fn rows(mut self, values: &[Value]) -> Vec<Row> {
        let mut cases = self.cases(values);
        let turns = self.exact_turns();
        let mut rows = Vec::new();
        if let Some((turns, content)) = turns.and_then(|turns| Some((turns, self.stepping(&cases, turns)?))) {
            rows.push(Row { when: Some(ranges("turn", 0..turns)), content });
            cases.drain(..turns);
        }
        // Each pass of the widening gives a value of its own, and together they stand for the later turns.
        let is_early = |case: &&Case| self.executions[case.executions[0]].turn != Turn::Widened;
        let early = cases.iter().take(MOST_ROWS).take_while(is_early).count();
        let rest = cases.split_off(early);
        cases.extend(self.joined(rest));
        for case in &cases {
            let when = match turns {
                Some(turns) => turns_of(case, turns),
                None if rows.is_empty() => "first".into(),
                None => "or".into(),
            };
            rows.push(Row { when: Some(when), content: self.content(case) });
        }
        let covered: usize = cases.iter().map(|case| case.executions.len()).sum();
        if covered == values.len() && rows.iter().all(|row| row.content == rows[0].content) {
            rows.truncate(1);
            let is_invariant = turns.is_some() && !rows[0].content.has_unknown();
            rows[0].when = is_invariant.then(|| "every turn".into());
        }
        rows
    }

    fn cases(&self, values: &[Value]) -> Vec<Case> {
        let mut cases = Vec::new();
        let mut known = HashMap::default();
        for (index, (execution, &value)) in self.executions.iter().zip(values).enumerate() {
            let items = self.run.items(execution, self.is_masked);
            if !items.is_empty() {
                let at = *known.entry((value, items)).or_insert_with_key(|(_, items)| {
                    cases.push(Case { value, items: items.clone(), executions: Vec::new() });
                    cases.len() - 1
                });
                cases[at].executions.push(index);
            }
        }
        cases
    }

    /// How many executions are the first turns of one loop, if all others stand for later turns.
    fn exact_turns(&self) -> Option<usize> {
        let turns = self.executions.iter().map(|execution| execution.turn);
        let exact = turns.clone().zip(0..).take_while(|&(turn, count)| turn == Turn::Exact(count)).count();
        (exact > 0 && turns.skip(exact).all(|turn| turn == Turn::Widened)).then_some(exact)
    }

    /// One formula for the first turns, if each adds the same.
    fn stepping(&self, cases: &[Case], turns: usize) -> Option<Content> {
        let cases = cases.get(..turns).filter(|_| turns > 2 && self.kind != Kind::Mask)?;
        let items = &cases[0].items;
        let is_own_turn = |(turn, case): (usize, &Case)| case.executions == [turn] && case.items == *items;
        cases.iter().enumerate().all(is_own_turn).then_some(())?;
        let sum = |turn: usize| Sum::new(&self.run.trace.terms, cases[turn].value, self.width, items);
        let step = sum(1).minus(&sum(0));
        (2..turns).all(|turn| sum(turn).minus(&sum(turn - 1)) == step).then_some(())?;
        let content = Content::stepping(&self.run.writer(items), &sum(0), &step, self.kind)?;
        (!content.is_unknown()).then(|| self.with_lanes(content, &cases[0]))
    }

    fn joined(&mut self, cases: Vec<Case>) -> Option<Case> {
        let terms = &mut self.run.trace.terms;
        let mut joined = cases.into_iter().reduce(|mut all, case| {
            all.value = match self.width {
                _ if all.value == case.value => case.value,
                32 => terms.join(all.value, case.value, |bounds| bounds),
                _ => terms
                    .symbol(Spread::Lane, Bounds::join(terms.bounds(all.value), terms.bounds(case.value))),
            };
            if all.items != case.items {
                all.items.extend(case.items);
                all.items.sort_unstable();
                all.items.dedup();
            }
            all.executions.extend(case.executions);
            all
        })?;
        joined.executions.sort_unstable();
        Some(joined)
    }

    fn content(&self, case: &Case) -> Content {
        let content = Content::new(&self.run.writer(&case.items), case.value, self.width, self.kind);
        if content.is_unknown() { content } else { self.with_lanes(content, case) }
    }

    /// Says which work-items it holds for, unless that is all.
    fn with_lanes(&self, mut content: Content, case: &Case) -> Content {
        let terms = &self.run.trace.terms;
        let items = case.items.iter().copied();
        if case.items.len() < self.run.size && content.list.is_empty() {
            let mut waves: Vec<_> = items.clone().map(|item| item / terms.lanes()).collect();
            waves.dedup();
            let whose = match terms.waves() {
                1 => ranges("lane", items),
                _ if !self.is_masked || case.items.len() == waves.len() * terms.lanes() => {
                    ranges("wave", waves)
                }
                _ => ranges("work-item", items),
            };
            content.remarks.push(format!("in {whose}"));
        }
        if self.is_masked && !case.executions.iter().all(|&at| self.run.is_exec_known(&self.executions[at])) {
            content.remarks.push("in the lanes that are on".into());
        }
        content
    }
}

fn turns_of(case: &Case, exact: usize) -> String {
    let (early, later) = case.executions.split_at(case.executions.partition_point(|&turn| turn < exact));
    let listed = ranges("turn", early.iter().copied());
    match (early, later) {
        ([], _) => "later turns".into(),
        (_, [_, ..]) if !listed.ends_with('…') => listed + ", …",
        _ => listed,
    }
}
