//! `.regvar`, `.autowait`, `.usereg`, `.rvlin` and `.cf_*`.

use gcnls_isa::{Access, Bank, Feature, Field, Registers, Role};
use gcnls_source::Code;

use super::Encoder;
use crate::eval::Evaluator;
use crate::operand::{
    LONGEST_TUPLE, at_physical_register, pinned_registers, register, stand_in, variable_slice,
};
use crate::parser::Parser;
use crate::program::{Mark, MarkKind, Place, Span, Value, Variable};
use crate::session::{Parsed, Session};
use crate::syntax::Kind;

const MOST_UNSEEN_USES: usize = 200;

const BANKS: [Bank; 3] = [Bank::Sgpr, Bank::Vgpr, Bank::Agpr];

impl Encoder {
    /// Reads registers or a variable, and then what the next instruction does with them.
    fn note_unseen_use(
        &mut self,
        parser: &mut Parser,
        eval: &mut Evaluator,
        role: impl Fn(&mut Parser) -> Parsed<Role>,
    ) -> Parsed<()> {
        let first = parser.peek();
        let (registers, slice) = match variable_slice(parser, eval)? {
            Some(slice) => pinned_registers(eval, slice)
                .map_or((stand_in(eval, slice, 0), Some(slice)), |pinned| (pinned, None)),
            None => match register(parser, eval)? {
                Some((registers, _)) => (registers, None),
                None => return Err(parser.unexpected("a register or a variable")),
            },
        };
        let role = role(parser)?;
        let span = parser.span_from(first);
        if slice.is_some_and(|slice| i64::from(slice.count) > LONGEST_TUPLE)
            || self.unseen.len() == MOST_UNSEEN_USES
        {
            let message = format!(
                "one instruction takes {MOST_UNSEEN_USES} ranges of {LONGEST_TUPLE} registers at most"
            );
            return Err(parser.fail(Code::Limit, span, message));
        }
        self.unseen.push((Access::new(registers, role, Field::Implicit), slice, span));
        Ok(())
    }

    pub fn autowait(&mut self, parser: &Parser) -> Parsed<()> {
        self.variables.autowait.get_or_insert(parser.head());
        Ok(())
    }

    /// `registers:r`, `:w` or `:rw`: the next instruction uses these too.
    pub fn use_registers(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        self.note_unseen_use(parser, eval, |parser| {
            parser.expect(Kind::Colon, "`:r`, `:w` or `:rw`")?;
            let roles = [("r", Role::READ), ("w", Role::WRITE), ("rw", Role::READ | Role::WRITE)];
            let role = roles.into_iter().find(|(word, _)| parser.eat_word(word));
            role.map(|(_, role)| role).ok_or_else(|| parser.unexpected("`r`, `w` or `rw`"))
        })
    }

    /// The elements lie side by side at the next instruction, as they would if it read them.
    pub fn keep_linear_once(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        self.note_unseen_use(parser, eval, |_| Ok(Role::READ))
    }

    pub fn keep_linear(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        let slice = variable_slice(parser, eval)?.ok_or_else(|| parser.unexpected("a variable"))?;
        let first = eval.variable(slice.variable).first_element + u32::from(slice.index);
        self.variables.linear.push(first..first + u32::from(slice.count));
        Ok(())
    }

    pub fn mark(&mut self, parser: &mut Parser, eval: &mut Evaluator, kind: MarkKind) -> Parsed<()> {
        let mut labels = Vec::new();
        if matches!(kind, MarkKind::Jump | MarkKind::ConditionalJump) && parser.at_end() {
            return Err(parser.unexpected("the labels that the jump can go to"));
        }
        if matches!(kind, MarkKind::Jump | MarkKind::ConditionalJump | MarkKind::Call) {
            parser.list(|parser| eval.spanned_expression(parser).map(|label| labels.push(label)))?;
        }
        let mark = Mark { kind, place: parser.location, targets: Vec::new(), span: parser.statement_span() };
        self.marks.push((mark, labels));
        Ok(())
    }

    pub fn jump_targets(&self) -> impl Iterator<Item = (Value, Span)> {
        self.marks.iter().flat_map(|(_, targets)| targets).copied()
    }

    /// Keeps marks on their instruction when others have been inserted at `from`, before it.
    pub fn move_marks(&mut self, from: Place, to: Place) {
        let here = self.marks.iter_mut().rev().map(|(mark, _)| mark).take_while(|mark| mark.place == from);
        here.filter(|mark| !matches!(mark.kind, MarkKind::Start | MarkKind::End))
            .for_each(|mark| mark.place = to);
    }

    pub fn settle_marks(&mut self, session: &mut Session, eval: &mut Evaluator) -> Vec<Mark> {
        let mut marks = Vec::new();
        for (mut mark, labels) in std::mem::take(&mut self.marks) {
            mark.targets = labels
                .into_iter()
                .filter_map(|(label, span)| label_place(session, eval, label, span).ok())
                .collect();
            marks.push(mark);
        }
        marks.sort_by_key(|mark| mark.place);
        if let Some(&(.., span)) = self.unseen.first() {
            session.fail(Code::Syntax, span, "this says what the next instruction uses, and none follows");
        }
        marks
    }
}

/// `name:bank[:count][ = registers]`.
pub fn declare_variable(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
    if at_physical_register(parser) {
        return Err(parser.unexpected("a name that is not a register's"));
    }
    let (name, span) = eval.name_to_define(parser)?;
    eval.check_undefined(
        parser,
        name,
        span,
        "a variable needs a name of its own; a `.scope` gives a macro its own names",
    )?;
    let (bank, count, pinned) =
        variable_shape(parser, eval).inspect_err(|_| eval.poison_symbol(name, span))?;
    eval.define_variable(parser, Variable { name, span, bank, count, first_element: 0, pinned })
}

fn variable_shape(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<(Bank, u16, Option<Registers>)> {
    parser.expect(Kind::Colon, "`:` and a bank, as in `x:v`")?;
    let token = parser.peek();
    let target = parser.target;
    let bank = BANKS.into_iter().find(|bank| parser.eat_word(bank.prefix()));
    let bank = bank.ok_or_else(|| parser.unexpected("the bank `s`, `v` or `a`"))?;
    if bank == Bank::Agpr && !target.has(Feature::Mfma) {
        let message = format!("{} has no AGPRs", target.processor);
        return Err(parser.fail(Code::Unsupported, parser.span(token), message));
    }
    let most = bank.indexes().len() as i64;
    let count =
        parser.eat(Kind::Colon).then(|| eval.absolute_in(parser, 1..=most, "the count")).transpose()?;
    if !parser.eat(Kind::Equal) {
        return Ok((bank, count.unwrap_or(1) as u16, None));
    }
    let first = parser.peek();
    let registers = physical_registers(parser, eval)?;
    let count = count.unwrap_or(registers.count.into());
    let is_start = registers.count == 1 && registers.first.index() + count as usize <= bank.indexes().end;
    let suits = registers.first.is_vector() == (bank != Bank::Sgpr)
        && (bank == Bank::Sgpr || registers.first.bank() == bank);
    if !suits || count > u8::MAX.into() || !is_start && count != registers.count.into() {
        let message =
            format!("{registers} is not {count} `{}` registers, or the first of them", bank.prefix());
        return Err(parser.fail(Code::Operand, parser.span_from(first), message));
    }
    Ok((bank, count as u16, Some(registers.first.tuple(count as u8))))
}

fn physical_registers(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<Registers> {
    eval.slices.clear();
    match at_physical_register(parser).then(|| register(parser, eval)).transpose()?.flatten() {
        Some((registers, _)) if eval.slices.is_empty() => Ok(registers),
        _ => Err(parser.unexpected("a register such as `v0` or `s[0:1]`")),
    }
}

fn label_place(session: &mut Session, eval: &mut Evaluator, label: Value, span: Span) -> Parsed<Place> {
    match eval.resolve(session, label).map(|resolved| (resolved.place(), resolved)) {
        Ok((Some(place), _)) => Ok(place),
        Ok((None, resolved)) if resolved.absolute().is_some() => {
            Err(session.fail(Code::Expression, span, "this must be a label"))
        }
        Ok((None, resolved)) => Err(eval.explain(session, resolved.obstacle(), span)),
        Err(why) => Err(eval.explain(session, why, span)),
    }
}
