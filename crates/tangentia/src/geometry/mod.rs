//! The local shape of what a model learned: Jacobians, tangents, charts and walks. See docs/geometry.md.
//!
//! Lengths and angles are those of the scaled rows, so that no column's unit decides a result.
//!
//! ```
//! use tangentia::geometry::{ChartOptions, Geometry, Units};
//! use tangentia::{Config, Context, ndarray::Array2};
//!
//! let rows = Array2::from_shape_fn((200, 6), |(i, j)| (i as f32 * 0.01 * (j + 1) as f32).sin());
//! let model = tangentia::fit(rows.view(), &Config::default(), &Context::default())?;
//!
//! let geometry = Geometry::new(&model, &Context::default())?;
//! let atlas = geometry.atlas(&ChartOptions { top: Some(2), ..ChartOptions::default() })?;
//! assert_eq!(atlas.charts(rows.view(), Units::Input)?.tangents.dim(), (200, 2, 6));
//! # Ok::<(), tangentia::Error>(())
//! ```

mod atlas;
mod columns;
mod curvature;
mod filters;
mod frames;
mod hidden;
mod jacobi;
mod jacobian;
mod lanczos;
mod landmarks;
mod linear;
mod measures;
mod neighborhoods;
mod patches;
mod span;
mod tsne;
mod units;
mod vector;
mod walk;

pub use atlas::{Atlas, ChartOptions, Charts, Source, Units};
pub use columns::{Contrast, leading_columns};
pub use curvature::{ChartErrors, CurvedChart};
pub use filters::Filters;
pub(crate) use hidden::is_saturated;
pub use measures::Measures;
pub use neighborhoods::Locality;
use rayon::prelude::*;
use tangentia_compute::Random;
pub use tsne::{principal_plane, tsne};
pub use walk::Walk;

use crate::network::Kind;
use crate::prepare::Prepared;
use crate::{Context, Error, Model, Result, Rows};

/// A model's encoder, ready to be differentiated.
pub struct Geometry {
    model: Model,
    context: Context,
    encoder: std::sync::OnceLock<linear::Reduced>,
}

impl Geometry {
    /// Fails for a model that has no encoder.
    pub fn new(model: &Model, context: &Context) -> Result<Self> {
        if model.networks.encoder.iter().any(|layer| layer.kind == Kind::NonNegative) {
            return Err(Error::Model(format!(
                "a model of {} has no encoder to differentiate; fit one with --method auto or cae",
                model.config().method
            )));
        }
        let model = model.clone().with_context(context.clone());
        Ok(Self { model, context: context.clone(), encoder: std::sync::OnceLock::new() })
    }

    fn encoder(&self) -> &linear::Reduced {
        self.encoder.get_or_init(|| linear::Reduced::new(self.model.networks.encoder(), self.context.cpu()))
    }

    fn width(&self) -> usize {
        self.model.schema().width
    }

    /// The rows, unless `embed` would refuse them.
    fn checked<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Rows<'a>> {
        let (rows, height) = (self.model.checked(rows.into())?, 1 + (1 << 22) / self.model.dims());
        for first in (0..rows.len()).step_by(height) {
            self.model.embed(rows.slice(first..rows.len().min(first + height))).map_err(
                |error| match error {
                    Error::Row { row, fault } => Error::Row { row: first + row, fault },
                    other => other,
                },
            )?;
        }
        Ok(rows)
    }

    /// At most `count` of the rows, for a mean over them.
    fn sampled<'a>(&self, rows: impl Into<Rows<'a>>, count: usize) -> Result<Rows<'static>> {
        let rows = self.model.checked(rows.into())?;
        if rows.is_empty() {
            return Err(Error::Data("there are no rows to measure; give at least one".into()));
        }
        let chosen = spread(count, rows.len());
        let sample = rows.select(chosen.iter().copied());
        self.checked(&sample).map_err(|error| match error {
            Error::Row { row, fault } => Error::Row { row: chosen[row], fault },
            other => other,
        })?;
        Ok(sample)
    }

    fn prepare(&self, rows: &Rows) -> Prepared {
        let mut tile = Prepared::default();
        self.model.scaler.prepare_tile(&mut tile, rows);
        tile
    }

    /// `job(first row, tile)` of each tile of scaled rows, in order.
    fn by_tiles<T: Send>(
        &self,
        rows: &Rows,
        height: usize,
        job: impl Fn(usize, &Prepared) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let tile = |tile: usize| {
            self.context.check()?;
            job(tile * height, &self.prepare(&rows.slice(tile * height..rows.len().min((tile + 1) * height))))
        };
        self.context.run(|| (0..rows.len().div_ceil(height)).into_par_iter().map(tile).collect())
    }
}

/// The rows in a tile that needs this many numbers for each.
fn tile_height(cells_per_row: usize) -> usize {
    ((1 << 21) / cells_per_row.max(1)).clamp(1, 48)
}

/// How many rows, up to `most`, to take a mean over when each costs this many multiply-adds.
fn affordable(work: f64, most: usize) -> usize {
    ((4e10 / work) as usize).clamp(16, most)
}

/// At most `count` rising indices below `rows`, always the same, and from every part of a sorted file.
pub fn spread(count: usize, rows: usize) -> Vec<usize> {
    Random::new(0).spread(count, rows)
}
