//! The matrix product.
//!
//! Each cell is one chain of multiply-adds in order of depth, so neither tiling nor threads can change
//! its bits. The left factor is never packed, which is the gain over general libraries on small shapes.
#![allow(
    clippy::needless_range_loop,
    reason = "closures and adaptors may be compiled without the SIMD features"
)]

use std::mem::MaybeUninit;
use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use super::vector::{MAX_LANES, Vector};
use super::{Cpu, Grid};
use crate::backend::product_depth;
use crate::{Lane, Matrix, Start, View, ViewMut};

/// A tile of 6 rows by 2 vectors fills 12 of AVX2's 16 registers, and one by 4 fills 24 of AVX-512's 32.
const TILE_ROWS: usize = 6;
/// A panel of the right factor, a tile wide and this deep at most, stays in the first-level cache.
const PANEL_DEPTH: usize = 256;
const PANEL_CELLS: usize = 8192;
/// A block of the left factor, this tall and a panel deep, stays in the second-level cache.
const BLOCK_ROWS: usize = 44 * TILE_ROWS;
/// Past this stride a panel spans so many memory pages that copying it pays.
const FAR_STRIDE: usize = 256;

#[repr(align(64))]
struct Panel([f32; PANEL_CELLS]);

#[derive(Clone, Copy)]
struct Product {
    output: Grid,
    start: Option<Grid>,
    left: Grid,
    right: Grid,
    depth: usize,
}

impl Product {
    /// The same product from the given row and column of the output onwards.
    #[inline(always)]
    fn shifted(self, row: usize, column: usize) -> Self {
        Self {
            output: self.output.shifted(row, column),
            start: self.start.map(|start| start.shifted(row, column)),
            left: self.left.shifted(row, 0),
            right: self.right.shifted(0, column),
            depth: self.depth,
        }
    }
}

pub(super) fn run(
    cpu: Cpu,
    mut output: ViewMut<Matrix>,
    start: Start<Matrix>,
    left: View<Matrix>,
    right: View<Matrix>,
) {
    let depth = product_depth(&output, &start, left.shape(), right);
    let (rows, columns) = output.shape();
    let output = Grid::of_mut(&mut output);
    let start = output.start(start);
    let product = Product { output, start, left: Grid::of(left), right: Grid::of(right), depth };
    // SAFETY: the shapes were checked, rows are padded to whole vectors, and tasks get disjoint cells.
    let part = |rows, columns| dispatch!(cpu.level, simd => unsafe { blocks(simd, product, rows, columns) });
    let work = rows * columns * depth;
    if rows > columns {
        cpu.split(rows, TILE_ROWS, work, |rows| part(rows, 0..columns));
    } else {
        cpu.split(columns, MAX_LANES, work, |columns| part(0..rows, columns));
    }
}

#[inline(always)]
unsafe fn blocks<S: Simd>(simd: S, whole: Product, rows: Range<usize>, columns: Range<usize>) {
    let lanes = Vector::<S>::LANES;
    let tile_width = if lanes == MAX_LANES { 4 * lanes } else { 2 * lanes };
    let mut panel = MaybeUninit::<Panel>::uninit();
    let panel =
        Grid { origin: unsafe { (&raw mut (*panel.as_mut_ptr()).0).cast() }, down: tile_width, across: 1 };
    let panels = whole.depth.div_ceil(PANEL_DEPTH.min(PANEL_CELLS / tile_width)).max(1);
    let panel_depth = whole.depth.div_ceil(panels).next_multiple_of(lanes).max(1);
    for first_row in rows.clone().step_by(BLOCK_ROWS) {
        let height = BLOCK_ROWS.min(rows.end - first_row);
        for done in (0..whole.depth.max(1)).step_by(panel_depth) {
            let slab = Product {
                start: if done == 0 { whole.start } else { Some(whole.output) },
                left: whole.left.shifted(0, done),
                right: whole.right.shifted(done, 0),
                depth: panel_depth.min(whole.depth - done),
                ..whole
            };
            for first_column in columns.clone().step_by(tile_width) {
                let width = tile_width.min(columns.end - first_column);
                let mut strip = slab.shifted(first_row, first_column);
                unsafe {
                    if strip.right.across != 1 {
                        pack_transposed(simd, panel, strip.right, strip.depth, width);
                        strip.right = panel;
                    } else if strip.right.down > FAR_STRIDE && height > 2 * TILE_ROWS {
                        pack(simd, panel, strip.right, strip.depth, width);
                        strip.right = panel;
                    }
                    match width.div_ceil(lanes) {
                        4 if lanes == MAX_LANES => all_tiles::<S, TILE_ROWS, 4>(simd, strip, height),
                        3 if lanes == MAX_LANES => all_tiles::<S, TILE_ROWS, 3>(simd, strip, height),
                        2 => all_tiles::<S, TILE_ROWS, 2>(simd, strip, height),
                        _ => all_tiles::<S, 8, 1>(simd, strip, height),
                    }
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn pack<S: Simd>(simd: S, panel: Grid, source: Grid, depth: usize, width: usize) {
    let lanes = Vector::<S>::LANES;
    for k in 0..depth {
        for j in 0..4 {
            if j * lanes < width {
                unsafe { Vector::load(simd, source.at(k, 0).add(j * lanes)).store(panel.at(k, j * lanes)) };
            }
        }
    }
}

/// Transposes square blocks in registers: a perfect shuffle, repeated log2(lanes) times, is a transposition.
#[inline(always)]
unsafe fn pack_transposed<S: Simd>(simd: S, panel: Grid, source: Grid, depth: usize, width: usize) {
    let lanes = Vector::<S>::LANES;
    for column in (0..width).step_by(lanes) {
        for k in (0..depth).step_by(lanes) {
            let mut block = [Vector::splat(simd, 0.0); MAX_LANES];
            for i in 0..lanes {
                block[i] = unsafe { Vector::load(simd, source.at(k, (column + i).min(width - 1))) };
            }
            for _ in 0..lanes.ilog2() {
                let before = block;
                for i in 0..lanes / 2 {
                    (block[2 * i].0, block[2 * i + 1].0) = before[i].0.interleave(before[i + lanes / 2].0);
                }
            }
            for i in 0..lanes {
                unsafe { block[i].store(panel.at(k + i, column)) };
            }
        }
    }
}

#[inline(always)]
unsafe fn all_tiles<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    strip: Product,
    height: usize,
) {
    unsafe {
        let done = tiles::<S, ROWS, VECTORS>(simd, strip, 0, height);
        let done = tiles::<S, 4, VECTORS>(simd, strip, done, height);
        let done = tiles::<S, 2, VECTORS>(simd, strip, done, height);
        tiles::<S, 1, VECTORS>(simd, strip, done, height);
    }
}

/// Computes as many whole tiles as fit in the rows `row..height`, and returns the first row left over.
#[inline(always)]
unsafe fn tiles<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    strip: Product,
    mut row: usize,
    height: usize,
) -> usize {
    let lanes = Vector::<S>::LANES;
    let zero = Vector::splat(simd, 0.0);
    while row + ROWS <= height {
        let Product { output, start, left, right, depth } = strip.shifted(row, 0);
        let mut sums = [[zero; VECTORS]; ROWS];
        if let Some(start) = start {
            for i in 0..ROWS {
                for j in 0..VECTORS {
                    sums[i][j] = unsafe { Vector::load(simd, start.at(i, 0).add(j * lanes)) };
                }
            }
        }
        for k in 0..depth {
            let mut factors = [zero; VECTORS];
            for j in 0..VECTORS {
                factors[j] = unsafe { Vector::load(simd, right.at(k, 0).add(j * lanes)) };
            }
            for i in 0..ROWS {
                let factor = Vector::splat(simd, unsafe { *left.at(i, k) });
                for j in 0..VECTORS {
                    sums[i][j] = factor.mul_add(factors[j], sums[i][j]);
                }
            }
        }
        for i in 0..ROWS {
            for j in 0..VECTORS {
                unsafe { sums[i][j].store(output.at(i, 0).add(j * lanes)) };
            }
        }
        row += ROWS;
    }
    row
}
