//! Small formulas that layers, penalties and optimisers share.

use tangentia_compute::{Backend, Formula, Input, Lane, Reduction, ViewMut};

/// a b
pub(crate) struct Multiply;

impl Formula<2, 1> for Multiply {
    #[inline(always)]
    fn apply<L: Lane>([a, b]: [L; 2]) -> ([L; 1], [L; 0]) {
        ([a * b], [])
    }
}

/// a + b c
pub(crate) struct AddProduct;

impl Formula<3, 1> for AddProduct {
    #[inline(always)]
    fn apply<L: Lane>([a, b, c]: [L; 3]) -> ([L; 1], [L; 0]) {
        ([b.mul_add(c, a)], [])
    }
}

/// The sum of a b along each row.
pub(crate) struct RowDot;

impl Formula<2, 0, 1> for RowDot {
    #[inline(always)]
    fn apply<L: Lane>([a, b]: [L; 2]) -> ([L; 0], [L; 1]) {
        ([], [a * b])
    }
}

/// The largest cell of each row.
pub(crate) struct Largest;

impl Formula<1, 0, 1> for Largest {
    const REDUCTION: Reduction = Reduction::Max;

    #[inline(always)]
    fn apply<L: Lane>(cell: [L; 1]) -> ([L; 0], [L; 1]) {
        ([], cell)
    }
}

/// A softmax before its division: from a logit and its row's largest, the weight and the row's sum.
pub(crate) struct Exponentiate;

impl Formula<2, 1, 1> for Exponentiate {
    #[inline(always)]
    fn apply<L: Lane>([logit, largest]: [L; 2]) -> ([L; 1], [L; 1]) {
        // Weights stop at e^-25 of the largest, so that no product of them becomes subnormal.
        let weight = (logit - largest).max(logit.constant(-25.0)).exp();
        ([weight], [weight])
    }
}

/// Sets every cell to zero.
pub(crate) fn clear<B: Backend>(backend: B, cells: ViewMut<B::Matrix>) {
    backend.map(Multiply, [Input::Scalar(0.0), Input::Scalar(0.0)], [cells]);
}

/// A standard normal number from a uniform one: the inverse of the normal distribution, by formula
/// 26.2.23 of Abramowitz and Stegun, which is within 4.5e-4.
#[inline(always)]
pub(crate) fn normal<L: Lane>(uniform: L) -> L {
    let (half, number) = (uniform.constant(0.5), |value| uniform.constant(value));
    let t = (uniform.if_below(half, uniform, number(1.0) - uniform).ln() * -2.0).sqrt();
    let above = t.mul_add(number(0.010_328), number(0.802_853)).mul_add(t, number(2.515_517));
    let below =
        t.mul_add(number(0.001_308), number(0.189_269)).mul_add(t, number(1.432_788)).mul_add(t, number(1.0));
    let size = t - above / below;
    uniform.if_below(half, -size, size)
}
