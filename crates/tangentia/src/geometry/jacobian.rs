//! The encoder's Jacobian itself, and how it contracts the space around the rows.

use ndarray::{Array2, Array3};
use tangentia_compute::{Matrix, Random};

use super::linear::dense;
use super::units::Stretch;
use super::vector::{add_scaled, fill_normal, normalise};
use super::{Geometry, affordable, tile_height};
use crate::network::Encoding;
use crate::prepare::Prepared;
use crate::{Error, Result, Rows};

/// The most rows that a mean is taken over.
const SAMPLED_ROWS: usize = 500;

impl Geometry {
    /// The derivative of `embed` at each row, scaling included: rows by code size by columns.
    pub fn jacobians<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Array3<f32>> {
        let (rows, encoder) = (self.checked(rows)?, self.encoder());
        let shape = (rows.len(), encoder.dims, rows.width());
        self.context.reserve(8.0 * shape.0 as f64 * (shape.1 * shape.2) as f64)?;
        let tile = |first, tile: &Prepared| {
            let (mut cells, mut jacobian) = (Vec::new(), Matrix::default());
            for (row, reduced) in
                (first..).zip(encoder.at(tile).jacobians(tile.rows(), encoder.dims, &self.context)?)
            {
                encoder.span.expand(reduced, &mut jacobian);
                Stretch::at(&self.model.scaler, rows.row(row)).restore_gradients(jacobian.iter_rows_mut());
                cells.extend(jacobian.cells());
            }
            Ok(cells)
        };
        let cells = self.by_tiles(&rows, encoder.tile_height(encoder.dims), tile)?.concat();
        Ok(Array3::from_shape_vec(shape, cells).expect("the cells fill the shape"))
    }

    /// At each row, the `count` largest singular values of the encoder's Jacobian by the scaled columns.
    /// There are fewer if the code or the row is smaller.
    pub fn singular_values<'a>(&self, rows: impl Into<Rows<'a>>, count: usize) -> Result<Array2<f32>> {
        let (rows, encoder) = (self.checked(rows)?, self.encoder());
        let count = count.clamp(1, encoder.rank());
        let tile = |_, tile: &Prepared| {
            Ok(encoder
                .frames(tile, count, &self.context)?
                .into_iter()
                .flat_map(|frame| frame.values)
                .collect::<Vec<_>>())
        };
        let values = self.by_tiles(&rows, encoder.tile_height(count), tile)?.concat();
        Ok(Array2::from_shape_vec((rows.len(), count), values).expect("the cells fill the shape"))
    }

    /// The mean of [`singular_values`](Self::singular_values) over 500 of the rows, or as few as 16 of a large model.
    pub fn spectrum<'a>(&self, rows: impl Into<Rows<'a>>, count: usize) -> Result<Vec<f32>> {
        let encoder = self.encoder();
        let sample =
            self.sampled(rows, affordable(encoder.work(count.clamp(1, encoder.rank())), SAMPLED_ROWS))?;
        Ok(self
            .singular_values(&sample, count)?
            .mean_axis(ndarray::Axis(0))
            .expect("there are rows")
            .to_vec())
    }

    /// The root mean square distance between scaled rows.
    pub fn typical_distance<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<f32> {
        let sample = self.prepare(&self.sampled(rows, 64)?);
        let (count, cpu) = (sample.rows(), self.context.cpu());
        let pairs = (0..count).flat_map(|a| (0..a).map(move |b| (a, b)));
        let total: f64 = pairs.map(|(a, b)| f64::from(sample.squared_distance(cpu, a, b))).sum();
        Ok((total / (count * (count - 1) / 2).max(1) as f64).sqrt() as f32)
    }

    /// For each radius, how far the code moves over how far the scaled row does: the mean over 500 rows, each
    /// moved to a random point of the sphere around it.
    pub fn contraction<'a>(&self, rows: impl Into<Rows<'a>>, radii: &[f32]) -> Result<Vec<f32>> {
        if let Some(radius) = radii.iter().find(|radius| !(radius.is_finite() && **radius > 0.0)) {
            return Err(Error::Config(format!("a radius must be above 0, and one is {radius}")));
        }
        let (sample, cpu) = (self.sampled(rows, SAMPLED_ROWS)?, self.context.cpu());
        let tile = |first: usize, tile: &Prepared| {
            let (centres, mut buffers) = (dense(tile), Encoding::default());
            let codes = self.model.networks.encoder().encode(cpu, tile, &mut buffers).clone();
            let mut directions = Matrix::zeros(tile.rows(), tile.width());
            for (row, direction) in (first..).zip(directions.iter_rows_mut()) {
                fill_normal(direction, Random::new(0).child(row));
                normalise(direction);
            }
            let total = |&radius: &f32| {
                let mut moved = centres.clone();
                moved
                    .iter_rows_mut()
                    .zip(directions.iter_rows())
                    .for_each(|(row, step)| add_scaled(row, radius, step));
                let moved = self.model.networks.encoder().encode(cpu, &Prepared::Dense(moved), &mut buffers);
                let distances =
                    moved.iter_rows().zip(codes.iter_rows()).map(|(a, b)| cpu.squared_distance(a, b).sqrt());
                self.context.check().map(|()| distances.sum::<f32>() / radius)
            };
            radii.iter().map(total).collect::<Result<Vec<f32>>>()
        };
        let totals = self.by_tiles(&sample, tile_height(3 * sample.width()), tile)?;
        Ok((0..radii.len())
            .map(|index| totals.iter().map(|tile| tile[index]).sum::<f32>() / sample.len() as f32)
            .collect())
    }
}
