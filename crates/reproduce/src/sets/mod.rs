//! The data sets, read and checked before any training.

mod files;
mod generated;
pub mod rebuilt;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tangentia::{Context, Dataset, ImageShape, Result, Rows, Schema};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Mnist,
    Coil,
    Cifar,
    Rectangles,
    Reuters,
}

/// Rows with their classes.
pub struct Set {
    /// It stands for the content in the keys of remembered fits.
    pub name: String,
    pub data: Dataset<'static>,
    /// From 0.
    pub labels: Vec<usize>,
}

impl Set {
    pub fn of_images(name: &str, image: ImageShape, cells: Vec<f32>, labels: Vec<usize>) -> Result<Self> {
        let schema = Schema { image: Some(image), ..Schema::unnamed(image.size()) };
        Ok(Self {
            name: name.into(),
            data: Dataset { rows: Rows::dense(image.size(), cells)?, schema },
            labels,
        })
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub fn classes(&self) -> usize {
        self.labels.iter().max().map_or(0, |last| last + 1)
    }

    pub fn image(&self) -> ImageShape {
        self.data.schema.image.expect("this set is of images")
    }

    /// `part` must say which rows these are.
    pub fn select(&self, part: &str, rows: impl Iterator<Item = usize> + Clone) -> Self {
        Self {
            name: format!("{}, {part}", self.name),
            data: Dataset { rows: self.data.rows.select(rows.clone()), schema: self.data.schema.clone() },
            labels: rows.map(|row| self.labels[row]).collect(),
        }
    }

    /// At most so many leading rows.
    pub fn first(&self, count: usize) -> Self {
        self.select(&format!("first {count}"), 0..count.min(self.len()))
    }

    pub fn cells(&self, row: usize) -> Vec<f32> {
        let mut cells = vec![0.0; self.data.rows.width()];
        self.data.rows.row(row).write_to(&mut cells);
        cells
    }
}

/// A set as it is divided for classification.
pub struct Parts {
    /// The training rows, and then the validation rows. A code learns from both, without labels.
    pub known: Set,
    pub validation: Set,
    pub test: Set,
}

impl Parts {
    /// The last `count` known rows are for validation.
    pub fn new(known: Set, count: usize, test: Set) -> Self {
        Self {
            validation: known.select(&format!("last {count}"), known.len() - count..known.len()),
            known,
            test,
        }
    }

    pub fn training_rows(&self) -> usize {
        self.known.len() - self.validation.len()
    }

    /// For a search that cannot afford all rows: a fifth of the training rows, and the same validation rows.
    pub fn for_search(&self) -> Self {
        let rows = (0..self.training_rows() / 5).chain(self.training_rows()..self.known.len());
        let known = self.known.select("a fifth of the training rows", rows);
        Self::new(known, self.validation.len(), self.test.first(0))
    }
}

pub struct Sets {
    parts: BTreeMap<Source, Parts>,
    pub are_generated: bool,
}

impl Sets {
    /// From the files in `folder`, or without one small generated sets.
    pub fn open(folder: Option<&Path>, needs: BTreeSet<Source>, context: &Context) -> Result<Self> {
        let open = |source: Source| {
            let [known, test] = match folder {
                Some(folder) => files::read(folder, source, context)?,
                None => generated::like(source)?,
            };
            let validation = known.len() / if source == Source::Cifar { 10 } else { 6 };
            Ok((source, Parts::new(known, validation, test)))
        };
        Ok(Self {
            parts: needs.into_iter().map(open).collect::<Result<_>>()?,
            are_generated: folder.is_none(),
        })
    }

    pub fn of(&self, source: Source) -> &Parts {
        self.parts.get(&source).expect("an experiment lists the sets that it needs")
    }
}
