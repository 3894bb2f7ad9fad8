//! The ways to read data: all at once, as much as fits, or block by block.

use std::collections::BTreeSet;
use std::path::PathBuf;

use tangentia::{Column, Context, Dataset, Result, Rows, Schema};

use crate::columns::names::twins;
use crate::columns::{extremes, pixel_range, suspects};
use crate::input::within;
use crate::kept::{Kept, THINNING, thin};
use crate::labels::read_labels;
use crate::larger::{Files, Opened};
use crate::pipeline::Pipeline;
use crate::source::Job;
use crate::summary::count;
use crate::{Format, ReadOptions, ReadSummary, refuse};

/// The most rows in a block. A result may be much wider than its input.
const BLOCK_ROWS: usize = 4096;
/// About what a short text takes in a list.
pub(crate) const BYTES_PER_TEXT: usize = 56;
/// Past both of these, a fit is likely to take only a sample, so holding every row gains little.
const MANY_ROWS: usize = 250_000;
const MANY_BYTES: usize = 1 << 30;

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

impl Table {
    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        let texts = self.carried.len() + usize::from(self.labels.is_some());
        self.data.rows.bytes() + texts * self.data.rows.len() * BYTES_PER_TEXT
    }
}

/// Reads `paths`, one after another. With `expected`, a model's schema, their columns are matched to it.
pub fn read(
    paths: &[PathBuf],
    options: &ReadOptions,
    expected: Option<&Schema>,
    context: &Context,
) -> Result<Table> {
    Ok(read_some(paths, Job { options, expected, context }, false, true)?.table)
}

/// [`read`], for data that may be larger than memory. The labels of all rows are kept only on request.
pub fn open(
    paths: &[PathBuf],
    options: &ReadOptions,
    expected: Option<&Schema>,
    keeps_labels: bool,
    context: &Context,
) -> Result<Opened> {
    let can_read_again = paths.iter().all(|path| path.is_file() || path.is_dir());
    read_some(paths, Job { options, expected, context }, can_read_again, keeps_labels)
}

fn read_some(paths: &[PathBuf], job: Job, may_thin: bool, keeps_labels: bool) -> Result<Opened> {
    let Job { options, expected, context } = job;
    let is_too_much = |rows: usize, bytes: usize| {
        may_thin && (rows > MANY_ROWS && bytes > MANY_BYTES || !context.has_room(3.0 * bytes as f64))
    };
    let (data, summary) = (Dataset::from(Rows::empty(1)), ReadSummary::default());
    let table = Table { data, labels: None, carried: Vec::new(), has_id: false, summary };
    let mut kept = Kept { table, stride: 1, rows: 0, bytes: 0, labels: None, ids: None, extremes: [0.0; 2] };
    let is_whole = |rows, bytes| !is_too_much(rows, bytes) && context.has_room(bytes as f64);
    let mut pipeline = Pipeline::run(paths, job, &is_whole, &mut |pipeline, part| {
        if pipeline.schema.image.is_some() && expected.is_none() {
            kept.extremes = extremes(&part.numbers, kept.extremes);
        }
        let keeps_ids = pipeline.has_id && options.labels_file.is_some();
        kept.add(part, keeps_labels, keeps_ids)?;
        // Once it is only a sample, it should leave most of the memory to the fit.
        let weight = if kept.stride == 1 { 1 } else { 4 };
        while kept.table.data.rows.len() > THINNING
            && is_too_much(weight * kept.table.data.rows.len(), weight * kept.table.bytes())
        {
            kept.thin(keeps_labels, keeps_ids);
        }
        context.reserve(kept.table.bytes() as f64)
    })?;
    let Kept { table: Table { data, mut labels, carried, .. }, stride, rows: count_of_rows, .. } = kept;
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
    pipeline.categories.cells().for_each(|cells| thin(cells, stride));
    let (numeric, rows) = (data.rows.width(), pipeline.features(data.rows));
    let Pipeline { mut schema, mut summary, has_id, .. } = pipeline;
    if expected.is_none() {
        if schema.image.is_some() && summary.files[0].format != Format::Images {
            schema.layout.pixel_range = pixel_range(kept.extremes);
        }
        if options.columns.is_empty() {
            summary.warnings.extend(suspects(&rows, &schema));
        }
    }
    let mut all_labels = kept.labels;
    if let Some(path) = &options.labels_file {
        let ids = kept.ids.as_ref().or(carried.first()).filter(|_| has_id);
        let mut all = read_labels(path, ids, count_of_rows, job, &mut summary).map_err(within(path))?;
        all_labels = (stride > 1 && keeps_labels).then(|| all.clone());
        thin(&mut all, stride);
        labels = Some(all);
    }
    labels.iter_mut().for_each(|labels| labels.resize(rows.len(), None));
    all_labels.iter_mut().for_each(|labels| labels.resize(count_of_rows, None));
    if let Some(labels) = if stride > 1 { &all_labels } else { &labels } {
        let classes: BTreeSet<_> = labels.iter().flatten().collect();
        let mut note = count(classes.len(), "different label");
        match labels.iter().filter(|label| label.is_none()).count() {
            0 => {}
            unknown => note += &format!("; {} without one", count(unknown, "row")),
        }
        summary.note(note);
        summary.warnings.extend(twins("the list of labels", classes));
    }
    let files = (stride > 1).then(|| Files {
        paths: paths.to_vec(),
        options: options.clone(),
        schema: schema.clone(),
        rows: count_of_rows,
        bytes: kept.bytes + size_of::<f32>() * count_of_rows * schema.width.saturating_sub(numeric),
        labels: all_labels,
        context: context.unobserved(),
    });
    if files.is_some() {
        summary.note("too large to hold, so it is read again when it is needed".into());
    }
    Ok(Opened { table: Table { data: Dataset { rows, schema }, labels, carried, has_id, summary }, files })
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
    let pipeline = Pipeline::run(paths, job, &|_, _| false, &mut |pipeline, part| {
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
