//! What each file of a folder is to a command that takes the whole folder.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::outline::{has_extension, is_named_as_assembly, is_named_as_fragment, is_named_as_hsail};
use super::{Graph, Includer, Index, is_gpu_code};
use crate::settings::Resolver;
use crate::{Analysis, Context};

/// A host library or an archive is read only where a call names it.
const CODE_OBJECT_EXTENSIONS: [&str; 2] = ["co", "hsaco"];

/// What a file is among those of its folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// AMD GPU assembly that stands on its own, or a file that cannot be read, of which its analysis will tell.
    Source,
    /// AMD GPU assembly that only makes sense inside a source.
    Include,
    /// Assembly with no sign of AMD GPU code. A target in the settings is none, as it may be meant for other files.
    Foreign,
    /// An HSAIL module.
    Hsail,
    /// A code object.
    Binary,
    /// A code object beside a source of its name. It lacks the source's `allow` comments, and may be stale.
    Built,
}

/// Whether a file's name says that it has a [`Role`].
pub fn has_role(path: &Path) -> bool {
    is_named_as_assembly(path) || is_named_as_hsail(path) || is_named_as_code_object(path)
}

/// Whether a file has the extension of a code object.
pub fn is_named_as_code_object(path: &Path) -> bool {
    has_extension(path, &CODE_OBJECT_EXTENSIONS)
}

/// The role of each file. The paths are absolute.
pub fn roles(paths: &[PathBuf], context: &Context) -> Vec<Role> {
    let index = Index::default();
    for path in paths.iter().filter(|path| is_named_as_assembly(path)) {
        index.edit(context.files, path, context.files.text(path).ok().as_deref().map(String::as_str));
    }
    let graph = index.graph(context.files, &[], context.settings);
    let folder = Folder { graph: &graph, context, resolver: RefCell::default() };
    let of_text = |path: &PathBuf| match is_named_as_hsail(path) {
        true => Some(Role::Hsail),
        false => is_named_as_assembly(path).then(|| folder.role(path)),
    };
    let roles: Vec<_> = paths.iter().map(of_text).collect();
    let sources = paths.iter().zip(&roles).filter(|(_, role)| **role == Some(Role::Source));
    let stems: HashSet<_> = sources.map(|(path, _)| path.with_extension("")).collect();
    let of_binary =
        |path: &Path| if stems.contains(&path.with_extension("")) { Role::Built } else { Role::Binary };
    paths.iter().zip(roles).map(|(path, role)| role.unwrap_or_else(|| of_binary(path))).collect()
}

struct Folder<'a> {
    graph: &'a Graph,
    context: &'a Context<'a>,
    resolver: RefCell<Resolver>,
}

impl Folder<'_> {
    fn role(&self, path: &Path) -> Role {
        let files = self.context.files;
        if files.text(path).is_err() {
            return Role::Source;
        }
        let includers = self.graph.includers(&files.real_path(path));
        let is_known = |includer: &&Includer| includer.is_certain || includer.assumed_folder.is_some();
        let is_included = includers.iter().filter(is_known).any(|includer| self.has_sign(&includer.path));
        if !is_included && !self.has_sign(path) {
            Role::Foreign
        } else if is_named_as_fragment(path) || is_included && !self.is_whole(path) {
            Role::Include
        } else {
            Role::Source
        }
    }

    fn has_sign(&self, path: &Path) -> bool {
        let resolved = self.resolver.borrow_mut().resolve(path, path, self.context, self.context.files);
        is_gpu_code(path, &resolved.settings, self.context.files)
    }

    /// A variant of a kernel often sets a symbol and includes the kernel, which is also built on its own.
    fn is_whole(&self, path: &Path) -> bool {
        let mut analysis = Analysis::of_source(&Includer::new(path.into()), None);
        analysis.update_program(self.context).is_ok()
            && analysis.is_whole()
            && analysis.program().is_some_and(|program| !program.has_errors())
    }
}
