//! Runs commands against the clock.

use std::io;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::process::cannot_run;

/// Runs commands until one fails, adds the time to `times`, and says whether all succeeded.
pub fn run(commands: &mut [Command], times: &mut Vec<Duration>) -> io::Result<bool> {
    let start = Instant::now();
    let mut succeeded = true;
    for command in commands {
        let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
        succeeded = status.map_err(|error| cannot_run(command, &error))?.success();
        if !succeeded {
            break;
        }
    }
    times.push(start.elapsed());
    Ok(succeeded)
}

/// The most memory that any of the commands holds, in MB, as GNU `time` tells it.
pub fn peak_memory(commands: &[Command]) -> io::Result<f64> {
    commands.iter().try_fold(0.0, |most: f64, command| {
        let mut timed = Command::new("time");
        timed.args(["--quiet", "--format=\n%M"]).arg(command.get_program()).args(command.get_args());
        timed.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let report = timed.output().map_err(|error| cannot_run(&timed, &error))?.stderr;
        let kilobytes = String::from_utf8_lossy(&report).lines().last().unwrap_or_default().parse::<f64>();
        Ok(most.max(kilobytes.map_err(io::Error::other)? / 1e3))
    })
}

/// In milliseconds.
pub fn percentile(mut times: Vec<Duration>, percent: usize) -> f64 {
    times.sort();
    times[times.len() * percent / 100].as_secs_f64() * 1e3
}
