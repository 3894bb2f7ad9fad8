//! What `auto` learns from where rows are images: pooled filter responses, for each image and for warped copies.

use std::sync::Arc;

use rayon::prelude::*;
use tangentia_compute::{Buffer, Cpu, Matrix};

use super::warps::Warps;
use super::{filters, space};
use crate::methods::Job;
use crate::network::{Batch, Layer, Pass, apply_to};
use crate::prepare::{Components, Precision, Prepared};
use crate::{Config, ImageShape, Result, Schema};

const COMPONENTS: usize = 128;
/// The warped copies of all images together, where they serve clusters or classes.
const COPIES: usize = 420_000;
const MOST_COPIES_EACH: usize = 24;
const TILE: usize = 24;

pub(crate) struct Images {
    /// The filters, and the projection of their responses on leading components.
    pub front: Vec<Layer<Matrix>>,
    /// Every image through the front, then a warped copy of each, then another, and so on.
    pub features: Matrix,
    pub copies: usize,
}

impl Images {
    /// The images' shape, if the options ask for filters and the rows are images that have room for them.
    pub fn shape(schema: &Schema, config: &Config) -> Option<ImageShape> {
        let fits = |image: &ImageShape| {
            image.height.min(image.width) >= 12 && filters::windows(*image).width() <= filters::MOST_VALUES
        };
        schema.image.filter(|image| config.learns_filters() && fits(image))
    }

    /// Made once for the code and the classifier.
    pub fn shared(job: Job, shape: ImageShape) -> Result<Arc<Self>> {
        let count = job.config.components.unwrap_or(COMPONENTS);
        job.training.shared(
            format!("images {:?}", (count, job.config.seed, job.config.seeks_groups())),
            || {
                let (Job { training, context, .. }, random) = (job, job.random.named("filters"));
                let sample = training.sample(training.rows_within(16 << 20).clamp(256, 4096), random)?;
                let filters = filters::learn(filters::windows(shape), &sample, random, context)?;
                let responses = Prepared::Dense(apply_to(std::slice::from_ref(&filters), &sample, context)?);
                let components = Components::of(
                    &responses,
                    count.min(responses.width()).min(responses.rows()),
                    Precision::Rough,
                    random,
                    context,
                )?;
                let gains = space::gains(&components.variances);
                Self::through(job, shape, vec![filters, components.projection(|j| gains[j])])
            },
        )
    }

    /// The rows and their copies through a front that is learned already.
    fn through(
        Job { training, config, random, context, .. }: Job,
        shape: ImageShape,
        front: Vec<Layer<Matrix>>,
    ) -> Result<Self> {
        let (rows, width) = (training.rows(), front[1].outputs());
        let all = if config.seeks_groups() { COPIES } else { COPIES / 3 };
        let copies = (all / rows).clamp(1, MOST_COPIES_EACH);
        context.reserve(4.5 * ((copies + 1) * rows) as f64 * width as f64)?;
        let warps = Warps::new(&training.sample(256, random)?, shape);
        let (mut features, meter) =
            (Matrix::zeros((copies + 1) * rows, width), context.stage("warping", (copies + 1) * rows));
        let (stride, at_once) = (features.stride(), training.rows_within(16 << 20).max(TILE));
        for first in (0..rows).step_by(at_once) {
            let images = training.prepare(&(first..rows.min(first + at_once)).collect::<Vec<_>>())?;
            for copy in 0..=copies {
                let target =
                    &mut features.padded_mut()[(copy * rows + first) * stride..][..images.rows() * stride];
                let buffers = || (None, Matrix::default(), vec![0.0; images.width()]);
                target.par_chunks_mut(TILE * stride).enumerate().try_for_each_init(
                    buffers,
                    |(pass, batch, image), (tile, target)| {
                        batch.reshape(target.len() / stride, images.width());
                        for (warped, row) in batch.iter_rows_mut().zip(tile * TILE..) {
                            images.row(row).write_to(if copy == 0 { warped } else { image });
                            if copy > 0 {
                                warps.warp(
                                    image,
                                    warped,
                                    random.named("warps").child(copy * rows + first + row),
                                );
                            }
                        }
                        let pass = Pass::reuse(pass, Cpu::default(), &front, batch.rows());
                        target.copy_from_slice(pass.forward(&front, Batch::Dense(batch.view())).padded_mut());
                        meter.advance(batch.rows())
                    },
                )?;
            }
        }
        Ok(Self { front, features, copies })
    }

    /// The features of the images themselves.
    pub fn originals(&self) -> Prepared {
        Prepared::Dense(self.features.select(0..self.features.rows() / (self.copies + 1)))
    }
}
