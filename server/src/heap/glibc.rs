//! Sets glibc's allocator up for a program whose arrays grow at once to a few megabytes.
//!
//! Left alone, it maps each such array afresh, and the faults on its 4 KiB pages take a quarter of a build's time.
#![expect(unsafe_code, reason = "no safe library offers these calls")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_int;
use std::hint::black_box;
use std::thread::available_parallelism;

const HUGE_PAGE: usize = 2 << 20;
/// How much of the heap gets huge pages, and is kept when it is free. Address space costs nothing until it is used.
const RESERVE: usize = 256 << 20;
/// Larger blocks are mapped on their own, so that they can grow without a copy. glibc takes no greater figure.
const LARGEST_BLOCK: usize = 32 << 20;
/// The memory that is set aside for each source that is assembled at the same time, under a limit.
const SHARE_OF_A_THREAD: usize = 512 << 20;

/// Must run before any thread starts.
pub fn set_up() {
    match memory_limit() {
        None => use_huge_pages(),
        // A limit counts address space that is only reserved: ours, and the 64 MiB of each thread's own heap.
        Some(_) => share_among_threads(),
    }
}

/// How many sources to assemble at once; `None` if memory is not limited.
pub fn affordable_threads() -> Option<usize> {
    Some((memory_limit()? / SHARE_OF_A_THREAD).clamp(1, available_parallelism().map_or(1, usize::from)))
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

/// Where the system has no huge pages, the heap only grows in fewer steps.
fn use_huge_pages() {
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

fn set(setting: c_int, value: usize) {
    // SAFETY: `mallopt` takes plain numbers, and no other thread has started.
    unsafe { libc::mallopt(setting, value as c_int) };
}

/// The system's allocator, but running out of memory is an error with a message, where Rust would abort.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: each method hands its arguments to `System` and returns what that gave.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn granted(block: *mut u8) -> *mut u8 {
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
