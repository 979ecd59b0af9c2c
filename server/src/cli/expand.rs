//! `gcnls expand`.

use anstream::eprint;
use gcnls_ide::{Flags, Mode};

use super::render::Renderer;
use super::source::{Sources, analyse_all};
use super::{Failure, Outcome};

pub fn run(sources: Sources, flags: &Flags) -> Outcome {
    let expansions = analyse_all(&sources.inputs(flags)?, flags, Mode::Expand, |input, analysis| {
        (Renderer::new(input, analysis).text(), analysis.listing())
    })?;
    for (messages, listing) in &expansions {
        eprint!("{messages}");
        super::print(listing.as_deref().unwrap_or_default());
    }
    if expansions.iter().all(|(_, listing)| listing.is_some()) { Ok(()) } else { Err(Failure::Reported) }
}
