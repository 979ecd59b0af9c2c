//! The configuration that the user chose for each file. It is kept in the cache folder, so it outlasts the editor.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use gcnls_driver::output::{Outputs, cache_folder};

fn file() -> PathBuf {
    cache_folder().join("configurations.json")
}

fn all() -> BTreeMap<PathBuf, String> {
    fs::read(file()).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

pub fn recall(identity: &Path) -> Option<String> {
    all().remove(identity)
}

pub fn remember(identity: &Path, configuration: &str) {
    let mut all = all();
    all.retain(|source, _| source.exists());
    all.insert(identity.into(), configuration.into());
    let write = || -> Result<(), Box<dyn std::error::Error>> {
        fs::create_dir_all(cache_folder())?;
        Ok(Outputs::sparing([]).claim(&file(), "the choice")?.write(&serde_json::to_vec(&all)?)?)
    };
    if let Err(error) = write() {
        tracing::warn!("cannot keep the chosen configuration in {}: {error}", file().display());
    }
}
