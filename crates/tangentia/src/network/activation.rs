//! Activations, each written once with its derivatives.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};
use tangentia_compute::{Backend, Buffer, Formula, Input, Lane};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Activation {
    Linear,
    Silu,
    Sigmoid,
}

impl Activation {
    /// Replaces each cell with its activation, and writes the derivative to any `slope`.
    pub fn apply<B: Backend>(self, backend: B, cells: &mut B::Matrix, slope: Option<&mut B::Matrix>) {
        let (inputs, cells) = ([Input::Output(0)], cells.view_mut());
        match (self, slope.map(Buffer::view_mut)) {
            (Self::Linear, _) => {}
            (Self::Silu, None) => backend.map(Silu, inputs, [cells]),
            (Self::Sigmoid, None) => backend.map(Sigmoid, inputs, [cells]),
            (Self::Silu, Some(slope)) => backend.map(WithSlope::<Silu>(PhantomData), inputs, [cells, slope]),
            (Self::Sigmoid, Some(slope)) => {
                backend.map(WithSlope::<Sigmoid>(PhantomData), inputs, [cells, slope])
            }
        }
    }
}

/// An activation as a type, for formulas that are built on any of them.
pub(crate) trait Curve {
    /// The value, the first derivative and the second. What a formula does not use is never computed.
    fn at<L: Lane>(z: L) -> [L; 3];
}

/// z
pub(crate) struct Identity;

impl Curve for Identity {
    #[inline(always)]
    fn at<L: Lane>(z: L) -> [L; 3] {
        [z, z.constant(1.0), z.constant(0.0)]
    }
}

/// 1 / (1 + e^-z)
pub(crate) struct Sigmoid;

impl Curve for Sigmoid {
    #[inline(always)]
    fn at<L: Lane>(z: L) -> [L; 3] {
        // It stops at e^-30, so that no product of it becomes subnormal, which is slow on some processors.
        let value = ((-z.max(z.constant(-30.0))).exp() + 1.0).recip();
        let slope = Self::slope_from(value);
        [value, slope, slope * (z.constant(1.0) - value - value)]
    }
}

impl Sigmoid {
    #[inline(always)]
    pub fn slope_from<L: Lane>(value: L) -> L {
        value * (value.constant(1.0) - value)
    }
}

impl Formula<1, 1> for Sigmoid {
    #[inline(always)]
    fn apply<L: Lane>([z]: [L; 1]) -> ([L; 1], [L; 0]) {
        ([Self::at(z)[0]], [])
    }
}

/// z / (1 + e^-z)
pub(crate) struct Silu;

impl Curve for Silu {
    #[inline(always)]
    fn at<L: Lane>(z: L) -> [L; 3] {
        let [gate, slope, bend] = Sigmoid::at(z);
        [z * gate, z.mul_add(slope, gate), z.mul_add(bend, slope + slope)]
    }
}

impl Formula<1, 1> for Silu {
    #[inline(always)]
    fn apply<L: Lane>([z]: [L; 1]) -> ([L; 1], [L; 0]) {
        ([Self::at(z)[0]], [])
    }
}

struct WithSlope<C>(PhantomData<C>);

impl<C: Curve> Formula<1, 2> for WithSlope<C> {
    #[inline(always)]
    fn apply<L: Lane>([z]: [L; 1]) -> ([L; 2], [L; 0]) {
        let [value, slope, _] = C::at(z);
        ([value, slope], [])
    }
}
