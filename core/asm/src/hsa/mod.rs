//! The directives that describe HSA code objects: the target, kernel descriptors, headers and metadata.

mod descriptor;
mod metadata;
mod target;
mod v2;

use descriptor::Waiting;
pub(crate) use metadata::{Documents, pal_metadata_block};
use object::elf::SHF_ALLOC;
pub(crate) use target::Settings;

use crate::abi::NoteKind;
use crate::parts::*;
use crate::program::{Kernel, KernelMetadata, RegisterCounts, Section};

const NOTE_ALIGNMENT: u64 = 4;

#[derive(Default)]
pub(crate) struct Hsa {
    pub kernels: Vec<Kernel>,
    pub metadata: Vec<KernelMetadata>,
    /// A compiler's fields name symbols that it sets after the block, so all descriptors are read at the end.
    waiting: Vec<Waiting>,
    /// The last `.amdgpu_hsa_kernel`.
    v2_name: Option<(Name, Span)>,
    /// What the last pass found stated, and what this one has.
    assumed: Settings,
    pub found: Settings,
    pub wave_stated_at: Option<Span>,
    version_stated_at: Option<Span>,
    earlier_documents: Documents,
    documents: Documents,
}

impl Hsa {
    pub fn new(assumed: Settings, earlier_documents: Documents) -> Self {
        // The target and the version are kept once they are found, so that the passes come to an end.
        Self { assumed, found: Settings { wave: None, ..assumed }, earlier_documents, ..Self::default() }
    }

    /// The documents to cache. An abandoned pass may not have reached its blocks, so it hands on those that it was given.
    pub fn take_documents(&mut self, is_complete: bool) -> Documents {
        std::mem::take(if is_complete { &mut self.documents } else { &mut self.earlier_documents })
    }
}

/// The counts to fill in for a kernel, in a file that has variables.
fn register_counts(session: &Session, eval: &Evaluator, kernel: &str) -> Option<RegisterCounts> {
    let least = RegisterCounts { accum_offset: 4, all_vgprs: 1, ..RegisterCounts::default() };
    let planned = session.options.plan.as_ref().and_then(|plan| plan.counts.get(kernel).copied());
    eval.has_variables().then(|| planned.unwrap_or(least))
}

fn emit_note(session: &mut Session, out: &mut Emitter, kind: NoteKind, payload: &[u8]) -> Parsed<()> {
    let owner = [kind.owner().as_bytes(), &[0]].concat();
    let header = [owner.len() as u32, payload.len() as u32, kind as u32].map(u32::to_le_bytes);
    out.in_section(session, Section { flags: SHF_ALLOC, ..Section::standard(".note") }, |out, session| {
        [header.as_flattened(), &owner, payload].into_iter().try_for_each(|part| {
            out.emit(session, part)?;
            out.pad_to(session, NOTE_ALIGNMENT, None, u64::MAX)
        })
    })
}
