//! Element-wise formulas, and the number-like values that they are written over.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// A number-like value: an `f64` on the reference, a SIMD vector on the CPU.
///
/// It has no comparison that yields a `bool`, so a formula cannot branch, and a back end may also
/// implement it by recording the operations as source code.
pub trait Lane:
    Copy
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
{
    /// `value`, as a lane of the same kind as this one.
    fn constant(self, value: f64) -> Self;
    /// `self * factor + term`.
    fn mul_add(self, factor: Self, term: Self) -> Self;
    /// The larger of the two.
    fn max(self, other: Self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// e to this power. On the CPU the power is first limited to ±87.
    fn exp(self) -> Self;
    /// The natural logarithm of a positive, normal number.
    fn ln(self) -> Self;
    /// `then` where `self < limit`, and `otherwise` elsewhere.
    fn if_below(self, limit: Self, then: Self, otherwise: Self) -> Self;

    /// `1 / self`.
    #[inline(always)]
    fn recip(self) -> Self {
        self.constant(1.0) / self
    }
}

/// How a formula's last results are combined along each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// Their sum.
    Sum,
    /// The largest.
    Max,
}

impl Reduction {
    pub(crate) fn identity(self) -> f64 {
        match self {
            Self::Sum => 0.0,
            Self::Max => f64::NEG_INFINITY,
        }
    }

    #[inline(always)]
    pub(crate) fn combine<L: Lane>(self, a: L, b: L) -> L {
        match self {
            Self::Sum => a + b,
            Self::Max => a.max(b),
        }
    }
}

/// A function of `IN` cells that gives `OUT` cells, and `REDUCED` values to combine along the row.
///
/// A formula has no fields: what changes between calls is an input, so a kernel is built only once.
pub trait Formula<const IN: usize, const OUT: usize, const REDUCED: usize = 0> {
    /// How the reduced values are combined.
    const REDUCTION: Reduction = Reduction::Sum;

    /// Must be `#[inline(always)]`, or it is compiled without the caller's SIMD instructions.
    fn apply<L: Lane>(inputs: [L; IN]) -> ([L; OUT], [L; REDUCED]);
}
