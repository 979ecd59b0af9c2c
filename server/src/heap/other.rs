//! Allocators other than glibc's are left as they are.

pub fn set_up() {}

pub fn share_among_threads() {}

pub fn affordable_threads() -> Option<usize> {
    None
}
