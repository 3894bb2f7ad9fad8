//! Eigenvectors of many small Gram matrices at once, by one-sided Jacobi rotations.
//!
//! A general solver spends more on a 16 by 16 matrix than all the products that made it. Here each SIMD lane
//! holds another matrix. A lane that has converged rotates by exactly nothing, so none feels the others.

use tangentia_compute::{Buffer, Matrix};

use super::vector::normalise;

pub(super) const LARGEST: usize = 32;
const LANES: usize = 8;
const MOST_SWEEPS: usize = 30;
/// The squared cosine below which two rows are at right angles.
const TOLERANCE: f32 = 1e-11;

type Lanes = [f32; LANES];

/// For each matrix, its `top` leading eigenvectors as rows. They have one size, and cells of about 1 at most.
pub(super) fn leading_eigenvectors(grams: &[Matrix], top: usize) -> Vec<Matrix> {
    grams.chunks(LANES).flat_map(|grams| solve(grams, top)).collect()
}

fn solve(grams: &[Matrix], top: usize) -> Vec<Matrix> {
    let size = grams[0].rows();
    let mut cells = vec![[0.0; LANES]; size * size];
    for (lane, gram) in grams.iter().enumerate() {
        cells.iter_mut().zip(gram.cells()).for_each(|(cell, value)| cell[lane] = value);
        // A ridge moves no eigenvector, and keeps every row far from underflow.
        let ridge = 1e-5 * (0..size).map(|index| gram.row(index)[index]).fold(1.0, f32::max);
        (0..size).for_each(|index| cells[index * size + index][lane] += ridge);
    }
    // Once the rows of a symmetric matrix are rotated to right angles, each is an eigenvector times its value.
    let mut squares = vec![[0.0; LANES]; size];
    for _ in 0..MOST_SWEEPS {
        squares.iter_mut().zip(cells.chunks(size)).for_each(|(square, row)| *square = dot(row, row));
        if !sweep(&mut cells, &mut squares) {
            break;
        }
    }
    let leading = |lane: usize| {
        let mut order: Vec<usize> = (0..size).collect();
        order.sort_by(|&a, &b| squares[b][lane].total_cmp(&squares[a][lane]));
        let mut vectors = Matrix::from_fn(top, size, |i, j| cells[order[i] * size + j][lane]);
        vectors.iter_rows_mut().for_each(|vector| _ = normalise(vector));
        vectors
    };
    (0..grams.len()).map(leading).collect()
}

/// Rotates every pair of rows once, and says whether any needed it. Successive pairs share no row, so that
/// the processor can overlap them.
fn sweep(cells: &mut [Lanes], squares: &mut [Lanes]) -> bool {
    let (size, mut has_rotated) = (squares.len(), false);
    let (mut pairs, mut turns) = (Vec::new(), Vec::new());
    for round in 0..size {
        pairs.clear();
        pairs.extend(
            (0..size)
                .map(|a| (a, if a <= round { round - a } else { size + round - a }))
                .filter(|(a, b)| a < b),
        );
        turns.clear();
        turns.extend(pairs.iter().map(|&(a, b)| {
            let [of_a, of_b] = squares.get_disjoint_mut([a, b]).expect("a pair has two rows");
            turn(dot(&cells[a * size..][..size], &cells[b * size..][..size]), of_a, of_b)
        }));
        for (&(a, b), (cosine, sine)) in pairs.iter().zip(&turns).filter(|(_, turn)| turn.1 != [0.0; LANES]) {
            has_rotated = true;
            let (before, after) = cells.split_at_mut(b * size);
            for (x, y) in before[a * size..][..size].iter_mut().zip(after) {
                let (old_x, old_y) = (*x, *y);
                *x = std::array::from_fn(|lane| cosine[lane] * old_x[lane] - sine[lane] * old_y[lane]);
                *y = std::array::from_fn(|lane| sine[lane] * old_x[lane] + cosine[lane] * old_y[lane]);
            }
        }
    }
    has_rotated
}

/// The cosine and the sine that bring two rows with this product to right angles. It updates their squares.
#[inline(never)]
fn turn(product: Lanes, first: &mut Lanes, second: &mut Lanes) -> (Lanes, Lanes) {
    let (mut cosine, mut sine) = ([0.0; LANES], [0.0; LANES]);
    for lane in 0..LANES {
        let (product, gap) = (product[lane], 0.5 * (second[lane] - first[lane]));
        let tangent = product / (gap + (gap * gap + product * product).sqrt().copysign(gap));
        let is_needed = product * product > (TOLERANCE * first[lane] * second[lane]).abs();
        let tangent = if is_needed { tangent } else { 0.0 };
        cosine[lane] = (1.0 + tangent * tangent).sqrt().recip();
        sine[lane] = tangent * cosine[lane];
        first[lane] -= tangent * product;
        second[lane] += tangent * product;
    }
    (cosine, sine)
}

#[inline(never)]
fn dot(a: &[Lanes], b: &[Lanes]) -> Lanes {
    a.iter()
        .zip(b)
        .fold([0.0; LANES], |sum, (a, b)| std::array::from_fn(|lane| sum[lane] + a[lane] * b[lane]))
}

#[cfg(test)]
mod tests {
    use tangentia_compute::decompose::symmetric_eigen;
    use tangentia_compute::{Cpu, Random};

    use super::*;
    use crate::geometry::vector::dot;

    #[test]
    fn it_agrees_with_the_general_solver_at_any_size_and_rank() {
        for (size, rank) in [(1, 1), (2, 5), (7, 3), (16, 40), (LARGEST, 40)] {
            let factor = |seed| {
                Matrix::from_fn(size, rank, |i, j| Random::new(seed).child(i).signed(j) / (1 + j) as f32)
            };
            let grams: Vec<_> = (0..11)
                .map(factor)
                .map(|factor| Cpu::default().multiply(factor.view(), factor.t()))
                .collect();
            for (gram, found) in grams.iter().zip(leading_eigenvectors(&grams, size.min(3))) {
                let expected = symmetric_eigen(gram).unwrap().1.transposed();
                assert!(
                    found.iter_rows().zip(expected.iter_rows()).all(|(a, b)| dot(a, b).abs() > 0.9999),
                    "{size}"
                );
            }
        }
    }
}
