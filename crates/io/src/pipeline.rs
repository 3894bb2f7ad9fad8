//! Runs files through their plans: the one path under both `read` and `stream`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tangentia::{Error, Result, Rows, Schema, Values};

use crate::batch::{Batch, Request};
use crate::cells::{Markers, TOO_LARGE};
use crate::columns::{Categories, Plan, apply_image_options, bind, choose};
use crate::input::{display, within};
use crate::source::{Job, Reader, Source};
use crate::summary::{count, list};
use crate::{FileSummary, Missing, ReadSummary, TextColumn, formats, refuse};

/// Rows of one file, with their categories still waiting in [`Pipeline::categories`].
pub struct Part {
    pub numbers: Rows<'static>,
    pub labels: Option<Vec<Option<String>>>,
    pub carried: Vec<TextColumn>,
}

pub struct Pipeline<'a> {
    job: Job<'a>,
    markers: Markers,
    pub schema: Schema,
    pub categories: Categories,
    pub summary: ReadSummary,
    /// The first file settles what is carried, and whether the first of those is an id.
    pub carried: Vec<String>,
    pub has_id: bool,
    missing: BTreeMap<String, usize>,
}

impl<'a> Pipeline<'a> {
    /// Reads every file. Without a model, the first one decides the schema. `keeps_all` says whether so many
    /// rows and bytes may come as one part.
    pub fn run(
        paths: &[PathBuf],
        job: Job<'a>,
        keeps_all: &dyn Fn(usize, usize) -> bool,
        visit: &mut dyn FnMut(&mut Self, Part) -> Result<()>,
    ) -> Result<Self> {
        let schema = job.expected.cloned().unwrap_or_default();
        schema.validate().map_err(|fault| Error::Model(format!("the model is damaged: {fault}")))?;
        let mut pipeline = Self {
            job,
            markers: job.markers(),
            categories: Categories::of(&schema, false),
            schema,
            summary: ReadSummary::default(),
            carried: Vec::new(),
            has_id: false,
            missing: BTreeMap::new(),
        };
        let paths = formats::expand(paths, job)?;
        let mut rest = &paths[..];
        while let Some(path) = rest.first() {
            let (source, plan, taken) = pipeline.open(rest).map_err(within(path))?;
            let is_whole =
                |rows: usize| keeps_all(rows, rows.saturating_mul(size_of::<f32>() * source.width));
            let keeps_all = pipeline.summary.files.is_empty() && source.row_count.is_some_and(is_whole);
            pipeline.drain(&rest[..taken], source, plan, keeps_all, visit)?;
            rest = &rest[taken..];
        }
        if pipeline.summary.rows == 0 {
            refuse!("{}: there are no rows", list(paths.iter().map(|path| display(path))));
        }
        pipeline.report();
        Ok(pipeline)
    }

    fn open(&mut self, paths: &[PathBuf]) -> Result<(Source, Plan, usize)> {
        let is_first = self.summary.files.is_empty();
        let expected = if is_first { self.job.expected } else { Some(&self.schema) };
        let (mut source, taken) = formats::open(paths, Job { expected, ..self.job })?;
        let options = self.job.options;
        if expected.is_none() {
            self.schema = choose(&source, self.job, &mut self.summary)?;
            apply_image_options(&mut self.schema, source.format, options, &mut self.summary)?;
            self.categories = Categories::of(&self.schema, true);
        }
        if self.schema.image.is_some() && source.width == self.schema.width {
            let mut own = Schema { image: source.image, ..Schema::unnamed(source.width) };
            if options.image_shape.is_none() && options.image_order.is_some() {
                own.image = own.image.or(self.schema.image);
            }
            apply_image_options(&mut own, source.format, options, &mut self.summary)?;
            source.image = own.image;
        }
        let plan = bind(&source, &self.schema, self.job, &mut self.summary)?;
        if is_first {
            self.has_id = plan.id.is_some();
            self.carried = plan.id.iter().chain(&plan.carry).map(|&c| source.name(c).into_owned()).collect();
        }
        Ok((source, plan, taken))
    }

    fn drain(
        &mut self,
        paths: &[PathBuf],
        mut source: Source,
        plan: Plan,
        keeps_all: bool,
        visit: &mut dyn FnMut(&mut Self, Part) -> Result<()>,
    ) -> Result<()> {
        let path = &paths[0];
        let named = |name: &String| plan.carry.iter().copied().find(|&column| source.name(column) == *name);
        let mut wanted = vec![plan.labels];
        wanted.extend(&plan.categorical);
        wanted.extend(self.has_id.then_some(plan.id));
        wanted.extend(self.carried[usize::from(self.has_id)..].iter().map(named));
        let (context, mut numbers) = (self.job.context, plan.numbers);
        // A table of categories alone still needs rows, so it gets one column that nothing fills.
        let has_numbers = numbers.width > 0;
        numbers.width = numbers.width.max(1);
        let texts = wanted.iter().flatten().copied().collect();
        let request = Request { keeps_all, ..Request::new(numbers, texts, context) };

        let meter = context.stage("reading", source.row_count.unwrap_or(0));
        let mut rows = 0;
        for_each_batch(path, source.reader.as_mut(), &request, &mut |mut batch| {
            let length = batch.numbers.len();
            if has_numbers {
                batch.numbers = self.check_numbers(batch.numbers, rows).map_err(within(path))?;
            }
            let part = self.split(batch, &wanted, rows).map_err(within(path))?;
            rows += length;
            self.summary.rows += length;
            visit(self, part)?;
            if source.row_count.is_some() { meter.advance(length) } else { context.check() }
        })?;
        source.notes.into_iter().chain(source.reader.notes()).for_each(|note| self.summary.note(note));
        let path = list(paths.iter().map(|path| display(path)));
        self.summary.warnings.extend(source.reader.warnings());
        self.summary.files.push(FileSummary { path, format: source.format, rows });
        Ok(())
    }

    /// Turns the texts of a batch into labels, categories and carried columns.
    fn split(&mut self, batch: Batch, wanted: &[Option<usize>], first_row: usize) -> Result<Part> {
        let (mut texts, blank) = (batch.texts.into_iter(), || vec![String::new(); batch.numbers.len()]);
        let mut columns = wanted.iter().map(|column| column.and_then(|_| texts.next()));
        let labels = columns.next().flatten();
        let labels = labels.map(|labels| labels.iter().map(|label| self.markers.class(label)).collect());
        for (column, cells) in columns.by_ref().take(wanted.len() - 1 - self.carried.len()).enumerate() {
            for row in self.categories.add(column, &cells.unwrap_or_else(blank), &self.markers)? {
                self.count_missing(self.categories.name(column).to_owned(), first_row + row, 1)?;
            }
        }
        let carry = |(name, values): (&String, Option<_>)| TextColumn {
            name: name.clone(),
            values: values.unwrap_or_else(blank),
        };
        let carried = self.carried.iter().zip(columns).map(carry).collect();
        Ok(Part { numbers: batch.numbers, labels, carried })
    }

    /// Counts missing cells and refuses infinite ones.
    fn check_numbers(&mut self, rows: Rows<'static>, first_row: usize) -> Result<Rows<'static>> {
        let rows = blank_out(rows, &self.markers.numbers())?;
        let (Values::Dense(values) | Values::Sparse { values, .. }) = rows.values() else { return Ok(rows) };
        if values
            .par_chunks(1 << 18)
            .all(|values| values.iter().fold(true, |all, value| all & value.is_finite()))
        {
            return Ok(rows);
        }
        // For each column: its first row that is missing, and their number.
        let (mut missing, mut infinite) = (BTreeMap::new(), None);
        for row in 0..rows.len() {
            rows.row(row).for_each_nonzero(|column, value| match value {
                _ if value.is_nan() => missing.entry(column).or_insert((row, 0)).1 += 1,
                _ if value.is_infinite() => _ = infinite.get_or_insert((row, column)),
                _ => {}
            });
        }
        let one_hot = self.schema.one_hot_features();
        let features: Vec<_> = (0..one_hot.len()).filter(|&feature| !one_hot[feature]).collect();
        if let Some((row, column)) = infinite {
            let (row, name) = (first_row + row + 1, self.schema.feature_name(features[column]));
            refuse!("row {row}, column {name}: the value is {TOO_LARGE}");
        }
        for (column, (row, cells)) in missing {
            self.count_missing(self.schema.feature_name(features[column]), first_row + row, cells)?;
        }
        Ok(rows)
    }

    fn count_missing(&mut self, column: String, row: usize, cells: usize) -> Result<()> {
        if self.job.options.missing == Some(Missing::Error) {
            refuse!("row {}, column {column}: the cell is missing; --missing fill fills it", row + 1);
        }
        *self.missing.entry(column).or_default() += cells;
        self.summary.missing_cells += cells;
        Ok(())
    }

    fn report(&mut self) {
        let summary = &mut self.summary;
        if summary.missing_cells > 0 {
            let cells = count(summary.missing_cells, "missing cell");
            let columns = list(self.missing.iter().map(|(name, cells)| format!("{name} ({cells})")));
            summary
                .note(format!("{cells} filled from the training data (--missing error refuses): {columns}"));
        }
        summary.warnings.extend(self.categories.warnings());
    }

    /// The finished features of `numbers` and of the categories that wait.
    pub fn features(&mut self, numbers: Rows<'static>) -> Rows<'static> {
        let rows = self.categories.expand(numbers, self.schema.width);
        self.summary.describe(&rows, &self.schema);
        rows
    }
}

/// Visits each batch while the next one is being read.
pub fn for_each_batch(
    path: &Path,
    reader: &mut dyn Reader,
    request: &Request,
    visit: &mut dyn FnMut(Batch) -> Result<()>,
) -> Result<()> {
    let mut read = || formats::guard(&request.context, || reader.next(request)).map_err(within(path));
    let mut next = read();
    while let Some(batch) = std::mem::replace(&mut next, Ok(None))? {
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| next = read());
            if batch.numbers.is_empty() { request.context.check() } else { visit(batch) }
        })?;
    }
    Ok(())
}

/// Makes cells that equal one of `markers` missing.
fn blank_out(rows: Rows<'static>, markers: &[f32]) -> Result<Rows<'static>> {
    if markers.is_empty() {
        return Ok(rows);
    }
    let width = rows.width();
    let mut values = match rows.into_values() {
        Values::Bytes(bytes) => Values::Dense(bytes.iter().map(|&byte| f32::from(byte)).collect()),
        floats => floats,
    };
    if let Values::Dense(cells) | Values::Sparse { values: cells, .. } = &mut values {
        cells.to_mut().iter_mut().filter(|cell| markers.contains(cell)).for_each(|cell| *cell = f32::NAN);
    }
    Rows::new(width, values)
}
