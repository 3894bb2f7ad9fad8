//! The space that `auto` learns in: leading principal components, with the strongest ones damped.

use std::borrow::Cow;
use std::sync::Arc;

use tangentia_compute::{Backend, Buffer, Cpu, Matrix, Random, SparseMatrix, Start};

use crate::graph::{Demand, Neighbors, Usual, affinity, nearest, neighbor_count, symmetric, weighted};
use crate::methods::Job;
use crate::network::{Encoder, Layer};
use crate::prepare::{Components, Precision, Prepared, normalise};
use crate::train::Ledger;
use crate::{Config, Context, EdgeWeights, Error, GraphSummary, Metric, Result, Row, Scale};

const NEIGHBORS: usize = 5;
/// Components with less than this share of the variance are hardly damped, so noise is never blown up.
const WEAK_SHARE: f64 = 0.01;

pub(super) struct Space {
    pub components: Components,
    /// What each component is multiplied by. The results have a mean variance of 1.
    pub gains: Vec<f32>,
    pub projection: Layer<Matrix>,
    /// Every training row, projected.
    pub rows: Prepared,
    /// The prepared rows that the components were found on.
    pub sample: Prepared,
}

impl Space {
    /// Made once for all trials of a search that agree on it.
    pub fn shared(job: Job, count: usize) -> Result<Arc<Self>> {
        let kept = job.split()?.kept;
        job.training.shared(format!("space {:?}", (count, job.config.seed, kept.len())), || {
            Self::new(job, count, &kept)
        })
    }

    fn new(Job { training, random, context, .. }: Job, count: usize, kept: &[u32]) -> Result<Self> {
        let chosen =
            random.named("sample").spread(Precision::Rough.rows(training.cells_per_row()), kept.len());
        let sample =
            training.prepare(&chosen.iter().map(|&place| kept[place] as usize).collect::<Vec<_>>())?;
        let components = Components::refined(training, kept, &sample, count, random.named("axes"), context)?;
        if components.variances[0] == 0.0 {
            return Err(Error::Data(
                "nearly all rows are the same once scaled, so there is nothing to learn; try another --scale"
                    .into(),
            ));
        }
        let gains = gains(&components.variances);
        let projection = components.projection(|j| gains[j]);
        let rows =
            Prepared::Dense(training.project(Encoder::of(std::slice::from_ref(&projection)), context)?);
        Ok(Self { components, gains, projection, rows, sample })
    }

    /// Weights that turn a squared error here into the share of the components' variance that is missed.
    pub fn error_weights(&self) -> Matrix {
        let total: f64 = self.components.variances.iter().sum();
        let weight =
            |gain: f32| if gain > 0.0 { (1.0 / (f64::from(gain).powi(2) * total)) as f32 } else { 0.0 };
        Matrix::from_fn(1, self.gains.len(), |_, j| weight(self.gains[j]))
    }

    /// The weighted edges to train on. Unless the user gives a graph or a radius, they are found in this space.
    pub fn graph(&self, job: Job, ledger: &mut Ledger) -> Result<Arc<SparseMatrix>> {
        let Job { training, config, .. } = job;
        if job.has_fixed_graph() {
            return job.graph(Usual { neighbors: NEIGHBORS, weights: EdgeWeights::Binary }, ledger);
        }
        let (found, count) = (self.candidates(job)?, neighbor_count(config, NEIGHBORS, training.rows())?);
        let edges = without_hubs(&found.squared_distances, count);
        ledger.report.graph = Some(GraphSummary::of(
            &edges,
            found.recall,
            if is_by_angle(job) { training.zero_rows } else { 0 },
        ));
        Ok(Arc::new(weighted(edges, config, EdgeWeights::Binary)))
    }

    /// The symmetric counterpart of [`graph`](Self::graph).
    pub fn affinity(&self, job: Job) -> Result<SparseMatrix> {
        if job.has_fixed_graph() {
            return Ok(symmetric(&*self.graph(job, &mut Ledger::default())?));
        }
        Ok(affinity::by_rank(&self.candidates(job)?.squared_distances))
    }

    fn candidates(&self, job: Job) -> Result<Arc<Neighbors>> {
        let (count, by_angle) = (candidate_count(job.config, job.training.rows())?, is_by_angle(job));
        let key = (self.gains.len(), count, by_angle, job.config.seed, job.split()?.kept.len());
        job.training.shared(format!("reduced graph {key:?}"), || {
            let points = as_searched(&self.rows, self.origin(job).as_ref());
            let metric = if by_angle { Metric::Cosine } else { Metric::Euclidean };
            nearest(&points, metric, count, Demand::TRAINING, job.random.named("graph"), job.context)
        })
    }

    /// Where neighbours are found by angle: the input's zero, which for standard scores is the mean.
    pub fn origin(&self, job @ Job { training, config, .. }: Job) -> Option<Matrix> {
        let (mut zero, mut origin) = (Matrix::zeros(1, training.width()), self.projection.bias().clone());
        if config.scale != Scale::Standard {
            training.scaler.prepare_dense(Row::Sparse(&[], &[]), zero.row_mut(0));
        }
        Cpu::default().product(
            origin.view_mut(),
            Start::Output,
            zero.view(),
            self.projection.weights().view(),
        );
        is_by_angle(job).then_some(origin)
    }
}

/// The rows themselves, or their directions from an origin.
pub(super) fn as_searched<'a>(rows: &'a Prepared, origin: Option<&Matrix>) -> Cow<'a, Prepared> {
    origin.map_or(Cow::Borrowed(rows), |origin| {
        let mut directions =
            Matrix::from_fn(rows.rows(), rows.width(), |i, j| rows.stored(i)[j] - origin.row(0)[j]);
        directions.iter_rows_mut().for_each(normalise);
        Cow::Owned(Prepared::Dense(directions))
    })
}

/// The weighted edges among any points, and the recall of their search.
pub(super) fn edges_among(
    points: &Prepared,
    config: &Config,
    random: Random,
    context: &Context,
) -> Result<(SparseMatrix, Option<f64>)> {
    let count = candidate_count(config, points.rows())?;
    let found = nearest(points, Metric::Euclidean, count, Demand::TRAINING, random.named("graph"), context)?;
    let edges = without_hubs(&found.squared_distances, neighbor_count(config, NEIGHBORS, points.rows())?);
    Ok((weighted(edges, config, EdgeWeights::Binary), found.recall))
}

/// The graph to train on, among features or codes of the rows.
pub(super) fn graph_among(job: Job, points: &Prepared, ledger: &mut Ledger) -> Result<Arc<SparseMatrix>> {
    let (edges, recall) = edges_among(points, job.config, job.random, job.context)?;
    ledger.report.graph = Some(GraphSummary::of(&edges, recall, 0));
    Ok(Arc::new(edges))
}

/// The nearest rows that a row's neighbours are chosen from.
fn candidate_count(config: &Config, rows: usize) -> Result<usize> {
    Ok((neighbor_count(config, NEIGHBORS, rows)? + 2 * NEIGHBORS).min(rows - 1))
}

/// Rows of unit length lose different shares of it to the projection, which would make hubs of the shortest.
fn is_by_angle(job: Job) -> bool {
    job.config.metric == Metric::Cosine || job.training.scaler.steps.unit_rows
}

/// A few strong directions, such as an image's brightness, would otherwise decide every neighbour.
pub(super) fn gains(variances: &[f64]) -> Vec<f32> {
    let total: f64 = variances.iter().sum();
    let damping = |variance: f64| (variance / total + WEAK_SHARE).sqrt().recip();
    let damped: f64 = variances.iter().map(|&variance| variance * damping(variance)).sum();
    let gain = |variance: f64| (damping(variance) * variances.len() as f64 / damped).sqrt() as f32;
    variances.iter().map(|&variance| if variance > 1e-12 * total { gain(variance) } else { 0.0 }).collect()
}

/// Keeps the `count` candidates that are nearest for the density around them. A row in a dense spot
/// would otherwise be a neighbour of many rows that are not like it.
fn without_hubs(candidates: &SparseMatrix, count: usize) -> SparseMatrix {
    let reach: Vec<f32> =
        (0..candidates.rows()).map(|row| candidates.row(row).1.iter().sum::<f32>().sqrt() + 1e-20).collect();
    let (mut edges, mut ranked) = (SparseMatrix::new(candidates.rows()), Vec::new());
    for row in 0..candidates.rows() {
        ranked.clear();
        ranked.extend(candidates.row_entries(row));
        ranked.sort_by(|a, b| (a.1 / reach[a.0]).total_cmp(&(b.1 / reach[b.0])));
        ranked.iter().take(count).for_each(|&(other, distance)| edges.push(other, distance));
        edges.end_row();
    }
    edges
}
