//! The handle of a model.

use std::path::PathBuf;

use numpy::{IntoPyArray, Ix2, PyArray2};
use pyo3::prelude::*;
use tangentia::{Context, Dataset, Output, OutputFile, Result};

use crate::rows::{Aligned, Arrays};
use crate::running::{Running, guarded, json, parsed};

pub(crate) type Table<'py> = PyResult<Bound<'py, PyArray2<f32>>>;

/// So few rows are one tile, which ends before a thread could start.
const FEW_ROWS: usize = 6;

#[pyclass(frozen, module = "tangentia._core")]
pub(crate) struct Model(pub tangentia::Model);

impl From<tangentia::Model> for Model {
    fn from(model: tangentia::Model) -> Self {
        Self(model.with_context(Context::default()))
    }
}

impl Model {
    fn apply<T: Send>(
        &self,
        py: Python,
        rows: usize,
        running: &Running,
        job: impl FnOnce(&tangentia::Model) -> Result<T> + Send,
    ) -> PyResult<T> {
        if rows <= FEW_ROWS {
            return py.detach(|| guarded(|| job(&self.0)));
        }
        running.run(py, |context| job(&self.0.clone().with_context(context.clone())))
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        guarded(|| tangentia::Model::from_bytes(bytes).map(Self))
    }

    /// What `pickle` stores: the bytes of the model's file.
    fn __getnewargs__(&self) -> (Vec<u8>,) {
        (self.0.to_bytes(),)
    }

    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        guarded(|| tangentia::Model::load(path).map(Self))
    }

    fn save(&self, path: PathBuf) -> PyResult<()> {
        guarded(|| self.0.save(path))
    }

    fn to_onnx(&self, outputs: Vec<String>, path: Option<PathBuf>) -> PyResult<Vec<u8>> {
        guarded(|| {
            let bytes = self.0.to_onnx(&outputs.iter().map(String::as_str).collect::<Vec<_>>())?;
            if let Some(path) = path {
                OutputFile::create(&path)?.save(&bytes)?;
            }
            Ok(bytes)
        })
    }

    fn describe(&self) -> String {
        let Self(model) = self;
        json(
            &serde_json::json!({"summary": model.summary(), "schema": model.schema(), "report": model.report(), "loss_curve": model.loss_curve()}),
        )
    }

    fn output_names(&self, output: &str) -> PyResult<Vec<String>> {
        guarded(|| self.0.output_names(&[parsed(&json(&output))?]))
    }

    fn compute<'py>(&self, py: Python<'py>, rows: Arrays, output: &str, running: Running) -> Table<'py> {
        let rows = rows.rows()?;
        let values = self.apply(py, rows.len(), &running, |model| {
            model.compute(&rows, &[parsed::<Output>(&json(&output))?])
        })?;
        Ok(values.into_pyarray(py))
    }

    fn decode<'py>(
        &self,
        py: Python<'py>,
        values: Aligned<f32, Ix2>,
        from_map: bool,
        running: Running,
    ) -> Table<'py> {
        let values = values.0.as_array();
        let decode =
            |model: &tangentia::Model| if from_map { model.decode_map(values) } else { model.decode(values) };
        Ok(self.apply(py, values.nrows(), &running, decode)?.into_pyarray(py))
    }

    fn update(&self, py: Python, rows: Arrays, running: Running) -> PyResult<Self> {
        let new = Dataset::from(rows.rows()?);
        running.run(py, |context| tangentia::update(&self.0, &new, context).map(Self::from))
    }
}
