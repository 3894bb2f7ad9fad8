//! A few leading directions of a large Jacobian, by Lanczos' method on JᵀJ. The Jacobian is never formed.
//!
//! The rows of a tile step together, so that each step is a pair of matrix products. Each stops by itself.

use tangentia_compute::{Buffer, Matrix};

use super::frames::{Frame, leading_eigen, roots};
use super::linear::Linear;
use super::vector::{add_scaled, dot, orthonormalise};
use crate::{Context, Result};

/// A direction is found when JᵀJ v strays from it by this share of the largest eigenvalue.
const TOLERANCE: f64 = 1e-4;
const STEPS_BETWEEN_CHECKS: usize = 6;

pub(super) fn most_steps(top: usize, inputs: usize) -> usize {
    (6 * top + 96).min(inputs)
}

pub(super) fn frames(
    linear: &mut Linear,
    (rows, inputs): (usize, usize),
    top: usize,
    context: &Context,
) -> Result<Vec<Frame>> {
    let (limit, mut current) = (most_steps(top, inputs), Matrix::zeros(rows, inputs));
    let mut searches: Vec<Search> = (0..rows).map(|_| Search::new(limit, inputs)).collect();
    for steps in 1..=limit {
        context.check()?;
        for (row, search) in current.iter_rows_mut().zip(&searches) {
            row.copy_from_slice(search.basis.row(steps - 1));
        }
        let pushed = linear.push(&current).clone();
        let is_checked = steps >= 2 * top + 4 && steps.is_multiple_of(STEPS_BETWEEN_CHECKS);
        for (search, product) in searches.iter_mut().zip(linear.pull(&pushed).iter_rows()) {
            if search.found.is_none() {
                search.step(product);
                if is_checked || steps == limit {
                    search.finish_if_found(top, steps == limit, context)?;
                }
            }
        }
        if searches.iter().all(|search| search.found.is_some()) {
            break;
        }
    }
    Ok(searches.into_iter().flat_map(|search| search.found).collect())
}

/// An orthonormal basis in which JᵀJ is tridiagonal.
struct Search {
    basis: Matrix,
    diagonal: Vec<f32>,
    beside: Vec<f32>,
    found: Option<Frame>,
}

impl Search {
    fn new(limit: usize, inputs: usize) -> Self {
        let mut search = Self {
            basis: Matrix::zeros(limit + 1, inputs),
            diagonal: Vec::new(),
            beside: Vec::new(),
            found: None,
        };
        search.extend(vec![0.0; inputs]);
        search
    }

    /// `product` is JᵀJ times the newest vector.
    fn step(&mut self, product: &[f32]) {
        let (newest, mut next) = (self.diagonal.len(), product.to_vec());
        self.diagonal.push(dot(product, self.basis.row(newest)));
        add_scaled(&mut next, -self.diagonal[newest], self.basis.row(newest));
        if newest > 0 {
            add_scaled(&mut next, -self.beside[newest - 1], self.basis.row(newest - 1));
        }
        let length = self.extend(next);
        self.beside.push(length);
    }

    fn extend(&mut self, mut next: Vec<f32>) -> f32 {
        let length = orthonormalise(&mut next, &self.basis, self.diagonal.len());
        self.basis.row_mut(self.diagonal.len()).copy_from_slice(&next);
        length
    }

    fn finish_if_found(&mut self, top: usize, is_last: bool, context: &Context) -> Result<()> {
        let steps = self.diagonal.len();
        let cell = |i: usize, j: usize| match i.abs_diff(j) {
            0 => self.diagonal[i],
            1 => self.beside[i.min(j)],
            _ => 0.0,
        };
        let (squares, vectors) = leading_eigen(&Matrix::from_fn(steps, steps, cell), top)?;
        let stray = |vector: &[f32]| f64::from(self.beside[steps - 1] * vector[steps - 1].abs());
        if is_last || vectors.iter_rows().all(|vector| stray(vector) <= TOLERANCE * squares[0]) {
            let directions = context.cpu().multiply(vectors.view(), self.basis.part(0..steps));
            self.found = Some(Frame { directions, values: roots(&squares, 1.0) });
        }
        Ok(())
    }
}
