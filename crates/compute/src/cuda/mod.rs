//! The back end for NVIDIA GPUs. Building it needs no toolkit, and nothing is loaded until it is opened.

mod driver;
mod launch;
mod matrix;
mod nearest;
mod queue;
mod source;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use driver::Outcome;
use launch::{Operand, Work, narrow};
pub use matrix::CudaMatrix;
use matrix::{read, written};
use queue::{Queue, Shared};

use crate::backend::{formula_shape, product_depth, sums_go_down};
use crate::{Backend, Buffer, Formula, Input, Matrix, Random, SparseMatrix, Start, View, ViewMut, Windows};

const THREADS: usize = 256;
/// From this many multiply-adds on, cuBLAS should be faster than our kernel.
const LARGE_PRODUCT: usize = 1 << 24;

/// Rows, columns, and two numbers of a kernel's own.
type Sizes = [usize; 4];

/// The arithmetic of large products.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Precision {
    /// As on the CPU.
    #[default]
    F32,
    /// Factors are rounded to 10 bits of mantissa, for the tensor cores.
    Tf32,
}

/// The first GPU. An operation cannot fail: ask [`fault`](Self::fault) before trusting what was downloaded.
#[derive(Clone, Copy)]
pub struct Cuda {
    shared: &'static Shared,
    earlier_faults: usize,
    blas: Option<Precision>,
}

impl Cuda {
    /// Fails with what is missing, and what to do about it.
    pub fn open() -> Result<Self, String> {
        Shared::get().map(|shared| Self { shared, earlier_faults: shared.faults(), blas: None })
    }

    /// Leaves large products to cuBLAS. A seed still repeats, but a row's bits then depend on the shapes.
    pub fn with_blas(self, precision: Precision) -> Self {
        Self { blas: Some(precision), ..self }
    }

    /// The card's.
    pub fn name(self) -> &'static str {
        &self.shared.name
    }

    /// What went wrong on the card since it was opened, if anything did.
    pub fn fault(self) -> Option<String> {
        self.shared.fault_since(self.earlier_faults)
    }

    /// Queues a kernel of kernels.cu. Without a count of `blocks`, it has a thread for each cell.
    fn run<const N: usize>(
        self,
        kernel: &'static str,
        blocks: Option<usize>,
        sizes: Sizes,
        operands: impl FnOnce(&mut Queue) -> Outcome<[Operand; N]>,
    ) {
        self.shared.with(|queue| {
            let (index, operands) = (queue.kernel(kernel, str::to_owned), operands(queue)?);
            let work = blocks.map_or(cell_kernel(index, sizes), |blocks| Work::Kernel {
                index,
                blocks: narrow(blocks),
                threads: THREADS as u32,
            });
            queue.push(work, &operands, sizes);
            Ok(())
        });
    }

    fn sums(self, output: &mut CudaMatrix, cells: View<CudaMatrix>, squares: bool) {
        let ((rows, columns), step) =
            (cells.shape(), if sums_go_down(output, cells) { output.stride() } else { 1 });
        let operands = [written(output.view_mut()).stepping(0, None, narrow(step)), read(cells)];
        self.run("column_sums", Some(columns.div_ceil(32)), [rows, columns, squares.into(), 0], |_| {
            Ok(operands)
        });
    }

    /// [`Backend::unfold`] or, `back`wards, [`Backend::fold`].
    fn rearrange(self, output: ViewMut<CudaMatrix>, source: View<CudaMatrix>, windows: Windows, back: bool) {
        type Lists = HashMap<(Windows, bool), Arc<[CudaMatrix; 2]>>;
        static LISTS: LazyLock<Mutex<Lists>> = LazyLock::new(Mutex::default);
        let mut known = LISTS.lock().unwrap_or_else(PoisonError::into_inner);
        let lists = known.remove(&(windows, back)).unwrap_or_else(|| {
            let (offsets, cells) = words(&windows.sources(back, source.matrix.stride()));
            Arc::new([offsets, cells].map(|words| CudaMatrix::of_words(self.shared, words)))
        });
        let ((rows, columns), [own, others]) =
            (output.shape(), if back { [1, windows.count()] } else { [windows.count(), 1] });
        let operands = [written(output), read(source), read(lists[0].view()), read(lists[1].view())];
        self.run("rearrange", None, [rows, columns, own, others], |_| Ok(operands));
        if self.fault().is_none() {
            known.insert((windows, back), lists);
        }
    }
}

fn cell_kernel(index: usize, [rows, columns, ..]: Sizes) -> Work {
    Work::Kernel {
        index,
        blocks: narrow((rows * columns).div_ceil(THREADS).min(1 << 16)),
        threads: THREADS as u32,
    }
}

fn scalar(queue: &mut Queue, value: f64) -> Outcome<Operand> {
    queue.stage(&[(value as f32).to_bits()], 1)
}

/// The offsets of the rows, and the columns of their entries.
fn words(matrix: &SparseMatrix) -> (Vec<u32>, Vec<u32>) {
    let (offsets, columns, _) = matrix.parts();
    (offsets.iter().map(|&offset| narrow(offset)).collect(), columns.to_vec())
}

fn sparse(queue: &mut Queue, matrix: &SparseMatrix) -> Outcome<[Operand; 3]> {
    let ((offsets, columns), room) = (words(matrix), matrix.entries().next_power_of_two());
    Ok([
        queue.stage(&offsets, offsets.len())?,
        queue.stage(&columns, room)?,
        queue.stage(bytemuck::cast_slice(matrix.parts().2), room)?,
    ])
}

fn starting(queue: &mut Queue, start: &Start<CudaMatrix>, output: Operand) -> Outcome<Operand> {
    match start {
        Start::Zero => scalar(queue, 0.0),
        Start::Output => Ok(output),
        Start::Row(row) => Ok(read(row.view()).stepping(0, Some(0), 1)),
    }
}

impl Backend for Cuda {
    type Matrix = CudaMatrix;
    const QUEUES: bool = true;

    fn zeros(self, rows: usize, columns: usize) -> CudaMatrix {
        CudaMatrix::new(self.shared, [rows, columns], None, false)
    }

    fn upload(self, matrix: Matrix) -> CudaMatrix {
        CudaMatrix::new(
            self.shared,
            [matrix.rows(), matrix.columns()],
            Some(bytemuck::cast_slice(matrix.padded())),
            false,
        )
    }

    /// Rows that would take over half of the card's free memory stay in the host's, and stream as they are read.
    fn place(self, matrix: &Matrix) -> Cow<'_, CudaMatrix> {
        let free =
            self.shared.with(|queue| queue.submit().and_then(|()| queue.driver.free_bytes())).unwrap_or(0);
        let (shape, words) = ([matrix.rows(), matrix.columns()], bytemuck::cast_slice(matrix.padded()));
        Cow::Owned(CudaMatrix::new(self.shared, shape, Some(words), size_of_val(words) > free / 2))
    }

    fn download(self, matrix: &CudaMatrix) -> Matrix {
        matrix.download()
    }

    fn submit(self) {
        self.shared.with(Queue::submit);
    }

    fn product(
        self,
        output: ViewMut<CudaMatrix>,
        start: Start<CudaMatrix>,
        left: View<CudaMatrix>,
        right: View<CudaMatrix>,
    ) {
        let (depth, (rows, columns)) = (product_depth(&output, &start, left.shape(), right), output.shape());
        let (output, sizes) = (written(output), [rows, columns, depth, 0]);
        let Some(precision) = self.blas.filter(|_| rows * columns * depth >= LARGE_PRODUCT) else {
            let operands =
                |queue: &mut Queue| Ok([output, starting(queue, &start, output)?, read(left), read(right)]);
            return self.run("product", Some(rows.div_ceil(32) * columns.div_ceil(32)), sizes, operands);
        };
        if let Start::Row(_) = start {
            self.run("copy", None, sizes, |queue| Ok([output, starting(queue, &start, output)?]));
        }
        self.shared.with(|queue| {
            queue.push(
                Work::Blas { precision, keeps: !matches!(start, Start::Zero) },
                &[output, read(left), read(right)],
                sizes,
            );
            Ok(())
        });
    }

    fn sparse_product(
        self,
        output: ViewMut<CudaMatrix>,
        start: Start<CudaMatrix>,
        left: &SparseMatrix,
        right: View<CudaMatrix>,
    ) {
        product_depth(&output, &start, left.shape(), right);
        let ((rows, columns), output) = (output.shape(), written(output));
        self.run("sparse_product", None, [rows, columns, 0, 0], |queue| {
            let [offsets, places, values] = sparse(queue, left)?;
            Ok([output, starting(queue, &start, output)?, offsets, places, values, read(right)])
        });
    }

    fn reduce<F: Formula<IN, OUT, REDUCED>, const IN: usize, const OUT: usize, const REDUCED: usize>(
        self,
        _: F,
        inputs: [Input<CudaMatrix>; IN],
        outputs: [ViewMut<CudaMatrix>; OUT],
        reduced: Option<ViewMut<CudaMatrix>>,
    ) {
        let (rows, columns) = formula_shape(&inputs, &outputs, reduced.as_ref(), REDUCED);
        let outputs: Vec<Operand> = outputs.into_iter().chain(reduced).map(written).collect();
        self.formula(
            (std::any::type_name::<F>(), source::kernel::<F, IN, OUT, REDUCED>),
            &inputs,
            &outputs,
            [rows, columns],
            REDUCED > 0,
        );
    }

    fn column_sums(self, output: &mut CudaMatrix, cells: View<CudaMatrix>) {
        self.sums(output, cells, false);
    }

    fn column_squares(self, output: &mut CudaMatrix, cells: &CudaMatrix) {
        self.sums(output, cells.view(), true);
    }

    fn write(self, output: &mut CudaMatrix, cells: &Matrix) {
        assert_eq!(output.view().shape(), cells.view().shape(), "the cells do not match");
        let (words, output) = (bytemuck::cast_slice(cells.padded()), written(output.view_mut()));
        self.run("copy", None, [cells.rows(), cells.columns(), 0, 0], |queue| {
            Ok([output, queue.stage(words, words.len())?.stepping(0, Some(output.grid.down), 1)])
        });
    }

    fn scatter(self, output: &mut CudaMatrix, source: &SparseMatrix) {
        let (rows, columns) = output.view().shape();
        assert!(rows <= source.rows() && columns == source.shape().1, "the rows do not match");
        self.run("scatter", Some(rows), [rows, columns, 0, 0], |queue| {
            let [offsets, places, values] = sparse(queue, source)?;
            Ok([written(output.view_mut()), offsets, places, values])
        });
    }

    fn gather(self, output: ViewMut<CudaMatrix>, source: &CudaMatrix, rows: &[u32]) {
        let is_within = rows.iter().all(|&row| (row as usize) < source.rows());
        assert!(is_within && output.shape() == (rows.len(), source.columns()), "the rows do not match");
        let operands =
            |queue: &mut Queue| Ok([written(output), read(source.view()), queue.stage(rows, rows.len())?]);
        self.run("gather", None, [rows.len(), source.columns(), 0, 0], operands);
    }

    fn unfold(self, output: &mut CudaMatrix, images: View<CudaMatrix>, windows: Windows) {
        windows.check(output, images.shape());
        self.rearrange(output.view_mut(), images, windows, false);
    }

    fn fold(self, images: ViewMut<CudaMatrix>, cells: &CudaMatrix, windows: Windows) {
        windows.check(cells, images.shape());
        self.rearrange(images, cells.view(), windows, true);
    }

    fn fill_uniform(self, output: &mut CudaMatrix, random: Random) {
        let (key, sizes) = (random.key(), [output.rows(), output.columns(), 0, 0]);
        let words = [key as u32, (key >> 32) as u32];
        self.run("fill_uniform", None, sizes, |queue| {
            Ok([written(output.view_mut()), queue.stage(&words, 2)?])
        });
    }
}

impl Cuda {
    /// The part of [`Backend::reduce`] that is the same for every formula.
    fn formula(
        self,
        (key, source): (&'static str, fn(&str) -> String),
        inputs: &[Input<CudaMatrix>],
        outputs: &[Operand],
        [rows, columns]: [usize; 2],
        reduces: bool,
    ) {
        self.shared.with(|queue| {
            let operand = |input: &Input<CudaMatrix>| match *input {
                Input::Cells(view) => Ok(read(view)),
                Input::PerColumn(row) => Ok(read(row.view()).stepping(0, Some(0), 1)),
                Input::PerRow(view, column) => Ok(read(view).stepping(column, None, 0)),
                Input::Scalar(value) => scalar(queue, value),
                Input::Output(index) => Ok(outputs[index]),
            };
            let operands = inputs
                .iter()
                .map(operand)
                .chain(outputs.iter().copied().map(Ok))
                .collect::<Outcome<Vec<_>>>()?;
            let (index, sizes) = (queue.kernel(key, source), [rows, columns, 0, 0]);
            let by_rows = Work::Kernel {
                index,
                blocks: narrow(rows),
                threads: narrow(columns.next_power_of_two().clamp(32, THREADS)),
            };
            queue.push(if reduces { by_rows } else { cell_kernel(index, sizes) }, &operands, sizes);
            Ok(())
        });
    }
}
