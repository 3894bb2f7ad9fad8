//! The joint probabilities of t-SNE, among near neighbours.

use rayon::prelude::*;
use tangentia_compute::{Random, SparseMatrix};

use crate::graph::{Demand, nearest};
use crate::prepare::Prepared;
use crate::{Context, Metric, Result};

/// A symmetric matrix that sums to 1. Zeros fill each row up to a multiple of four entries.
pub(super) fn of(
    points: &Prepared,
    perplexity: f32,
    random: Random,
    context: &Context,
) -> Result<SparseMatrix> {
    let rows = points.rows();
    let count = ((3.0 * perplexity) as usize).min(rows - 1);
    let mut edges =
        nearest(points, Metric::Euclidean, count, Demand::FAITHFUL, random, context)?.squared_distances;
    let chances = |row| context.check().map(|()| conditional(edges.row(row).1, perplexity));
    let chances: Vec<Vec<f32>> = (0..rows).into_par_iter().map(chances).collect::<Result<_>>()?;
    chances.iter().enumerate().for_each(|(row, chances)| edges.values_mut(row).copy_from_slice(chances));

    let (incoming, mut joint, mut both) = (edges.transposed(), SparseMatrix::new(rows), Vec::new());
    for row in 0..rows {
        context.check()?;
        both.clear();
        both.extend(edges.row_entries(row).chain(incoming.row_entries(row)));
        both.sort_by_key(|&(other, _)| other);
        let mut entries = 0usize;
        for pair in both.chunk_by(|a, b| a.0 == b.0) {
            joint.push(pair[0].0, pair.iter().map(|(_, chance)| chance).sum::<f32>() / (2 * rows) as f32);
            entries += 1;
        }
        (entries..entries.next_multiple_of(4)).for_each(|_| joint.push(row, 0.0));
        joint.end_row();
    }
    Ok(joint)
}

/// A Gaussian over the neighbours, as wide as gives it this perplexity. They come nearest first.
fn conditional(squared_distances: &[f32], perplexity: f32) -> Vec<f32> {
    let (nearest, furthest) = (squared_distances[0], squared_distances[squared_distances.len() - 1]);
    let gaps: Vec<f32> = squared_distances
        .iter()
        .map(|distance| (distance - nearest) / (furthest - nearest).max(1e-30))
        .collect();
    let (mut weights, mut total, mut bounds) = (vec![0.0; gaps.len()], 0.0, [-8.0f32, 24.0]);
    // Bisection on the logarithm of the precision.
    for _ in 0..18 {
        let middle = (bounds[0] + bounds[1]) / 2.0;
        let precision = middle.exp2();
        // The floor keeps products of the weights from becoming subnormal.
        weights.iter_mut().zip(&gaps).for_each(|(weight, gap)| *weight = (-precision * gap).max(-25.0).exp());
        total = weights.iter().sum::<f32>();
        let entropy = total.ln()
            + precision
                * weights
                    .iter()
                    .zip(&gaps)
                    .map(|(weight, gap)| weight * gap.min(25.0 / precision))
                    .sum::<f32>()
                / total;
        bounds[usize::from(entropy < perplexity.ln())] = middle;
    }
    weights.iter().map(|weight| weight / total).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_perplexity_is_met_at_any_scale() {
        for scale in [1e-12, 1.0, 1e12] {
            let distances: Vec<f32> = (0..90).map(|rank| scale * (1.0 + (rank as f32).powf(1.5))).collect();
            let entropy: f32 =
                super::conditional(&distances, 30.0).iter().map(|chance| -chance * chance.ln()).sum();
            assert!((entropy.exp() - 30.0).abs() < 0.05, "{}", entropy.exp());
        }
    }
}
