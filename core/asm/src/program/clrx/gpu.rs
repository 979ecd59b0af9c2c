//! CLRX's names for GPUs and architectures.

use self::Architecture::*;
use gcnls_isa::{Family, Processor};

/// Numbered as `.get_arch` gives them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Architecture {
    Gcn10,
    Gcn11,
    Gcn12,
    Vega,
    Vega20,
    Navi,
    NaviDl,
}

/// The names of each, and the GPU that it stands for.
const ARCHITECTURES: [(Architecture, [&str; 3], &str); 7] = [
    (Gcn10, ["GCN1.0", "GFX6", "SI"], "CapeVerde"),
    (Gcn11, ["GCN1.1", "GFX7", "CI"], "Bonaire"),
    (Gcn12, ["GCN1.2", "GFX8", "VI"], "Iceland"),
    (Vega, ["GCN1.4", "GFX9", "Vega"], "GFX900"),
    (Vega20, ["GCN1.4.1", "GFX906", "Vega20"], "GFX906"),
    (Navi, ["GCN1.5", "GFX10", "Navi"], "GFX1000"),
    (NaviDl, ["GCN1.5.1", "GFX1011", "NaviDL"], "GFX1011"),
];

impl Architecture {
    pub fn find(name: &str) -> Option<Self> {
        let is_named = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        ARCHITECTURES.iter().find(|row| is_named(&row.1)).map(|row| row.0)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        ARCHITECTURES.iter().flat_map(|row| row.1)
    }

    pub fn first_gpu(self) -> Gpu {
        Gpu::find(ARCHITECTURES[self as usize].2).expect("the table names a GPU")
    }

    /// The bytes of LDS in one unit of the second resource word.
    pub(crate) fn lds_granule(self) -> u64 {
        if self == Gcn10 { 256 } else { 512 }
    }

    /// The bytes of LDS that a second resource word asks for.
    pub fn lds_in(self, word: u64) -> u64 {
        (word >> 15 & 0x1ff) * self.lds_granule()
    }

    /// The most SGPRs that a kernel's configuration may state.
    pub fn most_sgprs(self) -> u64 {
        match self {
            Gcn12 => 102,
            Navi | NaviDl => 106,
            _ => 104,
        }
    }
}

/// One of CLRX's GPUs, numbered as `.get_gpu` gives them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Gpu(u8);

struct Row {
    /// With blanks between them; the first is printed.
    names: &'static str,
    processor: &'static str,
    architecture: Architecture,
    /// The digits of its version in a ROCm note, in a kernel's header and in an AMD OpenCL 2.0 note.
    versions: [u16; 3],
}

const fn row(
    names: &'static str,
    processor: &'static str,
    architecture: Architecture,
    versions: [u16; 3],
) -> Row {
    Row { names, processor, architecture, versions }
}

const GPUS: [Row; 33] = [
    row("CapeVerde", "gfx601", Gcn10, [0; 3]),
    row("Pitcairn", "gfx601", Gcn10, [0; 3]),
    row("Tahiti", "gfx600", Gcn10, [0; 3]),
    row("Oland", "gfx602", Gcn10, [0; 3]),
    row("Bonaire", "gfx704", Gcn11, [700; 3]),
    row("Spectre GFX700", "gfx700", Gcn11, [700; 3]),
    row("Spooky", "gfx700", Gcn11, [700; 3]),
    row("Kalindi", "gfx703", Gcn11, [700; 3]),
    row("Hainan", "gfx602", Gcn10, [0; 3]),
    row("Hawaii GFX701", "gfx701", Gcn11, [701; 3]),
    row("Iceland Topaz", "gfx802", Gcn12, [800; 3]),
    row("Tonga GFX802", "gfx802", Gcn12, [802, 800, 800]),
    row("Mullins", "gfx703", Gcn11, [700; 3]),
    row("Fiji GFX803", "gfx803", Gcn12, [803, 803, 804]),
    row("Carrizo GFX801", "gfx801", Gcn12, [801; 3]),
    row("Dummy", "gfx801", Gcn12, [801; 3]),
    row("Goose", "gfx803", Gcn12, [803, 804, 804]),
    row("Horse", "gfx803", Gcn12, [803, 804, 804]),
    row("Stoney", "gfx810", Gcn12, [810, 801, 810]),
    row("Ellesmere Polaris10 Polaris20", "gfx803", Gcn12, [803, 804, 804]),
    row("Baffin Polaris11 Polaris21", "gfx803", Gcn12, [803, 804, 804]),
    row("GFX804 Polaris12 Polaris22", "gfx803", Gcn12, [804; 3]),
    row("GFX900 Vega10", "gfx900", Vega, [900; 3]),
    row("GFX901", "gfx900", Vega, [901; 3]),
    row("GFX902 Vega11", "gfx902", Vega, [902; 3]),
    row("GFX903 Raven", "gfx902", Vega, [903; 3]),
    row("GFX904 Vega12", "gfx904", Vega, [904; 3]),
    row("GFX905", "gfx904", Vega, [905; 3]),
    row("GFX906 Vega20", "gfx906", Vega20, [906; 3]),
    row("GFX907", "gfx906", Vega20, [907; 3]),
    row("GFX1000", "gfx1010", Navi, [1000; 3]),
    row("GFX1010 Navi10", "gfx1010", Navi, [1010; 3]),
    row("GFX1011", "gfx1011", NaviDl, [1011; 3]),
];

impl Gpu {
    pub fn all() -> impl Iterator<Item = Gpu> {
        (0..GPUS.len() as u8).map(Gpu)
    }

    pub fn find(name: &str) -> Option<Gpu> {
        Gpu::all().find(|gpu| gpu.row().names.split(' ').any(|known| known.eq_ignore_ascii_case(name)))
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        GPUS.iter().flat_map(|row| row.names.split(' '))
    }

    /// The GPU that LLVM calls `processor`, if CLRX knows it.
    pub fn of(processor: &Processor) -> Option<Gpu> {
        Gpu::find(processor.name).or_else(|| Gpu::all().find(|gpu| gpu.row().processor == processor.name))
    }

    fn row(self) -> &'static Row {
        &GPUS[usize::from(self.0)]
    }

    pub fn number(self) -> u8 {
        self.0
    }

    pub fn name(self) -> &'static str {
        self.row().names.split(' ').next().unwrap_or_default()
    }

    pub fn processor(self) -> &'static Processor {
        Processor::find(self.row().processor).expect("the table names a processor")
    }

    pub fn architecture(self) -> Architecture {
        self.row().architecture
    }

    pub fn family(self) -> Family {
        self.processor().family
    }

    fn version(self, column: usize) -> [u32; 3] {
        let digits = u32::from(self.row().versions[column]);
        [digits / 100, digits / 10 % 10, digits % 10]
    }

    pub fn rocm_version(self) -> [u32; 3] {
        self.version(0)
    }

    pub fn header_version(self) -> [u32; 3] {
        self.version(1)
    }

    pub fn opencl_version(self) -> [u32; 3] {
        self.version(2)
    }
}
