//! Corrects guessed classes of images by self-training. A network learns the guesses from warped copies, which
//! it cannot learn by heart. Each image then gets the class that the network gives its copies on average.

use tangentia_compute::{Buffer, Matrix};

use super::{Head, Scaling, Targets, likeliest, softmax};
use crate::Result;
use crate::methods::{Images, Job};
use crate::network::apply;
use crate::train::Ledger;

const ROUNDS: usize = 4;

/// Guesses again for the `open` rows. The `known` ones keep their classes.
pub(crate) fn revise(
    job: Job,
    images: &Images,
    mut targets: Targets,
    [open, known]: [&[u32]; 2],
) -> Result<Targets> {
    let (rows, classes, quiet) = (job.training.rows(), targets.classes(), job.context.unobserved());
    let head =
        Head { hidden: &[256, 256], dropout: 0.1, scaling: Scaling::None, length: 0.7, ..Head::NETWORK };
    job.context.reserve(8.0 * open.len() as f64 * classes as f64)?;
    let meter = job.context.stage("self-training", ROUNDS);
    for round in 0..ROUNDS {
        let job = Job { random: job.random.named("revision").child(round), context: &quiet, ..job };
        let layers = head.train(job, &images.features, &targets, &mut Ledger::default())?;
        let mut sums = Matrix::<f32>::zeros(open.len(), classes);
        for copy in 0..=images.copies.min(8) {
            let mut logits = apply(
                &layers,
                &images.features.select(open.iter().map(|&row| copy * rows + row as usize)),
                &quiet,
            )?;
            for (sums, chances) in sums.iter_rows_mut().zip(logits.iter_rows_mut()) {
                softmax(chances);
                sums.iter_mut().zip(chances).for_each(|(sum, chance)| *sum += *chance);
            }
        }
        let guess = |sums: &[f32]| (likeliest(sums).0, sums[likeliest(sums).0]);
        targets = Targets::guessed(
            targets.of_row,
            sums.columns(),
            known,
            open.iter().copied().zip(sums.iter_rows().map(guess)),
        );
        meter.advance(1)?;
    }
    Ok(targets)
}
