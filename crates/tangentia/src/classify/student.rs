//! What a classifier is trained on, and how large it is.

use std::sync::Arc;

use tangentia_compute::{Backend, Buffer, Cpu, Matrix};

use super::{Classes, Head, Layers, Scaling, Targets};
use crate::methods::{Images, Job};
use crate::network::{Encoder, Layer, apply};
use crate::prepare::Prepared;
use crate::train::Ledger;
use crate::{Method, Result};

pub(super) struct Student<'a> {
    job: Job<'a>,
    /// The layers from a row to the features. There are none where the features are the code.
    pub front: &'a [Layer<Matrix>],
    features: Prepared,
    pub images: Option<Arc<Images>>,
    head: Head<'static>,
}

impl<'a> Student<'a> {
    /// The code of `auto` may drop what only the labels care for, so its classifier starts where its network does.
    pub fn new(job: Job<'a>, encoder: Encoder<'a>, classes: &Classes) -> Result<Self> {
        let Job { training, config, context, .. } = job;
        let network = Head { hidden: &[256], dropout: 0.1, ..Head::NETWORK };
        let on_components = Head { scaling: Scaling::None, ..network };
        if let Some(shape) = Images::shape(training.source.schema(), config) {
            let images = Images::shared(job, shape)?;
            let head = match classes.are_plenty() {
                true => Head { hidden: &[512, 512], length: 3.0, ..on_components },
                false => Head { hidden: &[256, 256], ..on_components },
            };
            return Ok(Self {
                job,
                front: &encoder.layers[..images.front.len()],
                features: images.originals(),
                images: Some(images),
                head,
            });
        }
        let (front, head) = match (config.method, encoder.patches) {
            (Method::Auto, None) => (&encoder.layers[..1], on_components),
            (Method::Auto, Some(_)) => (&[][..], network),
            _ => (&[][..], Head::LOGISTIC),
        };
        let features =
            training.project(if front.is_empty() { encoder } else { Encoder::of(front) }, context)?;
        Ok(Self { job, front, features: Prepared::Dense(features), images: None, head })
    }

    /// The features without the damping of their strong components, which a few labels should lean on.
    pub fn undamped(&self) -> Matrix {
        let features = self.features.dense();
        let mut squares = Matrix::from_fn(1, features.columns(), |_, _| 1.0);
        self.front.last().iter().for_each(|last| Cpu::default().column_squares(&mut squares, last.weights()));
        Matrix::from_fn(features.rows(), features.columns(), |i, j| {
            features.row(i)[j] / squares.row(0)[j].sqrt().max(1e-20)
        })
    }

    pub fn train(&self, targets: &Targets, ledger: &mut Ledger) -> Result<Layers> {
        self.head.train(self.job, self.inputs(), targets, ledger)
    }

    /// For a fold, which is only scored.
    pub fn try_out(&self, targets: &Targets) -> Result<Layers> {
        let length = if self.images.is_some() { 0.3 } else { 1.0 };
        let job = Job { context: &self.job.context.unobserved(), ..self.job };
        Head { length, ..self.head }.train(job, self.inputs(), targets, &mut Ledger::default())
    }

    fn inputs(&self) -> &Matrix {
        self.images.as_ref().map_or(self.features.dense(), |images| &images.features)
    }

    pub fn logits(&self, layers: &Layers, rows: &[u32]) -> Result<Matrix> {
        apply(layers, &self.features.dense().select(rows.iter().map(|&row| row as usize)), self.job.context)
    }
}
