//! Groups of rows.

pub(crate) mod kmeans;
