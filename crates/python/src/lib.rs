//! `tangentia._core`: arrays in and out of the library. python/tangentia/_core.pyi describes it.

mod distributed;
mod geometry;
mod learning;
mod model;
mod rows;
mod running;

use pyo3::prelude::*;

/// Runs the command, and returns its exit status.
#[pyfunction]
fn run_command(py: Python, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| tangentia_cli::run(arguments))
}

#[pymodule]
mod _core {
    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "Python's name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    use super::distributed::{Shard, fit_partitions, link, sample, scatter, survey};
    #[pymodule_export]
    use super::geometry::{Geometry, tsne};
    #[pymodule_export]
    use super::learning::{best_trial, default_options, fit, trials};
    #[pymodule_export]
    use super::{model::Model, run_command};
}
