//! The weighted edges that a method trains on: found among the rows, or given by the user.

use rayon::prelude::*;
use tangentia_compute::{Random, SparseMatrix};

use super::search::{Neighbors, Space, pack};
use super::{Demand, Exhaustive, nearest, neighbor_count};
use crate::prepare::{Prepared, Training};
use crate::{Config, Context, EdgeWeights, Error, Metric, Result, Rows};

/// A method's graph where the options say nothing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Usual {
    pub neighbors: usize,
    pub weights: EdgeWeights,
}

/// The neighbours of the scaled rows, by count or by radius.
pub(crate) fn among_scaled_rows(
    training: &Training,
    config: &Config,
    usual: usize,
    context: &Context,
) -> Result<Neighbors> {
    let count = neighbor_count(config, usual, training.rows())?;
    context
        .reserve(training.rows() as f64 * (4.0 * training.cells_per_row() + 1024.0 + 16.0 * count as f64))?;
    let mut points = training.prepare(&(0..training.rows()).collect::<Vec<_>>())?;
    if config.metric == Metric::Cosine {
        points.normalise_rows();
    }
    if !(0..points.rows()).into_par_iter().all(|row| (16.0 * points.squared_length(row)).is_finite()) {
        return Err(Error::too_large());
    }
    match config.radius {
        Some(radius) => within(&points, config.metric, radius, context),
        None => nearest(
            &points,
            config.metric,
            count,
            Demand::FAITHFUL,
            Random::new(config.seed).named("graph"),
            context,
        ),
    }
}

fn within(points: &Prepared, metric: Metric, radius: f64, context: &Context) -> Result<Neighbors> {
    let reach = if metric == Metric::Cosine { 2.0 * radius } else { radius * radius } as f32;
    let (search, space) = (Exhaustive::new(points), Space::new(points, metric, usize::MAX));
    let near = |row: usize, scores: &[f32]| {
        let limit = scores[row] + 1.001 * reach + 1e-5 * points.squared_length(row);
        let mut found =
            space.best(row, &mut (0..scores.len() as u32).filter(|&other| scores[other as usize] <= limit));
        found.retain(|&(distance, _)| distance <= reach);
        found
    };
    let pilot = Random::new(0).spread(96, points.rows());
    let degrees = search.with_all_scores(&points.select(&pilot), &context.silent(), |query, scores| {
        near(pilot[query], scores).len()
    })?;
    context
        .reserve(48.0 * points.rows() as f64 * degrees.iter().sum::<usize>() as f64 / pilot.len() as f64)?;
    let squared_distances =
        pack(search.with_all_scores(points, &context.stage("neighbours", points.rows()), near)?);
    if squared_distances.entries() == 0 {
        return Err(Error::Data(format!(
            "no two scaled rows lie within --radius {radius}; raise it, or use --neighbors"
        )));
    }
    Ok(Neighbors { squared_distances, recall: None })
}

/// Turns squared distances into weights.
pub(crate) fn weighted(mut edges: SparseMatrix, config: &Config, usual: EdgeWeights) -> SparseMatrix {
    let kind =
        config.edge_weights.unwrap_or(if config.heat_width.is_some() { EdgeWeights::Heat } else { usual });
    let mean =
        (0..edges.rows()).flat_map(|row| edges.row(row).1).map(|&square| f64::from(square)).sum::<f64>()
            / edges.entries() as f64;
    let width = config.heat_width.unwrap_or(mean.max(1e-30));
    let weight = |square: f32| {
        if kind == EdgeWeights::Heat { (-f64::from(square) / width).exp().max(1e-20) as f32 } else { 1.0 }
    };
    (0..edges.rows())
        .for_each(|row| edges.values_mut(row).iter_mut().for_each(|value| *value = weight(*value)));
    edges
}

/// A user's matrix of weights, checked, and without edges from a row to itself.
pub(crate) fn given(weights: &Rows, rows: usize) -> Result<SparseMatrix> {
    if (weights.len(), weights.width()) != (rows, rows) {
        return Err(Error::Data(format!(
            "the graph is {} by {}, and the data has {rows} rows; it needs a row and a column for each",
            weights.len(),
            weights.width()
        )));
    }
    let mut edges = SparseMatrix::new(rows);
    for row in 0..rows {
        weights.row(row).for_each_nonzero(|other, weight| {
            if other != row {
                edges.push(other, weight);
            }
        });
        edges.end_row();
        if let Some((other, weight)) =
            edges.row_entries(row).find(|(_, weight)| !(0.0..f32::INFINITY).contains(weight))
        {
            return Err(Error::Data(format!(
                "the graph has the weight {weight} at row {}, column {}; weights must be finite and not negative",
                row + 1,
                other + 1
            )));
        }
    }
    if edges.entries() == 0 {
        Err(Error::Data("the graph has no edge between two rows".into()))
    } else {
        Ok(edges)
    }
}

/// Each pair of rows with the larger weight of its two directions.
pub(crate) fn symmetric(edges: &SparseMatrix) -> SparseMatrix {
    let (reversed, mut both, mut joined) = (edges.transposed(), SparseMatrix::new(edges.rows()), Vec::new());
    for row in 0..edges.rows() {
        joined.clear();
        joined.extend(edges.row_entries(row).chain(reversed.row_entries(row)));
        joined.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        joined.chunk_by(|a, b| a.0 == b.0).for_each(|same| both.push(same[0].0, same[0].1));
        both.end_row();
    }
    both
}
