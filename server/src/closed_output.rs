//! Makes writes to a closed standard output fail.
//!
//! Before `main`, Rust opens `/dev/null` in the place of a closed one, and the result of `gcnls ... >&-` would be lost
//! with a status of 0. This runs earlier still, and fills the place with a descriptor that takes no writes.
#![expect(unsafe_code, reason = "safe code cannot run before Rust's runtime")]

#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = fill_if_closed;

extern "C" fn fill_if_closed() {
    // SAFETY: the path is a valid C string, and `dup2` replaces no open descriptor.
    unsafe {
        if libc::fcntl(libc::STDOUT_FILENO, libc::F_GETFD) == -1 {
            libc::dup2(libc::open(c"/dev/null".as_ptr(), libc::O_RDONLY), libc::STDOUT_FILENO);
        }
    }
}
