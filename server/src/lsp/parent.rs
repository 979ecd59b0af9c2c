//! Ends the session when the editor's process has ended, as another process may be holding standard input open.

use std::time::Duration;
use std::{fs, thread};

const INTERVAL: Duration = Duration::from_secs(1);

/// A process that cannot be seen from the start, as from inside a container or without `/proc`, is not watched.
pub fn watch(process: u32) {
    if is_running(process) {
        super::spawn("parent", move || {
            while is_running(process) {
                thread::sleep(INTERVAL);
            }
            super::stdio::close_input();
        });
    }
}

fn is_running(process: u32) -> bool {
    let status = fs::read(format!("/proc/{process}/stat")).unwrap_or_default();
    // The state follows the name, which is in parentheses. `Z` is a process that has ended and awaits its parent.
    String::from_utf8_lossy(&status).rsplit_once(") ").is_some_and(|(_, state)| !state.starts_with('Z'))
}
