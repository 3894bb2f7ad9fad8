//! `inspect DATA`: how a file will be read.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::Serialize;
use tangentia::{Context, Result, Row};
use tangentia_io::Table;

use super::Data;
use crate::terminal::{Summary, Terminal};

const ROWS_SHOWN: usize = 5;
const FEATURES_SHOWN: usize = 8;
const LABELS_SHOWN: usize = 12;
const LETTERS_SHOWN: usize = 24;

pub(super) fn run(data: &Data, context: &Context, terminal: &Terminal) -> Result<()> {
    let table = data.read(None, context)?;
    let mut summary = Summary::default().input(&table.summary);
    if let Some(labels) = &table.labels {
        summary = summary.part("labels", &LabelCounts::of(labels));
    }
    terminal.answer(summary.part("preview", &Preview::of(&table)))
}

/// The number of rows with each label.
#[derive(Serialize)]
struct LabelCounts<'a>(BTreeMap<&'a str, usize>);

impl<'a> LabelCounts<'a> {
    fn of(labels: &'a [Option<String>]) -> Self {
        let mut counts = BTreeMap::new();
        labels.iter().flatten().for_each(|label| *counts.entry(label.as_str()).or_default() += 1);
        Self(counts)
    }
}

impl Display for LabelCounts<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut counts: Vec<_> = self.0.iter().collect();
        counts.sort_by_key(|&(_, rows)| std::cmp::Reverse(rows));
        let shown =
            counts.iter().take(LABELS_SHOWN).map(|(label, rows)| format!("{} ({rows})", short(label)));
        let more = (counts.len() > LABELS_SHOWN).then(|| "...".to_owned());
        write!(out, "  rows by label: {}", shown.chain(more).collect::<Vec<_>>().join(", "))
    }
}

/// The top left corner of what training would see, beside the ids and labels.
#[derive(Serialize)]
struct Preview {
    columns: Vec<String>,
    rows: Vec<Vec<String>>,
    #[serde(skip)]
    has_more_columns: bool,
}

impl Preview {
    fn of(Table { data, labels, carried, .. }: &Table) -> Self {
        let features = 0..data.schema.width.min(FEATURES_SHOWN);
        let mut columns: Vec<_> = carried.iter().map(|column| column.name.clone()).collect();
        columns.extend(labels.iter().map(|_| "(label)".to_owned()));
        columns.extend(features.clone().map(|feature| data.schema.feature_name(feature)));
        let row = |row: usize| {
            let texts = carried.iter().map(|column| column.values[row].clone());
            let label = labels.iter().map(|labels| labels[row].clone().unwrap_or_default());
            texts.chain(label).chain(first_cells(data.rows.row(row), features.len())).collect()
        };
        let rows = (0..data.rows.len().min(ROWS_SHOWN)).map(row).collect();
        Self { columns, rows, has_more_columns: data.schema.width > FEATURES_SHOWN }
    }
}

fn first_cells(row: Row, count: usize) -> Vec<String> {
    let mut cells = vec!["0".to_owned(); count];
    row.for_each_nonzero(|column, value| {
        if let Some(cell) = cells.get_mut(column) {
            *cell = if value.is_nan() { "missing".to_owned() } else { format!("{value:?}") };
            cell.truncate(cell.strip_suffix(".0").unwrap_or(cell).len());
        }
    });
    cells
}

/// A cell on one short line.
fn short(cell: &str) -> String {
    let mut letters = cell.chars().map(|letter| if letter.is_control() { ' ' } else { letter });
    let start: String = letters.by_ref().take(LETTERS_SHOWN).collect();
    if letters.next().is_some() { start + "..." } else { start }
}

impl Display for Preview {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let lines = || [&self.columns].into_iter().chain(&self.rows);
        let width =
            |column: usize| lines().map(|line| short(&line[column]).chars().count()).max().unwrap_or(0);
        for line in lines() {
            writeln!(out)?;
            for (column, cell) in line.iter().enumerate() {
                write!(out, "  {:>1$}", short(cell), width(column))?;
            }
            out.write_str(if self.has_more_columns { "  ..." } else { "" })?;
        }
        Ok(())
    }
}
