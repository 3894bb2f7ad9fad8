//! A thread pool of our own: rayon's global one hangs in a forked child.

use std::num::NonZero;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// A pool that starts on first use, and starts again in a forked child. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Threads {
    requested: Option<NonZero<usize>>,
    started: Arc<Mutex<Option<Started>>>,
}

#[derive(Debug)]
struct Started {
    process: u32,
    pool: Option<Arc<ThreadPool>>,
}

impl Drop for Started {
    fn drop(&mut self) {
        // Dropping a pool wakes its threads, and a forked child has none of them.
        if self.process != std::process::id() {
            std::mem::forget(self.pool.take());
        }
    }
}

impl Threads {
    /// A pool of `count` threads; 0 means one for each core.
    pub fn new(count: usize) -> Self {
        Self { requested: NonZero::new(count), started: Arc::default() }
    }

    /// Runs `job` so that every rayon call inside it uses this pool.
    ///
    /// # Panics
    /// If the operating system refuses to start a thread.
    pub fn run<T: Send>(&self, job: impl FnOnce() -> T + Send) -> T {
        self.pool().install(job)
    }

    fn pool(&self) -> Arc<ThreadPool> {
        let process = std::process::id();
        let mut started = self.started.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pool) = started.as_ref().filter(|s| s.process == process).and_then(|s| s.pool.clone()) {
            return pool;
        }
        let count =
            self.requested.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
        let pool =
            Arc::new(ThreadPoolBuilder::new().num_threads(count).build().expect("cannot start threads"));
        *started = Some(Started { process, pool: Some(pool.clone()) });
        pool
    }
}
