use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use tangentia_compute::{Cpu, Threads};

use crate::device::Gpu;
use crate::{Device, Error, Result};

/// Hears how far a job has come. It may be called from any thread.
pub trait Progress: Send + Sync {
    /// `done` of the `total` units of `stage` are finished. A stage starts with `done` 0.
    fn update(&self, stage: &str, done: u64, total: u64);
}

/// How a job runs: its device, its threads, its memory, a cancel flag and a progress observer.
///
/// Clones share the pool and the flag.
#[derive(Clone, Default)]
pub struct Context {
    threads: Threads,
    cancelled: Arc<AtomicBool>,
    progress: Option<Arc<dyn Progress>>,
    memory: Option<u64>,
    /// The part of the memory that the caller has taken.
    held: f64,
    cpu: Cpu,
    gpu: Option<Gpu>,
    checkpoint: Option<(PathBuf, Duration)>,
}

impl Context {
    /// Uses `count` threads; 0, the default, means one for each core.
    pub fn with_threads(self, count: usize) -> Self {
        Self { threads: Threads::new(count), ..self }
    }

    /// Keeps jobs within `bytes`: a fit samples its rows, and what cannot fit is refused. The default is four
    /// fifths of the machine's memory, or its cgroup's.
    pub fn with_memory(self, bytes: u64) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Computes on this device. Fails if it is a GPU that cannot be used.
    pub fn with_device(self, device: Device) -> Result<Self> {
        Ok(Self { gpu: Gpu::open(device)?, ..self })
    }

    /// The device in use, in words: `cpu`, or `cuda` with the card's name and the precision.
    pub fn device(&self) -> String {
        self.gpu.map_or("cpu".into(), Gpu::describe)
    }

    pub(crate) fn gpu(&self) -> Option<Gpu> {
        self.gpu
    }

    /// Applies models with only the instructions that every processor of this architecture has.
    /// That is slower, and the last bits of the results differ from those of the default.
    pub fn with_baseline_instructions(self) -> Self {
        Self { cpu: Cpu::baseline(), ..self }
    }

    /// Saves the state of training to `path` at this interval, and when it is cancelled. A fit of the same
    /// rows and options takes it up, and ends in the same bytes. The file is left for the caller to delete.
    pub fn with_checkpoint(self, path: impl Into<PathBuf>, interval: Duration) -> Self {
        Self { checkpoint: Some((path.into(), interval)), ..self }
    }

    pub(crate) fn checkpoint(&self) -> Option<(&Path, Duration)> {
        self.checkpoint.as_ref().map(|(path, interval)| (path.as_path(), *interval))
    }

    pub(crate) fn cpu(&self) -> Cpu {
        self.cpu
    }

    /// Counts `bytes` that the caller holds, such as the data, against the memory.
    pub fn holding(self, bytes: usize) -> Self {
        Self { held: self.held + bytes as f64, ..self }
    }

    /// Whether a job of about this many bytes fits.
    pub fn has_room(&self, bytes: f64) -> bool {
        crate::memory::has_room(self.held + bytes, self.memory)
    }

    /// Fails, with the estimate, if a job of about this many bytes cannot fit.
    pub fn reserve(&self, bytes: f64) -> Result<()> {
        crate::memory::reserve(self.held + bytes, self.memory)
    }

    /// Reports progress to `observer`.
    pub fn with_progress(self, observer: Arc<dyn Progress>) -> Self {
        Self { progress: Some(observer), ..self }
    }

    /// Makes every job on this context, or on a clone of it, end with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Fails once [`cancel`](Self::cancel) has been called, or the GPU has failed.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) {
            Err(Error::Cancelled)
        } else {
            self.gpu.map_or(Ok(()), Gpu::check)
        }
    }

    /// Runs `job` so that every rayon call inside it uses this context's threads.
    pub fn run<T: Send>(&self, job: impl FnOnce() -> T + Send) -> T {
        self.threads.run(job)
    }

    /// The number of threads that [`run`](Self::run) uses.
    pub fn threads(&self) -> usize {
        self.run(rayon::current_num_threads)
    }

    /// The same threads and flag with no observer or checkpoint, for work within a stage.
    pub fn unobserved(&self) -> Self {
        Self { progress: None, checkpoint: None, ..self.clone() }
    }

    /// The same threads and nothing else, for a model that outlives the job.
    pub(crate) fn threads_only(&self) -> Self {
        Self { threads: self.threads.clone(), ..Self::default() }
    }

    /// A meter for work too short or too deep within a stage to be shown. It still notices a cancellation.
    pub(crate) fn silent(&self) -> Meter<'_> {
        Meter { context: self, name: "", done: AtomicU64::new(0), total: 0 }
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
        if let Some(progress) = self.context.progress.as_ref().filter(|_| !self.name.is_empty()) {
            progress.update(self.name, done, self.total);
        }
    }
}
