//! The labels that are known, and the ways to hold some of them out.

use std::collections::BTreeSet;

use tangentia_compute::Random;

use crate::train::Split;
use crate::{Config, Error, Result};

/// More than this are surely ids, or numbers to predict.
const MOST_CLASSES: usize = 10_000;
/// From this many labels, a few can be spared for good. Fewer are cross-validated.
const PLENTY: usize = 5000;
const FOLDS: usize = 5;

pub(crate) struct Classes {
    pub(super) names: Vec<String>,
    /// The labelled rows, class after class.
    pub(super) rows: Vec<u32>,
    pub(super) unlabelled: Vec<u32>,
    /// Each row's class; 0 for an unlabelled one.
    pub(super) of_row: Vec<u32>,
}

impl Classes {
    pub fn new(labels: Option<&[Option<String>]>, rows: usize, config: &Config) -> Result<Self> {
        let labels = labels
            .ok_or_else(|| Error::Data("--classify needs labels; give --labels or --labels-file".into()))?;
        Error::unless_a_label_each(labels, rows)?;
        let known = |row: usize| config.class_of(&labels[row]);
        let names: Vec<String> =
            (0..rows).filter_map(known).collect::<BTreeSet<_>>().into_iter().cloned().collect();
        if !(2..=MOST_CLASSES).contains(&names.len()) {
            return Err(Error::Data(format!(
                "--classify needs from 2 to {MOST_CLASSES} classes, and the labels have {}",
                names.len()
            )));
        }
        let of_row: Vec<u32> = (0..rows)
            .map(|row| known(row).and_then(|label| names.binary_search(label).ok()).unwrap_or(0) as u32)
            .collect();
        let (mut rows, unlabelled): (Vec<u32>, _) =
            (0..rows as u32).partition(|&row| known(row as usize).is_some());
        rows.sort_by_key(|&row| of_row[row as usize]);
        Ok(Self { names, rows, unlabelled, of_row })
    }

    pub(super) fn by_class(&self) -> impl Iterator<Item = &[u32]> + Clone {
        self.rows.chunk_by(|&a, &b| self.of_row[a as usize] == self.of_row[b as usize])
    }

    /// Lets `split` hold rows out, but never a class's first, so that each is still learned.
    pub(super) fn split(
        &self,
        split: impl FnOnce(std::vec::IntoIter<u32>) -> Result<Split>,
    ) -> Result<Split> {
        let spare: Vec<u32> = self.by_class().flat_map(|rows| &rows[1..]).copied().collect();
        let mut split = split(spare.into_iter())?;
        split.kept.extend(self.by_class().map(|rows| rows[0]));
        Ok(split)
    }

    pub(super) fn are_plenty(&self) -> bool {
        self.rows.len() >= PLENTY
    }

    /// The splits to measure accuracy on: one where labels are plenty, else folds that are even by class.
    /// A class's only label is in no fold.
    pub(super) fn folds(&self, random: Random) -> Result<Vec<Split>> {
        if self.are_plenty() {
            return Ok(vec![
                self.split(|rows| Ok(Split::even(rows, (self.rows.len() / 20).min(2000), random)))?,
            ]);
        }
        let (mut folds, mut turn): (Vec<Split>, _) = ((0..FOLDS).map(|_| Split::default()).collect(), 0);
        for rows in self.by_class() {
            for place in 0..rows.len() {
                let row = rows[random.shuffled(place, rows.len())];
                for (index, fold) in folds.iter_mut().enumerate() {
                    if index == turn % FOLDS && rows.len() > 1 { &mut fold.held } else { &mut fold.kept }
                        .push(row);
                }
                turn += 1;
            }
        }
        folds.retain(|fold| !fold.held.is_empty());
        Ok(folds)
    }
}
