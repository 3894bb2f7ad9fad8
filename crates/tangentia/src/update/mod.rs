//! Learning from new rows without the old ones, which stay where they were.

mod rehearsal;

use rehearsal::{Rehearsal, stand_ins};
use tangentia_compute::{Cpu, Matrix, Random};

use crate::methods::{self, Job};
use crate::model::{Networks, Provenance};
use crate::network::apply;
use crate::novelty::Novelty;
use crate::prepare::{Scaler, Training};
use crate::selection::Selection;
use crate::train::Ledger;
use crate::{Config, Context, Drift, Error, Guidance, Method, Model, Result, RowSource};

/// The stand-ins for the old rows, unless they are very wide.
const STAND_INS: usize = 6000;

/// A model that has also learned `new` rows. The scaling, the clusters and the classifier stay as they are.
/// The result's [`Report::drift`](crate::Report::drift) says how far old rows move.
pub fn update(model: &Model, new: &dyn RowSource, context: &Context) -> Result<Model> {
    let (config, width, rows) = (model.config(), model.schema().width, new.row_count());
    if config.method != Method::Auto || model.networks.patches.is_some() {
        return Err(Error::Model("only a model of --method auto on whole rows can be updated; fit the others again on all the rows".into()));
    }
    if new.schema().width != width || rows == 0 {
        return Err(Error::Data(format!(
            "an update needs rows of {width} columns, and was given {rows} of {}",
            new.schema().width
        )));
    }
    let (count, old_novelty) = (STAND_INS.min((1 << 25) / width).max(512), model.novelty()?);
    context.run(|| {
        let config = &Config { epochs: None, ..config.clone() };
        let new = &Selection::new(new, Guidance::default(), config, 16.0 * (count * width) as f64, context)?;
        let config =
            &Config { neighbors: config.neighbors.map(|count| count.min(rows + 511)), ..config.clone() };
        let random = Random::new(config.seed).named("update").child(model.provenance.rows as usize);
        let of_new = Training::surveyed(new, model.scaler.clone(), &new.survey);
        let new_job = Job { training: &of_new, config, own_graph: None, random, context };
        let rehearsal = Rehearsal::new(new, &model.scaler, &stand_ins(model, count, random, context)?)?;
        let (of_both, mut ledger) =
            (Training::with_scaler(&rehearsal, Scaler::identity(width), context)?, Ledger::default());
        let mut networks = methods::extend(
            Job { training: &of_both, ..new_job },
            &model.networks,
            new.row_count(),
            &new_job.split()?.kept,
            &mut ledger,
        )?;
        (networks.classifier, networks.clusters) =
            (model.networks.classifier.clone(), model.networks.clusters.clone());

        let mut report = ledger.report;
        new.describe(&mut report);
        let fresh = stand_ins(model, count.min(2000), random.named("fresh"), context)?;
        report.drift =
            Some(drift(&places(&model.networks, &fresh, context)?, &places(&networks, &fresh, context)?));
        (report.missing_cells, report.device) = (of_new.missing_cells, context.device());
        let (old_rows, scaling) = (model.provenance.rows as usize, model.provenance.scaling.clone());
        let provenance = Provenance::new(model.config().clone(), old_rows + rows, scaling, &report.history);
        let mut updated =
            Model::new(model.schema().clone(), model.scaler.clone(), networks, provenance, Some(report))
                .with_context(context.unobserved());
        updated.networks.novelty = Some(
            old_novelty.joined(&Novelty::learn(new_job, &updated)?, rows as f32 / (old_rows + rows) as f32),
        );
        Ok(updated.with_context(context.threads_only()))
    })
}

fn places(networks: &Networks, rows: &Matrix, context: &Context) -> Result<Matrix> {
    apply(&[networks.inner_encoder().layers, networks.inner_map()].concat(), rows, context)
}

fn drift(before: &Matrix, after: &Matrix) -> Drift {
    let extent = |axis: usize| {
        let values = before.iter_rows().map(|place| place[axis]);
        values.clone().fold(f32::MIN, f32::max) - values.fold(f32::MAX, f32::min)
    };
    let width = f64::from(extent(0).max(extent(1))).max(1e-30);
    let moved = |(before, after)| f64::from(Cpu::default().squared_distance(before, after)).sqrt() / width;
    let mut moves: Vec<f64> = before.iter_rows().zip(after.iter_rows()).map(moved).collect();
    moves.sort_by(f64::total_cmp);
    Drift { median: moves[moves.len() / 2], far: moves[moves.len() * 19 / 20] }
}
