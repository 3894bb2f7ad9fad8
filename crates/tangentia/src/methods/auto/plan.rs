//! The sizes and schedules of `auto`. They depend on the shape of the data and on the options, nothing else.

use crate::config::default_dims;
use crate::train::Schedule;
use crate::{Config, Effort};

pub fn knob(name: &str, default: f64) -> f64 {
    std::env::var(format!("K_{name}")).map_or(default, |v| v.parse().unwrap())
}

pub(super) struct Plan {
    /// The size of the code that the networks learn. Under `--dims 2` it is inside the model, before the map.
    pub dims: usize,
    pub components: usize,
    pub encoder_widths: Vec<usize>,
    pub decoder_widths: Vec<usize>,
    pub anchors: usize,
    /// Rows drawn for one shard, each with a neighbour.
    pub pairs: usize,
    pub code: Schedule,
    pub layout: Schedule,
    pub joint: Schedule,
}

impl Plan {
    pub fn new(rows: usize, width: usize, config: &Config) -> Self {
        let dims = config.dims.filter(|&dims| dims != 2).unwrap_or(default_dims(width));
        let (length, units, anchors) = match config.effort {
            Effort::Fast => (0.35, 128, 256),
            Effort::Normal => (1.0, 128, 384),
            Effort::Best => (4.0, 256, 1024),
        };
        let units = (knob("units", units as f64) as usize).max(4 * dims);
        let batch = config.batch_size.unwrap_or(knob("batch", 256.0) as usize);
        let shards = batch.div_ceil(knob("shard", 128.0) as usize).max(if batch >= 64 { 2 } else { 1 });
        let steps = match config.epochs {
            Some(epochs) => (epochs * rows).div_ceil(batch) as f64,
            None => length * knob("len", 12.0) * (rows.max(400) as f64).sqrt(),
        };
        let rate = config.learning_rate.unwrap_or(knob("lr", 0.01));
        let schedule = |stage, share: f64, rate, fall, last_rate| Schedule {
            stage,
            steps: (share * steps).ceil() as usize,
            shards,
            rate,
            fall,
            last_rate,
            weight_decay: knob("wd", 0.01),
        };
        let dunits = (knob("dunits", units as f64) as usize).max(4 * dims);
        Self {
            dims,
            components: (knob("comps", 64.0) as usize).max(2 * dims).min(width).min(rows),
            encoder_widths: config.hidden.clone().unwrap_or(vec![units; knob("depth", 2.0) as usize]),
            decoder_widths: vec![dunits; knob("ddepth", 2.0) as usize],
            anchors: (knob("anchors", anchors as f64) as usize)
                .min((rows as f64 / knob("rpa", 2.0)) as usize)
                .max(2),
            pairs: batch.div_ceil(shards),
            code: schedule("code", knob("s1", 0.5), rate, knob("f1", 0.5), knob("l1", 0.2)),
            layout: schedule(
                "map",
                knob("s2", 0.4),
                rate * knob("lr2", 1.0),
                knob("f2", 0.4),
                knob("l2", 0.3),
            ),
            joint: schedule("code and map", knob("s3", 0.35), rate * knob("lr3", 0.5), knob("f3", 0.9), 0.0),
        }
    }
}
