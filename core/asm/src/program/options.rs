//! The settings of an assembly.

use std::path::{Path, PathBuf};

use gcnls_isa::{Target, Wave};

use super::Plan;
use crate::abi::KernelField;
use crate::dialect::Dialect;
use crate::syntax::Framing;

/// The settings of one pass, after all their sources have been weighed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub dialect: Dialect,
    /// That of the root. An include is always a source.
    pub framing: Framing,
    pub clrx: super::clrx::Options,
    /// For a source that states none. Its wave size is not read: `wave` is.
    pub target: Option<Target>,
    /// Whether an `.amdgcn_target` that contradicts `target` is an error, and does not replace it.
    pub target_is_fixed: bool,
    /// Where this is not set, the source's descriptors or metadata decide.
    pub wave: Option<Wave>,
    /// For a source that states none.
    pub code_object_version: Option<u8>,
    /// Where the assembler was called, which is searched for an include first. An editor has none.
    pub working_folder: Option<PathBuf>,
    pub include_folders: Vec<PathBuf>,
    pub symbols: Vec<(String, i64)>,
    /// LLVM 14's rule: `.altmacro` substitutes a parameter only after a backslash.
    pub altmacro_needs_backslash: bool,
    /// Whether to keep what [`Program::listing`] needs.
    pub listing: bool,
    /// The allocator's answer to an earlier pass of the same source.
    pub plan: Option<Plan>,
    /// Whether a work-group stays on one compute unit, on GFX10 and later.
    pub cumode: bool,
    /// See [`Target::true16`].
    pub true16: Option<bool>,
    /// Whether to write DWARF line tables for the source.
    pub debug: bool,
    /// Works out every statement afresh. The result is the same, which tests and fuzzers check.
    pub without_caches: bool,
}

impl Options {
    /// See [`Plan::fields`].
    pub(crate) fn planned_fields(&self, kernel: &str) -> Option<&[(KernelField, u32)]> {
        self.plan.as_ref()?.fields.get(kernel).map(Vec::as_slice)
    }

    /// The folders that LLVM and CLRX search, in their order, and then that of the file which names the include.
    pub(crate) fn search_folders<'a>(&'a self, includer: &'a Path) -> impl Iterator<Item = &'a Path> {
        let given = self.working_folder.iter().chain(&self.include_folders);
        given.map(PathBuf::as_path).chain(includer.parent())
    }

    /// The paths that `name` can mean in `includer`. The first one that exists is read.
    pub fn include_candidates<'a>(
        &'a self,
        includer: &'a Path,
        name: &'a str,
    ) -> impl Iterator<Item = PathBuf> {
        self.search_folders(includer).map(move |folder| folder.join(name))
    }
}
