//! How many clusters a graph shows: as many as last longest while the resolution of modularity falls.

use tangentia_compute::Random;

use super::groups::{Groups, count};
use crate::{Context, Result};

/// The resolution falls from the first by a factor of √2 in each step.
const FIRST_RESOLUTION: f64 = 8.0;
const STEPS: usize = 26;
/// Clusters should last for this many steps to either side.
const WINDOW: usize = 2;
/// At this step a quarter of the edges that chance would give keeps two groups together. Other steps cost a little.
const LIKELIEST_STEP: usize = 10;
const COST_PER_STEP: f64 = 0.04;
/// A group of fewer rows is no cluster.
const LEAST_ROWS: f64 = 5.0;

pub(super) fn of_clusters(rows: &Groups, random: Random, context: &Context) -> Result<usize> {
    let (mut top, mut levels) = (None::<Groups>, Vec::new());
    for step in 0..STEPS {
        let resolution = FIRST_RESOLUTION * 0.5f64.powf(step as f64 / 2.0);
        while let groups = top.as_ref().unwrap_or(rows)
            && let parts = groups.gathered(resolution, random)
            && count(&parts) < groups.len()
        {
            context.check()?;
            top = Some(groups.merged(&parts));
        }
        let (groups, total) = (&top.as_ref().unwrap_or(rows).nodes, rows.volume());
        let entropy: f64 =
            groups.iter().map(|group| group.volume / total * (total / group.volume).ln()).sum();
        levels.push((groups.iter().filter(|group| group.volume >= LEAST_ROWS).count(), entropy));
    }
    let unrest = |&step: &usize| {
        levels[step - WINDOW].1 - levels[step + WINDOW].1
            + COST_PER_STEP * step.abs_diff(LIKELIEST_STEP) as f64
    };
    // All rows together would last for ever, so that wins only where nothing else lasts at all.
    let steps = (WINDOW..STEPS - WINDOW).filter(|&step| levels[step].0 > 1 || step <= LIKELIEST_STEP);
    Ok(steps.min_by(|a, b| unrest(a).total_cmp(&unrest(b))).map_or(1, |step| levels[step].0.max(1)))
}
