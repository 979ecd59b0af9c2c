//! `gcnls explain`.

use gcnls_source::Code;

use super::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// A diagnostic's code or an instruction; without one, the codes are listed
    #[arg(value_name = "CODE|MNEMONIC")]
    word: Option<String>,
}

pub fn run(Arguments { word }: Arguments) -> Outcome {
    let row =
        |code: Code| format!("{:22}{:9}{}\n", code.name(), code.severity().name(), code.topic().summary);
    super::print(&match word {
        Some(word) => gcnls_driver::explain::explain(&word).map_err(Failure::Usage)?,
        None => gcnls_driver::explain::codes().map(row).collect(),
    })
}
