//! The papers' pipeline for images: sample patches, normalise their contrast, whiten them, and learn
//! filters with the chosen method. The model then convolves an image with the filters, and pools.

use tangentia_compute::{Buffer, Matrix};

use super::Job;
use crate::model::Networks;
use crate::network::{Patches, apply_to};
use crate::prepare::{Components, Precision, Prepared, Scaler, Training};
use crate::train::Ledger;
use crate::{Config, Dataset, Error, Method, Result, Rows};

/// Added to each variance before whitening, so that fine noise stays small (Coates et al., 2011).
const WHITENING_FLOOR: f64 = 0.1;
const FILTERS: usize = 150;

pub(super) fn learn(job: Job, ledger: &mut Ledger) -> Result<Networks> {
    let Job { training, config, random, context, .. } = job;
    let unknown = || Error::Data("--features patches needs images; say their size with --image-shape".into());
    let image = training.source.schema().image.ok_or_else(unknown)?;
    let size = config.patch_size.unwrap_or((image.height.min(image.width) / 3).clamp(2, 8));
    let patches = Patches { image, size, pool: config.pool.unwrap_or(2) };
    if !patches.fits() {
        return Err(Error::Data(format!(
            "images of {}x{} are too small for --patch-size {size} with --pool {}",
            image.height, image.width, patches.pool
        )));
    }
    let (down, across) = patches.positions();
    let count = config.patches.unwrap_or(160_000.min(training.rows() * down * across));
    context.reserve(16.0 * count as f64 * patches.width() as f64)?;
    let sample = Prepared::Dense(sample(job, patches, count)?);

    let kept = config.components.unwrap_or(patches.width() - 1).min(patches.width());
    let components = Components::of(&sample, kept, Precision::Fine, random.named("whitening"), context)?;
    let whitening =
        components.projection(|j| (components.variances[j] + WHITENING_FLOOR).sqrt().recip() as f32);
    let whitened = Dataset::from(Rows::dense(
        kept,
        apply_to(std::slice::from_ref(&whitening), &sample, context)?.cells().collect::<Vec<_>>(),
    )?);
    drop(sample);

    // The nearly linear code of `auto` would cancel out under pooling.
    let method = if config.method == Method::Auto { Method::Cae } else { config.method };
    let filters = config.dims.unwrap_or(if method.is_stacked() { FILTERS } else { kept.div_ceil(2) });
    let config = Config { method, dims: Some(filters), components: None, ..config.clone() };
    let training = Training::with_scaler(&whitened, Scaler::identity(kept), context)?;
    let mut encoder = super::core(Job { training: &training, config: &config, ..job }, ledger)?.encoder;
    encoder[0] = encoder[0].after(&whitening);
    Ok(Networks { patches: Some(patches), map: None, ..Networks::new(encoder, None) })
}

/// `count` patches from random places, as evenly spread over the images as a few megabytes at a time allow.
fn sample(Job { training, random, context, .. }: Job, patches: Patches, count: usize) -> Result<Matrix> {
    let (random, (down, across)) = (random.named("patches"), patches.positions());
    let images = random.spread(count, training.rows());
    let (mut sample, mut scanned, meter) =
        (Matrix::zeros(count, patches.width()), Vec::new(), context.stage("patches", images.len()));
    let at_once = training.rows_within(1 << 22).max(1);
    for (part, rows) in images.chunks(at_once).enumerate() {
        let prepared = training.prepare(rows)?;
        for row in 0..rows.len() {
            patches.scan(&prepared, row, &mut scanned);
            for patch in (part * at_once + row..sample.rows()).step_by(images.len()) {
                let place = random.child(patch);
                patches.cut(&scanned, place.below(0, down), place.below(1, across), sample.row_mut(patch));
            }
        }
        meter.advance(rows.len())?;
    }
    Ok(sample)
}
