//! The derivative of what surrounds the layers of a patch model: cutting, normalising and pooling.

use tangentia_compute::{Buffer, Matrix};

use super::vector::{add_scaled, dot, scale};
use crate::network::{FLAT_VARIANCE, Patches};

/// The patches of some images. Its matrices have a row for each place of each image.
pub(super) struct Windows {
    patches: Patches,
    /// For each place, the features that its patch holds.
    features: Vec<Vec<usize>>,
    /// For each place, its region and its share of that region's mean.
    regions: Vec<(usize, f32)>,
    normalised: Matrix,
    /// What each patch was multiplied by.
    gains: Vec<f32>,
    result: Matrix,
}

impl Windows {
    /// Also returns the normalised patches.
    pub fn new(patches: Patches, images: &Matrix) -> (Self, Matrix) {
        let ((down, across), image) = (patches.positions(), patches.image);
        let places = || (0..down * across).map(|place| (place / across, place % across));
        let feature = |(y, x): (usize, usize), value: usize| {
            let pixel = value / image.channels;
            image.index(y + pixel / patches.size, x + pixel % patches.size, value % image.channels)
        };
        let features: Vec<Vec<usize>> =
            places().map(|place| (0..patches.width()).map(|value| feature(place, value)).collect()).collect();
        let region = |(y, x)| {
            let mut shares = vec![0.0; patches.pool.pow(2)];
            patches.pool_into(&mut shares, y, x, &[1.0]);
            shares.into_iter().enumerate().find(|&(_, share)| share > 0.0).expect("a place has a region")
        };
        let (mut normalised, mut gains) =
            (Matrix::zeros(images.rows() * down * across, patches.width()), Vec::new());
        let mut targets = normalised.iter_rows_mut();
        for row in images.iter_rows() {
            let scanned: Vec<f32> = image.scan().map(|feature| row[feature]).collect();
            for (((y, x), features), patch) in places().zip(&features).zip(&mut targets) {
                patches.cut(&scanned, y, x, patch);
                gains.push(gain(features.iter().map(|&feature| row[feature])));
            }
        }
        drop(targets);
        let (regions, cut) = (places().map(region).collect(), normalised.clone());
        (Self { patches, features, regions, normalised, gains, result: Matrix::default() }, cut)
    }

    /// How the normalised patches move with their images.
    pub fn cut(&mut self, directions: &Matrix) -> &Matrix {
        let places = self.features.len();
        self.result.reshape(self.normalised.rows(), self.patches.width());
        for (index, patch) in self.result.iter_rows_mut().enumerate() {
            let direction = directions.row(index / places);
            patch
                .iter_mut()
                .zip(&self.features[index % places])
                .for_each(|(cell, &feature)| *cell = direction[feature]);
            through_normalising(patch, self.normalised.row(index), self.gains[index]);
        }
        &self.result
    }

    /// The transpose of [`cut`](Self::cut).
    pub fn uncut(&mut self, at_patches: &mut Matrix) -> &Matrix {
        let places = self.features.len();
        self.result = Matrix::zeros(at_patches.rows() / places, self.patches.image.size());
        for (index, patch) in at_patches.iter_rows_mut().enumerate() {
            through_normalising(patch, self.normalised.row(index), self.gains[index]);
            let image = self.result.row_mut(index / places);
            patch
                .iter()
                .zip(&self.features[index % places])
                .for_each(|(cell, &feature)| image[feature] += cell);
        }
        &self.result
    }

    pub fn pool(&mut self, responses: &Matrix) -> &Matrix {
        let (places, filters) = (self.regions.len(), responses.columns());
        self.result = Matrix::zeros(responses.rows() / places, filters * self.patches.pool.pow(2));
        for (index, responses) in responses.iter_rows().enumerate() {
            let (region, share) = self.regions[index % places];
            add_scaled(&mut self.result.row_mut(index / places)[region * filters..], share, responses);
        }
        &self.result
    }

    /// The transpose of [`pool`](Self::pool).
    pub fn unpool(&mut self, at_code: &Matrix) -> &Matrix {
        let (places, filters) = (self.regions.len(), at_code.columns() / self.patches.pool.pow(2));
        self.result.reshape(self.normalised.rows(), filters);
        for (index, responses) in self.result.iter_rows_mut().enumerate() {
            let (region, share) = self.regions[index % places];
            responses.copy_from_slice(&at_code.row(index / places)[region * filters..][..filters]);
            scale(responses, share);
        }
        &self.result
    }
}

/// 1 / deviation of a patch, with the floor that [`Patches::cut`] gives it.
fn gain(values: impl ExactSizeIterator<Item = f32> + Clone) -> f32 {
    let count = values.len() as f32;
    let mean = values.clone().sum::<f32>() / count;
    (values.map(|value| (value - mean).powi(2)).sum::<f32>() / count + FLAT_VARIANCE).sqrt().recip()
}

/// Multiplies by the Jacobian of p = gain (x - mean), which is symmetric: gain (I - 11ᵀ/n - ppᵀ/n).
fn through_normalising(direction: &mut [f32], patch: &[f32], gain: f32) {
    let count = patch.len() as f32;
    let (mean, along) = (direction.iter().sum::<f32>() / count, dot(direction, patch) / count);
    direction.iter_mut().zip(patch).for_each(|(cell, value)| *cell = gain * (*cell - mean - along * value));
}
