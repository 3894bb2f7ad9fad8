//! One-hot coding.

use std::collections::HashMap;

use tangentia::{Result, Row, Rows, Schema};

use super::names::twins;
use crate::cells::Markers;
use crate::summary::{count, quoted};
use crate::{ReadSummary, refuse};

/// The most values in a categorical column. It keeps a model's size apart from the number of rows.
const MAX_CATEGORIES: usize = 1000;
const MISSING: u16 = u16::MAX;
const UNSEEN: u16 = u16::MAX - 1;

/// The categorical columns of a schema, and the cells that wait to be expanded.
pub struct Categories {
    columns: Vec<Coded>,
    /// Whether a new value becomes a category, as in training.
    learns: bool,
}

struct Coded {
    name: String,
    /// Numeric features to its left.
    after: usize,
    codes: HashMap<String, u16>,
    cells: Vec<u16>,
    unseen: usize,
    first_unseen: String,
}

impl Categories {
    pub fn of(schema: &Schema, learns: bool) -> Self {
        let columns = schema.layout.columns.iter().enumerate().filter_map(|(listed, column)| {
            Some(Coded {
                name: column.name.clone(),
                after: column.position - listed,
                codes: column.categories.clone()?.into_iter().zip(0..UNSEEN).collect(),
                cells: Vec::new(),
                unseen: 0,
                first_unseen: String::new(),
            })
        });
        Self { columns: columns.collect(), learns }
    }

    pub fn name(&self, column: usize) -> &str {
        &self.columns[column].name
    }

    /// Takes more cells of one column, and returns the rows among them that are missing.
    pub fn add(&mut self, column: usize, cells: &[String], markers: &Markers) -> Result<Vec<usize>> {
        let (coded, mut missing) = (&mut self.columns[column], Vec::new());
        for (row, cell) in cells.iter().enumerate() {
            let code = match markers.class(cell) {
                Some(class) => coded.code(class, self.learns)?,
                None => {
                    missing.push(row);
                    MISSING
                }
            };
            coded.cells.push(code);
        }
        Ok(missing)
    }

    /// The waiting cells of each column.
    pub fn cells(&mut self) -> impl Iterator<Item = &mut Vec<u16>> {
        self.columns.iter_mut().map(|coded| &mut coded.cells)
    }

    /// Ends training: sorts the categories, so that the order of rows does not matter, and stores them.
    pub fn store(&mut self, schema: &mut Schema, summary: &mut ReadSummary) {
        let listed = schema.layout.columns.iter_mut().filter_map(|column| column.categories.as_mut());
        let mut added = 0;
        for (coded, categories) in self.columns.iter_mut().zip(listed) {
            categories.extend(coded.codes.keys().cloned());
            categories.sort();
            let mut sorted_code = vec![0; categories.len()];
            categories
                .iter()
                .zip(0..)
                .for_each(|(name, code)| sorted_code[coded.codes[name] as usize] = code);
            for cell in coded.cells.iter_mut().filter(|cell| **cell != MISSING) {
                *cell = sorted_code[*cell as usize];
            }
            if let Some(names) = &mut schema.names {
                let at = coded.after + added;
                names.splice(at..at, categories.iter().map(|category| format!("{}={category}", coded.name)));
            }
            added += categories.len();
            summary.warnings.extend(twins(&format!("column {}", coded.name), &*categories));
        }
        schema.width += added;
    }

    /// Puts the one-hot features of the waiting cells among `numbers`.
    pub fn expand(&mut self, numbers: Rows<'static>, width: usize) -> Rows<'static> {
        let Some(first) = self.columns.first() else { return numbers };
        let numeric = width - self.columns.iter().map(|coded| coded.codes.len()).sum::<usize>();
        let (mut rows, mut cells) = (Rows::empty(width), vec![0.0; numbers.width()]);
        let mut features = Vec::with_capacity(width);
        for row in 0..first.cells.len() {
            let numbers = numbers.row(row);
            numbers.write_to(&mut cells);
            let mut next = 0;
            for coded in &self.columns {
                features.extend_from_slice(&cells[next..coded.after]);
                next = coded.after;
                let cell = coded.cells[row];
                let one_hot = |code| if cell == MISSING { f32::NAN } else { f32::from(code == cell) };
                features.extend((0..coded.codes.len() as u16).map(one_hot));
            }
            features.extend_from_slice(&cells[next..numeric]);
            if rows.is_empty() && matches!(numbers, Row::Sparse(..)) {
                let all: Vec<_> = (0..width as u32).collect();
                rows.push(Row::Sparse(&all, &features));
            } else {
                rows.push(Row::Dense(&features));
            }
            features.clear();
        }
        self.columns.iter_mut().for_each(|coded| coded.cells.clear());
        rows
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.columns.iter().filter(|coded| coded.unseen > 0).map(|coded| {
            let (cells, example) = (count(coded.unseen, "cell"), quoted(&coded.first_unseen));
            format!(
                "column {}: {cells} with a value that training never saw, such as {example}, coded as zeros",
                coded.name
            )
        })
    }
}

impl Coded {
    fn code(&mut self, class: String, learns: bool) -> Result<u16> {
        if let Some(&code) = self.codes.get(&class) {
            return Ok(code);
        }
        if learns {
            let (code, name) = (self.codes.len(), &self.name);
            if code == MAX_CATEGORIES {
                refuse!(
                    "column {name} has over {MAX_CATEGORIES} different values, too many for --categorical; \
                     pass --id {name} or --drop {name}, or group the rare values"
                );
            }
            self.codes.insert(class, code as u16);
            return Ok(code as u16);
        }
        let mut alike = self.codes.iter().filter(|(known, _)| known.eq_ignore_ascii_case(&class));
        if let (Some((_, &code)), None) = (alike.next(), alike.next()) {
            return Ok(code);
        }
        if self.unseen == 0 {
            self.first_unseen = class;
        }
        self.unseen += 1;
        Ok(UNSEEN)
    }
}
