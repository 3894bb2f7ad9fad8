//! The tuned back end: `f32`, with the instruction set chosen at run time.
#![allow(unsafe_code, reason = "the inner loops read through pointers whose bounds are checked once")]

mod elementwise;
mod product;
mod rowwise;
mod shortlist;
mod vector;

use std::borrow::Cow;
use std::ops::Range;

use fearless_simd::Level;
use rayon::prelude::*;

use crate::backend::{gather_rows, scatter_rows, write_cells};
use crate::windows::{Windows, fold_rows, unfold_rows};
use crate::{Backend, Buffer, Formula, Input, Matrix, Random, SparseMatrix, Start, View, ViewMut};
pub use shortlist::Shortlist;
pub(crate) use shortlist::unpack;

/// The processor's cores.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    level: Level,
    threaded: bool,
}

impl Default for Cpu {
    /// The best instructions that this processor has, on the calling thread.
    fn default() -> Self {
        Self { level: Level::new(), threaded: false }
    }
}

/// Multiply-adds, or work of like cost, that are worth handing to another thread.
const WORK_PER_TASK: usize = 1 << 19;

impl Cpu {
    /// Only the instructions that every processor of this architecture has.
    pub fn baseline() -> Self {
        Self { level: Level::baseline(), threaded: false }
    }

    /// Spreads large operations over the current rayon pool. No result changes.
    pub fn threaded(self) -> Self {
        Self { threaded: true, ..self }
    }

    /// `left · right`, in a new matrix.
    pub fn multiply(self, left: View<Matrix>, right: View<Matrix>) -> Matrix {
        let mut output = Matrix::zeros(left.shape().0, right.shape().1);
        self.product(output.view_mut(), Start::Zero, left, right);
        output
    }

    /// Runs `job` on parts of `0..length` that start at multiples of `unit`.
    fn split(self, length: usize, unit: usize, work: usize, job: impl Fn(Range<usize>) + Sync) {
        let tasks = if self.threaded { rayon::current_num_threads().min(work / WORK_PER_TASK) } else { 1 };
        if tasks <= 1 {
            return job(0..length);
        }
        let part = length.div_ceil(tasks).next_multiple_of(unit);
        (0..length.div_ceil(part))
            .into_par_iter()
            .for_each(|task| job(task * part..length.min((task + 1) * part)));
    }
}

/// Asks for large memory pages, which a large matrix fills and reads at random much faster. It is only a hint.
pub fn prefer_huge_pages<T>(memory: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let (start, size) = (memory.as_mut_ptr().cast::<u8>(), size_of_val(memory));
    let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
    if size >= skipped + HUGE_PAGE {
        // SAFETY: the range lies within `memory`, and this advice changes no content.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::madvise(
                start.add(skipped).cast(),
                (size - skipped) / HUGE_PAGE * HUGE_PAGE,
                libc::MADV_HUGEPAGE,
            )
        };
    }
}

/// The address of a matrix's cell (0, 0), and the steps to the next row and the next column.
#[derive(Clone, Copy)]
struct Grid {
    origin: *mut f32,
    down: usize,
    across: usize,
}

// SAFETY: a grid lives within one operation, whose tasks write to disjoint cells.
unsafe impl Sync for Grid {}

impl Grid {
    fn of(view: View<Matrix>) -> Self {
        let stride = view.matrix.stride();
        let origin = view.matrix.padded()[view.first * stride..].as_ptr().cast_mut();
        if view.transposed {
            Self { origin, down: 1, across: stride }
        } else {
            Self { origin, down: stride, across: 1 }
        }
    }

    fn of_mut(view: &mut ViewMut<Matrix>) -> Self {
        let stride = view.matrix.stride();
        Self { origin: view.matrix.padded_mut()[view.first * stride..].as_mut_ptr(), down: stride, across: 1 }
    }

    /// Where a product into this grid starts from.
    fn start(self, start: Start<Matrix>) -> Option<Self> {
        match start {
            Start::Zero => None,
            Start::Output => Some(self),
            Start::Row(row) => Some(Self::repeated_row(row)),
        }
    }

    fn repeated_row(row: &Matrix) -> Self {
        Self { down: 0, ..Self::of(row.view()) }
    }

    #[inline(always)]
    fn at(self, row: usize, column: usize) -> *mut f32 {
        self.origin.wrapping_add(row * self.down + column * self.across)
    }

    #[inline(always)]
    fn shifted(self, row: usize, column: usize) -> Self {
        Self { origin: self.at(row, column), ..self }
    }
}

impl Backend for Cpu {
    type Matrix = Matrix;

    fn zeros(self, rows: usize, columns: usize) -> Matrix {
        Matrix::zeros(rows, columns)
    }

    fn upload(self, matrix: Matrix) -> Matrix {
        matrix
    }

    fn place(self, matrix: &Matrix) -> Cow<'_, Matrix> {
        Cow::Borrowed(matrix)
    }

    fn download(self, matrix: &Matrix) -> Matrix {
        matrix.clone()
    }

    fn product(self, output: ViewMut<Matrix>, start: Start<Matrix>, left: View<Matrix>, right: View<Matrix>) {
        product::run(self, output, start, left, right);
    }

    fn sparse_product(
        self,
        output: ViewMut<Matrix>,
        start: Start<Matrix>,
        left: &SparseMatrix,
        right: View<Matrix>,
    ) {
        rowwise::sparse_product(self, output, start, left, right);
    }

    fn reduce<F: Formula<IN, OUT, REDUCED>, const IN: usize, const OUT: usize, const REDUCED: usize>(
        self,
        _: F,
        inputs: [Input<Matrix>; IN],
        outputs: [ViewMut<Matrix>; OUT],
        reduced: Option<ViewMut<Matrix>>,
    ) {
        elementwise::run::<F, IN, OUT, REDUCED>(self, inputs, outputs, reduced);
    }

    fn column_sums(self, output: &mut Matrix, cells: View<Matrix>) {
        rowwise::column_sums(self, output, cells);
    }

    fn column_squares(self, output: &mut Matrix, cells: &Matrix) {
        rowwise::column_squares(self, output, cells);
    }

    fn write(self, output: &mut Matrix, cells: &Matrix) {
        write_cells(output, cells);
    }

    fn scatter(self, output: &mut Matrix, source: &SparseMatrix) {
        scatter_rows(output, source);
    }

    fn gather(self, output: ViewMut<Matrix>, source: &Matrix, rows: &[u32]) {
        gather_rows(output, source, rows);
    }

    fn unfold(self, output: &mut Matrix, images: View<Matrix>, windows: Windows) {
        unfold_rows(output, images, windows);
    }

    fn fold(self, images: ViewMut<Matrix>, cells: &Matrix, windows: Windows) {
        fold_rows(images, cells, windows);
    }

    fn fill_uniform(self, output: &mut Matrix, random: Random) {
        rowwise::fill_uniform(self, output, random);
    }
}
