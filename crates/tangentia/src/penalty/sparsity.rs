//! η Σ_j KL(ρ, m_j), where m_j is unit j's mean activity over the batch and ρ its target.

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane, View, ViewMut};

use crate::network::formulas::AddProduct;

/// Keeps a mean of exactly 0 or 1 from an infinite loss.
const MARGIN: f64 = 1e-6;

pub(crate) struct Sparsity<B: Backend> {
    backend: B,
    weight: f64,
    target: f64,
    slopes: B::Matrix,
    loss: B::Matrix,
}

impl<B: Backend> Sparsity<B> {
    /// `None` where the weight is zero.
    pub fn new(backend: B, weight: f64, target: f64, units: usize) -> Option<Self> {
        (weight > 0.0).then(|| Self {
            backend,
            weight,
            target,
            slopes: backend.zeros(1, units),
            loss: backend.zeros(1, 1),
        })
    }

    pub fn add_gradient(&mut self, codes: View<B::Matrix>, gradient: ViewMut<B::Matrix>) {
        let (backend, share) = (self.backend, (1.0 - 2.0 * MARGIN) / codes.shape().0 as f64);
        backend.column_sums(&mut self.slopes, codes);
        let inputs = [Input::Output(0), Input::Scalar(share), Input::Scalar(self.target)];
        backend.reduce(Divergence, inputs, [self.slopes.view_mut()], Some(self.loss.view_mut()));
        backend.map(
            AddProduct,
            [Input::Output(0), Input::PerColumn(&self.slopes), Input::Scalar(self.weight * share)],
            [gradient],
        );
    }

    /// The weighted loss of the last batch.
    pub fn loss(&self) -> f64 {
        self.weight * self.backend.total(&self.loss, 0)
    }
}

struct Divergence;

impl Formula<3, 1, 1> for Divergence {
    #[inline(always)]
    fn apply<L: Lane>([total, share, target]: [L; 3]) -> ([L; 1], [L; 1]) {
        let (one, mean) = (total.constant(1.0), total * share + MARGIN);
        let (on, off) = (target / mean, (one - target) / (one - mean));
        ([off - on], [target * on.ln() + (one - target) * off.ln()])
    }
}
