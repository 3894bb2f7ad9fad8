//! Runs a formula over the rows of matrices, a vector at a time.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use super::vector::{MAX_LANES, Vector};
use super::{Cpu, Grid};
use crate::backend::formula_shape;
use crate::{Formula, Input, Lane, Matrix, Reduction, ViewMut};

/// A formula costs about this many multiply-adds of a product for each cell.
const WORK_PER_CELL: usize = 16;

struct Operands<const IN: usize, const OUT: usize> {
    /// An input that is the same along a row has `across` 0.
    inputs: [Grid; IN],
    outputs: [Grid; OUT],
    reduced: Option<Grid>,
    columns: usize,
}

pub(super) fn run<F: Formula<IN, OUT, REDUCED>, const IN: usize, const OUT: usize, const REDUCED: usize>(
    cpu: Cpu,
    inputs: [Input<Matrix>; IN],
    mut outputs: [ViewMut<Matrix>; OUT],
    mut reduced: Option<ViewMut<Matrix>>,
) {
    let (rows, columns) = formula_shape(&inputs, &outputs, reduced.as_ref(), REDUCED);
    let outputs = outputs.each_mut().map(Grid::of_mut);
    let scalars =
        inputs.each_ref().map(|input| if let Input::Scalar(value) = input { *value as f32 } else { 0.0 });
    let inputs = std::array::from_fn(|index| match inputs[index] {
        Input::Cells(view) => Grid::of(view),
        Input::PerColumn(row) => Grid::repeated_row(row),
        Input::PerRow(view, column) => Grid { across: 0, ..Grid::of(view).shifted(0, column) },
        Input::Scalar(_) => Grid { origin: (&raw const scalars[index]).cast_mut(), down: 0, across: 0 },
        Input::Output(index) => outputs[index],
    });
    let operands = Operands { inputs, outputs, reduced: reduced.as_mut().map(Grid::of_mut), columns };
    cpu.split(rows, 1, rows * columns * WORK_PER_CELL, |rows| {
        // SAFETY: the shapes were checked, rows are padded to whole vectors, and tasks get disjoint rows.
        dispatch!(cpu.level, simd => unsafe { run_rows::<_, F, IN, OUT, REDUCED>(simd, &operands, rows) });
    });
}

#[inline(always)]
#[allow(
    clippy::needless_range_loop,
    reason = "closures and adaptors may be compiled without the SIMD features"
)]
unsafe fn run_rows<
    S: Simd,
    F: Formula<IN, OUT, REDUCED>,
    const IN: usize,
    const OUT: usize,
    const REDUCED: usize,
>(
    simd: S,
    operands: &Operands<IN, OUT>,
    rows: Range<usize>,
) {
    let lanes = Vector::<S>::LANES;
    let &Operands { inputs, outputs, reduced, columns } = operands;
    let identity = Vector::splat(simd, F::REDUCTION.identity() as f32);
    // Inputs that are the same along a row are read from here, so the inner loop treats all alike.
    let mut repeated = [[0f32; MAX_LANES]; IN];
    let masks = inputs.map(|input| if input.across == 0 { 0 } else { usize::MAX });
    for row in rows {
        let mut sources = [std::ptr::null::<f32>(); IN];
        for i in 0..IN {
            sources[i] = inputs[i].at(row, 0);
            if masks[i] == 0 {
                unsafe { Vector::splat(simd, *sources[i]).store(repeated[i].as_mut_ptr()) };
                sources[i] = repeated[i].as_ptr();
            }
        }
        let mut totals = [identity; REDUCED];
        let mut column = 0;
        while column < columns {
            let mut values = [identity; IN];
            for i in 0..IN {
                values[i] = unsafe { Vector::load(simd, sources[i].add(column & masks[i])) };
            }
            let (cells, mut parts) = F::apply(values);
            for i in 0..OUT {
                unsafe { cells[i].store(outputs[i].at(row, 0).add(column)) };
            }
            if REDUCED > 0 && column + lanes > columns {
                let live = Vector::splat(simd, (columns - column) as f32);
                for i in 0..REDUCED {
                    parts[i] = Vector::positions(simd).if_below(live, parts[i], identity);
                }
            }
            for i in 0..REDUCED {
                totals[i] = F::REDUCTION.combine(totals[i], parts[i]);
            }
            column += lanes;
        }
        if let Some(reduced) = reduced {
            for i in 0..REDUCED {
                let total = match F::REDUCTION {
                    Reduction::Sum => totals[i].0.reduce_sum(),
                    Reduction::Max => totals[i].0.reduce_max(),
                };
                unsafe { *reduced.at(row, i) = total };
            }
        }
    }
}
