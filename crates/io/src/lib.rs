//! Data readers and result writers.
