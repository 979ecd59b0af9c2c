//! Kernels: their configuration, their arguments, and the headers that follow from these and the code.

mod arguments;
mod catalyst;
mod config;
mod gallium;
mod header;
mod opencl;
mod ownership;
mod pins;
mod place;
mod rocm;
mod settle;
mod spelt;

pub(crate) use gallium::Block;
pub(crate) use ownership::Ownership;

pub use header::{HEADER_SIZE, header_field};
