//! Fitting `auto` on partitions that stay on their machines. See docs/dask.md.
//!
//! [`fit`] runs in one place and drives a [`Workers`], which only moves bytes: it calls [`survey`], [`sample`],
//! [`scatter`], [`link`] and the methods of [`Shard`] wherever the data is. These keep no state, so a task
//! that was lost can be run again.

mod deal;
mod rounds;

use std::sync::Arc;

pub use deal::{Shard, link, scatter};
pub(crate) use rounds::Remote;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tangentia_compute::Random;

use super::Images;
use crate::prepare::{Preparation, Sums, Training};
use crate::train::Ledger;
use crate::{
    Config, Context, Dataset, Error, Features, Guidance, Method, Model, Result, Rows, Schema, Values,
};

/// The most rows that come to one place, and the most numbers in them unless the rows are very wide.
const SAMPLE_ROWS: usize = 16_384;
const SAMPLE_CELLS: f64 = 32e6;

/// The machines that hold the partitions.
pub trait Workers: Send + Sync {
    /// How many tasks can run at once on different machines or processes.
    fn count(&self) -> usize;

    /// [`survey`] of each partition, in order.
    fn survey(&self) -> Result<Vec<Vec<u8>>>;

    /// [`sample`] of each partition, with its count.
    fn sample(&self, counts: &[usize], seed: u64) -> Result<Vec<Vec<u8>>>;

    /// Runs [`scatter`] on each partition, which gives `parts` pieces. Runs [`link`] on the first pieces of all
    /// partitions, on the second ones and so on, and each gives `parts` pieces again. Makes a [`Shard`] of the
    /// first of these, one of the second ones and so on, and keeps them.
    fn deal(&self, plan: &[u8], parts: usize) -> Result<()>;

    /// [`Shard::train`] of each shard, with its index.
    fn train(&self, round: &[u8]) -> Result<Vec<Vec<u8>>>;
}

/// Learns a model from the workers' partitions, which have this schema.
pub fn fit(workers: Arc<dyn Workers>, schema: Schema, config: &Config, context: &Context) -> Result<Model> {
    config.validate()?;
    let refused = [
        ("a --method other than auto", config.method != Method::Auto),
        ("--features patches", config.features == Features::Patches),
        ("--classify", config.classify),
        ("--radius", config.radius.is_some()),
        ("--effort best on images", Images::shape(&schema, config).is_some()),
    ];
    if let Some((option, _)) = refused.iter().find(|(_, is_given)| *is_given) {
        return Err(Error::Config(format!("{option} cannot be fitted across machines; fit it on a sample")));
    }
    let (mut sums, mut ends) = (Sums::new(schema.width), vec![0]);
    for bytes in workers.survey()? {
        sums.join(&unpack(&bytes)?)?;
        ends.push(sums.rows);
    }
    let (survey, rows) = (sums.finish(), sums.rows);
    let within_cells = (SAMPLE_CELLS / (schema.width as f64 * (2.0 * survey.density()).min(1.0))) as usize;
    let wanted = (rows / 4).clamp(256, within_cells.clamp(2048, SAMPLE_ROWS)).min(rows);
    let before = |end: usize| (end as u128 * wanted as u128 / rows.max(1) as u128) as usize;
    let counts: Vec<usize> = ends.windows(2).map(|pair| before(pair[1]) - before(pair[0])).collect();

    let mut sample = Dataset { rows: Rows::empty(schema.width), schema };
    for bytes in workers.sample(&counts, config.seed)? {
        let part = Rows::new(sample.schema.width, unpack::<Values>(&bytes)?)?;
        (0..part.len()).for_each(|row| sample.rows.push(part.row(row)));
    }
    let ledger = Ledger { remote: Some(Remote::new(workers, rows)), ..Ledger::default() };
    let mut model = context.run(|| {
        let training = Training::of_surveyed(&sample, &survey, Preparation::for_method(config))?;
        crate::fit::fit_prepared(&training, Guidance::default(), config, context, ledger)
    })?;
    model.provenance.rows = rows as u64;
    Ok(model)
}

/// The sums of a partition's columns.
pub fn survey(rows: Rows, context: &Context) -> Result<Vec<u8>> {
    Ok(pack(&Sums::of(&Dataset::from(rows), context)?))
}

/// `count` rows, spread over a partition.
pub fn sample(rows: &Rows, count: usize, seed: u64) -> Vec<u8> {
    pack(rows.select(Random::new(seed).spread(count, rows.len())).values())
}

fn pack(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("every sequence has a length")
}

fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|error| {
        Error::Data(format!(
            "a worker's message cannot be read ({error}); run one release of Tangentia on all machines"
        ))
    })
}
