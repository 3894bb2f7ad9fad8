//! The loss of `auto`: reconstruction and contrast on the code, and the layout of the map.

use serde::{Deserialize, Serialize};
use tangentia_compute::{Backend, Buffer, Formula, Input, Lane, Matrix, Random, SparseMatrix, Start};

use crate::network::formulas::{AddProduct, clear};
use crate::network::{Batch, Kind, Layer, Pass, Silu};
use crate::penalty::{Contrast, Fit, Layout, Pin, Pinned, Reconstruction, Smoothness, SmoothnessWeights};
use crate::train::{Objective, Turn};

/// A heavier tail separates groups more, and keeps less of the order within them.
const KERNEL_TAIL: f64 = 3.0;

/// The layers are the encoder's, then the decoder's, then the map's. Without `code`, `rows` are codes already.
pub(super) struct Auto<'a, B: Backend> {
    pub backend: B,
    pub rows: &'a B::Matrix,
    /// The rows that may be drawn. The others enter only as neighbours.
    pub pool: &'a [u32],
    pub graph: &'a SparseMatrix,
    pub pairs: usize,
    pub code: Option<&'a CodeTerms<'a, B::Matrix>>,
    pub map: Option<MapTerms>,
    pub pins: Option<&'a Pins<B::Matrix>>,
}

/// What the encoder is given.
pub(super) struct Inputs<'a, M> {
    /// A row for each of the objective's, and then the same again for each warped copy.
    pub rows: &'a M,
    /// The reach of the uniform noise that is added.
    pub noise: f64,
    /// The share of the neighbours that are drawn from among their copies.
    pub warped: f64,
}

impl<'a, M> Inputs<'a, M> {
    pub fn unwarped(rows: &'a M, noise: f64) -> Self {
        Self { rows, noise, warped: 0.0 }
    }
}

/// Where rows should stay.
pub(super) struct Pins<M> {
    pub codes: Pinned<M>,
    pub places: Pinned<M>,
}

pub(super) struct CodeTerms<'a, M> {
    pub inputs: Inputs<'a, M>,
    pub encoder_depth: usize,
    pub decoder_depth: usize,
    pub error_weights: M,
    pub graph_weight: f64,
    /// On the Jacobian of the encoder's first hidden layer.
    pub smoothness: SmoothnessWeights,
}

impl Pins<Matrix> {
    pub fn on<B: Backend>(&self, backend: B) -> Pins<B::Matrix> {
        let [codes, places] = [&self.codes, &self.places].map(|Pinned { targets, weights }| Pinned {
            targets: backend.upload(targets.clone()),
            weights: backend.upload(weights.clone()),
        });
        Pins { codes, places }
    }
}

impl CodeTerms<'_, Matrix> {
    /// The same terms on a device, which has the input `rows` already.
    pub fn on<'a, B: Backend>(&self, backend: B, rows: &'a B::Matrix) -> CodeTerms<'a, B::Matrix> {
        let &Self {
            inputs: Inputs { noise, warped, .. },
            encoder_depth,
            decoder_depth,
            graph_weight,
            smoothness,
            ..
        } = self;
        let (inputs, error_weights) =
            (Inputs { rows, noise, warped }, backend.upload(self.error_weights.clone()));
        CodeTerms { inputs, encoder_depth, decoder_depth, error_weights, graph_weight, smoothness }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct MapTerms {
    pub weight: f64,
    /// The repulsion rises from the first to the last over the first half of the run.
    pub repulsion: [f64; 2],
}

pub(super) struct Shard<B: Backend> {
    drawn: Vec<u32>,
    batch: B::Matrix,
    code: Option<CodeShard<B>>,
    map: Option<MapShard<B>>,
}

struct CodeShard<B: Backend> {
    clean: B::Matrix,
    noisy: B::Matrix,
    copies: Vec<u32>,
    pin: Option<Pin<B>>,
    encoder: Pass<B>,
    decoder: Pass<B>,
    gradient: B::Matrix,
    contrast: Contrast<B>,
    reconstruction: Reconstruction<B>,
    smooth: Option<SmoothShard<B>>,
}

struct SmoothShard<B: Backend> {
    penalty: Smoothness<B>,
    sums: B::Matrix,
    at_sums: B::Matrix,
    at_bias: B::Matrix,
}

impl<B: Backend> SmoothShard<B> {
    /// Adds to the first layer's gradient, for the leading rows of the batch.
    fn add_gradient(
        &mut self,
        backend: B,
        batch: &B::Matrix,
        layer: &Layer<B::Matrix>,
        random: Random,
        gradient: &mut Layer<B::Matrix>,
    ) {
        let Self { penalty, sums, at_sums, at_bias } = self;
        let rows = batch.part(0..sums.rows());
        backend.product(sums.view_mut(), Start::Row(layer.bias()), rows, layer.weights().view());
        clear(backend, at_sums.view_mut());
        penalty.add_gradient::<Silu>(
            sums.view(),
            layer.weights(),
            random,
            at_sums.view_mut(),
            &mut gradient.tensors[0],
        );
        backend.product(gradient.tensors[0].view_mut(), Start::Output, rows.t(), at_sums.view());
        backend.column_sums(at_bias, at_sums.view());
        backend.map(
            AddProduct,
            [Input::Output(0), Input::Cells(at_bias.view()), Input::Scalar(1.0)],
            [gradient.tensors[1].view_mut()],
        );
    }
}

struct MapShard<B: Backend> {
    pass: Pass<B>,
    gradient: B::Matrix,
    layout: Layout<B>,
    pin: Option<Pin<B>>,
}

impl<B: Backend> Auto<'_, B> {
    /// Where the decoder's layers and the map's start.
    fn starts(&self) -> (usize, usize) {
        self.code.map_or((0, 0), |code| (code.encoder_depth, code.encoder_depth + code.decoder_depth))
    }

    /// Rows, then a neighbour of each, drawn by the weights of its edges. A row with no edge is its own.
    fn draw(&self, drawn: &mut [u32], turn: Turn) {
        let ((rows, neighbors), random) = (drawn.split_at_mut(self.pairs), turn.random());
        // Where there are warped copies, a few rows are paired with one of their own.
        let copies = self.code.map_or(0, |code| (0.1 * code.inputs.warped * self.pairs as f64) as usize);
        rows.iter_mut()
            .zip(turn.rows(self.pairs, self.pool.len()))
            .for_each(|(row, place)| *row = self.pool[place]);
        // In a loop of their own, the reads of far-apart rows overlap.
        let totals: Vec<f32> = rows.iter().map(|&row| self.graph.row(row as usize).1.iter().sum()).collect();
        for (pair, (&row, total)) in rows.iter().zip(totals).enumerate() {
            let mut left = random.uniform(pair) * total;
            let reached = |&(_, weight): &(usize, f32)| {
                left -= weight;
                left <= 0.0
            };
            let edge = self.graph.row_entries(row as usize).find(reached).filter(|_| pair >= copies);
            neighbors[pair] = edge.map_or(row, |(other, _)| other as u32);
        }
    }

    /// Sets the map's gradients, and adds to the gradient at the codes.
    fn map_gradient(
        &self,
        map: &mut MapShard<B>,
        layers: &[Layer<B::Matrix>],
        (drawn, codes): (&[u32], &B::Matrix),
        progress: f64,
        gradients: &mut [Layer<B::Matrix>],
        at_codes: Option<&mut B::Matrix>,
    ) {
        let Some(MapTerms { weight, repulsion: [first, last] }) = self.map else { return };
        let repulsion = first * (last / first).powf((2.0 * progress).min(1.0));
        let points = map.pass.forward(layers, Batch::Dense(codes.view()));
        clear(self.backend, map.gradient.view_mut());
        map.layout.add_gradient(points, repulsion, weight, &mut map.gradient);
        if let Some((pin, pins)) = map.pin.as_mut().zip(self.pins) {
            pin.add_gradient(points, &pins.places, drawn, weight, &mut map.gradient);
        }
        std::mem::swap(points, &mut map.gradient);
        map.pass.backward(layers, codes.view(), gradients, at_codes.map(Buffer::view_mut));
    }
}

impl<B: Backend> Objective<B> for Auto<'_, B> {
    type Shard = Shard<B>;

    fn shard(&self, layers: &[Layer<B::Matrix>]) -> Shard<B> {
        let (backend, pairs, (decoder_start, map_start)) = (self.backend, self.pairs, self.starts());
        let batch = backend.zeros(2 * pairs, self.rows.columns());
        let code = self.code.map(|terms| {
            let (dims, units) = (layers[decoder_start].inputs(), layers[0].outputs());
            let [clean, noisy] = [(); 2].map(|()| backend.zeros(2 * pairs, layers[0].inputs()));
            CodeShard {
                copies: Vec::new(),
                clean,
                noisy,
                pin: self.pins.map(|_| Pin::new(backend, 2 * pairs, dims)),
                encoder: Pass::new(backend, &layers[..decoder_start], 2 * pairs),
                decoder: Pass::new(backend, &layers[decoder_start..map_start], pairs),
                gradient: backend.zeros(2 * pairs, dims),
                contrast: Contrast::new(backend, pairs, dims, KERNEL_TAIL),
                reconstruction: Reconstruction::new(backend, Fit::Squared, pairs),
                smooth: Smoothness::new(backend, terms.smoothness, pairs, units).map(|penalty| {
                    let [sums, at_sums, at_bias] = [pairs, pairs, 1].map(|rows| backend.zeros(rows, units));
                    SmoothShard { penalty, sums, at_sums, at_bias }
                }),
            }
        });
        let map = self.map.map(|_| MapShard {
            pass: Pass::new(backend, &layers[map_start..], 2 * pairs),
            gradient: backend.zeros(2 * pairs, 2),
            layout: Layout::new(backend, pairs),
            pin: self.pins.map(|_| Pin::new(backend, 2 * pairs, 2)),
        });
        Shard { drawn: vec![0; 2 * pairs], batch, code, map }
    }

    fn gradient(
        &self,
        shard: &mut Shard<B>,
        layers: &[Layer<B::Matrix>],
        turn: Turn,
        gradients: &mut [Layer<B::Matrix>],
    ) {
        let (random, progress) = (turn.random(), turn.progress);
        let (backend, Shard { drawn, batch, code, map }) = (self.backend, shard);
        self.draw(drawn, turn);
        backend.gather(batch.view_mut(), self.rows, drawn);
        let (Some(terms), Some(code)) = (self.code, code) else {
            return map
                .iter_mut()
                .for_each(|map| self.map_gradient(map, layers, (drawn, batch), progress, gradients, None));
        };
        let (decoder_start, map_start) = self.starts();
        let (encoder, decoder) = (&layers[..decoder_start], &layers[decoder_start..map_start]);

        // A drawn row stays as it is, since it is reconstructed. Its neighbour may be any of its versions.
        let (versions, choice) = (terms.inputs.rows.rows() / self.rows.rows(), random.named("versions"));
        let warped = self.pairs..self.pairs + (terms.inputs.warped * self.pairs as f64) as usize;
        let version = |place: usize| if warped.contains(&place) { choice.below(place, versions) } else { 0 };
        code.copies.clear();
        code.copies.extend(
            drawn.iter().enumerate().map(|(place, row)| row + (version(place) * self.rows.rows()) as u32),
        );
        backend.gather(code.clean.view_mut(), terms.inputs.rows, &code.copies);
        backend.fill_uniform(&mut code.noisy, random.named("noise"));
        let inputs = [Input::Cells(code.clean.view()), Input::Output(0), Input::Scalar(terms.inputs.noise)];
        backend.map(AddNoise, inputs, [code.noisy.view_mut()]);
        let codes = code.encoder.forward(encoder, Batch::Dense(code.noisy.view()));
        clear(backend, code.gradient.view_mut());
        code.contrast.add_gradient(codes, terms.graph_weight, &mut code.gradient);
        if let Some((pin, pins)) = code.pin.as_mut().zip(self.pins) {
            pin.add_gradient(codes, &pins.codes, drawn, 1.0, &mut code.gradient);
        }

        let drawn_codes = codes.part(0..self.pairs);
        let decoded = code.decoder.forward(decoder, Batch::Dense(drawn_codes));
        code.reconstruction.gradient(
            decoded,
            batch.part(0..self.pairs),
            Input::PerColumn(&terms.error_weights),
        );
        let at_codes = Some(code.gradient.part_mut(0..self.pairs));
        code.decoder.backward(decoder, drawn_codes, &mut gradients[decoder_start..map_start], at_codes);

        if let Some(map) = map {
            self.map_gradient(
                map,
                &layers[map_start..],
                (drawn, codes),
                progress,
                &mut gradients[map_start..],
                Some(&mut code.gradient),
            );
        }
        std::mem::swap(codes, &mut code.gradient);
        code.encoder.backward(encoder, code.noisy.view(), &mut gradients[..decoder_start], None);
        if let Some(smooth) = &mut code.smooth {
            smooth.add_gradient(backend, &code.clean, &layers[0], random.named("units"), &mut gradients[0]);
        }
    }

    fn loss(&self, shard: &Shard<B>) -> f64 {
        let code = self.code.zip(shard.code.as_ref()).map(|(terms, code)| {
            code.smooth.as_ref().map_or(0.0, |smooth| smooth.penalty.loss())
                + code.pin.as_ref().map_or(0.0, Pin::loss)
                + code.reconstruction.loss()
                + terms.graph_weight * code.contrast.loss()
        });
        let map = self
            .map
            .zip(shard.map.as_ref())
            .map(|(terms, map)| terms.weight * (map.layout.loss() + map.pin.as_ref().map_or(0.0, Pin::loss)));
        code.unwrap_or(0.0) + map.unwrap_or(0.0)
    }

    fn pace(&self, kind: Kind, tensor: usize) -> f64 {
        match kind {
            // An anchor has far to go: the map is tens of units wide, where a weight is below one.
            Kind::Anchors { .. } => [2.5, 6.0, 30.0][tensor],
            _ => 1.0,
        }
    }
}

struct AddNoise;

impl Formula<3, 1> for AddNoise {
    #[inline(always)]
    fn apply<L: Lane>([value, uniform, reach]: [L; 3]) -> ([L; 1], [L; 0]) {
        ([(uniform * 2.0 - 1.0).mul_add(reach, value)], [])
    }
}
