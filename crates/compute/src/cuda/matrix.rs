//! A matrix that the GPU can address, laid out as the host's.

use super::launch::{Address, Grid, Operand, narrow};
use super::queue::{Queue, Shared};
use super::{Sizes, cell_kernel};
use crate::{Buffer, Matrix, View, ViewMut};

/// A matrix of the [`Cuda`](super::Cuda) back end.
pub struct CudaMatrix {
    shared: &'static Shared,
    address: Address,
    on_host: bool,
    rows: usize,
    columns: usize,
}

impl Buffer for CudaMatrix {
    fn rows(&self) -> usize {
        self.rows
    }

    fn columns(&self) -> usize {
        self.columns
    }
}

impl CudaMatrix {
    /// With these `words`, padding included, or else zeros.
    pub(super) fn new(
        shared: &'static Shared,
        [rows, columns]: [usize; 2],
        words: Option<&[u32]>,
        on_host: bool,
    ) -> Self {
        let length = rows * Matrix::<f32>::stride_for(columns);
        let address = shared.with(|queue| {
            let address = queue.allocate(length, on_host)?;
            match words {
                _ if length == 0 => {}
                Some(words) => queue.driver.send(address, &words[..length])?,
                None => queue.driver.clear(address, length)?,
            }
            Ok(address)
        });
        Self { shared, address: address.unwrap_or(0), on_host, rows, columns }
    }

    /// A list of words, for [`Grid::origin`].
    pub(super) fn of_words(shared: &'static Shared, mut words: Vec<u32>) -> Self {
        let columns = words.len();
        words.resize(Matrix::<f32>::stride_for(columns), 0);
        Self::new(shared, [1, columns], Some(&words), false)
    }

    pub(super) fn stride(&self) -> usize {
        Matrix::<f32>::stride_for(self.columns)
    }

    /// Zeros after a fault.
    pub(super) fn download(&self) -> Matrix {
        let mut copy = Matrix::zeros(self.rows, self.columns);
        if self.address != 0 && self.rows > 0 {
            let fetch = |queue: &mut Queue| {
                queue.driver.fetch(bytemuck::cast_slice_mut(copy.padded_mut()), self.address)
            };
            self.shared.with(|queue| queue.submit().map(|()| queue).and_then(fetch));
        }
        copy
    }
}

impl Clone for CudaMatrix {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.shared, [self.rows, self.columns], None, false);
        let (operands, sizes): (_, Sizes) =
            ([written(copy.view_mut()), read(self.view())], [self.rows, self.columns, 0, 0]);
        self.shared.with(|queue| {
            let work = cell_kernel(queue.kernel("copy", str::to_owned), sizes);
            queue.push(work, &operands, sizes);
            Ok(())
        });
        copy
    }
}

impl Drop for CudaMatrix {
    fn drop(&mut self) {
        if self.address != 0 {
            self.shared.with(|queue| {
                queue.release(self.address, self.on_host);
                Ok(())
            });
        }
    }
}

impl std::fmt::Debug for CudaMatrix {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "CudaMatrix({} x {})", self.rows, self.columns)
    }
}

pub(super) fn read(View { matrix, first, transposed, .. }: View<CudaMatrix>) -> Operand {
    let (origin, stride) =
        (matrix.address + (4 * first * matrix.stride()) as Address, narrow(matrix.stride()));
    let (down, across) = if transposed { (1, stride) } else { (stride, 1) };
    Operand { grid: Grid { origin, down, across }, owner: Some(matrix.address), is_written: false }
}

pub(super) fn written(ViewMut { matrix, first, count }: ViewMut<CudaMatrix>) -> Operand {
    Operand { is_written: true, ..read(matrix.part(first..first + count)) }
}

impl Operand {
    /// The same cells with other steps, from the given column on.
    pub fn stepping(self, column: usize, down: Option<u32>, across: u32) -> Self {
        let (origin, down) = (self.grid.origin + 4 * column as Address, down.unwrap_or(self.grid.down));
        Self { grid: Grid { origin, down, across }, ..self }
    }
}
