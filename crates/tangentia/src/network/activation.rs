use serde::{Deserialize, Serialize};
use tangentia_compute::{Backend, Buffer, Formula, Input, Lane};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Activation {
    Linear,
    /// z / (1 + e^-z)
    Silu,
}

impl Activation {
    /// Replaces each cell with its activation, and writes the derivative to `slope`.
    pub fn apply<B: Backend>(self, backend: B, cells: &mut B::Matrix, slope: &mut B::Matrix) {
        let (inputs, outputs) = ([Input::Output(0)], [cells.view_mut(), slope.view_mut()]);
        match self {
            Self::Linear => {}
            Self::Silu => backend.map(Silu, inputs, outputs),
        }
    }
}

/// Stops at e^-40, so that no product of it becomes subnormal, which is slow on some processors.
#[inline(always)]
pub(crate) fn sigmoid<L: Lane>(z: L) -> L {
    ((-z.max(z.constant(-40.0))).exp() + 1.0).recip()
}

struct Silu;

impl Formula<1, 2> for Silu {
    #[inline(always)]
    fn apply<L: Lane>([z]: [L; 1]) -> ([L; 2], [L; 0]) {
        let gate = sigmoid(z);
        let value = z * gate;
        ([value, value.mul_add(z.constant(1.0) - gate, gate)], [])
    }
}
