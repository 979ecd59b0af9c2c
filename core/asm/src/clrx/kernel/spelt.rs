//! How a kernel without a configuration is launched, as far as the data that takes its place tells.

use super::header::{HEADER_SIZE, header_field};
use crate::clrx::Container::{Amd, AmdCl2, Gallium};
use crate::clrx::Setting::{self, *};
use crate::clrx::{Binary, CalNote, ClrxKernel, Config, GalliumKey, Part, ProgInfo};
use crate::parts::*;

impl ClrxKernel {
    /// Fills in the settings that the analyses need, and gives the place of the first instruction.
    /// `None` if the data is incomplete, or is not of the usual form.
    pub(super) fn read_spelt_launch(
        &mut self,
        binary: &Binary,
        out: &Emitter,
        index: usize,
    ) -> Option<Place> {
        let start = self.start?;
        let part = |part| Some(&out.sections[binary.section(part, Some(index))?].bytes[..]);
        match binary.container {
            Amd => {
                let &(_, note) =
                    self.catalyst.notes.iter().find(|note| note.0 == CalNote::ProgInfo as u32)?;
                self.read_prog_info(binary, &out.sections[note].bytes)?;
            }
            AmdCl2 if let Some(setup) = part(Part::Setup) => self.config = header_config(setup)?,
            AmdCl2 if binary.shares_code => self.config = header_config(code_at(out, start)?)?,
            Gallium => {
                let argument_bytes = self.lay_out_gallium_arguments(binary);
                self.config = match binary.allows_headers() {
                    true => header_config(code_at(out, start)?)?,
                    false => table_config(binary, &self.gallium.entries, argument_bytes)?,
                };
            }
            _ => return None,
        }
        let has_header = !binary.separates_code() && binary.allows_headers();
        Some(Place { offset: start.offset + if has_header { HEADER_SIZE as u32 } else { 0 }, ..start })
    }

    fn read_prog_info(&mut self, binary: &Binary, note: &[u8]) -> Option<()> {
        let value = |key: ProgInfo| key.find(0, note).map(u64::from);
        let config = &mut self.config;
        config.set(Vgprs, value(ProgInfo::Vgprs).filter(|&count| count <= 256)?);
        config.set(FloatMode, value(ProgInfo::FloatMode)? & 0xff);
        config.set(IeeeMode, value(ProgInfo::IeeeMode)? & 1);
        config.set(ScratchSize, 4 * value(ProgInfo::ScratchWords)?);
        let with_vcc = value(ProgInfo::Sgprs)? + 2;
        config.settle_resource_words(binary, with_vcc.min(binary.gpu.architecture().most_sgprs()), 0);
        config.take_second_word(binary, value(ProgInfo::Rsrc2)?);
        let size = [0, 1, 2].map(|axis| ProgInfo::GroupSize.find(axis, note).unwrap_or(0));
        self.required_size = if size.contains(&0) { [0; 3] } else { size };
        Some(())
    }
}

impl Config {
    fn take_second_word(&mut self, binary: &Binary, word: u64) {
        self.set(Rsrc2, word);
        self.set(LocalSize, binary.gpu.architecture().lds_in(word));
    }
}

fn code_at(out: &Emitter, place: Place) -> Option<&[u8]> {
    out.sections[place.section].bytes.get(place.offset as usize..)
}

/// Of the header that `bytes` start with, if the code follows it directly.
fn header_config(bytes: &[u8]) -> Option<Config> {
    let header = bytes.first_chunk()?;
    let mut config = Config::default();
    for setting in Setting::all() {
        config.set(setting, header_field(header, setting).unwrap_or(0));
    }
    (config[EntryOffset] == HEADER_SIZE as u64).then_some(config)
}

fn table_config(binary: &Binary, entries: &[[u32; 2]], argument_bytes: u64) -> Option<Config> {
    let mut config = Config::default();
    config.set(Rsrc1, GalliumKey::Rsrc1.find(entries)?);
    config.take_second_word(binary, GalliumKey::Rsrc2.find(entries)?);
    config.set(ScratchSize, GalliumKey::scratch_size(entries)?);
    config.pass_arguments_in_first_sgprs(argument_bytes, config[Rsrc2] >> 1 & 31);
    Some(config)
}
