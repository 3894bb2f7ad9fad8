//! Classifiers. The papers' methods get logistic regression on their code. `auto` guesses the classes of the
//! unlabelled rows and trains a network on them too. Either can be fine-tuned instead.

mod calibrate;
mod classes;
mod fine_tune;
mod head;
mod objective;
mod revise;
mod student;
mod tangent;
mod targets;
mod teacher;
#[cfg(test)]
mod tests;

pub use calibrate::HeldOut;
use calibrate::Scored;
pub(crate) use classes::Classes;
pub(crate) use head::Head;
use head::Scaling;
use rayon::prelude::*;
pub(crate) use revise::revise;
use student::Student;
use tangentia_compute::{Matrix, SparseMatrix};
pub(crate) use targets::Targets;
use teacher::Teacher;

use crate::methods::Job;
use crate::model::{Classifier, Networks};
use crate::network::Layer;
use crate::train::{Ledger, Split};
use crate::{Config, Method, Result};

type Layers = Vec<Layer<Matrix>>;

impl Classes {
    /// Whether [`learn`] needs the graph.
    pub fn are_spread(&self, config: &Config) -> bool {
        config.method == Method::Auto && !config.fine_tune && !self.unlabelled.is_empty()
    }
}

pub(crate) fn learn(
    job: Job,
    classes: Classes,
    networks: &Networks,
    affinity: Option<&SparseMatrix>,
    ledger: &mut Ledger,
) -> Result<Classifier> {
    let (Job { training, config, context, .. }, encoder) = (job, networks.inner_encoder());
    context.reserve(12.0 * training.rows() as f64 * encoder.dims() as f64)?;
    if config.fine_tune {
        let (mut layers, scored) = fine_tune::learn(job, &classes, encoder, ledger)?;
        conclude(&mut layers, &scored, false, ledger);
        return Ok(Classifier { classes: classes.names, takes_rows: true, layers });
    }
    let (student, folds) = (Student::new(job, encoder, &classes)?, classes.folds(job.random.named("folds"))?);
    let mut lessons =
        lessons(job, &classes, &student, affinity.filter(|_| classes.are_spread(config)), &folds)?;
    let mut final_lesson = lessons.pop().expect("the last lesson is the final one");
    if let Some(images) = student.images.as_ref().filter(|_| !classes.unlabelled.is_empty()) {
        let known = if classes.are_plenty() { &folds[0].kept } else { &classes.rows };
        final_lesson = revise(job, images, final_lesson, [&classes.unlabelled, known])?;
    }
    let mut scored = Scored::default();
    let trials = folds.par_iter().zip(&lessons).with_min_len(folds_together(job));
    let logits = trials.map(|(fold, lesson)| student.logits(&student.try_out(lesson)?, &fold.held));
    for (fold, logits) in folds.iter().zip(logits.collect::<Result<Vec<_>>>()?) {
        scored.add(&logits, &fold.held, &classes.of_row);
    }
    let mut layers = student.train(&final_lesson, ledger)?;
    if classes.are_plenty() {
        scored.add(&student.logits(&layers, &folds[0].held)?, &folds[0].held, &classes.of_row);
    }
    conclude(&mut layers, &scored, !classes.are_plenty(), ledger);
    let (takes_rows, layers) = (!student.front.is_empty(), [student.front, &layers].concat());
    Ok(Classifier { classes: classes.names, takes_rows, layers })
}

/// The folds that one task takes. Small ones run side by side, as their steps are too short to share out.
fn folds_together(job: Job) -> usize {
    if job.training.rows() <= 20_000 && job.context.gpu().is_none() { 1 } else { usize::MAX }
}

/// What each fold's classifier learns from, and then what the final one does. A single split is the final one's own.
fn lessons(
    job: Job,
    classes: &Classes,
    student: &Student,
    affinity: Option<&SparseMatrix>,
    folds: &[Split],
) -> Result<Vec<Targets>> {
    let count = classes.names.len();
    let known: Vec<&[u32]> = folds
        .iter()
        .map(|fold| &fold.kept[..])
        .chain((!classes.are_plenty()).then_some(&classes.rows[..]))
        .collect();
    let Some(affinity) = affinity else {
        let targets = |rows: &&[u32]| match job.config.method {
            Method::Auto => Targets::balanced(classes.of_row.clone(), count, rows.iter().copied()),
            _ => Targets::plain(classes.of_row.clone(), count, rows.to_vec()),
        };
        return Ok(known.iter().map(targets).collect());
    };
    job.context
        .reserve(4.0 * job.training.rows() as f64 * count.max(16) as f64 * (3 * known.len() + 4) as f64)?;
    let (meter, quiet) = (job.context.stage("spreading labels", known.len()), job.context.unobserved());
    let features = student.undamped();
    let teacher = Teacher::new(Job { context: &quiet, ..job }, classes, &features, affinity);
    let opinions = known
        .par_iter()
        .with_min_len(folds_together(job))
        .map(|rows| meter.advance(1).and_then(|()| teacher.opinions(rows)))
        .collect::<Result<Vec<_>>>()?;
    let lesson = |index: usize| {
        // A fold's own labels must not weigh the opinions that it is scored by.
        let others = (0..folds.len()).filter(|&other| other != index);
        let weights = teacher.weigh(others.map(|other| (&opinions[other], &folds[other].held[..])));
        teacher.targets(&opinions[index], weights, known[index])
    };
    Ok((0..known.len()).map(lesson).collect())
}

/// Reports the held-out accuracy, and matches the confidence to it.
fn conclude(layers: &mut Layers, scored: &Scored, cross_validated: bool, ledger: &mut Ledger) {
    ledger.report.held_out = scored.summary(cross_validated);
    match ledger.report.held_out {
        Some(held_out) => scored.calibrate(layers, held_out),
        None => ledger.report.warnings.push("there are too few labels to hold any out, so the accuracy is unknown and the confidence is not calibrated".into()),
    }
}

/// The class with the largest logit, and its probability.
pub(crate) fn likeliest(logits: &[f32]) -> (usize, f32) {
    let best =
        (0..logits.len()).fold(0, |best, class| if logits[class] > logits[best] { class } else { best });
    (best, logits.iter().map(|logit| (logit - logits[best]).exp()).sum::<f32>().recip())
}

/// Replaces logits with probabilities.
pub(crate) fn softmax(logits: &mut [f32]) {
    let (best, chance) = likeliest(logits);
    let largest = logits[best];
    logits.iter_mut().for_each(|logit| *logit = (*logit - largest).exp() * chance);
}
