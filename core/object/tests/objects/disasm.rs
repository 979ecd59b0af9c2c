use std::collections::BTreeMap;

use gcnls_object::{
    Disassembly, Format, Image, ReadError, RebundleError, disassemble, disassemble_clrx, rebundle, unbundle,
};
use object::{Object, ObjectSymbol};

use crate::{Elf, LINKED, build, section};

const V2: &str = "\
.hsa_code_object_version 2, 1
.hsa_code_object_isa
.amd_amdgpu_isa \"amdgcn-amd-amdhsa--gfx901\"
.amdgpu_hsa_kernel k
k: .amd_kernel_code_t
    is_ptr64 = 1
    call_convention = -2
.end_amd_kernel_code_t
    s_endpgm
.amd_amdgpu_hsa_metadata
Version: [1, 0]
Printf: [ \"a;b\", 12 ]
.end_amd_amdgpu_hsa_metadata";

fn listing(file: &[u8]) -> Result<Disassembly, ReadError> {
    Image::read(file, None).map(disassemble)
}

/// The listing of `file`, once it is known to build what `source` builds.
#[track_caller]
fn rebuilt(file: &[u8], source: &str) -> String {
    let listing = listing(file).unwrap().source;
    let before = build(source, Format::Co);
    let after = build(&listing, Format::Co);
    let before = Elf::parse(&*before).unwrap();
    let after = Elf::parse(&*after).unwrap();
    for name in [".note", ".text", ".rodata", ".data", ".bss", ".got"] {
        assert_eq!(section(&before, name), section(&after, name), "{name} of\n{listing}");
    }
    listing
}

#[test]
fn linked_and_relocatable_objects_build_again() {
    for format in [Format::Co, Format::Obj] {
        let listing = rebuilt(&build(LINKED, format), LINKED);
        for line in [
            ".amdhsa_kernel kernel",
            "outside@gotpcrel32@hi+12",
            "s_cbranch_scc1 cold",
            ".quad outside+4",
            ".amdgpu_metadata",
        ] {
            assert!(listing.contains(line), "no `{line}` in\n{listing}");
        }
    }
}

/// The size of each global symbol, in the order of their names.
fn sizes(file: &[u8]) -> Vec<u64> {
    let file = Elf::parse(file).unwrap();
    let sizes = file.dynamic_symbols().map(|symbol| (symbol.name().unwrap(), symbol.size()));
    BTreeMap::from_iter(sizes).into_values().collect()
}

#[test]
fn a_size_follows_an_edit_of_the_listing() {
    let source = ".globl a, b, c, d\na: s_setprio 1\ns_endpgm\n.size a, 8\nb: s_mov_b32 s0, 0x1234\n.size b, 6\n\
                  .rodata\nc: .long 1, 2\n.size c, 4\nd: .long 3\n.size d, 400";
    let listing = rebuilt(&build(source, Format::Co), source);
    assert_eq!(sizes(&build(&listing, Format::Co)), [8, 6, 4, 400]);
    let edited = listing.replace("s_endpgm", "s_nop 0\ns_endpgm").replace("c:", "c: .long 0");
    assert_eq!(sizes(&build(&edited, Format::Co)), [12, 6, 8, 400], "{edited}");
}

#[test]
fn a_size_follows_an_edit_of_a_listing_for_clrx() {
    let source = ".gpu Fiji\n.rocm\n.newbinfmt\n.globaldata\n.global a\na: .int 1, 2\n.size a, 4\n.gotsym a\n\
                  .kernel k\n.config\n.dims x\n.text\nk: .skip 256\ns_endpgm\n";
    let listing = disassemble_clrx(&crate::clrx::build(source), None).unwrap().source;
    let first_size = |source: &str| sizes(&crate::clrx::build(source))[0];
    assert_eq!([first_size(&listing), first_size(&listing.replace("\na:", "\na: .int 0"))], [4, 8]);
}

#[test]
fn version_2_builds_again() {
    let listing = rebuilt(&build(V2, Format::Co), V2);
    assert!(listing.contains("is_ptr64 = 1") && !listing.contains(".section .note"), "{listing}");
}

#[test]
fn what_no_directive_spells_stays_data() {
    let source = ".p2align 8\nk: s_branch 1\ns_mov_b32 s0, 0x1234\n.long -1\n.byte 1\n.rodata\n\
                  k.kd: .zero 16\n.quad k + 16 - .\n.fill 10, 4, -1\n\
                  .section .note,\"a\",@note\n.p2align 2\n.long 7, 1, 32\n.ascii \"AMDGPU\\0\\0\\1\\0\\0\\0\"";
    let listing = rebuilt(&build(source, Format::Co), source);
    assert!(listing.contains(", . + 4") && listing.contains("No `.amdhsa_kernel` block"), "{listing}");
}

#[test]
fn an_address_that_goes_through_a_register_gets_a_label() {
    let source = "s_getpc_b64 s[0:1]\ns_add_i32 s2, far, 4\ns_add_u32 s0, s0, s2\ns_addc_u32 s1, s1, 0\n\
                  s_setpc_b64 s[0:1]\nfar: s_endpgm";
    assert!(rebuilt(&build(source, Format::Co), source).contains("s_add_i32 s2, far@rel32@lo, 4"));
}

#[test]
fn an_address_without_a_label_gets_a_warning() {
    let file = build("s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, s2\ns_addc_u32 s1, s1, 0", Format::Co);
    assert_eq!(listing(&file).unwrap().warnings.len(), 1);
}

#[test]
fn names_cannot_become_directives() {
    let source = ".globl aaaaaaaaaaaa\naaaaaaaaaaaa: s_branch aaaaaaaaaaaa";
    let mut file = build(source, Format::Co);
    while let Some(at) = file.windows(12).position(|name| name == b"aaaaaaaaaaaa") {
        file[at..at + 12].copy_from_slice(b"\"\\\n.byte 1 ;");
    }
    let Disassembly { source, warnings } = listing(&file).unwrap();
    let again = build(&source, Format::Co);
    assert_eq!(section(&Elf::parse(&*again).unwrap(), ".text").1, [0xff, 0xff, 0x82, 0xbf]);
    assert!(warnings[0].contains("changes in a rebuild"));
}

fn bundle(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut offset = 32 + members.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();
    let mut bundle = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &members.len().to_le_bytes()].concat();
    for (id, bytes) in members {
        bundle.extend([offset, bytes.len(), id.len()].map(usize::to_le_bytes).as_flattened());
        bundle.extend(id.as_bytes());
        offset += bytes.len();
    }
    members.iter().fold(bundle, |bundle, (_, bytes)| [&bundle, *bytes].concat())
}

/// Two bundles, as a linker joins them; the second is compressed.
fn bundles() -> Vec<u8> {
    let first =
        bundle(&[("host-x86_64-unknown-linux", b""), ("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-", b"one")]);
    let second = bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx1030", b"two")]);
    let packed = miniz_oxide::deflate::compress_to_vec_zlib(&second, 6);
    let sizes = [24 + packed.len() as u32, second.len() as u32].map(u32::to_le_bytes);
    [&first[..], &[0; 9], b"CCOB\x02\0\0\0", sizes.as_flattened(), &[0; 8], &packed].concat()
}

#[test]
fn bundles_give_their_code_objects() {
    let file = bundles();
    let members = unbundle(&file).unwrap().unwrap();
    assert_eq!(members.iter().map(|member| &*member.bytes).collect::<Vec<_>>(), [b"one", b"two"]);
    let suits = |target: &str| members[0].suits(target.parse().unwrap());
    assert_eq!([suits("gfx90a"), suits("gfx90a:xnack+"), suits("gfx908")], [true, false, false]);
}

#[test]
fn a_member_of_any_size_replaces_another() {
    for (index, size) in [(0, 1), (0, 5000), (1, 1), (1, 5000)] {
        let mut expected = [b"one".to_vec(), b"two".to_vec()];
        expected[index] = vec![7; size];
        let file = rebundle(&bundles(), index, &expected[index]).unwrap();
        let members = unbundle(&file).unwrap().unwrap();
        assert_eq!(Vec::from_iter(members.iter().map(|member| &*member.bytes)), expected);
    }
    assert!(matches!(rebundle(&bundles(), 2, b"x"), Err(RebundleError::Absent(2))));
}

#[test]
fn damaged_files_are_refused_or_give_a_listing_of_bounded_size() {
    let mut random = fastrand::Rng::with_seed(1);
    for whole in [build(LINKED, Format::Co), build(LINKED, Format::Obj), build(V2, Format::Co), bundles()] {
        for _ in 0..500 {
            let mut file = whole.clone();
            for _ in 0..3 {
                let at = random.usize(..file.len() - 8);
                let any = random.u8(..);
                file[at..][..random.choice([1, 1, 8]).unwrap()].fill(random.choice([0, 0xff, any]).unwrap());
            }
            let unbundled = unbundle(&file).ok().flatten().map_or(0, |members| members.len());
            assert!(
                unbundled <= 2 && listing(&file).map_or(0, |listing| listing.source.len()) < 50 * file.len()
            );
        }
        let cut = &whole[..whole.len() - 1];
        assert!(listing(cut).is_err() && !matches!(unbundle(cut), Ok(Some(_))));
    }
}

#[test]
fn code_of_llvm_24_comes_back_as_instructions() {
    let source = ".amdgcn_target \"amdgpu12.01-amd-amdhsa--gfx1201\"\n\
                  v_mov_b16_e32 v1.h, v2.l\nv_mul_lo_u32 v3, s3, v1\ns_endpgm";
    let binary = build(source, Format::Co);
    let text = disassemble(Image::read(&binary, None).unwrap()).source;
    assert!(source.lines().all(|line| text.contains(line)), "{text}");
    assert_eq!(build(&text, Format::Co), binary);
}

#[test]
fn the_addresses_of_gfx1250_get_their_labels() {
    let source = include_str!("gfx1250.s");
    for format in [Format::Co, Format::Obj] {
        let file = build(source, format);
        let text = rebuilt(&file, source);
        for part in [
            "table@rel64+4",
            "outside@gotpcrel+4",
            "s_add_pc_i64 .L",
            "s_add_pc_i64 4",
            "named_barrier_count 2",
        ] {
            assert!(text.contains(part), "`{part}` is not in\n{text}");
        }
        assert_eq!(listing(&file).unwrap().warnings, [""; 0]);
    }
}

#[test]
fn a_selection_that_gfx1250_ignores_is_spare() {
    let source = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx1250\"\n.long 0xcc284096, 0x18002996";
    let text = rebuilt(&build(source, Format::Co), source);
    assert!(
        text.contains("v_pk_mul_f32 v[150:151], v[150:151], s[20:21] op_sel_hi:[1,0] spare:[60]"),
        "{text}"
    );
}

#[test]
fn the_flags_of_gfx1250_follow_the_triple_and_come_back() {
    for (architecture, flags) in [("amdgcn", 0x549_u32), ("amdgpu12.50", 0x449)] {
        let source = format!(".amdgcn_target \"{architecture}-amd-amdhsa--gfx1250\"\ns_endpgm");
        let file = build(&source, Format::Co);
        assert_eq!(file[48..52], flags.to_le_bytes());
        assert!(listing(&file).unwrap().source.contains(architecture));
    }
}
