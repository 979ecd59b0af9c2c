//! Directives that speak to the user or stop the pass.

use crate::parts::*;

/// LLVM shows the text as it is written, escapes and all.
fn message(parser: &mut Parser, default: &str) -> Parsed<(Span, String)> {
    let span = parser.statement_span();
    if parser.at_end() {
        return Ok((span, default.into()));
    }
    let token = parser.expect(Kind::String, "a message in double quotes")?;
    let quoted = parser.text(token);
    Ok((span, quoted[1..quoted.len() - 1].replace(char::is_control, " ")))
}

pub fn user_error(parser: &mut Parser, eval: &mut Evaluator, expander: &Expander) -> Parsed<()> {
    let (span, message) = message(parser, "the source reports an error here")?;
    // An `.error` right under `.ifndef NAME` is how a source asks for `-D NAME`.
    let wanted = expander.undefined_in_condition();
    match wanted.filter(|_| !parser.reports.lost_lines) {
        Some(name) => {
            let message = format!("`{}` is not defined: {message}", parser.quote(name));
            parser.report_always(Diagnostic::new(Code::UndefinedSymbol, span, message));
            eval.ask_for_setting(name, span);
        }
        None => _ = parser.report(Diagnostic::new(Code::UserError, span, message)),
    }
    Err(Failed)
}

pub fn user_warning(parser: &mut Parser) -> Parsed<()> {
    let (span, message) = message(parser, "the source reports a warning here")?;
    parser.report(Diagnostic::new(Code::UserWarning, span, message));
    Ok(())
}

pub fn print(parser: &mut Parser) -> Parsed<()> {
    let (_, message) = message(parser, "")?;
    parser.reports.printed.push(message);
    Ok(())
}

pub fn abort(parser: &mut Parser, expander: &Expander) -> Parsed<()> {
    parser.rest();
    parser.fail(Code::UserError, parser.statement_span(), "the source stops the build here");
    end_source(parser, expander)
}

/// Sources guard themselves with `.error` and `.end` under a condition. Nothing will be built then, so the pass reads
/// on in silence, which keeps the editor's navigation working.
pub fn end_source(session: &mut Session, expander: &Expander) -> Parsed<()> {
    if session.reports.has_errors() && expander.is_in_condition() {
        session.reports.muted = true;
    } else {
        session.budget.end();
    }
    Ok(())
}

pub fn stray_closer(parser: &mut Parser) -> Parsed<()> {
    Err(parser.refuse_directive(Code::Macro, "closes nothing"))
}
