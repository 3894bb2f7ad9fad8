//! Goes on training a model on new rows, beside stand-ins for the old rows that are pinned in place.

use tangentia_compute::decompose::symmetric_eigen;
use tangentia_compute::{Backend, Buffer, Cpu, Matrix, Start};

use super::objective::{Inputs, Pins};
use super::stages::Stages;
use super::{Layers, Space};
use crate::cluster::kmeans;
use crate::methods::Job;
use crate::model::Networks;
use crate::network::{Activation, Encoder, Kind, Layer, apply};
use crate::novelty::Prototypes;
use crate::penalty::Pinned;
use crate::train::{Ledger, Schedule};
use crate::{Error, Result};

/// The weights of a stand-in's squared move in the code, and on the map.
const STIFFNESS: [f32; 2] = [2.0, 5.0];
/// A direction outside the components joins them if it holds this share of the variance.
const NEW_DIRECTION: f64 = 0.02;
/// What one update may add, and the most that a model grows to.
const COMPONENTS: [usize; 2] = [8, 256];
const ANCHORS: [usize; 2] = [48, 2048];

/// The job's first `new` rows are the new ones, of which the `kept` may be drawn. The rest are stand-ins.
pub(crate) fn extend(
    job: Job,
    old: &Networks,
    new: usize,
    kept: &[u32],
    ledger: &mut Ledger,
) -> Result<Networks> {
    let (mut stages, all, context) = (Stages::new(job, ledger)?, job.training.rows(), job.context);
    let (layers, space) = (old.inner_encoder().layers, stages.space.clone());
    let has_filters = matches!(layers[0].kind, Kind::Convolution(_));
    let (mut front, mut encoder) =
        (layers[..1 + usize::from(has_filters)].to_vec(), layers[1 + usize::from(has_filters)..].to_vec());
    if !has_filters {
        widen(&mut front[0], &mut encoder[0], &space)?;
    }
    let mut decoder = old.inner_decoder().expect("auto has a decoder").to_vec();
    let last = decoder.last_mut().expect("a decoder has a layer");
    *last = space.projection.after(last);

    let inputs = job.training.project(Encoder::of(&front), context)?;
    let codes = apply(&encoder, &inputs, context)?;
    let places = apply(old.inner_map(), &codes, context)?;
    let pinned = |targets: &Matrix, weight| Pinned {
        targets: targets.clone(),
        weights: Matrix::from_fn(all, 1, |row, _| if row < new { 0.0 } else { weight }),
    };
    stages.pins = Some(Pins { codes: pinned(&codes, STIFFNESS[0]), places: pinned(&places, STIFFNESS[1]) });
    // The room that rows take on the map follows their share of the draws. A few rows get enough to be learned.
    let prototypes = &old.novelty.as_ref().expect("the stand-ins came from its prototypes").prototypes;
    let ratio =
        (new as f32 / prototypes.sizes.iter().sum::<f32>()).clamp(0.1 * (new as f32 / 100.0).min(1.0), 1.0);
    let draws = (all - new).max((kept.len() as f32 / ratio) as usize);
    let (new_rows, old_rows) = (kept.iter().copied().cycle(), (new as u32..all as u32).cycle());
    stages.pool = new_rows.take((ratio * draws as f32).ceil() as usize).chain(old_rows.take(draws)).collect();
    let gentler = |schedule: Schedule| Schedule { rate: 0.3 * schedule.rate, weight_decay: 0.0, ..schedule };
    stages.plan.layout = gentler(stages.plan.layout);

    // Noise would smooth the pinned function a little more with every update.
    let terms = stages.code_terms(Inputs::unwarped(&inputs, 0.0), [encoder.len(), decoder.len()]);
    let mut layers: Layers =
        stages.train_code(&terms, &[encoder, decoder].concat(), gentler(stages.plan.code[0]), ledger)?;
    let codes = apply(&layers[..terms.encoder_depth], &inputs, context)?;
    let anchors = with_new_anchors(
        job,
        &old.inner_map()[0],
        &codes.select(0..new),
        prototypes,
        &places.select(new..all),
        ratio,
    )?;
    layers.push(stages.train_map(&codes, anchors, ledger)?);
    let layers = stages.train_code(&terms, &layers, gentler(stages.plan.joint), ledger)?;
    stages.finish(front, layers, &terms)
}

/// Adds to `projection` the strong directions of `space` that it lacks. `next` starts by ignoring them.
fn widen(projection: &mut Layer<Matrix>, next: &mut Layer<Matrix>, space: &Space) -> Result<()> {
    let (cpu, components, (width, count)) =
        (Cpu::default().threaded(), &space.components, projection.weights().view().shape());
    let mut outside = Matrix::from_fn(width, components.axes.columns(), |i, j| {
        components.axes.row(i)[j] * components.variances[j].sqrt() as f32
    });
    // The projection's columns are at right angles to each other.
    let (mut squares, mut inside) =
        (Matrix::zeros(1, count), cpu.multiply(projection.weights().t(), outside.view()));
    cpu.column_squares(&mut squares, projection.weights());
    inside
        .iter_rows_mut()
        .zip(squares.cells())
        .for_each(|(row, square)| row.iter_mut().for_each(|cell| *cell /= -square.max(1e-30)));
    cpu.product(outside.view_mut(), Start::Output, projection.weights().view(), inside.view());

    let (variances, rotation) =
        symmetric_eigen(&cpu.multiply(outside.t(), outside.view())).ok_or_else(Error::too_large)?;
    let strong =
        variances.iter().take_while(|&&variance| variance > NEW_DIRECTION * components.total_variance);
    let added = strong.count().min(COMPONENTS[0]).min(COMPONENTS[1].saturating_sub(count));
    // Each gets a deviation of 2, like the old leading components.
    let directions = cpu.multiply(
        outside.view(),
        Matrix::from_fn(rotation.rows(), added, |i, j| 2.0 * rotation.row(i)[j] / variances[j] as f32).view(),
    );
    let shift = cpu.multiply(components.mean.view(), directions.view()).map(|value| -value);
    *projection = Layer::dense(
        Activation::Linear,
        beside(projection.weights(), &directions),
        beside(projection.bias(), &shift),
    );
    next.tensors[0] =
        beside(&next.weights().transposed(), &Matrix::zeros(next.outputs(), added)).transposed();
    Ok(())
}

/// Adds anchors among the new codes that are far from every prototype. They start at the most central spot that
/// has room for them. `ratio` is that of the new rows to the old ones, which are at `places`.
fn with_new_anchors(
    job: Job,
    old: &Layer<Matrix>,
    codes: &Matrix,
    prototypes: &Prototypes,
    places: &Matrix,
    ratio: f32,
) -> Result<Layer<Matrix>> {
    let (Kind::Anchors { gain }, cpu, random) = (old.kind, Cpu::default(), job.random.named("new anchors"))
    else {
        unreachable!("a map is a layer of anchors")
    };
    let sample = codes.select(random.spread(4096, codes.rows()).into_iter());
    let centres =
        kmeans::quick_centres(&sample, (sample.rows() / 4).clamp(1, ANCHORS[0]), 5, random, job.context)?;
    let usual = prototypes.spreads.iter().sum::<f32>() / prototypes.spreads.len() as f32;
    let distances: Vec<f32> = prototypes.distances(cpu, &centres, &mut Matrix::default()).collect();
    let room = ANCHORS[1].saturating_sub(old.bias().columns());
    let far: Vec<usize> =
        (0..centres.rows()).filter(|&centre| distances[centre] > 3.0 * usual).take(room).collect();

    let sample = places.select(random.spread(1000, places.rows()).into_iter());
    let reach = sample.cells().fold(1.0, |reach, value| value.abs().max(reach));
    let radius = reach * (0.1 + 0.8 * (ratio * far.len() as f32 / centres.rows() as f32).sqrt());
    let spots = (0..1600)
        .map(|spot| [spot / 40, spot % 40].map(|step| (reach + 1.01 * radius) * (step as f32 / 19.5 - 1.0)));
    let free = spots
        .filter(|spot| sample.iter_rows().all(|place| cpu.squared_distance(place, spot) > radius * radius));
    let spot = free.min_by(|a, b| a[0].hypot(a[1]).total_cmp(&b[0].hypot(b[1]))).expect("the border is free");
    let values = Matrix::from_fn(far.len(), 2, |i, j| spot[j] + 0.02 * reach * random.child(i).signed(j));
    let added = Layer::anchors(&centres.select(far.into_iter()), gain, &values);
    Ok(Layer {
        kind: old.kind,
        tensors: old.tensors.iter().zip(&added.tensors).map(|(old, added)| beside(old, added)).collect(),
    })
}

/// The columns of both.
fn beside(left: &Matrix, right: &Matrix) -> Matrix {
    let columns = left.columns();
    Matrix::from_fn(left.rows(), columns + right.columns(), |i, j| {
        if j < columns { left.row(i)[j] } else { right.row(i)[j - columns] }
    })
}
