//! From the user's rows to the numbers that a method learns from.

mod choose;
mod components;
mod covariance;
mod prepared;
mod refine;
mod scaler;
mod statistics;
mod survey;

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) use choose::Preparation;
pub(crate) use components::{Components, Precision};
pub(crate) use prepared::{Prepared, normalise};
use rayon::prelude::*;
pub(crate) use scaler::{Scaler, Steps};
pub(crate) use statistics::Statistics;
pub(crate) use survey::{Sums, Survey};
use tangentia_compute::{Matrix, Random};

use crate::network::{Encoder, Encoding};
use crate::{Context, Error, Result, RowSource, Rows};

/// Rows with fewer nonzero cells than this share are worked on in sparse form, however they are stored.
const SPARSE_BELOW: f64 = 0.1;
/// A product with a layer's weights gains from sparse form sooner than a distance does.
const SPARSE_TRAINING_BELOW: f64 = 0.3;
/// Sparse batches are sent from the host, where dense rows stay on the card.
const SPARSE_ON_GPU_BELOW: f64 = 0.05;

/// The training rows, with the preparation that was learned from them.
pub(crate) struct Training<'a> {
    pub source: &'a dyn RowSource,
    pub scaler: Scaler,
    /// What was chosen and why, for the summary.
    pub scaling: String,
    pub missing_cells: u64,
    pub zero_rows: usize,
    density: f64,
    shared: Mutex<HashMap<String, Arc<dyn Any + Send + Sync>>>,
}

impl<'a> Training<'a> {
    /// Reads the rows once and settles their preparation.
    pub fn new(source: &'a dyn RowSource, preparation: Preparation, context: &Context) -> Result<Self> {
        Self::of_surveyed(source, &Survey::of(source, context)?, preparation)
    }

    /// The survey may be of more rows, of which `source` is a sample.
    pub fn of_surveyed(source: &'a dyn RowSource, survey: &Survey, preparation: Preparation) -> Result<Self> {
        let rows = source.row_count();
        if rows < 2 {
            return Err(Error::Data(format!("learning needs at least 2 rows, and the data has {rows}")));
        }
        if survey.columns.iter().all(|column| column.is_constant()) {
            return Err(Error::Data(format!("all {rows} rows are the same, so there is nothing to learn")));
        }
        let (scaler, scaling) = choose::scaler(survey, source.schema(), preparation);
        let mut training = Self { scaling, ..Self::surveyed(source, scaler, survey) };
        if training.scaler.steps.unit_rows {
            let sample = training.raw(
                &Random::new(0).spread(1000, rows).into_iter().map(|row| row as u32).collect::<Vec<_>>(),
            )?;
            training.scaler.learn_row_length(&sample);
        }
        Ok(training)
    }

    /// The same rows under a preparation that a model already has.
    pub fn with_scaler(source: &'a dyn RowSource, scaler: Scaler, context: &Context) -> Result<Self> {
        Ok(Self::surveyed(source, scaler, &Survey::of(source, context)?))
    }

    /// The survey may be of more rows.
    pub fn surveyed(source: &'a dyn RowSource, scaler: Scaler, survey: &Survey) -> Self {
        let (missing_cells, zero_rows, density) = (survey.missing_cells, survey.zero_rows, survey.density());
        Self {
            source,
            scaler,
            scaling: String::new(),
            missing_cells,
            zero_rows,
            density,
            shared: Mutex::default(),
        }
    }

    /// What `make` gave earlier under this key, so that the trials of a search do costly work once.
    pub fn shared<T: Any + Send + Sync>(
        &self,
        key: String,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let shared = || self.shared.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(earlier) = shared().get(&key).and_then(|earlier| earlier.clone().downcast().ok()) {
            return Ok(earlier);
        }
        let made = Arc::new(make()?);
        shared().insert(key, made.clone());
        Ok(made)
    }

    /// Every row, prepared, in the form that is faster to train on.
    pub fn all_rows(&self, context: &Context) -> Result<Arc<Prepared>> {
        self.shared("rows".into(), || {
            let shifted = self.scaler.offset.iter().filter(|&&offset| offset != 0.0).count();
            let share = self.density + shifted as f64 / self.width() as f64;
            let is_sparse =
                share < if context.gpu().is_some() { SPARSE_ON_GPU_BELOW } else { SPARSE_TRAINING_BELOW };
            context.reserve(
                4.0 * self.rows() as f64 * self.width() as f64 * if is_sparse { 2.0 * share } else { 1.0 },
            )?;
            self.prepare_as(&(0..self.rows()).collect::<Vec<_>>(), is_sparse)
        })
    }

    pub fn rows(&self) -> usize {
        self.source.row_count()
    }

    pub fn width(&self) -> usize {
        self.source.schema().width
    }

    pub fn is_sparse(&self) -> bool {
        self.density < SPARSE_BELOW
    }

    /// The numbers that a prepared row takes up, counting a sparse entry's column.
    pub fn cells_per_row(&self) -> f64 {
        (self.width() as f64 * if self.is_sparse() { 2.0 * self.density } else { 1.0 }).max(1.0)
    }

    /// How many rows hold about `cells` prepared numbers.
    pub fn rows_within(&self, cells: usize) -> usize {
        (cells as f64 / self.cells_per_row()) as usize
    }

    /// At most `count` prepared rows, spread over the data and in its order.
    pub fn sample(&self, count: usize, random: Random) -> Result<Prepared> {
        self.prepare(&random.spread(count, self.rows()))
    }

    /// The prepared rows with these rising indices.
    pub fn prepare(&self, chosen: &[usize]) -> Result<Prepared> {
        self.prepare_as(chosen, self.is_sparse())
    }

    fn prepare_as(&self, chosen: &[usize], is_sparse: bool) -> Result<Prepared> {
        let mut prepared = Prepared::blank(chosen.len(), self.width(), is_sparse);
        let mut done = 0;
        for_each_chosen(self.source, chosen, |block, rows| {
            self.scaler.prepare_into(&mut prepared, done, block, rows);
            done += rows.len();
            Ok(())
        })?;
        Ok(prepared)
    }

    /// Visits the prepared rows with these rising indices, `height` at a time however the source stores them.
    pub fn for_each_tile(
        &self,
        chosen: &[usize],
        height: usize,
        mut visit: impl FnMut(&Prepared) -> Result<()>,
    ) -> Result<()> {
        let (mut tile, mut done) = (Prepared::default(), 0);
        for_each_chosen(self.source, chosen, |block, mut rows| {
            while !rows.is_empty() {
                let filled = done % height;
                let size = height.min(chosen.len() - (done - filled));
                if filled == 0 {
                    tile.reset(size, self.width(), self.is_sparse());
                }
                let (now, later) = rows.split_at(rows.len().min(size - filled));
                self.scaler.prepare_into(&mut tile, filled, block, now);
                (rows, done) = (later, done + now.len());
                if filled + now.len() == size {
                    visit(&tile)?;
                }
            }
            Ok(())
        })
    }

    /// Every row, prepared and put through an encoder.
    pub fn project(&self, encoder: Encoder, context: &Context) -> Result<Matrix> {
        let meter = context.stage("projecting", self.rows());
        let mut projected = Matrix::zeros(self.rows(), encoder.dims());
        let (stride, height, mut done) = (projected.stride(), tile_height(self.width(), context), 0);
        self.source.for_each_block(&mut |block| {
            let target = &mut projected.padded_mut()[done * stride..][..block.len() * stride];
            done += block.len();
            target.par_chunks_mut(height * stride).enumerate().try_for_each_init(
                || (Prepared::default(), Encoding::default()),
                |(tile, buffers), (index, target)| {
                    let rows = target.len() / stride;
                    self.scaler.prepare_tile(tile, &block.slice(index * height..index * height + rows));
                    let output = encoder.encode_in(context, tile, buffers);
                    target.copy_from_slice(output.padded_mut());
                    meter.advance(rows)
                },
            )
        })?;
        Ok(projected)
    }

    /// The rows with these rising indices, as they were given.
    pub fn raw(&self, chosen: &[u32]) -> Result<Rows<'static>> {
        let mut sample = Rows::empty(self.width());
        for_each_chosen(
            self.source,
            &chosen.iter().map(|&row| row as usize).collect::<Vec<_>>(),
            |block, rows| {
                rows.iter().for_each(|&row| sample.push(block.row(row)));
                Ok(())
            },
        )?;
        Ok(sample)
    }
}

/// Visits each block with the positions in it of the rows with these rising indices.
pub(crate) fn for_each_chosen(
    source: &dyn RowSource,
    mut chosen: &[usize],
    mut visit: impl FnMut(&Rows, &[usize]) -> Result<()>,
) -> Result<()> {
    let mut first = 0;
    source.for_each_block(&mut |block| {
        let (here, later) = chosen.split_at(chosen.partition_point(|&row| row < first + block.len()));
        let positions: Vec<usize> = here.iter().map(|row| row - first).collect();
        (chosen, first) = (later, first + block.len());
        visit(block, &positions)
    })
}

/// How many rows of this width to work on at once: so that they stay in cache, or keep a GPU busy.
pub(crate) fn tile_height(width: usize, context: &Context) -> usize {
    if context.gpu().is_some() {
        ((1 << 23) / width).clamp(6, 8192)
    } else {
        ((1 << 20) / width).clamp(6, 96)
    }
}
