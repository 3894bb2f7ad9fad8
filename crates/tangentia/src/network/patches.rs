//! Cutting an image into patches of normalised contrast, and pooling what filters make of them.

use serde::{Deserialize, Serialize};

use crate::ImageShape;
use crate::prepare::Prepared;

/// Added to a patch's variance, so that a flat patch stays flat: 10 on a scale to 255 (Coates et al., 2011).
pub(crate) const FLAT_VARIANCE: f32 = 10.0 / (255.0 * 255.0);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Patches {
    pub image: ImageShape,
    /// The side of a patch.
    pub size: usize,
    /// Responses are averaged over `pool` by `pool` regions.
    pub pool: usize,
}

impl Patches {
    /// Whether every region has a patch.
    pub fn fits(self) -> bool {
        self.size > 0
            && self.pool > 0
            && self.size.saturating_add(self.pool - 1) <= self.image.height.min(self.image.width)
    }

    /// The values in a patch.
    pub fn width(self) -> usize {
        self.size * self.size * self.image.channels
    }

    /// The places of a patch, down and across.
    pub fn positions(self) -> (usize, usize) {
        (self.image.height - self.size + 1, self.image.width - self.size + 1)
    }

    /// Lays out one image line after line, with a pixel's channels together.
    pub fn scan(self, images: &Prepared, row: usize, scanned: &mut Vec<f32>) {
        let size = self.image.size();
        scanned.resize(2 * size, 0.0);
        let (lines, stored) = scanned.split_at_mut(size);
        images.row(row).write_to(stored);
        lines.iter_mut().zip(self.image.scan()).for_each(|(value, feature)| *value = stored[feature]);
    }

    /// The patch whose top left corner is at (`y`, `x`), less its mean and over its deviation.
    pub fn cut(self, scanned: &[f32], y: usize, x: usize, patch: &mut [f32]) {
        let ImageShape { width, channels, .. } = self.image;
        for (line, values) in patch.chunks_exact_mut(self.size * channels).enumerate() {
            values.copy_from_slice(&scanned[((y + line) * width + x) * channels..][..values.len()]);
        }
        let mean = mean_of(patch, |value| value);
        let factor = (mean_of(patch, |value| (value - mean).powi(2)) + FLAT_VARIANCE).sqrt().recip();
        patch.iter_mut().for_each(|value| *value = (*value - mean) * factor);
    }

    /// The region of the patch at (`y`, `x`), and its share of that region's mean.
    pub fn region(self, y: usize, x: usize) -> (usize, f32) {
        let locate = |place: usize, places: usize| {
            let region = place * self.pool / places;
            (region, ((region + 1) * places).div_ceil(self.pool) - (region * places).div_ceil(self.pool))
        };
        let (down, across) = self.positions();
        let ((row, height), (column, width)) = (locate(y, down), locate(x, across));
        (row * self.pool + column, 1.0 / (height * width) as f32)
    }

    /// Adds one patch's responses to the mean of its region. The code lists region after region.
    pub fn pool_into(self, code: &mut [f32], y: usize, x: usize, responses: &[f32]) {
        let (region, share) = self.region(y, x);
        let means = &mut code[region * responses.len()..];
        means.iter_mut().zip(responses).for_each(|(mean, response)| *mean += share * response);
    }
}

/// Eight running sums, so that the loop vectorises.
fn mean_of(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let ((strips, rest), mut sums) = (values.as_chunks::<8>(), [0.0; 8]);
    strips.iter().for_each(|strip| sums.iter_mut().zip(strip).for_each(|(sum, &value)| *sum += term(value)));
    (sums.iter().sum::<f32>() + rest.iter().map(|&value| term(value)).sum::<f32>()) / values.len() as f32
}
