//! Lloyd's algorithm, from k-means++ seeds (Arthur and Vassilvitskii, 2007).

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use tangentia_compute::{Backend, Buffer, Cpu, Matrix, Random, Start};

use crate::{Context, Error, Result};

const MOST_ROUNDS: usize = 300;
/// A run ends when the centres move less than this share of a column's mean variance, in squares.
const TOLERANCE: f64 = 1e-4;
/// Rows that are scored at once.
const TILE: usize = 256;

/// The result of [`kmeans`].
#[derive(Clone, Debug, PartialEq)]
pub struct Clustering {
    /// One row for each cluster.
    pub centres: Array2<f32>,
    /// The cluster of each row.
    pub clusters: Vec<u32>,
    /// The sum of the squared distances from the rows to their centres.
    pub inertia: f64,
}

/// The best of `restarts` runs of k-means with `count` clusters.
pub fn kmeans(
    rows: ArrayView2<f32>,
    count: usize,
    restarts: usize,
    seed: u64,
    context: &Context,
) -> Result<Clustering> {
    if !(1..=rows.nrows()).contains(&count)
        || rows.ncols() == 0
        || !rows.iter().all(|value| value.abs() < 1e18)
    {
        return Err(Error::Data(format!(
            "k-means with {count} clusters needs at least as many rows, of finite values; there are {}",
            rows.nrows()
        )));
    }
    let mean = rows.mapv(f64::from).mean_axis(ndarray::Axis(0)).unwrap_or_default().mapv(|mean| mean as f32);
    let points = Matrix::from_fn(rows.nrows(), rows.ncols(), |i, j| rows[[i, j]] - mean[j]);
    let squares: Vec<f32> =
        points.iter_rows().map(|point| point.iter().map(|value| value * value).sum()).collect();
    let meter = context.stage("k-means", restarts.max(1));
    let run = |restart| {
        let mut centres = seeds(&points, &squares, count, Random::new(seed).child(restart), context)?;
        let variance = squares.iter().map(|&square| f64::from(square)).sum::<f64>() / rows.len() as f64;
        lloyd(&points, &mut centres, MOST_ROUNDS, TOLERANCE * variance, context)?;
        let clusters = assign(&centres, &points, context)?;
        let distance = |(point, &cluster): (&[f32], &u32)| {
            f64::from(Cpu::default().squared_distance(point, centres.row(cluster as usize)))
        };
        let inertia = points.iter_rows().zip(&clusters).map(distance).sum();
        meter.advance(1)?;
        Ok(Clustering {
            centres: Array2::from_shape_fn((count, rows.ncols()), |(i, j)| centres.row(i)[j] + mean[j]),
            clusters,
            inertia,
        })
    };
    let runs = context.run(|| (0..restarts.max(1)).into_par_iter().map(run).collect::<Result<Vec<_>>>())?;
    Ok(runs.into_iter().min_by(|a, b| a.inertia.total_cmp(&b.inertia)).expect("there is a run"))
}

/// `count` centres that follow the density of the rows: a few rounds from randomly chosen rows.
pub(crate) fn quick_centres(
    points: &Matrix,
    count: usize,
    rounds: usize,
    random: Random,
    context: &Context,
) -> Result<Matrix> {
    let mut centres = points.select(random.spread(count, points.rows()).into_iter());
    lloyd(points, &mut centres, rounds, 0.0, context)?;
    Ok(centres)
}

/// Each next seed is the best of a few rows that are drawn by their squared distance from the earlier ones.
fn seeds(
    points: &Matrix,
    squares: &[f32],
    count: usize,
    random: Random,
    context: &Context,
) -> Result<Matrix> {
    let (tries, mut chosen, mut gaps) =
        (2 + (count as f64).ln() as usize, Vec::new(), vec![f32::MAX; points.rows()]);
    let (mut dots, mut running) = (Matrix::zeros(tries, points.rows()), Vec::new());
    for seed in 0..count {
        context.check()?;
        running.clear();
        running.extend(gaps.iter().scan(0.0, |sum, &gap| {
            *sum += f64::from(gap);
            Some(*sum)
        }));
        let draw = |attempt| {
            running.partition_point(|&sum| {
                sum < f64::from(random.child(seed).uniform(attempt)) * running[gaps.len() - 1]
            })
        };
        let candidates: Vec<usize> = (0..tries).map(draw).collect();
        Cpu::default().product(
            dots.view_mut(),
            Start::Zero,
            points.select(candidates.iter().copied()).view(),
            points.t(),
        );
        for (dots, &candidate) in dots.iter_rows_mut().zip(&candidates) {
            let closer =
                |dot: f32, square: f32, gap: f32| (square + squares[candidate] - 2.0 * dot).max(0.0).min(gap);
            dots.iter_mut()
                .zip(squares)
                .zip(&gaps)
                .for_each(|((dot, &square), &gap)| *dot = closer(*dot, square, gap));
        }
        let left: Vec<f64> =
            dots.iter_rows().map(|gaps| gaps.iter().map(|&gap| f64::from(gap)).sum()).collect();
        let best =
            (0..if seed == 0 { 1 } else { tries }).min_by(|&a, &b| left[a].total_cmp(&left[b])).unwrap_or(0);
        gaps.copy_from_slice(dots.row(best));
        chosen.push(candidates[best]);
    }
    Ok(points.select(chosen.into_iter()))
}

fn lloyd(
    points: &Matrix,
    centres: &mut Matrix,
    rounds: usize,
    tolerance: f64,
    context: &Context,
) -> Result<()> {
    let mut means = Means::new(centres, points.rows());
    for _ in 0..rounds {
        if means.update(&assign(centres, points, context)?, points, centres) <= tolerance {
            break;
        }
    }
    Ok(())
}

/// The nearest centre of each row.
pub(crate) fn assign(centres: &Matrix, points: &Matrix, context: &Context) -> Result<Vec<u32>> {
    let halves: Vec<f32> =
        centres.iter_rows().map(|centre| centre.iter().map(|value| 0.5 * value * value).sum()).collect();
    let mut nearest = vec![0; points.rows()];
    // The rows lie along the vectors, so that the search over the centres needs no branch.
    nearest.par_chunks_mut(TILE).enumerate().try_for_each_init(
        Matrix::default,
        |dots: &mut Matrix, (tile, nearest)| {
            let mut best = [f32::NEG_INFINITY; TILE];
            for (group, halves) in halves.chunks(96).enumerate() {
                let (centres, rows) = (
                    centres.part(96 * group..96 * group + halves.len()),
                    points.part(tile * TILE..tile * TILE + nearest.len()),
                );
                dots.reshape(halves.len(), nearest.len());
                Cpu::default().product(dots.view_mut(), Start::Zero, centres, rows.t());
                for ((dots, half), centre) in dots.iter_rows().zip(halves).zip(96 * group as u32..) {
                    for ((best, nearest), dot) in best.iter_mut().zip(nearest.iter_mut()).zip(dots) {
                        let (score, mask) = (dot - half, u32::from(dot - half > *best).wrapping_neg());
                        (*best, *nearest) =
                            (if score > *best { score } else { *best }, *nearest & !mask | centre & mask);
                    }
                }
            }
            context.check()
        },
    )?;
    Ok(nearest)
}

/// The sums of each cluster's rows. Late in a run few rows change cluster, so only those are touched.
pub(crate) struct Means {
    sums: Matrix<f64>,
    sizes: Vec<usize>,
    clusters: Vec<u32>,
}

impl Means {
    pub fn new(centres: &Matrix, rows: usize) -> Self {
        Self {
            sums: Matrix::zeros(centres.rows(), centres.columns()),
            sizes: vec![0; centres.rows()],
            clusters: vec![u32::MAX; rows],
        }
    }

    /// Moves each centre to the mean of its rows, unless it has none. Returns the sum of the squared moves.
    pub fn update(&mut self, clusters: &[u32], points: &Matrix, centres: &mut Matrix) -> f64 {
        for (row, (old, &new)) in
            self.clusters.iter_mut().zip(clusters).enumerate().filter(|(_, (old, new))| **old != **new)
        {
            for (cluster, change) in
                [(*old, -1), (new, 1)].into_iter().filter(|&(cluster, _)| cluster != u32::MAX)
            {
                self.sizes[cluster as usize] = self.sizes[cluster as usize].wrapping_add_signed(change);
                self.sums
                    .row_mut(cluster as usize)
                    .iter_mut()
                    .zip(points.row(row))
                    .for_each(|(sum, &value)| *sum += change as f64 * f64::from(value));
            }
            *old = new;
        }
        let mut moved = 0.0;
        for ((centre, sums), &size) in
            centres.iter_rows_mut().zip(self.sums.iter_rows()).zip(&self.sizes).filter(|(_, size)| **size > 0)
        {
            for (cell, sum) in centre.iter_mut().zip(sums) {
                let mean = (sum / size as f64) as f32;
                (moved, *cell) = (moved + f64::from(mean - *cell).powi(2), mean);
            }
        }
        moved
    }
}
