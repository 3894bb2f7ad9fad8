//! The operations that every device provides.

use std::borrow::Cow;

use crate::{Buffer, Formula, Matrix, Random, SparseMatrix, View, ViewMut, Windows};

/// What a product is added to.
#[derive(Debug)]
pub enum Start<'a, M> {
    /// Nothing.
    Zero,
    /// What the output holds already.
    Output,
    /// A matrix of one row, repeated.
    Row(&'a M),
}

/// Where a formula reads one of its inputs.
#[derive(Debug)]
pub enum Input<'a, M> {
    /// The matching cell of a matrix.
    Cells(View<'a, M>),
    /// One value for each column, from a matrix of one row.
    PerColumn(&'a M),
    /// One value for each row, from the given column of a matrix.
    PerRow(View<'a, M>, usize),
    /// The same value everywhere.
    Scalar(f64),
    /// The matching cell of the output with this index, before it is written.
    Output(usize),
}

/// A device. No operation allocates, and each adds in an order that depends on the shapes alone.
///
/// Operations panic on shapes that do not match.
pub trait Backend: Copy + Send + Sync {
    /// A matrix on the device.
    type Matrix: Buffer;

    /// Whether operations only join a queue. Threads then gain nothing, and would disturb its order.
    const QUEUES: bool = false;

    /// A matrix of zeros.
    fn zeros(self, rows: usize, columns: usize) -> Self::Matrix;

    /// Moves a matrix to the device.
    fn upload(self, matrix: Matrix) -> Self::Matrix;

    /// Makes the rows of a data set readable by the device.
    fn place(self, matrix: &Matrix) -> Cow<'_, Self::Matrix> {
        Cow::Owned(self.upload(matrix.clone()))
    }

    /// Ends a step. A device that queues its work starts it, and can replay a step that it has seen.
    fn submit(self) {}

    /// Copies a matrix from the device.
    fn download(self, matrix: &Self::Matrix) -> Matrix;

    /// The sum of one column, on the host.
    fn total(self, matrix: &Self::Matrix, column: usize) -> f64 {
        self.download(matrix).iter_rows().map(|row| f64::from(row[column])).sum()
    }

    /// `output = start + left · right`. A row's result has the same bits whatever the other rows are.
    fn product(
        self,
        output: ViewMut<Self::Matrix>,
        start: Start<Self::Matrix>,
        left: View<Self::Matrix>,
        right: View<Self::Matrix>,
    );

    /// [`product`](Self::product) with a sparse left factor, and the bits that the dense one would give.
    fn sparse_product(
        self,
        output: ViewMut<Self::Matrix>,
        start: Start<Self::Matrix>,
        left: &SparseMatrix,
        right: View<Self::Matrix>,
    );

    /// Applies a formula to every cell. Its reduced values go to the columns of `reduced`, a row each.
    fn reduce<F: Formula<IN, OUT, REDUCED>, const IN: usize, const OUT: usize, const REDUCED: usize>(
        self,
        formula: F,
        inputs: [Input<Self::Matrix>; IN],
        outputs: [ViewMut<Self::Matrix>; OUT],
        reduced: Option<ViewMut<Self::Matrix>>,
    );

    /// Applies a formula that reduces nothing to every cell.
    fn map<F: Formula<IN, OUT>, const IN: usize, const OUT: usize>(
        self,
        formula: F,
        inputs: [Input<Self::Matrix>; IN],
        outputs: [ViewMut<Self::Matrix>; OUT],
    ) {
        self.reduce(formula, inputs, outputs, None);
    }

    /// Writes the sum of each column of `cells` to `output`, which has one row or one column.
    fn column_sums(self, output: &mut Self::Matrix, cells: View<Self::Matrix>);

    /// Writes the sum of the squares in each column of `cells` to `output`, which has one row.
    fn column_squares(self, output: &mut Self::Matrix, cells: &Self::Matrix);

    /// Overwrites a matrix with one of the same shape from the host.
    fn write(self, output: &mut Self::Matrix, cells: &Matrix);

    /// Overwrites a matrix with as many leading rows of a sparse one.
    fn scatter(self, output: &mut Self::Matrix, source: &SparseMatrix);

    /// Copies the chosen rows of `source`.
    fn gather(self, output: ViewMut<Self::Matrix>, source: &Self::Matrix, rows: &[u32]);

    /// Cuts each image into its windows, which become consecutive rows of `output`.
    fn unfold(self, output: &mut Self::Matrix, images: View<Self::Matrix>, windows: Windows);

    /// The transpose of [`unfold`](Self::unfold): sets each pixel to its sum over the windows that hold it.
    fn fold(self, images: ViewMut<Self::Matrix>, cells: &Self::Matrix, windows: Windows);

    /// Sets cell (i, j) to `random.child(i).uniform(j)`.
    fn fill_uniform(self, output: &mut Self::Matrix, random: Random);
}

/// The inner size of a product, once its shapes are checked.
pub(crate) fn product_depth<M: Buffer>(
    output: &ViewMut<M>,
    start: &Start<M>,
    (rows, depth): (usize, usize),
    right: View<M>,
) -> usize {
    let (right_depth, columns) = right.shape();
    assert_eq!((output.shape(), depth), ((rows, columns), right_depth), "the factors do not match");
    if let Start::Row(row) = start {
        assert_eq!(row.view().shape(), (1, columns), "the starting row does not match");
    }
    depth
}

/// The rows and columns that a formula runs over, once its operands are checked.
pub(crate) fn formula_shape<M: Buffer>(
    inputs: &[Input<M>],
    outputs: &[ViewMut<M>],
    reduced: Option<&ViewMut<M>>,
    reduced_count: usize,
) -> (usize, usize) {
    let cells = inputs
        .iter()
        .find_map(|input| if let Input::Cells(view) = input { Some(view.shape()) } else { None });
    let (rows, columns) = outputs.first().map(ViewMut::shape).or(cells).expect("a formula needs cells");
    let fits = |input: &Input<M>| match *input {
        Input::Cells(view) => !view.transposed && view.shape() == (rows, columns),
        Input::PerColumn(row) => row.view().shape() == (1, columns),
        Input::PerRow(view, column) => !view.transposed && view.count == rows && column < view.shape().1,
        Input::Scalar(_) => true,
        Input::Output(index) => index < outputs.len(),
    };
    assert!(inputs.iter().all(fits), "an input does not match");
    assert!(outputs.iter().all(|output| output.shape() == (rows, columns)), "an output does not match");
    assert_eq!(
        reduced.map_or((rows, 0), ViewMut::shape),
        (rows, reduced_count),
        "the reduced values do not match"
    );
    (rows, columns)
}

/// Checks the operands of [`Backend::column_sums`], and says whether the sums go down a column.
pub(crate) fn sums_go_down<M: Buffer>(output: &M, cells: View<M>) -> bool {
    let columns = cells.shape().1;
    assert!(
        !cells.transposed && [(1, columns), (columns, 1)].contains(&output.view().shape()),
        "the sums do not match"
    );
    output.rows() > 1
}

/// [`Backend::write`] on the host.
pub(crate) fn write_cells<T: bytemuck::Pod + From<f32> + Send + Sync>(
    output: &mut Matrix<T>,
    cells: &Matrix,
) {
    assert_eq!(output.view().shape(), cells.view().shape(), "the cells do not match");
    for (row, cells) in output.iter_rows_mut().zip(cells.iter_rows()) {
        row.iter_mut().zip(cells).for_each(|(cell, &value)| *cell = value.into());
    }
}

/// [`Backend::scatter`] on the host.
pub(crate) fn scatter_rows<T: bytemuck::Pod + From<f32>>(output: &mut Matrix<T>, source: &SparseMatrix) {
    for (index, row) in output.iter_rows_mut().enumerate() {
        row.fill(T::zeroed());
        source.row_entries(index).for_each(|(column, value)| row[column] = value.into());
    }
}

/// [`Backend::gather`] on the host.
pub(crate) fn gather_rows<T: bytemuck::Pod>(output: ViewMut<Matrix<T>>, source: &Matrix<T>, rows: &[u32]) {
    assert_eq!(output.count, rows.len(), "the rows do not match");
    for (target, &row) in rows.iter().enumerate() {
        output.matrix.row_mut(output.first + target).copy_from_slice(source.row(row as usize));
    }
}
