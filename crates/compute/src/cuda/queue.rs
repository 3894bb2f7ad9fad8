//! Work waits here until a step ends or a result is read. Launches that were seen before go as one CUDA graph.
//!
//! Whatever differs between steps (scalars, row numbers, sparse rows, keys of noise) is staged in one buffer
//! that the kernels read, so two steps have equal launches and a replay costs one copy and one call.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::driver::{Driver, Graph, Outcome};
use super::launch::{Address, Grid, Launch, Operand, Work};

const STAGED_WORDS: usize = 8 << 20;
const MOST_WAITING: usize = 4096;
/// A step has a few versions, as buffers swap places.
const MOST_GRAPHS: usize = 64;
const BUILT_IN: [&str; 9] = [
    "copy",
    "gather",
    "scatter",
    "sparse_product",
    "product",
    "column_sums",
    "fill_uniform",
    "rearrange",
    "keep_lowest",
];

/// The one queue of a process, as it has one context on the card.
pub(super) struct Shared {
    pub name: String,
    queue: Mutex<Queue>,
    /// How many calls have failed so far.
    faults: AtomicUsize,
    last_fault: Mutex<String>,
}

pub(super) struct Queue {
    pub driver: Driver,
    waiting: Vec<Launch>,
    staged: Vec<u32>,
    staging: Address,
    /// Memory to release once the waiting work is done, and whether it is the host's.
    dropped: Vec<(Address, bool)>,
    /// Each kernel's name and source. The driver has compiled the leading ones.
    kernels: Vec<(String, String)>,
    indices: HashMap<&'static str, usize>,
    /// `None` for launches that came only once.
    graphs: HashMap<Vec<Launch>, Option<Graph>>,
}

impl Shared {
    pub fn get() -> Outcome<&'static Self> {
        static SHARED: OnceLock<Outcome<Shared>> = OnceLock::new();
        SHARED.get_or_init(Self::open).as_ref().map_err(String::clone)
    }

    fn open() -> Outcome<Self> {
        let driver = Driver::open()?;
        let mut kernels: Vec<_> = BUILT_IN.iter().map(|&name| (name.to_owned(), String::new())).collect();
        kernels[0].1 = include_str!("kernels.cu").into();
        let queue = Queue {
            staging: driver.allocate(4 * STAGED_WORDS, false)?,
            driver,
            waiting: Vec::new(),
            staged: Vec::new(),
            dropped: Vec::new(),
            kernels,
            indices: BUILT_IN.into_iter().zip(0..).collect(),
            graphs: HashMap::new(),
        };
        Ok(Self {
            name: queue.driver.name.clone(),
            queue: Mutex::new(queue),
            faults: 0.into(),
            last_fault: Mutex::default(),
        })
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `job` on the queue. A failure is kept for [`fault_since`](Self::fault_since), and gives `None`.
    pub fn with<T>(&self, job: impl FnOnce(&mut Queue) -> Outcome<T>) -> Option<T> {
        let mut queue = self.lock();
        let is_full = queue.waiting.len() >= MOST_WAITING || 2 * queue.staged.len() > STAGED_WORDS;
        let outcome = if is_full { queue.submit() } else { Ok(()) }.and_then(|()| job(&mut queue));
        outcome
            .map_err(|fault| {
                *self.last_fault.lock().unwrap_or_else(PoisonError::into_inner) = fault;
                self.faults.fetch_add(1, Ordering::SeqCst);
            })
            .ok()
    }

    pub fn faults(&self) -> usize {
        self.faults.load(Ordering::SeqCst)
    }

    pub fn fault_since(&self, earlier: usize) -> Option<String> {
        (self.faults() > earlier)
            .then(|| self.last_fault.lock().unwrap_or_else(PoisonError::into_inner).clone())
    }
}

impl Queue {
    pub fn allocate(&mut self, words: usize, on_host: bool) -> Outcome<Address> {
        if !self.dropped.is_empty() {
            self.submit()?;
        }
        self.driver.enter()?;
        self.driver.allocate(4 * words.max(1), on_host)
    }

    pub fn release(&mut self, address: Address, on_host: bool) {
        self.dropped.push((address, on_host));
    }

    /// Makes values of the host readable by the next launch, with room for `capacity` so that the places of
    /// later values do not depend on their number.
    pub fn stage(&mut self, words: &[u32], capacity: usize) -> Outcome<Operand> {
        let origin = if capacity > STAGED_WORDS / 8 {
            self.driver.enter()?;
            let own = self.driver.allocate(4 * words.len().max(1), false)?;
            self.release(own, false);
            self.driver.send(own, words).map(|()| own)?
        } else {
            let start = self.staged.len();
            self.staged.extend_from_slice(words);
            self.staged.resize(start + capacity, 0);
            self.staging + 4 * start as Address
        };
        Ok(Operand { grid: Grid { origin, down: 0, across: 0 }, owner: None, is_written: false })
    }

    /// The place of the kernel with this key. A new one gets its `source` from its name.
    pub fn kernel(&mut self, key: &'static str, source: impl FnOnce(&str) -> String) -> usize {
        *self.indices.entry(key).or_insert_with(|| {
            let name = format!("formula_{}", self.kernels.len());
            self.kernels.push((name.clone(), source(&name)));
            self.kernels.len() - 1
        })
    }

    /// Work on no cells is left out, as is work on memory that could not be had: that fault is known already.
    pub fn push(&mut self, work: Work, operands: &[Operand], sizes: [usize; 4]) {
        if !matches!(work, Work::Kernel { blocks: 0, .. })
            && operands.iter().all(|operand| operand.owner != Some(0))
        {
            self.waiting.push(Launch::new(work, operands, sizes));
        }
    }

    /// Starts all that waits.
    pub fn submit(&mut self) -> Outcome {
        let (launches, staged) = (std::mem::take(&mut self.waiting), std::mem::take(&mut self.staged));
        self.driver.enter()?;
        let new = &self.kernels[self.driver.kernels()..];
        if !new.is_empty() {
            let (names, sources): (Vec<&str>, String) =
                new.iter().map(|(name, source)| (&name[..], &source[..])).unzip();
            self.driver.compile(&[include_str!("common.cu"), &sources].concat(), &names)?;
        }
        if !staged.is_empty() {
            self.driver.send(self.staging, &staged)?;
        }
        match self.graphs.get_mut(&launches) {
            _ if launches.is_empty() => {}
            Some(Some(graph)) => self.driver.replay(graph)?,
            Some(slot) => self.driver.replay(slot.insert(self.driver.graph(&launches)?))?,
            None => {
                launches.iter().try_for_each(|launch| self.driver.run(launch))?;
                if self.graphs.len() == MOST_GRAPHS {
                    self.graphs.clear();
                }
                self.graphs.insert(launches, None);
            }
        }
        if !self.dropped.is_empty() {
            self.driver.wait()?;
        }
        self.dropped.drain(..).try_for_each(|(address, on_host)| self.driver.release(address, on_host))
    }
}
