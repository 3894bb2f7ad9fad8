//! What a fit keeps track of across its runs: the report, and the checkpoint.

use std::time::Instant;

use tangentia_compute::{Backend, Matrix};

use super::checkpoint::{Checkpoint, Saved};
use super::trainer::Trainer;
use super::{Objective, Run};
use crate::device::Gpu;
use crate::distributed::Remote;
use crate::network::Layer;
use crate::{Context, Report, Result};

#[derive(Default)]
pub(crate) struct Ledger {
    pub report: Report,
    pub checkpoint: Option<Checkpoint>,
    /// Set where the fit holds only a sample, and other machines train.
    pub remote: Option<Remote>,
}

impl Ledger {
    /// Trains from `start`, or from where the checkpoint has this run.
    pub fn train<B: Backend, O: Objective<B>>(
        &mut self,
        run: Run<B, O>,
        start: &[Layer<Matrix>],
        context: &Context,
    ) -> Result<Vec<Layer<Matrix>>> {
        let (backend, schedule) = (run.backend, run.schedule);
        let mut trainer = Trainer::new(run, start);
        if let Some(saved) = self.checkpoint.as_mut().and_then(Checkpoint::begin_run) {
            trainer.state().zip(&saved.tensors).for_each(|(tensor, saved)| backend.write(tensor, saved));
            trainer.counters = saved.counters.clone();
            self.report.resumed_steps += saved.counters.steps;
        }
        let weights = start.iter().map(|layer| layer.tensors.len()).sum();
        let meter = context.stage(schedule.stage, schedule.steps - trainer.counters.steps);
        let started = Instant::now();
        while !trainer.counters.is_done {
            trainer.advance()?;
            let (outcome, counters) = (meter.advance(1), &trainer.counters);
            if let Some(checkpoint) = self
                .checkpoint
                .as_mut()
                .filter(|checkpoint| outcome.is_err() || counters.is_done || checkpoint.is_due())
            {
                let (kept, counters) =
                    (if counters.is_done { weights } else { usize::MAX }, counters.clone());
                let tensors = trainer.state().take(kept).map(|tensor| backend.download(tensor)).collect();
                context.gpu().map_or(Ok(()), Gpu::check)?;
                checkpoint.save(Saved { counters, tensors })?;
            }
            outcome?;
        }
        self.report.steps += trainer.counters.steps;
        self.report.history.extend(&trainer.counters.history);
        self.report.training_seconds += started.elapsed().as_secs_f64();
        let layers = trainer.layers();
        context.check().and(layers)
    }
}
