//! How far a decoded row is from the row: Σ_j w_j (output_j - target_j)², with a weight for each column.

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane, View};

pub(crate) struct Reconstruction<B: Backend> {
    backend: B,
    losses: B::Matrix,
}

impl<B: Backend> Reconstruction<B> {
    pub fn new(backend: B, rows: usize) -> Self {
        Self { backend, losses: backend.zeros(rows, 1) }
    }

    /// Replaces `output` with the gradient of the mean loss there.
    pub fn gradient(&mut self, output: &mut B::Matrix, target: View<B::Matrix>, column_weights: &B::Matrix) {
        let share = Input::Scalar(1.0 / self.losses.rows() as f64);
        let inputs = [Input::Output(0), Input::Cells(target), Input::PerColumn(column_weights), share];
        self.backend.reduce(SquaredError, inputs, [output.view_mut()], Some(self.losses.view_mut()));
    }

    /// The mean loss of the last batch.
    pub fn loss(&self) -> f64 {
        self.backend.total(&self.losses, 0) / self.losses.rows() as f64
    }
}

struct SquaredError;

impl Formula<4, 1, 1> for SquaredError {
    #[inline(always)]
    fn apply<L: Lane>([output, target, weight, share]: [L; 4]) -> ([L; 1], [L; 1]) {
        let error = output - target;
        let weighted = error * weight;
        ([weighted * (share + share)], [weighted * error])
    }
}
