//! Small formulas that layers, penalties and optimisers share.

use tangentia_compute::{Formula, Lane};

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
