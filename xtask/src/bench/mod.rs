//! Times each subcommand and each request beside its peer from LLVM, and prints a Markdown table.

mod inputs;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io, path};

use gcnls_isa::Target;
use gcnls_tests::client::{Client, range, uri};
use serde_json::json;

const PLACES_FOR_EACH_RUN: usize = 6;
const REQUESTS: [&str; 13] = [
    "hover",
    "definition",
    "completion",
    "signatureHelp",
    "inlayHint",
    "documentHighlight",
    "codeAction",
    "references",
    "documentSymbol",
    "foldingRange",
    "codeLens",
    "semanticTokens/full",
    "formatting",
];

#[derive(clap::Args)]
pub struct Bench {
    /// Sources to time in place of the generated ones
    files: Vec<PathBuf>,
    /// The target of the sources that have no `.amdgcn_target`
    #[arg(long)]
    target: Option<Target>,
    /// A symbol that the sources need, as NAME=VALUE
    #[arg(short = 'D', value_name = "SYMBOL")]
    symbols: Vec<String>,
    /// How often each command runs
    #[arg(long, default_value = "7")]
    runs: NonZeroUsize,
    /// The binary to time, in place of a fresh release build
    #[arg(long)]
    gcnls: Option<PathBuf>,
}

/// One source, and all that is needed to run both tools on it.
struct Case<'a> {
    gcnls: &'a Path,
    source: PathBuf,
    text: String,
    target: Target,
    symbols: &'a [String],
    scratch: &'a Path,
    runs: usize,
}

impl Bench {
    pub fn run(mut self) -> io::Result<()> {
        let gcnls = self.gcnls.unwrap_or_else(|| gcnls_tests::build("release"));
        let scratch = tempfile::tempdir()?;
        if self.files.is_empty() {
            for (name, text) in inputs::generate() {
                let path = scratch.path().join(name).with_extension("s");
                fs::write(&path, text)?;
                self.files.push(path);
            }
        }
        println!(
            "| input | lines | work | gcnls, ms | LLVM, ms | times as fast |\n|---|--:|---|--:|--:|--:|"
        );
        for file in &self.files {
            let text = String::from_utf8_lossy(&fs::read(file)?).into_owned();
            let unknown = || io::Error::other(format!("{} states no target; give --target", file.display()));
            let target = stated_target(&text).or(self.target).ok_or_else(unknown)?;
            let (source, scratch) = (path::absolute(file)?, scratch.path());
            Case {
                gcnls: &gcnls,
                source,
                text,
                target,
                symbols: &self.symbols,
                scratch,
                runs: self.runs.get(),
            }
            .measure()?;
        }
        Ok(())
    }
}

impl Case<'_> {
    fn measure(&self) -> io::Result<()> {
        let [object, linked, output] = ["llvm.o", "llvm.co", "gcnls.co"].map(|name| self.scratch.join(name));
        let (mut build, mut assemble, mut link) =
            (self.ours("build"), self.llvm_mc("obj"), Command::new("ld.lld-22"));
        build.arg("-o").arg(&output);
        assemble.arg("-o").arg(&object);
        link.arg("-shared").arg(&object).arg("-o").arg(&linked);
        let (llvm_build, built) = self.compare("build", build, &mut [assemble, link])?;
        self.compare("check", self.ours("check"), &mut [self.llvm_mc("null")])?;
        if built {
            self.compare("expand", self.ours("expand"), &mut [self.llvm_mc("asm")])?;
            let (mut disasm, mut objdump) = (Command::new(self.gcnls), Command::new("llvm-objdump-22"));
            disasm.arg("disasm").arg(&output);
            objdump.arg("-d").arg(&output);
            self.compare("disasm", disasm, &mut [objdump])?;
        }
        self.edit(llvm_build);
        Ok(())
    }

    fn ours(&self, subcommand: &str) -> Command {
        let mut command = Command::new(self.gcnls);
        command.env("XDG_CACHE_HOME", self.scratch);
        command.arg(subcommand).arg(&self.source).arg(format!("--target={}", self.target));
        command.args(self.symbols.iter().map(|symbol| format!("-D{symbol}")));
        command
    }

    fn llvm_mc(&self, filetype: &str) -> Command {
        let mut command = Command::new("llvm-mc-22");
        command.args([
            "-triple=amdgcn-amd-amdhsa",
            "-mcpu",
            self.target.processor.name,
            "-filetype",
            filetype,
        ]);
        for (mode, setting) in [("xnack", self.target.xnack), ("sramecc", self.target.sramecc)] {
            command.args(setting.map(|on| format!("-mattr={}{mode}", if on { '+' } else { '-' })));
        }
        command.args(self.symbols.iter().map(|symbol| format!("--defsym={symbol}")));
        command.arg("-I").args(self.source.parent()).arg(&self.source);
        command
    }

    /// Prints the medians of runs that take turns. Returns LLVM's, and whether both tools took the source.
    fn compare(&self, work: &str, mut ours: Command, theirs: &mut [Command]) -> io::Result<(Duration, bool)> {
        let (mut our_times, mut their_times, mut outcomes) = (Vec::new(), Vec::new(), (true, true));
        for _ in 0..self.runs {
            outcomes =
                (run(std::slice::from_mut(&mut ours), &mut our_times)?, run(theirs, &mut their_times)?);
        }
        let remark = match outcomes {
            (true, true) => "",
            (false, false) => ", with errors",
            (false, true) => ", **refused by gcnls**",
            (true, false) => ", **refused by LLVM**",
        };
        let their_time = percentile(their_times, 50);
        self.row(&format!("`{work}`{remark}"), percentile(our_times, 50), their_time);
        Ok((their_time, outcomes == (true, true)))
    }

    /// Prints the 90th percentiles of edits and requests, at lines spread over the file.
    fn edit(&self, llvm_build: Duration) {
        let symbols = self.symbols.iter().filter_map(|symbol| symbol.split_once('='));
        let symbols: serde_json::Map<_, _> =
            symbols.map(|(name, value)| (name.to_owned(), json!(value.parse::<i64>().ok()))).collect();
        let options =
            json!({"initializationOptions": {"target": self.target.to_string(), "symbols": symbols}});
        let mut client = Client::start(Command::new(self.gcnls), self.scratch, options);
        let uri = uri(&self.source);
        client.open(&uri, &self.text);
        client.diagnostics(&uri);
        let code = self.text.lines().take_while(|line| !line.contains(".amdhsa_kernel")).count();
        let places = self.runs * PLACES_FOR_EACH_RUN;
        let lines = || (1..=places).map(|place| place * code / (places + 1));
        let mut type_line = |line: usize, replaced: usize, text: &str| {
            timed(|| {
                client.edit(&uri, range((line, 0), (line + replaced, 0)), text);
                client.diagnostics(&uri);
            })
        };
        let times = lines().flat_map(|line| [type_line(line, 0, "s_setprio 1\n"), type_line(line, 1, "")]);
        self.row("keystroke", percentile(times.collect(), 90), llvm_build);
        for method in REQUESTS {
            let times = lines().map(|line| {
                let params = json!({"range": range((line, 0), (line + 60, 0)), 
                    "context": {"diagnostics": [], "includeDeclaration": true, "triggerKind": 1, "isRetrigger": false},
                    "options": {"tabSize": 2, "insertSpaces": true},
                });
                timed(|| drop(client.ask(method, &uri, (line, 2 + line % 24), params)))
            });
            self.row(method, percentile(times.collect(), 90), llvm_build);
        }
    }

    fn row(&self, work: &str, ours: Duration, theirs: Duration) {
        let (name, lines) =
            (self.source.file_name().unwrap_or_default().display(), self.text.lines().count());
        let [ours, theirs] = [ours, theirs].map(|time| time.as_secs_f64() * 1e3);
        println!("| {name} | {lines} | {work} | {ours:.1} | {theirs:.1} | {:.1} |", theirs / ours);
    }
}

fn stated_target(text: &str) -> Option<Target> {
    let directive = text.lines().find_map(|line| line.trim().strip_prefix(".amdgcn_target"))?;
    directive.split_once("--")?.1.split('"').next()?.parse().ok()
}

/// Runs commands until one fails, adds the time to `times`, and says whether all succeeded.
fn run(commands: &mut [Command], times: &mut Vec<Duration>) -> io::Result<bool> {
    let (start, mut succeeded) = (Instant::now(), true);
    for command in commands {
        let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
        let name = command.get_program().display();
        succeeded =
            status.map_err(|error| io::Error::other(format!("cannot run {name}: {error}")))?.success();
        if !succeeded {
            break;
        }
    }
    times.push(start.elapsed());
    Ok(succeeded)
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn percentile(mut times: Vec<Duration>, percent: usize) -> Duration {
    times.sort();
    times[times.len() * percent / 100]
}
