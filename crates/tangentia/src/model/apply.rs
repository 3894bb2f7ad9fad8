//! Applying a model to rows and to codes, a tile at a time.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use tangentia_compute::{Buffer, Cpu, Matrix};

use super::{Classifier, Map, Model};
use crate::classify::likeliest;
use crate::network::{Batch, Encoding, Layer, Pass};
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
    /// The likeliest class: predicted_label. In an array, its index among the model's classes
    Label,
    /// The probability of that class: confidence
    Confidence,
}

/// A thread's buffers.
#[derive(Default)]
struct Workspace {
    tile: Prepared,
    given: Matrix,
    encoder: Encoding,
    classifier: Option<Pass<Cpu>>,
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
            Output::Label => self.classifier().map(|_| vec!["predicted_label".to_owned()]),
            Output::Confidence => self.classifier().map(|_| vec!["confidence".to_owned()]),
        };
        Ok(outputs.iter().map(names).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Several outputs side by side, from one pass through the encoder.
    pub fn compute<'a>(&self, rows: impl Into<Rows<'a>>, outputs: &[Output]) -> Result<Array2<f32>> {
        let (rows, width) = (self.checked(rows.into())?, self.output_names(outputs)?.len());
        self.by_tiles(
            rows.len(),
            width,
            |Workspace { tile, given, encoder, map, classifier, .. }, range, target| {
                let codes = self.encode(tile, encoder, &rows, range)?;
                let (mut first, mut logits) = (0, None);
                if outputs.iter().any(|output| matches!(output, Output::Label | Output::Confidence)) {
                    let Classifier { takes_rows, layers, .. } = self.classifier()?;
                    let input = if *takes_rows { tile.batch() } else { Batch::Dense(codes.view()) };
                    logits = Some(
                        &*Pass::reuse(classifier, self.context.cpu(), layers, codes.rows())
                            .forward(layers, input),
                    );
                }
                for output in outputs {
                    let values = match output {
                        Output::Code => codes,
                        Output::Map => self.through(map, &self.map_layers()?.forward, codes),
                        Output::Label | Output::Confidence => {
                            given.reshape(codes.rows(), 1);
                            for (cell, (class, chance)) in given
                                .iter_rows_mut()
                                .zip(logits.iter().flat_map(|logits| logits.iter_rows()).map(likeliest))
                            {
                                cell[0] = if *output == Output::Label && chance.is_finite() {
                                    class as f32
                                } else {
                                    chance
                                };
                            }
                            &*given
                        }
                    };
                    target
                        .chunks_mut(width)
                        .zip(values.iter_rows())
                        .for_each(|(target, row)| target[first..][..row.len()].copy_from_slice(row));
                    first += values.columns();
                }
                Ok(())
            },
        )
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

    /// The mean squared error of a reconstructed cell, in prepared units.
    pub(crate) fn mean_error(&self, rows: &Rows) -> Result<f64> {
        let rows = self.checked(rows.into())?;
        let errors = self.by_tiles(
            rows.len(),
            1,
            |Workspace { tile, encoder, decoder, given, .. }, range, target| {
                let codes = self.encode(tile, encoder, &rows, range.clone())?;
                let decoded = self.through(decoder, self.decoder()?, codes);
                given.reshape(2, rows.width());
                for ((row, decoded), error) in range.zip(decoded.iter_rows()).zip(target) {
                    self.scaler.prepare_dense(rows.row(row), given.row_mut(0));
                    given.row_mut(1).copy_from_slice(decoded);
                    self.scaler.limit(given.row_mut(1));
                    *error =
                        Cpu::default().squared_distance(given.row(0), given.row(1)) / rows.width() as f32;
                }
                Ok(())
            },
        )?;
        Ok(errors.iter().map(|&error| f64::from(error)).sum::<f64>() / errors.len() as f64)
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
            let decoded = self.through(decoder, self.decoder()?, self.through(map, to_code, given));
            for (target, decoded) in target.chunks_mut(width).zip(decoded.iter_rows()) {
                target.copy_from_slice(decoded);
                self.scaler.restore(target);
            }
            Ok(())
        })
    }

    fn decoder(&self) -> Result<&[Layer<Matrix>]> {
        self.networks.decoder.as_deref().ok_or_else(|| {
            let kind =
                self.networks.patches.map_or(self.config().method.to_string(), |_| "pooled patches".into());
            Error::Model(format!(
                "a model of {kind} has no decoder; for one, fit whole rows with --method auto"
            ))
        })
    }

    fn classifier(&self) -> Result<&Classifier> {
        self.networks.classifier.as_ref().ok_or_else(|| {
            Error::Model("this model has no classifier; fit it with --classify and labels".into())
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
        buffers: &'a mut Encoding,
        rows: &Rows,
        range: Range<usize>,
    ) -> Result<&'a Matrix> {
        self.scaler.prepare_tile(tile, &rows.slice(range.clone()));
        let codes = self.networks.encoder().encode(self.context.cpu(), tile, buffers);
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
