//! What an analysis gives to write, and how the output on the disk stands to it.

use std::path::{Path, PathBuf};

use gcnls_asm::{Files, Program};
use gcnls_object::Format;

use super::{Analysis, Cancelled, Context};
use crate::files::{Disk, folder_of, normalize};
use crate::identity::real_path;
use crate::output::{OutputError, Outputs, is_inside, is_ours, source_of};
use crate::report::{Finding, Report};
use crate::settings::{Resolver, Settings};

/// How the file at a source's output path stands to the source and its settings.
#[derive(Debug)]
pub enum Build {
    Impossible(Obstacle),
    /// It has the bytes that they give.
    Current,
    /// They give other bytes now.
    Outdated,
    Absent,
    /// The source has errors. The last good output is kept, if there is one.
    Failed {
        is_stale: bool,
    },
    Refused(OutputError),
}

/// Why a document has no output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("it shows no sign of AMD GPU code")]
    Foreign,
    #[error("it is a fragment, and of the sources that include it only the open ones are built")]
    Fragment,
    #[error("it defines no kernel")]
    NoKernel,
    #[error("its target is a guess; pin it, or state another")]
    GuessedTarget,
    #[error("gcnls does not write its binary format")]
    NoWriter,
}

impl Analysis {
    /// Where the output goes unless the user says otherwise.
    pub fn output_path(&self) -> PathBuf {
        output_path(&self.path, &self.resolved.settings)
    }

    fn format(&self) -> Format {
        self.resolved.settings.format.unwrap_or_default()
    }

    /// `None` after an error, and for a guessed target.
    fn sound_program(&self) -> Option<&Program> {
        let sound = !self.target_is_guessed() && !self.findings.iter().any(Finding::is_error);
        self.program().filter(|_| sound && self.root() == self.path)
    }

    pub fn output(&self) -> Option<Vec<u8>> {
        Some(gcnls_object::write(self.sound_program()?, self.format()))
    }

    /// The source with its macros and symbols worked out, in [`Mode::Expand`].
    pub fn listing(&self) -> Option<String> {
        self.sound_program()?.listing()
    }

    /// The listing of the program as the editor has it, with a guessed target too; or else the first error.
    pub fn expansion(&self, context: &Context) -> Result<Result<String, Option<Box<Report>>>, Cancelled> {
        let mut whole =
            Self { keeps_listing: true, ..Self::of_source(&self.root_source(), self.guess.clone()) };
        whole.is_claimed = self.program().is_some();
        whole.update(context)?;
        let error = whole.reports(whole.findings.iter().find(|finding| finding.is_error())).next();
        let listing = whole.program().filter(|_| error.is_none()).and_then(Program::listing);
        Ok(listing.ok_or(error.map(Box::new)))
    }

    /// Writes nothing. An output may go under the source's folder, or one of `workspace`.
    pub fn inspect_output(&self, workspace: &[PathBuf], context: &Context) -> Build {
        let (path, bytes) = match self.planned_output(workspace, context) {
            Ok(planned) => planned,
            Err(build) => return build,
        };
        if path.symlink_metadata().is_err() {
            Build::Absent
        } else if Disk.bytes(&path).is_ok_and(|written| written == bytes) {
            Build::Current
        } else if is_ours(&path) {
            Build::Outdated
        } else {
            Build::Refused(OutputError::Foreign(path))
        }
    }

    pub fn build_on_save(&self, workspace: &[PathBuf], context: &Context) -> Build {
        match self.planned_output(workspace, context) {
            Ok((path, bytes)) => {
                let output = Outputs::sparing(self.files_read()).claim(&path, "the build");
                output
                    .and_then(|output| output.built_from(&self.path).write_guarded(&bytes))
                    .map_or_else(Build::Refused, |()| Build::Current)
            }
            Err(build) => build,
        }
    }

    fn planned_output(&self, workspace: &[PathBuf], context: &Context) -> Result<(PathBuf, Vec<u8>), Build> {
        let (path, has_errors) = (self.output_path(), self.findings.iter().any(Finding::is_error));
        let impossible = |obstacle| Err(Build::Impossible(obstacle));
        if self.root() != self.path {
            return impossible(Obstacle::Fragment);
        }
        // A mistake can hide the kernel or the target of a file that has been built before.
        if has_errors && is_ours(&path) {
            return Err(Build::Failed { is_stale: true });
        }
        let Some(program) = self.program() else { return impossible(Obstacle::Foreign) };
        if program.kernels.is_empty() && !has_errors {
            return impossible(Obstacle::NoKernel);
        }
        if self.target_is_guessed() {
            return impossible(Obstacle::GuessedTarget);
        }
        if gcnls_object::missing_writer(program, self.format()).is_some() {
            return impossible(Obstacle::NoWriter);
        }
        let bytes = self.output().ok_or(Build::Failed { is_stale: false })?;
        if !is_inside(&path, workspace.iter().map(PathBuf::as_path).chain([folder_of(&self.path)])) {
            return Err(Build::Refused(OutputError::Outside(path)));
        }
        match self.rival(&path, context) {
            Some(other) => Err(Build::Refused(OutputError::Shared { output: path, other })),
            None => Ok((path, bytes)),
        }
    }

    /// Another source from which the file at `output` was built, and whose output still goes there.
    fn rival(&self, output: &Path, context: &Context) -> Option<PathBuf> {
        let other = source_of(output).filter(|source| real_path(source) != real_path(&self.path))?;
        context.files.text(&other).ok()?;
        let configurations = Resolver::default().resolve_all(&other, context);
        let mut outputs = configurations.iter().map(|resolved| output_path(&other, &resolved.settings));
        outputs.any(|its| real_path(&its) == real_path(output)).then_some(other)
    }
}

/// In a configured name, `{stem}` is the source's.
fn output_path(source: &Path, settings: &Settings) -> PathBuf {
    let Some(configured) = &settings.output else {
        return source.with_extension(match settings.format.unwrap_or_default() {
            Format::Co => "co",
            Format::Obj => "o",
            Format::Raw => "bin",
        });
    };
    let stem = source.file_stem().unwrap_or_default().to_string_lossy();
    normalize(configured.to_string_lossy().replace("{stem}", &stem).as_ref())
}
