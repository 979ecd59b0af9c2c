//! `.regvar`, `.autowait`, `.usereg`, `.rvlin` and `.cf_*`.

use gcnls_isa::{Access, Bank, Feature, Field, Registers, Role};

use super::Encoder;
use crate::abi::LaunchValue;
use crate::operand::{
    LONGEST_TUPLE, at_physical_register, pinned_registers, register, stand_in, variable_slice,
};
use crate::parts::*;
use crate::program::{Autowait, ExpansionKind, Mark, MarkKind, Meaning, Pin, Value, Variable};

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
            Some(slice) => pinned_registers(parser, eval, slice)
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

    /// An `on` that follows an `off` of the same macro call goes back to what the caller had, so that the macro can
    /// be called anywhere.
    pub fn autowait(&mut self, parser: &mut Parser) -> Parsed<()> {
        let Autowait { by_default, switches } = &mut self.variables.autowait;
        let state = if parser.at_end() {
            *by_default = true;
            Some(true)
        } else if parser.eat_word("off") {
            Some(false)
        } else if parser.eat_word("on") {
            let macro_call = |step| {
                let mut callers = parser.trace.callers(step);
                callers
                    .find(|caller| matches!(caller.kind, ExpansionKind::Macro(_)))
                    .map(|caller| caller.call)
            };
            let own = macro_call(parser.step);
            let mut in_call = switches
                .iter()
                .enumerate()
                .rev()
                .take_while(|(_, (step, _))| own.is_some_and(|call| *step > call));
            match in_call.find(|(_, (step, _))| macro_call(*step) == own) {
                Some((index, (_, Some(false)))) => switches[..index].last().and_then(|&(_, before)| before),
                _ => Some(true),
            }
        } else {
            return Err(parser.unexpected("`on`, `off` or nothing"));
        };
        switches.push((parser.step, state));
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

    pub fn jump_targets(&self) -> Vec<(Value, Span)> {
        self.marks.iter().flat_map(|(_, targets)| targets).copied().collect()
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
            let place = |(label, span)| label_place(session, eval, label, span).ok();
            mark.targets = labels.into_iter().filter_map(place).collect();
            marks.push(mark);
        }
        marks.sort_by_key(|mark| mark.place);
        if let Some(&(.., span)) = self.unseen.first() {
            session.fail(Code::Syntax, span, "this says what the next instruction uses, and none follows");
        }
        marks
    }
}

/// `name:bank[:count][ = registers]`, or with the name of a [`LaunchValue`] for the registers.
pub fn declare_variable(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
    if at_physical_register(parser) {
        return Err(parser.unexpected("a name that is not a register's"));
    }
    let ident @ Ident { name, span } = eval.name_to_define(parser)?;
    let rule = "a variable needs a name of its own; a `.scope` gives a macro its own names";
    eval.check_undefined(parser, ident, rule)?;
    let (bank, count, pinned) = variable_shape(parser, eval).inspect_err(|_| eval.poison_symbol(ident))?;
    eval.define_variable(parser, Variable { name, span, bank, count, first_element: 0, pinned })
}

fn variable_shape(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<(Bank, u16, Option<Pin>)> {
    parser.expect(Kind::Colon, "`:` and a bank, as in `x:v`")?;
    let token = parser.peek();
    let target = parser.target;
    let bank = BANKS.into_iter().find(|bank| parser.eat_word(bank.prefix()));
    let bank = bank.ok_or_else(|| parser.unexpected("the bank `s`, `v` or `a`"))?;
    if bank == Bank::Agpr && !target.has(Feature::Mfma) {
        let message = format!("{} has no AGPRs", target.processor);
        return Err(parser.fail(Code::Unsupported, parser.span(token), message));
    }
    let indexes = target.processor.indexes(bank);
    let most = indexes.len() as i64;
    let count =
        parser.eat(Kind::Colon).then(|| eval.absolute_in(parser, 1..=most, "the count")).transpose()?;
    if !parser.eat(Kind::Equal) {
        return Ok((bank, count.unwrap_or(1) as u16, None));
    }
    let first = parser.peek();
    if first.kind == Kind::Name && !at_physical_register(parser) {
        return launch_pin(parser, eval, bank, count);
    }
    let registers = physical_registers(parser, eval)?;
    let count = count.unwrap_or(registers.count.into());
    let is_start = registers.count == 1 && registers.first.index() + count as usize <= indexes.end;
    let suits = registers.first.is_vector() == (bank != Bank::Sgpr)
        && (bank == Bank::Sgpr || registers.first.bank() == bank);
    if !suits || count > u8::MAX.into() || !is_start && count != registers.count.into() {
        let message =
            format!("{registers} is not {count} `{}` registers, or the first of them", bank.prefix());
        return Err(parser.fail(Code::Operand, parser.span_from(first), message));
    }
    Ok((bank, count as u16, Some(Pin::Registers(registers.first.tuple(count as u8)))))
}

fn launch_pin(
    parser: &mut Parser,
    eval: &Evaluator,
    bank: Bank,
    count: Option<i64>,
) -> Parsed<(Bank, u16, Option<Pin>)> {
    let (name, span) = parser.name()?;
    let written = parser.quote(name);
    let Some(value) = LaunchValue::find(&written) else {
        let message = format!(
            "`{written}` is neither a register, such as `s[0:1]`, nor a launch value, such as `kernarg_segment_ptr`"
        );
        let right = nearest(&written, LaunchValue::all().map(|value| value.name));
        return Err(parser.report(Diagnostic::new(Code::Operand, span, message).with_spelling(right)));
    };
    let names_other_registers = match eval
        .visible_name(parser, name)
        .and_then(|path| eval.symbols().last(path))
        .map(|own| own.meaning)
    {
        Some(Meaning::Variable(own, _)) => eval.variable(own).pinned != Some(Pin::Launch(value)),
        meaning => matches!(meaning, Some(Meaning::Registers(_))),
    };
    let width = value.count.map_or(count.unwrap_or(1), i64::from);
    let message = if names_other_registers {
        format!(
            "`{written}` is a launch value, and this source's name for registers too; write the register, or rename that"
        )
    } else if bank != value.bank() || count.is_some_and(|count| count != width) {
        format!("`{written}` needs a variable that is declared `:{}:{width}`", value.bank().prefix())
    } else {
        return Ok((bank, width as u16, Some(Pin::Launch(value))));
    };
    Err(parser.fail(Code::Operand, span, message))
}

fn physical_registers(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<Registers> {
    eval.slices.clear();
    match at_physical_register(parser).then(|| register(parser, eval)).transpose()?.flatten() {
        Some((registers, _)) if eval.slices.is_empty() => Ok(registers),
        _ => Err(parser.unexpected("a register such as `v0` or `s[0:1]`")),
    }
}

fn label_place(session: &mut Session, eval: &mut Evaluator, label: Value, span: Span) -> Parsed<Place> {
    let resolved = eval.require(session, label, span)?;
    resolved.place().ok_or_else(|| match resolved.absolute() {
        Some(_) => session.fail(Code::Expression, span, "this must be a label"),
        None => eval.explain(session, resolved.obstacle(), span),
    })
}
