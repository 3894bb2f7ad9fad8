//! An encoder's Jacobian at a tile of rows, as products with it and with its transpose.

use tangentia_compute::{Buffer, Cpu, Matrix};

use super::patches::Windows;
use super::span::Span;
use crate::network::{Activation, Batch, Encoder, Kind, Layer, Pass, Patches};
use crate::prepare::Prepared;

pub(super) fn dense(rows: &Prepared) -> Matrix {
    match rows {
        Prepared::Dense(matrix) => matrix.clone(),
        Prepared::Sparse(matrix) => matrix.to_dense(),
    }
}

/// An encoder that takes its rows on the axes of its first layer's span.
pub(super) struct Reduced {
    pub span: Span,
    /// The numbers in a reduced row.
    pub inputs: usize,
    pub dims: usize,
    layers: Vec<Layer<Matrix>>,
    patches: Option<Patches>,
}

impl Reduced {
    pub fn new(encoder: Encoder, cpu: Cpu) -> Self {
        let (mut layers, patches) = (encoder.layers.to_vec(), encoder.patches);
        let is_dense = patches.is_none() && matches!(layers[0].kind, Kind::Dense(_));
        let span = Span::of(is_dense.then(|| layers[0].weights().transposed()), cpu);
        if let Some(axes) = span.axes() {
            layers[0].tensors[0] = cpu.multiply(axes.view(), layers[0].weights().view());
        }
        if let [first, second, ..] = &layers[..]
            && is_dense
            && first.kind == Kind::Dense(Activation::Linear)
            && matches!(second.kind, Kind::Dense(_))
        {
            layers.splice(..2, [second.after(first)]);
        }
        let inputs = patches.map_or(layers[0].inputs(), |patches| patches.image.size());
        Self { span, inputs, dims: encoder.dims(), layers, patches }
    }

    /// About how many numbers the passes hold for each row.
    pub fn cells_per_row(&self) -> usize {
        let (down, across) = self.patches.map_or((1, 1), Patches::positions);
        4 * down * across * self.layers.iter().map(|layer| layer.inputs() + layer.outputs()).sum::<usize>()
    }

    /// The multiply-adds of one row's pass.
    pub fn multiply_adds(&self) -> usize {
        let (down, across) = self.patches.map_or((1, 1), Patches::positions);
        let of_layer =
            |layer: &Layer<Matrix>| layer.weights().rows() * layer.outputs().max(layer.weights().columns());
        down * across * self.layers.iter().map(of_layer).sum::<usize>()
    }

    pub fn at(&self, tile: &Prepared) -> Linear<'_> {
        let rows = self.span.reduce(tile);
        match self.patches {
            Some(patches) => {
                let (windows, cut) = Windows::new(patches, &rows);
                Linear { windows: Some(windows), ..Linear::new(&self.layers, &cut, self.span.cpu) }
            }
            None => Linear::new(&self.layers, &rows, self.span.cpu),
        }
    }
}

/// Layers after a pass forward. Each row of a direction goes with the same row of that pass.
pub(super) struct Linear<'a> {
    layers: &'a [Layer<Matrix>],
    pass: Pass<Cpu>,
    windows: Option<Windows>,
}

impl<'a> Linear<'a> {
    pub fn new(layers: &'a [Layer<Matrix>], rows: &Matrix, cpu: Cpu) -> Self {
        let mut pass = Pass::new(cpu, layers, rows.rows());
        pass.forward(layers, Batch::Dense(rows.view()));
        Self { layers, pass, windows: None }
    }

    /// What the layers gave.
    pub fn output(&mut self) -> &Matrix {
        self.pass.output()
    }

    /// J v.
    pub fn push(&mut self, directions: &Matrix) -> &Matrix {
        let Some(windows) = &mut self.windows else { return self.pass.push(self.layers, directions.view()) };
        let responses = self.pass.push(self.layers, windows.cut(directions).view());
        windows.pool(responses)
    }

    /// Jᵀ u.
    pub fn pull(&mut self, at_code: &Matrix) -> &Matrix {
        let Some(windows) = &mut self.windows else { return self.pass.pull(self.layers, at_code.view()) };
        let at_patches = self.pass.pull(self.layers, windows.unpool(at_code).view());
        windows.uncut(at_patches)
    }

    /// The whole Jacobian at each of the `rows`, with a row for each of the `dims` outputs.
    pub fn jacobians(
        &mut self,
        rows: usize,
        dims: usize,
        context: &crate::Context,
    ) -> crate::Result<Vec<Matrix>> {
        let (mut jacobians, mut unit) = (vec![Matrix::default(); rows], Matrix::zeros(rows, dims));
        for output in 0..dims {
            context.check()?;
            unit.iter_rows_mut().for_each(|row| row[output] = 1.0);
            spread_rows(self.pull(&unit), &mut jacobians, output, dims);
            unit.iter_rows_mut().for_each(|row| row[output] = 0.0);
        }
        Ok(jacobians)
    }
}

/// Makes each of `rows` row `index` of its own matrix, which has `count` rows.
pub(super) fn spread_rows(rows: &Matrix, matrices: &mut [Matrix], index: usize, count: usize) {
    for (matrix, row) in matrices.iter_mut().zip(rows.iter_rows()) {
        matrix.reshape(count, row.len());
        matrix.row_mut(index).copy_from_slice(row);
    }
}
