//! Groups of rows, and how well they agree with labels.

mod agreement;
pub(crate) mod kmeans;

pub use agreement::Agreement;
pub use kmeans::{Clustering, kmeans};
