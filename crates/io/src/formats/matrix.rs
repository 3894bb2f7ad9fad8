//! Sources made from rows in memory, and fields attached to a matrix.

use std::collections::HashMap;
use std::vec::IntoIter;

use tangentia::{Result, Row, Rows, Values};

use crate::batch::{Batch, Request, Selection};
use crate::cells::number_text;
use crate::source::{Field, Job, Kind, Purpose, Reader, Source};
use crate::summary::quoted;
use crate::{Format, refuse};

/// Reads the cells of a field, if they are ever wanted.
pub type Loader = Box<dyn Fn() -> Result<Vec<String>> + Send>;

/// The requested columns of rows that have all of a file's. Fields stay empty.
pub fn select(rows: Rows<'static>, request: &Request) -> Batch {
    let cell = |row: usize, column: usize| match rows.row(row) {
        Row::Dense(cells) => cells[column],
        Row::Bytes(cells) => cells[column].into(),
        Row::Sparse(columns, values) => columns.binary_search(&(column as u32)).map_or(0.0, |at| values[at]),
    };
    let column_text = |&column: &usize| match column < rows.width() {
        true => (0..rows.len()).map(|row| number_text(cell(row, column))).collect(),
        false => Vec::new(),
    };
    let texts = request.texts.iter().map(column_text).collect();
    Batch { numbers: request.numbers.apply(rows), texts }
}

struct InMemory(Option<Rows<'static>>);

impl Reader for InMemory {
    fn next(&mut self, request: &Request) -> Result<Option<Batch>> {
        Ok(self.0.take().map(|rows| select(rows, request)))
    }
}

pub fn from_rows(format: Format, rows: Rows<'static>) -> Result<Source> {
    let row_count = Some(rows.len());
    Ok(Source { row_count, ..Source::new(format, rows.width(), InMemory(Some(rows)))? })
}

/// Gives fields to a source that has none.
pub fn with_fields(source: Source, fields: Vec<(Field, Loader)>) -> Source {
    let (fields, loaders) = fields.into_iter().unzip();
    let reader = WithFields { matrix: source.reader, width: source.width, loaders, loaded: HashMap::new() };
    Source { fields, reader: Box::new(reader), ..source }
}

pub fn loaded(cells: Vec<String>) -> Loader {
    Box::new(move || Ok(cells.clone()))
}

struct WithFields {
    matrix: Box<dyn Reader>,
    width: usize,
    loaders: Vec<Loader>,
    /// What is left of each field, by its place in the request.
    loaded: HashMap<usize, IntoIter<String>>,
}

impl Reader for WithFields {
    fn next(&mut self, request: &Request) -> Result<Option<Batch>> {
        let Some(mut batch) = self.matrix.next(request)? else {
            if self.loaded.values().any(|left| left.len() > 0) {
                refuse!("it has more labels or names than rows; export it again");
            }
            return Ok(None);
        };
        for (place, column) in request.texts.iter().enumerate() {
            let Some(field) = column.checked_sub(self.width) else { continue };
            if !self.loaded.contains_key(&place) {
                self.loaded.insert(place, self.loaders[field]()?.into_iter());
            }
            batch.texts[place] =
                self.loaded.get_mut(&place).into_iter().flatten().take(batch.numbers.len()).collect();
            if batch.texts[place].len() < batch.numbers.len() {
                refuse!("it has fewer labels or names than rows; export it again");
            }
        }
        Ok(Some(batch))
    }

    fn notes(&self) -> Vec<String> {
        self.matrix.notes()
    }
}

/// Swaps rows and columns. The header becomes the ids, and the first column of text becomes the names.
pub fn transpose(mut source: Source, job: Job) -> Result<Source> {
    let is_first_text = matches!(source.kind(0), Kind::Text);
    let row_names = source.field_for(Purpose::Id).or(is_first_text.then_some(0));
    let mut columns: Vec<_> = (0..source.width).filter(|&c| Some(c) != row_names).collect();
    while columns.pop_if(|column| source.kind(*column) == &Kind::Empty).is_some() {}
    if let Some(&text) = columns.iter().find(|&&c| !matches!(source.kind(c), Kind::Number | Kind::Empty)) {
        let name = quoted(&source.name(text));
        refuse!("--transpose needs numbers in all but the first column, and {name} holds text; remove it");
    }
    if columns.is_empty() {
        refuse!("--transpose finds no numbers in it");
    }
    let numbers = Selection::new(source.width, &columns.iter().copied().map(Some).collect::<Vec<_>>());
    let request = Request::new(numbers, row_names.into_iter().collect(), job.context);
    let Batch { numbers: rows, mut texts } = Batch::gather(source.reader.as_mut(), &request)?;

    let (height, width) = (rows.len(), rows.width());
    let cells = || (0..width).flat_map(|column| (0..height).map(move |row| row * width + column));
    let swapped = match rows.values() {
        _ if height == 0 => refuse!("there are no rows"),
        Values::Dense(values) => Rows::dense(height, cells().map(|cell| values[cell]).collect::<Vec<_>>())?,
        Values::Bytes(values) => {
            Rows::new(height, Values::Bytes(cells().map(|cell| values[cell]).collect()))?
        }
        Values::Sparse { .. } => super::sparse::swap(&rows, job.context)?,
    };
    let ids =
        source.names.as_ref().map(|names| columns.iter().map(|&column| names[column].clone()).collect());
    let fields = ids.map(|ids| (Field::new("id", Purpose::Id), loaded(ids)));
    let notes = source.notes.into_iter().chain(source.reader.notes()).collect();
    let matrix = with_fields(from_rows(source.format, swapped)?, fields.into_iter().collect());
    Ok(Source { names: texts.pop(), notes, ..matrix })
}
