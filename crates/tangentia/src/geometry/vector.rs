//! Arithmetic on single rows.

use tangentia_compute::{Buffer, Matrix, Random};

use crate::network::formulas::normal;

/// Sixteen running sums, so that the loop vectorises.
pub(super) fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((strips, rest), (others, other_rest), mut sums) =
        (a.as_chunks::<16>(), b.as_chunks::<16>(), [0.0; 16]);
    for (a, b) in strips.iter().zip(others) {
        (0..16).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + rest.iter().zip(other_rest).map(|(a, b)| a * b).sum::<f32>()
}

pub(super) fn add_scaled(target: &mut [f32], factor: f32, values: &[f32]) {
    target.iter_mut().zip(values).for_each(|(target, value)| *target += factor * value);
}

pub(super) fn scale(values: &mut [f32], factor: f32) {
    values.iter_mut().for_each(|value| *value *= factor);
}

/// The largest magnitude. The bits of numbers that are not negative order as they do, and vectorise.
pub(super) fn largest(values: &[f32]) -> f32 {
    f32::from_bits(values.iter().map(|value| value.abs().to_bits() as i32).fold(0, i32::max) as u32)
}

/// Brings a row to unit length, unless it is zero, and returns the length that it had.
pub(super) fn normalise(values: &mut [f32]) -> f32 {
    let squares = dot(values, values);
    if (1e-30..1e30).contains(&squares) {
        scale(values, squares.sqrt().recip());
        return squares.sqrt();
    }
    let before = largest(values);
    crate::prepare::normalise(values);
    if before > 0.0 { before / largest(values) } else { 0.0 }
}

/// Takes from `values` their part along each of some orthonormal rows.
pub(super) fn reject<'a>(values: &mut [f32], basis: impl Iterator<Item = &'a [f32]>) {
    basis.for_each(|axis| add_scaled(values, -dot(values, axis), axis));
}

/// Makes `values` a unit vector at right angles to the first `count` rows of `basis`, and returns the length
/// of their part that was so. Where there is no such part, any direction serves.
pub(super) fn orthonormalise(values: &mut [f32], basis: &Matrix, count: usize) -> f32 {
    let mut length = normalise(values);
    for attempt in 0..8 {
        reject(values, basis.iter_rows().take(count));
        let kept = normalise(values);
        length *= kept;
        // Cancellation leaves rounding along the basis, which another pass removes.
        if kept > 0.5 {
            break;
        } else if kept < 1e-6 {
            fill_normal(values, Random::new(attempt).child(count));
            normalise(values);
        }
    }
    length
}

pub(super) fn fill_normal(values: &mut [f32], random: Random) {
    for (index, value) in values.iter_mut().enumerate() {
        *value = normal(f64::from(random.uniform(index))) as f32;
    }
}

/// A matrix with `rows` copies of one row.
pub(super) fn repeated(row: &[f32], rows: usize) -> Matrix {
    Matrix::from_fn(rows, row.len(), |_, j| row[j])
}

/// The rows of several matrices of this width, one after another.
pub(super) fn stacked(parts: &[Matrix], width: usize) -> Matrix {
    let mut all = Matrix::zeros(parts.iter().map(Buffer::rows).sum(), width);
    all.iter_rows_mut()
        .zip(parts.iter().flat_map(Matrix::iter_rows))
        .for_each(|(row, part)| row.copy_from_slice(part));
    all
}
