//! Where a kernel's `.arg`s lie in its argument segment.

use crate::clrx::Container::Rocm;
use crate::clrx::{Binary, ClArgument, ClrxKernel, GalliumType, RocmArgument, Semantic, Space};
use crate::program::{Argument, Span, Stated};

impl ClrxKernel {
    /// Fills in `arguments`, and gives the size of the segment.
    pub(super) fn lay_out_arguments(&mut self, binary: &Binary) -> u64 {
        let mut end = 0u64;
        let mut arguments = Vec::new();
        for argument in &self.rocm_arguments {
            let offset = if binary.packed_metadata {
                argument.position
            } else {
                end.next_multiple_of(argument.position)
            };
            end = offset + argument.size;
            arguments.push(rocm_argument(argument, offset));
        }
        for argument in &self.cl_arguments {
            let (element, count) = argument.elements().unwrap_or((if binary.is_64bit { 8 } else { 4 }, 1));
            let size = element * if binary.has_inner_binary() && count == 3 { 4 } else { count };
            let offset = end.next_multiple_of(element);
            end = offset + size;
            arguments.push(opencl_argument(argument, offset, size));
        }
        self.arguments = arguments;
        let is_padded =
            if binary.container == Rocm { !binary.packed_metadata } else { binary.has_inner_binary() };
        end.next_multiple_of(if is_padded { 16 } else { 1 })
    }

    /// Fills in `arguments` for `.amd`, where each has a slot of its own in a constant buffer.
    pub(super) fn lay_out_catalyst_arguments(&mut self, binary: &Binary) {
        let mut offset = 0;
        for argument in &self.cl_arguments {
            let size = match (argument.space, argument.elements()) {
                (Some(Space::Global | Space::Constant), _) if binary.is_64bit => 8,
                (Some(_), _) => 4,
                (None, Some((element, count))) => element.max(4) * count,
                (None, None) => argument.slot_size(),
            };
            self.arguments.push(opencl_argument(argument, offset, size));
            offset += argument.slot_size();
        }
    }

    /// As [`Self::lay_out_arguments`], for `.gallium`. Without HSA headers, Mesa puts nine words about the grid first.
    pub(super) fn lay_out_gallium_arguments(&mut self, binary: &Binary) -> u64 {
        const GRID: [&str; 3] = ["num_groups", "global_size", "local_size"];
        if self.gallium.arguments.is_empty() {
            return 0;
        }
        let grid = GRID.iter().filter(|_| !binary.allows_headers());
        let names = grid.flat_map(|name| ['x', 'y', 'z'].map(|axis| format!("{name}_{axis}")));
        let word =
            |(name, index): (String, u64)| described(name.as_bytes(), self.span, "by_value", 4 * index, 4);
        self.arguments = names.zip(0..).map(word).collect();
        let start = 4 * self.arguments.len() as u64;
        let mut end = 0u64;
        for argument in &self.gallium.arguments {
            let offset = end.next_multiple_of(argument.alignment.into());
            let size = match argument.semantic {
                Semantic::GridOffset => 12,
                _ => argument.size.max(argument.target_size).into(),
            };
            let kind = match argument.kind {
                GalliumType::Local => "dynamic_shared_pointer",
                GalliumType::Global | GalliumType::Constant if size == 8 => "global_buffer",
                _ => "by_value",
            };
            end = offset + size;
            self.arguments.push(Argument {
                read_only: (argument.kind == GalliumType::Constant).then_some(argument.span),
                ..described(b"", argument.span, kind, start + offset, size)
            });
        }
        start + end
    }
}

fn rocm_argument(argument: &RocmArgument, offset: u64) -> Argument {
    let is_const = argument.qualifiers.iter().any(|qualifier| qualifier.packed == ".is_const")
        || argument.actual_access.is_some_and(|access| access.packed == "read_only");
    Argument {
        read_only: is_const.then_some(argument.span),
        ..described(&argument.name, argument.span, argument.kind.packed, offset, argument.size)
    }
}

fn opencl_argument(argument: &ClArgument, offset: u64, size: u64) -> Argument {
    let kind = match argument.space {
        Some(Space::Local) => "dynamic_shared_pointer",
        // To the analyses a buffer's address has two halves, so one of 32 bits is only a number.
        Some(Space::Global | Space::Constant) if size == 8 => "global_buffer",
        _ => "by_value",
    };
    Argument {
        read_only: argument.is_const.then_some(argument.span),
        ..described(&argument.name, argument.span, kind, offset, size)
    }
}

fn described(name: &[u8], span: Span, kind: &str, offset: u64, size: u64) -> Argument {
    Argument {
        name: (!name.is_empty()).then(|| String::from_utf8_lossy(name).into_owned()),
        offset: Stated { value: offset, span },
        size: Stated { value: size, span },
        kind: Stated { value: kind.into(), span },
        read_only: None,
    }
}
