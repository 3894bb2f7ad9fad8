//! Principal component analysis.

use super::Job;
use crate::config::default_dims;
use crate::model::Networks;
use crate::prepare::{Components, Precision};
use crate::{Effort, Error, Report, Result};

pub(super) fn learn(
    Job { training, config, random, context, .. }: Job,
    report: &mut Report,
) -> Result<Networks> {
    let (rows, width) = (training.rows(), training.width());
    let dims = config.dims.unwrap_or(default_dims(width).min(rows));
    if dims > width.min(rows) {
        let most = width.min(rows);
        return Err(Error::Data(format!(
            "{rows} rows of {width} columns have no {dims} principal components; use --dims {most} or fewer"
        )));
    }
    let precision = if config.effort == Effort::Fast { Precision::Rough } else { Precision::Fine };
    let components = if !training.is_sparse() && precision.is_tall((rows, width), dims) {
        Components::of_all(training, dims, context)?
    } else {
        let sample = if config.effort == Effort::Best {
            context.reserve(4.0 * rows as f64 * training.cells_per_row())?;
            training.sample(rows, random)?
        } else {
            precision.sample(training, random.named("sample"))?
        };
        if sample.rows() < rows {
            report.warnings.push(format!(
                "the components were found on an even sample of {} of the {rows} rows; --effort best uses all",
                sample.rows()
            ));
        }
        Components::of(&sample, dims, precision, random.named("axes"), context)?
    };
    (report.components, report.variance_kept) = (Some(dims), Some(components.variance_kept()));
    Ok(Networks::new(vec![components.projection(|_| 1.0)], Some(vec![components.inverse(|_| 1.0)])))
}
