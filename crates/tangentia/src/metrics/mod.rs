//! How good a model is on some rows.

mod accuracy;
mod evaluate;
mod evaluation;
mod structure;

pub(crate) use evaluate::one_score;
pub use evaluate::{Labelled, evaluate};
pub use evaluation::{Evaluation, Scores};

/// The size of a neighbourhood in every score.
const NEIGHBORS: usize = 10;
