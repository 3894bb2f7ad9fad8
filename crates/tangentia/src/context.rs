use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use tangentia_compute::Threads;

use crate::{Error, Result};

/// Hears how far a job has come. It may be called from any thread.
pub trait Progress: Send + Sync {
    /// `done` of the `total` units of `stage` are finished. A stage starts with `done` 0.
    fn update(&self, stage: &str, done: u64, total: u64);
}

/// How a job runs: its threads, a cancel flag and a progress observer. None of these changes a result.
///
/// Clones share the pool and the flag.
#[derive(Clone, Default)]
pub struct Context {
    threads: Threads,
    cancelled: Arc<AtomicBool>,
    progress: Option<Arc<dyn Progress>>,
}

impl Context {
    /// Uses `count` threads; 0, the default, means one for each core.
    pub fn with_threads(self, count: usize) -> Self {
        Self { threads: Threads::new(count), ..self }
    }

    /// Reports progress to `observer`.
    pub fn with_progress(self, observer: Arc<dyn Progress>) -> Self {
        Self { progress: Some(observer), ..self }
    }

    /// Makes every job on this context, or on a clone of it, end with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Fails once [`cancel`](Self::cancel) has been called.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Runs `job` so that every rayon call inside it uses this context's threads.
    pub fn run<T: Send>(&self, job: impl FnOnce() -> T + Send) -> T {
        self.threads.run(job)
    }

    /// Starts a stage of `total` units of work.
    pub fn stage<'a>(&'a self, name: &'a str, total: usize) -> Meter<'a> {
        let meter = Meter { context: self, name, done: AtomicU64::new(0), total: total as u64 };
        meter.report(0);
        meter
    }
}

/// Counts the finished work of one stage.
pub struct Meter<'a> {
    context: &'a Context,
    name: &'a str,
    done: AtomicU64,
    total: u64,
}

impl Meter<'_> {
    /// Adds finished units, and fails if the job was cancelled.
    pub fn advance(&self, units: usize) -> Result<()> {
        self.report(self.done.fetch_add(units as u64, Ordering::Relaxed) + units as u64);
        self.context.check()
    }

    fn report(&self, done: u64) {
        if let Some(progress) = &self.context.progress {
            progress.update(self.name, done, self.total);
        }
    }
}
