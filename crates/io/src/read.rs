//! The two ways to read data: all at once, or block by block.

use std::collections::BTreeSet;
use std::path::PathBuf;

use tangentia::{Column, Context, Dataset, Result, Rows, Schema};

use crate::batch::append;
use crate::columns::names::twins;
use crate::columns::{pixel_range, suspects};
use crate::input::within;
use crate::labels::read_labels;
use crate::pipeline::Pipeline;
use crate::source::Job;
use crate::summary::count;
use crate::{Format, ReadOptions, ReadSummary, refuse};

/// The most rows in a block. A result may be much wider than its input.
const BLOCK_ROWS: usize = 4096;

/// All rows of some files.
#[derive(Clone, Debug)]
pub struct Table {
    /// The features. A missing cell is NaN.
    pub data: Dataset<'static>,
    /// Each row's label, where there are labels. `None` is an unknown one.
    pub labels: Option<Vec<Option<String>>>,
    /// The id, then the carried columns.
    pub carried: Vec<TextColumn>,
    /// Whether the first of those is an id.
    pub has_id: bool,
    /// What was read and how.
    pub summary: ReadSummary,
}

/// Some consecutive rows.
#[derive(Clone, Debug)]
pub struct Block {
    /// The features. A missing cell is NaN.
    pub rows: Rows<'static>,
    /// The id, then the carried columns.
    pub carried: Vec<TextColumn>,
}

/// A column that passes from the input to the output unchanged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextColumn {
    /// Its header.
    pub name: String,
    /// One cell for each row.
    pub values: Vec<String>,
}

/// Reads `paths`, one after another. With `expected`, a model's schema, their columns are matched to it.
pub fn read(
    paths: &[PathBuf],
    options: &ReadOptions,
    expected: Option<&Schema>,
    context: &Context,
) -> Result<Table> {
    let job = Job { options, expected, context };
    let (mut numbers, mut labels, mut carried) = (Rows::empty(1), None::<Vec<_>>, Vec::<TextColumn>::new());
    let mut pipeline = Pipeline::run(paths, job, true, &mut |_, part| {
        if let Some(more) = part.labels {
            let labels = labels.get_or_insert_default();
            labels.resize(numbers.len(), None);
            labels.extend(more);
        }
        if numbers.is_empty() {
            carried = part.carried;
        } else {
            carried.iter_mut().zip(part.carried).for_each(|(all, more)| all.values.extend(more.values));
        }
        append(&mut numbers, part.numbers)
    })?;
    if expected.is_none() {
        pipeline.categories.store(&mut pipeline.schema, &mut pipeline.summary);
    }
    let ReadSummary { rows, missing_cells, files, .. } = &pipeline.summary;
    if expected.is_none() && pipeline.schema.feature_columns() <= missing_cells / rows {
        refuse!(
            "{}: every cell of its features is missing; check --columns and --missing-values",
            files[0].path
        );
    }
    let rows = pipeline.features(numbers);
    let Pipeline { mut schema, mut summary, has_id, .. } = pipeline;
    if expected.is_none() {
        if schema.image.is_some() && summary.files[0].format != Format::Images {
            schema.layout.pixel_range = pixel_range(&rows);
        }
        if options.columns.is_empty() {
            summary.warnings.extend(suspects(&rows, &schema));
        }
    }
    if let Some(path) = &options.labels_file {
        let ids = carried.first().filter(|_| has_id);
        labels = Some(read_labels(path, ids, rows.len(), job, &mut summary).map_err(within(path))?);
    }
    if let Some(labels) = &mut labels {
        labels.resize(rows.len(), None);
        let classes: BTreeSet<_> = labels.iter().flatten().collect();
        let mut note = count(classes.len(), "different label");
        match labels.iter().filter(|label| label.is_none()).count() {
            0 => {}
            unknown => note += &format!("; {} without one", count(unknown, "row")),
        }
        summary.note(note);
        summary.warnings.extend(twins("the list of labels", classes));
    }
    Ok(Table { data: Dataset { rows, schema }, labels, carried, has_id, summary })
}

/// Reads `paths` for the model of schema `expected`, and hands each block to `visit`.
pub fn stream(
    paths: &[PathBuf],
    options: &ReadOptions,
    expected: &Schema,
    context: &Context,
    visit: &mut dyn FnMut(Block) -> Result<()>,
) -> Result<ReadSummary> {
    // Nothing here uses labels, so a file need not have the column that a script always names.
    let labels = options.labels.clone().filter(|name| !is_labels_of(expected, name));
    let options = &ReadOptions { labels, ..options.clone() };
    let job = Job { options, expected: Some(expected), context };
    let pipeline = Pipeline::run(paths, job, false, &mut |pipeline, part| {
        visit_blocks(Block { rows: pipeline.features(part.numbers), carried: part.carried }, context, visit)
    })?;
    Ok(pipeline.summary)
}

/// Whether `name`, a header or a number from 1, is the column that held the labels in training.
fn is_labels_of(schema: &Schema, name: &str) -> bool {
    let is_numbered = |column: &&Column| name.parse() == Ok(column.position + 1);
    let by_number = schema.layout.columns.iter().find(is_numbered).map(|column| column.name.as_str());
    schema.layout.labels.as_deref().is_some_and(|labels| labels == name || Some(labels) == by_number)
}

/// Hands `all` to `visit` in blocks of at most [`BLOCK_ROWS`].
pub(crate) fn visit_blocks(
    all: Block,
    context: &Context,
    visit: &mut dyn FnMut(Block) -> Result<()>,
) -> Result<()> {
    if all.rows.len() <= BLOCK_ROWS {
        return visit(all);
    }
    let mut texts: Vec<_> = all.carried.into_iter().map(|c| (c.name, c.values.into_iter())).collect();
    for start in (0..all.rows.len()).step_by(BLOCK_ROWS) {
        context.check()?;
        let mut rows = Rows::empty(all.rows.width());
        (start..all.rows.len()).take(BLOCK_ROWS).for_each(|row| rows.push(all.rows.row(row)));
        let carried = texts.iter_mut().map(|(name, values)| TextColumn {
            name: name.clone(),
            values: values.take(BLOCK_ROWS).collect(),
        });
        visit(Block { rows, carried: carried.collect() })?;
    }
    Ok(())
}
