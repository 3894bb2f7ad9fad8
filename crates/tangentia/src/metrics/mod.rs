//! How good a model is on some rows.

mod accuracy;
mod evaluate;
mod structure;

pub use evaluate::{Evaluation, Labelled, Scores, evaluate};

/// The size of a neighbourhood in every score.
const NEIGHBORS: usize = 10;
