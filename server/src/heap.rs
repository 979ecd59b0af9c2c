//! Sets glibc's allocator up for a program whose arrays grow at once to a few megabytes.
//!
//! Left alone, it maps each such array afresh, and the faults on its 4 KiB pages take a quarter of a build's time.

use std::ffi::c_int;
use std::hint::black_box;

const HUGE_PAGE: usize = 2 << 20;
/// How much of the heap gets huge pages, and is kept when it is free. Address space costs nothing until it is used.
const RESERVE: usize = 256 << 20;
/// Larger blocks are mapped on their own, so that they can grow without a copy. glibc takes no greater figure.
const LARGEST_BLOCK: usize = 32 << 20;

/// Must run before any thread starts. Where the system has no huge pages, the heap only grows in fewer steps.
#[expect(unsafe_code, reason = "no safe library offers this call")]
pub fn use_huge_pages() {
    set(libc::M_MMAP_THRESHOLD, LARGEST_BLOCK);
    set(libc::M_TOP_PAD, RESERVE);
    set(libc::M_TRIM_THRESHOLD, RESERVE);
    // This makes the heap grow by the reserve, and shows where its free part starts.
    let probe = black_box(Vec::<u8>::with_capacity(HUGE_PAGE / 8));
    let (start, gap) = (probe.as_ptr(), probe.as_ptr().align_offset(HUGE_PAGE));
    // SAFETY: this advice changes no contents, and is refused for memory that is not mapped.
    unsafe {
        libc::madvise(start.wrapping_add(gap).cast_mut().cast(), RESERVE - HUGE_PAGE, libc::MADV_HUGEPAGE)
    };
    drop(probe);
    // What lies before the first huge page is set aside for good, untouched.
    black_box(Vec::<u8>::with_capacity(gap)).leak();
}

/// Gives threads the same huge pages, in place of heaps of their own. Many busy threads would wait for each other.
pub fn share_among_threads() {
    set(libc::M_ARENA_MAX, 1);
}

#[expect(unsafe_code, reason = "no safe library offers this call")]
fn set(setting: c_int, value: usize) {
    // SAFETY: `mallopt` takes plain numbers, and no other thread has started.
    unsafe { libc::mallopt(setting, value as c_int) };
}
