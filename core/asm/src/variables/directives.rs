//! `.regvar`, `.autowait`, `.usereg`, `.rvlin` and `.cf_*`.

use gcnls_isa::{Bank, Feature, Registers, Role};

use super::{Mark, MarkKind, RegisterCounts, Variable, VariableId};
use crate::code::Code;
use crate::diagnostic::Span;
use crate::expression::{self, Node};
use crate::lexer::Kind;
use crate::limits::ELEMENTS;
use crate::section::Place;
use crate::symbols::Meaning;
use crate::walk::{Parsed, Walk};

const BANKS: [Bank; 3] = [Bank::Sgpr, Bank::Vgpr, Bank::Agpr];

impl Walk<'_> {
    /// `name:bank[:count][ = registers]`.
    pub(crate) fn declare_variable(&mut self) -> Parsed<()> {
        if self.at_physical_register() {
            return Err(self.unexpected("a name that is not a register's"));
        }
        let (written, span) = self.name()?;
        let name = self.defined_name(written, span);
        self.check_undefined(
            name,
            span,
            "a variable needs a name of its own; a `.scope` gives a macro its own names",
        )?;
        let (bank, count, pinned) = self.variable_shape().inspect_err(|_| self.poison_symbol(name, span))?;
        let declared = &mut self.program.variables.declared;
        let first_element = declared.last().map_or(0, |last| last.first_element + u32::from(last.count));
        if first_element as usize > ELEMENTS {
            return Err(self.abandon(
                span,
                format!("the variables have more than the limit of {ELEMENTS} elements by here"),
            ));
        }
        let variable = VariableId::new(declared.len());
        declared.push(Variable { name, span, bank, count, first_element, pinned });
        let value = self.expressions.defer(Node::Variable(variable));
        let id = self.program.symbols.define(name, Some(span), value, false);
        self.program.symbols.definitions[id].meaning = Meaning::Variable(variable, 0);
        Ok(())
    }

    fn variable_shape(&mut self) -> Parsed<(Bank, u16, Option<Registers>)> {
        self.expect(Kind::Colon, "`:` and a bank, as in `x:v`")?;
        let (token, target) = (self.peek(), self.program.target);
        let bank = BANKS.into_iter().find(|bank| self.eat_word(bank.prefix()));
        let bank = bank.ok_or_else(|| self.unexpected("the bank `s`, `v` or `a`"))?;
        if bank == Bank::Agpr && !target.has(Feature::Mfma) {
            return Err(self.fail(
                Code::Unsupported,
                self.span(token),
                format!("{} has no AGPRs", target.processor),
            ));
        }
        let most = bank.indexes().len() as i64;
        let count = self.eat(Kind::Colon).then(|| self.absolute_in(1..=most, "the count")).transpose()?;
        if !self.eat(Kind::Equal) {
            return Ok((bank, count.unwrap_or(1) as u16, None));
        }
        let (first, registers) = (self.peek(), self.physical_registers()?);
        let count = count.unwrap_or(registers.count.into());
        let is_start = registers.count == 1 && registers.first.index() + count as usize <= bank.indexes().end;
        let suits = registers.first.is_vector() == (bank != Bank::Sgpr)
            && (bank == Bank::Sgpr || registers.first.bank() == bank);
        if !suits || count > u8::MAX.into() || !is_start && count != registers.count.into() {
            let message =
                format!("{registers} is not {count} `{}` registers, or the first of them", bank.prefix());
            return Err(self.fail(Code::Operand, self.span_from(first), message));
        }
        Ok((bank, count as u16, Some(registers.first.tuple(count as u8))))
    }

    fn physical_registers(&mut self) -> Parsed<Registers> {
        match self.at_physical_register().then(|| self.register()).transpose()?.flatten() {
            Some((registers, _)) if std::mem::take(&mut self.pending.operands).is_empty() => Ok(registers),
            _ => Err(self.unexpected("a register such as `v0` or `s[0:1]`")),
        }
    }

    pub(crate) fn autowait(&mut self) -> Parsed<()> {
        self.program.variables.autowait.get_or_insert(self.cursor.head);
        Ok(())
    }

    /// `registers:r`, `:w` or `:rw`: the next instruction uses these too.
    pub(crate) fn use_registers(&mut self) -> Parsed<()> {
        self.note_unseen_use(|walk| {
            walk.expect(Kind::Colon, "`:r`, `:w` or `:rw`")?;
            let roles = [("r", Role::READ), ("w", Role::WRITE), ("rw", Role::READ | Role::WRITE)];
            let role = roles.into_iter().find(|(word, _)| walk.eat_word(word));
            role.map(|(_, role)| role).ok_or_else(|| walk.unexpected("`r`, `w` or `rw`"))
        })
    }

    /// The elements lie side by side at the next instruction, as they would if it read them.
    pub(crate) fn keep_linear_once(&mut self) -> Parsed<()> {
        self.note_unseen_use(|_| Ok(Role::READ))
    }

    pub(crate) fn keep_linear(&mut self) -> Parsed<()> {
        let slice = self.variable_slice()?.ok_or_else(|| self.unexpected("a variable"))?;
        let first = self.program.variables.declared[slice.variable].first_element + u32::from(slice.index);
        self.program.variables.linear.push(first..first + u32::from(slice.count));
        Ok(())
    }

    pub(crate) fn mark(&mut self, kind: MarkKind) -> Parsed<()> {
        let mut labels = Vec::new();
        if matches!(kind, MarkKind::Jump | MarkKind::ConditionalJump) && self.at_end() {
            return Err(self.unexpected("the labels that the jump can go to"));
        }
        if matches!(kind, MarkKind::Jump | MarkKind::ConditionalJump | MarkKind::Call) {
            self.list(|walk| walk.spanned_expression().map(|label| labels.push(label)))?;
        }
        let mark = Mark {
            kind,
            place: self.place(),
            targets: Vec::new(),
            span: self.program.span(self.cursor.step),
        };
        self.pending.marks.push((mark, labels));
        Ok(())
    }

    /// Keeps marks on their instruction when others have been inserted at `from`, before it.
    pub(crate) fn move_marks(&mut self, from: Place) {
        let place = self.place();
        let here =
            self.pending.marks.iter_mut().rev().map(|(mark, _)| mark).take_while(|mark| mark.place == from);
        here.filter(|mark| !matches!(mark.kind, MarkKind::Start | MarkKind::End))
            .for_each(|mark| mark.place = place);
    }

    pub(crate) fn settle_variables(&mut self) {
        for (mut mark, labels) in std::mem::take(&mut self.pending.marks) {
            mark.targets =
                labels.into_iter().filter_map(|(label, span)| self.label_place(label, span).ok()).collect();
            self.program.marks.push(mark);
        }
        self.program.marks.sort_by_key(|mark| mark.place);
        if let Some(span) = self.pending.first_unseen_use() {
            self.fail(Code::Syntax, span, "this says what the next instruction uses, and none follows");
        }
    }

    fn label_place(&mut self, label: expression::Value, span: Span) -> Parsed<Place> {
        match self.resolve(label).map(|resolved| (resolved.place(), resolved)) {
            Ok((Some(place), _)) => Ok(place),
            Ok((None, resolved)) if resolved.absolute().is_some() => {
                Err(self.fail(Code::Expression, span, "this must be a label"))
            }
            Ok((None, resolved)) => Err(self.explain(resolved.obstacle(), span)),
            Err(why) => Err(self.explain(why, span)),
        }
    }

    /// The counts to fill in for a kernel, in a file that has variables.
    pub(crate) fn register_counts(&self, kernel: &str) -> Option<RegisterCounts> {
        let least = RegisterCounts { accum_offset: 4, all_vgprs: 1, ..RegisterCounts::default() };
        let planned = self.options.plan.as_ref().and_then(|plan| plan.counts.get(kernel).copied());
        (!self.program.variables.declared.is_empty()).then(|| planned.unwrap_or(least))
    }
}
