//! Applying a model to rows and to codes, a tile at a time.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use tangentia_compute::{Buffer, Cpu, Matrix};

use super::{Map, Model};
use crate::network::{Batch, Layer, Pass};
use crate::prepare::{Prepared, tile_height};
use crate::{Error, Result, Rows};

/// Columns that a model can compute from a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Output {
    /// The code: z0, z1, ...
    Code,
    /// The place on the 2-D map: x, y
    Map,
}

/// A thread's buffers.
#[derive(Default)]
struct Workspace {
    tile: Prepared,
    given: Matrix,
    encoder: Option<Pass<Cpu>>,
    map: Option<Pass<Cpu>>,
    decoder: Option<Pass<Cpu>>,
}

impl Model {
    /// The code of each row.
    pub fn embed<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Array2<f32>> {
        self.compute(rows, &[Output::Code])
    }

    /// Each row's place on the 2-D map.
    pub fn map<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Array2<f32>> {
        self.compute(rows, &[Output::Map])
    }

    /// The names of the columns of [`compute`](Self::compute). Fails if the model lacks one of them.
    pub fn output_names(&self, outputs: &[Output]) -> Result<Vec<String>> {
        let names = |output: &Output| match output {
            Output::Code => Ok((0..self.dims()).map(|index| format!("z{index}")).collect()),
            Output::Map => self.map_layers().map(|_| vec!["x".to_owned(), "y".to_owned()]),
        };
        Ok(outputs.iter().map(names).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Several outputs side by side, from one pass through the encoder.
    pub fn compute<'a>(&self, rows: impl Into<Rows<'a>>, outputs: &[Output]) -> Result<Array2<f32>> {
        let (rows, width) = (self.checked(rows.into())?, self.output_names(outputs)?.len());
        self.by_tiles(rows.len(), width, |Workspace { tile, encoder, map, .. }, range, target| {
            let codes = self.encode(tile, encoder, &rows, range)?;
            let mut first = 0;
            for output in outputs {
                let values = match output {
                    Output::Code => codes,
                    Output::Map => self.through(map, &self.map_layers()?.forward, codes),
                };
                target
                    .chunks_mut(width)
                    .zip(values.iter_rows())
                    .for_each(|(target, row)| target[first..][..row.len()].copy_from_slice(row));
                first += values.columns();
            }
            Ok(())
        })
    }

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

    /// Each row's mean squared error of reconstruction, in prepared units.
    pub(crate) fn errors(&self, rows: &Rows) -> Result<Array2<f32>> {
        let rows = self.checked(rows.into())?;
        self.by_tiles(rows.len(), 1, |Workspace { tile, encoder, decoder, given, .. }, range, target| {
            let codes = self.encode(tile, encoder, &rows, range.clone())?;
            let decoded = self.through(decoder, &self.networks.decoder, codes);
            given.reshape(2, rows.width());
            for ((row, decoded), error) in range.zip(decoded.iter_rows()).zip(target) {
                self.scaler.prepare_dense(rows.row(row), given.row_mut(0));
                given.row_mut(1).copy_from_slice(decoded);
                self.scaler.limit(given.row_mut(1));
                *error = Cpu::default().squared_distance(given.row(0), given.row(1)) / rows.width() as f32;
            }
            Ok(())
        })
    }

    fn decode_from(
        &self,
        values: ArrayView2<f32>,
        to_code: &[Layer<Matrix>],
        expected: usize,
    ) -> Result<Array2<f32>> {
        if values.ncols() != expected {
            return Err(Error::Data(format!(
                "the model decodes from {expected} columns, and was given {}",
                values.ncols()
            )));
        }
        let width = self.schema.width;
        self.by_tiles(values.nrows(), width, |Workspace { given, map, decoder, .. }, range, target| {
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
            let decoded = self.through(decoder, &self.networks.decoder, self.through(map, to_code, given));
            for (target, decoded) in target.chunks_mut(width).zip(decoded.iter_rows()) {
                target.copy_from_slice(decoded);
                self.scaler.restore(target);
            }
            Ok(())
        })
    }

    fn map_layers(&self) -> Result<&Map> {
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

    fn encode<'a>(
        &self,
        tile: &mut Prepared,
        pass: &'a mut Option<Pass<Cpu>>,
        rows: &Rows,
        range: Range<usize>,
    ) -> Result<&'a Matrix> {
        self.scaler.prepare_tile(tile, &rows.slice(range.clone()));
        let layers = &self.networks.encoder;
        let codes = Pass::reuse(pass, self.context.cpu(), layers, range.len()).forward(layers, tile.batch());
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

    fn through<'a>(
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
    fn by_tiles(
        &self,
        rows: usize,
        width: usize,
        fill: impl Fn(&mut Workspace, Range<usize>, &mut [f32]) -> Result<()> + Sync,
    ) -> Result<Array2<f32>> {
        self.context.reserve(4.0 * rows as f64 * width as f64)?;
        let (height, mut cells) = (tile_height(self.schema.width), vec![0.0; rows * width]);
        let tile = |workspace: &mut Workspace, (tile, target): (usize, &mut [f32])| {
            self.context.check()?;
            fill(workspace, tile * height..rows.min((tile + 1) * height), target)?;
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
