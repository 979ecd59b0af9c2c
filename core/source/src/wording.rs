//! Help in writing messages.

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_WORD: usize = 128;
    if word.len() > LONGEST_WORD {
        return None;
    }
    // One edit changes at most two members of the set of letters, which rules most candidates out cheaply.
    let letters = |text: &str| text.bytes().fold(0u64, |set, byte| set | 1 << ((byte | 0x20) % 96 % 64));
    let lower = word.to_ascii_lowercase();
    let own_letters = letters(word);
    let mut best = None;
    let mut bound = (word.len() / 3).min(3) + 1;
    for candidate in candidates {
        let changed_letters = || (letters(candidate) ^ own_letters).count_ones() as usize;
        if candidate.len().abs_diff(word.len()) < bound && changed_letters().div_ceil(2) < bound {
            let distance = strsim::osa_distance(&lower, &candidate.to_ascii_lowercase());
            if distance < bound && candidate != word {
                best = Some(candidate);
                bound = distance;
            }
        }
    }
    best
}

/// Source text as it appears in a message: short, and free of control characters.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 80;
    let printable = |character: char| if character.is_control() { ' ' } else { character };
    let mut characters = text.chars().map(printable);
    let shown: String = characters.by_ref().take(LONGEST).collect();
    if characters.next().is_some() { shown + "…" } else { shown }
}
