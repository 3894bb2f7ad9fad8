//! From partitions, which may each hold one kind of row, to shards that are each an even sample of all.
//!
//! Reduced rows go to the region of space that they lie in, and those near a border also visit the next one.
//! A region finds its rows' neighbours. Each row then goes to a shard, with copies of those neighbours.

use serde::{Deserialize, Serialize};
use tangentia_compute::{Buffer, Matrix, Random, SparseMatrix};

use super::super::space::{self, Space};
use super::{pack, unpack};
use crate::cluster::kmeans;
use crate::graph::Exhaustive;
use crate::methods::Job;
use crate::network::{Encoder, Layer};
use crate::prepare::{Prepared, Scaler, Training};
use crate::{Config, Context, Dataset, Result, Rows};

/// The share of the rows that visits a second region.
const VISITING: f64 = 0.3;

#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    /// As JSON, since its fields have more than one form.
    config: String,
    scaler: Scaler,
    projection: Layer<Matrix>,
    /// Where neighbours are found by angle, the point that it is measured at.
    origin: Option<Matrix>,
    /// One for each region.
    centres: Matrix,
    /// A row visits its second region if that is no more than this farther, in squared distance.
    margin: f32,
}

/// Rows and the weights of their edges. Each row is followed by a copy of each of its neighbours.
#[derive(Default, Serialize, Deserialize)]
struct Linked {
    cells: Vec<f32>,
    weights: Vec<Vec<f32>>,
}

impl Plan {
    pub fn new(job: Job, space: &Space, parts: usize) -> Result<Self> {
        let (config, origin) = (serde_json::json!(job.config).to_string(), space.origin(job));
        let points = space::as_searched(&space.rows, origin.as_ref());
        let centres =
            kmeans::quick_centres(points.dense(), parts, 10, job.random.named("regions"), job.context)?;
        let mut plan = Self {
            config,
            scaler: job.training.scaler.clone(),
            projection: space.projection.clone(),
            origin,
            centres,
            margin: 0.0,
        };
        let mut gaps: Vec<f32> = plan
            .regions(&space.rows, job.context)?
            .iter()
            .filter_map(|near| Some(near.get(1)?.0 - near[0].0))
            .collect();
        gaps.sort_by(f32::total_cmp);
        plan.margin = gaps.get((VISITING * gaps.len() as f64) as usize).copied().unwrap_or(0.0);
        Ok(plan)
    }

    /// Each row's two nearest regions, with their scores.
    fn regions(&self, rows: &Prepared, context: &Context) -> Result<Vec<Vec<(f32, u32)>>> {
        let (centres, points) =
            (Prepared::Dense(self.centres.clone()), space::as_searched(rows, self.origin.as_ref()));
        Exhaustive::new(&centres).search(&points, 2, &context.silent(), |_, list| list.drain().collect())
    }

    fn matrix(&self, cells: &[f32]) -> Matrix {
        let width = self.projection.outputs();
        Matrix::from_fn(cells.len() / width, width, |i, j| cells[i * width + j])
    }
}

/// For each region, the partition's reduced rows that live there and those that visit.
pub fn scatter(rows: Rows, plan: &[u8], context: &Context) -> Result<Vec<Vec<u8>>> {
    let (plan, data): (Plan, _) = (unpack(plan)?, Dataset::from(rows));
    let mut pieces = vec![[Vec::new(), Vec::new()]; plan.centres.rows()];
    context.run(|| {
        let training = Training::with_scaler(&data, plan.scaler.clone(), context)?;
        let reduced =
            Prepared::Dense(training.project(Encoder::of(std::slice::from_ref(&plan.projection)), context)?);
        for (row, near) in reduced.dense().iter_rows().zip(plan.regions(&reduced, context)?) {
            for (rank, &(_, region)) in
                near.iter().enumerate().filter(|(_, (score, _))| score - near[0].0 <= plan.margin)
            {
                pieces[region as usize][rank].extend_from_slice(row);
            }
        }
        Ok(pieces.iter().map(pack).collect())
    })
}

/// For each shard, its share of a region's rows with their neighbours.
pub fn link(pieces: &[impl AsRef<[u8]>], plan: &[u8], context: &Context) -> Result<Vec<Vec<u8>>> {
    let (plan, mut cells): (Plan, _) = (unpack(plan)?, [Vec::new(), Vec::new()]);
    for piece in pieces {
        cells
            .iter_mut()
            .zip(unpack::<[Vec<f32>; 2]>(piece.as_ref())?)
            .for_each(|(all, part)| all.extend(part));
    }
    let (residents, rows) =
        (cells[0].len() / plan.projection.outputs(), Prepared::Dense(plan.matrix(&cells.concat())));
    let mut shards: Vec<Linked> = (0..plan.centres.rows()).map(|_| Linked::default()).collect();
    if residents > 0 && rows.rows() > 1 {
        let mut config: Config = serde_json::from_str(&plan.config).expect("the plan holds options");
        config.neighbors = config.neighbors.map(|count| count.min(rows.rows() - 1));
        let points = space::as_searched(&rows, plan.origin.as_ref());
        let (edges, _) =
            context.run(|| space::edges_among(&points, &config, Random::new(config.seed), context))?;
        for (row, turn) in (0..residents).zip((0..shards.len()).cycle()) {
            let (others, weights) = edges.row(row);
            shards[turn]
                .cells
                .extend([row as u32].iter().chain(others).flat_map(|&row| rows.stored(row as usize)));
            shards[turn].weights.push(weights.to_vec());
        }
    }
    Ok(shards.iter().map(pack).collect())
}

/// What one worker trains on.
#[derive(Serialize, Deserialize)]
pub struct Shard {
    pub(super) rows: Matrix,
    pub(super) graph: SparseMatrix,
    /// The rows that are no copies.
    pub(super) pool: Vec<u32>,
}

impl Shard {
    /// From its piece of each region.
    pub fn new(pieces: &[impl AsRef<[u8]>], plan: &[u8]) -> Result<Self> {
        let (plan, mut all): (Plan, _) = (unpack(plan)?, Linked::default());
        for piece in pieces {
            let Linked { cells, weights } = unpack(piece.as_ref())?;
            all.cells.extend(cells);
            all.weights.extend(weights);
        }
        let rows = plan.matrix(&all.cells);
        let (mut graph, mut pool) = (SparseMatrix::new(rows.rows()), Vec::new());
        for weights in all.weights {
            let row = graph.rows();
            weights.iter().enumerate().for_each(|(copy, &weight)| graph.push(row + 1 + copy, weight));
            (0..=weights.len()).for_each(|_| _ = graph.end_row());
            pool.push(row as u32);
        }
        Ok(Self { rows, graph, pool })
    }

    /// For moving it to another machine.
    pub fn to_bytes(&self) -> Vec<u8> {
        pack(self)
    }

    /// The inverse of [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        unpack(bytes)
    }
}
