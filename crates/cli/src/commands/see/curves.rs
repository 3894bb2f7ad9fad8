//! `plot spectrum`, `plot contraction` and `plot loss`: a curve for each model.

use clap::Args;
use tangentia::geometry::{Geometry, spread};
use tangentia::{Error, Model, Result, Rows};
use tangentia_plot::{Figure, Lines, Series};

use super::plot::{Draw, Job};

const RADII: usize = 32;
/// No curve is a mean over more rows.
const KEPT_ROWS: usize = 500;

#[derive(Args)]
pub(crate) struct SpectrumOptions {
    /// The most singular values to show
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
}

impl Draw for SpectrumOptions {
    const COMPARES: bool = true;

    fn draw(&self, job: &mut Job) -> Result<Figure> {
        let series = each_model(job, |geometry, rows| {
            Ok((1..)
                .zip(geometry.spectrum(rows, self.count as usize)?)
                .map(|(rank, value)| [rank as f32, value])
                .collect())
        })?;
        Ok(Lines { series, axes: ["rank", "mean singular value of the Jacobian"] }.figure())
    }
}

#[derive(Args)]
pub(crate) struct ContractionOptions {
    /// The largest radius, in scaled units; by default twice the typical distance between rows
    #[arg(long, value_name = "R")]
    radius: Option<f32>,
}

impl Draw for ContractionOptions {
    const COMPARES: bool = true;

    fn draw(&self, job: &mut Job) -> Result<Figure> {
        let mut largest = self.radius;
        let series = each_model(job, |geometry, rows| {
            let usual = |distance: f32| if distance > 0.0 { 2.0 * distance } else { 1.0 };
            let largest = *largest.get_or_insert(usual(geometry.typical_distance(rows)?));
            let radii: Vec<f32> =
                (0..=RADII).map(|step| largest * (step as f32).max(0.1) / RADII as f32).collect();
            Ok(radii
                .iter()
                .zip(geometry.contraction(rows, &radii)?)
                .map(|(&radius, ratio)| [radius, ratio])
                .collect())
        })?;
        Ok(Lines { series, axes: ["radius, in scaled units", "contraction ratio"] }.figure())
    }
}

/// The data is read again only for a model that takes other columns than the one before.
fn each_model(
    job: &mut Job,
    mut curve: impl FnMut(&Geometry, &Rows) -> Result<Vec<[f32; 2]>>,
) -> Result<Vec<Series>> {
    let (mut series, mut rows) = (Vec::new(), Rows::empty(1));
    for index in 0..job.models.len() {
        let geometry = Geometry::new(&job.models[index].1, job.context)?;
        if index == 0 || job.models[index].1.schema() != job.models[index - 1].1.schema() {
            rows = job.with_rows(index, None, |subject| {
                // A fault is found here, while its row still has its number in the file.
                subject.model.embed(subject.rows())?;
                Ok(subject.rows().select(spread(KEPT_ROWS, subject.rows().len()).iter().copied()))
            })?;
        }
        series.push(Series { name: job.models[index].0.clone(), points: curve(&geometry, &rows)? });
    }
    Ok(series)
}

#[derive(Args)]
pub(crate) struct LossOptions {}

impl Draw for LossOptions {
    const COMPARES: bool = true;

    fn draw(&self, job: &mut Job) -> Result<Figure> {
        loss(job.models.iter().map(|(name, model)| (name.as_str(), model)))
    }
}

pub(super) fn loss<'a>(models: impl IntoIterator<Item = (&'a str, &'a Model)>) -> Result<Figure> {
    let series = |(name, model): (&str, &Model)| {
        let (curve, method) = (model.loss_curve(), model.config().method);
        if curve.is_empty() {
            return Err(Error::Model(format!(
                "{name} has no loss curve: {method} takes no training steps; `evaluate` scores it"
            )));
        }
        let point = |(index, &loss): (usize, &f32)| [100.0 * (index as f32 + 0.5) / curve.len() as f32, loss];
        Ok(Series { name: name.to_owned(), points: curve.iter().enumerate().map(point).collect() })
    };
    Ok(Lines {
        series: models.into_iter().map(series).collect::<Result<_>>()?,
        axes: ["training, in percent", "loss"],
    }
    .figure())
}
