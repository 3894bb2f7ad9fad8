//! The atlas of local charts: equation 6 of the CAE+H slides.

use ndarray::{Array2, Array3};
use rayon::prelude::*;
use serde::Serialize;
use tangentia_compute::Matrix;

use super::frames::Frame;
use super::landmarks::Landmarks;
use super::span::Span;
use super::units::{Stretch, is_uniform};
use super::vector::{dot, leading_sign, scale, stacked};
use super::{Geometry, tile_height};
use crate::prepare::Prepared;
use crate::{Error, Result, Rows};

const DEFAULT_TOP: usize = 10;
/// Midway between the last tangent and the first normal of a circle, a sphere and a Swiss roll.
const DEFAULT_THRESHOLD: f32 = 0.45;
/// So many rows' tangents at a time stay in cache on their way to the result.
const EXPANDED_ROWS: usize = 12;

/// The Jacobian whose singular vectors are the tangents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The directions that the code is most sensitive to
    Encoder,
    /// The directions in which the decoder moves towards nearby data; only for auto, and its default
    Reconstruction,
}

/// The coordinates of a direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Units {
    /// The input's own, for moving a row.
    Input,
    /// The scaled columns, in which a chart is orthonormal and columns can be ranked.
    Scaled,
}

/// How charts are made.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct ChartOptions {
    /// Tangents for each row; 10, or as many as the model has
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub top: Option<usize>,
    /// Where the tangents come from
    #[cfg_attr(feature = "clap", arg(long = "from", value_name = "SOURCE", ignore_case = true))]
    pub source: Option<Source>,
    /// The local dimension counts the singular values above this share of the largest; 0.45
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE"))]
    pub threshold: Option<f32>,
}

/// A linear chart at each of some rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Charts {
    /// Rows by `top` by columns: unit vectors, each signed so that its leading scaled column is positive.
    pub tangents: Array3<f32>,
    /// Rows by `top`, falling.
    pub singular_values: Array2<f32>,
    /// How many of a row's tangents pass the threshold, and so span its chart. It counts up to 10, or to a larger `top`.
    pub dimensions: Vec<usize>,
}

/// Gives the chart at any row. A row's chart does not depend on the other rows.
pub struct Atlas<'a> {
    pub(super) geometry: &'a Geometry,
    landmarks: Option<Landmarks<'a>>,
    top: usize,
    /// The tangents that are found at a row. They are never few, so that a small `top` changes no result.
    pub(super) sought: usize,
    threshold: f32,
}

impl Geometry {
    /// Fails where the model cannot give what the options ask for.
    pub fn atlas(&self, options: &ChartOptions) -> Result<Atlas<'_>> {
        let threshold = options.threshold.unwrap_or(DEFAULT_THRESHOLD);
        if !(0.0..1.0).contains(&threshold) {
            return Err(Error::Config(format!("--threshold is {threshold}; give a share from 0 to below 1")));
        }
        let is_wanted = options.source != Some(Source::Encoder);
        let landmarks = is_wanted.then(|| Landmarks::of(&self.model, self.context.cpu())).flatten();
        if landmarks.is_none() && options.source == Some(Source::Reconstruction) {
            return Err(Error::Model(
                "--from reconstruction needs a model of --method auto with a decoder; use --from encoder"
                    .into(),
            ));
        }
        let mut atlas = Atlas { geometry: self, landmarks, top: 0, sought: 0, threshold };
        let rank = atlas.rank();
        atlas.top = options.top.unwrap_or(DEFAULT_TOP.min(rank));
        if !(1..=rank).contains(&atlas.top) {
            return Err(Error::Config(format!(
                "--top is {}, and this model has {rank} tangents at a row; use 1 to {rank}",
                atlas.top
            )));
        }
        atlas.sought = atlas.top.max(DEFAULT_TOP.min(rank));
        Ok(atlas)
    }
}

impl Atlas<'_> {
    /// The tangents in each chart.
    pub fn top(&self) -> usize {
        self.top
    }

    /// The most tangents that a chart could have.
    pub fn rank(&self) -> usize {
        self.landmarks.as_ref().map_or_else(|| self.geometry.encoder().rank(), Landmarks::rank)
    }

    /// Where they come from.
    pub fn source(&self) -> Source {
        if self.landmarks.is_some() { Source::Reconstruction } else { Source::Encoder }
    }

    /// The chart at each row.
    pub fn charts<'a>(&self, rows: impl Into<Rows<'a>>, units: Units) -> Result<Charts> {
        let (Geometry { model, context, .. }, rows) =
            (self.geometry, self.geometry.model.checked(rows.into())?);
        let (top, sought, width, height) = (self.top, self.sought, rows.width(), self.tile_height());
        context.reserve(4.0 * rows.len() as f64 * (top * width) as f64)?;
        let (mut tangents, mut values) =
            (vec![0.0; rows.len() * top * width], vec![0.0; rows.len() * sought]);
        let is_stretched = units == Units::Input && !is_uniform(&model.scaler);
        let tile = |scaled: &mut Matrix, (tile, (tangents, values)): (usize, (&mut [f32], &mut [f32]))| {
            let rows = rows.slice(tile * height..tile * height + values.len() / sought);
            let prepared = self.geometry.prepare(&rows);
            // Saturating layers would hide an overflow.
            if (0..rows.len()).any(|row| !dot(prepared.stored(row), prepared.stored(row)).is_finite()) {
                return Err(Error::too_large());
            }
            let frames = self.frames(&prepared)?;
            values.iter_mut().zip(frames.iter().flat_map(|frame| &frame.values)).for_each(|(a, b)| *a = *b);
            for (frames, tangents) in
                frames.chunks(EXPANDED_ROWS).zip(tangents.chunks_mut(EXPANDED_ROWS * top * width))
            {
                let directions = frames.iter().flat_map(|frame| frame.directions.iter_rows().take(top));
                self.span().expand(stacked(directions), scaled);
                for (target, direction) in tangents.chunks_mut(width).zip(scaled.iter_rows()) {
                    let sign = leading_sign(direction);
                    target.iter_mut().zip(direction).for_each(|(target, value)| *target = sign * value);
                }
            }
            for (row, chart) in tangents.chunks_mut(top * width).enumerate().filter(|_| is_stretched) {
                let stretch = Stretch::at(&model.scaler, rows.row(row));
                chart.chunks_mut(width).for_each(|direction| stretch.restore_direction(direction));
            }
            context.check()
        };
        let tiles = tangents.par_chunks_mut(height * top * width).zip(values.par_chunks_mut(height * sought));
        let outcome = context.run(|| tiles.enumerate().try_for_each_init(Matrix::default, tile));
        // `embed` knows which cell is at fault.
        outcome.or_else(|error| self.geometry.checked(&rows).and(Err(error)))?;
        Ok(self.assemble(tangents, values))
    }

    /// The local dimension at each row, without the cost of writing out its tangents.
    pub fn dimensions<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Vec<usize>> {
        let tile = |_, tile: &Prepared| {
            Ok(self.frames(tile)?.iter().map(|frame| self.dimension(&frame.values)).collect::<Vec<_>>())
        };
        Ok(self.geometry.by_tiles(&self.geometry.checked(rows)?, self.tile_height(), tile)?.concat())
    }

    pub(super) fn assemble(&self, tangents: Vec<f32>, values: Vec<f32>) -> Charts {
        let (top, sought, rows) = (self.top, self.sought, values.len() / self.sought);
        Charts {
            tangents: Array3::from_shape_vec((rows, top, self.geometry.width()), tangents)
                .expect("a full array"),
            dimensions: values.chunks(sought).map(|values| self.dimension(values)).collect(),
            singular_values: Array2::from_shape_fn((rows, top), |(row, index)| values[row * sought + index]),
        }
    }

    pub(super) fn dimension(&self, values: &[f32]) -> usize {
        values.iter().filter(|&&value| value > self.threshold * values[0]).count()
    }

    /// About how many multiply-adds a chart takes.
    pub(super) fn work(&self) -> f64 {
        let search = if self.landmarks.is_some() { 0.0 } else { self.geometry.encoder().work(self.sought) };
        search + (256 * self.sought * self.geometry.width()) as f64
    }

    pub(super) fn tile_height(&self) -> usize {
        let searched = if self.landmarks.is_some() {
            usize::MAX
        } else {
            self.geometry.encoder().tile_height(self.sought)
        };
        searched.min(tile_height(self.top * self.geometry.width()))
    }

    pub(super) fn frames(&self, tile: &Prepared) -> Result<Vec<Frame>> {
        match &self.landmarks {
            Some(landmarks) => landmarks.frames(tile, self.sought, &self.geometry.context),
            None => self.geometry.encoder().frames(tile, self.sought, &self.geometry.context),
        }
    }

    /// Directions of frames, in the scaled columns and with their signs fixed.
    pub(super) fn expand<'a>(&self, directions: impl Iterator<Item = &'a [f32]> + Clone) -> Matrix {
        let mut scaled = Matrix::default();
        self.span().expand(stacked(directions), &mut scaled);
        scaled.iter_rows_mut().for_each(|direction| scale(direction, leading_sign(direction)));
        scaled
    }

    fn span(&self) -> &Span {
        self.landmarks.as_ref().map_or_else(|| &self.geometry.encoder().span, |marks| &marks.span)
    }
}
