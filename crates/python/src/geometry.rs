//! The library's geometry, one call for each of its own.

use numpy::{IntoPyArray, Ix2, PyArray1, PyArray2, PyArray3};
use pyo3::prelude::*;
use tangentia::geometry::{self, Atlas, ChartOptions, Source, Units, Walk};
use tangentia::{Error, Result, Rows};

use crate::model::{Model, Table};
use crate::rows::{Aligned, Arrays};
use crate::running::{Running, json};

type Block<'py> = Bound<'py, PyArray3<f32>>;
type Charts<'py> = (Block<'py>, Bound<'py, PyArray2<f32>>, Vec<usize>);
type CurvedChart<'py> = (Bound<'py, PyArray1<f32>>, Bound<'py, PyArray2<f32>>, Block<'py>);

/// The number of tangents, their source and the threshold.
#[derive(FromPyObject)]
struct Charting(Option<usize>, Option<String>, Option<f32>);

#[pyclass(frozen, module = "tangentia._core")]
pub(crate) struct Geometry {
    model: Py<Model>,
    running: Running,
}

impl Geometry {
    fn run<T: Send>(
        &self,
        py: Python,
        rows: &Arrays,
        job: impl FnOnce(&geometry::Geometry, &Rows) -> Result<T> + Send,
    ) -> PyResult<T> {
        let rows = rows.rows()?;
        self.running.run(py, |context| job(&geometry::Geometry::new(&self.model.get().0, context)?, &rows))
    }

    fn chart<T: Send>(
        &self,
        py: Python,
        rows: &Arrays,
        Charting(top, source, threshold): Charting,
        job: impl FnOnce(&Atlas, &Rows) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.run(py, rows, |geometry, rows| {
            let source = match source.as_deref() {
                None => None,
                Some("encoder") => Some(Source::Encoder),
                Some("reconstruction") => Some(Source::Reconstruction),
                Some(other) => {
                    return Err(Error::Config(format!(
                        "source is {other}; it must be encoder or reconstruction"
                    )));
                }
            };
            job(&geometry.atlas(&ChartOptions { top, source, threshold })?, rows)
        })
    }
}

#[pymethods]
impl Geometry {
    #[new]
    fn new(model: Py<Model>, running: Running) -> Self {
        Self { model, running }
    }

    fn charts<'py>(
        &self,
        py: Python<'py>,
        rows: Arrays,
        options: Charting,
        scaled: bool,
        groups: Option<Vec<Vec<usize>>>,
    ) -> PyResult<Charts<'py>> {
        let units = if scaled { Units::Scaled } else { Units::Input };
        let charts = self.chart(py, &rows, options, |atlas, rows| match groups {
            Some(groups) => atlas.mean_charts(rows, &groups, units),
            None => atlas.charts(rows, units),
        })?;
        Ok((charts.tangents.into_pyarray(py), charts.singular_values.into_pyarray(py), charts.dimensions))
    }

    fn dimensions(&self, py: Python, rows: Arrays, options: Charting) -> PyResult<Vec<usize>> {
        self.chart(py, &rows, options, |atlas, rows| atlas.dimensions(rows))
    }

    fn curved_charts<'py>(
        &self,
        py: Python<'py>,
        rows: Arrays,
        options: Charting,
        reach: f32,
    ) -> PyResult<Vec<CurvedChart<'py>>> {
        let charts = self.chart(py, &rows, options, |atlas, rows| atlas.curved_charts(rows, reach))?;
        Ok(charts
            .into_iter()
            .map(|chart| {
                (
                    chart.origin.into_pyarray(py),
                    chart.tangents.into_pyarray(py),
                    chart.curvature.into_pyarray(py),
                )
            })
            .collect())
    }

    fn measures(&self, py: Python, rows: Arrays, options: Charting, neighbors: usize) -> PyResult<String> {
        self.chart(py, &rows, options, |atlas, rows| {
            atlas.measures(rows, neighbors).map(|measures| json(&measures))
        })
    }

    fn sample<'py>(
        &self,
        py: Python<'py>,
        rows: Arrays,
        walk: (usize, usize, f32, u64),
    ) -> PyResult<Block<'py>> {
        let walk = Walk { count: walk.0, steps: walk.1, step_size: walk.2, seed: walk.3 };
        Ok(self.run(py, &rows, |geometry, rows| geometry.sample(rows, &walk))?.into_pyarray(py))
    }

    fn interpolate<'py>(&self, py: Python<'py>, ends: Arrays, count: usize) -> Table<'py> {
        let ends = ends.rows()?;
        Ok(self
            .running
            .run(py, |context| self.model.get().0.interpolate(&ends, count, context))?
            .into_pyarray(py))
    }

    fn jacobians<'py>(&self, py: Python<'py>, rows: Arrays) -> PyResult<Block<'py>> {
        Ok(self.run(py, &rows, |geometry, rows| geometry.jacobians(rows))?.into_pyarray(py))
    }

    fn singular_values<'py>(&self, py: Python<'py>, rows: Arrays, count: usize) -> Table<'py> {
        Ok(self.run(py, &rows, |geometry, rows| geometry.singular_values(rows, count))?.into_pyarray(py))
    }

    fn contraction(&self, py: Python, rows: Arrays, radii: Vec<f32>) -> PyResult<Vec<f32>> {
        self.run(py, &rows, |geometry, rows| geometry.contraction(rows, &radii))
    }

    fn local_coordinates(&self, py: Python, rows: Arrays) -> PyResult<Vec<Vec<usize>>> {
        self.run(py, &rows, |geometry, rows| geometry.local_coordinates(rows))
    }

    fn hessian_norms<'py>(&self, py: Python<'py>, rows: Arrays) -> Table<'py> {
        Ok(self.run(py, &rows, |geometry, rows| geometry.hessian_norms(rows))?.into_pyarray(py))
    }

    fn local_matrix<'py>(&self, py: Python<'py>, rows: Arrays, row: usize, neighbors: usize) -> Table<'py> {
        Ok(self
            .run(py, &rows, |geometry, rows| geometry.local_matrix(rows, row, neighbors))?
            .into_pyarray(py))
    }
}

#[pyfunction]
pub(crate) fn tsne<'py>(
    py: Python<'py>,
    points: Aligned<f32, Ix2>,
    perplexity: f32,
    seed: u64,
    running: Running,
) -> Table<'py> {
    let points = points.0.as_array();
    Ok(running.run(py, |context| geometry::tsne(points, perplexity, seed, context))?.into_pyarray(py))
}
