//! The atlas of local charts: equation 6 of the CAE+H slides.

use ndarray::{Array2, Array3};
use rayon::prelude::*;
use serde::Serialize;
use tangentia_compute::{Buffer, Matrix};

use super::frames::Frame;
use super::landmarks::Landmarks;
use super::linear::Span;
use super::units::Stretch;
use super::vector::{largest, scale, stacked};
use super::{Geometry, tile_height};
use crate::prepare::Prepared;
use crate::{Error, Result, Rows};

const DEFAULT_TOP: usize = 10;
/// Midway between the last tangent and the first normal of a circle, a sphere and a Swiss roll.
const DEFAULT_THRESHOLD: f32 = 0.45;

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
    /// How many of a row's tangents pass the threshold, and so span its chart. It is at most `top`.
    pub dimensions: Vec<usize>,
}

/// Gives the chart at any row. A row's chart does not depend on the other rows.
pub struct Atlas<'a> {
    pub(super) geometry: &'a Geometry,
    landmarks: Option<Landmarks<'a>>,
    top: usize,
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
        let mut atlas = Atlas { geometry: self, landmarks, top: 0, threshold };
        let rank = atlas.rank();
        atlas.top = options.top.unwrap_or(DEFAULT_TOP.min(rank));
        if !(1..=rank).contains(&atlas.top) {
            return Err(Error::Config(format!(
                "--top is {}, and this model has {rank} tangents at a row; use 1 to {rank}",
                atlas.top
            )));
        }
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
        let (Geometry { model, context, .. }, rows) = (self.geometry, self.geometry.checked(rows)?);
        let (top, width, height) = (self.top, rows.width(), self.tile_height());
        context.reserve(4.0 * rows.len() as f64 * (top * width) as f64)?;
        let (mut tangents, mut values) = (vec![0.0; rows.len() * top * width], vec![0.0; rows.len() * top]);
        let tile = |(tile, (tangents, values)): (usize, (&mut [f32], &mut [f32]))| {
            let rows = rows.slice(tile * height..tile * height + values.len() / top);
            let frames = self.frames(&self.geometry.prepare(&rows))?;
            values.iter_mut().zip(frames.iter().flat_map(|frame| &frame.values)).for_each(|(a, b)| *a = *b);
            let mut scaled = self.expand(frames.into_iter().map(|frame| frame.directions).collect());
            let mut pairs = scaled.iter_rows_mut().zip(tangents.chunks_mut(width));
            for row in 0..rows.len() {
                let stretch = (units == Units::Input).then(|| Stretch::at(&model.scaler, rows.row(row)));
                for (direction, target) in pairs.by_ref().take(top) {
                    stretch.iter().for_each(|stretch| stretch.restore_direction(direction));
                    target.copy_from_slice(direction);
                }
            }
            context.check()
        };
        let tiles = tangents.par_chunks_mut(height * top * width).zip(values.par_chunks_mut(height * top));
        context.run(|| tiles.enumerate().try_for_each(tile))?;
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
        let (top, rows) = (self.top, values.len() / self.top);
        Charts {
            tangents: Array3::from_shape_vec((rows, top, self.geometry.width()), tangents)
                .expect("a full array"),
            dimensions: values.chunks(top).map(|values| self.dimension(values)).collect(),
            singular_values: Array2::from_shape_vec((rows, top), values).expect("a full array"),
        }
    }

    pub(super) fn dimension(&self, values: &[f32]) -> usize {
        values.iter().filter(|&&value| value > self.threshold * values[0]).count()
    }

    pub(super) fn tile_height(&self) -> usize {
        let searched =
            if self.landmarks.is_some() { usize::MAX } else { self.geometry.encoder().tile_height(self.top) };
        searched.min(tile_height(self.top * self.geometry.width()))
    }

    pub(super) fn frames(&self, tile: &Prepared) -> Result<Vec<Frame>> {
        match &self.landmarks {
            Some(landmarks) => landmarks.frames(tile, self.top),
            None => self.geometry.encoder().frames(tile, self.top, &self.geometry.context),
        }
    }

    /// The directions of some frames in the scaled columns, one frame after another, and with their signs fixed.
    pub(super) fn expand(&self, directions: Vec<Matrix>) -> Matrix {
        let span: &Span =
            self.landmarks.as_ref().map_or_else(|| &self.geometry.encoder().span, |marks| &marks.span);
        let mut scaled = span.expand(stacked(&directions, directions[0].columns()));
        for direction in scaled.iter_rows_mut() {
            let size = largest(direction);
            if !direction.contains(&size) {
                scale(direction, -1.0);
            }
        }
        scaled
    }
}
