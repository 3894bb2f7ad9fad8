//! Graph regularised non-negative matrix factorisation (Cai, He, Han and Huang, 2011).
//!
//! It minimises ‖X - V Uᵀ‖² + λ tr(Vᵀ L V) over non-negative codes V and basis U by multiplicative updates.
//! There is no encoder: a row's code is its non-negative least squares fit to the basis.

use tangentia_compute::decompose::symmetric_eigen;
use tangentia_compute::{Backend, Buffer, Cpu, Formula, Input, Lane, Matrix, Random, SparseMatrix, Start};

use super::Job;
use crate::config::default_dims;
use crate::graph::{Usual, symmetric};
use crate::model::Networks;
use crate::network::{Activation, Kind, Layer};
use crate::prepare::Prepared;
use crate::train::Ledger;
use crate::{EdgeWeights, Error, Result};

pub(super) fn learn(job: Job, ledger: &mut Ledger) -> Result<Networks> {
    let Job { training, config, random, context, .. } = job;
    let rows = training.all_rows(context)?;
    for row in 0..rows.rows() {
        let mut negative = None;
        rows.row(row)
            .for_each_nonzero(|column, value| negative = negative.or((value < 0.0).then_some(column)));
        if let Some(column) = negative {
            let name = training.source.schema().feature_name(column);
            return Err(Error::Row {
                row,
                fault: format!(
                    "column {name} is negative once scaled, and gnmf takes no such values; use --scale minmax"
                ),
            });
        }
    }
    let graph = symmetric(&*job.graph(Usual { neighbors: 5, weights: EdgeWeights::Binary }, ledger)?);
    let rounds = config.epochs.unwrap_or((config.effort.share() * 200.0) as usize);
    let (dims, weight) =
        (config.dims.unwrap_or(default_dims(training.width())), config.graph_weight.unwrap_or(100.0));
    let (meter, started) = (context.stage("factorising", rounds), std::time::Instant::now());
    let (basis, codes) = factorise(&rows, &graph, dims, weight, rounds, random, |objective| {
        ledger.report.history.push(objective as f32);
        meter.advance(1)
    })?;
    (ledger.report.steps, ledger.report.training_seconds) = (rounds, started.elapsed().as_secs_f64());
    ledger.report.training_codes =
        Some(ndarray::Array2::from_shape_fn(codes.view().shape(), |(i, j)| codes.row(i)[j]));
    let decoder = Layer::dense(Activation::Linear, basis.transposed(), Matrix::zeros(1, basis.rows()));
    Ok(Networks::new(least_squares(&basis)?, Some(vec![decoder])))
}

/// The basis, with unit columns, and the codes. `observe` hears the objective for a row, once a round.
fn factorise(
    rows: &Prepared,
    graph: &SparseMatrix,
    dims: usize,
    weight: f64,
    rounds: usize,
    random: Random,
    mut observe: impl FnMut(f64) -> Result<()>,
) -> Result<(Matrix, Matrix)> {
    let (cpu, count) = (Cpu::default().threaded(), rows.rows());
    let start = |rows, name| Matrix::from_fn(rows, dims, |i, j| random.named(name).child(i).uniform(j));
    let (mut basis, mut codes) = (start(rows.width(), "basis"), start(count, "codes"));
    normalise(&mut basis, &mut codes);
    let degrees = Matrix::from_fn(count, 1, |row, _| graph.row(row).1.iter().sum());
    let (transposed_product, size) = (
        rows.transposed_product(cpu),
        (0..count).map(|row| f64::from(rows.squared_length(row))).sum::<f64>(),
    );
    let (mut seen, mut fitted, mut near, mut terms) =
        (codes.clone(), codes.clone(), codes.clone(), degrees.clone());
    for _ in 0..rounds {
        let (wanted, got) = (
            transposed_product(&codes),
            cpu.multiply(basis.view(), cpu.multiply(codes.t(), codes.view()).view()),
        );
        let no_graph = || Input::Scalar(0.0);
        let inputs = [
            Input::Output(0),
            Input::Cells(wanted.view()),
            Input::Cells(got.view()),
            no_graph(),
            no_graph(),
            no_graph(),
        ];
        cpu.reduce(Update, inputs, [basis.view_mut()], Some(Matrix::zeros(got.rows(), 1).view_mut()));

        rows.product(cpu, &mut seen, Start::Zero, &basis);
        cpu.product(
            fitted.view_mut(),
            Start::Zero,
            codes.view(),
            cpu.multiply(basis.t(), basis.view()).view(),
        );
        cpu.sparse_product(near.view_mut(), Start::Zero, graph, codes.view());
        let [seen, fitted, near] = [&seen, &fitted, &near].map(|cells| Input::Cells(cells.view()));
        let inputs =
            [Input::Output(0), seen, fitted, near, Input::PerRow(degrees.view(), 0), Input::Scalar(weight)];
        cpu.reduce(Update, inputs, [codes.view_mut()], Some(terms.view_mut()));
        observe((size + cpu.total(&terms, 0)) / count as f64)?;
    }
    normalise(&mut basis, &mut codes);
    Ok((basis, codes))
}

/// The multiplicative update of one factor, and the terms of the objective before it, apart from ‖X‖².
struct Update;

impl Formula<6, 1, 1> for Update {
    #[inline(always)]
    fn apply<L: Lane>([value, seen, fitted, near, degree, weight]: [L; 6]) -> ([L; 1], [L; 1]) {
        let (up, down) = (weight.mul_add(near, seen), weight.mul_add(degree * value, fitted));
        // The floor keeps a dying value from becoming subnormal.
        ([(value * up / (down + 1e-30)).max(value.constant(1e-15))], [value * (down - up - seen)])
    }
}

/// Gives the basis unit columns, and leaves the product of the factors as it is.
fn normalise(basis: &mut Matrix, codes: &mut Matrix) {
    let mut squares = Matrix::zeros(1, basis.columns());
    Cpu::default().column_squares(&mut squares, basis);
    let lengths: Vec<f32> = squares.cells().map(|square| square.sqrt().max(1e-15)).collect();
    basis
        .iter_rows_mut()
        .for_each(|row| row.iter_mut().zip(&lengths).for_each(|(value, length)| *value /= length));
    codes
        .iter_rows_mut()
        .for_each(|row| row.iter_mut().zip(&lengths).for_each(|(value, length)| *value *= length));
}

/// The two layers that solve non-negative least squares against the basis.
fn least_squares(basis: &Matrix) -> Result<Vec<Layer<Matrix>>> {
    let (cpu, dims) = (Cpu::default(), basis.columns());
    let (values, axes) =
        symmetric_eigen(&cpu.multiply(basis.t(), basis.view())).ok_or_else(Error::too_large)?;
    // ADMM is fastest with its penalty at the geometric mean of the extreme eigenvalues.
    let penalty = (values[0] * values[dims - 1].max(1e-6 * values[0])).sqrt();
    let scaled = Matrix::from_fn(dims, dims, |i, j| {
        (f64::from(axes.row(i)[j]) / (values[j].max(0.0) + penalty)) as f32
    });
    let inverse = cpu.multiply(scaled.view(), axes.t());
    let ridge =
        Layer::dense(Activation::Linear, cpu.multiply(basis.view(), inverse.view()), Matrix::zeros(1, dims));
    Ok(vec![
        ridge,
        Layer { kind: Kind::NonNegative, tensors: vec![inverse.map(|value| value * penalty as f32)] },
    ])
}
