//! Training a copy of the whole encoder under a softmax.

use tangentia_compute::Matrix;

use super::objective::Softmax;
use super::tangent::Tangents;
use super::{Classes, Head, Scored, Targets};
use crate::Result;
use crate::device::on_device;
use crate::methods::Job;
use crate::network::{Encoder, Layer, apply_to};
use crate::prepare::Statistics;
use crate::train::{Ledger, Placed, Rule, Run, Schedule, Split, Validation, share_out};

/// As in the papers: on the labelled rows alone. Half of the held-out labels pick the weights with the fewest
/// errors, and the other half are scored. With none held out, the last weights are kept.
pub(super) fn learn(
    job: Job,
    classes: &Classes,
    encoder: Encoder,
    ledger: &mut Ledger,
) -> Result<(Vec<Layer<Matrix>>, Scored)> {
    let (Job { training, config, context, .. }, batch) = (job, job.config.batch_size.unwrap_or(128));
    let Split { kept, held } = classes.split(|rows| match config.validation {
        Some(0.0) => Ok(Split::even(rows, 0, job.random)),
        _ => Split::for_validation(rows, config, job.random),
    })?;
    let Split { kept: picking, held: scoring } =
        Split::even(held.iter().copied(), held.len() / 2, job.random);
    let targets = Targets::plain(classes.of_row.clone(), classes.names.len(), kept);
    let head = Head::LOGISTIC.train(job, &training.project(encoder, context)?, &targets, ledger)?;
    let (start, rows, pool) = ([encoder.layers, &head].concat(), training.all_rows(context)?, &targets.pool);

    let (shards, cpu) = share_out(batch, &start);
    let usual_steps = config.effort.share() * (20.0 * pool.len() as f64 / batch as f64).max(1000.0);
    let steps =
        config.fine_tune_epochs.map_or(usual_steps as usize, |epochs| (epochs * pool.len()).div_ceil(batch));
    let rule = Rule::of(config);
    let rate = config.fine_tune_rate.or(config.learning_rate).unwrap_or(if matches!(rule, Rule::Adam) {
        0.003
    } else {
        0.03
    });
    let (schedule, random) =
        (Schedule::new("fine-tuning", steps, shards, rule, rate), job.random.named("fine-tuning"));
    let step = || config.tangent_step.unwrap_or(0.08) * Statistics::of(&rows).total_variance().sqrt();
    let layers = on_device!(context, cpu, |backend| {
        let (placed, encoder) = (Placed::new(backend, &rows), &Layer::upload_all(backend, encoder.layers));
        let objective = |pool, count| Softmax::new(backend, placed.source(), &classes.of_row, pool, count);
        let weight = config.tangent_weight.filter(|&weight| weight > 0.0);
        let trained = Softmax {
            dropout: config.dropout.unwrap_or(0.2),
            tangents: weight.map(|weight| Tangents { encoder, weight, step: step() }),
            ..objective(pool, batch / shards)
        };
        let picker = Softmax { counts_errors: true, ..objective(&picking, picking.len().min(500)) };
        let (shards, stops_early) = (picking.len().div_ceil(500).min(40), config.early_stopping);
        let validation = (shards > 0).then_some(Validation { objective: &picker, shards, stops_early });
        ledger.train(Run { backend, objective: &trained, validation, schedule, random }, &start, context)
    })?;

    let mut scored = Scored::default();
    let chosen = rows.select(&scoring.iter().map(|&row| row as usize).collect::<Vec<_>>());
    scored.add(&apply_to(&layers, &chosen, context)?, &scoring, &classes.of_row);
    Ok((layers, scored))
}
