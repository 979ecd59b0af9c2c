//! Notes as the directives that write them, or as data where no directive gives the same bytes.

use std::fmt::Write;

use gcnls_asm::{NoteKind, metadata_source, v2_isa_note, v2_isa_version};

use super::listing::data_line;
use super::names::quoted;
use crate::read::{Image, Note};

pub fn list(image: &Image, note: &Note, out: &mut String) {
    if let Some(text) = directive(image, note) {
        _ = writeln!(out, "\n{text}");
        return;
    }
    let Note { owner, kind, payload } = *note;
    _ = writeln!(
        out,
        "\n.section .note,\"a\",@note\n    .long {}, {}, {kind}",
        owner.len() + 1,
        payload.len()
    );
    _ = writeln!(out, "    .asciz {}\n    .p2align 2", quoted(owner));
    let mut offset = 0;
    while offset < payload.len() {
        let (length, text) = data_line(&payload[offset..], offset as u64);
        _ = writeln!(out, "    {text}");
        offset += length;
    }
    *out += "    .p2align 2\n";
}

fn directive(image: &Image, note: &Note) -> Option<String> {
    let Image { target, version, .. } = *image;
    let is_own = |kind: &NoteKind| (kind.owner().as_bytes(), *kind as u32) == (note.owner, note.kind);
    let kind = NoteKind::ALL
        .into_iter()
        .find(is_own)
        .filter(|&kind| version.is_v2() != (kind == NoteKind::Metadata))?;
    let payload = note.payload;
    match kind {
        NoteKind::Metadata => Some(format!(
            ".amdgpu_metadata\n{}.end_amdgpu_metadata",
            metadata_source(payload, version, target.processor)?
        )),
        NoteKind::V2Metadata => Some(format!(
            ".amd_amdgpu_hsa_metadata\n{}.end_amd_amdgpu_hsa_metadata",
            metadata_source(payload, version, target.processor)?
        )),
        NoteKind::V2IsaName => (payload == version.spell(target).as_bytes())
            .then(|| format!(".amd_amdgpu_isa {}", quoted(payload))),
        NoteKind::V2Isa => {
            let isa = v2_isa_version(payload)?;
            let text = format!(
                ".hsa_code_object_isa {}, {}, {}, \"AMD\", \"AMDGPU\"",
                isa.major, isa.minor, isa.stepping
            );
            (payload == v2_isa_note(target, isa, b"AMD", b"AMDGPU")).then_some(text)
        }
        NoteKind::V2Version => match payload.as_chunks() {
            (&[major, minor], []) => Some(format!(
                ".hsa_code_object_version {}, {}",
                u32::from_le_bytes(major),
                u32::from_le_bytes(minor)
            )),
            _ => None,
        },
    }
}
