//! Section IV of the GAE paper: what the encoder does to a row's true neighbours.

use ndarray::Array2;
use rayon::prelude::*;
use serde::Serialize;
use tangentia_compute::{Buffer, Matrix, Random};

use super::linear::dense;
use super::vector::{add_scaled, dot};
use super::{Geometry, affordable, is_saturated, spread};
use crate::graph::Exhaustive;
use crate::network::Encoding;
use crate::prepare::Prepared;
use crate::{Error, Metric, Result, Rows};

/// The most rows whose neighbourhoods a mean is taken over.
const CENTRES: usize = 300;

/// Means over the neighbourhoods of up to 300 rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Locality {
    /// The squared distance between a row's code and a neighbour's: GAE's graph term.
    pub graph_term: f64,
    /// tr(J R Jᵀ), which is that distance to first order.
    pub weighted_jacobian_norm: f64,
    /// The variance of the code among a row's neighbours, summed over its units.
    pub hidden_variance: f64,
    /// Of the sigmoid units that either of two neighbours saturates, the share that both do on the same side.
    pub shared_saturation: Option<f64>,
    /// The same for random pairs of rows.
    pub shared_saturation_at_random: Option<f64>,
}

/// Scaled rows, and the nearest others of some of them.
pub(super) struct Neighborhoods {
    points: Prepared,
    /// Each list starts with the row itself.
    members: Vec<Vec<usize>>,
}

/// One row with its neighbours.
pub(super) struct Neighborhood<'a> {
    all: &'a Neighborhoods,
    members: &'a [usize],
}

impl Neighborhood<'_> {
    /// The row, and then its neighbours.
    pub fn rows(&self) -> Prepared {
        self.all.points.select(self.members)
    }

    /// `count` copies of the row.
    pub fn centre(&self, count: usize) -> Prepared {
        self.all.points.select(&vec![self.members[0]; count])
    }

    /// Each neighbour less the row.
    pub fn differences(&self) -> Matrix {
        let (mut rows, centre) = (dense(&self.all.points.select(&self.members[1..])), dense(&self.centre(1)));
        rows.iter_rows_mut().for_each(|row| add_scaled(row, -1.0, centre.row(0)));
        rows
    }
}

impl Geometry {
    /// GAE's local matrix at the row with this index: R = E[(xⱼ - x)(xⱼ - x)ᵀ] over its nearest rows, scaled.
    pub fn local_matrix<'a>(
        &self,
        rows: impl Into<Rows<'a>>,
        row: usize,
        neighbors: usize,
    ) -> Result<Array2<f32>> {
        let (rows, width) = (self.checked(rows)?, self.width());
        if row >= rows.len() {
            return Err(Error::Data(format!("there is no row {row} among {}; count from 0", rows.len())));
        }
        self.context.reserve(8.0 * width as f64 * width as f64)?;
        let all = self.neighborhoods_of(&rows, vec![row], neighbors)?;
        let differences = Neighborhood { all: &all, members: &all.members[0] }.differences();
        let sum = self.context.cpu().multiply(differences.t(), differences.view());
        Ok(Array2::from_shape_fn((width, width), |(i, j)| sum.row(i)[j] / neighbors as f32))
    }

    /// How the code varies among each row's `neighbors` nearest rows.
    pub fn locality<'a>(&self, rows: impl Into<Rows<'a>>, neighbors: usize) -> Result<Locality> {
        self.locality_in(&self.neighborhoods(rows, neighbors)?)
    }

    pub(super) fn locality_in(&self, all: &Neighborhoods) -> Result<Locality> {
        let (encoder, cpu) = (self.encoder(), self.context.cpu());
        let work = (3 * all.members[0].len() * encoder.multiply_adds()) as f64;
        let [graph_term, weighted_jacobian_norm, hidden_variance, shared, at_random] =
            self.mean_over(all, work, |around| {
                let (rows, count) = (around.rows(), around.members.len() - 1);
                let codes =
                    self.model.networks.encoder().encode(cpu, &rows, &mut Encoding::default()).clone();
                let mean_distance = |from: &[f32]| {
                    codes
                        .iter_rows()
                        .skip(1)
                        .map(|code| f64::from(cpu.squared_distance(code, from)))
                        .sum::<f64>()
                        / count as f64
                };
                let mut mean = vec![0.0; codes.columns()];
                codes.iter_rows().skip(1).for_each(|code| add_scaled(&mut mean, 1.0 / count as f32, code));
                let directions = encoder.span.reduce(&Prepared::Dense(around.differences()));
                let mut linear = encoder.at(&around.centre(count));
                let pushed: f32 = linear.push(&directions).iter_rows().map(|row| dot(row, row)).sum();

                let (row, total) = (around.members[0], all.points.rows());
                let other = |draw| (row + 1 + Random::new(0).child(row).below(draw, total - 1)) % total;
                let strangers: Vec<usize> = [row].into_iter().chain((0..count).map(other)).collect();
                let [shared, at_random] = [rows, all.points.select(&strangers)].map(|rows| {
                    if self.has_sigmoids() { shared_saturation(&self.sigmoid_units(&rows)) } else { 0.0 }
                });
                Ok([
                    mean_distance(codes.row(0)),
                    f64::from(pushed) / count as f64,
                    mean_distance(&mean),
                    shared,
                    at_random,
                ])
            })?;
        Ok(Locality {
            graph_term,
            weighted_jacobian_norm,
            hidden_variance,
            shared_saturation: self.has_sigmoids().then_some(shared),
            shared_saturation_at_random: self.has_sigmoids().then_some(at_random),
        })
    }

    pub(super) fn neighborhoods<'a>(
        &self,
        rows: impl Into<Rows<'a>>,
        neighbors: usize,
    ) -> Result<Neighborhoods> {
        let rows = self.checked(rows)?;
        self.neighborhoods_of(&rows, spread(CENTRES, rows.len()), neighbors)
    }

    /// The mean of each of the measures that `measure` takes of a neighbourhood, in `work` multiply-adds.
    pub(super) fn mean_over<const N: usize>(
        &self,
        all: &Neighborhoods,
        work: f64,
        measure: impl Fn(Neighborhood) -> Result<[f64; N]> + Sync,
    ) -> Result<[f64; N]> {
        let chosen = spread(affordable(work, CENTRES), all.members.len());
        let meter = self.context.stage("neighbourhoods", chosen.len());
        let one = |&index: &usize| {
            meter.advance(1).and_then(|()| measure(Neighborhood { all, members: &all.members[index] }))
        };
        let found: Vec<[f64; N]> = self.context.run(|| chosen.par_iter().map(one).collect::<Result<_>>())?;
        Ok(std::array::from_fn(|index| found.iter().map(|one| one[index]).sum::<f64>() / found.len() as f64))
    }

    fn neighborhoods_of(&self, rows: &Rows, centres: Vec<usize>, count: usize) -> Result<Neighborhoods> {
        if count == 0 || count >= rows.len() {
            return Err(Error::Data(format!(
                "{count} neighbours cannot be found among {} rows; use at least 1, and fewer than the rows",
                rows.len()
            )));
        }
        let stored = self.prepare(&rows.slice(0..1)).stored(0).len();
        self.context
            .reserve(8.0 * (rows.len() as f64 * stored as f64 + count as f64 * rows.width() as f64))?;
        let points = self.prepare(rows);
        let mut by_angle = (self.model.config().metric == Metric::Cosine).then(|| points.clone());
        by_angle.iter_mut().for_each(Prepared::normalise_rows);
        let searched = by_angle.as_ref().unwrap_or(&points);
        let members = self.context.run(|| {
            let meter = self.context.stage("neighbours", centres.len());
            Exhaustive::new(searched).search(&searched.select(&centres), count + 1, &meter, |query, list| {
                let others = list.drain().map(|(_, row)| row as usize).filter(|&row| row != centres[query]);
                [centres[query]].into_iter().chain(others.take(count)).collect()
            })
        })?;
        Ok(Neighborhoods { points, members })
    }
}

/// The mean Jaccard index between the first row's saturated units and each other row's.
fn shared_saturation(units: &Matrix) -> f64 {
    let index = |other: &[f32]| {
        let pairs = || units.row(0).iter().copied().zip(other.iter().copied());
        let either = pairs().filter(|&(a, b)| is_saturated(a) || is_saturated(b)).count();
        let both =
            pairs().filter(|&(a, b)| is_saturated(a) && is_saturated(b) && (a < 0.5) == (b < 0.5)).count();
        both as f64 / either.max(1) as f64
    };
    units.iter_rows().skip(1).map(index).sum::<f64>() / (units.rows() - 1) as f64
}
