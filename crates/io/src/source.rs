//! What every format opens as: a description of its columns, and a reader of batches.

use std::borrow::Cow;

use tangentia::{Context, ImageShape, Result, Schema};

use crate::batch::{Batch, Request};
use crate::cells::Markers;
use crate::{Format, ReadOptions, refuse};

/// The most columns in any file.
pub const MAX_COLUMNS: usize = 1 << 25;

/// What a format may consult while it opens a file.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub options: &'a ReadOptions,
    /// The columns of the model, or of the first file.
    pub expected: Option<&'a Schema>,
    pub context: &'a Context,
}

impl Job<'_> {
    pub fn markers(&self) -> Markers {
        let remembered = || self.expected?.layout.missing_values.clone();
        Markers(self.options.missing_values.clone().or_else(remembered))
    }
}

/// An opened file. Its `width` columns are numbered from 0, and its fields follow them.
pub struct Source {
    pub format: Format,
    pub width: usize,
    pub names: Option<Vec<String>>,
    /// What each column holds; empty if all hold numbers.
    pub kinds: Vec<Kind>,
    pub fields: Vec<Field>,
    pub image: Option<ImageShape>,
    /// Known where the file declares it.
    pub row_count: Option<usize>,
    pub first_index: Option<u32>,
    /// The matrix that was picked among several, where a model should remember it.
    pub key: Option<String>,
    /// The choices made on opening.
    pub notes: Vec<String>,
    pub reader: Box<dyn Reader>,
}

/// What a column holds, as far as its first rows show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Number,
    Text,
    /// True and false: text, unless the user or a model asks for numbers.
    Truth,
    /// Numbers with a unit or a sign that is not read; holds an example.
    Dressed(String),
    Empty,
}

/// Text beside the columns that is never a feature: an index, a path, an obs field.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub purpose: Purpose,
}

/// What a field is for, unless an option says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Id,
    Labels,
    None,
}

impl Field {
    pub fn new(name: impl Into<String>, purpose: Purpose) -> Self {
        Self { name: name.into(), purpose }
    }

    /// The nameless index of a table whose columns are `taken`.
    pub fn index(mut taken: impl Iterator<Item: AsRef<str>>) -> Self {
        Self::new(if taken.any(|name| name.as_ref().trim() == "id") { "row_name" } else { "id" }, Purpose::Id)
    }
}

impl Source {
    pub fn new(format: Format, width: usize, reader: impl Reader + 'static) -> Result<Self> {
        check_width(width)?;
        Ok(Self {
            format,
            width,
            names: None,
            kinds: Vec::new(),
            fields: Vec::new(),
            image: None,
            row_count: None,
            first_index: None,
            key: None,
            notes: Vec::new(),
            reader: Box::new(reader),
        })
    }

    /// The name of a column or field.
    pub fn name(&self, column: usize) -> Cow<'_, str> {
        match (column.checked_sub(self.width), &self.names) {
            (Some(field), _) => self.fields[field].name.as_str().into(),
            (None, Some(names)) => names[column].as_str().into(),
            (None, None) => format!("c{}", column + 1).into(),
        }
    }

    pub fn kind(&self, column: usize) -> &Kind {
        self.kinds.get(column).unwrap_or(&Kind::Number)
    }

    /// The field that the format itself offers for `purpose`.
    pub fn field_for(&self, purpose: Purpose) -> Option<usize> {
        Some(self.width + self.fields.iter().position(|field| field.purpose == purpose)?)
    }
}

pub fn check_width(width: usize) -> Result<()> {
    match width {
        0 => refuse!("it has no columns"),
        1..=MAX_COLUMNS => Ok(()),
        _ => refuse!("it has {width} columns, and the limit is {MAX_COLUMNS}; reduce or hash the features"),
    }
}

pub trait Reader: Send {
    /// The next rows, or `None` at the end. `request` is the same on every call.
    fn next(&mut self, request: &Request) -> Result<Option<Batch>>;

    /// What was skipped on the way, once all is read.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }

    /// Data that was lost on the way, once all is read.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}
