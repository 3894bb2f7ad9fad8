//! The graph term of GAE (Liao, Wang and Liu, equation 2): λ Σ_j v_ij ‖h_i - h_j‖² over the neighbours j of row i.
//!
//! A batch holds the drawn rows, then for each slot one neighbour of each. The mean over the drawn rows
//! alone is an unbiased estimate of the equation's mean over all rows.

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane};

use crate::network::formulas::AddProduct;

pub(crate) struct Attraction<B: Backend> {
    backend: B,
    weight: f64,
    pulls: B::Matrix,
    /// For each slot.
    losses: Vec<B::Matrix>,
}

impl<B: Backend> Attraction<B> {
    /// `None` where there is nothing to attract.
    pub fn new(backend: B, weight: f64, rows: usize, slots: usize, units: usize) -> Option<Self> {
        (weight > 0.0 && slots > 0).then(|| Self {
            backend,
            weight,
            pulls: backend.zeros(rows, units),
            losses: vec![backend.zeros(rows, 1); slots],
        })
    }

    /// Adds the gradient of the mean loss. `edge_weights` has a row for each drawn row and a column for each slot.
    pub fn add_gradient(&mut self, codes: &B::Matrix, edge_weights: &B::Matrix, gradient: &mut B::Matrix) {
        let rows = self.pulls.rows();
        for (slot, losses) in self.losses.iter_mut().enumerate() {
            let (drawn, neighbors) = (0..rows, (slot + 1) * rows..(slot + 2) * rows);
            let inputs = [
                Input::Cells(codes.part(drawn.clone())),
                Input::Cells(codes.part(neighbors.clone())),
                Input::PerRow(edge_weights.view(), slot),
                Input::Scalar(self.weight / rows as f64),
            ];
            self.backend.reduce(Pull, inputs, [self.pulls.view_mut()], Some(losses.view_mut()));
            for (part, factor) in [(drawn, 2.0), (neighbors, -2.0)] {
                self.backend.map(
                    AddProduct,
                    [Input::Output(0), Input::Cells(self.pulls.view()), Input::Scalar(factor)],
                    [gradient.part_mut(part)],
                );
            }
        }
    }

    /// The mean weighted loss of the last batch.
    pub fn loss(&self) -> f64 {
        self.losses.iter().map(|losses| self.backend.total(losses, 0)).sum()
    }
}

struct Pull;

impl Formula<4, 1, 1> for Pull {
    #[inline(always)]
    fn apply<L: Lane>([own, other, edge_weight, weight]: [L; 4]) -> ([L; 1], [L; 1]) {
        let pull = (own - other) * edge_weight * weight;
        ([pull], [pull * (own - other)])
    }
}
