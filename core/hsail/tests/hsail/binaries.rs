//! Damaged input gets an error, and never a panic or a wrong result.

use fastrand::Rng;
use gcnls_hsail::{Container, Module, Source, disassemble};

use crate::{EXAMPLE, TOUR, build};

#[test]
fn a_damaged_module_is_told_what_is_wrong() {
    let brig = build(EXAMPLE);
    let code = brig.windows(8).position(|bytes| bytes == b"hsa_code").unwrap() - 16;
    let instruction = brig.windows(6).position(|bytes| bytes == [12, 0, 2, 0x20, 9, 0]).unwrap();
    for (at, byte, expected) in [
        (8, 2, "BRIG 2.0 is not supported"),
        (92, 2, "has 2 sections"),
        (code + 3, 1, "section 1, at"),
        (code + 16, b'x', "is `xsa_code`, and must be `hsa_code`"),
        (code + 32, 6, "must be a positive multiple of 4"),
        (code + 36, 0x21, "hsa_data at 0x21: an offset points here, where no entry starts"),
        (instruction + 5, 0x90, "a vendor's extension that is not supported"),
        (instruction + 6, 3, "types or modifiers that `fma` cannot have"),
        (instruction + 6, 11, "not valid HSAIL 1.0: this is `$s0`, and must be a `$d` register"),
    ] {
        let mut damaged = brig.clone();
        damaged[at] = byte;
        let message = disassemble(&damaged).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert!(disassemble(&brig[..500]).unwrap_err().to_string().contains("truncated: it has 500 of its"));
    assert!((0..brig.len()).all(|length| disassemble(&brig[..length]).is_err()));
}

#[test]
fn a_second_module_is_not_dropped_in_silence() {
    let second = build(TOUR);
    let differences = disassemble(&[build(EXAMPLE), second.clone()].concat()).unwrap().differences;
    assert!(differences[0].starts_with(&format!("{} bytes follow the module", second.len())));
}

#[test]
fn a_module_with_changed_bytes_is_refused_or_keeps_its_meaning() {
    let (brig, mut random) = (build(TOUR), Rng::with_seed(1));
    let mut accepted = 0;
    for _ in 0..600 {
        let mut changed = brig.clone();
        let at = random.usize(..brig.len());
        changed[at] = if random.bool() { random.u8(..) } else { changed[at].wrapping_add(4) };
        if let Ok(disassembly) = disassemble(&changed) {
            let rebuilt = build(&disassembly.text);
            assert_eq!(Module::read(&rebuilt), Module::read(&changed));
            assert_eq!(rebuilt == changed, disassembly.differences.is_empty());
            accepted += 1;
        }
    }
    assert!((20..400).contains(&accepted), "{accepted}");
}

#[test]
fn a_source_with_changed_words_has_errors_or_survives_disassembly() {
    let words: Vec<_> = TOUR.split_inclusive(|character: char| !character.is_ascii_alphanumeric()).collect();
    let mut random = Rng::with_seed(1);
    for _ in 0..600 {
        let mut changed = words.clone();
        for _ in 0..random.usize(1..4) {
            changed[random.usize(..words.len())] =
                ["", "é", words[random.usize(..words.len())]][random.usize(..3)];
        }
        let text = changed.concat();
        let source = Source::new(&text);
        assert!(
            source.diagnostics.iter().all(|diagnostic| text.get(diagnostic.span.range()).is_some()),
            "{text}"
        );
        source.entry_at(random.u32(..text.len() as u32));
        if let Some(brig) = source.build(Container::Brig) {
            assert_eq!(build(&disassemble(&brig).expect(&text).text), brig, "{text}");
        }
    }
}
