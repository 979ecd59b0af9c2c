//! How a kernel is to be launched: its descriptor or header, and what a CLRX source gives an OpenCL driver.

use std::fmt::Debug;

use gcnls_asm::clrx::{ClrxKernel, Container};
use gcnls_asm::{Header, Kernel, Program};
use serde_json::{Value, json};

use super::Both;
use super::facts::Facts;

/// A header has fields that a descriptor lacks, so two of them are compared as they are.
pub(super) fn of_kernels(kernels: Both<(&Program, &Kernel)>) -> Both<Facts> {
    let mut facts = match kernels.map(|(program, kernel)| header(program, kernel)) {
        Both { old: Some(old), new: Some(new) } => Both { old, new }
            .map(|header| Facts::from_iter(header.fields().map(|(name, value)| (name.into(), value.into())))),
        _ => kernels.map(|(_, Kernel { descriptor, .. })| {
            descriptor.fields().map(|field| (field.directive().into(), descriptor[field].into())).collect()
        }),
    };
    for (facts, (program, kernel)) in [(&mut facts.old, kernels.old), (&mut facts.new, kernels.new)] {
        let is_opencl = program.binary.container == Container::AmdCl2;
        facts.extend(configured(program, kernel).filter(|_| is_opencl).into_iter().flat_map(opencl));
    }
    facts
}

fn configured<'a>(program: &'a Program, kernel: &Kernel) -> Option<&'a ClrxKernel> {
    program.binary.kernels.iter().find(|configured| configured.name == kernel.name)
}

fn header(program: &Program, kernel: &Kernel) -> Option<Header> {
    let bytes = match configured(program, kernel) {
        None if program.code_object_version == 2 => {
            program.sections[kernel.place.section].bytes.get(kernel.place.offset as usize..)?
        }
        Some(configured) if !program.binary.has_descriptors => &configured.header[..],
        _ => return None,
    };
    bytes.first_chunk().copied().map(Header)
}

/// What other containers have in their metadata.
fn opencl(kernel: &ClrxKernel) -> Facts {
    let text = |bytes: &[u8]| Value::from(String::from_utf8_lossy(bytes));
    let word = |value: &dyn Debug| Value::from(format!("{value:?}").to_lowercase());
    let mut facts: Facts = vec![
        (".reqd_work_group_size".into(), json!(kernel.required_size)),
        (".work_group_size_hint".into(), json!(kernel.size_hint)),
        (".vectypehint".into(), text(&kernel.type_hint)),
        (".sampler".into(), Value::from_iter(kernel.samplers.iter().map(|&(sampler, _)| sampler))),
    ];
    for (index, argument) in kernel.cl_arguments.iter().enumerate() {
        let properties = [
            ("name", text(&argument.name)),
            ("type_name", text(&argument.type_name)),
            ("type", word(&argument.kind)),
            ("space", argument.space.map(|space| word(&space)).into()),
            ("const", argument.is_const.into()),
            ("restrict", argument.is_restrict.into()),
            ("volatile", argument.is_volatile.into()),
            ("access", word(&argument.access)),
            ("resource", argument.resource.into()),
            ("usage", word(&argument.usage)),
        ];
        facts.extend(properties.map(|(name, value)| (format!(".arg[{index}].{name}"), value)));
    }
    facts
}
