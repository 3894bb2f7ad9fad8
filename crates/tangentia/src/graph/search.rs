//! Finds every row's nearest rows: exhaustively where that is cheap, else as roughly as the recall allows.

use rayon::prelude::*;
use tangentia_compute::{Cpu, Matrix, Random, Shortlist, SparseMatrix, Start};

use super::cells::{Cells, Reach};
use super::exact::Exhaustive;
use crate::prepare::{Components, Precision, Prepared};
use crate::{Context, Error, Meter, Metric, Result};

/// Rows whose true neighbours are found first, to set the effort of the search and to measure its recall.
const PILOT_ROWS: usize = 192;
/// Rows wider than twice this are searched in so many components, and the candidates ranked again in full.
const COMPONENTS: usize = 64;
/// Two neighbours' residuals point much the same way, so only this share of a residual adds to their distance.
const RESIDUAL_SHARE: f32 = 0.3;

/// Products round, so this many more candidates are taken, and ranked again by their differences.
const SPARE: usize = 3;
/// How many times more work an exact search may take on a GPU.
const GPU_GAIN: f64 = 2000.0;

/// What a search should achieve, and what it may spend.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    /// The share of true neighbours that each approximation may lose.
    pub loss: f64,
    pub most_probes: usize,
    /// Up to this many multiply-adds, every pair is compared.
    pub exact_within: f64,
}

impl Demand {
    /// For a graph that is itself the result.
    pub const FAITHFUL: Self = Self { loss: 0.003, most_probes: 192, exact_within: 4e10 };
    /// For a graph to train on, where a near miss serves as well.
    pub const TRAINING: Self = Self { loss: 0.08, most_probes: 16, exact_within: 4e9 };
}

/// The outcome of a search.
pub(crate) struct Neighbors {
    /// Row i holds the squared distances to its neighbours, nearest first. Under cosine they are between unit vectors.
    pub squared_distances: SparseMatrix,
    /// Measured on a sample; `None` where the search was exact.
    pub recall: Option<f64>,
}

type Found = Vec<(f32, u32)>;

/// The `count` nearest other rows of each row. Under cosine the rows must have unit length or be zero.
pub(crate) fn nearest(
    points: &Prepared,
    metric: Metric,
    count: usize,
    demand: Demand,
    random: Random,
    context: &Context,
) -> Result<Neighbors> {
    let space = Space::new(points, metric, count);
    let exhaustive = Exhaustive::lifted(points, |row| space.lift(row));
    let gain = exhaustive.gpu(count + SPARE, context).map_or(1.0, |_| GPU_GAIN);
    if exhaustive.cost() > gain * demand.exact_within && points.rows() > 2 * PILOT_ROWS {
        let rows = random.named("pilot").spread(PILOT_ROWS, points.rows());
        let truth = space.exact(
            &exhaustive,
            Some(&rows),
            &context.stage("sampling neighbours", rows.len()),
            context,
        )?;
        let pilot = Pilot { rows, truth, demand };
        if let Some(mut found) = approximate(&space, &pilot, exhaustive.cost(), random, context)? {
            let short: Vec<usize> = (0..found.len()).filter(|&row| found[row].len() < count).collect();
            let redone = space.exact(&exhaustive, Some(&short), &context.silent(), context)?;
            short.iter().zip(redone).for_each(|(&row, neighbors)| found[row] = neighbors);
            return Ok(Neighbors { recall: Some(pilot.recall(&found)), squared_distances: pack(found) });
        }
    }
    let found = space.exact(&exhaustive, None, &context.stage("neighbours", points.rows()), context)?;
    Ok(Neighbors { squared_distances: pack(found), recall: None })
}

/// `None` where comparing every pair would cost less.
fn approximate(
    space: &Space,
    pilot: &Pilot,
    exact_cost: f64,
    random: Random,
    context: &Context,
) -> Result<Option<Vec<Found>>> {
    let (points, rows) = (space.points, space.points.rows());
    let is_sparse = matches!(points, Prepared::Sparse(_));
    let reduced = if is_sparse || points.width() > 2 * COMPONENTS {
        Some(Reduced::of(space, random, context)?)
    } else {
        None
    };
    let reduced = reduced
        .map(|reduced| Ok::<_, Error>((pilot.candidates_needed(&reduced, context)?, reduced)))
        .transpose()?;
    let cost_per_candidate =
        if is_sparse { 64 * points.stored(pilot.rows[0]).len() + 400 } else { 6 * points.width() + 400 };
    let (searched, lifts, candidates) = match &reduced {
        Some((candidates, reduced)) if is_sparse || 20 * candidates < rows.min(8000) => {
            (&reduced.scores, &reduced.lifts, *candidates)
        }
        _ => (points, &space.lifts, space.count + 1),
    };
    let cells =
        Cells::new(searched, |row| lifts.get(row).copied().unwrap_or(0.0), random.named("cells"), context)?;
    let needed = cells.reaches_needed(&pilot.rows, &pilot.neighbor_rows(), context)?;
    // The two limits lose much the same neighbours, so their shares of the loss add up to more than all.
    let probes = pilot
        .enough(needed.iter().map(|reach| reach.probes).collect(), 0.5)
        .unwrap_or(1)
        .min(pilot.demand.most_probes);
    let ratio = pilot.enough(needed.iter().map(|reach| reach.ratio).collect(), 0.8).unwrap_or(1.0);
    let scanned = (probes * rows / cells.count() * searched.width()) as f64;
    let candidates = candidates.min(200 * space.count);
    if rows as f64 * (scanned + (candidates * cost_per_candidate) as f64) > exact_cost {
        return Ok(None);
    }
    let meter = context.stage("neighbours", rows);
    cells
        .search(Reach { probes, ratio }, candidates.max(space.count + 1), &meter, |row, candidates| {
            space.best(row, candidates)
        })
        .map(Some)
}

/// The rows in full, and the true distance between them.
pub(super) struct Space<'a> {
    points: &'a Prepared,
    /// Under cosine, 1 for a zero row, which puts it at right angles to all others. Otherwise empty.
    lifts: Vec<f32>,
    count: usize,
    cpu: Cpu,
}

impl<'a> Space<'a> {
    pub fn new(points: &'a Prepared, metric: Metric, count: usize) -> Self {
        let rows = if metric == Metric::Cosine { points.rows() } else { 0 };
        let lifts =
            (0..rows).map(|row| f32::from(points.stored(row).iter().all(|&value| value == 0.0))).collect();
        Self { points, lifts, count, cpu: Cpu::default() }
    }

    fn lift(&self, row: usize) -> f32 {
        self.lifts.get(row).copied().unwrap_or(0.0)
    }

    /// The true neighbours of the chosen rows, or of all.
    fn exact(
        &self,
        search: &Exhaustive,
        chosen: Option<&[usize]>,
        meter: &Meter,
        context: &Context,
    ) -> Result<Vec<Found>> {
        let row = |query: usize| chosen.map_or(query, |rows| rows[query]);
        let best = |query, list: &mut Shortlist| self.best(row(query), &mut list.drain_ids());
        let mut found = match chosen {
            Some(rows) => search.search(&self.points.select(rows), self.count + SPARE, meter, best)?,
            None => search.search_all(self.count + SPARE, meter, context, best)?,
        };
        // Far from the origin, rounding can swamp the distances. Then every row that it may hide is measured.
        let rounding = |query| 1e-6 * self.points.squared_length(row(query));
        let reach = |query: usize| found[query].last().map_or(0.0, |&(distance, _)| distance);
        let unsure: Vec<usize> = (0..found.len())
            .filter(|&query| reach(query) > 0.0 && rounding(query) > 0.002 * reach(query))
            .collect();
        let queries = self.points.select(&unsure.iter().map(|&query| row(query)).collect::<Vec<_>>());
        let redone = search.with_all_scores(&queries, &context.silent(), |index, scores| {
            let query = unsure[index];
            let limit = scores[row(query)] + reach(query) + 4.0 * rounding(query);
            self.best(
                row(query),
                &mut (0..scores.len() as u32).filter(|&other| scores[other as usize] <= limit),
            )
        })?;
        unsure.iter().zip(redone).for_each(|(&query, neighbors)| found[query] = neighbors);
        Ok(found)
    }

    /// The nearest of the candidates, leaving out the row itself.
    pub fn best(&self, row: usize, candidates: &mut dyn Iterator<Item = u32>) -> Found {
        let distance = |other: usize| {
            self.points.squared_distance(self.cpu, row, other) + self.lift(row) + self.lift(other)
        };
        let mut found: Found = candidates
            .filter(|&other| other as usize != row)
            .map(|other| (distance(other as usize), other))
            .collect();
        // Distances are not negative, so their bits order as they do.
        let key = |&(distance, other): &(f32, u32)| u64::from(distance.to_bits()) << 32 | u64::from(other);
        if found.len() / 2 > self.count {
            found.select_nth_unstable_by_key(self.count, key);
            found.truncate(self.count);
        }
        found.sort_unstable_by_key(key);
        found[..self.count.min(found.len())].to_vec()
    }
}

/// The rows in their leading components.
struct Reduced {
    scores: Prepared,
    lifts: Vec<f32>,
}

impl Reduced {
    fn of(space: &Space, random: Random, context: &Context) -> Result<Self> {
        let (points, cpu) = (space.points, Cpu::default().threaded());
        let sample = points.select(&random.named("sample").spread(4096, points.rows()));
        let components = Components::of(
            &sample,
            COMPONENTS.min(points.width()),
            Precision::Rough,
            random.named("axes"),
            context,
        )?;
        // The mean rides along as one more column, for the length of each centred row.
        let (projection, count) = (components.projection(|_| 1.0), components.variances.len());
        let weight =
            |i, j| if j < count { projection.weights().row(i)[j] } else { components.mean.row(0)[i] };
        let bias =
            Matrix::from_fn(1, count + 1, |_, j| projection.bias().row(0).get(j).copied().unwrap_or(0.0));
        let mut projected = Matrix::zeros(points.rows(), count + 1);
        points.product(
            cpu,
            &mut projected,
            Start::Row(&bias),
            &Matrix::from_fn(points.width(), count + 1, weight),
        );
        let scores = Prepared::Dense(Matrix::from_fn(points.rows(), count, |i, j| projected.row(i)[j]));
        let mean_square: f32 = components.mean.cells().map(|mean| mean * mean).sum();
        let lift = |row| {
            let centred = points.squared_length(row) - 2.0 * projected.row(row)[count] + mean_square;
            RESIDUAL_SHARE * (centred - scores.squared_length(row)).max(0.0) + space.lift(row)
        };
        Ok(Self { lifts: (0..points.rows()).into_par_iter().map(lift).collect(), scores })
    }
}

/// A few rows with their true neighbours.
struct Pilot {
    rows: Vec<usize>,
    truth: Vec<Found>,
    demand: Demand,
}

impl Pilot {
    fn neighbor_rows(&self) -> Vec<Vec<u32>> {
        self.truth.iter().map(|found| found.iter().map(|&(_, row)| row).collect()).collect()
    }

    /// The effort that meets these needs, but for this share of the allowed loss.
    fn enough<T: Copy + PartialOrd>(&self, mut needs: Vec<T>, share: f64) -> Option<T> {
        needs.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        needs.get((needs.len() as f64 * (1.0 - share * self.demand.loss)) as usize).copied()
    }

    fn candidates_needed(&self, reduced: &Reduced, context: &Context) -> Result<usize> {
        let targets = |query: usize| self.truth[query].iter().map(|&(_, row)| row as usize).collect();
        let search = Exhaustive::lifted(&reduced.scores, |row| reduced.lifts[row]);
        Ok(self.enough(search.ranks(&reduced.scores.select(&self.rows), context, targets)?, 1.0).unwrap_or(1))
    }

    /// A neighbour as near as the farthest true one counts as found, since ties are arbitrary.
    fn recall(&self, found: &[Found]) -> f64 {
        let hits = |(&row, truth): (&usize, &Found)| {
            let reach = truth.last().map_or(0.0, |&(distance, _)| distance);
            found[row].iter().filter(|&&(distance, _)| distance <= reach).count()
        };
        self.rows.iter().zip(&self.truth).map(hits).sum::<usize>() as f64
            / self.truth.iter().map(Vec::len).sum::<usize>().max(1) as f64
    }
}

pub(super) fn pack(found: Vec<Found>) -> SparseMatrix {
    let mut matrix = SparseMatrix::new(found.len());
    for neighbors in found {
        neighbors.iter().for_each(|&(distance, row)| matrix.push(row as usize, distance));
        matrix.end_row();
    }
    matrix
}
