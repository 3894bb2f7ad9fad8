//! The names and kinds of a table's columns, from its header and its first rows.

use std::collections::HashSet;

use tangentia::Result;

use super::dialect::{Record, find_kind};
use super::split::SPACES;
use crate::cells::{Markers, number};
use crate::source::Kind;
use crate::summary::count;
use crate::{Decimal, refuse};

/// The first rows of data.
pub struct Grid<'a> {
    pub rows: &'a [Record],
    pub width: usize,
    /// Whether the file has no other rows.
    pub is_all: bool,
}

/// One entry for each cell of a row, without the empty ones that a separator at the end of the line makes.
pub struct Columns {
    pub names: Option<Vec<String>>,
    pub kinds: Vec<Kind>,
    /// Whether the first is the nameless index of pandas or R.
    pub has_index: bool,
}

impl Grid<'_> {
    fn column(&self, at: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().filter(|row| row.is_row(self.width)).map(move |row| row.cells[at].as_str())
    }

    fn is_blank(&self, at: usize) -> bool {
        self.column(at).all(|cell| cell.trim().is_empty())
    }

    /// Whether a space follows each delimiter.
    pub fn is_padded(&self) -> bool {
        let mut cells =
            (1..self.width).flat_map(|at| self.column(at)).filter(|cell| !cell.is_empty()).peekable();
        cells.peek().is_some() && cells.all(|cell| cell.starts_with(' '))
    }

    /// Without `names`, `keeps_last` takes an empty last cell as a missing value, as in a model's input.
    pub fn columns(
        &self,
        mut names: Option<Vec<String>>,
        keeps_last: bool,
        decimal: Decimal,
        markers: &Markers,
    ) -> Columns {
        let is_nameless = |at: usize| names.as_ref().is_none_or(|names| names[at].trim().is_empty());
        let used =
            (0..self.width).rfind(|&at| !(is_nameless(at) && self.is_blank(at))).map_or(1, |last| last + 1);
        let width = if keeps_last && names.is_none() { self.width } else { used };
        let kind = |at: usize| match find_kind(self.column(at), decimal, markers) {
            Kind::Empty if !self.is_all && at < used => Kind::Number,
            kind => kind,
        };
        let has_index = names.is_some() && width > 1 && is_nameless(0) && !self.is_blank(0);
        names.iter_mut().for_each(|names| names.truncate(width));
        Columns { names, kinds: (0..width).map(kind).collect(), has_index }
    }

    /// One name for each column; that of an index is empty.
    pub fn names(&self, header: &Record, delimiter: u8) -> Result<Vec<String>> {
        let (mut names, width) = (header.cells.clone(), self.width);
        // NumPy writes its header as a comment.
        if names[0] == "#" && delimiter == SPACES && names.len() > width {
            names.remove(0);
        } else if let Some(name) = names[0].strip_prefix("# ") {
            names[0] = name.to_owned();
        }
        while names.len() > width && names.pop_if(|name| name.trim().is_empty()).is_some() {}
        // R gives its row names no header.
        let used = (0..width).rfind(|&at| !self.is_blank(at)).map_or(0, |last| last + 1);
        let mut seen = HashSet::new();
        let is_row_name =
            |cell| seen.insert(cell) && number(cell, Decimal::Point).is_none_or(|n| n.fract() == 0.0);
        if names.len() + 1 == used && self.column(0).all(is_row_name) {
            names.insert(0, String::new());
        }
        if !(used..=width).contains(&names.len()) {
            refuse!(
                "line {} has {}, but the rows have {}; correct it, put quotes around cells that hold the \
                 separator, or pass --delimiter or --header-line",
                header.line,
                count(names.len(), "name"),
                count(width, "cell")
            );
        }
        names.resize(width, String::new());
        Ok(names)
    }
}

impl Columns {
    /// For each cell, its column in the source and how an option names it. The index is the first field.
    pub fn places(&self) -> Vec<(usize, String)> {
        let (first, width) = (usize::from(self.has_index), self.kinds.len());
        let place = |at: usize| {
            let name = self.names.as_ref().map(|names| names[at].trim()).filter(|name| !name.is_empty());
            let name = name.map_or_else(|| (at + 1 - first).to_string(), str::to_owned);
            (at.checked_sub(first).unwrap_or(width - 1), name)
        };
        (0..width).map(place).collect()
    }
}
