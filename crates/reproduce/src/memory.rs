//! Finished work on disk, so that a run resumes and experiments share their fits.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

use cpu_time::ProcessTime;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tangentia::{Error, OutputFile, Result};

/// The processor seconds of each piece of work, by its key.
type Costs = BTreeMap<String, f64>;

pub struct Memory {
    folder: PathBuf,
    /// Of all that was asked for, whenever it was computed.
    costs: RefCell<Costs>,
    /// The seconds that this process has booked under some key.
    booked: RefCell<f64>,
}

impl Memory {
    pub fn new(folder: PathBuf) -> Result<Self> {
        std::fs::create_dir_all(&folder).map_err(Error::io(&folder))?;
        Ok(Self { folder, costs: RefCell::default(), booked: RefCell::default() })
    }

    /// What `work` gave earlier under this key, which must name all that the result depends on.
    pub fn recall<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one((env!("CARGO_PKG_VERSION"), key));
        let path = self.folder.join(format!("{hash:016x}"));
        let stored =
            std::fs::read(&path).ok().and_then(|bytes| postcard::from_bytes::<(Costs, T)>(&bytes).ok());
        let (costs, result) = match stored.filter(|(costs, _)| costs.contains_key(key)) {
            Some(stored) => stored,
            None => {
                let (earlier, booked, started) =
                    (self.costs.take(), *self.booked.borrow(), ProcessTime::now());
                let result = work()?;
                let (mut costs, all) = (self.costs.replace(earlier), started.elapsed().as_secs_f64());
                let own = all - (self.booked.replace(booked + all) - booked);
                eprintln!("{own:6.1} s  {key}");
                costs.insert(key.to_owned(), own);
                let bytes = postcard::to_allocvec(&(&costs, &result)).expect("every sequence has a length");
                OutputFile::create(&path)?.save(&bytes)?;
                (costs, result)
            }
        };
        self.costs.borrow_mut().extend(costs);
        Ok(result)
    }

    /// The processor seconds that the work so far would take with nothing remembered, and those spent on it now.
    pub fn seconds(&self) -> (f64, f64) {
        (self.costs.borrow().values().sum(), *self.booked.borrow())
    }
}
