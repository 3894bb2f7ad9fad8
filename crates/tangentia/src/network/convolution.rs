//! A convolution with pooling: one dense layer on each window of an image, averaged over regions.
//! A square root of each mean then keeps strong responses from drowning faint ones.
//!
//! The output lists region after region, line by line, with a value for each filter.

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane, SparseMatrix, Start, View, ViewMut, Windows};

use super::formulas::Multiply;
use super::{Activation, Batch, Layer, dense};

/// The most regions down and across.
const GRID: usize = 10;
/// Keeps the root's argument positive: SiLU is above -0.279.
pub(crate) const ROOT_SHIFT: f64 = 0.3;
/// A region's weights fall from its centre to nothing over this many regions, so neighbours overlap.
const REACH: f32 = 1.25;

/// The number of regions that responses are pooled over.
pub(crate) fn regions(windows: Windows) -> usize {
    windows.grid().iter().map(|&side| side.min(GRID)).product()
}

/// The weight of each window in each region.
pub(crate) fn pooling(windows: Windows) -> SparseMatrix {
    let [down, across] = windows.grid().map(|side| {
        let grid = side.min(GRID);
        let weights = |region: usize| {
            let tent = |place: usize| {
                (1.0 - ((place as f32 + 0.5) * grid as f32 / side as f32 - region as f32 - 0.5).abs() / REACH)
                    .max(0.0)
            };
            let total = (0..side).map(tent).sum::<f32>().max(1e-9);
            (0..side).map(|place| tent(place) / total).collect::<Vec<_>>()
        };
        (0..grid).map(weights).collect::<Vec<_>>()
    });
    let mut matrix = SparseMatrix::new(windows.count());
    for (down, across) in down.iter().flat_map(|down| across.iter().map(move |across| (down, across))) {
        let weights = down.iter().flat_map(|a| across.iter().map(move |b| a * b));
        weights
            .enumerate()
            .filter(|&(_, weight)| weight > 0.0)
            .for_each(|(window, weight)| matrix.push(window, weight));
        matrix.end_row();
    }
    matrix
}

/// What the backward pass needs from the forward one.
pub(super) struct Trace<M> {
    windows: Windows,
    /// From windows to regions, and its transpose.
    pooling: [SparseMatrix; 2],
    /// The output's regions as windows, which turns its rows into those of `pooled` and back.
    regions: Windows,
    dense: dense::Trace<M>,
    /// These have a row for each window of each image, and the next two one for each region.
    cut: M,
    responses: M,
    pooled: M,
    slope: M,
    /// Room for sparse rows, once there have been any.
    images: Option<M>,
}

impl<M: Buffer> Trace<M> {
    pub fn new<B: Backend<Matrix = M>>(
        backend: B,
        layer: &Layer<M>,
        windows: Windows,
        images: usize,
    ) -> Self {
        let (rows, filters, pooling) =
            (images * windows.count(), layer.weights().columns(), pooling(windows));
        Self {
            windows,
            pooling: [pooling.clone(), pooling.transposed()],
            regions: Windows::new([pooling.rows(), 1, filters], 1, 1),
            dense: dense::Trace::new(backend, Activation::Silu, rows, filters),
            cut: backend.zeros(rows, windows.width()),
            responses: backend.zeros(rows, filters),
            pooled: backend.zeros(images * pooling.rows(), filters),
            slope: backend.zeros(images * pooling.rows(), filters),
            images: None,
        }
    }

    pub fn forward<B: Backend<Matrix = M>>(
        &mut self,
        backend: B,
        layer: &Layer<M>,
        input: Batch<M>,
        output: &mut M,
    ) {
        let images = match input {
            Batch::Dense(images) => images,
            Batch::Sparse(rows) => {
                let images = self.images.get_or_insert_with(|| backend.zeros(rows.rows(), layer.inputs()));
                backend.scatter(images, rows);
                images.view()
            }
        };
        backend.unfold(&mut self.cut, images, self.windows);
        self.dense.forward(backend, layer, Batch::Dense(self.cut.view()), &mut self.responses);
        for_each_image(backend, &mut self.pooled, &self.pooling[0], &self.responses);
        backend.map(Root, [Input::Output(0)], [self.pooled.view_mut(), self.slope.view_mut()]);
        backend.fold(output.view_mut(), &self.pooled, self.regions);
    }

    pub fn push<B: Backend<Matrix = M>>(
        &mut self,
        backend: B,
        layer: &Layer<M>,
        change: View<M>,
        output: &mut M,
    ) {
        backend.unfold(&mut self.cut, change, self.windows);
        self.dense.push(backend, layer, self.cut.view(), &mut self.responses);
        for_each_image(backend, &mut self.pooled, &self.pooling[0], &self.responses);
        backend.map(Multiply, [Input::Output(0), Input::Cells(self.slope.view())], [self.pooled.view_mut()]);
        backend.fold(output.view_mut(), &self.pooled, self.regions);
    }

    /// Takes `delta`, the gradient at the output, to before the activation.
    pub fn inner_gradient<B: Backend<Matrix = M>>(&mut self, backend: B, delta: &M) {
        backend.unfold(&mut self.pooled, delta.view(), self.regions);
        backend.map(Multiply, [Input::Output(0), Input::Cells(self.slope.view())], [self.pooled.view_mut()]);
        for_each_image(backend, &mut self.responses, &self.pooling[1], &self.pooled);
        self.dense.through_activation(backend, &mut self.responses);
    }

    pub fn parameter_gradient<B: Backend<Matrix = M>>(&self, backend: B, gradient: &mut Layer<M>) {
        dense::parameter_gradient(backend, self.cut.view(), &self.responses, gradient);
    }

    pub fn input_gradient<B: Backend<Matrix = M>>(
        &mut self,
        backend: B,
        layer: &Layer<M>,
        target: ViewMut<M>,
    ) {
        backend.product(self.cut.view_mut(), Start::Zero, self.responses.view(), layer.weights().t());
        backend.fold(target, &self.cut, self.windows);
    }
}

/// Sets each image's rows of `output` to `weights` times its rows of `input`.
fn for_each_image<B: Backend>(backend: B, output: &mut B::Matrix, weights: &SparseMatrix, input: &B::Matrix) {
    let (outputs, inputs) = weights.shape();
    for image in 0..input.rows() / inputs {
        let target = output.part_mut(image * outputs..(image + 1) * outputs);
        backend.sparse_product(
            target,
            Start::Zero,
            weights,
            input.part(image * inputs..(image + 1) * inputs),
        );
    }
}

struct Root;

impl Formula<1, 2> for Root {
    #[inline(always)]
    fn apply<L: Lane>([mean]: [L; 1]) -> ([L; 2], [L; 0]) {
        let root = (mean + ROOT_SHIFT).sqrt();
        ([root, mean.constant(0.5) / root], [])
    }
}
