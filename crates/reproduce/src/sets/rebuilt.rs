//! The slides' *rot* and *bg-img*, made again from MNIST, and more of *rect*. They are not the published sets.

use std::f32::consts::TAU;

use fastrand::Rng;
use tangentia::{Result, Values};

use super::{Parts, Set};

/// Each digit turned by an angle that is uniform on a full turn.
pub fn rotated(digits: &Parts) -> Result<Parts> {
    let side = digits.known.image().width;
    remade("rebuilt rot", digits, |digit, random| {
        let ((sine, cosine), middle) = ((TAU * random.f32()).sin_cos(), (side - 1) as f32 / 2.0);
        let pixel = |y: f32, x: f32| {
            let is_inside = [y, x].iter().all(|place| (0.0..side as f32).contains(place));
            if is_inside { digit[y as usize * side + x as usize] } else { 0.0 }
        };
        let turned = |cell: usize| {
            let (y, x) = ((cell / side) as f32 - middle, (cell % side) as f32 - middle);
            let (y, x) = (middle + cosine * y - sine * x, middle + sine * y + cosine * x);
            let corners =
                [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]].map(|[i, j]| (y.floor() + i, x.floor() + j));
            corners
                .iter()
                .map(|&(i, j)| (1.0 - (y - i).abs()) * (1.0 - (x - j).abs()) * pixel(i, j))
                .sum::<f32>()
                .min(1.0)
        };
        (0..digit.len()).map(turned).collect()
    })
}

/// Each digit over a grey patch of a random photograph; the brighter of the two shows.
pub fn on_photographs(digits: &Parts, photographs: &Set) -> Result<Parts> {
    let (side, image, white) = (digits.known.image().width, photographs.image(), white(photographs));
    remade("rebuilt bg-img", digits, |digit, random| {
        let photograph = photographs.cells(random.usize(..photographs.len()));
        let (top, left) = (random.usize(..=image.height - side), random.usize(..=image.width - side));
        let grey = |cell: usize| {
            let channel = |channel| photograph[image.index(top + cell / side, left + cell % side, channel)];
            (0..image.channels).map(channel).sum::<f32>() / (image.channels as f32 * white)
        };
        digit.iter().enumerate().map(|(cell, ink)| ink.max(grey(cell))).collect()
    })
}

fn white(set: &Set) -> f32 {
    if matches!(set.data.rows.values(), Values::Bytes(_)) { 255.0 } else { 1.0 }
}

/// Of MNIST's 60,000 digits: 10,000 to train and 2,000 to validate. The test rows are the others, and as many
/// of its test digits as make 50,000.
fn remade(name: &str, digits: &Parts, change: impl Fn(&[f32], &mut Rng) -> Vec<f32>) -> Result<Parts> {
    let (all, white, mut random) = (digits.known.len(), white(&digits.known), Rng::with_seed(0));
    let mut part = |name: &str, rows: Vec<(&Set, usize)>| {
        let mut cells = Vec::new();
        for &(set, row) in &rows {
            cells.extend(change(
                &set.cells(row).iter().map(|cell| cell / white).collect::<Vec<_>>(),
                &mut random,
            ));
        }
        Set::of_images(
            name,
            digits.known.image(),
            cells,
            rows.iter().map(|&(set, row)| set.labels[row]).collect(),
        )
    };
    let name = format!("{name} of {}", digits.known.name);
    let known = part(&name, (0..all / 5).map(|row| (&digits.known, row)).collect())?;
    let others =
        (all / 5..all).map(|row| (&digits.known, row)).chain((0..all / 30).map(|row| (&digits.test, row)));
    Ok(Parts::new(known, all / 30, part(&format!("{name}, test set"), others.collect())?))
}

/// More rows like those of *rect*: an outline whose sides differ by 3 or more. A wide one has the class 0.
pub fn rectangles(like: &Parts) -> Result<Set> {
    let (image, mut random) = (like.known.image(), Rng::with_seed(0));
    let (side, count, mut cells, mut labels) = (image.width, like.test.len() / 6, Vec::new(), Vec::new());
    while labels.len() < count {
        let [height, width] = [(); 2].map(|()| random.usize(4..=side));
        if height.abs_diff(width) < 3 {
            continue;
        }
        let (top, left) = (random.usize(..=side - height), random.usize(..=side - width));
        let is_within = |cell: usize, margin: usize| {
            (top + margin..top + height - margin).contains(&(cell / side))
                && (left + margin..left + width - margin).contains(&(cell % side))
        };
        cells.extend((0..image.size()).map(|cell| f32::from(is_within(cell, 0) && !is_within(cell, 1))));
        labels.push(usize::from(height > width));
    }
    Set::of_images(&format!("drawn like {}", like.known.name), image, cells, labels)
}
