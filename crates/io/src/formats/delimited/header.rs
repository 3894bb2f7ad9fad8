//! Finds the header among the first rows, and where the data starts.

use std::collections::HashSet;

use tangentia::{Result, Schema};

use super::dialect::{Record, usual_width};
use crate::cells::{Markers, is_any_number, number};
use crate::columns::names::fold;
use crate::source::Job;
use crate::summary::quoted;
use crate::{Decimal, refuse};

/// How far down a header may be.
const MAX_TITLE_ROWS: usize = 100;

/// Places among the sampled records.
pub struct Head {
    pub header: Option<usize>,
    pub body: usize,
    /// Cells in a row of data.
    pub width: usize,
}

struct Rows<'a> {
    records: &'a [Record],
    width: usize,
    /// The columns that hold mostly numbers.
    numeric: Vec<usize>,
    /// The number of columns that hold anything.
    live: usize,
    markers: Markers,
}

pub fn find_head(records: &[Record], job: Job) -> Result<Head> {
    let (rows, options) = (Rows::new(records, job.markers()), job.options);
    let header = match (options.header_line, options.header) {
        (Some(line), _) => match records.iter().position(|record| record.line == line) {
            None => refuse!("--header-line {line} is blank, skipped or far down; count lines from 1"),
            found => found,
        },
        (None, Some(false)) => None,
        (None, Some(true)) => rows.find_header(job.expected).ok().flatten().or_else(|| {
            records.iter().position(|record| rows.is_wide(record) && !record.is_comment()).or(Some(0))
        }),
        (None, None) => rows.find_header(job.expected)?,
    };
    let is_skipped = |(at, record): &(usize, &Record)| match header {
        Some(_) => options.header_line.is_some() && !record.has_number() && rows.words(record) > 0,
        None => rows.is_title(*at),
    };
    let after = header.map_or(0, |header| header + 1);
    let body = after + records.iter().enumerate().skip(after).take_while(is_skipped).count();
    if header.is_none()
        && options.header.is_none()
        && options.delimiter.is_none()
        && rows.width == 2
        && body > 0
    {
        let above = &records[body - 1];
        if above.cells.len() == 1 && !above.is_comment() {
            refuse!(
                "line {} has one cell and the rows under it have two; if it heads one column of decimal \
                 commas, pass --delimiter ';', and if it is a title, --header no",
                above.line
            );
        }
    }
    Ok(Head { header, body, width: rows.width })
}

impl<'a> Rows<'a> {
    fn new(records: &'a [Record], markers: Markers) -> Self {
        let width = usual_width(records);
        let regular = || records.iter().filter(|record| record.is_row(width));
        let data: Vec<_> = regular().filter(|record| record.has_number()).collect();
        let is_numeric = |&column: &usize| {
            let cells =
                data.iter().map(|record| &record.cells[column]).filter(|c| !markers.is_missing_number(c));
            let (numbers, words): (Vec<_>, Vec<_>) = cells.partition(|cell| is_any_number(cell));
            numbers.len() >= words.len().max(1)
        };
        let live = (0..width).filter(|&column| regular().any(|r| !r.cells[column].trim().is_empty())).count();
        Self { records, width, numeric: (0..width).filter(is_numeric).collect(), live, markers }
    }

    /// The cells of `record` in numeric columns that are not missing.
    fn measures(&self, record: &'a Record) -> impl Iterator<Item = &'a str> {
        let cells = self.numeric.iter().filter_map(|&column| record.cells.get(column));
        cells.map(|cell| cell.trim()).filter(|cell| !self.markers.is_missing_number(cell))
    }

    /// Words where other rows have numbers.
    fn words(&self, record: &'a Record) -> usize {
        self.measures(record).filter(|cell| !is_any_number(cell)).count()
    }

    fn numbers(&self, record: &'a Record) -> Vec<f64> {
        let value = |cell| number(cell, Decimal::Point).or_else(|| number(cell, Decimal::Comma));
        self.measures(record).filter_map(value).collect()
    }

    /// Whether `record` could name the columns. R's header is one cell short.
    fn is_wide(&self, record: &Record) -> bool {
        let filled = record.filled() + usize::from(record.cells[0].trim().is_empty());
        filled * 2 > self.live
            && record.cells.len() + 2 >= self.width
            && record.filled() <= self.width + usize::from(record.cells[0] == "#")
    }

    fn is_data(&self, record: &'a Record) -> bool {
        record.cells.len() >= self.width
            && self.words(record) == 0
            && self.numbers(record).len() * 2 > self.numeric.len()
    }

    /// Whether a row above data that has no header is a title or a comment.
    fn is_title(&self, at: usize) -> bool {
        let record = &self.records[at];
        let is_before_gap = self.records.get(at + 1).is_some_and(|next| next.line > record.line + 1);
        let is_lone = record.filled() == 1 && self.live > 2 && (is_before_gap || self.words(record) > 0);
        let is_short = record.cells.len() != self.width;
        !self.is_data(record) && record.is_comment() || !record.has_number() && (is_short || is_lone)
    }

    fn find_header(&self, expected: Option<&Schema>) -> Result<Option<usize>> {
        let top = &self.records[..self.records.len().min(MAX_TITLE_ROWS)];
        let first_data = top.iter().position(|record| self.is_data(record));
        let leading = &top[..first_data.map_or(top.len(), |first| first + 1)];
        if let Some(found) = expected.and_then(|schema| self.names_model(leading, schema)) {
            return Ok(Some(found));
        }
        if self.numeric.is_empty() {
            return Ok(self.header_of_words(expected));
        }
        let is_header = |record: &'a Record| {
            let (words, numbers) = (self.words(record), self.numbers(record).len());
            self.is_wide(record) && words > numbers
                || self.width > 1
                    && self.is_wide(record)
                    && !record.has_number()
                    && record.cells.len() + 1 == self.width
        };
        let mut found: Vec<_> = (0..leading.len()).filter(|&at| is_header(&leading[at])).collect();
        // Of several, a title has fewer cells, is a comment, or has a blank line under it.
        let most = found.iter().map(|&at| leading[at].filled()).max().unwrap_or(0);
        let last = found.last().copied().unwrap_or(0);
        let tests: [&dyn Fn(usize) -> bool; 3] = [
            &|at| !leading[at].is_comment(),
            &|at| {
                leading[at].filled() == most
                    || leading[at].filled() + 1 == most && leading[at].cells[0].is_empty()
            },
            &|at| leading[last].line - leading[at].line == last - at,
        ];
        for test in tests {
            if found.iter().any(|&at| test(at)) {
                found.retain(|&at| test(at));
            }
        }
        match found[..] {
            [.., last] if leading[last].is_comment() => Ok(Some(last)),
            [only] => Ok(Some(only)),
            [first, .., last] => {
                let (first, last) = (leading[first].line, leading[last].line);
                refuse!(
                    "lines {first} and {last} both look like a header; --header-line {first} or \
                     --header-line {last} says which holds the names"
                )
            }
            [] => self.header_of_numbers(leading),
        }
    }

    /// The first row that has most of a model's names.
    fn names_model(&self, leading: &[Record], schema: &Schema) -> Option<usize> {
        let (names, one_hot) = (schema.names.as_ref()?, schema.one_hot_features());
        let numeric = names.iter().zip(one_hot).filter(|(_, one_hot)| !one_hot).map(|(name, _)| name);
        let categorical = schema.layout.columns.iter().filter(|column| column.categories.is_some());
        let known: HashSet<_> =
            numeric.chain(categorical.map(|column| &column.name)).map(|n| fold(n)).collect();
        leading.iter().position(|record| {
            let cells: HashSet<_> = record.cells.iter().map(|cell| fold(cell)).collect();
            let shared = known.intersection(&cells).count();
            match record.has_number() {
                true => {
                    shared == known.len()
                        && self.records.len() > 1
                        && record.cells.iter().any(|c| names.contains(c))
                }
                false => shared * 2 > known.len().min(self.width) && self.is_wide(record),
            }
        })
    }

    /// In a table of text, a header is a row whose cells differ from each other and from all under them.
    fn header_of_words(&self, expected: Option<&Schema>) -> Option<usize> {
        let at = self.records.iter().position(|record| self.is_wide(record) && !record.is_comment())?;
        let (cells, below) = (&self.records[at].cells, &self.records[at + 1..]);
        let mut categories =
            expected.iter().flat_map(|s| &s.layout.columns).flat_map(|c| c.categories.iter().flatten());
        let is_value = |(column, cell): (usize, &String)| {
            !cell.is_empty() && below.iter().any(|record| record.cells.get(column) == Some(cell))
        };
        let is_data = cells.iter().enumerate().any(is_value)
            || categories.any(|category| cells.contains(category))
            || expected.is_some() && below.is_empty();
        (!is_data).then_some(at)
    }

    /// pandas numbers its columns from 0, and instruments name theirs by wavelength or year.
    fn header_of_numbers(&self, leading: &'a [Record]) -> Result<Option<usize>> {
        let Some(at) = leading.iter().position(|record| self.is_wide(record) && record.has_number()) else {
            return Ok(None);
        };
        let (record, below) = (&self.records[at], &self.records[at + 1..]);
        let values = self.numbers(record);
        let rises = |values: &[f64]| values.is_sorted_by(|a, b| a < b);
        let steps_evenly = |values: &[f64]| {
            let step = |pair: &[f64]| pair[1] - pair[0];
            values.len() > 1 && values.windows(2).all(|pair| step(pair) != 0.0 && step(pair) == step(values))
        };
        let firsts = || below.iter().map(|record| record.cells[0].trim());
        let has_index = record.cells[0].trim().is_empty()
            && (firsts().zip(0..).all(|(cell, row): (_, u32)| cell == row.to_string())
                || rises(&values) && firsts().all(|cell| !cell.is_empty() && !is_any_number(cell)));
        let counts_from_zero = self
            .measures(record)
            .filter(|c| is_any_number(c))
            .zip(0..)
            .all(|(c, n): (_, u32)| c == n.to_string());
        let is_fraction = |cell: &str| cell.contains(['.', ',', 'e']);
        let has_fractions = below.iter().all(|record| self.measures(record).all(is_fraction));
        let is_alone =
            |test: &dyn Fn(&[f64]) -> bool| test(&values) && !below.iter().any(|r| test(&self.numbers(r)));
        let has_words = self.words(record) > 0 || record.cells[0].trim().is_empty();
        let is_series = values.len() >= 5 || values.len() >= 3 && values[0] >= 100.0;
        let is_numbered = counts_from_zero && values.len() > 1;
        let is_header = has_index && below.len() > 1
            || is_numbered && (has_fractions || has_words || values.len() > 3 && is_alone(&steps_evenly))
            || is_series && has_words && is_alone(&rises);
        let is_unclear = is_numbered && below.len() >= 10 && is_alone(&|other| other == values)
            || is_series && is_alone(&steps_evenly)
            || values.len() >= 12 && below.len() > 1 && is_alone(&rises);
        if below.is_empty() {
            Ok(None)
        } else if is_header {
            Ok(Some(at))
        } else if is_unclear {
            let start = quoted(&record.cells.join(" "));
            refuse!("line {}, {start}, may be names or data; pass --header yes or --header no", record.line)
        } else {
            Ok(None)
        }
    }
}
