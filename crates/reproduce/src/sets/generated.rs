//! Small stand-ins for the data sets: each class is a spot that circles a place of its own.

use std::f32::consts::TAU;

use tangentia::{ImageShape, PixelOrder, Result};

use super::{Set, Source};

const SIDE: usize = 10;

pub fn like(source: Source) -> Result<[Set; 2]> {
    let (name, rows, classes, channels) = match source {
        Source::Mnist => ("digits", 300, 10, 1),
        Source::Coil => ("objects", 240, 20, 1),
        Source::Cifar => ("photographs", 300, 10, 3),
        Source::Rectangles => ("rectangles", 120, 2, 1),
        Source::Reuters => ("stories", 160, 8, 1),
    };
    let image = ImageShape { height: SIDE, width: SIDE, channels, order: PixelOrder::Rows };
    let mut random = fastrand::Rng::with_seed(source as u64);
    let places: Vec<[f32; 2]> = (0..classes).map(|_| [(); 2].map(|()| 2.0 + 5.0 * random.f32())).collect();
    let mut part = |part: &str| {
        let (mut cells, labels) = (Vec::new(), (0..rows).map(|row| row % classes).collect::<Vec<_>>());
        for &class in &labels {
            let (across, down) = (TAU * random.f32()).sin_cos();
            for cell in 0..image.size() {
                let (y, x) = ((cell / channels / SIDE) as f32, (cell / channels % SIDE) as f32);
                let distance = (y - places[class][0] - 0.5 * down).hypot(x - places[class][1] - 0.5 * across);
                cells.push(0.95 * (-distance.powi(2) / 4.0).exp() + 0.05 * random.f32());
            }
        }
        Set::of_images(&format!("generated {name}{part}"), image, cells, labels)
    };
    Ok([part("")?, part(" to test")?])
}
