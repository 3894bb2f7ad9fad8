//! An encoder on the GPU, which takes a tile of rows at a time.

use tangentia_compute::{Backend, Buffer, Cuda, CudaMatrix, Matrix, SparseMatrix, Start};

use super::{Batch, Encoder, Layer, Pass, Patches};
use crate::prepare::Prepared;

/// The cells of the patches that are sent at once.
const PATCH_CELLS: usize = 1 << 22;

pub(super) struct OnGpu {
    gpu: Cuda,
    layers: Vec<Layer<CudaMatrix>>,
    patches: Option<Patches>,
    pass: Option<Pass<Cuda>>,
}

impl OnGpu {
    pub fn new(gpu: Cuda, Encoder { patches, layers }: Encoder) -> Self {
        Self { gpu, layers: Layer::upload_all(gpu, layers), patches, pass: None }
    }

    pub fn encode(&mut self, tile: &Prepared) -> Matrix {
        let gpu = self.gpu;
        match (self.patches, tile) {
            (Some(patches), _) => self.pool(patches, tile),
            (None, Prepared::Sparse(rows)) => gpu.download(self.forward(Batch::Sparse(rows))),
            (None, Prepared::Dense(rows)) => gpu.download(self.forward(Batch::Dense(gpu.place(rows).view()))),
        }
    }

    fn forward(&mut self, rows: Batch<CudaMatrix>) -> &CudaMatrix {
        Pass::reuse(&mut self.pass, self.gpu, &self.layers, rows.shape().0).forward(&self.layers, rows)
    }

    /// The host cuts the patches, and only the pooled responses come back.
    fn pool(&mut self, patches: Patches, images: &Prepared) -> Matrix {
        let (gpu, (down, across), regions) = (self.gpu, patches.positions(), patches.pool.pow(2));
        let (mut scanned, mut codes) = (Vec::new(), Vec::new());
        let at_once = (PATCH_CELLS / (down * across * patches.width())).max(1);
        for first in (0..images.rows()).step_by(at_once) {
            let count = at_once.min(images.rows() - first);
            let (mut cut, mut shares) =
                (Matrix::zeros(count * down * across, patches.width()), SparseMatrix::new(count * regions));
            for (index, patch) in cut.iter_rows_mut().enumerate() {
                let (image, y, x) = (index / (down * across), index / across % down, index % across);
                if (y, x) == (0, 0) {
                    patches.scan(images, first + image, &mut scanned);
                }
                patches.cut(&scanned, y, x, patch);
                let (region, share) = patches.region(y, x);
                shares.push(image * regions + region, share);
                shares.end_row();
            }
            let responses = self.forward(Batch::Dense(gpu.upload(cut).view()));
            let mut pooled = gpu.zeros(count * regions, responses.columns());
            gpu.sparse_product(pooled.view_mut(), Start::Zero, &shares.transposed(), responses.view());
            codes.extend(gpu.download(&pooled).cells());
        }
        let dims = codes.len() / images.rows().max(1);
        Matrix::from_fn(images.rows(), dims, |i, j| codes[i * dims + j])
    }
}
