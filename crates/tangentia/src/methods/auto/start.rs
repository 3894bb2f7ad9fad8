//! The layers that training starts from.

use tangentia_compute::{Buffer, Matrix, Random};

use super::plan::knob;
use crate::cluster::kmeans;
use crate::graph::Exhaustive;
use crate::network::{Activation, Layer, apply};
use crate::prepare::{Components, Precision, Prepared};
use crate::{Context, Result};

/// SiLU layers and a last linear one, which start by passing on their first `passed` inputs times `gain`.
/// So an encoder and a decoder start as PCA. That takes two units for each input: SiLU(x) - SiLU(-x) = x.
pub(super) fn network(widths: &[usize], passed: usize, gain: f32, random: Random) -> Vec<Layer<Matrix>> {
    let last = widths.len() - 2;
    let passed = if gain == 0.0 {
        0
    } else {
        widths[1..=last].iter().fold(passed, |passed, width| passed.min(width / 2))
    };
    let layer = |(index, pair): (usize, &[usize])| {
        let activation = if index == last { Activation::Linear } else { Activation::Silu };
        let reach = (if index == last && passed > 0 { knob("lastinit", 0.3) } else { knob("init", 1.0) })
            as f32
            / (pair[0] as f32).sqrt();
        let mut layer = Layer::random(activation, pair[0], pair[1], reach, random.child(index));
        let units = |value: usize, is_hidden| {
            if is_hidden { vec![(2 * value, 1.0), (2 * value + 1, -1.0)] } else { vec![(value, 1.0)] }
        };
        for value in 0..passed {
            for (output, output_sign) in units(value, index < last) {
                if index < last {
                    layer.tensors[0].iter_rows_mut().for_each(|row| row[output] = 0.0);
                }
                for (input, input_sign) in units(value, index > 0) {
                    layer.tensors[0].row_mut(input)[output] =
                        input_sign * output_sign * if index == last { gain } else { 1.0 };
                }
            }
        }
        layer
    };
    widths.windows(2).enumerate().map(layer).collect()
}

/// Anchors that are spread over some points.
pub(super) struct Spread {
    /// The points that the anchors were placed among, and their rows.
    pub sample: Prepared,
    pub rows: Vec<usize>,
    pub centres: Matrix,
    /// The gain at which a typical point's second anchor has e^-`sharpness` of the weight of its first.
    pub gain: f32,
}

impl Spread {
    pub fn new(
        points: &Matrix,
        count: usize,
        sharpness: f64,
        random: Random,
        context: &Context,
    ) -> Result<Self> {
        let (rows, context) =
            (random.named("sample").spread(40 * count, points.rows()), context.unobserved());
        let sample = Prepared::Dense(points.select(rows.iter().copied()));
        let centres = kmeans::quick_centres(sample.dense(), count, 5, random, &context)?;
        let gap = |_, list: &mut tangentia_compute::Shortlist| {
            list.drain().map(|(score, _)| score).reduce(|first, second| second - first)
        };
        let gaps = Exhaustive::new(&Prepared::Dense(centres.clone())).search(
            &sample,
            2,
            &context.stage("", 0),
            gap,
        )?;
        let size =
            (0..sample.rows()).map(|row| sample.squared_length(row)).sum::<f32>() / sample.rows() as f32;
        let mut gaps: Vec<f32> = gaps.into_iter().flatten().filter(|&gap| gap > 1e-6 * size).collect();
        gaps.sort_by(f32::total_cmp);
        let typical = gaps.get(gaps.len() / 2).copied().unwrap_or(size.max(1.0));
        Ok(Self { sample, rows, centres, gain: (2.0 * sharpness as f32 / typical).sqrt() })
    }
}

/// Anchors among the codes, placed on the map by their first two principal components.
pub(super) fn map(codes: &Matrix, count: usize, random: Random, context: &Context) -> Result<Layer<Matrix>> {
    let Spread { centres, gain, .. } = Spread::new(codes, count, knob("sharp", 1.2), random, context)?;
    let axes = centres.columns().min(2);
    let components = Components::of(
        &Prepared::Dense(centres.clone()),
        axes,
        Precision::Fine,
        random,
        &context.unobserved(),
    )?;
    let scale = (knob("spread", 2.0) / components.variances[0].sqrt().max(1e-30)) as f32;
    let scores = apply(&[components.projection(|_| scale)], &centres);
    // A little jitter lets points that start on a line leave it.
    let position = |i, j| {
        scores.row(i).get(j).copied().unwrap_or(0.0) + 0.01 * random.named("jitter").child(i).signed(j)
    };
    Ok(Layer::anchors(&centres, gain, &Matrix::from_fn(centres.rows(), 2, position)))
}

/// The way back from the map: anchors on it, each with the mean code of its rows.
pub(super) fn unmap(
    points: &Matrix,
    codes: &Matrix,
    count: usize,
    random: Random,
    context: &Context,
) -> Result<Layer<Matrix>> {
    let Spread { sample, rows, centres, gain } = Spread::new(points, count, 1.5, random, context)?;
    let groups =
        kmeans::assign(&Prepared::Dense(centres.clone()), &sample, &context.unobserved().stage("", 0))?;
    let codes = codes.select(rows.into_iter());
    // An anchor that is nearest to no row keeps the code of the row that is nearest to it.
    let nearest =
        kmeans::assign(&sample, &Prepared::Dense(centres.clone()), &context.unobserved().stage("", 0))?;
    let mut values = codes.select(nearest.into_iter().map(|row| row as usize));
    kmeans::move_to_means(&mut values, &codes, &groups);
    Ok(Layer::anchors(&centres, gain, &values))
}
