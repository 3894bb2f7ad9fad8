//! Which columns lead a direction, a group's directions, or set a row or a group apart.

use ndarray::Array1;
use rayon::prelude::*;
use tangentia_compute::{Buffer, Matrix, Random};

use super::frames::roots;
use super::units::Stretch;
use super::vector::stacked;
use super::{Atlas, Charts, Units, spread};
use crate::prepare::{Components, Precision, Prepared, tile_height};
use crate::{Context, Error, Model, Result, Row, Rows};

/// The most rows of a group that its mean chart is taken over.
const GROUP_ROWS: usize = 1000;

/// The `count` columns with the largest weights of either sign, largest first. Zeros lead nothing.
pub fn leading_columns(weights: impl IntoIterator<Item = (usize, f32)>, count: usize) -> Vec<(usize, f32)> {
    let (mut leading, mut least) = (Vec::<(usize, f32)>::new(), 0.0);
    for (column, weight) in weights {
        if weight.abs() > least {
            leading
                .insert(leading.partition_point(|(_, other)| other.abs() >= weight.abs()), (column, weight));
            leading.truncate(count);
            least = leading.get(count.wrapping_sub(1)).map_or(0.0, |(_, last)| last.abs());
        }
    }
    leading
}

impl Atlas<'_> {
    /// One chart for each group of row indices, from up to 1,000 of its rows.
    ///
    /// Tangents have no sign or order in common, so they are not added. These are the leading eigenvectors of
    /// the mean of Σ σ² t tᵀ, and the roots of their eigenvalues.
    pub fn mean_charts<'a>(
        &self,
        rows: impl Into<Rows<'a>>,
        groups: &[Vec<usize>],
        units: Units,
    ) -> Result<Charts> {
        let (geometry, top, sought) = (self.geometry, self.top(), self.sought);
        let (rows, scaler, context) = (geometry.checked(rows)?, &geometry.model.scaler, &geometry.context);
        check_groups(groups, rows.len())?;
        context.reserve(4.0 * groups.len() as f64 * (top * rows.width()) as f64)?;
        let (mut tangents, mut values, meter) =
            (Vec::new(), Vec::new(), context.stage("tangents", groups.len()));
        for group in groups {
            let chosen: Vec<usize> =
                spread(GROUP_ROWS, group.len()).into_iter().map(|row| group[row]).collect();
            let sample = rows.select(chosen.iter().copied());
            let frames = geometry.by_tiles(&sample, self.tile_height(), |_, tile| self.frames(tile))?;
            let size = frames.iter().flatten().map(|frame| frame.values[0]).fold(1e-37, f32::max);
            // With both signs the mean is zero, and principal components are the eigenvectors that are sought.
            let both_ways = frames.iter().flatten().map(|frame| {
                let cell = |i: usize, j: usize| {
                    [1.0, -1.0][i % 2] * frame.values[i / 2] / size * frame.directions.row(i / 2)[j]
                };
                Matrix::from_fn(2 * sought, frame.directions.columns(), cell)
            });
            let moves =
                Prepared::Dense(stacked(both_ways.collect::<Vec<_>>().iter().flat_map(Matrix::iter_rows)));
            let mean = context.run(|| {
                Components::of(&moves, sought, Precision::Fine, Random::new(0), &context.unobserved())
            })?;
            values.extend(roots(&mean.variances, size * (sought as f32).sqrt()));
            let centre = mean_row(&geometry.model, &rows, &chosen);
            let stretch = (units == Units::Input).then(|| Stretch::at(scaler, Row::Dense(&centre)));
            for direction in self.expand(mean.axes.transposed().iter_rows().take(top)).iter_rows_mut() {
                stretch.iter().for_each(|stretch| stretch.restore_direction(direction));
                tangents.extend_from_slice(direction);
            }
            meter.advance(1)?;
        }
        Ok(self.assemble(tangents, values))
    }
}

/// What sets a group of rows apart.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contrast {
    /// The group's mean row, in the input's units.
    pub mean: Array1<f32>,
    /// Its mean less the mean of all rows, in the scaled columns.
    pub difference: Array1<f32>,
}

impl Model {
    /// What sets each group of row indices apart from all the rows.
    pub fn contrasts<'a>(
        &self,
        rows: impl Into<Rows<'a>>,
        groups: &[Vec<usize>],
        context: &Context,
    ) -> Result<Vec<Contrast>> {
        let rows = self.checked(rows.into())?;
        check_groups(groups, rows.len())?;
        context.reserve(8.0 * groups.len() as f64 * rows.width() as f64)?;
        let overall = self.scaled_mean(&rows, &(0..rows.len()).collect::<Vec<_>>(), context)?;
        let contrast = |group: &Vec<usize>| {
            let difference = self.scaled_mean(&rows, group, context)? - &overall;
            Ok(Contrast { mean: mean_row(self, &rows, group).into(), difference })
        };
        context.run(|| groups.par_iter().map(contrast).collect())
    }

    /// For each row, the `count` scaled columns that lie furthest from the mean of the rows, and how far.
    /// A row that stays sparse is told by the columns that it has.
    pub fn distinctive_columns<'a>(
        &self,
        rows: impl Into<Rows<'a>>,
        count: usize,
        context: &Context,
    ) -> Result<Vec<Vec<(usize, f32)>>> {
        let rows = self.checked(rows.into())?;
        let mean = self.scaled_mean(&rows, &spread(20_000, rows.len()), context)?.to_vec();
        let leading = |tile: &mut Prepared, row: usize| {
            context.check()?;
            self.scaler.prepare_tile(tile, &rows.slice(row..row + 1));
            let away = |(column, value): (usize, f32)| (column, value - mean[column]);
            Ok(match tile {
                Prepared::Dense(matrix) => leading_columns(matrix.cells().enumerate().map(away), count),
                Prepared::Sparse(matrix) => leading_columns(matrix.row_entries(0).map(away), count),
            })
        };
        context.run(|| (0..rows.len()).into_par_iter().map_init(Prepared::default, leading).collect())
    }

    fn scaled_mean(&self, rows: &Rows, chosen: &[usize], context: &Context) -> Result<Array1<f32>> {
        let (mut sums, mut tile) = (vec![0.0; rows.width()], Prepared::default());
        for part in chosen.chunks(tile_height(rows.width(), context)) {
            context.check()?;
            self.scaler.prepare_tile(&mut tile, &rows.select(part.iter().copied()));
            (0..part.len()).for_each(|row| add_row(&mut sums, tile.row(row), &self.scaler.fill));
        }
        Ok(sums.iter().map(|sum| (sum / chosen.len().max(1) as f64) as f32).collect())
    }
}

fn mean_row(model: &Model, rows: &Rows, chosen: &[usize]) -> Vec<f32> {
    let mut sums = vec![0.0; rows.width()];
    chosen.iter().for_each(|&row| add_row(&mut sums, rows.row(row), &model.scaler.fill));
    sums.iter().map(|sum| (sum / chosen.len() as f64) as f32).collect()
}

fn add_row(sums: &mut [f64], row: Row, fill: &[f32]) {
    row.for_each_nonzero(|column, value| {
        sums[column] += f64::from(if value.is_nan() { fill[column] } else { value })
    });
}

fn check_groups(groups: &[Vec<usize>], rows: usize) -> Result<()> {
    match groups.iter().position(|group| group.iter().max().is_none_or(|&last| last >= rows)) {
        Some(group) => {
            Err(Error::Data(format!("group {group} needs at least one row index, and all below {rows}")))
        }
        None => Ok(()),
    }
}
