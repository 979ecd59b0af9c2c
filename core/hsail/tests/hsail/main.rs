//! Sources and binaries through the crate's public interface.

mod binaries;
mod generated;
mod mistakes;
mod reference;
mod sources;

use gcnls_hsail::{Container, Source};

const HEADER: &str = "module &m:1:0:$full:$large:$default;\n";
/// Has every kind of statement and operand.
const TOUR: &str = include_str!("tour.hsail");
const EXAMPLE: &str = include_str!("../../../../examples/saxpy.hsail");

#[track_caller]
fn build(text: &str) -> Vec<u8> {
    let source = Source::new(text);
    source.build(Container::Brig).unwrap_or_else(|| panic!("{:#?}", source.diagnostics))
}
