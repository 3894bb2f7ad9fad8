//! Layers, and the passes forward and backward through a list of them.

mod activation;
mod anchors;
mod bulk;
pub(crate) mod convolution;
mod dense;
mod encoder;
pub(crate) mod formulas;
pub(crate) mod non_negative;
mod on_gpu;
mod pass;
mod patches;

pub(crate) use activation::{Activation, Curve, Identity, Sigmoid, Silu};
pub(crate) use bulk::{apply, apply_to};
pub(crate) use encoder::{Encoder, Encoding};
pub(crate) use pass::{Batch, Pass};
pub(crate) use patches::{FLAT_VARIANCE, Patches};
use serde::{Deserialize, Serialize};
use tangentia_compute::{Backend, Buffer, Cpu, Matrix, Random, Start, Windows};

/// What a layer computes from its tensors.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Kind {
    /// `activation(x · weights + bias)`.
    Dense(Activation),
    /// A mean of the anchors' values, weighted by softmax(bias - |gain x - centre|² / 2). The tensors are
    /// the centres, the bias and the values, with one column for each anchor.
    Anchors { gain: f32 },
    /// A dense SiLU layer on each window of an image, pooled over regions.
    Convolution(Windows),
    /// Non-negative least squares, from the ridge solution. It has one square tensor, and no gradient.
    NonNegative,
}

/// A layer with its tensors, or a gradient of the same shape.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layer<M> {
    pub kind: Kind,
    pub tensors: Vec<M>,
}

impl<M: Buffer> Layer<M> {
    pub fn dense(activation: Activation, weights: M, bias: M) -> Self {
        Self { kind: Kind::Dense(activation), tensors: vec![weights, bias] }
    }

    /// One row for each input.
    pub fn weights(&self) -> &M {
        &self.tensors[0]
    }

    pub fn bias(&self) -> &M {
        &self.tensors[1]
    }

    pub fn inputs(&self) -> usize {
        match self.kind {
            Kind::Convolution(windows) => windows.image_width(),
            _ => self.weights().rows(),
        }
    }

    pub fn outputs(&self) -> usize {
        match self.kind {
            Kind::Dense(_) | Kind::NonNegative => self.weights().columns(),
            Kind::Anchors { .. } => self.tensors[2].rows(),
            Kind::Convolution(windows) => convolution::regions(windows) * self.weights().columns(),
        }
    }

    /// The same layer with every tensor converted, such as to another device.
    pub fn map<N>(&self, convert: impl FnMut(&M) -> N) -> Layer<N> {
        Layer { kind: self.kind, tensors: self.tensors.iter().map(convert).collect() }
    }
}

impl Layer<Matrix> {
    pub fn upload_all<B: Backend>(backend: B, layers: &[Self]) -> Vec<Layer<B::Matrix>> {
        layers.iter().map(|layer| layer.map(|tensor| backend.upload(tensor.clone()))).collect()
    }

    /// A dense layer with weights uniform within `reach`, and no bias.
    pub fn random(activation: Activation, inputs: usize, outputs: usize, reach: f32, random: Random) -> Self {
        let weights = Matrix::from_fn(inputs, outputs, |i, j| reach * random.child(i).signed(j));
        Self::dense(activation, weights, Matrix::zeros(1, outputs))
    }

    /// One dense layer that does what the linear layer `before` and then this one do.
    pub fn after(&self, before: &Self) -> Self {
        let (cpu, mut bias) = (Cpu::default(), self.bias().clone());
        cpu.product(bias.view_mut(), Start::Output, before.bias().view(), self.weights().view());
        Self {
            kind: self.kind,
            tensors: vec![cpu.multiply(before.weights().view(), self.weights().view()), bias],
        }
    }

    /// Anchors at the rows of `centres`, each giving its row of `values`.
    pub fn anchors(centres: &Matrix, gain: f32, values: &Matrix) -> Self {
        let tensors = vec![
            centres.transposed().map(|value| value * gain),
            Matrix::zeros(1, centres.rows()),
            values.transposed(),
        ];
        Self { kind: Kind::Anchors { gain }, tensors }
    }
}
