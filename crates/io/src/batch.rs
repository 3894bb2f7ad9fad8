//! What is asked of a reader, and what it gives.

use rayon::prelude::*;
use tangentia::{Context, Result, Row, Rows, Values};

use crate::source::Reader;

/// The columns to read.
pub struct Request {
    pub numbers: Selection,
    /// Columns and fields to read as text.
    pub texts: Vec<usize>,
    /// Whether all rows will be kept, so that one batch may hold them all.
    pub keeps_all: bool,
    pub context: Context,
}

impl Request {
    pub fn new(numbers: Selection, texts: Vec<usize>, context: &Context) -> Self {
        Self { numbers, texts, keeps_all: false, context: context.clone() }
    }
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

    pub fn is_all(&self) -> bool {
        self.targets.is_none()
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
pub fn append(rows: &mut Rows<'static>, more: Rows<'static>) -> Result<()> {
    // Fresh memory costs more to touch than to fill, so every thread takes a share.
    fn extend<T: Copy + Send + Sync>(cells: &mut Vec<T>, more: &[T]) {
        cells.par_extend(more.par_iter().copied().with_min_len((1 << 18) / size_of::<T>()));
    }
    if rows.is_empty() {
        *rows = more;
    } else if let (Values::Dense(_), Values::Dense(_)) | (Values::Bytes(_), Values::Bytes(_)) =
        (rows.values(), more.values())
    {
        let mut values = std::mem::replace(rows, Rows::empty(1)).into_values();
        match (&mut values, more.values()) {
            (Values::Dense(cells), Values::Dense(more)) => extend(cells.to_mut(), more),
            (Values::Bytes(cells), Values::Bytes(more)) => extend(cells.to_mut(), more),
            _ => {}
        }
        *rows = Rows::new(more.width(), values)?;
    } else {
        (0..more.len()).for_each(|index| rows.push(more.row(index)));
    }
    Ok(())
}

impl Batch {
    pub fn empty(request: &Request) -> Self {
        Self { numbers: Rows::empty(request.numbers.width), texts: vec![Vec::new(); request.texts.len()] }
    }

    pub fn append(&mut self, more: Batch) -> Result<()> {
        self.texts.iter_mut().zip(more.texts).for_each(|(texts, more)| texts.extend(more));
        append(&mut self.numbers, more.numbers)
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
            all.append(batch)?;
        }
        Ok(all)
    }
}
