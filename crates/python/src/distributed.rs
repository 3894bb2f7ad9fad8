//! The tasks of a fit across machines, and a Python object as its workers.

use std::sync::Arc;

use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use tangentia::{Result, distributed};

use crate::learning::config;
use crate::model::Model;
use crate::rows::Arrays;
use crate::running::{Caller, Running, guarded, parsed};

struct Workers {
    object: Arc<Py<PyAny>>,
    count: usize,
    caller: Caller,
}

impl Workers {
    fn ask(
        &self,
        method: &'static str,
        arguments: impl for<'py> PyCallArgs<'py> + Send + 'static,
    ) -> Result<Vec<Vec<u8>>> {
        let object = self.object.clone();
        self.caller.call(move |py| {
            let answers: Vec<PyBackedBytes> = object.bind(py).call_method1(method, arguments)?.extract()?;
            Ok(answers.iter().map(|answer| answer.to_vec()).collect())
        })
    }
}

impl distributed::Workers for Workers {
    fn count(&self) -> usize {
        self.count
    }

    fn survey(&self) -> Result<Vec<Vec<u8>>> {
        self.ask("survey", ())
    }

    fn sample(&self, counts: &[usize], seed: u64) -> Result<Vec<Vec<u8>>> {
        self.ask("sample", (counts.to_vec(), seed))
    }

    fn deal(&self, plan: &[u8], parts: usize) -> Result<()> {
        self.ask("deal", (plan.to_vec(), parts)).map(drop)
    }

    fn train(&self, round: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.ask("train", (round.to_vec(),))
    }
}

#[pyfunction]
pub(crate) fn fit_partitions(
    py: Python,
    workers: Py<PyAny>,
    count: usize,
    schema: &str,
    options: &str,
    running: Running,
) -> PyResult<Model> {
    running.run_with_caller(py, |context, caller| {
        let workers = Arc::new(Workers { object: Arc::new(workers), count, caller });
        distributed::fit(workers, parsed(schema)?, &config(options)?, context).map(Model::from)
    })
}

#[pyfunction]
pub(crate) fn survey(py: Python, rows: Arrays, running: Running) -> PyResult<Vec<u8>> {
    let rows = rows.rows()?;
    running.run(py, |context| distributed::survey(rows, context))
}

#[pyfunction]
pub(crate) fn sample(py: Python, rows: Arrays, count: usize, seed: u64) -> PyResult<Vec<u8>> {
    let rows = rows.rows()?;
    py.detach(|| guarded(|| Ok(distributed::sample(&rows, count, seed))))
}

#[pyfunction]
pub(crate) fn scatter(py: Python, rows: Arrays, plan: &[u8], running: Running) -> PyResult<Vec<Vec<u8>>> {
    let rows = rows.rows()?;
    running.run(py, |context| distributed::scatter(rows, plan, context))
}

#[pyfunction]
pub(crate) fn link(
    py: Python,
    pieces: Vec<PyBackedBytes>,
    plan: &[u8],
    running: Running,
) -> PyResult<Vec<Vec<u8>>> {
    running.run(py, |context| distributed::link(&pieces, plan, context))
}

#[pyclass(frozen, module = "tangentia._core")]
pub(crate) struct Shard(distributed::Shard);

#[pymethods]
impl Shard {
    #[new]
    fn new(py: Python, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| guarded(|| distributed::Shard::from_bytes(bytes).map(Self)))
    }

    fn __getnewargs__(&self) -> (Vec<u8>,) {
        (self.0.to_bytes(),)
    }

    #[staticmethod]
    fn of(py: Python, pieces: Vec<PyBackedBytes>, plan: &[u8]) -> PyResult<Self> {
        py.detach(|| guarded(|| distributed::Shard::new(&pieces, plan).map(Self)))
    }

    fn train(&self, py: Python, round: &[u8], index: usize, running: Running) -> PyResult<Vec<u8>> {
        running.run(py, |context| self.0.train(round, index, context))
    }
}
