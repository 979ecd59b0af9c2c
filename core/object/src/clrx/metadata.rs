//! The metadata of `.rocm` from its directives: YAML, or under `.metadatav3` MessagePack.

use std::fmt::Write;

use super::tree::{Tree, escaped, key};
use gcnls_asm::Program;
use gcnls_asm::clrx::Setting::{self, *};
use gcnls_asm::clrx::{Binary, ClrxKernel, HEADER_SIZE, RocmArgument, Word, header_field};

/// What a kernel without `.max_flat_work_group_size` can be launched with.
const DEFAULT_GROUP_SIZE: u64 = 256;

fn text(text: impl AsRef<[u8]>) -> Option<Tree> {
    Some(text.as_ref()).filter(|text| !text.is_empty()).map(|text| Tree::Text(text.into()))
}

fn numbers<const N: usize>(values: [u32; N]) -> Tree {
    Tree::List(values.map(|value| Tree::Number(value.into())).into())
}

fn size(extents: [u32; 3]) -> Option<Tree> {
    (extents != [0; 3]).then(|| numbers(extents))
}

pub(super) fn write(program: &Program) -> Vec<u8> {
    let binary = &program.binary;
    let kernels = binary.kernels.iter().map(|kernel| KernelNote { program, kernel });
    let version = Some(numbers(binary.metadata_version.unwrap_or([1, 0])));
    let printfs = printfs(binary);
    let mut output = Vec::new();
    if binary.packed_metadata {
        let kernels = Some(Tree::List(kernels.map(|kernel| kernel.packed()).collect()));
        let printfs =
            (!printfs.is_empty()).then(|| Tree::List(printfs.into_iter().map(Tree::Text).collect()));
        Tree::Map(vec![("amdhsa.kernels", kernels), ("amdhsa.printf", printfs), ("amdhsa.version", version)])
            .pack(&mut output);
        return output;
    }
    let mut yaml = String::from("---\n");
    Tree::Map(vec![("Version", version)]).print(0, "", &mut yaml);
    if !printfs.is_empty() {
        yaml += &key("Printf", "\n");
        printfs.iter().for_each(|line| _ = writeln!(yaml, "  - '{}'", String::from_utf8_lossy(line)));
    }
    Tree::Map(vec![("Kernels", filled(kernels.map(|kernel| kernel.yaml()).collect()))])
        .print(0, "", &mut yaml);
    (yaml + "...\n").into()
}

fn filled(items: Vec<Tree>) -> Option<Tree> {
    (!items.is_empty()).then_some(Tree::List(items))
}

/// `id:count:size:...:format`. Those with no id take the lowest ones that are free.
fn printfs(binary: &Binary) -> Vec<Vec<u8>> {
    let mut free = (1..).filter(|id| !binary.printf_ids.contains(id));
    let lines = binary.printfs.iter().map(|printf| {
        let numbers = [printf.id.or_else(|| free.next()).unwrap_or(0), printf.sizes.len() as u32];
        let head: String = numbers.iter().chain(&printf.sizes).map(|number| format!("{number}:")).collect();
        let format =
            if binary.packed_metadata { printf.format.clone() } else { escaped(&printf.format).into() };
        [head.into(), format.split(|&byte| byte == b':').collect::<Vec<_>>().join(&b"\\72"[..])].concat()
    });
    lines.collect()
}

struct KernelNote<'a> {
    program: &'a Program,
    kernel: &'a ClrxKernel,
}

impl KernelNote<'_> {
    /// A field of the kernel's header, which either `.config` made or the source spells out as data.
    fn header(&self, setting: Setting) -> u64 {
        let start = self.kernel.start.unwrap_or_default();
        let spelt = || {
            self.program.sections[start.section].bytes[start.offset as usize..].first_chunk::<HEADER_SIZE>()
        };
        let header = self
            .kernel
            .header
            .first_chunk()
            .or_else(|| spelt().filter(|_| !self.program.binary.has_descriptors));
        header.and_then(|header| header_field(header, setting)).unwrap_or(0)
    }

    /// What the metadata's own directive says, or else `otherwise`.
    fn noted(&self, setting: Setting, otherwise: u64) -> Option<Tree> {
        let value = self.kernel.config.get(setting);
        let is_exponent = matches!(setting, NotedKernargAlignment | NotedWaveSize);
        Some(Tree::Number(value.map_or(otherwise, |value| if is_exponent { 1 << value } else { value })))
    }

    /// The sizes of the arguments, LDS and scratch, the arguments' alignment, the wave size, and the SGPRs and VGPRs.
    fn properties(&self) -> [Option<Tree>; 7] {
        let kernel = self.kernel;
        let power = |setting| 1u64.checked_shl(self.header(setting) as u32).unwrap_or(0);
        let count = |setting, field| {
            if kernel.has_config { kernel.config[setting].max(1) } else { self.header(field) }
        };
        // For a configured kernel, CLRX notes the exponent in place of the alignment.
        let alignment =
            if kernel.has_config { kernel.config[KernargAlignment] } else { power(KernargAlignment) };
        [
            self.noted(NotedKernargSize, self.header(KernargSize)),
            self.noted(NotedLocalSize, self.header(LocalSize)),
            self.noted(NotedScratchSize, self.header(ScratchSize)),
            self.noted(NotedKernargAlignment, alignment),
            self.noted(NotedWaveSize, power(WaveSize)),
            self.noted(NotedSgprs, count(Sgprs, WaveSgprs)),
            self.noted(NotedVgprs, count(Vgprs, ItemVgprs)),
        ]
    }

    fn names(&self, suffix: &str) -> [Option<Tree>; 2] {
        let name = self.program.names.text(self.kernel.name);
        [text(name), text(&self.kernel.symbol_name).or_else(|| text([name, suffix].concat()))]
    }

    fn yaml(&self) -> Tree {
        let kernel = self.kernel;
        let [name, symbol] = self.names("@kd");
        let attributes = vec![
            ("WorkGroupSizeHint", size(kernel.size_hint)),
            ("ReqdWorkGroupSize", size(kernel.required_size)),
            ("VecTypeHint", text(&kernel.type_hint)),
            ("RuntimeHandle", text(&kernel.runtime_handle)),
        ];
        let keys = [
            "KernargSegmentSize",
            "GroupSegmentFixedSize",
            "PrivateSegmentFixedSize",
            "KernargSegmentAlign",
            "WavefrontSize",
            "NumSGPRs",
            "NumVGPRs",
        ];
        let more = [
            ("NumSpilledSGPRs", kernel.config.get(SpilledSgprs).map(Tree::Number)),
            ("NumSpilledVGPRs", kernel.config.get(SpilledVgprs).map(Tree::Number)),
            ("MaxFlatWorkGroupSize", self.noted(MaxGroupSize, DEFAULT_GROUP_SIZE)),
            ("FixedWorkGroupSize", size(kernel.fixed_size)),
        ];
        Tree::Map(vec![
            ("Name", name),
            ("SymbolName", symbol),
            ("Language", text(&kernel.language)),
            ("LanguageVersion", kernel.language_version.map(numbers)),
            ("Attrs", attributes.iter().any(|(_, value)| value.is_some()).then_some(Tree::Map(attributes))),
            ("Args", filled(kernel.rocm_arguments.iter().map(yaml_argument).collect())),
            ("CodeProps", Some(Tree::Map(keys.into_iter().zip(self.properties()).chain(more).collect()))),
        ])
    }

    fn packed(&self) -> Tree {
        let kernel = self.kernel;
        let [name, symbol] = self.names(".kd");
        let [arguments, local, scratch, alignment, wave, sgprs, vgprs] = self.properties();
        Tree::Map(vec![
            (".args", Some(Tree::List(kernel.rocm_arguments.iter().map(packed_argument).collect()))),
            (".group_segment_fixed_size", local),
            (".kernarg_segment_align", alignment),
            (".kernarg_segment_size", arguments),
            (".language", text(&kernel.language)),
            (".language_version", kernel.language_version.map(numbers)),
            (".max_flat_workgroup_size", self.noted(MaxGroupSize, DEFAULT_GROUP_SIZE)),
            (".name", name),
            (".private_segment_fixed_size", scratch),
            (".reqd_workgroup_size", size(kernel.required_size)),
            (".sgpr_count", sgprs),
            (".sgpr_spill_count", self.noted(SpilledSgprs, 0)),
            (".symbol", symbol),
            (".vec_type_hint", text(&kernel.type_hint)),
            (".vgpr_count", vgprs),
            (".vgpr_spill_count", self.noted(SpilledVgprs, 0)),
            (".wavefront_size", wave),
            (".workgroup_size_hint", size(kernel.size_hint)),
        ])
    }
}

fn yaml_argument(argument: &RocmArgument) -> Tree {
    let word = |word: Option<&Word>| text(word?.yaml);
    let mut entries = vec![
        ("Name", text(&argument.name)),
        ("TypeName", text(&argument.type_name)),
        ("Size", Some(Tree::Number(argument.size))),
        ("Align", Some(Tree::Number(argument.position))),
        ("ValueKind", text(argument.kind.yaml)),
        ("ValueType", text(argument.value_type.yaml)),
        ("PointeeAlign", argument.pointee_alignment.map(Tree::Number)),
        ("AddrSpaceQual", word(argument.space)),
        ("AccQual", word(argument.access)),
        ("ActualAccQual", word(argument.actual_access)),
    ];
    entries.extend(argument.qualifiers.iter().map(|qualifier| (qualifier.yaml, Some(Tree::True))));
    Tree::Map(entries)
}

fn packed_argument(argument: &RocmArgument) -> Tree {
    let word = |word: Option<&Word>| text(word?.packed);
    let mut entries = vec![
        (".access", word(argument.access)),
        (".actual_access", word(argument.actual_access)),
        (".address_space", word(argument.space)),
    ];
    entries.extend(argument.qualifiers.iter().map(|qualifier| (qualifier.packed, Some(Tree::True))));
    entries.sort_by_key(|&(key, _)| key);
    entries.extend([
        (".name", text(&argument.name)),
        (".offset", Some(Tree::Number(argument.position))),
        (".size", Some(Tree::Number(argument.size))),
        (".pointee_align", argument.pointee_alignment.map(Tree::Number)),
        (".type_name", text(&argument.type_name)),
        (".value_kind", text(argument.kind.packed)),
        (".value_type", text(argument.value_type.packed)),
    ]);
    Tree::Map(entries)
}
