//! Files that hold several named arrays: which is the matrix, and which lie beside it.

use std::sync::Arc;

use tangentia::{Error, Result};

use super::array::{Array, product, shape_text};
use super::matrix::{Loader, with_fields};
use super::sparse::Compressed;
use crate::source::{Field, Job, Purpose, Source};
use crate::summary::list;
use crate::{Format, refuse};

/// The deepest that groups and structs may nest.
pub const MAX_DEPTH: usize = 16;

type Lazy<T> = Arc<dyn Fn() -> Result<T> + Send + Sync>;

/// One array, not yet read.
#[derive(Clone)]
pub struct Item {
    pub name: String,
    pub shape: Vec<usize>,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    Dense(Lazy<Array>),
    Sparse(Lazy<Compressed>),
    Text(Lazy<Vec<String>>),
    /// Why it cannot be read, and the remedy.
    Unreadable(String),
}

impl Item {
    pub fn unreadable(name: String, reason: impl ToString) -> Self {
        Self { name, shape: Vec::new(), content: Content::Unreadable(reason.to_string()) }
    }

    /// Numbers or text, as `open` shows on a first call.
    pub fn array(name: String, open: impl Fn() -> Result<Array> + Send + Sync + 'static) -> Self {
        match open() {
            Ok(Array { shape, element, .. }) if element.is_text() => {
                Self { name, shape, content: Content::Text(Arc::new(move || open()?.into_texts())) }
            }
            Ok(Array { shape, .. }) => Self { name, shape, content: Content::Dense(Arc::new(open)) },
            Err(reason) => Self::unreadable(name, reason),
        }
    }

    pub fn is_numeric(&self) -> bool {
        matches!(self.content, Content::Dense(_) | Content::Sparse(_)) && !self.shape.is_empty()
    }

    fn is_vector(&self) -> bool {
        self.shape.iter().filter(|&&length| length != 1).count() <= 1
    }

    /// Whether it has one cell for each of `rows` rows.
    pub fn is_beside(&self, rows: Option<usize>) -> bool {
        let has_cells =
            matches!(self.content, Content::Dense(_) | Content::Text(_)) && !self.shape.is_empty();
        has_cells && self.is_vector() && Some(product(&self.shape)) == rows
    }

    fn refusal(&self) -> Error {
        Error::Data(match &self.content {
            Content::Unreadable(reason) => format!("{}: {reason}", self.name),
            Content::Text(_) => format!("{} holds text; --key picks an array of numbers", self.name),
            _ => format!("{} is a matrix, where a plain list is needed; export the file again", self.name),
        })
    }

    pub fn dense(&self) -> Result<Array> {
        if let Content::Dense(open) = &self.content { open() } else { Err(self.refusal()) }
    }

    pub fn texts(&self) -> Result<Vec<String>> {
        if let Content::Text(open) = &self.content { open() } else { self.dense()?.into_texts() }
    }

    pub fn loader(&self) -> Loader {
        let item = self.clone();
        Box::new(move || item.texts())
    }

    pub fn source(&self, format: Format, transposed: bool, job: Job) -> Result<Source> {
        match &self.content {
            Content::Sparse(open) => open()?.into_source(format, transposed, job.context),
            _ => self.dense()?.into_source(format, transposed),
        }
    }
}

pub fn named<'a>(items: &'a [Item], name: &str) -> Option<&'a Item> {
    items.iter().find(|item| item.name == name.trim_start_matches('/'))
}

/// The item that a format cannot do without.
pub fn needed<'a>(items: &'a [Item], name: &str) -> Result<&'a Item> {
    named(items, name).ok_or_else(|| Error::Data(format!("it lacks {name}; export it again")))
}

fn describe<'a>(items: impl Iterator<Item = &'a Item>) -> String {
    list(items.map(|item| format!("{} ({})", item.name, shape_text(&item.shape))))
}

/// The item of `key`, else the only one that could be meant.
pub fn pick<'a>(items: &'a [Item], key: Option<&str>, job: Job) -> Result<&'a Item> {
    let beside = [&job.options.labels, &job.options.id];
    let numeric =
        items.iter().filter(|item| item.is_numeric() && !beside.contains(&&Some(item.name.clone())));
    let matrices = numeric.clone().filter(|item| !item.is_vector());
    if let Some(key) = key {
        let choices = if matrices.clone().count() > 0 { describe(matrices) } else { describe(numeric) };
        return named(items, key)
            .ok_or_else(|| Error::Data(format!("it has no {key}; --key takes {choices}")));
    }
    let unreadable = items.iter().find(|item| matches!(item.content, Content::Unreadable(_)));
    let mut candidates: Vec<_> = matrices.collect();
    if candidates.is_empty() {
        candidates = numeric.collect();
        // A vector beside something unreadable is more likely its labels than the data.
        if let Some(item) = unreadable.filter(|_| !candidates.is_empty()) {
            refuse!("{}; or pick with --key: {}", item.refusal(), describe(candidates.into_iter()));
        }
    }
    match (&candidates[..], unreadable.or(items.first())) {
        ([only], _) => Ok(only),
        ([], Some(item)) if !item.is_numeric() => Err(item.refusal()),
        ([], _) => refuse!("it holds no array of numbers"),
        _ => refuse!("it holds several arrays; pick one with --key: {}", describe(candidates.into_iter())),
    }
}

/// The matrix, with each array of one cell a row as a field.
pub fn open(items: &[Item], format: Format, job: Job) -> Result<Source> {
    let matrix = pick(items, job.options.key.as_deref(), job)?;
    // MATLAB stacks images along the last axis.
    let is_stack = matches!(matrix.shape[..], [height, width, .., last] if height == width && last != height);
    let transposed = job.options.transpose != (format == Format::Mat && is_stack);
    let mut source = matrix.source(format, transposed, job)?;
    let axis = if transposed { "last" } else { "first" };
    let shape = shape_text(&matrix.shape);
    source
        .notes
        .push(format!("{} is {shape} (--key), with rows along its {axis} axis (--transpose)", matrix.name));

    let rows = source.row_count;
    if let Some(labels) = job.options.labels.as_ref().and_then(|name| named(items, name))
        && !labels.is_beside(rows)
    {
        labels.texts()?;
        refuse!(
            "--labels names {}, but there are {} rows; check --key and --transpose",
            describe([labels].into_iter()),
            rows.unwrap_or_default()
        );
    }
    let beside = items.iter().filter(|item| item.name != matrix.name && item.is_beside(rows));
    Ok(with_fields(
        source,
        beside.map(|item| (Field::new(&item.name, Purpose::None), item.loader())).collect(),
    ))
}
