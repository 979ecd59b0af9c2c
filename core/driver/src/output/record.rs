//! The record in the user's cache folder that tells which files gcnls wrote.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gcnls_source::{Disk, Files, folder_of};

use super::{cache_folder, replace};

/// The path and hash of an output, as a line in one of 256 files. Lines are appended, so builds at the same time
/// need no lock, and one that is killed leaves the last output's line in place.
pub(super) struct Record {
    pub file: PathBuf,
    line: String,
}

impl Record {
    pub fn new(output: &Path, bytes: &[u8]) -> Self {
        let output = Disk.real_path(output);
        let name = format!("outputs/{:02x}", crc32fast::hash(output.as_os_str().as_encoded_bytes()) as u8);
        let line = format!("{:08x} {} {}\n", crc32fast::hash(bytes), bytes.len(), output.display());
        Self { file: cache_folder().join(name), line }
    }

    /// Starts the line with the source of the output, as a JSON string with no blank in it.
    pub fn with_source(mut self, source: Option<&Path>) -> Self {
        let quoted = source.and_then(|source| serde_json::to_string(source).ok()).unwrap_or_default();
        self.line.insert_str(0, &quoted.replace(' ', "\\u0020"));
        self
    }

    /// The source from which these bytes were last built.
    pub fn source(&self) -> Option<PathBuf> {
        let saved = fs::read_to_string(&self.file).ok()?;
        let quoted = saved.split_inclusive('\n').rev().find_map(|line| line.strip_suffix(&self.line))?;
        serde_json::from_str(quoted).ok()
    }

    pub fn is_saved(&self) -> bool {
        fs::read_to_string(&self.file).is_ok_and(|saved| saved.contains(&self.line))
    }

    pub fn save(&self) -> io::Result<()> {
        const LINES_BETWEEN_SWEEPS: usize = 128;
        let saved = fs::read_to_string(&self.file).unwrap_or_default();
        if saved.ends_with(&self.line) {
            return Ok(());
        }
        match saved.lines().count() {
            0 => fs::create_dir_all(folder_of(&self.file))?,
            count if count.is_multiple_of(LINES_BETWEEN_SWEEPS) => {
                replace(&self.file, swept(&saved).as_bytes())?
            }
            _ => {}
        }
        fs::File::options().append(true).create(true).open(&self.file)?.write_all(self.line.as_bytes())
    }
}

/// The last few lines of each path. Those of an output that is gone are dropped, unless it may be about to appear.
fn swept(saved: &str) -> String {
    const KEPT_LINES: usize = 16;
    let mut counts = HashMap::<String, usize>::new();
    let is_kept = |&(age, line): &(usize, &str)| {
        let path = line.trim_end_matches('\n').splitn(3, ' ').last().unwrap_or_default();
        let count = counts.entry(path.into()).and_modify(|count| *count += 1).or_insert(1);
        *count <= KEPT_LINES
            && (age < KEPT_LINES || path.contains(char::REPLACEMENT_CHARACTER) || Path::new(path).exists())
    };
    let kept: Vec<_> = saved.split_inclusive('\n').rev().enumerate().filter(is_kept).collect();
    kept.into_iter().rev().map(|(_, line)| line).collect()
}

#[test]
fn a_sweep_keeps_the_newest_lines_of_outputs_that_exist() {
    let lines = |path: &str, hashes: std::ops::Range<u32>| {
        hashes.map(|hash| format!("{hash} 1 {path}\n")).collect::<String>()
    };
    let here = env!("CARGO_MANIFEST_PATH");
    let gone = "no such.co";
    let saved = [lines(gone, 0..2), lines(here, 0..20), lines(gone, 2..3)].concat();
    assert_eq!(swept(&saved), [lines(here, 4..20), lines(gone, 2..3)].concat());
}
