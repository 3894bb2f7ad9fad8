//! The neighbour graph against a plain search in f64.

use tangentia::ndarray::{Array2, Axis};
use tangentia::{Config, Context, Dataset, Graph, Metric, Rows, Scale};

use crate::common::*;

fn graph(rows: Rows, metric: Metric) -> Graph {
    let config = Config { metric, scale: Scale::None, neighbors: Some(8), ..Config::default() };
    tangentia::graph(&Dataset::from(rows), &config, &Context::default()).unwrap()
}

/// Checks the distances of 150 rows, and gives the share of their neighbours that are true ones.
fn recall(graph: &Graph, rows: &Array2<f32>, metric: Metric) -> f64 {
    let rows = rows.mapv(f64::from);
    let squares = (&rows * &rows).sum_axis(Axis(1));
    let (mut hits, mut edges) = (0, 0);
    for row in (0..rows.nrows()).step_by(rows.nrows().div_ceil(150)) {
        let dots = rows.dot(&rows.row(row));
        let distance = |other: usize| match metric {
            Metric::Euclidean => (squares[row] + squares[other] - 2.0 * dots[other]).max(0.0).sqrt(),
            Metric::Cosine => 1.0 - dots[other] / (squares[row] * squares[other]).sqrt().max(1e-30),
        };
        let mut all: Vec<f64> = (0..rows.nrows()).filter(|&other| other != row).map(distance).collect();
        let reach = *all.select_nth_unstable_by(7, f64::total_cmp).1;
        assert_eq!(graph.neighbors(row).len(), 8);
        assert!(graph.neighbors(row).map(|(_, distance)| distance).is_sorted());
        for (other, found) in graph.neighbors(row) {
            assert!(other != row && (f64::from(found) - distance(other)).abs() < 1e-3 * (1.0 + reach));
            (hits, edges) = (hits + usize::from(distance(other) <= reach + 1e-5), edges + 1);
        }
    }
    hits as f64 / f64::from(edges)
}

#[test]
fn small_graphs_are_exact() {
    let mut counts = documents(150, 600, 20);
    counts.row_mut(0).fill(0.0);
    for rows in [blobs(700), blobs(150) + 1000.0, counts] {
        for metric in [Metric::Euclidean, Metric::Cosine] {
            let graph = graph(sparse(rows.view()), metric);
            assert_eq!((graph.summary.recall, recall(&graph, &rows, metric)), (None, 1.0), "{metric}");
        }
    }
}

#[test]
fn tight_groups_far_apart_keep_their_true_neighbours() {
    let rows = gaussian(1, 600, 5) + Array2::from_shape_fn((600, 5), |(i, _)| (i / 200) as f32 * 3e3);
    assert_eq!(recall(&graph(rows.view().into(), Metric::Euclidean), &rows, Metric::Euclidean), 1.0);
}

#[test]
fn large_graphs_are_approximate_and_nearly_right() {
    let wide =
        gaussian(1, 14_000, 5).dot(&gaussian(2, 5, 300)).mapv(f32::tanh) + gaussian(3, 14_000, 300) * 0.1;
    let with_copies =
        gaussian(4, 30_000, 6).select(Axis(0), &(0..30_000).chain([3; 25_000]).collect::<Vec<_>>());
    for (rows, metric) in
        [(&wide, Metric::Euclidean), (&wide, Metric::Cosine), (&with_copies, Metric::Euclidean)]
    {
        let graph = graph(rows.view().into(), metric);
        assert!(graph.summary.recall.unwrap() > 0.98 && recall(&graph, rows, metric) > 0.98, "{metric}");
    }
}
