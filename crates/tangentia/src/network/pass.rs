//! The buffers of one batch's way through a list of layers, and back.

use tangentia_compute::{Backend, Buffer, Input, Random, SparseMatrix, Start, View, ViewMut};

use super::formulas::Multiply;
use super::{Kind, Layer, anchors, convolution, dense, non_negative};

/// The rows that enter a layer.
pub(crate) enum Batch<'a, M> {
    Dense(View<'a, M>),
    /// Only a dense layer or a convolution takes these.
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
    Convolution(Box<convolution::Trace<M>>),
    NonNegative(M),
}

impl<M: Buffer> Trace<M> {
    /// Takes `delta`, the gradient at the output, back through what is not linear.
    fn inner_gradient<B: Backend<Matrix = M>>(&mut self, backend: B, layer: &Layer<M>, delta: &mut M) {
        match self {
            Self::Dense(trace) => trace.through_activation(backend, delta),
            Self::Anchors(trace) => trace.inner_gradient(backend, layer, delta),
            Self::Convolution(trace) => trace.inner_gradient(backend, delta),
            Self::NonNegative(_) => unreachable!("GNMF has no derivative"),
        }
    }

    /// The rest of the way, to the input. Only a convolution cannot add to what `target` holds.
    fn input_gradient<B: Backend<Matrix = M>>(
        &mut self,
        backend: B,
        layer: &Layer<M>,
        delta: &M,
        target: ViewMut<M>,
        start: Start<M>,
    ) {
        match (self, start) {
            (Self::Anchors(trace), start) => trace.input_gradient(backend, target, start),
            (Self::Convolution(trace), Start::Zero) => trace.input_gradient(backend, layer, target),
            (Self::Convolution(_), _) => unreachable!("no layer that learns comes before an image"),
            (_, start) => backend.product(target, start, delta.view(), layer.weights().t()),
        }
    }
}

/// Buffers for a fixed number of rows. On the way back, each layer's output gives way to its gradient.
pub(crate) struct Pass<B: Backend> {
    backend: B,
    traces: Vec<Trace<B::Matrix>>,
    outputs: Vec<B::Matrix>,
    /// For `push` and `pull`: a change of the input, then of each layer's output. Empty until they are used.
    changes: Vec<B::Matrix>,
}

impl<B: Backend> Pass<B> {
    /// There must be at least one layer.
    pub fn new(backend: B, layers: &[Layer<B::Matrix>], rows: usize) -> Self {
        Self::with_slopes(backend, layers, rows, rows)
    }

    fn with_slopes(backend: B, layers: &[Layer<B::Matrix>], rows: usize, slopes: usize) -> Self {
        let trace = |layer: &Layer<B::Matrix>| match layer.kind {
            Kind::Dense(activation) => {
                Trace::Dense(dense::Trace::new(backend, activation, slopes, layer.outputs()))
            }
            Kind::Convolution(windows) => {
                Trace::Convolution(Box::new(convolution::Trace::new(backend, layer, windows, rows)))
            }
            Kind::NonNegative => Trace::NonNegative(backend.zeros(rows, layer.outputs())),
            Kind::Anchors { gain } => Trace::Anchors(anchors::Trace::new(backend, layer, gain, rows)),
        };
        let outputs = layers.iter().map(|layer| backend.zeros(rows, layer.outputs())).collect();
        Self { backend, traces: layers.iter().map(trace).collect(), outputs, changes: Vec::new() }
    }

    /// The pass in `slot`, made anew unless it is for this many rows. It only goes [`forward`](Self::forward).
    pub fn reuse<'a>(
        slot: &'a mut Option<Self>,
        backend: B,
        layers: &[Layer<B::Matrix>],
        rows: usize,
    ) -> &'a mut Self {
        slot.take_if(|pass| pass.outputs[0].rows() != rows);
        slot.get_or_insert_with(|| Self::with_slopes(backend, layers, rows, 0))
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
                (Trace::Convolution(trace), input) => trace.forward(backend, layer, input, output),
                (Trace::Anchors(trace), Batch::Dense(input)) => trace.forward(backend, layer, input, output),
                (Trace::NonNegative(sizes), Batch::Dense(input)) => {
                    non_negative::forward(backend, layer.weights(), input, output, sizes)
                }
                (_, Batch::Sparse(_)) => {
                    unreachable!("every model starts with a layer that takes sparse rows")
                }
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
            trace.inner_gradient(backend, layer, delta);
            match trace {
                Trace::Anchors(trace) => {
                    trace.parameter_gradient(backend, layer, input, delta, &mut gradients[index])
                }
                Trace::Convolution(trace) => trace.parameter_gradient(backend, &mut gradients[index]),
                _ => dense::parameter_gradient(backend, input, delta, &mut gradients[index]),
            }
            let (target, start) = match (before.last_mut(), &mut input_gradient) {
                (Some(previous), _) => (previous.view_mut(), Start::Zero),
                (None, Some(target)) => (target.reborrow(), Start::Output),
                (None, None) => return,
            };
            trace.input_gradient(backend, layer, delta, target, start);
        }
    }

    /// After [`forward`](Self::forward): each row's Jacobian times its row of `directions`. It can be
    /// repeated, but [`backward`](Self::backward) cannot follow it.
    pub fn push(&mut self, layers: &[Layer<B::Matrix>], directions: View<B::Matrix>) -> &mut B::Matrix {
        self.make_changes(layers);
        for (index, (layer, trace)) in layers.iter().zip(&mut self.traces).enumerate() {
            let (before, rest) = self.changes.split_at_mut(index + 1);
            let (change, output) = (if index == 0 { directions } else { before[index].view() }, &mut rest[0]);
            match trace {
                Trace::Dense(trace) => trace.push(self.backend, layer, change, output),
                Trace::Anchors(trace) => trace.push(self.backend, layer, change, output),
                Trace::Convolution(trace) => trace.push(self.backend, layer, change, output),
                Trace::NonNegative(_) => unreachable!("GNMF has no derivative"),
            }
        }
        &mut self.changes[layers.len()]
    }

    /// The transpose of [`push`](Self::push): each row of `at_output` times that row's Jacobian.
    pub fn pull(&mut self, layers: &[Layer<B::Matrix>], at_output: View<B::Matrix>) -> &mut B::Matrix {
        self.make_changes(layers);
        let backend = self.backend;
        backend.map(
            Multiply,
            [Input::Cells(at_output), Input::Scalar(1.0)],
            [self.changes[layers.len()].view_mut()],
        );
        for (index, (layer, trace)) in layers.iter().zip(&mut self.traces).enumerate().rev() {
            let (before, rest) = self.changes.split_at_mut(index + 1);
            trace.inner_gradient(backend, layer, &mut rest[0]);
            trace.input_gradient(backend, layer, &rest[0], before[index].view_mut(), Start::Zero);
        }
        &mut self.changes[0]
    }

    fn make_changes(&mut self, layers: &[Layer<B::Matrix>]) {
        if self.changes.is_empty() {
            self.changes.push(self.backend.zeros(self.outputs[0].rows(), layers[0].inputs()));
            self.changes.extend_from_slice(&self.outputs);
        }
    }
}

#[cfg(test)]
mod tests {
    use tangentia_compute::{Matrix, Reference, Windows};

    use super::*;
    use crate::network::Activation::{Sigmoid, Silu};
    use crate::train::check::on_reference;

    #[test]
    fn push_matches_finite_differences_and_pull_is_its_transpose() {
        let random =
            |seed, rows, columns| Matrix::from_fn(rows, columns, |i, j| Random::new(seed).child(i).signed(j));
        let kind = Kind::Convolution(Windows::new([3, 4, 2], 3, 2));
        let layers = on_reference(&[
            Layer { kind, ..Layer::random(Silu, 18, 3, 0.5, Random::new(1)) },
            Layer::random(Sigmoid, 12, 4, 1.0, Random::new(2)),
            Layer::anchors(&random(3, 6, 4), 2.0, &random(4, 6, 2)),
        ]);
        let [rows, directions, weights] =
            [(5, 24), (6, 24), (7, 2)].map(|(seed, width)| Reference.upload(random(seed, 3, width)));
        let mut pass = Pass::new(Reference, &layers, 3);
        let [ahead, behind, _] = [1e-6, -1e-6, 0.0].map(|step| {
            let moved = Matrix::from_fn(3, 24, |i, j| rows.row(i)[j] + step * directions.row(i)[j]);
            pass.forward(&layers, Batch::Dense(moved.view())).clone()
        });
        let dot =
            |a: &Matrix<f64>, b: &Matrix<f64>| a.cells().zip(b.cells()).map(|(a, b)| a * b).sum::<f64>();
        let pulled = dot(pass.pull(&layers, weights.view()), &directions);
        let pushed = pass.push(&layers, directions.view());
        for ((change, ahead), behind) in pushed.cells().zip(ahead.cells()).zip(behind.cells()) {
            assert!(change.abs() > 1e-5 && (change - (ahead - behind) / 2e-6).abs() < 1e-8);
        }
        assert!((dot(pushed, &weights) - pulled).abs() < 1e-12);
    }
}
