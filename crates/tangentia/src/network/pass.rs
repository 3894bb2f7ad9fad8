//! The buffers of one batch's way through a list of layers, and back.

use rayon::prelude::*;
use tangentia_compute::{Backend, Buffer, Cpu, Matrix, Random, SparseMatrix, Start, View, ViewMut};

use super::{Kind, Layer, anchors, dense, non_negative};
use crate::prepare::Prepared;
use crate::{Context, Result};

/// The rows that enter a layer.
pub(crate) enum Batch<'a, M> {
    Dense(View<'a, M>),
    /// Only a dense layer takes these.
    Sparse(&'a SparseMatrix),
}

impl<M: Buffer> Batch<'_, M> {
    pub fn shape(&self) -> (usize, usize) {
        match self {
            Self::Dense(view) => view.shape(),
            Self::Sparse(matrix) => matrix.shape(),
        }
    }

    /// `output = start + self · right`.
    pub fn product<B: Backend<Matrix = M>>(&self, backend: B, output: &mut M, start: Start<M>, right: &M) {
        match *self {
            Self::Dense(view) => backend.product(output.view_mut(), start, view, right.view()),
            Self::Sparse(matrix) => backend.sparse_product(output.view_mut(), start, matrix, right.view()),
        }
    }
}

enum Trace<M> {
    Dense(dense::Trace<M>),
    Anchors(anchors::Trace<M>),
    NonNegative(M),
}

/// Buffers for a fixed number of rows. On the way back, each layer's output gives way to its gradient.
pub(crate) struct Pass<B: Backend> {
    backend: B,
    traces: Vec<Trace<B::Matrix>>,
    outputs: Vec<B::Matrix>,
}

impl<B: Backend> Pass<B> {
    /// There must be at least one layer.
    pub fn new(backend: B, layers: &[Layer<B::Matrix>], rows: usize) -> Self {
        let trace = |layer: &Layer<B::Matrix>| match layer.kind {
            Kind::Dense(activation) => {
                Trace::Dense(dense::Trace::new(backend, activation, rows, layer.outputs()))
            }
            Kind::NonNegative => Trace::NonNegative(backend.zeros(rows, layer.outputs())),
            Kind::Anchors { gain } => Trace::Anchors(anchors::Trace::new(backend, layer, gain, rows)),
        };
        let outputs = layers.iter().map(|layer| backend.zeros(rows, layer.outputs())).collect();
        Self { backend, traces: layers.iter().map(trace).collect(), outputs }
    }

    /// The pass in `slot`, made anew unless it is for this many rows.
    pub fn reuse<'a>(
        slot: &'a mut Option<Self>,
        backend: B,
        layers: &[Layer<B::Matrix>],
        rows: usize,
    ) -> &'a mut Self {
        slot.take_if(|pass| pass.outputs[0].rows() != rows);
        slot.get_or_insert_with(|| Self::new(backend, layers, rows))
    }

    /// Returns the last layer's output. Overwrite it with the gradient there before [`backward`](Self::backward).
    pub fn forward(&mut self, layers: &[Layer<B::Matrix>], input: Batch<B::Matrix>) -> &mut B::Matrix {
        self.forward_with_dropout(layers, input, 0.0, Random::new(0))
    }

    /// [`forward`](Self::forward), without a random `share` of the units of each non-linear dense layer.
    pub fn forward_with_dropout(
        &mut self,
        layers: &[Layer<B::Matrix>],
        input: Batch<B::Matrix>,
        share: f64,
        random: Random,
    ) -> &mut B::Matrix {
        let (backend, mut input) = (self.backend, Some(input));
        for (index, (layer, trace)) in layers.iter().zip(&mut self.traces).enumerate() {
            let (before, rest) = self.outputs.split_at_mut(index);
            let output = &mut rest[0];
            match (trace, input.take().unwrap_or_else(|| Batch::Dense(before[index - 1].view()))) {
                (Trace::Dense(trace), input) => {
                    trace.forward(backend, layer, input, output);
                    trace.drop_out(backend, output, share, random.child(index));
                }
                (Trace::Anchors(trace), Batch::Dense(input)) => trace.forward(backend, layer, input, output),
                (Trace::NonNegative(sizes), Batch::Dense(input)) => {
                    non_negative::forward(backend, layer.weights(), input, output, sizes)
                }
                (_, Batch::Sparse(_)) => unreachable!("every model starts with a dense layer"),
            }
        }
        self.output()
    }

    pub fn output(&mut self) -> &mut B::Matrix {
        self.outputs.last_mut().expect("a pass has a layer")
    }

    /// Sets `gradients`, and adds the gradient at the input to `input_gradient`.
    pub fn backward(
        &mut self,
        layers: &[Layer<B::Matrix>],
        input: View<B::Matrix>,
        gradients: &mut [Layer<B::Matrix>],
        mut input_gradient: Option<ViewMut<B::Matrix>>,
    ) {
        let backend = self.backend;
        for (index, (layer, trace)) in layers.iter().zip(&mut self.traces).enumerate().rev() {
            let (before, rest) = self.outputs.split_at_mut(index);
            let (input, delta) = (before.last().map_or(input, Buffer::view), &mut rest[0]);
            match trace {
                Trace::NonNegative(_) => unreachable!("fine-tuning GNMF is refused"),
                Trace::Dense(trace) => trace.parameter_gradient(backend, input, delta, &mut gradients[index]),
                Trace::Anchors(trace) => {
                    trace.parameter_gradient(backend, layer, input, delta, &mut gradients[index])
                }
            }
            let (target, start) = match (before.last_mut(), &mut input_gradient) {
                (Some(previous), _) => (previous.view_mut(), Start::Zero),
                (None, Some(target)) => (target.reborrow(), Start::Output),
                (None, None) => return,
            };
            match trace {
                Trace::Anchors(trace) => trace.input_gradient(backend, target, start),
                _ => dense::Trace::input_gradient(backend, layer, delta, target, start),
            }
        }
    }
}

/// Every row of a small matrix through at least one layer, on the current pool's threads.
pub(crate) fn apply(layers: &[Layer<Matrix>], input: &Matrix) -> Matrix {
    apply_to(layers, &Prepared::Dense(input.clone()), &Context::default())
        .expect("nobody can cancel this context")
}

/// Every row through at least one layer, on the current pool's threads.
pub(crate) fn apply_to(layers: &[Layer<Matrix>], input: &Prepared, context: &Context) -> Result<Matrix> {
    const HEIGHT: usize = 96;
    let mut output = Matrix::zeros(input.rows(), layers.last().map_or(0, Layer::outputs));
    let stride = output.stride();
    output.padded_mut().par_chunks_mut(HEIGHT * stride).enumerate().try_for_each_init(
        || None,
        |slot, (tile, target)| {
            let rows =
                input.select(&(tile * HEIGHT..tile * HEIGHT + target.len() / stride).collect::<Vec<_>>());
            target.copy_from_slice(
                Pass::reuse(slot, Cpu::default(), layers, rows.rows())
                    .forward(layers, rows.batch())
                    .padded_mut(),
            );
            context.check()
        },
    )?;
    Ok(output)
}
