//! The tangents of `auto`: the Jacobian of its reconstruction, weighted by the local matrix R.
//!
//! Nothing makes `auto` contract across the manifold, so its plain Jacobians do not single the manifold out.
//! But the way back from its map stores the mean codes of some hundred small groups of training rows.
//! With R = L Lᵀ the covariance of these landmarks around a row and D the decoder's Jacobian, the columns of
//! D L are the moves that lead to other data.

use tangentia_compute::{Buffer, Cpu, Matrix};

use super::frames::Frame;
use super::linear::{Linear, spread_rows};
use super::span::Span;
use super::vector::{add_scaled, scale};
use crate::network::{Activation, Encoder, Encoding, Kind, Layer};
use crate::prepare::Prepared;
use crate::{Context, Method, Model, Result};

/// More would bridge the layers of a Swiss roll, and fewer would follow the noise around a circle.
const NEAR: usize = 16;
/// Every direction of the code gets some weight, so that even the last tangents are the model's own.
const LEAST_WEIGHT: f32 = 1e-4;

pub(super) struct Landmarks<'a> {
    /// Under `--dims 2` these are the layers to and from the code inside the model, not its map.
    encoder: Encoder<'a>,
    pub decoder: &'a [Layer<Matrix>],
    pub span: Span,
    /// The decoder, ending on the axes of `span`.
    reduced: Vec<Layer<Matrix>>,
    codes: Matrix,
    decoded: Matrix,
    cpu: Cpu,
}

/// The landmarks around one code.
pub(super) struct Surroundings {
    pub mean: Vec<f32>,
    /// The rows of Lᵀ.
    pub spread: Matrix,
}

impl<'a> Landmarks<'a> {
    pub fn of(model: &'a Model, cpu: Cpu) -> Option<Self> {
        let networks = Some(&model.networks).filter(|_| model.config().method == Method::Auto)?;
        let (mut encoder, mut decoder) = (networks.encoder(), networks.decoder.as_deref()?);
        let way_back = match networks.map.as_ref()?.back.last() {
            Some(layer) => layer,
            None => {
                let way_back;
                ((way_back, decoder), encoder.layers) =
                    (decoder.split_first()?, encoder.layers.split_last()?.1);
                way_back
            }
        };
        let (last, hidden) = decoder.split_last()?;
        if !matches!(way_back.kind, Kind::Anchors { .. }) || way_back.outputs() != encoder.dims() {
            return None;
        }
        let is_linear = last.kind == Kind::Dense(Activation::Linear);
        let span = Span::of(is_linear.then(|| last.weights().clone()), cpu);
        let last =
            last.map(
                |tensor| {
                    if is_linear { span.reduce(&Prepared::Dense(tensor.clone())) } else { tensor.clone() }
                },
            );
        let (reduced, codes) = ([hidden, &[last]].concat(), way_back.tensors[2].transposed());
        let decoded = Linear::new(&reduced, &codes, cpu).output().clone();
        Some(Self { encoder, decoder, span, reduced, codes, decoded, cpu })
    }

    pub fn rank(&self) -> usize {
        self.codes.columns().min(self.decoded.columns())
    }

    pub fn encode(&self, tile: &Prepared) -> Matrix {
        self.encoder.encode(self.cpu, tile, &mut Encoding::default()).clone()
    }

    pub fn frames(&self, tile: &Prepared, top: usize, context: &Context) -> Result<Vec<Frame>> {
        let (mut decoder, around) = self.around(&self.encode(tile));
        let (mut moves, mut directions) =
            (vec![Matrix::default(); tile.rows()], Matrix::zeros(tile.rows(), self.codes.columns()));
        for index in 0..self.count() {
            for (direction, around) in directions.iter_rows_mut().zip(&around) {
                direction.copy_from_slice(around.spread.row(index));
            }
            spread_rows(decoder.push(&directions), &mut moves, index, self.count());
        }
        Frame::of_each(moves, top, context)
    }

    /// The decoder at these codes, and the landmarks around each.
    pub fn around(&self, codes: &Matrix) -> (Linear<'_>, Vec<Surroundings>) {
        let mut decoder = Linear::new(&self.reduced, codes, self.cpu);
        let around = decoder.output().iter_rows().map(|decoded| self.surroundings(decoded)).collect();
        (decoder, around)
    }

    /// The rows of a spread. Those for which a tiny model has no landmark are zero.
    fn count(&self) -> usize {
        NEAR.max(self.codes.columns() + 1)
    }

    /// Nearness is judged after decoding, since the code blows up faint noise.
    fn surroundings(&self, decoded: &[f32]) -> Surroundings {
        let distances = self.decoded.iter_rows().map(|landmark| self.cpu.squared_distance(landmark, decoded));
        let mut near: Vec<(u32, usize)> = distances.map(f32::to_bits).zip(0..).collect();
        if near.len() > self.count() + 1 {
            near.select_nth_unstable(self.count());
            near.truncate(self.count() + 1);
        }
        near.sort_unstable();
        // Weights fall to nothing at the first landmark left out, so tangents turn smoothly from row to row.
        let [nearest, edge] = [0, NEAR.min(near.len() - 1)].map(|place| f32::from_bits(near[place].0));
        let weight =
            |distance| ((edge - f32::from_bits(distance)) / (edge - nearest)).max(0.0).powi(2) + LEAST_WEIGHT;
        let weights: Vec<f32> =
            near.iter().take(self.count()).map(|&(distance, _)| weight(distance)).collect();
        let (total, mut mean) = (weights.iter().sum::<f32>(), vec![0.0; self.codes.columns()]);
        let weighted =
            || weights.iter().zip(&near).map(|(weight, &(_, index))| (weight / total, self.codes.row(index)));
        weighted().for_each(|(weight, code)| add_scaled(&mut mean, weight, code));
        let mut spread = Matrix::zeros(self.count(), mean.len());
        for (row, (weight, code)) in spread.iter_rows_mut().zip(weighted()) {
            row.copy_from_slice(code);
            add_scaled(row, -1.0, &mean);
            scale(row, weight.sqrt());
        }
        Surroundings { mean, spread }
    }
}
