//! The loss of the 2-D map: neighbours attract, and all other rows repel.
//!
//! The loss of row i is ln(2 + d_ii²) + r mean_{j≠i} ln(1 + 1 / (1 + d_ij²)): negative sampling with a
//! Cauchy kernel. A small repulsion r gives compact groups, as UMAP does; a large one resolves their inside.

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane};

use super::pairs::Pairs;

pub(crate) struct Layout<B: Backend> {
    pairs: Pairs<B>,
    losses: B::Matrix,
}

impl<B: Backend> Layout<B> {
    pub fn new(backend: B, pairs: usize) -> Self {
        Self { pairs: Pairs::new(backend, pairs, 2), losses: backend.zeros(pairs, 1) }
    }

    /// Adds `weight` times the gradient of the mean loss to `gradient`.
    pub fn add_gradient(
        &mut self,
        points: &B::Matrix,
        repulsion: f64,
        weight: f64,
        gradient: &mut B::Matrix,
    ) {
        self.pairs.measure(points);
        let Pairs { backend, count, cells, is_pair, .. } = &mut self.pairs;
        let scalars = [repulsion / (*count - 1).max(1) as f64, weight / *count as f64].map(Input::Scalar);
        let [repulsion, weight] = scalars;
        let inputs = [Input::Output(0), Input::Cells(is_pair.view()), repulsion, weight];
        backend.reduce(Forces, inputs, [cells.view_mut()], Some(self.losses.view_mut()));
        self.pairs.backward(points, gradient);
    }

    /// The mean loss of the last batch.
    pub fn loss(&self) -> f64 {
        self.pairs.backend.total(&self.losses, 0) / self.pairs.count as f64
    }
}

struct Forces;

impl Formula<4, 1, 1> for Forces {
    #[inline(always)]
    fn apply<L: Lane>([square, is_pair, repulsion, weight]: [L; 4]) -> ([L; 1], [L; 1]) {
        let either = |paired, apart| is_pair.if_below(is_pair.constant(0.5), apart, paired);
        let (far, near) = (square + 2.0, square + 1.0);
        let inverse = (far * near).recip();
        let slope = either(near, -repulsion) * inverse;
        let loss = either(far, far * far * inverse).ln() * either(far.constant(1.0), repulsion);
        ([slope * weight], [loss])
    }
}
