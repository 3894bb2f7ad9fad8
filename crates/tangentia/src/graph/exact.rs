//! Distances from some rows to all others, by matrix products.

use std::ops::Range;

use rayon::prelude::*;
use tangentia_compute::{Backend, Buffer, Cpu, Cuda, Matrix, Shortlist, SparseMatrix, Start, View};

use crate::device::Gpu;
use crate::prepare::Prepared;
use crate::{Context, Meter, Result};

/// Queries in one task: enough to pay for packing a block of candidates.
const QUERIES: usize = 96;
const QUERIES_ON_GPU: usize = 4096;
/// Candidates in one product, so that the scores stay in cache.
const CANDIDATES: usize = 512;

/// Consecutive candidates. A candidate c scores |c|² + lift - 2 q·c for the query q, which orders as
/// the distance does; its lift is a squared length that lies outside its coordinates.
pub(super) struct Block {
    pub rows: Range<usize>,
    squares: Matrix,
}

impl Block {
    /// `square` gives |c|² + lift for each of the rows.
    pub fn new(rows: Range<usize>, square: impl Fn(usize) -> f32) -> Self {
        Self { squares: Matrix::from_fn(1, rows.len(), |_, j| square(rows.start + j)), rows }
    }

    /// `queries` holds -2 q in each row, and `candidates` has c in each column.
    pub fn score(&self, scores: &mut Matrix, queries: &Matrix, candidates: View<Matrix>) {
        scores.reshape(queries.rows(), self.rows.len());
        Cpu::default().product(scores.view_mut(), Start::Row(&self.squares), queries.view(), candidates);
    }
}

/// Rows made ready to be searched exhaustively.
pub(crate) struct Exhaustive<'a> {
    points: &'a Prepared,
    blocks: Vec<Block>,
    /// For sparse rows: the rows that have each column.
    postings: Option<SparseMatrix>,
}

impl<'a> Exhaustive<'a> {
    pub fn new(points: &'a Prepared) -> Self {
        Self::lifted(points, |_| 0.0)
    }

    pub fn lifted(points: &'a Prepared, lift: impl Fn(usize) -> f32 + Sync) -> Self {
        let postings = if let Prepared::Sparse(matrix) = points { Some(matrix.transposed()) } else { None };
        let size = if postings.is_some() { points.rows().max(1) } else { CANDIDATES };
        let block = |index| {
            Block::new(index * size..points.rows().min((index + 1) * size), |row| {
                points.squared_length(row) + lift(row)
            })
        };
        Self {
            points,
            blocks: (0..points.rows().div_ceil(size)).into_par_iter().map(block).collect(),
            postings,
        }
    }

    /// The multiply-adds, or work of like cost, of searching with every row as a query.
    pub fn cost(&self) -> f64 {
        let rows = self.points.rows() as f64;
        match &self.postings {
            None => rows * rows * (self.points.width() + 8) as f64,
            Some(postings) => {
                (0..postings.rows())
                    .map(|column| 24.0 * (postings.row(column).0.len() as f64).powi(2))
                    .sum::<f64>()
                    + 8.0 * rows * rows
            }
        }
    }

    /// Calls `visit(i, first, scores)` with the scores of the candidates from `first` on, for the query
    /// `rows.start + i`. The queries have the same form as the candidates.
    pub fn score(&self, queries: &Prepared, rows: Range<usize>, mut visit: impl FnMut(usize, usize, &[f32])) {
        let mut scores = Matrix::default();
        match (self.points, queries, &self.postings) {
            (Prepared::Dense(points), Prepared::Dense(queries), _) => {
                let doubled = doubled(queries, rows);
                for block in &self.blocks {
                    block.score(&mut scores, &doubled, points.part(block.rows.clone()).t());
                    scores.iter_rows().enumerate().for_each(|(i, scores)| visit(i, block.rows.start, scores));
                }
            }
            (_, Prepared::Sparse(queries), Some(postings)) => {
                scores.reshape(1, self.points.rows());
                let scores = scores.row_mut(0);
                for (i, query) in rows.enumerate() {
                    scores.copy_from_slice(self.blocks[0].squares.row(0));
                    for (column, value) in queries.row_entries(query) {
                        postings
                            .row_entries(column)
                            .for_each(|(row, other)| scores[row] -= 2.0 * value * other);
                    }
                    visit(i, 0, scores);
                }
            }
            _ => unreachable!("queries and candidates are prepared alike"),
        }
    }

    /// The place, from 1, of each of a query's `targets` when all candidates are ordered by their
    /// distance from it. The places of all queries are joined in order.
    pub fn ranks(
        &self,
        queries: &Prepared,
        context: &Context,
        targets: impl Fn(usize) -> Vec<usize> + Sync,
    ) -> Result<Vec<usize>> {
        let rank = |query, scores: &[f32]| -> Vec<usize> {
            let place = |target: usize| {
                let (before, after) = scores.split_at(target);
                let limit = scores[target];
                1 + before.iter().filter(|&&score| score <= limit).count()
                    + after.iter().filter(|&&score| score < limit).count()
            };
            targets(query).into_iter().map(place).collect()
        };
        Ok(self.with_all_scores(queries, &context.silent(), rank)?.concat())
    }

    /// For each query, `finish(query, scores)` of the scores of all candidates.
    pub fn with_all_scores<T: Send>(
        &self,
        queries: &Prepared,
        meter: &Meter,
        finish: impl Fn(usize, &[f32]) -> T + Sync,
    ) -> Result<Vec<T>> {
        let size = ((1 << 21) / self.points.rows()).clamp(6, QUERIES);
        let tasks = (0..queries.rows().div_ceil(size)).into_par_iter().map_init(
            Matrix::default,
            |all: &mut Matrix, task| {
                let rows = task * size..queries.rows().min((task + 1) * size);
                all.reshape(rows.len(), self.points.rows());
                self.score(queries, rows.clone(), |i, first, scores| {
                    all.row_mut(i)[first..][..scores.len()].copy_from_slice(scores)
                });
                meter.advance(rows.len())?;
                Ok(rows.zip(all.iter_rows()).map(|(query, scores)| finish(query, scores)).collect::<Vec<T>>())
            },
        );
        Ok(tasks.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// [`search`](Self::search) with every row as a query, on the context's device.
    pub fn search_all<T: Send>(
        &self,
        count: usize,
        meter: &Meter,
        context: &Context,
        finish: impl Fn(usize, &mut Shortlist) -> T + Sync,
    ) -> Result<Vec<T>> {
        let Some(gpu) = self.gpu(count, context) else {
            return self.search(self.points, count, meter, finish);
        };
        let (points, mut found) = (self.points.dense(), Vec::new());
        let squares: Vec<f32> = self.blocks.iter().flat_map(|block| block.squares.cells()).collect();
        let (candidates, squares) = (gpu.place(points), gpu.upload(Matrix::from_row(&squares).transposed()));
        for first in (0..points.rows()).step_by(QUERIES_ON_GPU) {
            let rows = first..points.rows().min(first + QUERIES_ON_GPU);
            let lists = gpu.lowest(&doubled(points, rows.clone()), &candidates, &squares, count);
            meter.advance(rows.len())?;
            found.par_extend(rows.into_par_iter().zip(lists).map(|(row, lowest)| {
                let mut list = Shortlist::new(count);
                lowest.into_iter().for_each(|(score, other)| list.offer(score, other));
                finish(row, &mut list)
            }));
        }
        Ok(found)
    }

    /// The GPU, where it can take a search for so many candidates.
    pub fn gpu(&self, count: usize, context: &Context) -> Option<Cuda> {
        context.gpu().filter(|_| self.postings.is_none() && count <= Cuda::MOST_KEPT).map(Gpu::for_search)
    }

    /// For each query, `finish(query, list)` of the list of its `count` nearest candidates.
    pub fn search<T: Send>(
        &self,
        queries: &Prepared,
        count: usize,
        meter: &Meter,
        finish: impl Fn(usize, &mut Shortlist) -> T + Sync,
    ) -> Result<Vec<T>> {
        // Short tasks keep a search of very many or very wide rows open to interruption.
        let size = ((1 << 33) / (self.points.rows() * self.points.stored(0).len()).max(1)).clamp(12, QUERIES);
        let tasks = (0..queries.rows().div_ceil(size)).into_par_iter().map_init(
            || vec![Shortlist::new(count); size],
            |lists, task| {
                let rows = task * size..queries.rows().min((task + 1) * size);
                self.score(queries, rows.clone(), |i, first, scores| {
                    lists[i].offer_all(Cpu::default(), scores, 0.0, first)
                });
                meter.advance(rows.len())?;
                Ok(rows.zip(lists).map(|(row, list)| finish(row, list)).collect::<Vec<T>>())
            },
        );
        Ok(tasks.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}

/// -2 q for each of these queries.
fn doubled(queries: &Matrix, rows: Range<usize>) -> Matrix {
    let mut doubled = queries.select(rows);
    doubled.padded_mut().iter_mut().for_each(|cell| *cell *= -2.0);
    doubled
}
