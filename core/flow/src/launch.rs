//! What the user has said about the launch of a kernel, which its code does not tell.

/// The settings `workgroup`, `arguments` and `launch-lds`. They hold for every kernel of a program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Launch {
    /// The work-items of a work-group along x, y and z. Each is at least 1, and their product at most 1024.
    pub workgroup: Option<[u32; 3]>,
    /// Kernel arguments, each by its name in the metadata or by its byte offset in decimal. A negative value is in
    /// two's complement.
    pub arguments: Vec<(String, u64)>,
    /// The bytes of LDS that the launch adds to those of the descriptor.
    pub lds: Option<u32>,
}

impl Launch {
    /// The value of the argument at this offset of the argument segment. One that is given by name comes first.
    pub fn argument(&self, name: Option<&str>, offset: u64) -> Option<u64> {
        let by_name = self.arguments.iter().find(|(key, _)| Some(key.as_str()) == name);
        let by_offset = || self.arguments.iter().find(|(key, _)| key.parse() == Ok(offset));
        by_name.or_else(by_offset).map(|&(_, value)| value)
    }
}
