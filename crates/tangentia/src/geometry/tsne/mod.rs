//! t-SNE (van der Maaten and Hinton, 2008), with the schedule of openTSNE.

mod affinities;
mod repulsion;

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use repulsion::Tree;
use tangentia_compute::{Matrix, Random, SparseMatrix};

use crate::network::apply;
use crate::prepare::{Components, Precision, Prepared};
use crate::{Context, Error, Result};

type Point = [f32; 2];

/// Steps, and how much attraction is exaggerated in them.
const PHASES: [(usize, f32); 2] = [(250, 12.0), (500, 1.0)];
const MOMENTUM: f32 = 0.8;
const LONGEST_STEP: f32 = 5.0;

/// The leading two principal components of some points, such as codes: a map for a model that has none.
pub fn principal_plane(points: ArrayView2<f32>, context: &Context) -> Result<Array2<f32>> {
    if points.is_empty() || !points.iter().all(|value| value.is_finite()) {
        return Err(Error::Data("a layout needs at least one point, and finite values".into()));
    }
    let (points, count) = (Prepared::Dense(matrix(points)), points.ncols().min(2));
    context.run(|| {
        let sample = points.select(&super::spread(10_000, points.rows()));
        let components =
            Components::of(&sample, count, Precision::Rough, Random::new(0), &context.unobserved())?;
        let scores = apply(&[components.projection(|_| 1.0)], points.dense(), context)?;
        Ok(Array2::from_shape_fn((points.rows(), 2), |(i, j)| scores.row(i).get(j).copied().unwrap_or(0.0)))
    })
}

/// A 2-D layout of some points, such as codes. A `perplexity` above a third of the points is lowered to that.
pub fn tsne(points: ArrayView2<f32>, perplexity: f32, seed: u64, context: &Context) -> Result<Array2<f32>> {
    let (rows, random) = (points.nrows(), Random::new(seed));
    if !(perplexity.is_finite() && perplexity >= 1.0) {
        return Err(Error::Config(format!("--perplexity is {perplexity}; use at least 1, such as 30")));
    }
    if rows < 4 {
        return Err(Error::Data(format!("t-SNE needs at least 4 rows, and was given {rows}")));
    }
    let perplexity = perplexity.min((rows - 1) as f32 / 3.0);
    context.reserve(rows as f64 * (200.0 * f64::from(perplexity) + 8.0 * points.ncols() as f64))?;
    let start = principal_plane(points, context)?;
    let size = 1e-4 / start.column(0).std(0.0).max(1e-30);
    // A little jitter parts copies of a row, and lets points that start on a line leave it.
    let place =
        |row: usize| [0, 1].map(|axis| size * start[[row, axis]] + 1e-6 * random.child(row).signed(axis));
    let mut places: Vec<Point> = (0..rows).map(place).collect();
    context.run(|| {
        let affinities = affinities::of(&Prepared::Dense(matrix(points)), perplexity, random, context)?;
        descend(&mut places, &affinities, context)
    })?;
    Ok(Array2::from_shape_fn((rows, 2), |(row, axis)| places[row][axis]))
}

fn matrix(points: ArrayView2<f32>) -> Matrix {
    Matrix::from_fn(points.nrows(), points.ncols(), |i, j| points[[i, j]])
}

/// Gradient descent with momentum, and a gain for each coordinate (Jacobs, 1988).
fn descend(places: &mut Vec<Point>, affinities: &SparseMatrix, context: &Context) -> Result<()> {
    let (rows, meter) = (places.len(), context.stage("t-SNE", PHASES.iter().map(|phase| phase.0).sum()));
    let (mut tree, mut motions) = (Tree::new(rows), vec![([0.0f32; 2], [1.0f32; 2]); rows]);
    for (steps, exaggeration) in PHASES {
        let rate = rows as f32 / exaggeration;
        for _ in 0..steps {
            let pushes = tree.repulsion(places);
            let moved = |(row, (velocity, gains)): (usize, &mut (Point, Point))| {
                let pull = attraction(places, row, affinities);
                for axis in 0..2 {
                    let gradient = exaggeration * pull[axis] - pushes[row][axis];
                    let keeps_going = (gradient > 0.0) != (velocity[axis] > 0.0);
                    gains[axis] = if keeps_going { gains[axis] + 0.2 } else { 0.8 * gains[axis] + 0.01 };
                    velocity[axis] = MOMENTUM * velocity[axis] - rate * gains[axis] * gradient;
                }
                let length = (velocity[0].powi(2) + velocity[1].powi(2)).sqrt();
                *velocity = velocity.map(|part| part * (LONGEST_STEP / length).min(1.0));
                [0, 1].map(|axis| places[row][axis] + velocity[axis])
            };
            *places = motions.par_iter_mut().enumerate().with_min_len(256).map(moved).collect();
            meter.advance(1)?;
        }
    }
    Ok(())
}

/// Σ p (y - yⱼ) / (1 + |y - yⱼ|²), four neighbours at a time so that the division vectorises.
fn attraction(places: &[Point], row: usize, affinities: &SparseMatrix) -> Point {
    let ([x, y], (others, weights)) = (places[row], affinities.row(row));
    let (mut sum_x, mut sum_y) = ([0.0f32; 4], [0.0f32; 4]);
    for (others, weights) in others.as_chunks::<4>().0.iter().zip(weights.as_chunks::<4>().0) {
        let others = others.map(|other| places[other as usize]);
        for lane in 0..4 {
            let (dx, dy) = (x - others[lane][0], y - others[lane][1]);
            let force = weights[lane] / (1.0 + dx * dx + dy * dy);
            sum_x[lane] += force * dx;
            sum_y[lane] += force * dy;
        }
    }
    [sum_x.iter().sum(), sum_y.iter().sum()]
}
