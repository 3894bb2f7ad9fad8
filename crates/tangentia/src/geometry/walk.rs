//! New rows: walks along the manifold, and paths between two rows.

use ndarray::{Array2, Array3};
use tangentia_compute::{Buffer, Matrix, Random};

use super::landmarks::Landmarks;
use super::linear::{Linear, dense};
use super::vector::{add_scaled, fill_normal, normalise, scale};
use super::{Geometry, tile_height};
use crate::network::Encoding;
use crate::prepare::Prepared;
use crate::{Error, Result, Row, Rows};

/// How to walk.
#[derive(Clone, Debug)]
pub struct Walk {
    /// New rows from each row, one after another along its walk.
    pub count: usize,
    /// Steps before each new row.
    pub steps: usize,
    /// The size of a step, above 0 and at most 1.
    pub step_size: f32,
    /// With a row's values, it decides that row's walk.
    pub seed: u64,
}

impl Default for Walk {
    fn default() -> Self {
        Self { count: 1, steps: 3, step_size: 0.5, seed: 0 }
    }
}

impl Geometry {
    /// Walks from each row: rows by `count` by columns, in the input's units.
    pub fn sample<'a>(&self, rows: impl Into<Rows<'a>>, walk: &Walk) -> Result<Array3<f32>> {
        let Walk { count, steps, step_size, seed } = *walk;
        if count == 0 || steps == 0 || !(step_size > 0.0 && step_size <= 1.0) {
            return Err(Error::Config(
                "a walk needs a --count and --steps of at least 1, and a --step-size above 0 and at most 1"
                    .into(),
            ));
        }
        // Decoding nothing gives the error of a model that cannot decode.
        self.model.decode(Array2::zeros((0, self.model.dims())).view())?;
        let (rows, cpu) = (self.checked(rows)?, self.context.cpu());
        self.context.reserve(8.0 * rows.len() as f64 * count as f64 * rows.width() as f64)?;
        let landmarks = Landmarks::of(&self.model, cpu);
        let decoder = landmarks
            .as_ref()
            .map_or(self.model.networks.decoder.as_deref().unwrap_or_default(), |marks| marks.decoder);
        let decode = |codes: &Matrix| Linear::new(decoder, codes, cpu).output().clone();
        let tile = |_, tile: &Prepared| {
            let streams: Vec<Random> = (0..tile.rows()).map(|row| stream(seed, tile.row(row))).collect();
            let mut walker = match &landmarks {
                Some(landmarks) => Walker::Landmarks(landmarks, landmarks.encode(tile)),
                None => Walker::Jacobian(dense(tile), self.distances_from_mean(tile)),
            };
            let mut cells = vec![0.0; tile.rows() * count * tile.width()];
            for index in 0..count {
                let mut codes = Matrix::default();
                for step in 0..steps {
                    self.context.check()?;
                    let noise = |row: usize, values: &mut [f32]| {
                        fill_normal(values, streams[row].child(index).child(step))
                    };
                    codes = walker.step(self, step_size, noise, decode);
                }
                for (row, decoded) in decode(&codes).iter_rows().enumerate() {
                    let target = &mut cells[(row * count + index) * decoded.len()..][..decoded.len()];
                    target.copy_from_slice(decoded);
                    self.model.scaler.restore(target);
                }
            }
            Ok(cells)
        };
        let cells = self.by_tiles(&rows, tile_height(4 * rows.width()), tile)?.concat();
        if !cells.iter().all(|cell| cell.is_finite()) {
            return Err(Error::Data(
                "the walk left the range of the numbers; use fewer --steps or a smaller --step-size".into(),
            ));
        }
        Ok(Array3::from_shape_vec((rows.len(), count, rows.width()), cells)
            .expect("the cells fill the shape"))
    }

    fn distances_from_mean(&self, tile: &Prepared) -> Vec<f32> {
        let (scaler, mut mean) = (&self.model.scaler, vec![0.0; tile.width()]);
        scaler.prepare_dense(Row::Dense(&scaler.fill), &mut mean);
        dense(tile).iter_rows().map(|row| self.context.cpu().squared_distance(row, &mean).sqrt()).collect()
    }
}

impl crate::Model {
    /// `count` rows from the first of two rows to the second, decoded from evenly spaced codes.
    pub fn interpolate<'a>(
        &self,
        ends: impl Into<Rows<'a>>,
        count: usize,
        context: &crate::Context,
    ) -> Result<Array2<f32>> {
        let codes = self.embed(ends)?;
        if codes.nrows() != 2 || count < 2 {
            return Err(Error::Config(format!(
                "interpolation takes 2 rows and a --count of at least 2, and was given {} and {count}",
                codes.nrows()
            )));
        }
        context.reserve(4.0 * count as f64 * (self.dims() + self.schema().width) as f64)?;
        let code = |(step, unit): (usize, usize)| {
            let share = step as f32 / (count - 1) as f32;
            (1.0 - share) * codes[[0, unit]] + share * codes[[1, unit]]
        };
        self.decode(Array2::from_shape_fn((count, self.dims()), code).view())
    }
}

/// The state of a tile's walks.
enum Walker<'a> {
    /// The codes. A step keeps the Gaussian of the landmarks around the code as it is, so it never drifts off.
    Landmarks(&'a Landmarks<'a>, Matrix),
    /// The scaled rows, and the scale of each one's steps. A step decodes h + J Jᵀ e (Rifai et al., 2012).
    Jacobian(Matrix, Vec<f32>),
}

impl Walker<'_> {
    /// Returns the codes after the step.
    fn step(
        &mut self,
        geometry: &Geometry,
        size: f32,
        noise: impl Fn(usize, &mut [f32]),
        decode: impl Fn(&Matrix) -> Matrix,
    ) -> Matrix {
        match self {
            Self::Landmarks(landmarks, codes) => {
                let (kept, (_, around)) = ((1.0 - size * size).sqrt(), landmarks.around(codes));
                for (row, (code, around)) in codes.iter_rows_mut().zip(around).enumerate() {
                    let mut draws = vec![0.0; around.spread.rows()];
                    noise(row, &mut draws);
                    scale(code, kept);
                    add_scaled(code, 1.0 - kept, &around.mean);
                    draws
                        .iter()
                        .zip(around.spread.iter_rows())
                        .for_each(|(draw, way)| add_scaled(code, size * draw, way));
                }
                codes.clone()
            }
            Self::Jacobian(rows, scales) => {
                let (model, tile) = (&geometry.model, Prepared::Dense(std::mem::take(rows)));
                let mut codes = model
                    .networks
                    .encoder()
                    .encode(geometry.context.cpu(), &tile, &mut Encoding::default())
                    .clone();
                let (mut linear, mut draws) = (geometry.encoder().at(&tile), codes.clone());
                draws.iter_rows_mut().enumerate().for_each(|(row, draws)| noise(row, draws));
                // Jᵀ e is brought to a set length, so that one step size serves every model.
                let mut moves = linear.pull(&draws).clone();
                moves.iter_rows_mut().for_each(|direction| _ = normalise(direction));
                for ((code, moved), length) in
                    codes.iter_rows_mut().zip(linear.push(&moves).iter_rows()).zip(scales)
                {
                    add_scaled(code, 0.5 * size * *length, moved);
                }
                *rows = decode(&codes);
                rows.iter_rows_mut().for_each(|row| model.scaler.limit(row));
                codes
            }
        }
    }
}

/// Keyed by the row's values, so that its walk is the same in any batch.
fn stream(seed: u64, row: Row) -> Random {
    let mut random = Random::new(seed);
    row.for_each_nonzero(|column, value| random = random.child(column).child(value.to_bits() as usize));
    random
}
