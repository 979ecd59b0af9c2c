//! `amd_kernel_code_t`, the header that precedes a kernel's code in version 2.

use gcnls_isa::{Family, Target, Version, Wave};

use super::{
    Bits, Descriptor, ENTRY_OFFSET, KernelField, LaunchValue, PROPERTIES, RSRC1, RSRC2, SGPR_BLOCKS,
    VGPR_BLOCKS, bits,
};

const ENTRY: Bits = bits(ENTRY_OFFSET as u16, 0, 64);
const GRID_COUNTS: Bits = bits(PROPERTIES, 7, 3);
const PRIVATE_SIZE: Bits = bits(60, 0, 32);
const GROUP_SIZE: Bits = bits(64, 0, 32);
const KERNARG_SIZE: Bits = bits(72, 0, 64);

/// Each field's name, the other name that it goes by, and its bits.
#[rustfmt::skip]
const FIELDS: &[(&str, &str, Bits)] = &[
    ("amd_code_version_major", "kernel_code_version_major", bits(0, 0, 32)),
    ("amd_code_version_minor", "kernel_code_version_minor", bits(4, 0, 32)),
    ("amd_machine_kind", "machine_kind", bits(8, 0, 16)),
    ("amd_machine_version_major", "machine_version_major", bits(10, 0, 16)),
    ("amd_machine_version_minor", "machine_version_minor", bits(12, 0, 16)),
    ("amd_machine_version_stepping", "machine_version_stepping", bits(14, 0, 16)),
    ("kernel_code_entry_byte_offset", "", ENTRY),
    ("kernel_code_prefetch_byte_size", "", bits(32, 0, 64)),
    ("granulated_workitem_vgpr_count", "compute_pgm_rsrc1_vgprs", VGPR_BLOCKS),
    ("granulated_wavefront_sgpr_count", "compute_pgm_rsrc1_sgprs", SGPR_BLOCKS),
    ("priority", "compute_pgm_rsrc1_priority", bits(RSRC1, 10, 2)),
    ("float_mode", "compute_pgm_rsrc1_float_mode", bits(RSRC1, 12, 8)),
    ("priv", "compute_pgm_rsrc1_priv", bits(RSRC1, 20, 1)),
    ("enable_dx10_clamp", "compute_pgm_rsrc1_dx10_clamp", bits(RSRC1, 21, 1)),
    ("debug_mode", "compute_pgm_rsrc1_debug_mode", bits(RSRC1, 22, 1)),
    ("enable_ieee_mode", "compute_pgm_rsrc1_ieee_mode", bits(RSRC1, 23, 1)),
    ("enable_wgp_mode", "compute_pgm_rsrc1_wgp_mode", bits(RSRC1, 29, 1)),
    ("enable_mem_ordered", "compute_pgm_rsrc1_mem_ordered", bits(RSRC1, 30, 1)),
    ("enable_fwd_progress", "compute_pgm_rsrc1_fwd_progress", bits(RSRC1, 31, 1)),
    ("enable_sgpr_private_segment_wave_byte_offset", "compute_pgm_rsrc2_scratch_en", bits(RSRC2, 0, 1)),
    ("user_sgpr_count", "compute_pgm_rsrc2_user_sgpr", bits(RSRC2, 1, 5)),
    ("enable_trap_handler", "compute_pgm_rsrc2_trap_handler", bits(RSRC2, 6, 1)),
    ("enable_sgpr_workgroup_id_x", "compute_pgm_rsrc2_tgid_x_en", bits(RSRC2, 7, 1)),
    ("enable_sgpr_workgroup_id_y", "compute_pgm_rsrc2_tgid_y_en", bits(RSRC2, 8, 1)),
    ("enable_sgpr_workgroup_id_z", "compute_pgm_rsrc2_tgid_z_en", bits(RSRC2, 9, 1)),
    ("enable_sgpr_workgroup_info", "compute_pgm_rsrc2_tg_size_en", bits(RSRC2, 10, 1)),
    ("enable_vgpr_workitem_id", "compute_pgm_rsrc2_tidig_comp_cnt", bits(RSRC2, 11, 2)),
    ("enable_exception_msb", "compute_pgm_rsrc2_excp_en_msb", bits(RSRC2, 13, 2)),
    ("granulated_lds_size", "compute_pgm_rsrc2_lds_size", bits(RSRC2, 15, 9)),
    ("enable_exception", "compute_pgm_rsrc2_excp_en", bits(RSRC2, 24, 7)),
    ("enable_sgpr_private_segment_buffer", "", bits(PROPERTIES, 0, 1)),
    ("enable_sgpr_dispatch_ptr", "", bits(PROPERTIES, 1, 1)),
    ("enable_sgpr_queue_ptr", "", bits(PROPERTIES, 2, 1)),
    ("enable_sgpr_kernarg_segment_ptr", "", bits(PROPERTIES, 3, 1)),
    ("enable_sgpr_dispatch_id", "", bits(PROPERTIES, 4, 1)),
    ("enable_sgpr_flat_scratch_init", "", bits(PROPERTIES, 5, 1)),
    ("enable_sgpr_private_segment_size", "", bits(PROPERTIES, 6, 1)),
    ("enable_sgpr_grid_workgroup_count_x", "", bits(PROPERTIES, 7, 1)),
    ("enable_sgpr_grid_workgroup_count_y", "", bits(PROPERTIES, 8, 1)),
    ("enable_sgpr_grid_workgroup_count_z", "", bits(PROPERTIES, 9, 1)),
    ("enable_wavefront_size32", "", bits(PROPERTIES, 10, 1)),
    ("enable_ordered_append_gds", "", bits(PROPERTIES, 16, 1)),
    ("private_element_size", "", bits(PROPERTIES, 17, 2)),
    ("is_ptr64", "", bits(PROPERTIES, 19, 1)),
    ("is_dynamic_callstack", "", bits(PROPERTIES, 20, 1)),
    ("is_debug_enabled", "", bits(PROPERTIES, 21, 1)),
    ("is_xnack_enabled", "", bits(PROPERTIES, 22, 1)),
    ("workitem_private_segment_byte_size", "", PRIVATE_SIZE),
    ("workgroup_group_segment_byte_size", "", GROUP_SIZE),
    ("gds_segment_byte_size", "", bits(68, 0, 32)),
    ("kernarg_segment_byte_size", "", KERNARG_SIZE),
    ("workgroup_fbarrier_count", "", bits(80, 0, 32)),
    ("wavefront_sgpr_count", "", bits(84, 0, 16)),
    ("workitem_vgpr_count", "", bits(86, 0, 16)),
    ("reserved_vgpr_first", "", bits(88, 0, 16)),
    ("reserved_vgpr_count", "", bits(90, 0, 16)),
    ("reserved_sgpr_first", "", bits(92, 0, 16)),
    ("reserved_sgpr_count", "", bits(94, 0, 16)),
    ("debug_wavefront_private_segment_offset_sgpr", "", bits(96, 0, 16)),
    ("debug_private_segment_buffer_sgpr", "", bits(98, 0, 16)),
    ("kernarg_segment_alignment", "", bits(100, 0, 8)),
    ("group_segment_alignment", "", bits(101, 0, 8)),
    ("private_segment_alignment", "", bits(102, 0, 8)),
    ("wavefront_size", "", bits(103, 0, 8)),
    ("call_convention", "", bits(104, 0, 32)),
    ("runtime_loader_kernel_symbol", "", bits(120, 0, 64)),
];

/// The fields that may be negative.
const SIGNED: [&str; 2] = ["kernel_code_entry_byte_offset", "call_convention"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header(pub [u8; Header::SIZE]);

impl Header {
    pub const SIZE: usize = 256;

    /// What a block that states nothing gives.
    pub fn new(target: Target, cumode: bool) -> Self {
        let Version { major, minor, stepping } = target.processor.version;
        let rdna = i64::from(target.family() >= Family::Gfx10);
        let mut header = Self([0; Self::SIZE]);
        for (name, value) in [
            ("amd_code_version_major", 1),
            ("amd_code_version_minor", 2),
            ("amd_machine_kind", 1),
            ("amd_machine_version_major", major.into()),
            ("amd_machine_version_minor", minor.into()),
            ("amd_machine_version_stepping", stepping.into()),
            ("kernel_code_entry_byte_offset", Self::SIZE as i64),
            ("enable_wgp_mode", rdna & i64::from(!cumode)),
            ("enable_mem_ordered", rdna),
            ("enable_wavefront_size32", (target.wave == Wave::W32).into()),
            ("kernarg_segment_alignment", 4),
            ("group_segment_alignment", 4),
            ("private_segment_alignment", 4),
            ("wavefront_size", target.wave.lanes().ilog2().into()),
            ("call_convention", -1),
        ] {
            header.set(Self::find(name).expect("the table has it"), value).expect("defaults fit");
        }
        header
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        FIELDS.iter().flat_map(|&(name, other, _)| [name, other])
    }

    pub(crate) fn find(name: &str) -> Option<usize> {
        FIELDS.iter().position(|&(own, other, _)| own == name || other == name)
    }

    /// Fails with the largest value that the field holds.
    pub fn set(&mut self, field: usize, value: i64) -> Result<(), u64> {
        let (name, _, bits) = FIELDS[field];
        let fits = value as u64 <= bits.max() || SIGNED.contains(&name) && i32::try_from(value).is_ok();
        fits.then(|| bits.write(&mut self.0, value as u64)).ok_or(bits.max())
    }

    /// Every field's name and value, in the order of the indexes that [`Header::set`] takes.
    pub fn fields(&self) -> impl Iterator<Item = (&'static str, i64)> {
        FIELDS.iter().map(|&(name, _, bits)| (name, bits.read(&self.0) as i64))
    }

    /// The descriptor's name for a field that decides which registers are filled at launch.
    pub(crate) fn launch_field(field: usize) -> Option<KernelField> {
        LaunchValue::deciding_fields().find(|known| known.bits() == Some(FIELDS[field].2))
    }

    /// Sets such a field if a header has it, and gives the statement that does the same.
    pub(crate) fn set_launch_field(&mut self, field: KernelField, value: u32) -> Option<String> {
        let &(name, _, bits) = FIELDS.iter().find(|row| field.bits() == Some(row.2))?;
        bits.write(&mut self.0, value.into());
        Some(format!("  {name} = {value}\n"))
    }

    /// The count of user SGPRs that the other fields ask for.
    pub(crate) fn implied_user_sgprs(&self, target: Target) -> u32 {
        self.descriptor(target).implied_user_sgprs() + GRID_COUNTS.read(&self.0).count_ones()
    }

    /// The distance from the header to the kernel's first instruction.
    pub fn entry(&self) -> i64 {
        ENTRY.read(&self.0) as i64
    }

    /// The same facts as later versions state them. A header does not tell numbered SGPRs from reserved ones.
    pub fn descriptor(&self, target: Target) -> Descriptor {
        let mut descriptor = Descriptor::decode(target, &self.0, |_| true);
        let allocated = descriptor[KernelField::NextFreeSgpr] + descriptor.extra_sgprs();
        descriptor[KernelField::NextFreeSgpr] = allocated.min(target.processor.addressable_sgprs());
        for (field, bits) in [
            (KernelField::PrivateSegmentSize, PRIVATE_SIZE),
            (KernelField::GroupSegmentSize, GROUP_SIZE),
            (KernelField::KernargSize, KERNARG_SIZE),
        ] {
            descriptor[field] = bits.read(&self.0) as u32;
        }
        // Other fields lie where a descriptor has these.
        descriptor[KernelField::PreloadLength] = 0;
        descriptor[KernelField::PreloadOffset] = 0;
        descriptor[KernelField::AccumOffset] = 0;
        descriptor
    }
}
