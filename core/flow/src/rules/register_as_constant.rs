use foldhash::HashMap;
use gcnls_asm::{
    Code, Diagnostic, Edit, Kind, Meaning, Name, Naming, Program, Severity, Span, Token, Topic, excerpt,
};
use gcnls_isa::{Field, Register, Traits, Unit};

use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::op::Op;

const CODE: Code = Code::Rule(&Topic {
    name: "register-as-constant",
    severity: Severity::Warning,
    summary: "A register's name is used as a number.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
A symbol that numbers a register is only a number until `v[...]`, `s[...]` or `a[...]` stands around it. The
rule reports a bare symbol as the source of an ALU instruction when its name starts with a bank's letter, it
is defined once, and the file uses it at least as often to start an index into that bank. Writes of M0 and
GPR indexing, which do take register numbers, are left alone.",
    target: "gfx900",
    wrong: "\
.set s_scale, 4
v_add_u32 v1, s[s_scale], v0
v_lshlrev_b32 v1, s_scale, v1
global_store_dword v0, v1, s[0:1]
s_endpgm",
    right: "\
.set s_scale, 4
v_add_u32 v1, s[s_scale], v0
v_lshlrev_b32 v1, s[s_scale], v1
global_store_dword v0, v1, s[0:1]
s_endpgm",
    has_safe_fix: false,
    group: Group::Hazards,
    check,
};

/// The symbol that starts an operand such as `name` or `name + 1`, and the operand's last token.
fn bare_symbol(operand: &[Token]) -> Option<(Name, Token)> {
    match *operand {
        [name] => Some((name.name()?, name)),
        [name, plus, last] if plus.kind == Kind::Plus && last.kind == Kind::Integer => {
            Some((name.name()?, last))
        }
        _ => None,
    }
}

fn bank_letter(program: &Program, name: Name) -> Option<&str> {
    let definition = program.symbols.last(name).filter(|definition| definition.previous.is_none())?;
    let letter = program.names.text(name).get(..1).filter(|letter| matches!(*letter, "v" | "s" | "a"));
    letter.filter(|_| matches!(definition.meaning, Meaning::Absolute(0..256)))
}

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    let program = flow.program;
    let mut bare = Vec::new();
    let is_suspect =
        |op: &Op| op.naming() == Naming::Bare && matches!(op.effects().unit, Unit::Valu | Unit::Salu);
    for op in Op::all(program).filter(is_suspect) {
        if op.is(Traits::MFMA | Traits::WAIT | Traits::GPR_INDEX) || op.writes_any(Register::M0.tuple(1)) {
            continue;
        }
        for operand in
            program.tokens(op.step()).split(|token| matches!(token.kind, Kind::Comma | Kind::End)).skip(1)
        {
            if let Some((name, last)) =
                bare_symbol(operand).filter(|&(name, _)| bank_letter(program, name).is_some())
            {
                bare.push((name, Span { step: op.step(), start: operand[0].start, end: last.end }, op));
            }
        }
    }
    let balance = balance(program, &bare);
    for (name, span, op) in bare.into_iter().filter(|(name, ..)| balance[name] >= 0) {
        let text = program.span_text(span);
        let register = format!("{}[{text}]", bank_letter(program, name).unwrap_or_default());
        let message = format!(
            "`{}` is a number here; elsewhere it names a register, which is `{}`",
            excerpt(text),
            excerpt(&register)
        );
        let title = format!("Change to `{}`", excerpt(&register));
        let diagnostic = Diagnostic::new(CODE, span, message);
        // A register in place of a literal makes the instruction shorter.
        diagnostics.push(match op.field(Field::Literal).is_none() || flow.can_move(op.id) {
            true => diagnostic.with_fix(title, Edit::Replace(span, register)),
            false => diagnostic,
        });
    }
}

/// For each symbol that is used bare, how many more times it starts an index into its bank.
fn balance(program: &Program, bare: &[(Name, Span, Op)]) -> HashMap<Name, i64> {
    let mut balance = HashMap::default();
    bare.iter().for_each(|&(name, ..)| *balance.entry(name).or_default() -= 1);
    for op in Op::all(program).take_while(|_| !bare.is_empty()).filter(|op| op.naming() > Naming::None) {
        for tokens in
            program.tokens(op.step()).windows(3).filter(|tokens| tokens[1].kind == Kind::LeftBracket)
        {
            if let Some((bank, name)) = tokens[0].name().zip(tokens[2].name())
                && let Some(count) = balance.get_mut(&name)
            {
                *count += i64::from(bank_letter(program, name) == Some(program.names.text(bank)));
            }
        }
    }
    balance
}
