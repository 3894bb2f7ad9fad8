//! The loss of the papers' auto-encoders: sigmoid layers with tied weights, under any mix of penalties.
//!
//! A layer's tensors are its weights W, its bias b and the decoder's bias c: h = s(xW + b), and back hWᵀ + c.
//! With one layer this is the papers' objective. With several it is their joint fine-tuning.

use tangentia_compute::{Backend, Buffer, Formula, Input, Lane, Matrix, Random, SparseMatrix, Start};

use crate::Noise;
use crate::network::formulas::{clear, normal};
use crate::network::{Layer, Sigmoid};
use crate::penalty::{Attraction, Fit, Reconstruction, Smoothness, SmoothnessWeights, Sparsity};
use crate::train::{Drawn, Objective, Source, Turn};

/// The weights of one layer's penalties.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Penalties {
    pub graph: f64,
    pub smoothness: SmoothnessWeights,
    pub sparsity: f64,
    pub sparsity_target: f64,
}

/// What is drawn for a shard.
pub(super) struct Sampling<'a, B: Backend> {
    pub backend: B,
    pub source: Source<'a, B::Matrix>,
    /// The rows that may be drawn, and how many are.
    pub pool: &'a [u32],
    pub rows: usize,
}

pub(super) struct Tied<'a, B: Backend> {
    pub sampling: Sampling<'a, B>,
    /// The edges, and the slots that a row has for its neighbours.
    pub graph: Option<(&'a SparseMatrix, usize)>,
    pub fit: Fit,
    pub corruption: Option<(Noise, f64)>,
    /// For each layer.
    pub penalties: &'a [Penalties],
}

pub(super) struct Shard<B: Backend> {
    drawn: Drawn<B::Matrix>,
    corrupted: Option<B::Matrix>,
    edge_weights: (Matrix, B::Matrix),
    levels: Vec<Level<B>>,
    reconstruction: Reconstruction<B>,
}

/// One layer's buffers.
struct Level<B: Backend> {
    sums: B::Matrix,
    codes: B::Matrix,
    /// The gradient at the codes, and then at the sums.
    delta: B::Matrix,
    /// The decoder's output for the drawn rows, and then the gradient before its activation.
    decoded: B::Matrix,
    attraction: Option<Attraction<B>>,
    smoothness: Option<Smoothness<B>>,
    sparsity: Option<Sparsity<B>>,
}

impl<B: Backend> Sampling<'_, B> {
    pub fn draw(&self, indices: &mut [u32], turn: Turn) {
        indices
            .iter_mut()
            .zip(turn.rows(self.rows, self.pool.len()))
            .for_each(|(index, place)| *index = self.pool[place]);
    }
}

impl<B: Backend> Tied<'_, B> {
    /// A row with more neighbours than slots gets a random few, weighted up to stay unbiased.
    fn draw_neighbors(&self, indices: &mut [u32], weights: &mut Matrix, random: Random) {
        let Some((edges, slots)) = self.graph else { return };
        let (drawn, neighbors) = indices.split_at_mut(self.sampling.rows);
        for (place, &row) in drawn.iter().enumerate() {
            let (others, values) = edges.row(row as usize);
            let is_sampled = others.len() > slots;
            for slot in 0..slots {
                let edge = if is_sampled { random.child(place).below(slot, others.len()) } else { slot };
                let share = if is_sampled { others.len() as f32 / slots as f32 } else { 1.0 };
                neighbors[slot * drawn.len() + place] = others.get(edge).copied().unwrap_or(row);
                weights.row_mut(place)[slot] = values.get(edge).map_or(0.0, |value| value * share);
            }
        }
    }

    fn encode(
        &self,
        Shard { drawn, corrupted, levels, .. }: &mut Shard<B>,
        layers: &[Layer<B::Matrix>],
        random: Random,
    ) {
        let backend = self.sampling.backend;
        if let (Some((noise, level)), Some(corrupted)) = (self.corruption, corrupted.as_mut()) {
            backend.fill_uniform(corrupted, random);
            let inputs = [Input::Cells(drawn.dense.view()), Input::Output(0), Input::Scalar(level)];
            match noise {
                Noise::Masking => backend.map(Mask, inputs, [corrupted.view_mut()]),
                Noise::Gaussian => backend.map(Blur, inputs, [corrupted.view_mut()]),
            }
        }
        let mut below = corrupted.as_ref();
        for (layer, Level { sums, codes, .. }) in layers.iter().zip(levels) {
            match below {
                Some(below) => backend.product(
                    sums.view_mut(),
                    Start::Row(layer.bias()),
                    below.view(),
                    layer.weights().view(),
                ),
                None => drawn.forward(backend, sums, layer.weights(), layer.bias()),
            }
            backend.map(Sigmoid, [Input::Cells(sums.view())], [codes.view_mut()]);
            below = Some(codes);
        }
    }

    /// Decodes the drawn rows and comes back up, to the gradient at the top codes.
    fn decode(
        &self,
        Shard { drawn, levels, reconstruction, .. }: &mut Shard<B>,
        layers: &[Layer<B::Matrix>],
        gradients: &mut [Layer<B::Matrix>],
    ) {
        let Sampling { backend, rows, .. } = self.sampling;
        for (index, layer) in layers.iter().enumerate().rev() {
            let (Level { codes, decoded, .. }, above) =
                levels[index..].split_first_mut().expect("a layer has a level");
            let input = above.first().map_or(codes.part(0..rows), |above| above.decoded.view());
            backend.product(decoded.view_mut(), Start::Row(&layer.tensors[2]), input, layer.weights().t());
            if index > 0 {
                backend.map(Sigmoid, [Input::Output(0)], [decoded.view_mut()]);
            }
        }
        reconstruction.gradient(&mut levels[0].decoded, drawn.dense.part(0..rows), Input::Scalar(1.0));
        for (index, (layer, gradient)) in layers.iter().zip(gradients).enumerate() {
            let (Level { codes, decoded, delta, .. }, above) =
                levels[index..].split_first_mut().expect("a layer has a level");
            let input = above.first().map_or(codes.part(0..rows), |above| above.decoded.view());
            backend.product(gradient.tensors[0].view_mut(), Start::Zero, decoded.t(), input);
            backend.column_sums(&mut gradient.tensors[2], decoded.view());
            backend.product(delta.part_mut(0..rows), Start::Zero, decoded.view(), layer.weights().view());
            match above.first_mut() {
                Some(above) => backend.map(
                    ThroughSigmoid,
                    [Input::Cells(delta.part(0..rows)), Input::Output(0)],
                    [above.decoded.view_mut()],
                ),
                None => clear(backend, delta.part_mut(rows..codes.rows())),
            }
        }
    }
}

impl<B: Backend> Objective<B> for Tied<'_, B> {
    type Shard = Shard<B>;

    fn shard(&self, layers: &[Layer<B::Matrix>]) -> Shard<B> {
        let Sampling { backend, rows, ref source, .. } = self.sampling;
        let slots = self.graph.map_or(0, |(_, slots)| slots);
        let all = rows * (1 + slots);
        let level = |(layer, penalties): (&Layer<B::Matrix>, &Penalties)| {
            let units = layer.outputs();
            Level {
                sums: backend.zeros(all, units),
                codes: backend.zeros(all, units),
                delta: backend.zeros(all, units),
                decoded: backend.zeros(rows, layer.inputs()),
                attraction: Attraction::new(backend, penalties.graph, rows, slots, units),
                smoothness: Smoothness::new(backend, penalties.smoothness, rows, units),
                sparsity: Sparsity::new(backend, penalties.sparsity, penalties.sparsity_target, units),
            }
        };
        Shard {
            drawn: Drawn::new(backend, source, all, if self.corruption.is_some() { all } else { rows }),
            corrupted: self.corruption.map(|_| backend.zeros(all, layers[0].inputs())),
            edge_weights: (Matrix::zeros(rows, slots), backend.zeros(rows, slots)),
            levels: layers.iter().zip(self.penalties).map(level).collect(),
            reconstruction: Reconstruction::new(backend, self.fit, rows),
        }
    }

    fn gradient(
        &self,
        shard: &mut Shard<B>,
        layers: &[Layer<B::Matrix>],
        turn: Turn,
        gradients: &mut [Layer<B::Matrix>],
    ) {
        let (&Sampling { backend, rows, ref source, .. }, random) = (&self.sampling, turn.random());
        self.sampling.draw(&mut shard.drawn.indices, turn);
        self.draw_neighbors(&mut shard.drawn.indices, &mut shard.edge_weights.0, random.named("neighbours"));
        backend.write(&mut shard.edge_weights.1, &shard.edge_weights.0);
        shard.drawn.load(backend, source);
        self.encode(shard, layers, random.named("corruption"));
        self.decode(shard, layers, gradients);

        for (index, (layer, gradient)) in layers.iter().zip(gradients).enumerate().rev() {
            let (Level { sums, codes, delta, attraction, smoothness, sparsity, .. }, lower) =
                shard.levels[..=index].split_last_mut().expect("a layer has a level");
            attraction
                .iter_mut()
                .for_each(|penalty| penalty.add_gradient(codes, &shard.edge_weights.1, delta));
            sparsity
                .iter_mut()
                .for_each(|penalty| penalty.add_gradient(codes.part(0..rows), delta.part_mut(0..rows)));
            backend.map(ThroughSigmoid, [Input::Output(0), Input::Cells(codes.view())], [delta.view_mut()]);
            if let Some(penalty) = smoothness {
                penalty.add_gradient::<Sigmoid>(
                    sums.part(0..rows),
                    layer.weights(),
                    random.child(index),
                    delta.part_mut(0..rows),
                    &mut gradient.tensors[0],
                );
            }
            backend.column_sums(&mut gradient.tensors[1], delta.view());
            match lower.last().map(|below| &below.codes).or(shard.corrupted.as_ref()) {
                Some(input) => {
                    backend.product(gradient.tensors[0].view_mut(), Start::Output, input.t(), delta.view())
                }
                None => shard.drawn.backward(backend, &mut gradient.tensors[0], delta),
            }
            if let Some(below) = lower.last_mut() {
                backend.product(below.delta.view_mut(), Start::Zero, delta.view(), layer.weights().t());
            }
        }
    }

    fn loss(&self, shard: &Shard<B>) -> f64 {
        let penalties = |level: &Level<B>| {
            let Level { attraction, smoothness, sparsity, .. } = level;
            [
                attraction.as_ref().map(Attraction::loss),
                smoothness.as_ref().map(Smoothness::loss),
                sparsity.as_ref().map(Sparsity::loss),
            ]
        };
        shard.reconstruction.loss() + shard.levels.iter().flat_map(penalties).flatten().sum::<f64>()
    }
}

struct ThroughSigmoid;

impl Formula<2, 1> for ThroughSigmoid {
    #[inline(always)]
    fn apply<L: Lane>([gradient, value]: [L; 2]) -> ([L; 1], [L; 0]) {
        ([gradient * Sigmoid::slope_from(value)], [])
    }
}

struct Mask;

impl Formula<3, 1> for Mask {
    #[inline(always)]
    fn apply<L: Lane>([value, uniform, share]: [L; 3]) -> ([L; 1], [L; 0]) {
        ([uniform.if_below(share, value.constant(0.0), value)], [])
    }
}

struct Blur;

impl Formula<3, 1> for Blur {
    #[inline(always)]
    fn apply<L: Lane>([value, uniform, deviation]: [L; 3]) -> ([L; 1], [L; 0]) {
        ([normal(uniform).mul_add(deviation, value)], [])
    }
}
