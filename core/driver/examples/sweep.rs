//! Builds a source for each value of a symbol, and prints the occupancy that each gives.
//!
//! ```sh
//! cargo run -p gcnls-driver --example sweep -- kernel.s TILE 16 32 64
//! ```

use std::error::Error;

use gcnls_driver::{Analysis, Context, Flags, Mode};
use gcnls_source::Disk;

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let [source, symbol, values @ ..] = &words[..] else {
        return Err("give a source, a symbol and its values".into());
    };
    // One analysis serves all the values, so the source is read into statements once.
    let mut analysis = Analysis::new(std::path::absolute(source)?);
    for value in values {
        let (flags, _) = Flags::parse([format!("-D{symbol}={value}").into()])?;
        analysis.update(&Context::new(&Disk, Mode::Build, &flags.settings))?;
        println!("{symbol}={value}");
        for diagnostic in analysis.diagnostics() {
            let line = diagnostic.span.start.line + 1;
            println!("  line {line}: {}: {}", diagnostic.severity.name(), diagnostic.message);
        }
        if let (Some(program), Some(bytes)) = (analysis.program(), analysis.output()) {
            println!("  {} bytes", bytes.len());
            for kernel in gcnls_flow::report(program, analysis.launch()) {
                println!("  {}: {} waves for each SIMD", kernel.name, kernel.occupancy);
            }
        }
    }
    Ok(())
}
