//! The filters that start the encoder of images: k-means on whitened patches (Coates and Ng, 2012).
//!
//! Large filters that answer only a close match find strokes and corners. Small ones that answer any match
//! find faint edges and texture. The four pixels at the middle of a window keep its brightness.

use tangentia_compute::decompose::symmetric_eigen;
use tangentia_compute::{Backend, Buffer, Cpu, Matrix, Random, Windows};

use crate::cluster::kmeans;
use crate::network::{Activation, Kind, Layer};
use crate::prepare::{Prepared, normalise};
use crate::{Context, Error, ImageShape, Result};

/// Windows lie on a grid of at most this side, so a large image costs little more than reading it.
const MOST_WINDOWS: usize = 16;
/// The most values in a window.
pub(super) const MOST_VALUES: usize = 2048;

struct Bank {
    /// The side of the middle of a window that the filters see.
    side: usize,
    count: usize,
    /// A response's gain, and the threshold after it, for responses of unit deviation.
    gain: f32,
    threshold: f32,
}

/// Where the filters lie on an image.
pub(super) fn windows(image: ImageShape) -> Windows {
    let (side, shape) = (image.height.max(image.width), [image.height, image.width, image.channels]);
    let step = side.div_ceil(MOST_WINDOWS);
    Windows { shape, strides: image.strides(), size: ((side / 4).min(15) | 1).max((step + 1) | 1), step }
}

pub(super) fn learn(
    windows: Windows,
    images: &Prepared,
    random: Random,
    context: &Context,
) -> Result<Layer<Matrix>> {
    let (cpu, Windows { size, shape: [.., channels], .. }) = (Cpu::default(), windows);
    let (chosen, mut image) = (random.spread(256, images.rows()), Matrix::zeros(1, images.width()));
    let (mut cut, each) = (Matrix::zeros(windows.count(), windows.width()), 16_384 / chosen.len());
    let mut patches = Matrix::zeros(each * chosen.len(), windows.width());
    for (index, &row) in chosen.iter().enumerate() {
        images.row(row).write_to(image.row_mut(0));
        cpu.unfold(&mut cut, image.view(), windows);
        (0..each).for_each(|patch| {
            patches
                .row_mut(index * each + patch)
                .copy_from_slice(cut.row(random.child(index).below(patch, cut.rows())))
        });
    }
    let middle = |side: usize| {
        let inside = move |place: usize| ((size - side) / 2..(size + side) / 2).contains(&place);
        (0..windows.width())
            .filter(move |value| inside(value / channels / size) && inside(value / channels % size))
            .collect::<Vec<_>>()
    };
    let banks = [
        Bank { side: size, count: 28, gain: 40.0, threshold: 30.0 },
        Bank { side: (size / 3) | 3, count: 16, gain: 64.0, threshold: 0.0 },
    ];
    let mut filters: Vec<(Vec<usize>, Vec<f32>, f32)> = Vec::new();
    for Bank { side, count, gain, threshold } in banks {
        let values = middle(side.min(size));
        let learned = centroids(
            &Matrix::from_fn(patches.rows(), values.len(), |i, j| patches.row(i)[values[j]]),
            count,
            random,
            context,
        )?;
        filters.extend(
            learned.iter_rows().map(|filter| {
                (values.clone(), filter.iter().map(|weight| gain * weight).collect(), -threshold)
            }),
        );
    }
    let typical = (patches.cells().map(|value| f64::from(value).powi(2)).sum::<f64>()
        / (patches.rows() * patches.columns()) as f64)
        .sqrt()
        .max(1e-30) as f32;
    let corner = |value: &usize| value / channels / size <= size / 2 && value / channels % size <= size / 2;
    for value in middle(3).into_iter().filter(corner) {
        filters.push((vec![value], vec![30.0 / typical], 0.0));
    }
    let mut weights = Matrix::zeros(windows.width(), filters.len());
    for (filter, (values, own, _)) in filters.iter().enumerate() {
        values.iter().zip(own).for_each(|(&value, &weight)| weights.row_mut(value)[filter] = weight);
    }
    let bias = Matrix::from_fn(1, filters.len(), |_, filter| filters[filter].2);
    Ok(Layer { kind: Kind::Convolution(windows), ..Layer::dense(Activation::Silu, weights, bias) })
}

/// `count` filters as rows. Their responses to the livelier half of the patches have unit deviation.
fn centroids(patches: &Matrix, count: usize, random: Random, context: &Context) -> Result<Matrix> {
    let (cpu, width, mut patches) = (Cpu::default().threaded(), patches.columns(), patches.clone());
    let mut lengths = Vec::new();
    for patch in patches.iter_rows_mut() {
        let mean = patch.iter().sum::<f32>() / width as f32;
        patch.iter_mut().for_each(|value| *value -= mean);
        lengths.push(patch.iter().map(|value| value * value).sum::<f32>().sqrt());
    }
    let usual = lengths.iter().sum::<f32>() / lengths.len() as f32;
    let lively: Vec<usize> = (0..lengths.len()).filter(|&patch| lengths[patch] >= 0.999 * usual).collect();
    let patches = patches.select(lively.into_iter());

    // Whitening stops at the mean variance, so that fine noise stays small.
    let (scatter, axes) =
        symmetric_eigen(&cpu.multiply(patches.t(), patches.view())).ok_or_else(Error::too_large)?;
    let mean = scatter.iter().sum::<f64>() / width as f64 + 1e-30;
    let whitening = Matrix::from_fn(width, width, |i, j| {
        axes.row(i)[j] * (mean / (scatter[j].max(0.0) + mean)).sqrt() as f32
    });
    let mut whitened = cpu.multiply(patches.view(), whitening.view());
    whitened.iter_rows_mut().for_each(normalise);
    let mut filters =
        cpu.multiply(kmeans::quick_centres(&whitened, count, 10, random, context)?.view(), whitening.t());
    filters.iter_rows_mut().for_each(normalise);
    let responses = cpu.multiply(patches.view(), filters.t());
    let square = responses.cells().map(|value| f64::from(value).powi(2)).sum::<f64>()
        / (responses.rows() * responses.columns()) as f64;
    Ok(filters.map(|weight| weight / square.sqrt().max(1e-30) as f32))
}
