//! From prepared rows to codes: through the layers at once, or patch by patch and pooled.

use tangentia_compute::{Buffer, Cpu, Matrix};

use super::on_gpu::OnGpu;
use crate::Context;

use super::{Batch, Layer, Pass, Patches};
use crate::prepare::Prepared;

#[derive(Clone, Copy)]
pub(crate) struct Encoder<'a> {
    pub patches: Option<Patches>,
    pub layers: &'a [Layer<Matrix>],
}

/// A thread's buffers.
#[derive(Default)]
pub(crate) struct Encoding {
    pass: Option<Pass<Cpu>>,
    scanned: Vec<f32>,
    patches: Matrix,
    pooled: Matrix,
    on_gpu: Option<OnGpu>,
}

impl<'a> Encoder<'a> {
    pub fn of(layers: &'a [Layer<Matrix>]) -> Self {
        Self { patches: None, layers }
    }

    pub fn dims(self) -> usize {
        self.layers.last().map_or(0, Layer::outputs) * self.patches.map_or(1, |patches| patches.pool.pow(2))
    }

    /// [`encode`](Self::encode) on the context's device. Check the context before trusting the result.
    pub fn encode_in<'b>(
        self,
        context: &Context,
        tile: &Prepared,
        buffers: &'b mut Encoding,
    ) -> &'b mut Matrix {
        let Some(gpu) = context.gpu() else { return self.encode(context.cpu(), tile, buffers) };
        buffers.pooled = buffers.on_gpu.get_or_insert_with(|| OnGpu::new(gpu.exact, self)).encode(tile);
        &mut buffers.pooled
    }

    pub fn encode<'b>(self, cpu: Cpu, tile: &Prepared, buffers: &'b mut Encoding) -> &'b mut Matrix {
        let Encoding { pass, scanned, patches: cut, pooled, .. } = buffers;
        let Some(patches) = self.patches else {
            return Pass::reuse(pass, cpu, self.layers, tile.rows()).forward(self.layers, tile.batch());
        };
        pooled.reshape(tile.rows(), self.dims());
        let (down, across) = patches.positions();
        cut.reshape(across, patches.width());
        for (row, code) in pooled.iter_rows_mut().enumerate() {
            patches.scan(tile, row, scanned);
            code.fill(0.0);
            // One line of patches at a time, so that no feature map is ever held.
            for y in 0..down {
                cut.iter_rows_mut().enumerate().for_each(|(x, patch)| patches.cut(scanned, y, x, patch));
                let responses = Pass::reuse(pass, cpu, self.layers, across)
                    .forward(self.layers, Batch::Dense(cut.view()));
                responses
                    .iter_rows()
                    .enumerate()
                    .for_each(|(x, responses)| patches.pool_into(code, y, x, responses));
            }
        }
        pooled
    }
}
