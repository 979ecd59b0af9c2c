//! Shares work out to the cores that no analysis in this process is using.
//!
//! Each thread ends with its work. A pool would not survive the `fork` with which Python starts its workers, and one that
//! steals work could come to wait for a shared analysis that it has itself begun.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};
use std::thread;

static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
static BUSY: AtomicUsize = AtomicUsize::new(0);

/// Counts a core as busy until it is dropped.
pub struct Core(());

impl Core {
    /// That of the current thread.
    pub fn own() -> Core {
        BUSY.fetch_add(1, Relaxed);
        Core(())
    }

    fn idle() -> Option<Core> {
        BUSY.fetch_update(Relaxed, Relaxed, |busy| (busy < *CORES).then_some(busy + 1)).ok().map(|_| Core(()))
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        BUSY.fetch_sub(1, Relaxed);
    }
}

/// Maps each item. With `may_share`, a core that is idle, or comes to be, takes some.
pub fn map<T: Sync, R: Send + Sync>(items: &[T], may_share: bool, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    if !may_share {
        return items.iter().map(work).collect();
    }
    let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let untaken = || std::iter::from_fn(|| Some(next.fetch_add(1, Relaxed)).filter(|&at| at < items.len()));
    let run = |at: usize| _ = results[at].set(work(&items[at]));
    thread::scope(|scope| {
        for at in untaken() {
            for core in std::iter::from_fn(Core::idle).take(items.len().saturating_sub(next.load(Relaxed))) {
                // Where a limit on memory or on processes allows no more threads, this one does their work.
                _ = thread::Builder::new().spawn_scoped(scope, move || {
                    untaken().for_each(run);
                    drop(core);
                });
            }
            run(at);
        }
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_keep_the_order_of_their_items() {
        let items: Vec<u32> = (0..1000).collect();
        assert!(super::map(&items, true, |item| 2 * item).into_iter().eq((0..2000).step_by(2)));
    }
}
