//! How well an embedding keeps the distances of the input.

use tangentia_compute::{Cpu, Random, Shortlist};

use super::NEIGHBORS;
use crate::graph::Exhaustive;
use crate::prepare::Prepared;
use crate::{Context, Result};

/// The most rows whose neighbourhoods are examined.
const QUERIES: usize = 2000;
/// The most pairs of rows whose distances are ranked.
const PAIRS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Structure {
    pub neighbors_kept: f64,
    pub trustworthiness: f64,
    pub distance_correlation: f64,
}

/// The scores of each embedding of `input`, which has at least 3 rows.
pub(super) fn scores(input: &Prepared, embeddings: &[Prepared], context: &Context) -> Result<Vec<Structure>> {
    let (rows, random) = (input.rows(), Random::new(0));
    let (count, queries) = (NEIGHBORS.min((rows - 1) / 2), random.spread(QUERIES, rows));
    let meter = context.stage("neighbourhoods", (embeddings.len() + 1) * queries.len());
    let others = |query: usize, list: &mut Shortlist| -> Vec<usize> {
        list.drain().map(|(_, row)| row as usize).filter(|&row| row != queries[query]).take(count).collect()
    };
    let near = |embedding: &Prepared| {
        Exhaustive::new(embedding).search(&embedding.select(&queries), count + 1, &meter, others)
    };
    let near = embeddings.iter().map(near).collect::<Result<Vec<_>>>()?;

    // For each embedded neighbour, how many other rows are nearer in the input.
    let ranks =
        Exhaustive::new(input).with_all_scores(&input.select(&queries), &meter, |query, scores| {
            let nearer = |&row: &usize| {
                scores.iter().filter(|&&score| score < scores[row]).count()
                    - usize::from(scores[queries[query]] < scores[row])
            };
            near.iter().map(|near| near[query].iter().map(nearer).collect()).collect::<Vec<Vec<usize>>>()
        })?;

    let pairs = pairs(rows, random);
    let input_order = distance_ranks(input, &pairs);
    let score = |(index, embedding)| {
        let nearer = ranks.iter().flat_map(|ranks: &Vec<Vec<usize>>| &ranks[index]).copied();
        let examined = (queries.len() * count) as f64;
        let excess: usize = nearer.clone().map(|nearer: usize| (nearer + 1).saturating_sub(count)).sum();
        Structure {
            neighbors_kept: nearer.filter(|&nearer| nearer < count).count() as f64 / examined,
            trustworthiness: 1.0 - 2.0 * excess as f64 / (examined * (2 * rows - 3 * count - 1) as f64),
            distance_correlation: correlation(&input_order, &distance_ranks(embedding, &pairs)),
        }
    };
    Ok(embeddings.iter().enumerate().map(score).collect())
}

fn pairs(rows: usize, random: Random) -> Vec<(usize, usize)> {
    if rows * (rows - 1) / 2 <= PAIRS {
        return (0..rows).flat_map(|a| (0..a).map(move |b| (a, b))).collect();
    }
    (0..PAIRS).map(|pair| (pair % rows, (pair % rows + 1 + random.below(pair, rows - 1)) % rows)).collect()
}

/// The rank of each pair's distance; equal distances share their mean rank.
fn distance_ranks(points: &Prepared, pairs: &[(usize, usize)]) -> Vec<f64> {
    let cpu = Cpu::default();
    let mut sorted: Vec<(f32, usize)> =
        pairs.iter().map(|&(a, b)| points.squared_distance(cpu, a, b)).zip(0..).collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut ranks, mut first) = (vec![0.0; pairs.len()], 0);
    for equal in sorted.chunk_by(|a, b| a.0 == b.0) {
        equal.iter().for_each(|&(_, pair)| ranks[pair] = first as f64 + (equal.len() - 1) as f64 / 2.0);
        first += equal.len();
    }
    ranks
}

/// Pearson's correlation of two lists of ranks; 0 where one is constant.
fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let mean = (a.len() - 1) as f64 / 2.0;
    let covariance =
        |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - mean) * (b - mean)).sum::<f64>();
    covariance(a, b) / (covariance(a, a) * covariance(b, b)).sqrt().max(f64::MIN_POSITIVE)
}
