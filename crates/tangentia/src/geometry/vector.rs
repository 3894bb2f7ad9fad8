//! Arithmetic on single rows.

use tangentia_compute::{Matrix, Random};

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

/// How far the values reach below zero and above it. Plain comparisons vectorise, where `max` does not.
fn reaches(values: &[f32]) -> [f32; 2] {
    let ((strips, rest), mut lows, mut highs) = (values.as_chunks::<16>(), [0.0; 16], [0.0; 16]);
    for strip in strips {
        lows = std::array::from_fn(|lane| if lows[lane] < strip[lane] { lows[lane] } else { strip[lane] });
        highs = std::array::from_fn(|lane| if highs[lane] > strip[lane] { highs[lane] } else { strip[lane] });
    }
    let low = lows.iter().chain(rest).fold(0.0, |low, &value| if low < value { low } else { value });
    [-low, highs.iter().chain(rest).fold(0.0, |high, &value| if high > value { high } else { value })]
}

/// The largest magnitude.
pub(super) fn largest(values: &[f32]) -> f32 {
    let [below, above] = reaches(values);
    below.max(above)
}

/// The sign of the value with the largest magnitude.
pub(super) fn leading_sign(values: &[f32]) -> f32 {
    let [below, above] = reaches(values);
    if below > above { -1.0 } else { 1.0 }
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

/// A matrix of these rows, of which there is at least one.
pub(super) fn stacked<'a>(rows: impl Iterator<Item = &'a [f32]> + Clone) -> Matrix {
    let mut matrix = Matrix::zeros(rows.clone().count(), rows.clone().next().map_or(0, <[f32]>::len));
    matrix.iter_rows_mut().zip(rows).for_each(|(target, row)| target.copy_from_slice(row));
    matrix
}
