//! The directives and data that give a binary its layout again.

use std::fmt::Write;

use gcnls_asm::NoteKind;
use object::elf::*;
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSection};

use super::{Global, Labels, Reader, notes};
use crate::clrx::rocm::COMMENT;
use crate::clrx::tree::escaped;

impl<'a> Reader<'a> {
    /// `describes` says whether the metadata comes as directives.
    pub(super) fn source(&self, describes: bool) -> String {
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
        source + &body + &self.sections()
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

    fn sections(&self) -> String {
        let mut source = String::new();
        let mut is_extra = false;
        for section in self.elf.sections() {
            let name = section.name().unwrap_or_default();
            let header = section.elf_section_header();
            let bytes = section.data().unwrap_or_default();
            let labels = self.labels(section.index());
            match name {
                _ if is_extra => {
                    let flags = [(SHF_ALLOC, 'a'), (SHF_WRITE, 'w'), (SHF_EXECINSTR, 'x')].into_iter();
                    let flags: String = flags
                        .filter(|&(flag, _)| header.sh_flags(LittleEndian) & u64::from(flag) != 0)
                        .map(|row| row.1)
                        .collect();
                    let kind = [(SHT_NOBITS, "nobits"), (SHT_NOTE, "note")]
                        .into_iter()
                        .find(|row| row.0 == header.sh_type(LittleEndian));
                    let name = escaped(name.as_bytes());
                    let kind = kind.map_or("progbits", |row| row.1);
                    let _ = write!(
                        source,
                        ".section \"{name}\", \"{flags}\", @{kind} align={}\n{}",
                        section.align(),
                        data(bytes, &labels)
                    );
                    source.extend((kind == "nobits").then(|| format!("    .skip {}\n", section.size())));
                }
                ".rodata" => _ = write!(source, ".globaldata\n{}", data(bytes, &labels)),
                ".text" => _ = write!(source, ".text\n{}", self.code(bytes, labels)),
                ".comment" if bytes != COMMENT => {
                    _ = write!(source, ".section .comment\n{}", data(bytes, &labels))
                }
                _ => is_extra = name == ".strtab",
            }
        }
        source
    }
}

pub(super) fn label_lines(labels: &Labels, offset: usize) -> String {
    labels.get(&offset).cloned().unwrap_or_default()
}

pub(super) fn data(bytes: &[u8], labels: &Labels) -> String {
    let mut source = label_lines(labels, 0);
    let mut offset = 0;
    while offset < bytes.len() {
        let rest = &bytes[offset
            ..labels.range(offset + 1..).next().map_or(bytes.len(), |(&next, _)| next.min(bytes.len()))];
        let zeros = rest.iter().take_while(|&&byte| byte == 0).count();
        let length = if zeros >= 16 { zeros } else { rest.len().min(16) };
        let items =
            || rest[..length].iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(", ");
        let _ = if zeros >= 16 {
            writeln!(source, "    .skip {zeros}")
        } else {
            writeln!(source, "    .byte {}", items())
        };
        offset += length;
        source += &label_lines(labels, offset);
    }
    source
}
