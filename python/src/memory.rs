//! The allocator on Linux, as in the binary. It serves only this library: Python keeps its own.
#![expect(unsafe_code, reason = "the allocator's options have no safe interface")]

use libmimalloc_sys::{mi_option_set_default, mi_option_t};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Keeps free memory for a second. With the default of 10 ms, most calls would fault their arrays in again.
pub fn keep_between_calls() {
    /// `mi_option_purge_delay` of `mimalloc.h`, which the bindings lack.
    const PURGE_DELAY: mi_option_t = 15;
    // SAFETY: the call takes plain numbers, and no thread is in this library while Python imports it.
    unsafe { mi_option_set_default(PURGE_DELAY, 1000) };
}
