//! Keeps rows where they were: the mean over a batch of weight · |point - target|².

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane};

/// A target and a weight for every row.
pub(crate) struct Pinned<M> {
    pub targets: M,
    pub weights: M,
}

pub(crate) struct Pin<B: Backend> {
    backend: B,
    drawn: Pinned<B::Matrix>,
    losses: B::Matrix,
}

impl<B: Backend> Pin<B> {
    pub fn new(backend: B, rows: usize, dims: usize) -> Self {
        let [targets, weights, losses] = [dims, 1, 1].map(|columns| backend.zeros(rows, columns));
        Self { backend, drawn: Pinned { targets, weights }, losses }
    }

    /// Adds `weight` times the gradient of the loss of the points, which are those of the `rows`.
    pub fn add_gradient(
        &mut self,
        points: &B::Matrix,
        pinned: &Pinned<B::Matrix>,
        rows: &[u32],
        weight: f64,
        gradient: &mut B::Matrix,
    ) {
        let Self { backend, drawn, losses } = self;
        backend.gather(drawn.targets.view_mut(), &pinned.targets, rows);
        backend.gather(drawn.weights.view_mut(), &pinned.weights, rows);
        let inputs = [
            Input::Output(0),
            Input::Cells(points.view()),
            Input::Cells(drawn.targets.view()),
            Input::PerRow(drawn.weights.view(), 0),
            Input::Scalar(2.0 * weight / rows.len() as f64),
        ];
        backend.reduce(Spring, inputs, [gradient.view_mut()], Some(losses.view_mut()));
    }

    /// The loss of the last batch.
    pub fn loss(&self) -> f64 {
        self.backend.total(&self.losses, 0) / self.losses.rows() as f64
    }
}

struct Spring;

impl Formula<5, 1, 1> for Spring {
    #[inline(always)]
    fn apply<L: Lane>([gradient, point, target, weight, factor]: [L; 5]) -> ([L; 1], [L; 1]) {
        let pull = (point - target) * weight;
        ([pull.mul_add(factor, gradient)], [pull * (point - target)])
    }
}
