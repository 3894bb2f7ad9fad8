//! What every format opens as: a description of its columns, and a reader of batches.

use std::borrow::Cow;

use tangentia::{Context, ImageShape, Result, Row, Rows, Schema};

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

/// The columns to read.
pub struct Request {
    pub numbers: Selection,
    /// Columns and fields to read as text.
    pub texts: Vec<usize>,
    pub context: Context,
}

/// Some rows, in the columns of a [`Request`].
pub struct Batch {
    pub numbers: Rows<'static>,
    pub texts: Vec<Vec<String>>,
}

/// Where each column of a file goes in a row of features.
pub struct Selection {
    /// Features in a row. Those that no column fills are missing.
    pub width: usize,
    /// `None` if every column stays where it is.
    targets: Option<Vec<Option<u32>>>,
}

impl Selection {
    pub fn all(width: usize) -> Self {
        Self { width, targets: None }
    }

    /// Feature `i` comes from `columns[i]` of a file with `file_width` columns.
    pub fn new(file_width: usize, columns: &[Option<usize>]) -> Self {
        if columns.iter().copied().eq((0..file_width).map(Some)) {
            return Self::all(file_width);
        }
        let mut targets = vec![None; file_width];
        for (feature, column) in columns.iter().enumerate() {
            if let &Some(column) = column {
                targets[column] = Some(feature as u32);
            }
        }
        Self { width: columns.len(), targets: Some(targets) }
    }

    #[inline]
    pub fn target(&self, column: usize) -> Option<usize> {
        self.targets.as_ref().map_or(Some(column), |targets| Some(targets[column]? as usize))
    }

    /// Rearranges rows that have all of the file's columns.
    pub fn apply(&self, rows: Rows<'static>) -> Rows<'static> {
        let Some(targets) = &self.targets else { return rows };
        let moves = || targets.iter().enumerate().filter_map(|(from, to)| Some((from, (*to)? as usize)));
        let is_complete = moves().count() == self.width;
        let mut selected = Rows::empty(self.width);
        let (mut floats, mut bytes) = (vec![f32::NAN; self.width], vec![0; self.width]);
        for index in 0..rows.len() {
            match rows.row(index) {
                Row::Bytes(cells) if is_complete => {
                    moves().for_each(|(from, to)| bytes[to] = cells[from]);
                    selected.push(Row::Bytes(&bytes));
                }
                Row::Bytes(cells) => {
                    moves().for_each(|(from, to)| floats[to] = cells[from].into());
                    selected.push(Row::Dense(&floats));
                }
                Row::Dense(cells) => {
                    moves().for_each(|(from, to)| floats[to] = cells[from]);
                    selected.push(Row::Dense(&floats));
                }
                Row::Sparse(columns, values) => {
                    let entries = columns.iter().zip(values);
                    let moved = entries.filter_map(|(&from, &value)| Some((targets[from as usize]?, value)));
                    push_sparse(&mut selected, &mut moved.collect());
                }
            }
        }
        selected
    }
}

/// Adds a sparse row from entries in any order, adding up those of one column, and empties `entries`.
pub fn push_sparse(rows: &mut Rows, entries: &mut Vec<(u32, f32)>) {
    entries.sort_by_key(|&(column, _)| column);
    let sums =
        entries.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, run.iter().map(|e| e.1).sum::<f32>()));
    let (columns, values): (Vec<_>, Vec<_>) = sums.unzip();
    rows.push(Row::Sparse(&columns, &values));
    entries.clear();
}

/// Adds `more` to the end of `rows`.
pub fn append(rows: &mut Rows<'static>, more: Rows<'static>) {
    if rows.is_empty() {
        *rows = more;
    } else {
        (0..more.len()).for_each(|index| rows.push(more.row(index)));
    }
}

impl Batch {
    pub fn empty(request: &Request) -> Self {
        Self { numbers: Rows::empty(request.numbers.width), texts: vec![Vec::new(); request.texts.len()] }
    }

    pub fn append(&mut self, more: Batch) {
        append(&mut self.numbers, more.numbers);
        self.texts.iter_mut().zip(more.texts).for_each(|(texts, more)| texts.extend(more));
    }

    /// Supplies the cells of `field` wherever `request` asks for it.
    pub fn fill_field(&mut self, request: &Request, field: usize, cells: &[String]) {
        let places = self.texts.iter_mut().zip(&request.texts);
        places.filter(|(_, column)| **column == field).for_each(|(texts, _)| *texts = cells.to_vec());
    }

    /// Everything that `reader` has left.
    pub fn gather(reader: &mut dyn Reader, request: &Request) -> Result<Self> {
        let mut all = Self::empty(request);
        while let Some(batch) = reader.next(request)? {
            request.context.check()?;
            all.append(batch);
        }
        Ok(all)
    }
}
