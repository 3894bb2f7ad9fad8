//! Warped copies of images: a little shifted, turned, stretched, bent, and lighter or darker.

use tangentia_compute::Random;

use crate::ImageShape;
use crate::prepare::Prepared;

/// The most that a point at the image's edge moves through each kind of change, in half sides.
const SHIFT: f32 = 0.12;
const TURN: f32 = 0.2;
const STRETCH: f32 = 0.14;
const BEND: f32 = 0.16;
/// The logarithm of the most that the contrast changes by.
const CONTRAST: f32 = 0.32;

pub(super) struct Warps {
    shape: ImageShape,
    /// The darkest and the lightest value.
    range: [f32; 2],
}

impl Warps {
    pub fn new(sample: &Prepared, shape: ImageShape) -> Self {
        let values = (0..sample.rows()).flat_map(|row| sample.stored(row));
        let range =
            values.fold([0.0, 0.0], |[low, high]: [f32; 2], &value| [low.min(value), high.max(value)]);
        Self { shape, range }
    }

    pub fn warp(&self, image: &[f32], target: &mut [f32], random: Random) {
        self.warp_by(image, target, |place| random.signed(place));
    }

    /// Each pixel is read, between four others, from a place that is a cubic function of its own.
    fn warp_by(&self, image: &[f32], target: &mut [f32], draw: impl Fn(usize) -> f32) {
        let (ImageShape { height, width, channels, .. }, [down, across, deeper]) =
            (self.shape, self.shape.strides());
        let (turn, zoom, gain) = (TURN * draw(0), 1.0 + STRETCH * draw(1), (CONTRAST * draw(2)).exp());
        // For y and for x: the weights of 1, y, x, y², xy, x², y³ and x³.
        let weights = [(8, [zoom, turn]), (16, [-turn, zoom])].map(|(first, [of_y, of_x])| {
            let mut weights: [f32; 8] = std::array::from_fn(|term| {
                draw(first + term) * [SHIFT, STRETCH, BEND][term.div_ceil(2).min(2)]
            });
            (weights[1], weights[2]) = (weights[1] + of_y, weights[2] + of_x);
            weights
        });
        let (halves, [low, high]) = ([height, width].map(|side| (side - 1) as f32 / 2.0), self.range);
        for line in 0..height {
            let y = line as f32 / halves[0] - 1.0;
            // The bends vanish half way to the edge, so that they add little to the shift and the stretch.
            let cubics = weights.map(|w| {
                [
                    w[0] + y * w[1] + (y * y - 0.25) * (w[3] + y * w[6]) - 0.25 * w[5],
                    w[2] + y * w[4] - 0.25 * w[7],
                    w[5],
                    w[7],
                ]
            });
            for pixel in 0..width {
                let x = pixel as f32 / halves[1] - 1.0;
                let [(top, below), (left, beside)] = [0, 1].map(|axis| {
                    let ([a, b, c, d], half) = (cubics[axis], halves[axis]);
                    let place = ((a + x * (b + x * (c + x * d)) + 1.0) * half).clamp(0.0, 1.9999 * half);
                    (place as i32 as usize, place - place as i32 as f32)
                });
                for channel in 0..channels {
                    let corner = top * down + left * across + channel * deeper;
                    let [upper, lower] = [corner, corner + down]
                        .map(|at| image[at] + beside * (image[at + across] - image[at]));
                    let value = low + gain * (upper + below * (lower - upper) - low);
                    target[line * down + pixel * across + channel * deeper] =
                        if value < high { value } else { high };
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tangentia_compute::Matrix;

    use super::*;
    use crate::PixelOrder;

    #[test]
    fn a_warp_is_the_same_in_any_pixel_order_and_fades_to_the_image() {
        let warped = |order, strength: f32| {
            let (shape, mut image) =
                (ImageShape { height: 9, width: 12, channels: 2, order }, Matrix::zeros(1, 216));
            shape
                .scan()
                .enumerate()
                .for_each(|(value, feature)| image.row_mut(0)[feature] = Random::new(1).uniform(value));
            let (mut target, warps) = (vec![0.0; 216], Warps::new(&Prepared::Dense(image.clone()), shape));
            warps.warp_by(image.row(0), &mut target, |place| strength * Random::new(2).signed(place));
            shape.scan().map(|feature| target[feature]).collect::<Vec<_>>()
        };
        let gap = |strength| {
            let pairs = warped(PixelOrder::Rows, strength)
                .into_iter()
                .zip((0..).map(|value| Random::new(1).uniform(value)));
            pairs.map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
        };
        assert!(gap(1e-4) < 2e-3 && gap(1.0) > 0.3);
        assert_eq!(warped(PixelOrder::Rows, 1.0), warped(PixelOrder::Columns, 1.0));
        assert_eq!(warped(PixelOrder::Rows, 1.0), warped(PixelOrder::Planes, 1.0));
    }
}
