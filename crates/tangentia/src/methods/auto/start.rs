//! The layers that training starts from.

use tangentia_compute::{Buffer, Matrix, Random, SparseMatrix};

use super::plan::Plan;
use super::unfold::unfold;
use crate::cluster::kmeans;
use crate::graph::Exhaustive;
use crate::network::{Activation, Layer, apply};
use crate::prepare::{Components, Precision, Prepared};
use crate::{Context, Result};

/// The most edges of a row that shape the first map.
const MOST_EDGES: usize = 16;

/// An encoder of so many inputs, and a decoder to the components.
pub(super) fn networks(plan: &Plan, inputs: usize, random: Random) -> [Vec<Layer<Matrix>>; 2] {
    let (Plan { components, dims, encoder_widths, decoder_widths, .. }, gain) = (plan, 0.5);
    let passed = inputs.min(*dims).min(*components);
    [
        network(&[&[inputs], &encoder_widths[..], &[*dims]].concat(), passed, gain, random.named("encoder")),
        network(
            &[&[*dims], &decoder_widths[..], &[*components]].concat(),
            passed,
            1.0 / gain,
            random.named("decoder"),
        ),
    ]
}

/// SiLU layers and a last linear one, which start by passing on their first `passed` inputs times `gain`.
/// So an encoder and a decoder start as PCA. That takes two units for each input: SiLU(x) - SiLU(-x) = x.
fn network(widths: &[usize], passed: usize, gain: f32, random: Random) -> Vec<Layer<Matrix>> {
    let last = widths.len() - 2;
    let passed = widths[1..=last].iter().fold(passed, |passed, width| passed.min(width / 2));
    let layer = |(index, pair): (usize, &[usize])| {
        let activation = if index == last { Activation::Linear } else { Activation::Silu };
        let reach = if index == last { 0.3 } else { 1.0 } / (pair[0] as f32).sqrt();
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
        let rows = random.named("sample").spread(40 * count, points.rows());
        let sample = Prepared::Dense(points.select(rows.iter().copied()));
        let centres = kmeans::quick_centres(sample.dense(), count, 5, random, context)?;
        let gap = |_, list: &mut tangentia_compute::Shortlist| {
            list.drain().map(|(score, _)| score).reduce(|first, second| second - first)
        };
        let gaps =
            Exhaustive::new(&Prepared::Dense(centres.clone())).search(&sample, 2, &context.silent(), gap)?;
        let size =
            (0..sample.rows()).map(|row| sample.squared_length(row)).sum::<f32>() / sample.rows() as f32;
        let mut gaps: Vec<f32> = gaps.into_iter().flatten().filter(|&gap| gap > 1e-6 * size).collect();
        gaps.sort_by(f32::total_cmp);
        let typical = gaps.get(gaps.len() / 2).copied().unwrap_or(size.max(1.0));
        Ok(Self { sample, rows, centres, gain: (2.0 * sharpness as f32 / typical).sqrt() })
    }
}

/// Anchors among the codes, with their first places on the map.
pub(super) fn map(
    codes: &Matrix,
    graph: &SparseMatrix,
    count: usize,
    random: Random,
    context: &Context,
) -> Result<Layer<Matrix>> {
    let Spread { centres, gain, .. } = Spread::new(codes, count, 1.3, random, context)?;
    let (anchors, context) = (Prepared::Dense(centres), context.unobserved());
    let components = Components::of(&anchors, anchors.width().min(2), Precision::Fine, random, &context)?;
    let scores = apply(&[components.projection(|_| 1.0)], anchors.dense(), &context)?;
    // A little jitter lets points that start on a line leave it.
    let jitter =
        |i, j| 0.01 * components.variances[0].sqrt() as f32 * random.named("jitter").child(i).signed(j);
    let flat = Matrix::from_fn(anchors.rows(), 2, |i, j| {
        scores.row(i).get(j).copied().unwrap_or(0.0) + jitter(i, j)
    });

    let rows = random.named("edges").spread(8 * count, codes.rows());
    let edges =
        rows.iter().flat_map(|&row| graph.row_entries(row).take(MOST_EDGES).map(move |(other, _)| other));
    let ends: Vec<usize> = rows.iter().copied().chain(edges).collect();
    let ends = kmeans::assign(anchors.dense(), &codes.select(ends.into_iter()), &context)?;
    let (own, others) = ends.split_at(rows.len());
    let own = rows
        .iter()
        .zip(own)
        .flat_map(|(&row, &anchor)| std::iter::repeat_n(anchor, graph.row(row).0.len().min(MOST_EDGES)));
    Ok(Layer::anchors(anchors.dense(), gain, &unfold(&flat, own.zip(others.iter().copied()))))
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
    let groups = kmeans::assign(&centres, sample.dense(), context)?;
    let codes = codes.select(rows.into_iter());
    // An anchor that is nearest to no row keeps the code of the row that is nearest to it.
    let nearest = kmeans::assign(sample.dense(), &centres, context)?;
    let mut values = codes.select(nearest.into_iter().map(|row| row as usize));
    kmeans::Means::new(&values, groups.len()).update(&groups, &codes, &mut values);
    Ok(Layer::anchors(&centres, gain, &values))
}
