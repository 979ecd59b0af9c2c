//! `gcnls expand`.

use std::path::PathBuf;

use gcnls_driver::output::Outputs;
use gcnls_driver::{Flags, Mode};

use super::render::Renderer;
use super::source::{Sources, analyse_all, refuse_idle_index};
use super::streams::Destination;
use super::{Failure, Outcome, tell};

struct Expansion {
    messages: String,
    listing: Option<String>,
    files_read: Vec<PathBuf>,
}

pub fn run(sources: Sources, flags: &Flags) -> Outcome {
    let inputs = sources.inputs(flags)?;
    refuse_idle_index(&inputs, flags)?;
    let expansions = analyse_all(&inputs, flags, Mode::Expand, |input, analysis| Expansion {
        messages: Renderer::new(input, analysis).text(),
        listing: analysis.listing(),
        files_read: input.files_read(analysis).map(PathBuf::from).collect(),
    })?;
    let files_read = expansions.iter().flat_map(|expansion| &expansion.files_read).map(PathBuf::as_path);
    let destination = Destination::claim(&mut Outputs::sparing(files_read), None, "the listing")?;
    for Expansion { messages, listing, .. } in &expansions {
        tell(messages);
        destination.write(listing.as_deref().unwrap_or_default())?;
    }
    if expansions.iter().all(|expansion| expansion.listing.is_some()) {
        Ok(())
    } else {
        Err(Failure::Reported)
    }
}
