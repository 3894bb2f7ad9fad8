//! Locality preserving projections (He and Niyogi, 2003): the linear map under which neighbours are closest.
//!
//! On the leading principal components X, it takes the largest eigenvectors of XᵀWX a = β XᵀDX a, where W
//! is the graph made symmetric and D holds its row sums.

use tangentia_compute::decompose::symmetric_eigen;
use tangentia_compute::{Backend, Buffer, Cpu, Matrix, Start};

use super::Job;
use crate::config::default_dims;
use crate::graph::{Usual, symmetric};
use crate::model::Networks;
use crate::network::{Activation, Encoder, Layer};
use crate::prepare::{Components, Precision};
use crate::train::Ledger;
use crate::{EdgeWeights, Error, Result};

pub(super) fn learn(job: Job, ledger: &mut Ledger) -> Result<Networks> {
    let (Job { training, config, random, context, .. }, cpu) = (job, Cpu::default().threaded());
    let graph = symmetric(&*job.graph(Usual { neighbors: 5, weights: EdgeWeights::Binary }, ledger)?);
    let wanted = config.dims.unwrap_or(default_dims(training.width()));
    let count = config.components.unwrap_or(100.max(2 * wanted)).min(training.width()).min(training.rows());
    let sample = Precision::Rough.sample(training, random.named("sample"))?;
    let components = Components::of(&sample, count, Precision::Rough, random.named("axes"), context)?;
    (ledger.report.components, ledger.report.variance_kept) = (Some(count), Some(components.variance_kept()));
    let variances = &components.variances;
    let whitening = components.projection(|j| {
        if variances[j] > 1e-6 * variances[0] { variances[j].sqrt().recip() as f32 } else { 0.0 }
    });
    let rows = training.project(Encoder::of(std::slice::from_ref(&whitening)), context)?;

    let degrees: Vec<f32> = (0..rows.rows()).map(|row| graph.row(row).1.iter().sum()).collect();
    let mut weighted = Matrix::from_fn(rows.rows(), count, |i, j| degrees[i] * rows.row(i)[j]);
    let (masses, axes) =
        symmetric_eigen(&cpu.multiply(rows.t(), weighted.view())).ok_or_else(Error::too_large)?;
    let rank = masses.iter().take_while(|&&mass| mass > 1e-5 * masses[0]).count();
    let dims = config.dims.unwrap_or(wanted.min(rank).max(1));
    if dims > rank {
        return Err(Error::Data(format!(
            "the rows with edges vary in only {rank} of the {count} components, which is too few for --dims {dims}"
        )));
    }
    // In this basis XᵀDX is the total degree times the identity, so each code has a mean square of about 1.
    let total: f64 = degrees.iter().map(|&degree| f64::from(degree)).sum();
    let basis = Matrix::from_fn(count, rank, |i, j| axes.row(i)[j] * (total / masses[j]).sqrt() as f32);
    cpu.sparse_product(weighted.view_mut(), Start::Zero, &graph, rows.view());
    let closeness = cpu.multiply(cpu.multiply(rows.t(), weighted.view()).view(), basis.view());
    let (_, directions) =
        symmetric_eigen(&cpu.multiply(basis.t(), closeness.view())).ok_or_else(Error::too_large)?;
    let projection =
        cpu.multiply(basis.view(), Matrix::from_fn(rank, dims, |i, j| directions.row(i)[j]).view());
    Ok(Networks::new(
        vec![Layer::dense(Activation::Linear, projection, Matrix::zeros(1, dims)).after(&whitening)],
        None,
    ))
}
