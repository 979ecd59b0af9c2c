//! The closed sets of words in HSAIL, each with its number in BRIG.

/// Numbers with their words.
pub type Vocabulary = &'static [(u8, &'static str)];

pub(crate) fn code_of(vocabulary: Vocabulary, word: &str) -> Option<u8> {
    vocabulary.iter().find(|entry| entry.1 == word).map(|entry| entry.0)
}

pub(crate) fn word_of(vocabulary: Vocabulary, code: u64) -> Option<&'static str> {
    vocabulary.iter().find(|entry| u64::from(entry.0) == code).map(|entry| entry.1)
}

/// An enumeration whose members are written as words.
pub trait Word: Copy + 'static {
    /// What a message calls one.
    const NOUN: &str;
    /// Every member's number and word.
    const VOCABULARY: Vocabulary;

    /// The member with this number in BRIG.
    fn from_code(code: u64) -> Option<Self>;

    /// As a source has it.
    fn word(self) -> &'static str;

    /// The member that is written so.
    fn named(word: &str) -> Option<Self> {
        Self::from_code(code_of(Self::VOCABULARY, word)?.into())
    }
}

macro_rules! words {
    ($($(#[$doc:meta])* $name:ident $noun:literal { $($member:ident = $code:literal $word:literal),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $(#[doc = concat!("`", $word, "`")] $member = $code,)*
        }

        impl Word for $name {
            const NOUN: &str = $noun;
            const VOCABULARY: Vocabulary = &[$(($code, $word)),*];

            fn from_code(code: u64) -> Option<Self> {
                match code {
                    $($code => Some(Self::$member),)*
                    _ => None,
                }
            }

            fn word(self) -> &'static str {
                match self {
                    $(Self::$member => $word,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.write_str(self.word())
            }
        }
    )*};
}

words! {
    /// Base has no `f64`, no `icall`, no subnormals and few roundings.
    Profile "profile" { Base = 0 "$base", Full = 1 "$full" }

    /// Whether a flat address has 32 bits or 64.
    MachineModel "machine model" { Small = 0 "$small", Large = 1 "$large" }

    /// How floating-point instructions round unless they say.
    DefaultRound "default rounding" { Default = 1 "$default", Near = 2 "$near", Zero = 3 "$zero" }

    /// An address space. The last is that of `amd:gcn`, and has no variables.
    Segment "segment" {
        Flat = 1 "flat", Global = 2 "global", Readonly = 3 "readonly", Kernarg = 4 "kernarg",
        Group = 5 "group", Private = 6 "private", Spill = 7 "spill", Arg = 8 "arg", Region = 128 "region",
    }

    /// From where a name can be seen.
    Linkage "linkage" {
        None = 0 "none", Program = 1 "program", Module = 2 "module", Function = 3 "function", Arg = 4 "arg",
    }

    /// How many copies of a variable there are.
    Allocation "allocation" { Program = 1 "program", Agent = 2 "agent", Automatic = 3 "automatic" }

    /// The size of a register: 1, 32, 64 or 128 bits.
    RegisterKind "kind of register" { Control = 0 "$c", Single = 1 "$s", Double = 2 "$d", Quad = 3 "$q" }

    /// A rounding to a float, or to an integer. Those that start with `s` signal an inexact result.
    Round "rounding" {
        Default = 1 "default", Near = 2 "near", Zero = 3 "zero", Up = 4 "up", Down = 5 "down",
        NearI = 6 "neari", ZeroI = 7 "zeroi", UpI = 8 "upi", DownI = 9 "downi",
        NearISat = 10 "neari_sat", ZeroISat = 11 "zeroi_sat", UpISat = 12 "upi_sat", DownISat = 13 "downi_sat",
        SNearI = 14 "sneari", SZeroI = 15 "szeroi", SUpI = 16 "supi", SDownI = 17 "sdowni",
        SNearISat = 18 "sneari_sat", SZeroISat = 19 "szeroi_sat", SUpISat = 20 "supi_sat", SDownISat = 21 "sdowni_sat",
    }

    /// For each source, whether all its elements are used (`p`) or only the lowest (`s`).
    Pack "packing" {
        Pp = 1 "pp", Ps = 2 "ps", Sp = 3 "sp", Ss = 4 "ss", S = 5 "s", P = 6 "p",
        PpSat = 7 "pp_sat", PsSat = 8 "ps_sat", SpSat = 9 "sp_sat", SsSat = 10 "ss_sat",
        SSat = 11 "s_sat", PSat = 12 "p_sat",
    }

    /// The test of `cmp`. With `u` it also holds for a NaN, and with a leading `s` it signals one.
    Compare "comparison" {
        Eq = 0 "eq", Ne = 1 "ne", Lt = 2 "lt", Le = 3 "le", Gt = 4 "gt", Ge = 5 "ge",
        Equ = 6 "equ", Neu = 7 "neu", Ltu = 8 "ltu", Leu = 9 "leu", Gtu = 10 "gtu", Geu = 11 "geu",
        Num = 12 "num", Nan = 13 "nan",
        Seq = 14 "seq", Sne = 15 "sne", Slt = 16 "slt", Sle = 17 "sle", Sgt = 18 "sgt", Sge = 19 "sge",
        Sgeu = 20 "sgeu", Sequ = 21 "sequ", Sneu = 22 "sneu", Sltu = 23 "sltu", Sleu = 24 "sleu",
        Snum = 25 "snum", Snan = 26 "snan", Sgtu = 27 "sgtu",
    }

    /// What an atomic or a signal instruction does.
    Operation "operation" {
        Add = 0 "add", And = 1 "and", Cas = 2 "cas", Exch = 3 "exch", Ld = 4 "ld", Max = 5 "max", Min = 6 "min",
        Or = 7 "or", St = 8 "st", Sub = 9 "sub", WrapDec = 10 "wrapdec", WrapInc = 11 "wrapinc", Xor = 12 "xor",
        WaitEq = 13 "wait_eq", WaitNe = 14 "wait_ne", WaitLt = 15 "wait_lt", WaitGte = 16 "wait_gte",
        WaitTimeoutEq = 17 "waittimeout_eq", WaitTimeoutNe = 18 "waittimeout_ne",
        WaitTimeoutLt = 19 "waittimeout_lt", WaitTimeoutGte = 20 "waittimeout_gte",
    }

    /// How an access is ordered against others.
    MemoryOrder "memory order" {
        Relaxed = 1 "rlx", Acquire = 2 "scacq", Release = 3 "screl", AcquireRelease = 4 "scar",
    }

    /// Among which work-items that order holds.
    MemoryScope "memory scope" { Wave = 2 "wave", WorkGroup = 3 "wg", Agent = 4 "agent", System = 5 "system" }

    /// The dimensions of an image. `a` is an array, and `b` a buffer.
    Geometry "geometry" {
        D1 = 0 "1d", D2 = 1 "2d", D3 = 2 "3d", D1Array = 3 "1da", D2Array = 4 "2da", D1Buffer = 5 "1db",
        D2Depth = 6 "2ddepth", D2ArrayDepth = 7 "2dadepth",
    }

    /// What `queryimage` asks.
    ImageQuery "image property" {
        Width = 0 "width", Height = 1 "height", Depth = 2 "depth", Array = 3 "array",
        ChannelOrder = 4 "channelorder", ChannelType = 5 "channeltype", MipLevels = 6 "nummiplevels",
    }

    /// What `querysampler` asks.
    SamplerQuery "sampler property" { Addressing = 0 "addressing", Coord = 1 "coord", Filter = 2 "filter" }

    /// The channels of an image's element.
    ChannelOrder "channel order" {
        A = 0 "a", R = 1 "r", Rx = 2 "rx", Rg = 3 "rg", Rgx = 4 "rgx", Ra = 5 "ra", Rgb = 6 "rgb", Rgbx = 7 "rgbx",
        Rgba = 8 "rgba", Bgra = 9 "bgra", Argb = 10 "argb", Abgr = 11 "abgr", Srgb = 12 "srgb", Srgbx = 13 "srgbx",
        Srgba = 14 "srgba", Sbgra = 15 "sbgra", Intensity = 16 "intensity", Luminance = 17 "luminance",
        Depth = 18 "depth", DepthStencil = 19 "depth_stencil",
    }

    /// How a channel is stored.
    ChannelType "channel type" {
        SnormInt8 = 0 "snorm_int8", SnormInt16 = 1 "snorm_int16",
        UnormInt8 = 2 "unorm_int8", UnormInt16 = 3 "unorm_int16", UnormInt24 = 4 "unorm_int24",
        UnormShort555 = 5 "unorm_short_555", UnormShort565 = 6 "unorm_short_565", UnormInt101010 = 7 "unorm_int_101010",
        SignedInt8 = 8 "signed_int8", SignedInt16 = 9 "signed_int16", SignedInt32 = 10 "signed_int32",
        UnsignedInt8 = 11 "unsigned_int8", UnsignedInt16 = 12 "unsigned_int16", UnsignedInt32 = 13 "unsigned_int32",
        HalfFloat = 14 "half_float", Float = 15 "float",
    }

    /// What a sampler does with a coordinate outside the image.
    Addressing "addressing mode" {
        Undefined = 0 "undefined", ClampToEdge = 1 "clamp_to_edge", ClampToBorder = 2 "clamp_to_border",
        Repeat = 3 "repeat", MirroredRepeat = 4 "mirrored_repeat",
    }

    /// Whether a sampler's coordinates count elements, or run from 0 to 1.
    Coordinates "kind of coordinates" { Unnormalized = 0 "unnormalized", Normalized = 1 "normalized" }

    /// How a sampler combines neighbouring elements.
    Filter "filter" { Nearest = 0 "nearest", Linear = 1 "linear" }

    /// A promise or a request to the finalizer.
    Control "control directive" {
        EnableBreakExceptions = 1 "enablebreakexceptions", EnableDetectExceptions = 2 "enabledetectexceptions",
        MaxDynamicGroupSize = 3 "maxdynamicgroupsize", MaxFlatGridSize = 4 "maxflatgridsize",
        MaxFlatWorkGroupSize = 5 "maxflatworkgroupsize", RequiredDim = 6 "requireddim",
        RequiredGridSize = 7 "requiredgridsize", RequiredWorkGroupSize = 8 "requiredworkgroupsize",
        RequireNoPartialWorkGroups = 9 "requirenopartialworkgroups",
    }
}

impl Segment {
    /// The size of its addresses.
    pub fn address_bits(self, model: MachineModel) -> u32 {
        let follows_model = matches!(self, Self::Flat | Self::Global | Self::Readonly | Self::Kernarg);
        if follows_model && model == MachineModel::Large { 64 } else { 32 }
    }
}

impl RegisterKind {
    /// The kind that holds a value of this size. Bytes and halves lie in a 32-bit register.
    pub fn holding(bits: u32) -> Self {
        match bits {
            1 => Self::Control,
            ..=32 => Self::Single,
            33..=64 => Self::Double,
            _ => Self::Quad,
        }
    }
}

/// "a, b or c", for a message.
pub(crate) fn alternatives(words: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let mut words: Vec<_> = words.into_iter().map(|word| word.to_string()).collect();
    let last = words.pop().unwrap_or_default();
    if words.is_empty() { last } else { format!("{} or {last}", words.join(", ")) }
}
