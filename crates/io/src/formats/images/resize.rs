//! Resizes with a triangle filter. The image crate's own takes several times as long as decoding does.

use tangentia::ImageShape;

/// For each of `to` positions along an axis: the first of the `from` that it mixes, and their weights.
fn weights(from: usize, to: usize) -> Vec<(usize, Vec<f32>)> {
    let step = from as f64 / to as f64;
    let reach = step.max(1.0);
    let mix = |position: usize| {
        let centre = (position as f64 + 0.5) * step - 0.5;
        let first = ((centre - reach).floor() + 1.0) as usize;
        let weights =
            (first..from).map(|at| 1.0 - (at as f64 - centre).abs() / reach).take_while(|&w| w > 0.0);
        let total: f64 = weights.clone().sum();
        (first, weights.map(|weight| (weight / total) as f32).collect())
    };
    (0..to).map(mix).collect()
}

/// An image of `[height, width]`, line after line with the channels of `shape`, at the size of `shape`.
pub fn resize<T: Copy + Into<f32>>(levels: &[T], [height, width]: [usize; 2], shape: ImageShape) -> Vec<f32> {
    let (channels, across) = (shape.channels, weights(width, shape.width));
    // The spare values let each pixel be taken as four, which is one vector instruction.
    let (mut resized, mut mixed) = (Vec::with_capacity(shape.size()), vec![0.0; width * channels + 3]);
    for (first, down) in weights(height, shape.height) {
        mixed.fill(0.0);
        for (line, weight) in levels.chunks_exact(width * channels).skip(first).zip(down) {
            mixed.iter_mut().zip(line).for_each(|(sum, &level)| *sum += weight * level.into());
        }
        for (first, weights) in &across {
            let mut sums = [0.0; 4];
            for (x, weight) in (*first..).zip(weights) {
                sums.iter_mut()
                    .zip(&mixed[x * channels..][..4])
                    .for_each(|(sum, level)| *sum += weight * level);
            }
            resized.extend(sums.into_iter().take(channels));
        }
    }
    resized
}

#[cfg(test)]
mod tests {
    use image::imageops::{self, FilterType};
    use tangentia::PixelOrder;

    use super::*;

    #[test]
    fn it_agrees_with_the_image_crate() {
        let mut rng = fastrand::Rng::with_seed(0);
        let image = image::RgbImage::from_fn(17, 9, |_, _| [rng.u8(..), rng.u8(..), rng.u8(..)].into());
        for (height, width) in [(9, 17), (4, 5), (1, 1), (20, 3), (27, 40)] {
            let ours =
                resize(&image, [9, 17], ImageShape { height, width, channels: 3, order: PixelOrder::Rows });
            let theirs =
                imageops::resize(&image, width as u32, height as u32, FilterType::Triangle).into_raw();
            assert_eq!(ours.len(), theirs.len());
            assert!(ours.iter().zip(theirs).all(|(ours, theirs)| (ours - f32::from(theirs)).abs() <= 0.51));
        }
    }
}
