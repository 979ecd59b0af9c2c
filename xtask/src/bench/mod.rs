//! Times each subcommand and each request beside its peer from LLVM or CLRX, and prints Markdown tables.

mod editing;
mod growth;
mod inputs;
mod timing;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io, path};

use gcnls_isa::Target;
use gcnls_tests::llvm;

use self::timing::{peak_memory, percentile, run};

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
    /// The peer for sources in the CLRX dialect; without it they are left out
    #[arg(long)]
    clrxasm: Option<PathBuf>,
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
        let gcnls = self.gcnls.map_or_else(|| crate::process::build_gcnls("release", &[]), Ok)?;
        let scratch = tempfile::tempdir()?;
        if self.files.is_empty() {
            growth::measure(&gcnls, scratch.path(), self.runs.get())?;
            for (name, text) in inputs::generate() {
                let path = scratch.path().join(name).with_extension("s");
                fs::write(&path, text)?;
                self.files.push(path);
            }
        }
        println!(
            "\n| input | lines | work | gcnls, ms | peer, ms | times as fast |\n|---|--:|---|--:|--:|--:|"
        );
        for file in &self.files {
            let text = String::from_utf8_lossy(&fs::read(file)?).into_owned();
            let unknown = || io::Error::other(format!("{} states no target; give --target", file.display()));
            let target = stated_target(&text).or(self.target).ok_or_else(unknown)?;
            let case = Case {
                gcnls: &gcnls,
                source: path::absolute(file)?,
                text,
                target,
                symbols: &self.symbols,
                scratch: scratch.path(),
                runs: self.runs.get(),
            };
            match (
                gcnls_driver::settings::recognise_dialect(&case.text).map(|dialect| dialect.name()),
                &self.clrxasm,
            ) {
                (Some("clrx"), Some(clrxasm)) => case.beside_clrxasm(clrxasm)?,
                (Some("clrx"), None) => {}
                _ => case.beside_llvm()?,
            }
        }
        Ok(())
    }
}

impl Case<'_> {
    fn beside_clrxasm(&self, clrxasm: &Path) -> io::Result<()> {
        let [mut ours, mut theirs] = [self.gcnls, clrxasm].map(Command::new);
        ours.env("XDG_CACHE_HOME", self.scratch).arg("build");
        for command in [&mut ours, &mut theirs] {
            command.arg(&self.source).arg("-o").arg(self.scratch.join("clrx.bin"));
            command
                .arg("-I")
                .args(self.source.parent())
                .args(self.symbols.iter().map(|symbol| format!("-D{symbol}")));
        }
        self.compare("build", ours, &mut [theirs]).map(drop)
    }

    fn beside_llvm(&self) -> io::Result<()> {
        let [object, linked, output] = ["llvm.o", "llvm.co", "gcnls.co"].map(|name| self.scratch.join(name));
        let mut build = self.ours("build");
        build.arg("-o").arg(&output);
        let mut assemble = self.llvm_mc("obj");
        assemble.arg("-o").arg(&object);
        let mut link = llvm("ld.lld");
        link.arg("-shared").arg(&object).arg("-o").arg(&linked);
        let (llvm_build, built) = self.compare("build", build, &mut [assemble, link])?;
        self.compare("check", self.ours("check"), &mut [self.llvm_mc("null")])?;
        if built {
            self.compare("expand", self.ours("expand"), &mut [self.llvm_mc("asm")])?;
            let mut disasm = Command::new(self.gcnls);
            disasm.arg("disasm").arg(&output);
            let mut objdump = llvm("llvm-objdump");
            objdump.arg("-d").arg(&output);
            self.compare("disasm", disasm, &mut [objdump])?;
        }
        for (subcommand, options) in [("report", &[][..]), ("fmt", &["--check"])] {
            let mut command = [self.ours(subcommand)];
            command[0].args(options);
            let mut times = Vec::new();
            (0..self.runs).try_for_each(|_| run(&mut command, &mut times).map(drop))?;
            self.row(&format!("`{subcommand}`"), percentile(times, 50), llvm_build);
        }
        self.edit(llvm_build)
    }

    fn ours(&self, subcommand: &str) -> Command {
        let mut command = Command::new(self.gcnls);
        command.env("XDG_CACHE_HOME", self.scratch);
        command.arg(subcommand).arg(&self.source).arg(format!("--target={}", self.target));
        command.args(self.symbols.iter().map(|symbol| format!("-D{symbol}")));
        command
    }

    fn llvm_mc(&self, filetype: &str) -> Command {
        let mut command = llvm("llvm-mc");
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

    /// Runs the two tools in turns, and prints their median times. Returns the peer's, and whether both tools took the source.
    fn compare(&self, work: &str, mut ours: Command, theirs: &mut [Command]) -> io::Result<(f64, bool)> {
        let mut our_times = Vec::new();
        let mut their_times = Vec::new();
        let mut outcomes = (true, true);
        for _ in 0..self.runs {
            outcomes =
                (run(std::slice::from_mut(&mut ours), &mut our_times)?, run(theirs, &mut their_times)?);
        }
        let remark = match outcomes {
            (true, true) => "",
            (false, false) => ", with errors",
            (false, true) => ", **refused by gcnls**",
            (true, false) => ", **refused by the peer**",
        };
        let their_time = percentile(their_times, 50);
        self.row(&format!("`{work}`{remark}"), percentile(our_times, 50), their_time);
        if work == "build" {
            self.row("its memory, in MB", peak_memory(&[ours])?, peak_memory(theirs)?);
        }
        Ok((their_time, outcomes == (true, true)))
    }

    fn row(&self, work: &str, ours: f64, theirs: f64) {
        let name = self.source.file_name().unwrap_or_default().display();
        let lines = self.text.lines().count();
        println!("| {name} | {lines} | {work} | {ours:.1} | {theirs:.1} | {:.1} |", theirs / ours);
    }
}

fn stated_target(text: &str) -> Option<Target> {
    let stated = |directive| text.lines().find_map(|line| line.trim().strip_prefix(directive));
    let of_llvm = || stated(".amdgcn_target")?.split_once("--")?.1.split('"').next()?.parse().ok();
    of_llvm().or_else(|| stated(".gpu")?.trim().to_lowercase().parse().ok())
}
