//! Binaries of CLRX's formats that are cut short or damaged.

use gcnls_object::{disassemble_clrx, is_from_clrx};

use crate::catalyst::{CONFIGURED, SPELT};
use crate::clrx::{OPENCL, build};
use crate::gallium;

fn binaries() -> [Vec<u8>; 6] {
    [
        format!("DRIVER = 101604\n{CONFIGURED}"),
        SPELT.into(),
        gallium::source(30_800, 110_000, 32),
        gallium::source(40_000, 170_000, 64),
        format!("DRIVER = 180005\n{OPENCL}"),
        format!("DRIVER = 240500\n.64bit\n{OPENCL}"),
    ]
    .map(|source| build(&source))
}

#[test]
fn a_file_that_is_cut_short_is_called_so() {
    for whole in binaries() {
        for size in (24..whole.len()).step_by(61).chain([whole.len() - 1]) {
            let cut = &whole[..size];
            let error = disassemble_clrx(cut, None).err().map(|error| error.to_string());
            assert!(
                is_from_clrx(cut) && error.as_ref().is_some_and(|error| error.contains("cut short")),
                "{size}: {error:?}"
            );
        }
    }
}

#[test]
fn an_inconsistent_file_is_told_what_is_wrong() {
    let [catalyst, _, gallium, _, _, opencl] = binaries();
    for (whole, old, new, expected) in [
        (&catalyst, &b"__OpenCL_idle_kernel\0"[..], &b"__OpenCL_idle_kernal\0"[..], "metadata and no code"),
        (&catalyst, b"ATI CAL", b"ATI LAC", "a note that is not CAL's"),
        (&catalyst, b"_idle_metadata", b"_blur_metadata", "two kernels have the same name"),
        (&catalyst, b"_idle_metadata", b"_i\nle_metadata", "not an identifier"),
        (&gallium, b"spill", b"spilt", "no symbol of its own"),
        (&gallium, b".AMDGPU.config", b".AMDGPU.konfig", "3 or 5 entries"),
        (&opencl, b"_kernel\0", b"_kernal\0", "metadata and no code"),
    ] {
        let mut file = whole.clone();
        let at = file.windows(old.len()).rposition(|window| window == old).unwrap();
        file[at..][..new.len()].copy_from_slice(new);
        let error = disassemble_clrx(&file, None).err().map(|error| error.to_string());
        assert!(error.as_ref().is_some_and(|error| error.contains(expected)), "{expected}: {error:?}");
    }
}

#[test]
fn a_damaged_file_is_refused_or_gives_a_source_that_is_right_or_says_that_it_is_not() {
    let mut random = fastrand::Rng::with_seed(1);
    for whole in binaries() {
        // Runs of zeros, such as a kernel's unused data, would take most of the changes.
        let places: Vec<_> = (0..whole.len() - 4).filter(|&at| whole[at..][..4] != [0; 4]).collect();
        for _ in 0..25 {
            let mut file = whole.clone();
            let at = random.choice(&places).copied().unwrap();
            let any = random.u8(..);
            file[at..][..random.choice([1, 1, 4]).unwrap()].fill(random.choice([0, 0xff, any]).unwrap());
            let Ok(listing) = disassemble_clrx(&file, Some("gfx802".parse().unwrap())) else { continue };
            assert!(listing.source.len() < 50 * file.len());
            assert!(!listing.warnings.is_empty() || build(&listing.source) == file, "{}", listing.source);
        }
    }
}
