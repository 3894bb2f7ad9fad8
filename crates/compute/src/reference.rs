//! The plain `f64` back end that the fast ones are tested against.

use crate::backend::{formula_shape, gather_rows, product_depth, scatter_rows, sums_go_down, write_cells};
use crate::windows::{Windows, fold_rows, unfold_rows};
use crate::{Backend, Buffer, Formula, Input, Lane, Matrix, Random, SparseMatrix, Start, View, ViewMut};

/// Straight loops in `f64`: slow, and precise enough for finite differences.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reference;

type Cells = Matrix<f64>;

fn cell(view: View<Cells>, row: usize, column: usize) -> f64 {
    let (row, column) = if view.transposed { (column, row) } else { (row, column) };
    view.matrix.row(view.first + row)[column]
}

fn cell_mut<'a>(view: &'a mut ViewMut<Cells>, row: usize, column: usize) -> &'a mut f64 {
    &mut view.matrix.row_mut(view.first + row)[column]
}

impl Backend for Reference {
    type Matrix = Cells;

    fn zeros(self, rows: usize, columns: usize) -> Cells {
        Matrix::zeros(rows, columns)
    }

    fn upload(self, matrix: Matrix) -> Cells {
        matrix.map(f64::from)
    }

    fn download(self, matrix: &Cells) -> Matrix {
        matrix.map(|value| value as f32)
    }

    fn total(self, matrix: &Cells, column: usize) -> f64 {
        matrix.iter_rows().map(|row| row[column]).sum()
    }

    fn product(self, mut output: ViewMut<Cells>, start: Start<Cells>, left: View<Cells>, right: View<Cells>) {
        let depth = product_depth(&output, &start, left.shape(), right);
        let (rows, columns) = output.shape();
        for i in 0..rows {
            for j in 0..columns {
                let target = cell_mut(&mut output, i, j);
                let first = match start {
                    Start::Zero => 0.0,
                    Start::Output => *target,
                    Start::Row(row) => row.row(0)[j],
                };
                *target = (0..depth).fold(first, |sum, k| sum + cell(left, i, k) * cell(right, k, j));
            }
        }
    }

    fn sparse_product(
        self,
        output: ViewMut<Cells>,
        start: Start<Cells>,
        left: &SparseMatrix,
        right: View<Cells>,
    ) {
        self.product(output, start, self.upload(left.to_dense()).view(), right);
    }

    fn reduce<F: Formula<IN, OUT, REDUCED>, const IN: usize, const OUT: usize, const REDUCED: usize>(
        self,
        _: F,
        inputs: [Input<Cells>; IN],
        mut outputs: [ViewMut<Cells>; OUT],
        mut reduced: Option<ViewMut<Cells>>,
    ) {
        let (rows, columns) = formula_shape(&inputs, &outputs, reduced.as_ref(), REDUCED);
        for i in 0..rows {
            let mut totals = [F::REDUCTION.identity(); REDUCED];
            for j in 0..columns {
                let (cells, parts) = F::apply(inputs.each_ref().map(|input| match *input {
                    Input::Cells(view) => cell(view, i, j),
                    Input::PerColumn(row) => row.row(0)[j],
                    Input::PerRow(view, column) => cell(view, i, column),
                    Input::Scalar(value) => value,
                    Input::Output(index) => *cell_mut(&mut outputs[index], i, j),
                }));
                outputs.iter_mut().zip(cells).for_each(|(output, value)| *cell_mut(output, i, j) = value);
                totals
                    .iter_mut()
                    .zip(parts)
                    .for_each(|(total, part)| *total = F::REDUCTION.combine(*total, part));
            }
            if let Some(reduced) = &mut reduced {
                reduced.matrix.row_mut(reduced.first + i).copy_from_slice(&totals);
            }
        }
    }

    fn column_sums(self, output: &mut Cells, cells: View<Cells>) {
        let down = sums_go_down(output, cells);
        let (rows, columns) = cells.shape();
        for j in 0..columns {
            let (row, column) = if down { (j, 0) } else { (0, j) };
            output.row_mut(row)[column] = (0..rows).map(|i| cell(cells, i, j)).sum();
        }
    }

    fn column_squares(self, output: &mut Cells, cells: &Cells) {
        self.column_sums(output, cells.map(|value| value * value).view());
    }

    fn write(self, output: &mut Cells, cells: &Matrix) {
        write_cells(output, cells);
    }

    fn scatter(self, output: &mut Cells, source: &SparseMatrix) {
        scatter_rows(output, source);
    }

    fn gather(self, output: ViewMut<Cells>, source: &Cells, rows: &[u32]) {
        gather_rows(output, source, rows);
    }

    fn unfold(self, output: &mut Cells, images: View<Cells>, windows: Windows) {
        unfold_rows(output, images, windows);
    }

    fn fold(self, images: ViewMut<Cells>, cells: &Cells, windows: Windows) {
        fold_rows(images, cells, windows);
    }

    fn fill_uniform(self, output: &mut Cells, random: Random) {
        for (i, row) in output.iter_rows_mut().enumerate() {
            row.iter_mut().enumerate().for_each(|(j, cell)| *cell = random.child(i).uniform(j).into());
        }
    }
}

impl Lane for f64 {
    fn constant(self, value: f64) -> Self {
        value
    }

    fn mul_add(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }

    fn max(self, other: Self) -> Self {
        f64::max(self, other)
    }

    fn sqrt(self) -> Self {
        f64::sqrt(self)
    }

    fn exp(self) -> Self {
        f64::exp(self)
    }

    fn ln(self) -> Self {
        f64::ln(self)
    }

    fn if_below(self, limit: Self, then: Self, otherwise: Self) -> Self {
        if self < limit { then } else { otherwise }
    }
}
