//! The squared distances between a batch's rows and its neighbours, and the way back from them.
//!
//! A batch of points holds `count` drawn rows, then one neighbour of each. Row i and neighbour i are a
//! pair; all other neighbours serve as random rows to keep away from.

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane, Matrix, Start};

use crate::network::formulas::{AddProduct, RowDot};

pub(super) struct Pairs<B: Backend> {
    pub backend: B,
    pub count: usize,
    /// After [`measure`](Self::measure), the squared distances. A penalty replaces them with its derivatives.
    pub cells: B::Matrix,
    /// 1 at each pair, and 0 elsewhere.
    pub is_pair: B::Matrix,
    row_squares: B::Matrix,
    squared_neighbors: B::Matrix,
    ones: B::Matrix,
    neighbor_squares: B::Matrix,
    sums: B::Matrix,
    pulls: B::Matrix,
}

impl<B: Backend> Pairs<B> {
    pub fn new(backend: B, count: usize, dims: usize) -> Self {
        Self {
            backend,
            count,
            cells: backend.zeros(count, count),
            is_pair: backend.upload(Matrix::from_fn(count, count, |i, j| f32::from(i == j))),
            row_squares: backend.zeros(count, 1),
            squared_neighbors: backend.zeros(count, dims),
            ones: backend.upload(Matrix::from_fn(1, dims, |_, _| 1.0)),
            neighbor_squares: backend.zeros(1, count),
            sums: backend.zeros(count, 1),
            pulls: backend.zeros(count, dims),
        }
    }

    pub fn measure(&mut self, points: &B::Matrix) {
        let (backend, rows, neighbors) =
            (self.backend, points.part(0..self.count), points.part(self.count..2 * self.count));
        backend.reduce(
            RowDot,
            [Input::Cells(rows), Input::Cells(rows)],
            [],
            Some(self.row_squares.view_mut()),
        );
        backend.map(MinusHalfSquare, [Input::Cells(neighbors)], [self.squared_neighbors.view_mut()]);
        backend.product(
            self.neighbor_squares.view_mut(),
            Start::Zero,
            self.ones.view(),
            self.squared_neighbors.t(),
        );
        backend.product(self.cells.view_mut(), Start::Row(&self.neighbor_squares), rows, neighbors.t());
        backend.map(
            Distance,
            [Input::Output(0), Input::PerRow(self.row_squares.view(), 0)],
            [self.cells.view_mut()],
        );
    }

    /// Adds to `gradient`, given the derivatives by the squared distances in `cells`.
    pub fn backward(&mut self, points: &B::Matrix, gradient: &mut B::Matrix) {
        let (backend, rows, neighbors) = (self.backend, 0..self.count, self.count..2 * self.count);
        for (own, others, slopes) in
            [(&rows, &neighbors, self.cells.view()), (&neighbors, &rows, self.cells.t())]
        {
            if own.start == 0 {
                backend.reduce(
                    RowDot,
                    [Input::Cells(slopes), Input::Scalar(1.0)],
                    [],
                    Some(self.sums.view_mut()),
                );
            } else {
                backend.column_sums(&mut self.sums, self.cells.view());
            }
            backend.product(self.pulls.view_mut(), Start::Zero, slopes, points.part(others.clone()));
            let inputs = [
                Input::Output(0),
                Input::Cells(points.part(own.clone())),
                Input::PerRow(self.sums.view(), 0),
            ];
            backend.map(Pull, inputs, [self.pulls.view_mut()]);
            let inputs = [Input::Output(0), Input::Cells(self.pulls.view()), Input::Scalar(2.0)];
            backend.map(AddProduct, inputs, [gradient.part_mut(own.clone())]);
        }
    }
}

struct MinusHalfSquare;

impl Formula<1, 1> for MinusHalfSquare {
    #[inline(always)]
    fn apply<L: Lane>([value]: [L; 1]) -> ([L; 1], [L; 0]) {
        ([value * value * -0.5], [])
    }
}

struct Distance;

impl Formula<2, 1> for Distance {
    #[inline(always)]
    fn apply<L: Lane>([closeness, row_square]: [L; 2]) -> ([L; 1], [L; 0]) {
        ([closeness.mul_add(closeness.constant(-2.0), row_square).max(closeness.constant(0.0))], [])
    }
}

/// The sum over the others of slope (own - other).
struct Pull;

impl Formula<3, 1> for Pull {
    #[inline(always)]
    fn apply<L: Lane>([towards_others, own, slope_sum]: [L; 3]) -> ([L; 1], [L; 0]) {
        ([own * slope_sum - towards_others], [])
    }
}
