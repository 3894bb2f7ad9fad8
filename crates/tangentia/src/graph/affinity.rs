//! The symmetric graph that clusters are cut from and labels are spread over.

use tangentia_compute::SparseMatrix;

/// The neighbours of a row that count.
pub(crate) const RANKS: usize = 10;

/// Joins two rows by 1 / (the rank of each among the other's neighbours). Ranks need no scale, and they
/// weaken the edges to hubs and from outliers. `neighbors` lists the nearest first.
pub(crate) fn by_rank(neighbors: &SparseMatrix) -> SparseMatrix {
    let listed = |row: usize| neighbors.row(row).0.iter().take(RANKS).map(|&other| other as usize);
    let mut edges = SparseMatrix::new(neighbors.rows());
    for row in 0..neighbors.rows() {
        for (rank, other) in listed(row).enumerate() {
            let back = listed(other).position(|listed| listed == row).map_or(2 * RANKS, |rank| rank + 1);
            edges.push(other, 1.0 / ((rank + 1) * back) as f32);
        }
        edges.end_row();
    }
    super::symmetric(&edges)
}

/// The sum of symmetric graphs, each with its share, so that a row's edges weigh 1 on average.
pub(crate) fn blend(graphs: &[(&SparseMatrix, f32)]) -> SparseMatrix {
    let (rows, shares) = (graphs[0].0.rows(), graphs.iter().map(|(_, share)| f64::from(*share)).sum::<f64>());
    let factor = |&(graph, share): &(&SparseMatrix, f32)| {
        let total: f64 = (0..rows).flat_map(|row| graph.row(row).1).map(|&weight| f64::from(weight)).sum();
        f64::from(share) * rows as f64 / (shares * total)
    };
    let (factors, mut sum, mut joined) =
        (graphs.iter().map(factor).collect::<Vec<_>>(), SparseMatrix::new(rows), Vec::new());
    for row in 0..rows {
        joined.clear();
        for ((graph, _), factor) in graphs.iter().zip(&factors) {
            joined.extend(graph.row_entries(row).map(|(other, weight)| (other, f64::from(weight) * factor)));
        }
        joined.sort_by_key(|&(other, _)| other);
        for same in joined.chunk_by(|a, b| a.0 == b.0) {
            sum.push(same[0].0, (same.iter().map(|(_, weight)| weight).sum::<f64>() as f32).max(1e-12));
        }
        sum.end_row();
    }
    sum
}
