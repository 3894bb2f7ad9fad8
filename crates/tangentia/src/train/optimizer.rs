//! Adam (Kingma and Ba, 2015), with the weight decay kept apart from the gradient.

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane};

const MEAN_MEMORY: f64 = 0.9;
const SQUARE_MEMORY: f64 = 0.99;

/// The running mean of a tensor's gradient, and of its square.
pub(super) struct Moments<M> {
    mean: M,
    square: M,
}

impl<M: Buffer> Moments<M> {
    pub fn new<B: Backend<Matrix = M>>(backend: B, tensor: &M) -> Self {
        let zeros = backend.zeros(tensor.rows(), tensor.columns());
        Self { mean: zeros.clone(), square: zeros }
    }

    pub fn update<B: Backend<Matrix = M>>(
        &mut self,
        backend: B,
        weights: &mut M,
        gradient: &M,
        step: usize,
        rate: f64,
        decay: f64,
    ) {
        let filled = |memory: f64| 1.0 - memory.powf(step as f64 + 1.0);
        let inputs = [
            Input::Output(0),
            Input::Output(1),
            Input::Output(2),
            Input::Cells(gradient.view()),
            Input::Scalar(rate * filled(SQUARE_MEMORY).sqrt() / filled(MEAN_MEMORY)),
            Input::Scalar(1.0 - rate * decay),
        ];
        backend.map(Adam, inputs, [weights.view_mut(), self.mean.view_mut(), self.square.view_mut()]);
    }
}

struct Adam;

impl Formula<6, 3> for Adam {
    #[inline(always)]
    fn apply<L: Lane>([weight, mean, square, gradient, rate, keep]: [L; 6]) -> ([L; 3], [L; 0]) {
        // The tiny terms keep the moments of an idle weight from becoming subnormal.
        let gradient = gradient + 1e-16;
        let mean = (gradient - mean).mul_add(mean.constant(1.0 - MEAN_MEMORY), mean);
        let square = (gradient * gradient - square).mul_add(mean.constant(1.0 - SQUARE_MEMORY), square);
        ([weight * keep - rate * mean / (square.sqrt() + 1e-8), mean, square], [])
    }
}
