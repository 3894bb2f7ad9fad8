//! The methods. Each turns prepared rows into networks.

mod auto;
mod pca;

use tangentia_compute::Random;

use crate::model::Networks;
use crate::prepare::Training;
use crate::{Config, Context, Method, Report, Result};

/// What every method is given.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub training: &'a Training<'a>,
    pub config: &'a Config,
    pub random: Random,
    pub context: &'a Context,
}

pub(crate) fn learn(job: Job, report: &mut Report) -> Result<Networks> {
    let mut networks = match job.config.method {
        Method::Auto => return auto::learn(job, report),
        Method::Pca => pca::learn(job, report)?,
    };
    if job.config.map && networks.map.is_none() {
        networks.map = Some(auto::map_of_frozen_code(job, &networks.encoder, report)?);
    }
    Ok(networks)
}

/// A generous estimate, in bytes, of what a fit holds beside the data.
pub(crate) fn memory_needed(rows: usize, width: usize, config: &Config) -> f64 {
    let (rows, width, dims) = (rows as f64, width as f64, config.dims.unwrap_or(16) as f64);
    let components = (2.0 * dims + 48.0).min(width);
    let sample = (rows * width).min(64e6 + 8192.0 * width.min(4096.0));
    let decomposition = 8.0 * width * components + 8.0 * components * components;
    let hidden = config.hidden.iter().flatten().map(|&units| units as f64);
    let widest = hidden.clone().fold(256.0, f64::max);
    let (layers, batch) = (hidden.count().max(2) as f64, config.batch_size.unwrap_or(256) as f64);
    let network = 4.0 * width * widest
        + 2.0 * layers * widest * (widest.max(dims) * (5.0 + batch / 128.0) + 4.0 * batch);
    let per_row = 2.0 * components + 2.0 * dims + 32.0 + 6.0 * config.neighbors.unwrap_or(10) as f64;
    let learning = if config.method == Method::Pca && !config.map { 0.0 } else { network + rows * per_row };
    4.0 * (sample + decomposition + learning)
}
