//! Non-negative least squares against a fixed basis, as a layer with no gradient.
//!
//! It is ADMM in one variable s, whose positive part is the solution: s <- q + |s| M + min(s, 0). With
//! the basis's Gram matrix G, the layer's weights are M = ρ (G + ρ)⁻¹, and its input q is the ridge solution.

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane, Start, View};

/// Fixed, so that a row's result depends on no other row.
pub(crate) const ROUNDS: usize = 400;

/// `sizes` is a buffer of the output's shape.
pub(super) fn forward<B: Backend>(
    backend: B,
    weights: &B::Matrix,
    input: View<B::Matrix>,
    output: &mut B::Matrix,
    sizes: &mut B::Matrix,
) {
    backend.map(Split, [Input::Cells(input), Input::Cells(input)], [output.view_mut(), sizes.view_mut()]);
    for _ in 0..ROUNDS {
        backend.product(output.view_mut(), Start::Output, sizes.view(), weights.view());
        backend.map(Split, [Input::Output(0), Input::Cells(input)], [output.view_mut(), sizes.view_mut()]);
    }
    backend.product(output.view_mut(), Start::Output, sizes.view(), weights.view());
    backend.map(PositivePart, [Input::Output(0)], [output.view_mut()]);
}

struct Split;

impl Formula<2, 2> for Split {
    #[inline(always)]
    fn apply<L: Lane>([state, ridge]: [L; 2]) -> ([L; 2], [L; 0]) {
        ([ridge - (-state).max(state.constant(0.0)), state.max(-state)], [])
    }
}

struct PositivePart;

impl Formula<1, 1> for PositivePart {
    #[inline(always)]
    fn apply<L: Lane>([state]: [L; 1]) -> ([L; 1], [L; 0]) {
        ([state.max(state.constant(0.0))], [])
    }
}
