//! The neighbour graph.

pub(crate) mod affinity;
mod cells;
mod edges;
mod exact;
mod search;

use std::fmt;

pub(crate) use edges::{Usual, among_scaled_rows, given, symmetric, weighted};
pub(crate) use exact::Exhaustive;
pub(crate) use search::{Demand, Neighbors, nearest};
use serde::Serialize;
use tangentia_compute::SparseMatrix;

use crate::prepare::{Preparation, Training};
use crate::{Config, Context, EdgeWeights, Error, Metric, Result, RowSource};

const DEFAULT_NEIGHBORS: usize = 15;

/// Each row's nearest rows. It need not be symmetric, and no row is its own neighbour.
#[derive(Clone, Debug)]
pub struct Graph {
    squared_distances: SparseMatrix,
    weights: SparseMatrix,
    metric: Metric,
    /// How the rows were scaled.
    pub scaling: String,
    /// The size and the quality of the graph.
    pub summary: GraphSummary,
    /// What the user should know about it.
    pub warnings: Vec<String>,
}

/// The size and the quality of a graph.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct GraphSummary {
    /// Edges, counting each direction.
    pub edges: usize,
    /// Sets of rows with no edge between them.
    pub pieces: usize,
    /// Rows that have no neighbour.
    pub rows_without_edges: usize,
    /// Rows that are zero throughout, which have no direction under cosine.
    pub zero_rows: usize,
    /// The share of true neighbours found, measured on a sample. `None` for an exact graph.
    pub recall: Option<f64>,
}

/// Finds the neighbours of the scaled rows, 15 by default. It uses the options of the graph, `scale` and `seed`.
pub fn graph(source: &dyn RowSource, config: &Config, context: &Context) -> Result<Graph> {
    config.validate_graph()?;
    context.reserve(128.0 * source.schema().width as f64)?;
    context.run(|| {
        let training = Training::new(source, Preparation::for_graph(config), context)?;
        let found = among_scaled_rows(&training, config, DEFAULT_NEIGHBORS, context)?;
        let weights = weighted(found.squared_distances.clone(), config, EdgeWeights::Binary);
        let summary = GraphSummary::of(&found.squared_distances, found.recall, training.zero_rows);
        let warning = |recall| format!("only about {:.0}% of the true neighbours were found: these rows spread in too many directions for a fast search", 100.0 * recall);
        let warnings = found.recall.filter(|&recall| recall < 0.95).map(warning).into_iter().collect();
        Ok(Graph { weights, warnings,
            squared_distances: found.squared_distances,
            metric: config.metric,
            scaling: training.scaling,
            summary,
        })
    })
}

/// The number of neighbours that was asked for, or as many of `default` as there are.
pub(crate) fn neighbor_count(config: &Config, default: usize, rows: usize) -> Result<usize> {
    match config.neighbors {
        Some(asked) if asked >= rows => Err(Error::Data(format!(
            "--neighbors {asked} needs more rows than the {rows} given; use at most {}",
            rows - 1
        ))),
        asked => Ok(asked.unwrap_or(default.min(rows - 1))),
    }
}

impl Graph {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.squared_distances.rows()
    }

    /// A row's neighbours, nearest first, with the weights of the edges to them.
    pub fn weights(&self, row: usize) -> impl ExactSizeIterator<Item = (usize, f32)> {
        self.weights.row_entries(row)
    }

    /// A row's neighbours, nearest first, with their distances between scaled rows. The cosine distance is 1 - cos.
    pub fn neighbors(&self, row: usize) -> impl ExactSizeIterator<Item = (usize, f32)> {
        let distance =
            |squared: f32| if self.metric == Metric::Cosine { squared / 2.0 } else { squared.sqrt() };
        self.squared_distances.row_entries(row).map(move |(other, squared)| (other, distance(squared)))
    }
}

impl GraphSummary {
    pub(crate) fn of(edges: &SparseMatrix, recall: Option<f64>, zero_rows: usize) -> Self {
        let rows_without_edges = (0..edges.rows()).filter(|&row| edges.row(row).0.is_empty()).count();
        Self { edges: edges.entries(), pieces: count_pieces(edges), rows_without_edges, zero_rows, recall }
    }
}

impl fmt::Display for GraphSummary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} edges in {} piece{}",
            self.edges,
            self.pieces,
            if self.pieces == 1 { "" } else { "s" }
        )?;
        if let Some(recall) = self.recall {
            write!(f, ", recall about {recall:.3}")?;
        }
        let oddities = [(self.rows_without_edges, "rows with no edge"), (self.zero_rows, "all-zero rows")];
        oddities
            .iter()
            .filter(|(count, _)| *count > 0)
            .try_for_each(|(count, what)| write!(f, ", {what}: {count}"))
    }
}

fn count_pieces(edges: &SparseMatrix) -> usize {
    fn root(parents: &mut [u32], mut row: usize) -> usize {
        while parents[row] as usize != row {
            parents[row] = parents[parents[row] as usize];
            row = parents[row] as usize;
        }
        row
    }
    let mut parents: Vec<u32> = (0..edges.rows() as u32).collect();
    for row in 0..edges.rows() {
        for (other, _) in edges.row_entries(row) {
            let (a, b) = (root(&mut parents, row), root(&mut parents, other));
            parents[a.max(b)] = a.min(b) as u32;
        }
    }
    parents.iter().enumerate().filter(|&(row, &parent)| parent as usize == row).count()
}
