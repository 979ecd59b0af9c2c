//! Call frame information.
//!
//! gimli's `FrameTable` can hold neither `.cfi_escape` nor LLVM's address spaces, and compilers for AMD GPUs use both.
//! So the entries are laid out here, with gimli's writer.

use gcnls_asm::{CallFrame, Cfi, DebugInfo, FrameSection};
use gimli::constants::*;
use gimli::write::{Result, Sections, Writer};

use super::{Contents, ENCODING, address};

/// Instructions are whole words.
const CODE_ALIGNMENT: u8 = 4;
const DEF_ASPACE_CFA: DwCfa = DwCfa(0x30);
/// `.eh_frame` is loaded, so it holds distances where `.debug_frame` holds addresses.
const EH_POINTER: DwEhPe = DwEhPe(DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);
/// A common entry's code alignment, data alignment and return address register.
const FACTORS: [u8; 3] = [CODE_ALIGNMENT, Cfi::DATA_ALIGNMENT as u8, Cfi::PC];

pub(super) fn write(debug: &DebugInfo, sections: &mut Sections<Contents>) -> Result<()> {
    if debug.frames.is_empty() {
        return Ok(());
    }
    let wanted = debug.frame_sections.as_deref().unwrap_or(&[FrameSection::EhFrame]);
    if wanted.contains(&FrameSection::EhFrame) {
        write_eh_frame(&mut sections.eh_frame, &debug.frames)?;
    }
    if wanted.contains(&FrameSection::DebugFrame) {
        write_debug_frame(&mut sections.debug_frame, &debug.frames)?;
    }
    Ok(())
}

/// A common information entry (CIE) of version 4, then a frame description entry (FDE) for each frame.
fn write_debug_frame(out: &mut Contents, frames: &[CallFrame]) -> Result<()> {
    write_entry(out, |cie| {
        cie.write_u32(u32::MAX)?;
        // The version, an empty augmentation, and the sizes of an address and a segment selector.
        cie.write(&[4, 0, ENCODING.address_size, 0])?;
        cie.write(&FACTORS)
    })?;
    frames.iter().try_for_each(|frame| {
        write_entry(out, |fde| {
            fde.write_offset(0, gimli::SectionId::DebugFrame, 4)?;
            fde.write_address(address(frame.start), ENCODING.address_size)?;
            fde.write_u64(frame.size.into())?;
            write_instructions(fde, frame)
        })
    })
}

fn write_eh_frame(out: &mut Contents, frames: &[CallFrame]) -> Result<()> {
    write_entry(out, |cie| {
        cie.write_u32(0)?;
        // Version 1, with one byte of augmentation data, which says how pointers are encoded.
        cie.write(b"\x01zR\0")?;
        cie.write(&FACTORS)?;
        cie.write(&[1, EH_POINTER.0])
    })?;
    frames.iter().try_for_each(|frame| {
        write_entry(out, |fde| {
            let distance_to_cie = fde.len() as u32;
            fde.write_u32(distance_to_cie)?;
            fde.write_eh_pointer(address(frame.start), EH_POINTER, ENCODING.address_size)?;
            fde.write_u32(frame.size)?;
            // No augmentation data.
            fde.write_u8(0)?;
            write_instructions(fde, frame)
        })
    })
}

/// The length of what `write_body` writes, then that, padded to the size of an address.
fn write_entry(out: &mut Contents, write_body: impl FnOnce(&mut Contents) -> Result<()>) -> Result<()> {
    let length = out.write_initial_length(ENCODING.format)?;
    let start = out.len();
    write_body(out)?;
    while !out.len().is_multiple_of(ENCODING.address_size.into()) {
        out.write_u8(DW_CFA_nop.0)?;
    }
    out.write_initial_length_at(length, (out.len() - start) as u64, ENCODING.format)
}

fn write_instructions(out: &mut Contents, frame: &CallFrame) -> Result<()> {
    let mut location = 0;
    for (offset, instruction) in &frame.instructions {
        let next = offset / u32::from(CODE_ALIGNMENT);
        if next > location {
            out.write_u8(DW_CFA_advance_loc4.0)?;
            out.write_u32(next - location)?;
            location = next;
        }
        write_instruction(out, instruction)?;
    }
    Ok(())
}

fn write_instruction(out: &mut Contents, instruction: &Cfi) -> Result<()> {
    let (opcode, unsigned, slot): (_, &[i64], _) = match *instruction {
        Cfi::Restore(register) => (DW_CFA_restore_extended, &[register], None),
        Cfi::Undefined(register) => (DW_CFA_undefined, &[register], None),
        Cfi::SameValue(register) => (DW_CFA_same_value, &[register], None),
        Cfi::Register(register, holder) => (DW_CFA_register, &[register, holder], None),
        Cfi::RememberState => (DW_CFA_remember_state, &[], None),
        Cfi::RestoreState => (DW_CFA_restore_state, &[], None),
        Cfi::DefCfa(register, offset) => (DW_CFA_def_cfa, &[register, offset], None),
        Cfi::DefCfaRegister(register) => (DW_CFA_def_cfa_register, &[register], None),
        Cfi::DefCfaOffset(offset) => (DW_CFA_def_cfa_offset, &[offset], None),
        Cfi::DefAspaceCfa(register, offset, space) => (DEF_ASPACE_CFA, &[register, offset, space], None),
        Cfi::Offset(register, slot) => (DW_CFA_offset_extended_sf, &[register], Some(slot)),
        Cfi::ValOffset(register, slot) => (DW_CFA_val_offset_sf, &[register], Some(slot)),
        Cfi::Escape(ref bytes) => return out.write(bytes),
    };
    out.write_u8(opcode.0)?;
    unsigned.iter().try_for_each(|&operand| out.write_uleb128(operand as u64))?;
    slot.map_or(Ok(()), |slot| out.write_sleb128(slot / Cfi::DATA_ALIGNMENT))
}
