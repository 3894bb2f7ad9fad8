//! The hidden units, layer by layer: their saturation and their curvature.

use ndarray::Array2;
use tangentia_compute::{Backend, Buffer, Matrix};

use super::linear::dense;
use super::{Geometry, tile_height};
use crate::network::{Activation, Batch, Curve, Kind, Layer, Pass, Sigmoid, Silu};
use crate::prepare::Prepared;
use crate::{Error, Result, Rows};

/// The definition of both papers, for a sigmoid unit.
pub(crate) fn is_saturated(value: f32) -> bool {
    !(0.05..=0.95).contains(&value)
}

impl Geometry {
    /// The share of the sigmoid units, in all layers, that are below 0.05 or above 0.95 on these rows.
    pub fn saturation<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<f64> {
        self.require_sigmoids()?;
        let tile = |_, tile: &Prepared| {
            let units = self.sigmoid_units(tile);
            Ok(units.cells().filter(|&value| is_saturated(value)).count() as f64 / units.columns() as f64)
        };
        let sample = self.sampled(rows, 100_000)?;
        Ok(self.by_tiles(&sample, tile_height(sample.width()), tile)?.iter().sum::<f64>()
            / sample.len() as f64)
    }

    /// For each row, the units of its code that are not saturated: its local coordinates.
    pub fn local_coordinates<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Vec<Vec<usize>>> {
        self.require_sigmoids()?;
        let codes = self.model.embed(rows)?;
        Ok(codes
            .rows()
            .into_iter()
            .map(|code| (0..code.len()).filter(|&unit| !is_saturated(code[unit])).collect())
            .collect())
    }

    /// The encoder's layers, counted from 0, that [`hessian_norms`](Self::hessian_norms) has a column for:
    /// the dense ones that are not linear. A model of patches has none.
    pub fn curved_layers(&self) -> Vec<usize> {
        let networks = &self.model.networks;
        let is_curved = |kind| matches!(kind, Kind::Dense(activation) if activation != Activation::Linear);
        (0..networks.encoder.len())
            .filter(|&layer| networks.patches.is_none() && is_curved(networks.encoder[layer].kind))
            .collect()
    }

    /// At each row, the exact Frobenius norm of each curved layer's Hessian by its own input.
    /// Unit j's Hessian is s''(zⱼ) Wⱼ Wⱼᵀ, so the square is Σ s''(zⱼ)² |Wⱼ|⁴.
    pub fn hessian_norms<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Array2<f32>> {
        let (rows, curved, cpu) = (self.checked(rows)?, self.curved_layers(), self.context.cpu());
        let mut norms = Array2::zeros((rows.len(), curved.len()));
        for (mut column, &index) in norms.columns_mut().into_iter().zip(&curved) {
            let mut layers = self.model.networks.encoder[..=index].to_vec();
            let is_sigmoid = layers[index].kind == Kind::Dense(Activation::Sigmoid);
            layers[index].kind = Kind::Dense(Activation::Linear);
            let mut squares = Matrix::zeros(1, layers[index].outputs());
            cpu.column_squares(&mut squares, layers[index].weights());
            let term = |(&z, &square): (&f32, &f32)| {
                let [_, _, bend] =
                    if is_sigmoid { Sigmoid::at(f64::from(z)) } else { Silu::at(f64::from(z)) };
                (bend * f64::from(square)).powi(2)
            };
            let norm = |sums: &[f32]| sums.iter().zip(squares.row(0)).map(term).sum::<f64>().sqrt() as f32;
            let tile = |_, tile: &Prepared| {
                Ok(self.through(&layers, tile).iter_rows().map(norm).collect::<Vec<_>>())
            };
            column.assign(&ndarray::aview1(&self.by_tiles(&rows, tile_height(rows.width()), tile)?.concat()));
        }
        Ok(norms)
    }

    pub(super) fn has_sigmoids(&self) -> bool {
        self.model.has_sigmoid_code()
    }

    fn require_sigmoids(&self) -> Result<()> {
        if self.has_sigmoids() {
            return Ok(());
        }
        Err(Error::Model(
            "this model's code has no sigmoid units to saturate; fit whole rows with --method gae, cae or caeh".into(),
        ))
    }

    /// The units of every sigmoid layer, side by side.
    pub(super) fn sigmoid_units(&self, tile: &Prepared) -> Matrix {
        let (mut units, mut input) = (vec![Vec::new(); tile.rows()], tile.clone());
        for layer in &self.model.networks.encoder {
            let output = self.through(std::slice::from_ref(layer), &input);
            if layer.kind == Kind::Dense(Activation::Sigmoid) {
                units
                    .iter_mut()
                    .zip(output.iter_rows())
                    .for_each(|(units, row)| units.extend_from_slice(row));
            }
            input = Prepared::Dense(output);
        }
        Matrix::from_fn(units.len(), units[0].len(), |i, j| units[i][j])
    }

    fn through(&self, layers: &[Layer<Matrix>], tile: &Prepared) -> Matrix {
        let mut pass = Pass::new(self.context.cpu(), layers, tile.rows());
        match layers[0].kind {
            Kind::Dense(_) => pass.forward(layers, tile.batch()).clone(),
            _ => pass.forward(layers, Batch::Dense(dense(tile).view())).clone(),
        }
    }
}
