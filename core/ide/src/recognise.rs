//! Tells AMD GPU assembly from other files, once for all editors.

use std::path::Path;

use gcnls_asm::{Dialect, Files};
use gcnls_isa::Mnemonic;

use crate::analysis::{Context, Mode};
use crate::files::{folder_of, mentions};
use crate::index::{Reach, has_extension, included_names, is_named_as_assembly};
use crate::settings::{Resolver, Settings, recognise_dialect};

/// So many includers are read in search of one that is AMD GPU code, and so many of the includes of each.
const MOST_FILES: usize = 64;

/// The dialect of a file that is AMD GPU assembly: by its own signs or settings, or because such a file includes it.
/// Only the last counts for a file that is not named as assembly, since any file may quote an instruction.
pub fn recognise(path: &Path, context: &Context) -> Option<Dialect> {
    let Mode::Editor { workspace, index } = context.mode else { return None };
    // The editor's target is for the files that are ours, and says nothing about which those are.
    let mut settings = Settings::default();
    settings.include.clone_from(&context.settings.include);
    let plain = Context { settings: &settings, ..*context };
    let as_root = |root: &Path| {
        let settings = Resolver::default().resolve(root, root, &plain, context.files).settings;
        let is_ours = settings.target.is_some() || is_gpu_code(root, &settings, context.files);
        is_ours.then(|| settings.dialect.or(context.settings.dialect).or(dialect_by_name(root)))
    };
    let own = is_named_as_assembly(path).then(|| as_root(path)).flatten();
    if let Some(Some(dialect)) = own {
        return Some(dialect);
    }
    index.scan(folder_of(path), Reach::Folder, context.cancel);
    let mut includers = index.graph(workspace, context.settings).includers(path);
    includers.retain(|includer| includer.is_certain || includer.assumed_folder.is_some());
    includers.sort_by_key(|includer| includer.is_included);
    let inherited = includers.iter().take(MOST_FILES).find_map(|includer| as_root(&includer.path));
    inherited.or(own).map(Option::unwrap_or_default)
}

/// For a source whose directives and settings leave the dialect open.
pub(crate) fn dialect_by_name(path: &Path) -> Option<Dialect> {
    has_extension(path, &["clrx"]).then_some(Dialect::Clrx)
}

/// Whether a file, or one that it includes, has a sign of AMD GPU code.
pub(crate) fn is_gpu_code(path: &Path, settings: &Settings, files: &dyn Files) -> bool {
    if has_extension(path, &["amdgcn", "clrx", "gcn"]) {
        return true;
    }
    let options = std::cell::LazyCell::new(|| settings.options());
    let mut paths = vec![path.to_owned()];
    for next in 0..MOST_FILES {
        let Some(path) = paths.get(next).cloned() else { break };
        let text = files.text(&path).unwrap_or_default();
        if has_sign(&text) {
            return true;
        }
        let resolve = |name| options.include_candidates(&path, name).find(|path| files.text(path).is_ok());
        paths.extend(included_names(&text).take(MOST_FILES).filter_map(resolve));
    }
    false
}

fn has_sign(text: &str) -> bool {
    const WORDS: [&str; 6] =
        [".amdgcn", ".amdhsa_", ".amdgpu_", ".amd_kernel_code_t", ".hsa_code_object", "gcnls:"];
    // `exp` and `export` mean something to other assemblers too.
    let is_instruction =
        |word: &str| word.contains('_') && Mnemonic::find(&word.to_ascii_lowercase()).is_some();
    let mut first_words =
        text.split(['\n', '\r']).filter_map(|line| line.split_whitespace().find(|word| !word.ends_with(':')));
    WORDS.iter().any(|word| mentions(text, word).next().is_some())
        || first_words.any(is_instruction)
        || recognise_dialect(text).is_some()
}
