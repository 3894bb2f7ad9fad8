//! A SIMD vector of the native width, as a [`Lane`].

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};
use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::prelude::*;

use crate::Lane;

/// The lanes of the widest vector, which are also the cells of a cache line.
pub(super) const MAX_LANES: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Vector<S: Simd>(pub S::f32s);

impl<S: Simd> Vector<S> {
    pub const LANES: usize = S::f32s::LEN;

    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self(S::f32s::splat(simd, value))
    }

    /// 0, 1, 2, ...
    #[inline(always)]
    pub fn positions(simd: S) -> Self {
        Self(S::f32s::from_fn(simd, |lane| lane as f32))
    }

    #[inline(always)]
    pub fn from_slice(simd: S, cells: &[f32]) -> Self {
        Self(S::f32s::from_slice(simd, &cells[..Self::LANES]))
    }

    /// # Safety
    /// `source` points to `LANES` readable cells.
    #[inline(always)]
    pub unsafe fn load(simd: S, source: *const f32) -> Self {
        Self::from_slice(simd, unsafe { std::slice::from_raw_parts(source, Self::LANES) })
    }

    /// # Safety
    /// `target` points to `LANES` writable cells that nothing else is using.
    #[inline(always)]
    pub unsafe fn store(self, target: *mut f32) {
        self.0.store_slice(unsafe { std::slice::from_raw_parts_mut(target, Self::LANES) });
    }

    /// Horner's rule, highest power first.
    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: [f64; N]) -> Self {
        let mut sum = self.constant(coefficients[0]);
        for &coefficient in &coefficients[1..] {
            sum = sum.mul_add(self, self.constant(coefficient));
        }
        sum
    }
}

macro_rules! operator {
    ($name:ident $method:ident) => {
        impl<S: Simd> $name for Vector<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }

        impl<S: Simd> $name<f64> for Vector<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.constant(other))
            }
        }
    };
}

operator!(Add add);
operator!(Sub sub);
operator!(Mul mul);
operator!(Div div);

impl<S: Simd> Neg for Vector<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

/// ln 2 cut to nine bits, so that its product with a small integer is exact.
const LN_2_HEAD: f64 = 355.0 / 512.0;
const MANTISSA_BITS: u32 = 23;
const EXPONENT_BIAS: u32 = 127;

impl<S: Simd> Lane for Vector<S> {
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        Self::splat(self.0.token(), value as f32)
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(self.0.mul_add(factor.0, term.0))
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.0.sqrt())
    }

    /// 2^n e^r with |r| <= ln 2 / 2. Within 4 units in the last place.
    #[inline(always)]
    fn exp(self) -> Self {
        let x = Self(self.0.max(self.constant(-87.0).0).min(self.constant(87.0).0));
        // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the lowest bits.
        let rounder = self.constant(f64::from((3 << (MANTISSA_BITS - 1)) + EXPONENT_BIAS));
        let shifted = x.mul_add(self.constant(LOG2_E), rounder);
        let n = shifted - rounder;
        let r = n.mul_add(self.constant(LN_2_HEAD - LN_2), n.mul_add(self.constant(-LN_2_HEAD), x));
        let power = Self(S::f32s::from_bits(shifted.0.to_bits() << MANTISSA_BITS));
        power * r.polynomial(EXP_COEFFICIENTS)
    }

    /// n ln 2 + 2 artanh((m - 1) / (m + 1)) with m within a factor √2 of 1. Within 4 units in the last place.
    #[inline(always)]
    fn ln(self) -> Self {
        let lowest = (FRAC_1_SQRT_2 as f32).to_bits();
        let moved = self.0.to_bits() + (1f32.to_bits() - lowest);
        let n = Self((moved >> MANTISSA_BITS).cast_signed().to_float()) - f64::from(EXPONENT_BIAS);
        let m = Self(S::f32s::from_bits((moved & ((1 << MANTISSA_BITS) - 1)) + lowest));
        let s = (m - 1.0) / (m + 1.0);
        n.mul_add(
            self.constant(LN_2),
            s * (s * s).polynomial([2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]),
        )
    }

    #[inline(always)]
    fn if_below(self, limit: Self, then: Self, otherwise: Self) -> Self {
        Self(self.0.simd_lt(limit.0).select(then.0, otherwise.0))
    }
}

/// A minimax fit of e^r, in relative error, on |r| <= ln 2 / 2.
const EXP_COEFFICIENTS: [f64; 6] =
    [0.0082902334, 0.0418983901, 0.1666764000, 0.4999914615, 0.9999997055, 1.0];
