//! Tells AMD GPU assembly from other files, once for all editors.

use std::path::Path;

use gcnls_asm::{Dialect, recognise_dump};
use gcnls_isa::Mnemonic;
use gcnls_source::{Files, folder_of};

use super::Reach;
use super::outline::{has_extension, included_names, is_named_as_assembly};
use crate::settings::{Resolver, Settings, recognise_dialect};
use crate::text::mentions;
use crate::{Context, Mode};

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
    index.scan(context.files, folder_of(path), Reach::Folder, context.cancel);
    let mut includers =
        index.graph(context.files, workspace, context.settings).includers(&context.files.real_path(path));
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

/// What a comment or a string quotes is no sign.
fn has_sign(text: &str) -> bool {
    let is_ours = |code: &str| {
        let (head, operands) = code.split_once([' ', '\t']).unwrap_or((code, ""));
        match head.starts_with('.') {
            true => recognise_dialect(code).is_some(),
            // `exp` and `export` mean something to other assemblers too.
            false => {
                head.contains('_')
                    && !operands.trim_ascii_start().starts_with('=')
                    && Mnemonic::find(&head.to_ascii_lowercase()).is_some()
            }
        }
    };
    let has_predefined_symbol = |code: &str| code.contains(".amdgcn.");
    let is_in_string = |before: &str| before.matches('"').count() % 2 == 1;
    statement_starts(text).any(|code| is_ours(code) || has_predefined_symbol(code))
        || mentions(text, "gcnls:").any(|mention| !is_in_string(mention.before))
        || recognise_dump(text).is_some()
}

/// Of each line, the code between its labels and its first string or comment.
fn statement_starts(text: &str) -> impl Iterator<Item = &str> {
    let mut in_comment = false;
    text.split(['\n', '\r']).filter_map(move |mut line| {
        loop {
            if in_comment {
                line = line.split_once("*/")?.1;
            }
            line = line.trim_ascii_start();
            in_comment = line.starts_with("/*");
            let word_end = line.bytes().position(|byte| b" \t:;#/\"".contains(&byte));
            line = match word_end {
                _ if in_comment => &line[2..],
                Some(end) if line[end..].starts_with(':') => &line[end + 1..],
                _ => break,
            };
        }
        let ends_code =
            |at: &usize| matches!(line.as_bytes()[*at..], [b'"' | b';' | b'#', ..] | [b'/', b'/' | b'*', ..]);
        let (code, rest) = line.split_at((0..line.len()).find(ends_code).unwrap_or(line.len()));
        in_comment = rest.starts_with("/*") && rest.rfind("/*") > rest.rfind("*/");
        Some(code)
    })
}

#[cfg(test)]
mod tests {
    use super::has_sign;

    #[test]
    fn a_sign_is_a_statement_and_no_quotation() {
        for ours in [
            "  /* c */ v_mov_b32 v0, v1",
            "l:v_mov_b32 v0, v1",
            "a: /* b\n c */ d:s_endpgm// e",
            "# /*\nS_ENDPGM",
            "start: .amdgcn_target \"amdgcn-amd-amdhsa--gfx90a\"",
            ".if 2 / 1 < .amdgcn.gfx_generation_number",
            "ret // gcnls: target=gfx90a",
        ] {
            assert!(has_sign(ours), "{ours}");
        }
        for foreign in [
            ".string \".amdhsa_kernel\"",
            ".LC0: .string \"gcnls: .amdgcn.next_free_vgpr\"",
            "# ported from the .amdgcn_target version",
            "ret /* it was\n.amdgcn_target\ns_endpgm\n*/ ret",
            "v_nop = 3",
            "v_mov_b32: ret",
        ] {
            assert!(!has_sign(foreign), "{foreign}");
        }
    }
}
