//! Holding rows out of training.

use tangentia_compute::Random;

use crate::{Config, Error, Method, Result};

/// Enough rows to see how much better the training rows fare.
const MOST_BY_DEFAULT: usize = 1000;

/// Row numbers, in the order in which they were given.
#[derive(Default)]
pub(crate) struct Split {
    pub kept: Vec<u32>,
    pub held: Vec<u32>,
}

impl Split {
    /// Holds out `count` of `rows`, evenly spread over them.
    pub fn even(rows: impl ExactSizeIterator<Item = u32>, count: usize, random: Random) -> Self {
        let (mut held, mut split) =
            (random.named("held out").spread(count, rows.len()).into_iter().peekable(), Self::default());
        for (index, row) in rows.enumerate() {
            if held.next_if_eq(&index).is_some() { &mut split.held } else { &mut split.kept }.push(row);
        }
        split
    }

    /// Holds out the share that the options ask for, or a tenth; at least one row.
    pub fn for_validation(
        rows: impl ExactSizeIterator<Item = u32>,
        config: &Config,
        random: Random,
    ) -> Result<Self> {
        let share = config.validation.unwrap_or(0.1);
        let count = ((rows.len() as f64 * share).round() as usize).max(1);
        if count + 2 > rows.len() {
            return Err(Error::Data(format!(
                "holding out {share} of {} rows leaves too few to train on; lower --validation",
                rows.len()
            )));
        }
        Ok(Self::even(rows, count, random))
    }

    pub fn for_novelty(rows: usize, random: Random) -> Self {
        Self::even(0..rows as u32, (rows / 20).min(MOST_BY_DEFAULT), random)
    }

    /// The rows that a network never learns to reconstruct, which calibrate novelty and may stop training early.
    pub fn of_fit(rows: usize, config: &Config, random: Random) -> Result<Self> {
        let (all, is_network) = (0..rows as u32, config.method == Method::Auto || config.method.is_stacked());
        match config.validation {
            Some(0.0) => Ok(Self::even(all, 0, random)),
            _ if !is_network => Ok(Self::even(all, 0, random)),
            None if !config.early_stopping => Ok(Self::for_novelty(rows, random)),
            _ => Self::for_validation(all, config, random),
        }
    }
}
