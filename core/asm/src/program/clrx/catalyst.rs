//! What only a kernel of `.amd` has: its user data, its CAL notes and the slots of its arguments.

use super::{ClArgument, ClType};
use crate::program::SectionId;

/// What the driver can put in user SGPRs, in the order of their numbers.
pub const DATA_CLASSES: [&str; 33] = [
    "imm_resource",
    "imm_sampler",
    "imm_const_buffer",
    "imm_vertex_buffer",
    "imm_uav",
    "imm_alu_float_const",
    "imm_alu_bool32_const",
    "imm_gds_counter_range",
    "imm_gds_memory_range",
    "imm_gws_base",
    "imm_work_item_range",
    "imm_work_group_range",
    "imm_dispatch_id",
    "imm_scratch_buffer",
    "imm_heap_buffer",
    "imm_kernel_arg",
    "sub_ptr_fetch_shader",
    "ptr_resource_table",
    "ptr_internal_resource_table",
    "ptr_sampler_table",
    "ptr_const_buffer_table",
    "ptr_vertex_buffer_table",
    "ptr_so_buffer_table",
    "ptr_uav_table",
    "ptr_internal_global_table",
    "ptr_extended_user_data",
    "ptr_indirect_resource",
    "ptr_indirect_internal_resource",
    "ptr_indirect_uav",
    "imm_context_base",
    "imm_lds_esgs_size",
    "imm_global_offset",
    "imm_generic_user_data",
];

/// A run of user SGPRs, and what the driver puts there.
#[derive(Clone, Copy, Debug)]
pub struct UserData {
    /// An index into [`DATA_CLASSES`].
    pub class: u32,
    /// Which one of its class.
    pub slot: u32,
    pub first: u32,
    pub count: u32,
}

impl UserData {
    /// The most that a kernel can have.
    pub const MOST: usize = 16;
}

/// How source gives the contents of a CAL note, beside plain data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NoteForm {
    Data,
    /// A word may follow the note's directive.
    Word,
    /// The directives that add an entry, with blanks between them, and the words of an entry.
    Entries(&'static str, usize),
}

macro_rules! cal_notes {
    ($($name:ident = $number:literal $directive:literal $form:expr,)*) => {
        /// The types of note through which the driver learns how to run a kernel.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum CalNote {
            $($name = $number,)*
        }

        const CAL_NOTES: &[(CalNote, &str, NoteForm)] = {
            use NoteForm::*;
            &[$((CalNote::$name, $directive, $form),)*]
        };
    };
}

cal_notes! {
    ProgInfo = 1 ".proginfo" Entries(".entry", 2),
    Inputs = 2 ".inputs" Data,
    Outputs = 3 ".outputs" Data,
    CondOut = 4 ".condout" Word,
    FloatConstants = 5 ".floatconsts" Entries(".segment", 2),
    IntegerConstants = 6 ".intconsts" Entries(".segment", 2),
    BooleanConstants = 7 ".boolconsts" Entries(".segment", 2),
    EarlyExit = 8 ".earlyexit" Word,
    GlobalBuffers = 9 ".globalbuffers" Data,
    ConstantBuffers = 10 ".constantbuffers" Entries(".cbmask .cbid", 2),
    InputSamplers = 11 ".inputsamplers" Entries(".sampler", 2),
    PersistentBuffers = 12 ".persistentbuffers" Data,
    ScratchBuffers = 13 ".scratchbuffers" Data,
    SubConstantBuffers = 14 ".subconstantbuffers" Data,
    UavMailboxSize = 15 ".uavmailboxsize" Word,
    Uavs = 16 ".uav" Entries(".entry", 4),
    UavMask = 17 ".uavopmask" Word,
}

impl CalNote {
    pub(crate) fn all() -> impl Iterator<Item = CalNote> {
        CAL_NOTES.iter().map(|row| row.0)
    }

    pub fn of_type(number: u32) -> Option<CalNote> {
        Self::all().find(|&note| note as u32 == number)
    }

    pub fn directive(self) -> &'static str {
        CAL_NOTES[self as usize - 1].1
    }

    pub fn form(self) -> NoteForm {
        CAL_NOTES[self as usize - 1].2
    }
}

/// The keys of the entries in a [`CalNote::ProgInfo`].
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum ProgInfo {
    Rsrc2 = 0x2e13,
    /// One key for each axis.
    GroupSize = 0x8000_001c,
    WaveSize = 0x8000_0078,
    MostLds = 0x8000_0081,
    Lds = 0x8000_0082,
    UserDataCount = 0x8000_1000,
    /// Four keys for each [`UserData`].
    UserData = 0x8000_1001,
    Vgprs = 0x8000_1041,
    Sgprs = 0x8000_1042,
    FloatMode = 0x8000_1043,
    IeeeMode = 0x8000_1044,
    ScratchWords = 0x8000_1045,
    /// A bit for each UAV in use, under 32 keys.
    UavMask = 0x8000_1843,
    MostSgprs = 0x8000_1863,
    MostVgprs = 0x8000_1864,
}

impl ProgInfo {
    /// The value of the entry that is `index` keys after this one, in the contents of a note.
    pub fn find(self, index: u32, note: &[u8]) -> Option<u32> {
        let (words, _) = note.as_chunks();
        let (entries, _) = words.as_chunks();
        let is_wanted = |[key, _]: &&[[u8; 4]; 2]| u32::from_le_bytes(*key) == self as u32 + index;
        entries.iter().find(is_wanted).map(|&[_, value]| u32::from_le_bytes(value))
    }
}

#[derive(Clone, Debug, Default)]
pub struct CatalystKernel {
    pub user_data: Vec<UserData>,
    /// The notes that the source spells out, each with its type.
    pub notes: Vec<(u32, SectionId)>,
}

impl CatalystKernel {
    /// The first of the SGPRs that hold the descriptor of constant buffer 1, in which the arguments lie.
    pub fn argument_buffer(&self) -> Option<u32> {
        let describes_it = |data: &&UserData| {
            (DATA_CLASSES[data.class as usize], data.slot, data.count) == ("imm_const_buffer", 1, 4)
        };
        self.user_data.iter().find(describes_it).map(|data| data.first)
    }
}

impl ClType {
    /// The size of an element, and how many a value has room for in `.amd`.
    pub fn padded_elements(self) -> (u64, u64) {
        match self {
            ClType::Signed(size, count) | ClType::Unsigned(size, count) | ClType::Float(size, count) => {
                (size.into(), count.next_power_of_two().into())
            }
            _ => (1, 1),
        }
    }
}

impl ClArgument {
    /// In `.amd`, arguments start at multiples of 16 bytes, and an element of a vector takes at least 4.
    pub fn slot_size(&self) -> u64 {
        let (size, count) = self.kind.padded_elements();
        match self.kind {
            _ if self.space.is_some() => 16,
            ClType::Structure(size) => u64::from(size).next_multiple_of(16),
            ClType::Image => 32,
            _ => (size.max(4) * count).next_multiple_of(16),
        }
    }
}
