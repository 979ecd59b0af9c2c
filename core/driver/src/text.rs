//! Searching a text that has not been assembled.

/// A word in a text, with the rest of its line.
pub(crate) struct Mention<'a> {
    pub before: &'a str,
    pub after: &'a str,
    /// The offset of `after`.
    pub end: usize,
}

impl Mention<'_> {
    pub fn starts_line(&self) -> bool {
        self.before.trim_ascii().is_empty()
    }
}

/// The first mention of `word` on each line. This is for what must be known before the text is assembled.
pub(crate) fn mentions<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = Mention<'a>> {
    let bytes = text.as_bytes();
    let finder = memchr::memmem::Finder::new(word);
    let mut from = 0;
    std::iter::from_fn(move || {
        let at = from + finder.find(&bytes[from..])?;
        let start = memchr::memrchr2(b'\n', b'\r', &bytes[..at]).map_or(0, |end| end + 1);
        let end = at + word.len();
        from = memchr::memchr2(b'\n', b'\r', &bytes[end..]).map_or(text.len(), |length| end + length);
        Some(Mention { before: &text[start..at], after: &text[end..from], end })
    })
}
