//! Kernels that add up or compare whole rows.
#![allow(
    clippy::needless_range_loop,
    reason = "closures and adaptors may be compiled without the SIMD features"
)]

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use super::vector::{MAX_LANES, Vector};
use super::{Cpu, Grid};
use crate::backend::{product_depth, sums_go_down};
use crate::{Buffer, Lane, Matrix, Random, SparseMatrix, Start, View, ViewMut};

/// Independent sums that hide the latency of an addition.
const CHAINS: usize = 8;

impl Cpu {
    /// The squared Euclidean distance, from the differences themselves.
    pub fn squared_distance(self, a: &[f32], b: &[f32]) -> f32 {
        assert_eq!(a.len(), b.len());
        dispatch!(self.level, simd => squared_distance(simd, a, b))
    }
}

fn lanes<S: Simd>(_: S) -> usize {
    Vector::<S>::LANES
}

pub(super) fn sparse_product(
    cpu: Cpu,
    mut output: ViewMut<Matrix>,
    start: Start<Matrix>,
    left: &SparseMatrix,
    right: View<Matrix>,
) {
    product_depth(&output, &start, left.shape(), right);
    assert!(!right.transposed, "a sparse product reads whole rows");
    let columns = right.shape().1;
    let (output, right) = (Grid::of_mut(&mut output), Grid::of(right));
    let start = output.start(start);
    // A strip of the right factor stays in cache while all rows use it.
    let strip = CHAINS * dispatch!(cpu.level, simd => lanes(simd));
    let part = |rows: Range<usize>, columns: Range<usize>| {
        dispatch!(cpu.level, simd => for first in columns.clone().step_by(strip) {
            let (right, width) = (right.shifted(0, first), strip.min(columns.end - first));
            for row in rows.clone() {
                let start = start.map(|start| start.shifted(row, first));
                // SAFETY: the shapes were checked, a sparse matrix's columns are in range, and tasks get disjoint cells.
                unsafe { combine_rows(simd, output.at(row, first), start, left.row_entries(row), right, width) }
            }
        })
    };
    let work = 2 * left.entries() * columns;
    if columns >= 3 * strip {
        cpu.split(columns, strip, work, |columns| part(0..left.rows(), columns));
    } else {
        cpu.split(left.rows(), 1, work, |rows| part(rows, 0..columns));
    }
}

pub(super) fn column_squares(cpu: Cpu, output: &mut Matrix, cells: &Matrix) {
    assert_eq!(output.view().shape(), (1, cells.columns()), "the sums do not match");
    let sums = Grid::of_mut(&mut output.view_mut());
    cpu.split(cells.columns(), MAX_LANES, 8 * cells.rows() * cells.columns(), |columns| {
        // SAFETY: the shape was checked, and tasks get disjoint columns.
        let sums = unsafe { std::slice::from_raw_parts_mut(sums.at(0, columns.start), columns.len()) };
        sums.fill(0.0);
        dispatch!(cpu.level, _simd => for row in cells.iter_rows() {
            let row = &row[columns.clone()][..sums.len()];
            for j in 0..sums.len() {
                sums[j] += row[j] * row[j];
            }
        });
    });
}

pub(super) fn column_sums(cpu: Cpu, output: &mut Matrix, cells: View<Matrix>) {
    const STRIP: usize = CHAINS * MAX_LANES;
    let down = sums_go_down(output, cells);
    let (rows, columns) = cells.shape();
    let output = Grid::of_mut(&mut output.view_mut());
    cpu.split(columns, STRIP, 16 * rows * columns, |columns| {
        let mut sums = [0.0; STRIP];
        for first in columns.clone().step_by(STRIP) {
            let (source, width) = (Grid::of(cells).shifted(0, first), STRIP.min(columns.end - first));
            let every_row = (0..rows).map(|row| (row, 1.0));
            // SAFETY: `sums` holds whole vectors, and the rows of `cells` are padded to them.
            dispatch!(cpu.level, simd => unsafe { combine_rows(simd, sums.as_mut_ptr(), None, every_row, source, width) });
            for (j, &sum) in (first..first + width).zip(&sums) {
                // SAFETY: the shape was checked, and tasks get disjoint columns.
                unsafe { *if down { output.at(j, 0) } else { output.at(0, j) } = sum };
            }
        }
    });
}

pub(super) fn fill_uniform(cpu: Cpu, output: &mut Matrix, random: Random) {
    let ((rows, columns), output) = (output.view().shape(), Grid::of_mut(&mut output.view_mut()));
    cpu.split(rows, 1, 16 * rows * columns, |rows| {
        dispatch!(cpu.level, _simd => for i in rows {
            // SAFETY: this is a whole row of the output, and tasks get disjoint rows.
            let (row, stream) = (unsafe { std::slice::from_raw_parts_mut(output.at(i, 0), columns) }, random.child(i));
            for j in 0..columns {
                row[j] = stream.uniform(j);
            }
        });
    });
}

/// Writes `start` plus the weighted rows of `source` to the row at `target`.
#[inline(always)]
unsafe fn combine_rows<S: Simd>(
    simd: S,
    target: *mut f32,
    start: Option<Grid>,
    weights: impl Iterator<Item = (usize, f32)> + Clone,
    source: Grid,
    columns: usize,
) {
    let vectors = columns.div_ceil(Vector::<S>::LANES);
    unsafe {
        let done = combine_strips::<S, CHAINS>(simd, target, start, weights.clone(), source, 0, vectors);
        let done = combine_strips::<S, 4>(simd, target, start, weights.clone(), source, done, vectors);
        let done = combine_strips::<S, 2>(simd, target, start, weights.clone(), source, done, vectors);
        combine_strips::<S, 1>(simd, target, start, weights, source, done, vectors);
    }
}

#[inline(always)]
unsafe fn combine_strips<S: Simd, const VECTORS: usize>(
    simd: S,
    target: *mut f32,
    start: Option<Grid>,
    weights: impl Iterator<Item = (usize, f32)> + Clone,
    source: Grid,
    mut done: usize,
    vectors: usize,
) -> usize {
    let lanes = Vector::<S>::LANES;
    while done + VECTORS <= vectors {
        let mut sums = [Vector::splat(simd, 0.0); VECTORS];
        if let Some(start) = start {
            for j in 0..VECTORS {
                sums[j] = unsafe { Vector::load(simd, start.origin.add((done + j) * lanes)) };
            }
        }
        for (row, weight) in weights.clone() {
            let weight = Vector::splat(simd, weight);
            for j in 0..VECTORS {
                sums[j] = weight.mul_add(
                    unsafe { Vector::load(simd, source.at(row, 0).add((done + j) * lanes)) },
                    sums[j],
                );
            }
        }
        for j in 0..VECTORS {
            unsafe { sums[j].store(target.add((done + j) * lanes)) };
        }
        done += VECTORS;
    }
    done
}

#[inline(always)]
fn squared_distance<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let lanes = Vector::<S>::LANES;
    let mut sums = [Vector::splat(simd, 0.0); 4];
    let (mut strips_a, mut strips_b) = (a.chunks_exact(4 * lanes), b.chunks_exact(4 * lanes));
    for (a, b) in (&mut strips_a).zip(&mut strips_b) {
        for j in 0..4 {
            let gap = Vector::from_slice(simd, &a[j * lanes..]) - Vector::from_slice(simd, &b[j * lanes..]);
            sums[j] = gap.mul_add(gap, sums[j]);
        }
    }
    let (mut rest_a, mut rest_b) =
        (strips_a.remainder().chunks_exact(lanes), strips_b.remainder().chunks_exact(lanes));
    for (a, b) in (&mut rest_a).zip(&mut rest_b) {
        let gap = Vector::from_slice(simd, a) - Vector::from_slice(simd, b);
        sums[0] = gap.mul_add(gap, sums[0]);
    }
    let mut sum = (sums[0] + sums[1] + (sums[2] + sums[3])).0.reduce_sum();
    for (a, b) in rest_a.remainder().iter().zip(rest_b.remainder()) {
        sum += (a - b) * (a - b);
    }
    sum
}
