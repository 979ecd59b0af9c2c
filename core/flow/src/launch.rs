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
