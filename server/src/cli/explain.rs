//! `gcnls explain`.

use gcnls_ide::editor::{Paragraph, explain_instruction};
use gcnls_isa::{Target, Wave};
use gcnls_source::Code;

use super::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// A diagnostic's code, a mnemonic, or a whole instruction in quotes; without one, the codes are listed
    #[arg(value_name = "CODE|INSTRUCTION")]
    word: Option<String>,
    /// The GPU to explain an instruction for [default: the newest that has it]
    #[arg(long, value_name = "ID")]
    target: Option<Target>,
    /// The wave size [default: the GPU's]
    #[arg(long, value_name = "32|64", value_parser = super::disasm::wave)]
    wave: Option<Wave>,
}

pub fn run(Arguments { word, target, wave }: Arguments) -> Outcome {
    let Some(word) = word else {
        let row =
            |code: Code| format!("{:22}{:9}{}\n", code.name(), code.severity().name(), code.topic().summary);
        return super::print(gcnls_driver::explain::codes().map(row).collect::<String>());
    };
    let text = match explain_instruction(&word, target, wave) {
        Some(page) => page.map(|paragraphs| markdown(&word, &paragraphs)),
        None => gcnls_driver::explain::explain(&word),
    };
    super::print(&text.map_err(Failure::Usage)?)
}

fn markdown(instruction: &str, paragraphs: &[Paragraph]) -> String {
    let block = |paragraph: &Paragraph| match paragraph {
        Paragraph::Prose(prose) => format!("\n{prose}\n"),
        Paragraph::Code(code) => code.lines().fold("\n".to_owned(), |text, line| text + "    " + line + "\n"),
    };
    let mnemonic = instruction.split_whitespace().next().unwrap_or_default().to_lowercase();
    format!("## {mnemonic}\n{}", paragraphs.iter().map(block).collect::<String>())
}
