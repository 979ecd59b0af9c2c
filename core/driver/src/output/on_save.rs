//! Building on save, and how the output on the disk stands to its source.

use std::path::{Path, PathBuf};

use gcnls_source::{Disk, Files, folder_of};

use super::{OutputError, Outputs, is_inside, is_ours, source_of};
use crate::settings::Resolver;
use crate::{Analysis, Context};

/// How the file at a source's output path stands to the source and its settings.
#[derive(Debug)]
pub enum Build {
    /// The document has no output.
    Impossible(Obstacle),
    /// It has the bytes that they give.
    Current,
    /// They give other bytes now.
    Outdated,
    /// There is no file there.
    Absent,
    /// The source has errors. The last good output is kept, if there is one.
    Failed {
        /// Whether there is one.
        is_stale: bool,
    },
    /// The output may not be written, or could not be.
    Refused(OutputError),
}

/// Why a document has no output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message tells of its case")]
pub enum Obstacle {
    #[error("it shows no sign of AMD GPU code")]
    Foreign,
    #[error("it is a fragment, and of the sources that include it only the open ones are built")]
    Fragment,
    #[error("it defines no kernel")]
    NoKernel,
    #[error("its target is a guess; pin it, or state another")]
    GuessedTarget,
    #[error("it names no binary format that can hold it")]
    NoFormat,
}

impl Analysis {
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

    /// Writes the output, unless that would replace a file that is not its own. It may go where [`Self::inspect_output`] says.
    pub fn build_on_save(&self, workspace: &[PathBuf], context: &Context) -> Build {
        match self.planned_output(workspace, context) {
            Ok((path, bytes)) => {
                let output = Outputs::sparing(self.files_read()).claim(&path, "the build");
                output
                    .and_then(|output| output.built_from(self.path()).write_guarded(&bytes))
                    .map_or_else(Build::Refused, |()| Build::Current)
            }
            Err(build) => build,
        }
    }

    fn planned_output(&self, workspace: &[PathBuf], context: &Context) -> Result<(PathBuf, Vec<u8>), Build> {
        let path = self.output_path().to_owned();
        let has_errors = self.has_errors();
        let impossible = |obstacle| Err(Build::Impossible(obstacle));
        if self.root() != self.path() {
            return impossible(Obstacle::Fragment);
        }
        // A mistake can hide the kernel or the target of a file that has been built before.
        if has_errors && is_ours(&path) {
            return Err(Build::Failed { is_stale: true });
        }
        if let Some(obstacle) = self.obstacle() {
            return impossible(obstacle);
        }
        let bytes = self.output().ok_or(Build::Failed { is_stale: false })?;
        if !is_inside(&path, workspace.iter().map(PathBuf::as_path).chain([folder_of(self.path())])) {
            return Err(Build::Refused(OutputError::Outside(path)));
        }
        match self.other_source(&path, context) {
            Some(other) => Err(Build::Refused(OutputError::Shared { output: path, other })),
            None => Ok((path, bytes)),
        }
    }

    /// An HSAIL module has no target, and is of use without a kernel.
    fn obstacle(&self) -> Option<Obstacle> {
        let Some(program) = self.program() else {
            return self.hsail().is_none().then_some(Obstacle::Foreign);
        };
        // A CLRX kernel whose launch cannot be read from its data is only among the binary's.
        if program.kernels.is_empty() && program.binary.kernels.is_empty() && !self.has_errors() {
            Some(Obstacle::NoKernel)
        } else if self.target_is_guessed() {
            Some(Obstacle::GuessedTarget)
        } else {
            let problems = gcnls_object::check_output(program, self.format());
            problems
                .iter()
                .any(|found| found.severity == gcnls_source::Severity::Error)
                .then_some(Obstacle::NoFormat)
        }
    }

    /// Another source from which the file at `output` was built, and whose output still goes there.
    fn other_source(&self, output: &Path, context: &Context) -> Option<PathBuf> {
        let other =
            source_of(output).filter(|source| Disk.real_path(source) != Disk.real_path(self.path()))?;
        context.files.text(&other).ok()?;
        let configurations = Resolver::default().resolve_all(&other, context);
        let mut outputs = configurations.iter().map(|resolved| resolved.settings.output_path(&other, &Disk));
        outputs.any(|its| Disk.real_path(&its) == Disk.real_path(output)).then_some(other)
    }
}
