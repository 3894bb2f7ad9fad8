//! The sizes and schedules of `auto`. They depend on the shape of the data and on the options, nothing else.

use super::Images;
use crate::config::default_dims;
use crate::prepare::Training;
use crate::train::{Rule, Schedule};
use crate::{Config, Effort, ImageShape};

const COMPONENTS: usize = 64;
/// The pairs in a shard are each other's negatives, so this is also their number.
const PAIRS_PER_SHARD: usize = 64;
const RATE: f64 = 0.01;

#[derive(Clone)]
pub(super) struct Plan {
    /// Set where the encoder learns filters from warped images.
    pub image: Option<ImageShape>,
    /// The share of the neighbours that may be warped.
    pub warped: f64,
    /// The input's noise and the weight of the graph, against their usual sizes.
    pub noise: f64,
    pub contrast: f64,
    /// The size of the code that the networks learn. Under `--dims 2` it is inside the model, before the map.
    pub dims: usize,
    pub components: usize,
    pub encoder_widths: Vec<usize>,
    pub decoder_widths: Vec<usize>,
    pub anchors: usize,
    /// Rows drawn for one shard, each with a neighbour.
    pub pairs: usize,
    /// Where there are several runs, the graph is rebuilt in the code after each.
    pub code: Vec<Schedule>,
    pub layout: Schedule,
    pub joint: Schedule,
}

impl Plan {
    /// The steps are for `all_rows` rows, of which the training rows may be a sample.
    pub fn new(training: &Training, all_rows: usize, config: &Config) -> Self {
        let (rows, width) = (training.rows(), training.width());
        let image = Images::shape(training.source.schema(), config);
        let dims = config.dims.filter(|&dims| dims != 2).unwrap_or(default_dims(width));
        // Steps grow about with the root of the rows: a small set needs many passes, and a large one few.
        let (steps_per_root, batch, encoder, decoder, anchors) = match config.effort {
            Effort::Fast => (7.0, 128, [128, 128], [96, 160], 256),
            Effort::Normal => (19.0, 128, [128, 128], [96, 160], 256),
            Effort::Best => (28.0, 256, [256, 256], [192, 256], 1024),
        };
        let size = all_rows.max(500) as f64;
        let steps = steps_per_root * size.sqrt() * (size / 60_000.0).powf(0.16).min(1.0);
        let batch = config.batch_size.unwrap_or(batch);
        let steps = config.epochs.map_or(steps, |epochs| (epochs * all_rows).div_ceil(batch) as f64);
        let (shards, rate) = (batch.div_ceil(PAIRS_PER_SHARD), config.learning_rate.unwrap_or(RATE));
        let schedule = |stage, share: f64, rate, fall, last_rate| {
            let steps = (share * steps).ceil() as usize;
            Schedule { stage, steps, shards, rule: Rule::Adam, rate, fall, last_rate, weight_decay: 0.01 }
        };
        let wide_enough = |widths: [usize; 2]| widths.map(|width| width.max(4 * dims)).to_vec();
        let plan = Self {
            image,
            warped: 0.0,
            noise: 1.0,
            contrast: 1.0,
            dims,
            components: config.components.unwrap_or(COMPONENTS.max(2 * dims)).min(width).min(rows),
            encoder_widths: config.hidden.clone().unwrap_or_else(|| wide_enough(encoder)),
            decoder_widths: wide_enough(decoder),
            anchors: anchors.min(rows / 2).max(2),
            pairs: batch.div_ceil(shards),
            code: vec![schedule("code", 0.35, rate, 0.5, 0.2)],
            layout: schedule("map", 0.55, rate, 0.4, 0.3),
            joint: schedule("code and map", 0.5, 0.8 * rate, 0.9, 0.0),
        };
        match image {
            None => plan,
            // Ignoring warps and rebuilding the graph draw a class together, at the cost of the order within it.
            Some(_) if config.seeks_groups() => Self {
                warped: 1.0,
                contrast: 2.0,
                code: ["code", "code again"].map(|stage| schedule(stage, 0.2, rate, 0.5, 0.2)).into(),
                layout: schedule("map", 0.35, rate, 0.4, 0.3),
                joint: schedule("code and map", 0.4, 0.8 * rate, 0.9, 0.0),
                ..plan
            },
            Some(_) => Self { warped: 0.25, noise: 0.5, ..plan },
        }
    }
}
