//! The default method: a code, a 2-D map and a decoder in one model. See docs/methods.md.

mod objective;
mod plan;
mod readout;
mod space;
mod start;
mod unfold;

use std::sync::Arc;

use objective::{Auto, CodeTerms, MapTerms};
use plan::Plan;
use space::Space;
use tangentia_compute::{Buffer, Cpu, Matrix, SparseMatrix};

use super::Job;
use crate::graph::Exhaustive;
use crate::model::{Map, Networks};
use crate::network::{Encoder, Layer, apply, apply_to};
use crate::penalty::SmoothnessWeights;
use crate::train::{Ledger, Run, Schedule};
use crate::{Config, Result};

type Layers = Vec<Layer<Matrix>>;

/// Weights against a reconstruction loss that is 1 for a decoder that knows only the mean.
const CONTRAST_WEIGHT: f64 = 0.05;
const MAP_WEIGHT: f64 = 0.2;
const FIRST_REPULSION: f64 = 0.3;
const LAST_REPULSION: f64 = 55.0;

pub(super) fn learn(job: Job, ledger: &mut Ledger) -> Result<Networks> {
    let stages = Stages::new(job, ledger)?;
    let Stages { plan, space, .. } = &stages;
    let (rows, components) = (space.rows.dense(), plan.components);
    (ledger.report.components, ledger.report.variance_kept) =
        (Some(components), Some(space.components.variance_kept()));

    let (passed, gain) = (plan.dims.min(components), 0.5);
    let encoder = start::network(
        &[&[components], &plan.encoder_widths[..], &[plan.dims]].concat(),
        passed,
        gain,
        job.random.named("encoder"),
    );
    let decoder = start::network(
        &[&[plan.dims], &plan.decoder_widths[..], &[components]].concat(),
        passed,
        1.0 / gain,
        job.random.named("decoder"),
    );
    let terms = CodeTerms {
        encoder_depth: encoder.len(),
        decoder_depth: decoder.len(),
        error_weights: space.error_weights(),
        graph_weight: job.config.graph_weight.unwrap_or(1.0) * CONTRAST_WEIGHT,
        // Uniform noise within r has the deviation r / √3.
        noise: job
            .config
            .corruption
            .map_or_else(|| stages.noise(), |deviation| Ok(deviation * 3f64.sqrt()))?,
        smoothness: SmoothnessWeights {
            contraction: job.config.contraction_weight.unwrap_or(0.0),
            hessian: job.config.hessian_weight.unwrap_or(0.0),
            noise: job.config.hessian_noise.unwrap_or(0.3),
        },
    };
    let mut layers =
        stages.train(rows, Some(&terms), None, &[encoder, decoder].concat(), plan.code, ledger)?;
    layers
        .push(stages.lay_out(&apply_to(&layers[..terms.encoder_depth], &space.rows, job.context)?, ledger)?);
    let map = MapTerms { weight: MAP_WEIGHT, repulsion: [LAST_REPULSION; 2] };
    let mut encoder = stages.train(rows, Some(&terms), Some(map), &layers, plan.joint, ledger)?;
    let map = encoder.split_off(terms.encoder_depth + terms.decoder_depth);
    let mut decoder = encoder.split_off(terms.encoder_depth);

    encoder.insert(0, space.projection.clone());
    let (codes, last) =
        (apply_to(&encoder, &space.sample, job.context)?, decoder.pop().expect("a decoder has a layer"));
    decoder.push(readout::solve(
        &apply(&decoder, &codes, job.context)?,
        &space.sample,
        &last,
        &space.components.inverse(|j| space.gains[j]),
    )?);
    let map = stages.with_way_back(map, &codes)?;
    Ok(if job.config.dims == Some(2) || plan.dims == 2 {
        Networks::new([encoder, map.forward].concat(), Some([map.back, decoder].concat()))
    } else {
        Networks { map: Some(map), ..Networks::new(encoder, Some(decoder)) }
    })
}

/// A map of another method's code, laid out by the graph of the input.
pub(super) fn map_of_frozen_code(job: Job, encoder: Encoder, ledger: &mut Ledger) -> Result<Map> {
    // The options of training belong to the other method.
    let config = Config {
        dims: None,
        components: None,
        epochs: None,
        batch_size: None,
        learning_rate: None,
        ..job.config.clone()
    };
    let mut stages = Stages::new(Job { config: &config, ..job }, ledger)?;
    stages.plan.layout = Schedule {
        steps: stages.plan.layout.steps + stages.plan.joint.steps,
        last_rate: 0.0,
        ..stages.plan.layout
    };
    let codes = job.training.project(encoder, job.context)?;
    stages.with_way_back(vec![stages.lay_out(&codes, ledger)?], &codes)
}

/// What the stages of training share.
struct Stages<'a> {
    job: Job<'a>,
    plan: Plan,
    space: Arc<Space>,
    graph: Arc<SparseMatrix>,
}

impl<'a> Stages<'a> {
    fn new(job: Job<'a>, ledger: &mut Ledger) -> Result<Self> {
        let plan = Plan::new(job.training.rows(), job.training.width(), job.config);
        let space = job.training.shared(format!("space {:?}", (plan.components, job.config.seed)), || {
            Space::new(job, plan.components)
        })?;
        let graph = space.graph(job, ledger)?;
        Ok(Self { job, plan, space, graph })
    }

    /// Noise about as large as the gaps between rows teaches the encoder the space between them.
    fn noise(&self) -> Result<f64> {
        let (rows, cpu) = (&self.space.rows, Cpu::default());
        let sample = self.job.random.named("gaps").spread(192, rows.rows());
        let mut gaps = Exhaustive::new(rows).search(
            &rows.select(&sample),
            2,
            &self.job.context.silent(),
            |query, list| {
                list.drain()
                    .map(|(_, other)| rows.squared_distance(cpu, sample[query], other as usize))
                    .fold(0.0, f32::max)
            },
        )?;
        gaps.sort_by(f32::total_cmp);
        let typical = f64::from(gaps[gaps.len() / 2]);
        // Fewer rows need more of it; past the size of the gaps it would drown them.
        let share = (0.25 * (rows.rows() as f64 / 50_000.0).powf(-0.3)).min(1.0);
        Ok(share * (3.0 * typical / rows.width() as f64).sqrt())
    }

    fn train(
        &self,
        rows: &Matrix,
        code: Option<&CodeTerms<Matrix>>,
        map: Option<MapTerms>,
        layers: &[Layer<Matrix>],
        schedule: Schedule,
        ledger: &mut Ledger,
    ) -> Result<Layers> {
        let backend = Cpu::default();
        let objective = Auto { backend, rows, graph: &self.graph, pairs: self.plan.pairs, code, map };
        let random = self.job.random.named(schedule.stage);
        ledger.train(
            Run { backend, objective: &objective, validation: None, schedule, random },
            layers,
            self.job.context,
        )
    }

    /// Trains anchors on frozen codes. Weak repulsion at first keeps groups whole.
    fn lay_out(&self, codes: &Matrix, ledger: &mut Ledger) -> Result<Layer<Matrix>> {
        let anchors = start::map(
            codes,
            &self.graph,
            self.plan.anchors,
            self.job.random.named("anchors"),
            self.job.context,
        )?;
        let terms = MapTerms { weight: 1.0, repulsion: [FIRST_REPULSION, LAST_REPULSION] };
        Ok(self.train(codes, None, Some(terms), &[anchors], self.plan.layout, ledger)?.remove(0))
    }

    fn with_way_back(&self, forward: Layers, codes: &Matrix) -> Result<Map> {
        let codes = codes.select(self.job.random.named("mapped").spread(1 << 15, codes.rows()).into_iter());
        let back = start::unmap(
            &apply(&forward, &codes, self.job.context)?,
            &codes,
            self.plan.anchors,
            self.job.random.named("way back"),
            self.job.context,
        )?;
        Ok(Map { forward, back: vec![back] })
    }
}
