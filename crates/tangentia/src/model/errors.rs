//! How far rows lie from what the model learned: their reconstruction errors, and their codes' distances.

use tangentia_compute::{Buffer, Cpu, Matrix};

use super::Model;
use super::apply::Workspace;
use crate::network::{Layer, Pass};
use crate::novelty::Prototypes;
use crate::prepare::Prepared;
use crate::{Result, Rows};

/// A thread's buffers.
#[derive(Default)]
pub(super) struct ErrorBuffers {
    decoder: Option<Pass<Cpu>>,
    cells: Matrix,
    closeness: Matrix,
}

impl Model {
    /// The mean squared error of a reconstructed cell, in prepared units.
    pub(crate) fn mean_error(&self, rows: &Rows) -> Result<f64> {
        let (rows, decoder) = (self.checked(rows.into())?, self.decoder()?);
        let errors = self.by_tiles(
            rows.len(),
            1,
            |Workspace { tile, encoder, passes, errors, .. }, range, target| {
                let inner = self.encode(tile, encoder, &rows, range)?;
                let codes = self.through(&mut passes[0], self.networks.folded_map(), inner);
                target.copy_from_slice(&self.errors_of_tile(errors, tile, codes, decoder));
                Ok(())
            },
        )?;
        Ok(errors.iter().map(|&error| f64::from(error)).sum::<f64>() / errors.len() as f64)
    }

    /// The codes before any map that is folded into the encoder.
    pub(crate) fn inner_codes(&self, rows: &Rows) -> Result<Matrix> {
        let dims = self.networks.inner_encoder().dims();
        let codes = self.by_tiles(rows.len(), dims, |Workspace { tile, encoder, .. }, range, target| {
            target
                .iter_mut()
                .zip(self.encode(tile, encoder, rows, range)?.cells())
                .for_each(|(cell, value)| *cell = value);
            Ok(())
        })?;
        Ok(Matrix::from_fn(rows.len(), dims, |i, j| codes[[i, j]]))
    }

    /// Each row's error and distance.
    pub(crate) fn novelty_parts(&self, rows: &Rows, prototypes: &Prototypes) -> Result<Vec<[f32; 2]>> {
        let parts =
            self.by_tiles(rows.len(), 2, |Workspace { tile, encoder, errors, .. }, range, target| {
                let codes = self.encode(tile, encoder, rows, range)?;
                target
                    .iter_mut()
                    .zip(self.parts_of_tile(errors, tile, codes, prototypes).flatten())
                    .for_each(|(cell, part)| *cell = part);
                Ok(())
            })?;
        Ok(parts.rows().into_iter().map(|parts| [parts[0], parts[1]]).collect())
    }

    /// The error is 0 for a model with no decoder.
    pub(super) fn parts_of_tile<'a>(
        &self,
        buffers: &'a mut ErrorBuffers,
        tile: &Prepared,
        codes: &'a Matrix,
        prototypes: &'a Prototypes,
    ) -> impl Iterator<Item = [f32; 2]> + use<'a> {
        let errors = self
            .networks
            .inner_decoder()
            .map_or(vec![0.0; codes.rows()], |decoder| self.errors_of_tile(buffers, tile, codes, decoder));
        errors
            .into_iter()
            .zip(prototypes.distances(self.context.cpu(), codes, &mut buffers.closeness))
            .map(Into::into)
    }

    fn errors_of_tile(
        &self,
        buffers: &mut ErrorBuffers,
        tile: &Prepared,
        codes: &Matrix,
        decoder: &[Layer<Matrix>],
    ) -> Vec<f32> {
        let (decoded, cells) = (self.through(&mut buffers.decoder, decoder, codes), &mut buffers.cells);
        cells.reshape(2, tile.width());
        let error = |(row, decoded): (usize, &[f32])| {
            tile.row(row).write_to(cells.row_mut(0));
            cells.row_mut(1).copy_from_slice(decoded);
            self.scaler.limit(cells.row_mut(1));
            self.context.cpu().squared_distance(cells.row(0), cells.row(1)) / tile.width() as f32
        };
        decoded.iter_rows().enumerate().map(error).collect()
    }
}
