//! Prepared rows, dense or sparse, and the arithmetic that both forms share.

use tangentia_compute::{Backend, Buffer, Cpu, Matrix, SparseMatrix, Start};

use crate::Row;
use crate::network::Batch;

#[derive(Clone, Debug)]
pub(crate) enum Prepared {
    Dense(Matrix),
    Sparse(SparseMatrix),
}

impl Default for Prepared {
    fn default() -> Self {
        Self::Dense(Matrix::default())
    }
}

impl Prepared {
    /// Room for `rows` rows.
    pub fn blank(rows: usize, width: usize, sparse: bool) -> Self {
        if sparse { Self::Sparse(SparseMatrix::new(width)) } else { Self::Dense(Matrix::zeros(rows, width)) }
    }

    /// [`blank`](Self::blank), keeping the allocation where it can.
    pub fn reset(&mut self, rows: usize, width: usize, sparse: bool) {
        match self {
            Self::Dense(matrix) if !sparse => matrix.reshape(rows, width),
            Self::Sparse(matrix) if sparse && matrix.shape().1 == width => matrix.clear(),
            _ => *self = Self::blank(rows, width, sparse),
        }
    }

    pub fn batch(&self) -> Batch<'_, Matrix> {
        match self {
            Self::Dense(matrix) => Batch::Dense(matrix.view()),
            Self::Sparse(matrix) => Batch::Sparse(matrix),
        }
    }

    /// The matrix of rows that are known to be dense.
    pub fn dense(&self) -> &Matrix {
        match self {
            Self::Dense(matrix) => matrix,
            Self::Sparse(_) => unreachable!("these rows were made dense"),
        }
    }

    pub fn rows(&self) -> usize {
        self.batch().shape().0
    }

    pub fn width(&self) -> usize {
        self.batch().shape().1
    }

    pub fn row(&self, row: usize) -> Row<'_> {
        match self {
            Self::Dense(matrix) => Row::Dense(matrix.row(row)),
            Self::Sparse(matrix) => Row::Sparse(matrix.row(row).0, matrix.row(row).1),
        }
    }

    /// The numbers that are stored for a row.
    pub fn stored(&self, row: usize) -> &[f32] {
        match self {
            Self::Dense(matrix) => matrix.row(row),
            Self::Sparse(matrix) => matrix.row(row).1,
        }
    }

    /// `output = start + self · right`.
    pub fn product(&self, cpu: Cpu, output: &mut Matrix, start: Start<Matrix>, right: &Matrix) {
        self.batch().product(cpu, output, start, right);
    }

    /// A function that gives `selfᵀ · right`. Making it may cost a transposition, so keep it.
    pub fn transposed_product(&self, cpu: Cpu) -> impl Fn(&Matrix) -> Matrix {
        let transposed = if let Self::Sparse(matrix) = self { Some(matrix.transposed()) } else { None };
        move |right| {
            let mut output = Matrix::zeros(self.width(), right.columns());
            match (self, &transposed) {
                (Self::Dense(matrix), _) => {
                    cpu.product(output.view_mut(), Start::Zero, matrix.t(), right.view())
                }
                (_, sparse) => sparse
                    .iter()
                    .for_each(|sparse| Batch::Sparse(sparse).product(cpu, &mut output, Start::Zero, right)),
            }
            output
        }
    }

    /// A copy of the chosen rows.
    pub fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Dense(matrix) => Self::Dense(matrix.select(rows.iter().copied())),
            Self::Sparse(matrix) => {
                let mut chosen = SparseMatrix::new(self.width());
                rows.iter().for_each(|&row| chosen.push_row(matrix, row));
                Self::Sparse(chosen)
            }
        }
    }

    /// Brings every row that is not zero to unit length.
    pub fn normalise_rows(&mut self) {
        match self {
            Self::Dense(matrix) => matrix.iter_rows_mut().for_each(normalise),
            Self::Sparse(matrix) => (0..matrix.rows()).for_each(|row| normalise(matrix.values_mut(row))),
        }
    }

    pub fn squared_length(&self, row: usize) -> f32 {
        self.stored(row)
            .chunks(ZEROS.len())
            .map(|cells| Cpu::default().squared_distance(cells, &ZEROS[..cells.len()]))
            .sum()
    }

    /// The squared distance between two rows, from their differences.
    pub fn squared_distance(&self, cpu: Cpu, a: usize, b: usize) -> f32 {
        let matrix = match self {
            Self::Dense(matrix) => return cpu.squared_distance(matrix.row(a), matrix.row(b)),
            Self::Sparse(matrix) => matrix,
        };
        let ((columns_a, a), (columns_b, b)) = (matrix.row(a), matrix.row(b));
        let (mut i, mut j, mut sum) = (0, 0, 0.0);
        while i < a.len() && j < b.len() {
            let (take_a, take_b) = (columns_a[i] <= columns_b[j], columns_b[j] <= columns_a[i]);
            let gap = a[i] * f32::from(take_a) - b[j] * f32::from(take_b);
            sum += gap * gap;
            (i, j) = (i + usize::from(take_a), j + usize::from(take_b));
        }
        a[i..].iter().chain(&b[j..]).fold(sum, |sum, value| sum + value * value)
    }
}

static ZEROS: [f32; 1024] = [0.0; 1024];

/// Summed in order, so that the zeros of dense storage change no bit.
pub(super) fn length(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt()
}

/// Brings a row to unit length, unless it is zero.
pub(crate) fn normalise(values: &mut [f32]) {
    let length = length(values);
    if length > 0.0 {
        let factor = 1.0 / length;
        values.iter_mut().for_each(|value| *value = (f64::from(*value) * factor) as f32);
    }
}
