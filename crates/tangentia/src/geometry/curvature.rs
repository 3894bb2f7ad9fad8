//! Charts of the second order, from the way that the tangent plane turns.

use ndarray::{Array1, Array2, Array3, ArrayView1, aview1, s};
use serde::Serialize;
use tangentia_compute::Buffer;

use super::Atlas;
use super::linear::dense;
use super::neighborhoods::Neighborhoods;
use super::vector::{add_scaled, dot, reject, stacked};
use crate::prepare::Prepared;
use crate::{Error, Result, Rows};

/// The manifold near one row, in the scaled columns: x(t) = origin + Σ tᵢ Tᵢ + ½ Σ tᵢ tⱼ Cᵢⱼ.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CurvedChart {
    /// The row.
    pub origin: Array1<f32>,
    /// T: an orthonormal row for each local dimension.
    pub tangents: Array2<f32>,
    /// C, the second fundamental form: for each pair of tangents, a vector at right angles to them all.
    pub curvature: Array3<f32>,
}

/// The share of the squared distance from a row to its true neighbours that its chart misses.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ChartErrors {
    /// For the tangent plane.
    pub flat: f64,
    /// For the chart with curvature.
    pub curved: f64,
}

impl CurvedChart {
    /// The scaled row at these coordinates, of which there is one for each tangent.
    pub fn point(&self, coordinates: ArrayView1<f32>) -> Array1<f32> {
        &self.origin + self.along(coordinates) + self.across(coordinates)
    }

    fn along(&self, coordinates: ArrayView1<f32>) -> Array1<f32> {
        let mut sum = Array1::zeros(self.origin.len());
        coordinates.iter().zip(self.tangents.rows()).for_each(|(&t, tangent)| sum.scaled_add(t, &tangent));
        sum
    }

    fn across(&self, coordinates: ArrayView1<f32>) -> Array1<f32> {
        let mut sum = Array1::zeros(self.origin.len());
        for (&a, bends) in coordinates.iter().zip(self.curvature.outer_iter()) {
            coordinates.iter().zip(bends.rows()).for_each(|(&b, bend)| sum.scaled_add(0.5 * a * b, &bend));
        }
        sum
    }
}

impl Atlas<'_> {
    /// The curved chart at each row. `reach` is how far from the row it should hold, in scaled units.
    pub fn curved_charts<'a>(&self, rows: impl Into<Rows<'a>>, reach: f32) -> Result<Vec<CurvedChart>> {
        if !(reach.is_finite() && reach > 0.0) {
            return Err(Error::Config(format!("a chart's reach must be above 0, and is {reach}")));
        }
        let (geometry, rows) = (self.geometry, self.geometry.checked(rows)?);
        geometry.context.reserve(4.0 * rows.len() as f64 * (self.sought.pow(2) * rows.width()) as f64)?;
        geometry.by_tiles(&rows, 1, |_, row| self.curved_chart(row, reach))
    }

    /// How well the flat and the curved charts of up to 300 rows hold their `neighbors` nearest rows.
    pub fn chart_errors<'a>(&self, rows: impl Into<Rows<'a>>, neighbors: usize) -> Result<ChartErrors> {
        self.chart_errors_in(&self.geometry.neighborhoods(rows, neighbors)?)
    }

    pub(super) fn chart_errors_in(&self, all: &Neighborhoods) -> Result<ChartErrors> {
        let work = (2 * self.sought + 1) as f64 * self.work();
        let [total, flat, curved] = self.geometry.mean_over(all, work, |around| {
            let differences = around.differences();
            let total: f32 = differences.iter_rows().map(|row| dot(row, row)).sum();
            if total == 0.0 {
                return Ok([0.0; 3]);
            }
            let chart = self.curved_chart(&around.centre(1), (total / differences.rows() as f32).sqrt())?;
            let (mut flat, mut curved) = (0.0, 0.0);
            for difference in differences.iter_rows().map(aview1) {
                let coordinates: Array1<f32> =
                    chart.tangents.rows().into_iter().map(|tangent| tangent.dot(&difference)).collect();
                let missed = &difference - chart.along(coordinates.view());
                flat += missed.pow2().sum();
                curved += (missed - chart.across(coordinates.view())).pow2().sum();
            }
            Ok([total, flat, curved].map(f64::from))
        })?;
        let total = total.max(f64::MIN_POSITIVE);
        Ok(ChartErrors { flat: flat / total, curved: curved / total })
    }

    /// Cᵢⱼ is the normal part of the derivative along Tᵢ of P Tⱼ, where P projects on the tangent plane.
    /// It is a central difference over `reach`, so that it holds that far.
    fn curved_chart(&self, row: &Prepared, reach: f32) -> Result<CurvedChart> {
        let (origin, frame) = (dense(row), self.frames(row)?.remove(0));
        let (size, width) = (self.dimension(&frame.values), origin.columns());
        let tangents = self.expand(frame.directions.iter_rows()).select(0..size);
        let mut curvature = Array3::zeros((size, size, width));
        let mut moved = stacked(std::iter::repeat_n(origin.row(0), 2 * size));
        let sign = |index: usize| if index.is_multiple_of(2) { 1.0 } else { -1.0 };
        for (index, point) in moved.iter_rows_mut().enumerate() {
            add_scaled(point, sign(index) * reach, tangents.row(index / 2));
        }
        let frames = if size > 0 { self.frames(&Prepared::Dense(moved))? } else { Vec::new() };
        for (index, frame) in frames.into_iter().enumerate() {
            let plane = self.expand(frame.directions.iter_rows().take(size));
            for (j, tangent) in tangents.iter_rows().enumerate() {
                // What the moved plane leaves of the tangent is Tⱼ - P Tⱼ.
                let mut left = tangent.to_vec();
                reject(&mut left, plane.iter_rows());
                reject(&mut left, tangents.iter_rows());
                for pair in [s![index / 2, j, ..], s![j, index / 2, ..]] {
                    curvature.slice_mut(pair).scaled_add(-sign(index) / (4.0 * reach), &aview1(&left));
                }
            }
        }
        let tangents = Array2::from_shape_fn((size, width), |(i, j)| tangents.row(i)[j]);
        Ok(CurvedChart { origin: origin.cells().collect(), tangents, curvature })
    }
}
