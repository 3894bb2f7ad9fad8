//! Groups of rows, and how well they agree with labels.

mod agreement;
mod cut;
mod groups;
pub(crate) mod kmeans;
mod number;

pub use agreement::Agreement;
use groups::Groups;
pub use kmeans::{Clustering, kmeans};
use tangentia_compute::{Buffer, Matrix, SparseMatrix};

use crate::classify::{Head, Targets, likeliest};
use crate::methods::Job;
use crate::network::{Layer, apply};
use crate::train::Ledger;
use crate::{Clusters, Error, Result};

/// Bounds the memory of the logits of many clusters.
const ROWS_AT_ONCE: usize = 4096;

/// Refuses more clusters than rows, before any training.
pub(crate) fn check(clusters: Option<Clusters>, rows: usize) -> Result<()> {
    match clusters {
        Some(Clusters::Count(count)) if count > rows => Err(Error::Data(format!(
            "--clusters {count} needs at least as many rows, and the data has {rows}"
        ))),
        _ => Ok(()),
    }
}

/// Each row's part of the graph.
pub(crate) fn find(job: Job, clusters: Clusters, affinity: &SparseMatrix) -> Result<Targets> {
    let (rows, random) = (Groups::of_rows(affinity.clone()), job.random.named("clusters"));
    let count = match clusters {
        Clusters::Count(count) => count,
        Clusters::Auto => number::of_clusters(&rows, random, job.context)?,
    };
    Ok(Targets::balanced(cut::cut(&rows, count, random, job.context)?, count, 0..rows.len() as u32))
}

/// The layers from a code to a logit for each part. The largest cluster is the first.
pub(crate) fn learn(
    job: Job,
    codes: &Matrix,
    parts: &Targets,
    ledger: &mut Ledger,
) -> Result<Vec<Layer<Matrix>>> {
    let (mut layers, count) =
        (Head { stage: "clusters", ..Head::NETWORK }.train(job, codes, parts, ledger)?, parts.classes());
    let mut sizes = vec![0; count];
    for first in (0..codes.rows()).step_by(ROWS_AT_ONCE) {
        let some = codes.select(first..codes.rows().min(first + ROWS_AT_ONCE));
        apply(&layers, &some, job.context)?.iter_rows().for_each(|logits| sizes[likeliest(logits).0] += 1);
    }
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by_key(|&cluster| std::cmp::Reverse(sizes[cluster]));
    let last = layers.last_mut().expect("a head has a layer");
    *last = last.map(|tensor| tensor.transposed().select(order.iter().copied()).transposed());
    ledger.report.cluster_sizes = order.iter().map(|&cluster| sizes[cluster]).collect();
    if let empty @ 1.. = sizes.iter().filter(|&&size| size == 0).count() {
        ledger.report.warnings.push(format!("{empty} of the {count} clusters hold no training row: the code does not tell so many groups apart"));
    }
    Ok(layers)
}
