//! Applying a model to rows and to codes, a tile at a time.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use tangentia_compute::{Buffer, Cpu, Matrix, prefer_huge_pages};

use super::errors::ErrorBuffers;
use super::{Classifier, Map, Model};
use crate::network::{Batch, Encoding, Layer, Pass};
use crate::novelty::Novelty;
use crate::prepare::{Prepared, tile_height};
use crate::{Error, Result, Rows};

/// A thread's buffers.
#[derive(Default)]
pub(super) struct Workspace {
    pub tile: Prepared,
    pub given: Matrix,
    pub encoder: Encoding,
    /// For whichever networks follow the encoder.
    pub passes: [Option<Pass<Cpu>>; 4],
    pub errors: ErrorBuffers,
}

impl Model {
    /// Codes back to rows, in the input's units.
    pub fn decode(&self, codes: ArrayView2<f32>) -> Result<Array2<f32>> {
        self.decode_from(codes, &[], self.dims())
    }

    /// Places on the map back to rows, in the input's units.
    pub fn decode_map(&self, points: ArrayView2<f32>) -> Result<Array2<f32>> {
        self.decode_from(points, &self.map_layers()?.back, 2)
    }

    /// Each row through the encoder and the decoder, in the input's units.
    pub fn reconstruct<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Array2<f32>> {
        self.decode(self.embed(rows)?.view())
    }

    fn decode_from(
        &self,
        values: ArrayView2<f32>,
        to_code: &[Layer<Matrix>],
        expected: usize,
    ) -> Result<Array2<f32>> {
        self.decoder()?;
        if values.ncols() != expected {
            return Err(Error::Data(format!(
                "the model decodes from {expected} columns, and was given {}",
                values.ncols()
            )));
        }
        let width = self.schema.width;
        self.by_tiles(
            values.nrows(),
            width,
            |Workspace { given, passes: [map, decoder, ..], .. }, range, target| {
                given.reshape(range.len(), expected);
                for (cells, row) in given.iter_rows_mut().zip(range) {
                    cells.iter_mut().zip(values.row(row)).for_each(|(cell, &value)| *cell = value);
                    if let Some(column) = cells.iter().position(|cell| !cell.is_finite()) {
                        return Err(Error::Row {
                            row,
                            fault: format!(
                                "column {} is missing or infinite; decoding needs every value",
                                column + 1
                            ),
                        });
                    }
                }
                let decoded = self.through(decoder, self.decoder()?, self.through(map, to_code, given));
                for (target, decoded) in target.chunks_mut(width).zip(decoded.iter_rows()) {
                    target.copy_from_slice(decoded);
                    self.scaler.restore(target);
                }
                Ok(())
            },
        )
    }

    pub(crate) fn decoder(&self) -> Result<&[Layer<Matrix>]> {
        self.networks.decoder.as_deref().ok_or_else(|| {
            let kind =
                self.networks.patches.map_or(self.config().method.to_string(), |_| "pooled patches".into());
            Error::Model(format!(
                "a model of {kind} has no decoder; for one, fit whole rows with --method auto"
            ))
        })
    }

    pub(crate) fn classifier(&self) -> Result<&Classifier> {
        self.networks.classifier.as_ref().ok_or_else(|| {
            Error::Model("this model has no classifier; fit it with --classify and labels".into())
        })
    }

    pub(crate) fn cluster_layers(&self) -> Result<&[Layer<Matrix>]> {
        self.networks.clusters.as_deref().ok_or_else(|| {
            Error::Model("this model has no clusters; fit it with --clusters K, or --clusters auto".into())
        })
    }

    pub(crate) fn novelty(&self) -> Result<&Novelty> {
        self.networks
            .novelty
            .as_ref()
            .ok_or_else(|| Error::Model("this model has no measure of novelty; repeat its fit".into()))
    }

    pub(crate) fn map_layers(&self) -> Result<&Map> {
        let lacking = || {
            Error::Model(format!(
                "this {} model has no 2-D map; fit it with --map, or with --dims 2",
                self.config().method
            ))
        };
        self.networks.map.as_ref().ok_or_else(lacking)
    }

    pub(crate) fn checked<'a>(&self, rows: Rows<'a>) -> Result<Rows<'a>> {
        let (given, expected) = (rows.width(), self.schema.width);
        if given == expected {
            Ok(rows)
        } else {
            Err(Error::Data(format!("the model takes {expected} columns, and was given {given}")))
        }
    }

    /// The codes before any map that is folded into the encoder. `tile` is left with the prepared rows.
    pub(super) fn encode<'a>(
        &self,
        tile: &mut Prepared,
        buffers: &'a mut Encoding,
        rows: &Rows,
        range: Range<usize>,
    ) -> Result<&'a Matrix> {
        self.scaler.prepare_tile(tile, &rows.slice(range.clone()));
        let codes = self.networks.inner_encoder().encode_in(&self.context, tile, buffers);
        self.context.check()?;
        for (index, row) in range.enumerate() {
            // Saturating layers would hide an overflow, so it is looked for before them.
            if tile.stored(index).iter().fold(false, |any, value| any | (value.abs() > 1e30) | value.is_nan())
            {
                let mut largest = (0, 0.0);
                rows.row(row).for_each_nonzero(|column, value| {
                    largest = if value.abs() > f32::abs(largest.1) { (column, value) } else { largest }
                });
                let name = self.schema.feature_name(largest.0);
                return Err(Error::Row {
                    row,
                    fault: format!(
                        "column {name} is {:e}, far beyond the training data; correct it",
                        largest.1
                    ),
                });
            }
        }
        Ok(codes)
    }

    pub(super) fn through<'a>(
        &self,
        pass: &'a mut Option<Pass<Cpu>>,
        layers: &[Layer<Matrix>],
        input: &'a Matrix,
    ) -> &'a Matrix {
        if layers.is_empty() {
            return input;
        }
        Pass::reuse(pass, self.context.cpu(), layers, input.rows())
            .forward(layers, Batch::Dense(input.view()))
    }

    /// An array whose tiles of rows `fill` writes. One tile needs no other thread.
    pub(super) fn by_tiles(
        &self,
        rows: usize,
        width: usize,
        fill: impl Fn(&mut Workspace, Range<usize>, &mut [f32]) -> Result<()> + Sync,
    ) -> Result<Array2<f32>> {
        self.context.reserve(4.0 * rows as f64 * width as f64)?;
        let (height, mut cells) = (tile_height(self.schema.width, &self.context), vec![0.0; rows * width]);
        prefer_huge_pages(&mut cells);
        let tile = |workspace: &mut Workspace, (tile, target): (usize, &mut [f32])| {
            self.context.check()?;
            fill(workspace, tile * height..rows.min((tile + 1) * height), target)?;
            // A search that may stop early does not vectorise, so it runs only where there is something to find.
            if target.iter().fold(true, |all, value| all & value.is_finite()) {
                return Ok(());
            }
            target.iter().position(|value| !value.is_finite()).map_or(Ok(()), |cell| {
                let fault =
                    "the values are so far beyond the training data that the result overflows; correct them"
                        .into();
                Err(Error::Row { row: tile * height + cell / width, fault })
            })
        };
        if rows > height && width > 0 {
            let tiles = cells.par_chunks_mut(height * width).enumerate().map_init(Workspace::default, tile);
            self.context.run(|| tiles.find_first(Result::is_err)).unwrap_or(Ok(()))?;
        } else if !cells.is_empty() {
            tile(&mut Workspace::default(), (0, &mut cells))?;
        }
        Ok(Array2::from_shape_vec((rows, width), cells).expect("the cells fill the shape"))
    }
}
