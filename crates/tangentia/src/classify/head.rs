//! A softmax on frozen features: logistic regression, or a small network.

use tangentia_compute::{Backend, Buffer, Cpu, Matrix};

use super::Targets;
use super::objective::Softmax;
use crate::Result;
use crate::device::on_device;
use crate::methods::Job;
use crate::network::{Activation, Layer};
use crate::train::{Ledger, Rule, Run, Schedule, Source, share_out};

const BATCH: usize = 256;
/// More features than this mostly repeat each other, so they share the prior of this many.
const WIDE: f64 = 100.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scaling {
    /// Each feature gets unit variance.
    Each,
    /// The features get unit variance on average.
    Together,
    /// They have that already.
    None,
}

#[derive(Clone, Copy)]
pub(crate) struct Head<'a> {
    pub stage: &'static str,
    /// Empty for logistic regression.
    pub hidden: &'a [usize],
    pub dropout: f64,
    pub scaling: Scaling,
    /// The variance of a Gaussian prior on the last layer's weights.
    pub prior: f64,
    /// The length of training, against the usual one.
    pub length: f64,
}

impl Head<'_> {
    /// On standardised features, with a unit prior.
    pub const LOGISTIC: Self = Self {
        stage: "classifier",
        hidden: &[],
        dropout: 0.0,
        scaling: Scaling::Each,
        prior: 1.0,
        length: 1.0,
    };
    pub const NETWORK: Self =
        Self { hidden: &[128], scaling: Scaling::Together, prior: f64::INFINITY, ..Self::LOGISTIC };

    pub fn train(
        self,
        job: Job,
        features: &Matrix,
        targets: &Targets,
        ledger: &mut Ledger,
    ) -> Result<Vec<Layer<Matrix>>> {
        let (dims, classes, random) = (features.columns(), targets.classes(), job.random.named(self.stage));
        let scaling = (self.scaling != Scaling::None).then(|| self.scale(features));
        let (mut start, mut width) = (Vec::new(), dims);
        for &units in self.hidden {
            let units = units.max(classes.min(1024));
            start.push(Layer::random(
                Activation::Silu,
                width,
                units,
                (3.0 / width as f32).sqrt(),
                random.child(start.len()),
            ));
            width = units;
        }
        start.push(Layer::dense(
            Activation::Linear,
            Matrix::zeros(width, classes),
            Matrix::zeros(1, classes),
        ));
        let batch = BATCH.min(targets.pool.len().max(16).next_multiple_of(2));
        let (shards, cpu) = share_out(batch, &start);
        let (mut steps, mut rate) =
            ((12.0 * targets.pool.len() as f64 / BATCH as f64).max(600.0), 0.3 / (dims as f64).sqrt());
        if self.hidden.is_empty() {
            steps *= job.config.effort.share();
        } else {
            (steps, rate) = (steps.min(2000.0 + 10.0 * classes as f64), 0.2 / (width as f64).sqrt());
        }
        let weight_decay = if self.dropout > 0.0 { 0.3 } else { 0.0 };
        let schedule = Schedule {
            fall: 0.95,
            weight_decay,
            ..Schedule::new(self.stage, (self.length * steps) as usize, shards, Rule::Adam, rate)
        };
        let mut layers = on_device!(job.context, cpu, |backend| {
            let features = backend.place(scaling.as_ref().map_or(features, |(scaled, ..)| scaled));
            let objective = Softmax {
                dropout: self.dropout,
                ridge: 1.0 / (self.prior * (WIDE / width as f64).min(1.0) * targets.pool.len() as f64),
                ..Softmax::new(
                    backend,
                    Source::Dense(&*features),
                    &targets.of_row,
                    &targets.pool,
                    batch / shards,
                )
            };
            ledger.train(
                Run { backend, objective: &objective, validation: None, schedule, random },
                &start,
                job.context,
            )
        })?;

        if let Some((_, means, factors)) = scaling {
            let first = &mut layers[0];
            first.tensors[0]
                .iter_rows_mut()
                .zip(&factors)
                .for_each(|(weights, factor)| weights.iter_mut().for_each(|weight| *weight *= factor));
            let shift = Cpu::default().multiply(means.view(), first.weights().view());
            first.tensors[1]
                .row_mut(0)
                .iter_mut()
                .zip(shift.cells())
                .for_each(|(bias, shift)| *bias -= shift);
        }
        // Without the boosts, the logits give the classes' true chances.
        let bias = layers[self.hidden.len()].tensors[1].row_mut(0);
        bias.iter_mut().zip(&targets.boosts).for_each(|(bias, &boost)| *bias -= (boost as f32).ln());
        Ok(layers)
    }

    /// The scaled features, each one's mean, and what it was multiplied by.
    fn scale(self, features: &Matrix) -> (Matrix, Matrix, Vec<f32>) {
        let ((count, dims), cpu) = (features.view().shape(), Cpu::default());
        let means =
            cpu.multiply(Matrix::from_fn(1, count, |_, _| 1.0 / count as f32).view(), features.view());
        let (mut scaled, mut squares) = (
            Matrix::from_fn(count, dims, |i, j| features.row(i)[j] - means.row(0)[j]),
            Matrix::zeros(1, dims),
        );
        cpu.column_squares(&mut squares, &scaled);
        let mean = squares.cells().sum::<f32>() / dims as f32 + 1e-30;
        // The floor keeps the noise of a nearly constant unit small. A wide code has many that are rarely on.
        let floor = if dims as f64 > WIDE { 0.5 } else { 0.01 };
        let factor = |square| {
            (count as f32 / if self.scaling == Scaling::Each { square + floor * mean } else { mean }).sqrt()
        };
        let factors: Vec<f32> = squares.cells().map(factor).collect();
        scaled
            .iter_rows_mut()
            .for_each(|row| row.iter_mut().zip(&factors).for_each(|(value, factor)| *value *= factor));
        (scaled, means, factors)
    }
}
