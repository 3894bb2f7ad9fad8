//! The rows that a fit learns from: all of a source's, or an even sample where they are very many.

use std::collections::HashMap;

use tangentia_compute::Random;

use crate::methods::{Size, memory_needed};
use crate::prepare::{Sums, Survey, for_each_chosen};
use crate::{Config, Context, Effort, Error, Guidance, Method, Report, Result, RowSource, Rows, Schema};

/// A smaller sample would not stand for the data, so a job that cannot hold this many rows is refused.
const LEAST_ROWS: usize = 5000;
/// Of a class, where the labelled rows are too many to keep them all.
const LEAST_LABELS: usize = 20;
const BLOCK_CELLS: usize = 1 << 20;

pub(crate) struct Selection<'a> {
    source: &'a dyn RowSource,
    /// Rising; `None` is every row.
    chosen: Option<Vec<usize>>,
    /// A copy of those rows, which saves reading the source again.
    held: Option<Rows<'static>>,
    is_short_of_memory: bool,
    /// Of all the source's rows.
    pub survey: Survey,
}

/// The most rows that `auto` takes. Its steps would hardly meet more, and their graph would cost most of the fit.
pub(crate) fn most_rows(config: &Config) -> usize {
    match config.effort {
        _ if config.method != Method::Auto || config.epochs.is_some() => usize::MAX,
        Effort::Fast => 100_000,
        Effort::Normal => 250_000,
        Effort::Best => 2_000_000,
    }
}

impl<'a> Selection<'a> {
    /// Reads the source once. `beside` is the bytes that the job needs apart from a fit's.
    pub fn new(
        source: &'a dyn RowSource,
        guidance: Guidance,
        config: &Config,
        beside: f64,
        context: &Context,
    ) -> Result<Self> {
        let (rows, size) = (source.row_count(), Size::of(source));
        let needed = |rows| beside + memory_needed(Size { rows, ..size }, config);
        // A user's graph and GNMF's codes are of every row.
        let (least, wanted) = match guidance.graph.is_some() || config.method == Method::Gnmf {
            true => (rows, rows),
            false => (rows.min(LEAST_ROWS), rows.min(most_rows(config))),
        };
        context.reserve(needed(least))?;
        let fewer = std::iter::successors(Some(wanted), |count| Some(count / 10 * 9));
        let count = fewer
            .take_while(|&count| count > least)
            .find(|&count| context.has_room(needed(count)))
            .unwrap_or(least);
        let labels = guidance.labels.filter(|_| config.classify);
        labels.map_or(Ok(()), |labels| Error::unless_a_label_each(labels, rows))?;
        let chosen = (count < rows).then(|| choose(count, rows, labels.unwrap_or_default(), config));

        let is_worth_a_copy = chosen.is_some() || !source.is_in_memory();
        let has_room = || context.has_room(needed(count) + 1.1 * count as f64 * size.bytes_per_row);
        let (mut held, mut first) = ((is_worth_a_copy && has_room()).then(|| Rows::empty(size.width)), 0);
        let sums = Sums::alongside(source, context, &mut |block| {
            let all = first..first + block.len();
            match (&mut held, &chosen) {
                (Some(held), Some(chosen)) => {
                    let [start, end] =
                        [all.start, all.end].map(|limit| chosen.partition_point(|&row| row < limit));
                    chosen[start..end].iter().for_each(|row| held.push(block.row(row - first)));
                }
                (Some(held), None) => (0..block.len()).for_each(|row| held.push(block.row(row))),
                (None, _) => {}
            }
            first = all.end;
        })?;
        Ok(Self { source, chosen, held, is_short_of_memory: count < wanted, survey: sums.finish() })
    }

    /// Those of the chosen rows, unless all are chosen.
    pub fn labels(&self, labels: &[Option<String>]) -> Option<Vec<Option<String>>> {
        Some(self.chosen.as_ref()?.iter().map(|&row| labels[row].clone()).collect())
    }

    pub fn describe(&self, report: &mut Report) {
        report.sampled_rows = self.chosen.as_ref().map(Vec::len);
        if self.is_short_of_memory {
            report.warnings.push(format!(
                "there is memory to learn from only {} of the {} rows; more --memory allows a larger sample",
                self.row_count(),
                self.source.row_count()
            ));
        }
    }
}

/// About `count` rows. Labels are costly, so all labelled rows are among them unless they would crowd out the others.
fn choose(count: usize, rows: usize, labels: &[Option<String>], config: &Config) -> Vec<usize> {
    let labelled = || (0..).zip(labels).filter_map(|(row, label)| Some((row, config.class_of(label)?)));
    let quota = if labelled().count() <= count / 2 { usize::MAX } else { LEAST_LABELS };
    let (mut taken, mut chosen) = (HashMap::new(), Vec::new());
    for (row, class) in labelled() {
        let taken = taken.entry(class).or_insert(0);
        if *taken < quota && chosen.len() < count / 2 {
            *taken += 1;
            chosen.push(row);
        }
    }
    chosen.extend(Random::new(config.seed).named("selection").spread(count - chosen.len(), rows));
    chosen.sort_unstable();
    chosen.dedup();
    chosen
}

impl RowSource for Selection<'_> {
    fn schema(&self) -> &Schema {
        self.source.schema()
    }

    fn row_count(&self) -> usize {
        self.chosen.as_ref().map_or(self.source.row_count(), Vec::len)
    }

    fn for_each_block(&self, visit: &mut dyn FnMut(&Rows) -> Result<()>) -> Result<()> {
        match (&self.held, &self.chosen) {
            (Some(held), _) => visit(held),
            (None, None) => self.source.for_each_block(visit),
            (None, Some(chosen)) => for_each_chosen(self.source, chosen, |block, rows| {
                let mut parts = rows.chunks((BLOCK_CELLS / block.width()).max(64));
                parts.try_for_each(|rows| visit(&block.select(rows.iter().copied())))
            }),
        }
    }
}
