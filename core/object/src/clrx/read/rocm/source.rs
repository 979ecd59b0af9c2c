//! The directives and data that give a binary its layout again.

use std::fmt::Write;

use gcnls_asm::NoteKind;
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSection};

use super::{Global, Reader, notes};
use crate::clrx::read::elf::Section;
use crate::clrx::read::text::{Labels, data, extra_section};
use crate::clrx::read::{Form, Style};
use crate::clrx::rocm::COMMENT;
use crate::clrx::tree::escaped;

impl<'a> Reader<'a> {
    /// The form is that of the metadata. Only an exact source has the comment of the file's writer.
    pub(super) fn source(&self, Style { form, is_exact }: Style) -> String {
        let describes = form == Form::Config;
        let mut source = self.preamble();
        let (contents, is_packed) = self
            .note(NoteKind::Metadata)
            .map_or((self.note(NoteKind::V2Metadata), false), |packed| (Some(packed), true));
        let metadata = contents
            .filter(|_| describes)
            .and_then(|contents| notes::read(contents, is_packed))
            .unwrap_or_default();
        source += &metadata.directives();
        let mut body = String::new();
        for (index, kernel) in self.kernels.iter().enumerate() {
            body += &self.kernel(kernel, index);
            body += &metadata.kernel_directives(kernel.name);
        }
        if let Some(contents) = contents.filter(|_| !describes) {
            body += ".metadata\n";
            body += &data(contents, &Labels::new());
        }
        source + &body + &self.sections(is_exact)
    }

    fn preamble(&self) -> String {
        let mut source = format!(".rocm\n.gpu {}\n", self.gpu.name());
        if let Some([_, minor, stepping]) =
            self.version().filter(|&version| version != self.gpu.rocm_version())
        {
            let _ = writeln!(source, ".arch_minor {minor}\n.arch_stepping {stepping}");
        }
        let _ = writeln!(source, ".eflags {}", self.elf.elf_header().e_flags(LittleEndian));
        let is_new = self.section(".AMDGPU.config").is_none() && !self.has_descriptors;
        for (is_on, directive) in [
            (is_new, ".newbinfmt\n"),
            (self.has_descriptors, ".llvm10binfmt\n"),
            (self.note(NoteKind::Metadata).is_some(), ".metadatav3\n"),
        ] {
            source += if is_on { directive } else { "" };
        }
        source.extend(
            self.note(NoteKind::V2IsaName).map(|target| format!(".target \"{}\"\n", escaped(target))),
        );
        for symbol @ Global { name, section, value, size, is_weak } in &self.symbols {
            let _ = writeln!(source, "{} {name}", if *is_weak { ".weak" } else { ".global" });
            source.extend(
                (*size != 0 && self.end(symbol).is_none()).then(|| format!(".size {name}, {size}\n")),
            );
            source.extend(section.is_none().then(|| format!("{name} = {value:#x}\n")));
        }
        source.extend(self.got.iter().map(|name| format!(".gotsym {name}\n")));
        source
    }

    fn sections(&self, keeps_comment: bool) -> String {
        let mut source = String::new();
        let mut is_extra = false;
        for section in self.elf.sections() {
            let name = section.name().unwrap_or_default();
            let header = section.elf_section_header();
            let bytes = section.data().unwrap_or_default();
            let labels = self.labels(section.index());
            match name {
                _ if is_extra => {
                    let extra = Section {
                        name: name.as_bytes(),
                        kind: header.sh_type(LittleEndian),
                        flags: header.sh_flags(LittleEndian),
                        size: section.size(),
                        alignment: section.align(),
                        bytes,
                        ..Section::default()
                    };
                    source += &extra_section(&extra, &labels);
                }
                ".rodata" => _ = write!(source, ".globaldata\n{}", data(bytes, &labels)),
                ".text" => _ = write!(source, ".text\n{}", self.code(bytes, labels)),
                ".comment" if keeps_comment && bytes != COMMENT => {
                    _ = write!(source, ".section .comment\n{}", data(bytes, &labels))
                }
                _ => is_extra = name == ".strtab",
            }
        }
        source
    }
}
