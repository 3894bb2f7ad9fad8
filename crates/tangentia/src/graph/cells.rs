//! Approximate search: rows are sorted into k-means cells, and each looks only in the cells nearest to it.

use rayon::prelude::*;
use tangentia_compute::{Buffer, Cpu, Matrix, Random, Shortlist};

use super::exact::{Block, Exhaustive};
use crate::cluster::kmeans;
use crate::prepare::Prepared;
use crate::{Context, Meter, Result};

/// The most queries in one task. Cells are larger than this only where many rows are the same.
const QUERIES: usize = 1024;

/// How far from a row a cell lies. A row deep inside its group passes the ratio after few cells.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    /// The cell's place by nearness, from 1.
    pub probes: usize,
    /// Its squared distance over that of the second nearest.
    pub ratio: f32,
}

impl Reach {
    /// From the cells' sorted scores, and the row's squared length that they lack.
    fn of(cells: &[(f32, u32)], rank: usize, square: f32) -> Self {
        let distance = |rank: usize| (cells[rank.min(cells.len() - 1)].0 + square).max(1e-6 * square + 1e-30);
        Self { probes: rank + 1, ratio: distance(rank) / distance(1) }
    }
}

pub(super) struct Cells<'a> {
    points: &'a Prepared,
    centres: Prepared,
    /// The rows, cell after cell.
    order: Vec<u32>,
    cell_of_row: Vec<u32>,
    /// Each cell's candidates, and their coordinates less its centre, a column each. Small numbers lose
    /// little to rounding in a product.
    blocks: Vec<(Block, Matrix)>,
}

impl<'a> Cells<'a> {
    pub fn new(
        points: &'a Prepared,
        lift: impl Fn(usize) -> f32 + Sync,
        random: Random,
        context: &Context,
    ) -> Result<Self> {
        let rows = points.rows();
        let count = (1.5 * (rows as f64).sqrt()) as usize;
        let sample = points.select(&random.spread(24 * count, rows));

        let centres = Prepared::Dense(kmeans::quick_centres(
            sample.dense(),
            count,
            4,
            random.named("centres"),
            context,
        )?);
        let cell_of_row = kmeans::assign(centres.dense(), points.dense(), context)?;
        let mut order: Vec<u32> = (0..rows as u32).collect();
        order.sort_by_key(|&row| cell_of_row[row as usize]);
        let start = |cell| order.partition_point(|&row| (cell_of_row[row as usize] as usize) < cell);
        let block = |cell| {
            // A cell is this crowded only with copies of one row, of which any few will do.
            let places = start(cell)..start(cell + 1).min(start(cell) + 32 * rows / count);
            let (members, centre) = (&order[places.clone()], centres.stored(cell));
            let columns = Matrix::from_fn(centre.len(), members.len(), |i, j| {
                points.stored(members[j] as usize)[i] - centre[i]
            });
            let square = |place: usize| {
                Cpu::default().squared_distance(points.stored(order[place] as usize), centre)
                    + lift(order[place] as usize)
            };
            (Block::new(places, square), columns)
        };
        let blocks = (0..count).into_par_iter().map(block).collect();
        Ok(Self { points, centres, order, cell_of_row, blocks })
    }

    pub fn count(&self) -> usize {
        self.blocks.len()
    }

    /// For each of a query's `neighbors`, how far the query must look to meet it.
    pub fn reaches_needed(
        &self,
        queries: &[usize],
        neighbors: &[Vec<u32>],
        context: &Context,
    ) -> Result<Vec<Reach>> {
        let queries = self.points.select(queries);
        let needs = |query: usize, scores: &[f32]| -> Vec<Reach> {
            let mut cells: Vec<(f32, u32)> = scores.iter().copied().zip(0..).collect();
            cells.sort_by(|a, b| a.0.total_cmp(&b.0));
            let rank = |row: u32| {
                cells.iter().position(|&(_, cell)| cell == self.cell_of_row[row as usize]).unwrap_or(0)
            };
            neighbors[query]
                .iter()
                .map(|&row| Reach::of(&cells, rank(row), queries.squared_length(query)))
                .collect()
        };
        Ok(Exhaustive::new(&self.centres).with_all_scores(&queries, &context.silent(), needs)?.concat())
    }

    /// For each row, `finish(row, candidates)` of the `count` nearest rows in the cells within `reach`.
    pub fn search<T: Send + Default>(
        &self,
        reach: Reach,
        count: usize,
        meter: &Meter,
        finish: impl Fn(usize, &mut dyn Iterator<Item = u32>) -> T + Sync,
    ) -> Result<Vec<T>> {
        let centres = Exhaustive::new(&self.centres);
        let same_cell = |&a: &u32, &b: &u32| self.cell_of_row[a as usize] == self.cell_of_row[b as usize];
        let mut first = 0;
        let tasks = self.order.chunk_by(same_cell).flat_map(|cell| cell.chunks(QUERIES)).map(|rows| {
            first += rows.len();
            first - rows.len()..first
        });
        let found = tasks.collect::<Vec<_>>().into_par_iter().map_init(Search::default, |search, places| {
            let rows: Vec<usize> = self.order[places.clone()].iter().map(|&row| row as usize).collect();
            let queries = self.points.select(&rows);
            search.run(self, queries.dense(), &self.plan(&centres, &queries, reach, count), count);
            meter.advance(places.len())?;
            let result = |(place, list): (usize, &mut Shortlist)| {
                finish(
                    self.order[place] as usize,
                    &mut list.drain_ids().map(|other| self.order[other as usize]),
                )
            };
            Ok(places.zip(&mut search.lists).map(result).collect::<Vec<T>>())
        });
        let mut results: Vec<T> = std::iter::repeat_with(T::default).take(self.order.len()).collect();
        let found = found.collect::<Result<Vec<_>>>()?.into_iter().flatten();
        found.zip(&self.order).for_each(|(result, &row)| results[row as usize] = result);
        Ok(results)
    }

    /// The cells to visit, likeliest first, each with the queries that probe it.
    fn plan(
        &self,
        centres: &Exhaustive,
        queries: &Prepared,
        Reach { probes, ratio }: Reach,
        count: usize,
    ) -> Vec<(usize, Vec<u32>)> {
        // Spare cells serve a row whose nearest ones hold too few rows.
        let mut nearest = vec![Shortlist::new(probes + 4); queries.rows()];
        centres.score(queries, 0..queries.rows(), |query, first, scores| {
            nearest[query].offer_all(Cpu::default(), scores, 0.0, first)
        });
        let mut visits: Vec<(usize, Vec<u32>)> = (0..self.count()).map(|cell| (cell, Vec::new())).collect();
        let mut closeness = vec![0; self.count()];
        for (query, cells) in nearest.iter_mut().enumerate() {
            let (cells, square, mut candidates) =
                (cells.drain().collect::<Vec<_>>(), queries.squared_length(query), 0);
            for (rank, &(_, cell)) in cells.iter().enumerate() {
                if rank < probes && Reach::of(&cells, rank, square).ratio <= ratio.max(1.0)
                    || candidates < count
                {
                    candidates += self.blocks[cell as usize].0.rows.len();
                    closeness[cell as usize] += probes + 4 - rank;
                    visits[cell as usize].1.push(query as u32);
                }
            }
        }
        visits.retain(|(_, queries)| !queries.is_empty());
        visits.sort_by_key(|&(cell, _)| std::cmp::Reverse(closeness[cell]));
        visits
    }
}

/// A thread's buffers.
#[derive(Default)]
struct Search {
    lists: Vec<Shortlist>,
    /// -2 times each query less the cell's centre.
    doubled: Matrix,
    scores: Matrix,
}

impl Search {
    fn run(&mut self, cells: &Cells, queries: &Matrix, visits: &[(usize, Vec<u32>)], count: usize) {
        let cpu = Cpu::default();
        self.lists.resize(self.lists.len().max(queries.rows()), Shortlist::new(count));
        for (cell, visitors) in visits {
            let ((block, columns), centre) = (&cells.blocks[*cell], cells.centres.stored(*cell));
            self.doubled.reshape(visitors.len(), queries.columns());
            for (doubled, &query) in self.doubled.iter_rows_mut().zip(visitors) {
                let gaps = centre.iter().zip(queries.row(query as usize));
                doubled
                    .iter_mut()
                    .zip(gaps)
                    .for_each(|(doubled, (centre, value))| *doubled = 2.0 * (centre - value));
            }
            block.score(&mut self.scores, &self.doubled, columns.view());
            for (&query, scores) in visitors.iter().zip(self.scores.iter_rows()) {
                let to_centre = cpu.squared_distance(queries.row(query as usize), centre);
                self.lists[query as usize].offer_all(cpu, scores, to_centre, block.rows.start);
            }
        }
    }
}
