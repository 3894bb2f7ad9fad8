//! From rows and options to a model.

use tangentia_compute::Random;

use crate::methods::{self, Job};
use crate::model::Provenance;
use crate::prepare::{Centring, Training};
use crate::{Config, Context, Dataset, Model, Report, Result, RowSource, Rows};

/// Learns a model from rows in memory, such as a view of an [`ndarray::Array2`]. NaN marks a missing cell.
pub fn fit<'a>(rows: impl Into<Rows<'a>>, config: &Config, context: &Context) -> Result<Model> {
    fit_source(&Dataset::from(rows.into()), config, context)
}

/// Learns a model from any source of rows, which is read a few times.
pub fn fit_source(source: &dyn RowSource, config: &Config, context: &Context) -> Result<Model> {
    config.validate()?;
    context.reserve(methods::memory_needed(source.row_count(), source.schema().width, config))?;
    context.run(|| {
        let training = Training::new(source, config, Centring::Free, context)?;
        let mut report = Report { missing_cells: training.missing_cells, ..Report::default() };
        let job = Job { training: &training, config, random: Random::new(config.seed), context };
        let networks = methods::learn(job, &mut report)?;
        let provenance = Provenance::new(config.clone(), training.rows(), training.scaling, &report.history);
        let model = Model::new(source.schema().clone(), training.scaler, networks, provenance, Some(report));
        Ok(model.with_context(context.threads_only()))
    })
}
