//! Supervised use of a code: logistic regression on it, or fine-tuning of the whole encoder under a softmax.

mod objective;

use std::collections::BTreeSet;

use objective::Softmax;
use tangentia_compute::{Backend, Buffer, Cpu, Matrix};

use crate::methods::Job;
use crate::model::{Classifier, Networks};
use crate::network::{Activation, Layer, apply_to};
use crate::prepare::Prepared;
use crate::train::{Ledger, Rule, Run, Schedule, Validation, held_out, share_out};
use crate::{Config, Error, Result};

/// More than this are surely ids, or numbers to predict.
const MOST_CLASSES: usize = 10_000;

/// The labels that are known.
pub(crate) struct Classes {
    names: Vec<String>,
    /// The labelled rows, class after class.
    rows: Vec<u32>,
    /// Each row's class; 0 for an unlabelled one, which is never drawn.
    of_row: Vec<u32>,
}

impl Classes {
    pub fn new(labels: Option<&[Option<String>]>, rows: usize, config: &Config) -> Result<Self> {
        let labels = labels
            .ok_or_else(|| Error::Data("--classify needs labels; give --labels or --labels-file".into()))?;
        if labels.len() != rows {
            return Err(Error::Data(format!("there are {} labels for {rows} rows", labels.len())));
        }
        let known = |row: usize| {
            labels[row]
                .as_ref()
                .filter(|&label| !label.is_empty() && Some(label) != config.unlabeled.as_ref())
        };
        let names: Vec<String> =
            (0..rows).filter_map(known).collect::<BTreeSet<_>>().into_iter().cloned().collect();
        if !(2..=MOST_CLASSES).contains(&names.len()) {
            return Err(Error::Data(format!(
                "--classify needs from 2 to {MOST_CLASSES} classes, and the labels have {}",
                names.len()
            )));
        }
        let of_row: Vec<u32> = (0..rows)
            .map(|row| known(row).and_then(|label| names.binary_search(label).ok()).unwrap_or(0) as u32)
            .collect();
        let mut rows: Vec<u32> = (0..rows as u32).filter(|&row| known(row as usize).is_some()).collect();
        rows.sort_by_key(|&row| of_row[row as usize]);
        Ok(Self { names, rows, of_row })
    }

    /// Holds rows out evenly by class, but never a class's first, so that each is still learned.
    fn split(&self, job: Job) -> Result<[Vec<u32>; 2]> {
        let by_class = self.rows.chunk_by(|&a, &b| self.of_row[a as usize] == self.of_row[b as usize]);
        let [mut pool, held] = held_out(
            by_class.clone().flat_map(|rows| &rows[1..]).copied().collect(),
            job.config,
            job.random,
        )?;
        pool.extend(by_class.map(|rows| rows[0]));
        Ok([pool, held])
    }
}

pub(crate) fn learn(
    job: Job,
    classes: Classes,
    networks: &Networks,
    ledger: &mut Ledger,
) -> Result<Classifier> {
    let Job { training, config, context, .. } = job;
    context.reserve(4.0 * training.rows() as f64 * networks.encoder().dims() as f64)?;
    let [pool, held] =
        if config.fine_tune { classes.split(job)? } else { [classes.rows.clone(), Vec::new()] };
    let head =
        logistic_regression(job, training.project(networks.encoder(), context)?, &classes, &pool, ledger)?;
    let layers = if config.fine_tune {
        fine_tune(job, &[&networks.encoder[..], &[head]].concat(), &classes, [&pool, &held], ledger)?
    } else {
        vec![head]
    };
    Ok(Classifier { classes: classes.names, takes_rows: config.fine_tune, layers })
}

/// Fitted on standardised codes, with a unit Gaussian prior on the weights.
fn logistic_regression(
    job: Job,
    mut codes: Matrix,
    classes: &Classes,
    pool: &[u32],
    ledger: &mut Ledger,
) -> Result<Layer<Matrix>> {
    let ((count, dims), cpu) = (codes.view().shape(), Cpu::default());
    let means = cpu.multiply(Matrix::from_fn(1, count, |_, _| 1.0 / count as f32).view(), codes.view());
    codes
        .iter_rows_mut()
        .for_each(|code| code.iter_mut().zip(means.row(0)).for_each(|(value, mean)| *value -= mean));
    let mut squares = Matrix::zeros(1, dims);
    cpu.column_squares(&mut squares, &codes);
    // The floor keeps the noise of a nearly constant unit small.
    let floor = 0.01 * squares.cells().sum::<f32>() / dims as f32 + 1e-30;
    let factors: Vec<f32> = squares.cells().map(|square| (count as f32 / (square + floor)).sqrt()).collect();
    codes
        .iter_rows_mut()
        .for_each(|code| code.iter_mut().zip(&factors).for_each(|(value, factor)| *value *= factor));

    let (batch, codes) = (256, Prepared::Dense(codes));
    let outputs = classes.names.len();
    let start = [Layer::dense(Activation::Linear, Matrix::zeros(dims, outputs), Matrix::zeros(1, outputs))];
    let (shards, backend) = share_out(batch, &start);
    let steps = (job.config.effort.share() * (12.0 * pool.len() as f64 / 256.0).max(600.0)) as usize;
    let objective = Softmax {
        backend,
        source: (&codes).into(),
        classes: &classes.of_row,
        pool,
        rows: batch / shards,
        dropout: 0.0,
        ridge: 1.0 / pool.len() as f64,
        counts_errors: false,
    };
    let schedule = Schedule {
        fall: 0.95,
        ..Schedule::new("classifier", steps, shards, Rule::Adam, 0.3 / (dims as f64).sqrt())
    };
    let run = Run {
        backend,
        objective: &objective,
        validation: None,
        schedule,
        random: job.random.named("classifier"),
    };
    let mut head = ledger.train(run, &start, job.context)?.remove(0);

    head.tensors[0]
        .iter_rows_mut()
        .zip(&factors)
        .for_each(|(weights, factor)| weights.iter_mut().for_each(|weight| *weight *= factor));
    let shift = cpu.multiply(means.view(), head.weights().view());
    head.tensors[1].row_mut(0).iter_mut().zip(shift.cells()).for_each(|(bias, shift)| *bias -= shift);
    Ok(head)
}

/// Keeps the weights with the fewest errors on the held-out rows.
fn fine_tune(
    job: Job,
    start: &[Layer<Matrix>],
    classes: &Classes,
    [pool, held]: [&[u32]; 2],
    ledger: &mut Ledger,
) -> Result<Vec<Layer<Matrix>>> {
    let (Job { training, config, context, .. }, batch) = (job, job.config.batch_size.unwrap_or(128));
    let rows = training.all_rows(context)?;
    let (shards, backend) = share_out(batch, start);
    let usual_steps = config.effort.share() * (20.0 * pool.len() as f64 / batch as f64).max(1000.0);
    let steps =
        config.fine_tune_epochs.map_or(usual_steps as usize, |epochs| (epochs * pool.len()).div_ceil(batch));
    let rule = Rule::of(config);
    let rate = config.learning_rate.unwrap_or(if matches!(rule, Rule::Adam) { 0.003 } else { 0.03 });
    let objective = |pool, count, dropout, counts_errors| Softmax {
        backend,
        source: (&*rows).into(),
        classes: &classes.of_row,
        pool,
        rows: count,
        dropout,
        ridge: 0.0,
        counts_errors,
    };
    let trained = objective(pool, batch / shards, config.dropout.unwrap_or(0.2), false);
    let scored = objective(held, held.len().min(500), 0.0, true);
    let validation = Some(Validation {
        objective: &scored,
        shards: held.len().div_ceil(500).min(40),
        stops_early: config.early_stopping,
    });
    let (schedule, random) =
        (Schedule::new("fine-tuning", steps, shards, rule, rate), job.random.named("fine-tuning"));
    let layers =
        ledger.train(Run { backend, objective: &trained, validation, schedule, random }, start, context)?;

    let logits =
        apply_to(&layers, &rows.select(&held.iter().map(|&row| row as usize).collect::<Vec<_>>()), context)?;
    let right = logits
        .iter_rows()
        .zip(held)
        .filter(|&(logits, &row)| likeliest(logits).0 == classes.of_row[row as usize] as usize);
    ledger.report.validation_accuracy = Some(right.count() as f64 / held.len() as f64);
    Ok(layers)
}

/// The class with the largest logit, and its probability.
pub(crate) fn likeliest(logits: &[f32]) -> (usize, f32) {
    let best =
        (0..logits.len()).fold(0, |best, class| if logits[class] > logits[best] { class } else { best });
    (best, logits.iter().map(|logit| (logit - logits[best]).exp()).sum::<f32>().recip())
}
