//! The graph term of `auto`'s code: a row should pick out its neighbour among the neighbours of the batch.
//!
//! With k(d) = (1 + d²/ν)^-ν, the loss of row i is -ln k(d_ii) + ln Σ_j k(d_ij). This is InfoNCE with a
//! Student kernel: it attracts as GAE's graph term does, but cannot be met by a constant code.

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane};

use super::pairs::Pairs;

pub(crate) struct Contrast<B: Backend> {
    pairs: Pairs<B>,
    /// ν: the smaller, the heavier the tail.
    tail: f64,
    kernels: B::Matrix,
    /// For each row, the sum of its kernels and the attraction to its neighbour.
    sums: B::Matrix,
}

impl<B: Backend> Contrast<B> {
    pub fn new(backend: B, pairs: usize, dims: usize, tail: f64) -> Self {
        Self {
            pairs: Pairs::new(backend, pairs, dims),
            tail,
            kernels: backend.zeros(pairs, pairs),
            sums: backend.zeros(pairs, 2),
        }
    }

    /// Adds `weight` times the gradient of the mean loss to `gradient`.
    pub fn add_gradient(&mut self, codes: &B::Matrix, weight: f64, gradient: &mut B::Matrix) {
        self.pairs.measure(codes);
        let Pairs { backend, count, cells, is_pair, .. } = &mut self.pairs;
        let inputs = [
            Input::Output(0),
            Input::Cells(is_pair.view()),
            Input::Scalar(self.tail),
            Input::Scalar(1.0 / self.tail),
        ];
        backend.reduce(
            Kernel,
            inputs,
            [cells.view_mut(), self.kernels.view_mut()],
            Some(self.sums.view_mut()),
        );
        let inputs = [
            Input::Output(0),
            Input::Cells(is_pair.view()),
            Input::Cells(self.kernels.view()),
            Input::PerRow(self.sums.view(), 0),
            Input::Scalar(weight / *count as f64),
        ];
        backend.map(Slope, inputs, [cells.view_mut()]);
        self.pairs.backward(codes, gradient);
    }

    /// The mean loss of the last batch.
    pub fn loss(&self) -> f64 {
        let (backend, mut logs) = (self.pairs.backend, self.sums.clone());
        backend.map(Logarithm, [Input::PerRow(self.sums.view(), 0)], [logs.view_mut()]);
        (backend.total(&logs, 0) + backend.total(&self.sums, 1)) / self.pairs.count as f64
    }
}

struct Kernel;

impl Formula<4, 2, 2> for Kernel {
    #[inline(always)]
    fn apply<L: Lane>([square, is_pair, tail, inverse_tail]: [L; 4]) -> ([L; 2], [L; 2]) {
        let base = square.mul_add(inverse_tail, square.constant(1.0));
        let cost = base.ln() * tail;
        let kernel = (-cost).max(cost.constant(-60.0)).exp();
        ([base, kernel], [kernel, is_pair * cost])
    }
}

struct Slope;

impl Formula<5, 1> for Slope {
    #[inline(always)]
    fn apply<L: Lane>([base, is_pair, kernel, total, weight]: [L; 5]) -> ([L; 1], [L; 0]) {
        ([(is_pair * total - kernel) / (total * base) * weight], [])
    }
}

struct Logarithm;

impl Formula<1, 1> for Logarithm {
    #[inline(always)]
    fn apply<L: Lane>([value]: [L; 1]) -> ([L; 1], [L; 0]) {
        ([value.ln()], [])
    }
}
