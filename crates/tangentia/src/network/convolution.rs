//! A convolution: one dense layer, applied to each window of an image.
//!
//! Its output is an image too, with a pixel for each window and a channel for each filter.

use tangentia_compute::{Backend, Buffer, Start, View, ViewMut, Windows};

use super::{Activation, Batch, Layer, dense};

/// What the backward pass needs from the forward one. The matrices have a row for each window.
pub(super) struct Trace<M> {
    windows: Windows,
    /// The output's pixels as windows, which turns its images into rows of responses and back.
    pixels: Windows,
    dense: dense::Trace<M>,
    cut: M,
    responses: M,
    /// Room for sparse rows, once there have been any.
    images: Option<M>,
}

impl<M: Buffer> Trace<M> {
    pub fn new<B: Backend<Matrix = M>>(
        backend: B,
        layer: &Layer<M>,
        windows: Windows,
        images: usize,
    ) -> Self {
        let (rows, filters, [down, across]) =
            (images * windows.count(), layer.weights().columns(), windows.grid());
        Self {
            windows,
            pixels: Windows::new([down, across, filters], 1, 1),
            dense: dense::Trace::new(backend, Activation::Silu, rows, filters),
            cut: backend.zeros(rows, windows.width()),
            responses: backend.zeros(rows, filters),
            images: None,
        }
    }

    pub fn forward<B: Backend<Matrix = M>>(
        &mut self,
        backend: B,
        layer: &Layer<M>,
        input: Batch<M>,
        output: &mut M,
    ) {
        let images = match input {
            Batch::Dense(images) => images,
            Batch::Sparse(rows) => {
                let images = self.images.get_or_insert_with(|| backend.zeros(rows.rows(), layer.inputs()));
                backend.scatter(images, rows);
                images.view()
            }
        };
        backend.unfold(&mut self.cut, images, self.windows);
        self.dense.forward(backend, layer, Batch::Dense(self.cut.view()), &mut self.responses);
        backend.fold(output.view_mut(), &self.responses, self.pixels);
    }

    pub fn push<B: Backend<Matrix = M>>(
        &mut self,
        backend: B,
        layer: &Layer<M>,
        change: View<M>,
        output: &mut M,
    ) {
        backend.unfold(&mut self.cut, change, self.windows);
        self.dense.push(backend, layer, self.cut.view(), &mut self.responses);
        backend.fold(output.view_mut(), &self.responses, self.pixels);
    }

    /// Takes `delta`, the gradient at the output, to before the activation.
    pub fn inner_gradient<B: Backend<Matrix = M>>(&mut self, backend: B, delta: &M) {
        backend.unfold(&mut self.responses, delta.view(), self.pixels);
        self.dense.through_activation(backend, &mut self.responses);
    }

    pub fn parameter_gradient<B: Backend<Matrix = M>>(&self, backend: B, gradient: &mut Layer<M>) {
        dense::parameter_gradient(backend, self.cut.view(), &self.responses, gradient);
    }

    pub fn input_gradient<B: Backend<Matrix = M>>(
        &mut self,
        backend: B,
        layer: &Layer<M>,
        target: ViewMut<M>,
    ) {
        backend.product(self.cut.view_mut(), Start::Zero, self.responses.view(), layer.weights().t());
        backend.fold(target, &self.cut, self.windows);
    }
}
