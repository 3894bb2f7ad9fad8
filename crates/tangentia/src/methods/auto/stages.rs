//! The steps that a fit by `auto` is made of.

use std::sync::Arc;

use tangentia_compute::{Backend, Buffer, Cpu, Matrix, SparseMatrix};

use super::distributed::Remote;
use super::images::Images;
use super::objective::{Auto, CodeTerms, Inputs, MapTerms, Pins};
use super::plan::Plan;
use super::space::{self, Space};
use super::{Layers, readout, start};
use crate::Result;
use crate::device::on_device;
use crate::graph::Exhaustive;
use crate::methods::Job;
use crate::model::{Map, Networks};
use crate::network::{Layer, apply, apply_to};
use crate::penalty::SmoothnessWeights;
use crate::prepare::Prepared;
use crate::train::{Ledger, Run, Schedule};

/// Weights against a reconstruction loss that is 1 for a decoder that knows only the mean.
const CONTRAST_WEIGHT: f64 = 0.05;
const MAP_WEIGHT: f64 = 0.2;
const FIRST_REPULSION: f64 = 0.3;
const LAST_REPULSION: f64 = 55.0;

/// What the stages of training share.
pub(super) struct Stages<'a> {
    pub job: Job<'a>,
    pub plan: Plan,
    pub space: Arc<Space>,
    pub graph: Arc<SparseMatrix>,
    /// The rows that may be drawn.
    pub pool: Vec<u32>,
    pub pins: Option<Pins<Matrix>>,
}

impl<'a> Stages<'a> {
    pub fn new(job: Job<'a>, ledger: &mut Ledger) -> Result<Self> {
        let plan = Plan::new(
            job.training,
            ledger.remote.as_ref().map_or(job.training.rows(), Remote::planned_rows),
            job.config,
        );
        let space = Space::shared(job, plan.components)?;
        let graph = match plan.image.filter(|_| !job.has_fixed_graph()) {
            Some(shape) => space::graph_among(job, &Images::shared(job, shape)?.originals(), ledger)?,
            None => space.graph(job, ledger)?,
        };
        ledger.remote.iter().try_for_each(|remote| remote.deal(job, &space))?;
        Ok(Self { job, plan, space, graph, pool: job.split()?.kept, pins: None })
    }

    /// The terms on the code, for an encoder and a decoder of these depths.
    pub fn code_terms<'b>(
        &self,
        inputs: Inputs<'b, Matrix>,
        [encoder_depth, decoder_depth]: [usize; 2],
    ) -> CodeTerms<'b, Matrix> {
        let config = self.job.config;
        CodeTerms {
            inputs,
            encoder_depth,
            decoder_depth,
            error_weights: self.space.error_weights(),
            graph_weight: config.graph_weight.unwrap_or(1.0) * self.plan.contrast * CONTRAST_WEIGHT,
            smoothness: SmoothnessWeights {
                contraction: config.contraction_weight.unwrap_or(0.0),
                hessian: config.hessian_weight.unwrap_or(0.0),
                noise: config.hessian_noise.unwrap_or(0.3),
            },
        }
    }

    /// The reach of the input's noise. Noise about as large as the gaps between rows teaches the encoder
    /// the space between them.
    pub fn noise(&self, rows: &Prepared) -> Result<f64> {
        if let Some(deviation) = self.job.config.corruption {
            // Uniform noise within r has the deviation r / √3.
            return Ok(deviation * 3f64.sqrt());
        }
        let cpu = Cpu::default();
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
        Ok(self.plan.noise * share * (3.0 * typical / rows.width() as f64).sqrt())
    }

    /// Trains an encoder and a decoder, and the map if one follows them in `layers`.
    pub fn train_code(
        &self,
        terms: &CodeTerms<Matrix>,
        layers: &[Layer<Matrix>],
        schedule: Schedule,
        ledger: &mut Ledger,
    ) -> Result<Layers> {
        let map = (layers.len() > terms.encoder_depth + terms.decoder_depth)
            .then(|| MapTerms { weight: MAP_WEIGHT, repulsion: [self.last_repulsion(); 2] });
        match &ledger.remote {
            Some(remote) => remote.train(self, (terms, map), layers, schedule, &mut ledger.report),
            None => self.train(self.space.rows.dense(), Some(terms), map, layers, schedule, ledger),
        }
    }

    /// Trains new anchors on frozen codes. Weak repulsion at first keeps groups whole.
    pub fn lay_out(&self, codes: &Matrix, ledger: &mut Ledger) -> Result<Layer<Matrix>> {
        let random = self.job.random.named("anchors");
        let anchors = start::map(codes, &self.graph, self.plan.anchors, random, self.job.context)?;
        self.train_map(codes, anchors, ledger)
    }

    pub fn train_map(
        &self,
        codes: &Matrix,
        anchors: Layer<Matrix>,
        ledger: &mut Ledger,
    ) -> Result<Layer<Matrix>> {
        let terms = MapTerms { weight: 1.0, repulsion: [FIRST_REPULSION, self.last_repulsion()] };
        Ok(self.train(codes, None, Some(terms), &[anchors], self.plan.layout, ledger)?.remove(0))
    }

    /// Weak repulsion gives compact groups, as a small `min_dist` does in UMAP.
    fn last_repulsion(&self) -> f64 {
        LAST_REPULSION
            * self.job.config.min_dist.map_or(1.0, |distance| ((distance + 0.005) / 0.105).powf(0.7))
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
        let (Self { job, plan, graph, pool, pins, .. }, random) =
            (self, self.job.random.named(schedule.stage));
        on_device!(job.context, Cpu::default(), |backend| {
            let (rows, inputs) = (&*backend.place(rows), code.map(|code| backend.place(code.inputs.rows)));
            let code = code.zip(inputs.as_deref()).map(|(code, inputs)| code.on(backend, inputs));
            let pins = pins.as_ref().map(|pins| pins.on(backend));
            let objective = Auto {
                backend,
                rows,
                pool,
                graph,
                pairs: plan.pairs,
                code: code.as_ref(),
                map,
                pins: pins.as_ref(),
            };
            ledger.train(
                Run { backend, objective: &objective, validation: None, schedule, random },
                layers,
                job.context,
            )
        })
    }

    /// From trained layers to networks that take and give whole rows. `front` comes before the encoder.
    pub fn finish(&self, front: Layers, mut encoder: Layers, terms: &CodeTerms<Matrix>) -> Result<Networks> {
        let (Self { job, space, .. }, map) =
            (self, encoder.split_off(terms.encoder_depth + terms.decoder_depth));
        let mut decoder = encoder.split_off(terms.encoder_depth);
        encoder.splice(..0, front);
        let (codes, last) =
            (apply_to(&encoder, &space.sample, job.context)?, decoder.pop().expect("a decoder has a layer"));
        let hidden = apply(&decoder, &codes, job.context)?;
        decoder.push(readout::solve(
            &hidden,
            &space.sample,
            &last,
            &space.components.inverse(|j| space.gains[j]),
        )?);
        let map = self.with_way_back(map, &codes)?;
        Ok(if job.config.dims == Some(2) || self.plan.dims == 2 {
            Networks::new([encoder, map.forward].concat(), Some([map.back, decoder].concat()))
        } else {
            Networks { map: Some(map), ..Networks::new(encoder, Some(decoder)) }
        })
    }

    pub fn with_way_back(&self, forward: Layers, codes: &Matrix) -> Result<Map> {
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
