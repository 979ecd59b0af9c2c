//! The allocator on Linux, and what gcnls does under a limit on memory.
//!
//! A build's arrays grow to a few megabytes at once. mimalloc asks for huge pages for them; with glibc's allocator,
//! faults on 4 KiB pages make a large build take a third longer.
#![expect(unsafe_code, reason = "an allocator and its options have no safe interface")]

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::c_long;
use std::thread::available_parallelism;

use libmimalloc_sys::{mi_option_set_default, mi_option_t};
use mimalloc::MiMalloc;

/// `mi_option_purge_delay` of `mimalloc.h`, which the bindings lack.
const PURGE_DELAY: mi_option_t = 15;
/// How long the server keeps free memory. With the default of 10 ms, each keystroke would fault its arrays in again.
const PURGE_DELAY_MS: c_long = 1000;
/// A command ends soon, and giving memory back just before that only costs time.
const NEVER: c_long = -1;
/// The memory that is set aside for each source that is assembled at the same time, under a limit.
const BYTES_PER_THREAD: usize = 512 << 20;

/// Must run before any thread starts.
pub fn set_up() {
    // SAFETY: the call takes plain numbers, and no other thread has started.
    unsafe { mi_option_set_default(PURGE_DELAY, NEVER) };
    // A thread still calls glibc's allocator as it starts, which would reserve 64 MiB of `ulimit -v` for it.
    #[cfg(target_env = "gnu")]
    // SAFETY: as above.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
}

/// Has free memory go back to the system, for a process that stays. Must run before any thread starts.
pub fn release_when_idle() {
    // SAFETY: the call takes plain numbers, and no other thread has started.
    unsafe { mi_option_set_default(PURGE_DELAY, PURGE_DELAY_MS) };
}

/// How many sources to assemble at once; `None` if memory is not limited.
pub fn affordable_threads() -> Option<usize> {
    Some((memory_limit()? / BYTES_PER_THREAD).clamp(1, available_parallelism().map_or(1, usize::from)))
}

/// The lower of `ulimit -v` and `ulimit -d`, in bytes.
fn memory_limit() -> Option<usize> {
    let limit = |resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: the call writes only to `limit`.
        unsafe { libc::getrlimit(resource, &mut limit) };
        (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)
    };
    [libc::RLIMIT_AS, libc::RLIMIT_DATA].into_iter().filter_map(limit).min()
}

/// mimalloc, but running out of memory is an error with a message, where Rust would abort.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: each method hands its arguments to `MiMalloc` and returns what that gave.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        or_exit(unsafe { MiMalloc.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

#[inline]
fn or_exit(block: *mut u8) -> *mut u8 {
    if block.is_null() { out_of_memory() } else { block }
}

#[cold]
fn out_of_memory() -> ! {
    const MESSAGE: &str = "error: out of memory; if `ulimit -v` or `ulimit -d` limits it, raise that limit\n";
    // SAFETY: the message is valid for its length. Neither call allocates or takes a lock.
    unsafe {
        libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
        libc::_exit(1)
    }
}
