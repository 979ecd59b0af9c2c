//! How a kernel is to be launched: its descriptor or header, and what a CLRX source gives an OpenCL driver.

use std::fmt::Debug;

use gcnls_asm::clrx::{ClrxKernel, Container, DATA_CLASSES, Part, Setting};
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
        facts.extend(for_driver(program, kernel).into_iter().flatten());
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
fn for_driver(program: &Program, kernel: &Kernel) -> Option<Facts> {
    let index = program.binary.kernels.iter().position(|configured| configured.name == kernel.name)?;
    let kernel = &program.binary.kernels[index];
    let mut facts = match program.binary.container {
        Container::Amd => [opencl(kernel), catalyst(program, kernel)].concat(),
        Container::AmdCl2 => opencl(kernel),
        Container::Gallium => gallium(kernel),
        Container::Rocm | Container::Raw => return None,
    };
    let spelt = [Part::Header, Part::Metadata]
        .into_iter()
        .filter_map(|part| program.binary.section(part, Some(index)));
    facts.extend(spelt.map(|id| {
        (program.sections[id].name.clone(), json!(program.sections[id].bytes.escape_ascii().to_string()))
    }));
    Some(facts)
}

fn catalyst(program: &Program, kernel: &ClrxKernel) -> Facts {
    let settings = Setting::only_in_catalyst()
        .map(|(setting, directive)| (directive.into(), kernel.config.get(setting).into()));
    let user_data = kernel.catalyst.user_data.iter().enumerate().map(|(index, data)| {
        (
            format!(".userdata[{index}]"),
            json!([DATA_CLASSES[data.class as usize], data.slot, data.first, data.count]),
        )
    });
    let notes = kernel.catalyst.notes.iter().map(|&(note_type, section)| {
        (format!(".calnote {note_type}"), json!(program.sections[section].bytes.escape_ascii().to_string()))
    });
    settings.chain(user_data).chain(notes).collect()
}

fn gallium(kernel: &ClrxKernel) -> Facts {
    let arguments = kernel.gallium.arguments.iter().enumerate().map(|(index, argument)| {
        let [kind, semantic] =
            [&argument.kind as &dyn Debug, &argument.semantic].map(|word| format!("{word:?}").to_lowercase());
        let extension = if argument.is_signed { "sext" } else { "zext" };
        (
            format!(".arg[{index}]"),
            json!([kind, argument.size, argument.target_size, argument.alignment, extension, semantic]),
        )
    });
    let entries =
        kernel.gallium.entries.iter().map(|[key, value]| (format!(".entry {key:#x}"), json!(value)));
    arguments.chain(entries).collect()
}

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
