//! The state of a fit's runs, on disk.
//!
//! Everything between runs is deterministic, so a resumed fit simply starts again, and each run takes up
//! its saved state. A checkpoint serves only the release that wrote it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tangentia_compute::Matrix;

use super::trainer::Counters;
use crate::store::{self, Reader, Writer};
use crate::{Error, OutputFile, Result};

const KEY: &str = "tangentia-checkpoint";

pub(crate) struct Checkpoint {
    path: PathBuf,
    interval: Duration,
    last_saved: Instant,
    fingerprint: u32,
    runs: Vec<Saved>,
    runs_begun: usize,
}

pub(super) struct Saved {
    pub counters: Counters,
    pub tensors: Vec<Matrix>,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    /// Of the release, the options and the data.
    fingerprint: u32,
    /// Each run's counters, and the number of its tensors.
    runs: Vec<(Counters, usize)>,
}

impl Checkpoint {
    /// Takes up the file if there is one, which must be from the same fit.
    pub fn open(path: &Path, interval: Duration, fingerprint: u32) -> Result<Self> {
        let runs = if path.exists() {
            let other = || {
                Error::Data(format!(
                    "{} is not a checkpoint of this data and these options; delete it, or name another file",
                    path.display()
                ))
            };
            read(&std::fs::read(path).map_err(Error::io(path))?, fingerprint).ok_or_else(other)?
        } else {
            drop(OutputFile::create(path)?);
            Vec::new()
        };
        Ok(Self {
            path: path.to_owned(),
            interval,
            last_saved: Instant::now(),
            fingerprint,
            runs,
            runs_begun: 0,
        })
    }

    /// Moves on to the next run, and gives what was saved of it.
    pub(super) fn begin_run(&mut self) -> Option<&Saved> {
        self.runs_begun += 1;
        self.runs.get(self.runs_begun - 1)
    }

    pub(super) fn is_due(&self) -> bool {
        self.last_saved.elapsed() >= self.interval
    }

    /// Replaces the state of the current run.
    pub(super) fn save(&mut self, state: Saved) -> Result<()> {
        self.runs.truncate(self.runs_begun - 1);
        self.runs.push(state);
        let mut tensors = Writer::default();
        for (run, saved) in self.runs.iter().enumerate() {
            saved
                .tensors
                .iter()
                .enumerate()
                .for_each(|(index, tensor)| tensors.matrix(&format!("{run}.{index}"), tensor));
        }
        let runs = self.runs.iter().map(|saved| (saved.counters.clone(), saved.tensors.len())).collect();
        let bytes = tensors.finish(KEY, &Manifest { fingerprint: self.fingerprint, runs });
        OutputFile::create(&self.path)?.save(&bytes)?;
        self.last_saved = Instant::now();
        Ok(())
    }
}

fn read(bytes: &[u8], fingerprint: u32) -> Option<Vec<Saved>> {
    let manifest: Manifest = serde_json::from_value(store::manifest(bytes, KEY).ok()?).ok()?;
    let tensors = Reader::new(bytes).ok().filter(|_| manifest.fingerprint == fingerprint)?;
    let saved = |(run, (counters, count)): (usize, (Counters, usize))| {
        Some(Saved {
            counters,
            tensors: (0..count)
                .map(|index| tensors.matrix(&format!("{run}.{index}")).ok())
                .collect::<Option<_>>()?,
        })
    };
    manifest.runs.into_iter().enumerate().map(saved).collect()
}
