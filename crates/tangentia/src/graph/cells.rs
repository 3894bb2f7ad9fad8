//! Approximate search: rows are sorted into k-means cells, and each looks only in the cells nearest to it.

use rayon::prelude::*;
use tangentia_compute::{Cpu, Matrix, Random, Shortlist};

use super::exact::{Block, Exhaustive, load_queries};
use crate::cluster::kmeans;
use crate::prepare::Prepared;
use crate::{Context, Meter, Result};

/// The most queries in one task. Cells are larger than this only where many rows are the same.
const QUERIES: usize = 1024;

pub(super) struct Cells {
    centres: Prepared,
    /// The rows, cell after cell.
    sorted: Prepared,
    /// The row at each place of `sorted`.
    order: Vec<u32>,
    cell_of_row: Vec<u32>,
    /// The candidates of each cell. A row is as good as any of a thousand copies, so few are searched.
    blocks: Vec<Block>,
}

impl Cells {
    pub fn new(
        points: &Prepared,
        lift: impl Fn(usize) -> f32,
        random: Random,
        context: &Context,
    ) -> Result<Self> {
        let rows = points.rows();
        let count = (1.5 * (rows as f64).sqrt()) as usize;
        let sample = points.select(&random.spread(24 * count, rows));
        let quiet = context.unobserved();
        let centres = Prepared::Dense(kmeans::quick_centres(
            sample.dense(),
            count,
            4,
            random.named("centres"),
            &quiet,
        )?);
        let cell_of_row = kmeans::assign(&centres, points, &context.stage("sorting rows", rows))?;
        let mut order: Vec<u32> = (0..rows as u32).collect();
        order.sort_by_key(|&row| cell_of_row[row as usize]);
        let sorted = Prepared::Dense(points.dense().select(order.iter().map(|&row| row as usize)));
        let start = |cell| order.partition_point(|&row| (cell_of_row[row as usize] as usize) < cell);
        let block = |cell| {
            let end = start(cell + 1).min(start(cell) + 32 * rows / count);
            Block::new(&sorted, start(cell)..end, |place| lift(order[place] as usize))
        };
        let blocks = (0..count).map(block).collect();
        Ok(Self { centres, sorted, order, cell_of_row, blocks })
    }

    pub fn count(&self) -> usize {
        self.blocks.len()
    }

    /// For each of a query's `neighbors`, how many cells the query must probe to meet it.
    pub fn probes_needed(
        &self,
        queries: &Prepared,
        neighbors: &[Vec<u32>],
        context: &Context,
    ) -> Result<Vec<usize>> {
        let cells = |query: usize| {
            neighbors[query].iter().map(|&row| self.cell_of_row[row as usize] as usize).collect()
        };
        Exhaustive::new(&self.centres).ranks(queries, context, cells)
    }

    /// For each row, `finish(row, candidates)` of the `count` nearest rows in its `probes` nearest cells.
    pub fn search<T: Send + Default>(
        &self,
        probes: usize,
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
            let visits = self.plan(&centres, places.clone(), probes, count);
            search.run(self, places.clone(), &visits, count);
            meter.advance(places.len())?;
            let result = |(place, list): (usize, &mut Shortlist)| {
                finish(
                    self.order[place] as usize,
                    &mut list.drain().map(|(_, other)| self.order[other as usize]),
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
        places: std::ops::Range<usize>,
        probes: usize,
        count: usize,
    ) -> Vec<(usize, Vec<u32>)> {
        // Spare cells serve a row whose nearest ones hold too few rows.
        let mut nearest = vec![Shortlist::new(probes + 4); places.len()];
        centres.score(&self.sorted, places, |query, first, scores| {
            nearest[query].offer_all(Cpu::default(), scores, first)
        });
        let mut visits: Vec<(usize, Vec<u32>)> = (0..self.count()).map(|cell| (cell, Vec::new())).collect();
        let mut closeness = vec![0; self.count()];
        for (query, cells) in nearest.iter_mut().enumerate() {
            let mut candidates = 0;
            for (rank, (_, cell)) in cells.drain().enumerate() {
                if rank < probes || candidates < count {
                    candidates += self.blocks[cell as usize].rows.len();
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
    queries: Matrix,
    scores: Matrix,
}

impl Search {
    fn run(
        &mut self,
        cells: &Cells,
        places: std::ops::Range<usize>,
        visits: &[(usize, Vec<u32>)],
        count: usize,
    ) {
        let points = cells.sorted.dense();
        self.lists.resize(self.lists.len().max(places.len()), Shortlist::new(count));
        for (cell, queries) in visits {
            let block = &cells.blocks[*cell];
            load_queries(
                &mut self.queries,
                points,
                queries.iter().map(|&query| places.start + query as usize),
            );
            block.score(&mut self.scores, &self.queries, points);
            for (&query, scores) in queries.iter().zip(self.scores.iter_rows()) {
                self.lists[query as usize].offer_all(Cpu::default(), scores, block.rows.start);
            }
        }
    }
}
