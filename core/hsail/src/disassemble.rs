//! BRIG to text, with the proof that the text means the same.

use crate::brig::{ReadError, container, read::read};
use crate::module::Module;
use crate::{Container, Source};

/// The text of a module.
#[derive(Debug)]
pub struct Disassembly {
    /// It builds without errors, to the same entries.
    pub text: String,
    /// How the file that it builds differs from the one that was read. Empty if the bytes are the same.
    pub differences: Vec<String>,
}

/// The text of a BRIG module, or of the one in an ELF file's `.brig` section.
pub fn disassemble(file: &[u8]) -> Result<Disassembly, ReadError> {
    let bytes = container::find_module(file).unwrap_or(file);
    let parts = container::split(bytes)?;
    let module = read(&parts)?;
    module.refuse_if_invalid()?;
    let text = module.to_string();
    let rebuilt = Source::new(&text).build(Container::Brig);
    let left_out = |name| format!("the section `{name}` has no form in HSAIL, and is left out");
    let mut differences: Vec<_> = parts.others.iter().map(left_out).collect();
    if parts.excess > 0 {
        differences.push(format!(
            "{} bytes follow the module, and are left out; they may hold further modules",
            parts.excess
        ));
    }
    if rebuilt.as_deref() != Some(bytes) {
        if rebuilt.is_none_or(|rebuilt| Module::read(&rebuilt).ok().as_ref() != Some(&module)) {
            return Err(ReadError("the module holds something that HSAIL cannot express".into()));
        }
        if differences.is_empty() {
            differences
                .push("the text builds the same entries in another layout, so the bytes will differ".into());
        }
    }
    Ok(Disassembly { text, differences })
}

impl Module {
    /// The module in a BRIG file, or in an ELF file's `.brig` section. It is not validated.
    pub fn read(file: &[u8]) -> Result<Self, ReadError> {
        read(&container::split(container::find_module(file).unwrap_or(file))?)
    }

    fn refuse_if_invalid(&self) -> Result<(), ReadError> {
        match self.validate().into_iter().find(|diagnostic| diagnostic.is_error()) {
            Some(error) => Err(ReadError(format!("the module is not valid HSAIL 1.0: {}", error.message))),
            None => Ok(()),
        }
    }
}
