//! Guesses the classes of unlabelled rows from three opinions: the labels spread over the graph, logistic
//! regression, and the regression's chances averaged over neighbours. Held-out labels weigh the opinions.

use tangentia_compute::{Backend, Buffer, Cpu, Input, Matrix, SparseMatrix, Start};

use super::{Classes, Head, Scaling, Targets, likeliest, softmax};
use crate::Result;
use crate::methods::Job;
use crate::network::apply;
use crate::network::formulas::AddProduct;
use crate::train::Ledger;

/// The chance that a label's random walk goes on, and the rounds that solve for it.
const PERSISTENCE: f64 = 0.99;
const ROUNDS: usize = 50;
/// The weights where no held-out label says otherwise, and those to choose from.
const USUAL_WEIGHTS: [f32; 3] = [2.0, 0.5, 0.25];
const WEIGHTS: [f32; 7] = [0.0, 0.12, 0.25, 0.5, 1.0, 2.0, 4.0];

pub(super) struct Teacher<'a> {
    job: Job<'a>,
    classes: &'a Classes,
    features: &'a Matrix,
    /// The chances of a step from each row to each other, and the weight of each row's edges.
    walk: SparseMatrix,
    degrees: Vec<f32>,
}

/// The logarithms of each class's chance for each row, by each opinion.
pub(super) struct Opinions([Matrix; 3]);

impl<'a> Teacher<'a> {
    pub fn new(job: Job<'a>, classes: &'a Classes, features: &'a Matrix, affinity: &SparseMatrix) -> Self {
        let mut walk = affinity.clone();
        let degrees: Vec<f32> =
            (0..walk.rows()).map(|row| walk.row(row).1.iter().sum::<f32>() + 1e-6).collect();
        (0..walk.rows())
            .for_each(|row| walk.values_mut(row).iter_mut().for_each(|weight| *weight /= degrees[row]));
        Self { job, classes, features, walk, degrees }
    }

    /// From the labels of the `known` rows.
    pub fn opinions(&self, known: &[u32]) -> Result<Opinions> {
        let targets = Targets::plain(self.classes.of_row.clone(), self.classes.names.len(), known.to_vec());
        let head = Head {
            scaling: Scaling::Together,
            prior: 20.0 / self.features.columns() as f64,
            length: 0.3 / self.job.config.effort.share(),
            ..Head::LOGISTIC
        };
        let layers = head.train(self.job, self.features, &targets, &mut Ledger::default())?;
        let mut regression = apply(&layers, self.features, self.job.context)?;
        regression.iter_rows_mut().for_each(softmax);
        let averaged = (0..3).fold(regression.clone(), |chances, _| {
            self.step(&chances, Matrix::zeros(chances.rows(), chances.columns()))
        });
        Ok(Opinions([self.spread(&targets)?, regression, averaged].map(|mut chances| {
            for row in chances.iter_rows_mut() {
                let total = row.iter().map(|chance| chance.max(0.0)).sum::<f32>() + 1e-30;
                row.iter_mut().for_each(|chance| *chance = (chance.max(0.0) / total + 1e-3).ln());
            }
            chances
        })))
    }

    /// Solves u = sources + persistence · walk · u (Zhou et al., 2004), with Chebyshev's momentum.
    fn spread(&self, Targets { of_row, pool, .. }: &Targets) -> Result<Matrix> {
        let (mut sources, mut sizes) =
            (Matrix::zeros(of_row.len(), self.classes.names.len()), vec![0.0f32; self.classes.names.len()]);
        pool.iter().for_each(|&row| sizes[of_row[row as usize] as usize] += 1.0);
        for (row, class) in pool.iter().map(|&row| (row as usize, of_row[row as usize] as usize)) {
            // More labels of a class may mean that it is larger, or only that it got more attention.
            sources.row_mut(row)[class] = 1.0 / (sizes[class].sqrt() * self.degrees[row]);
        }
        let cpu = Cpu::default().threaded();
        let momentum = 2.0 / (1.0 + (1.0 - PERSISTENCE * PERSISTENCE).sqrt());
        let (mut now, mut before) = (sources.clone(), sources.clone());
        for _ in 0..ROUNDS {
            self.job.context.check()?;
            // Scaled so that the product adds to it with no factor, which then applies to the whole.
            let (mut next, factor) = (before, momentum * PERSISTENCE);
            cpu.map(
                AddProduct,
                [Input::Cells(sources.view()), Input::Output(0), Input::Scalar((1.0 - momentum) / factor)],
                [next.view_mut()],
            );
            next = self.step(&now, next);
            cpu.map(
                AddProduct,
                [Input::Scalar(0.0), Input::Output(0), Input::Scalar(factor)],
                [next.view_mut()],
            );
            (before, now) = (now, next);
        }
        Ok(now)
    }

    /// `start + walk · values`.
    fn step(&self, values: &Matrix, mut start: Matrix) -> Matrix {
        Cpu::default().threaded().sparse_product(start.view_mut(), Start::Output, &self.walk, values.view());
        start
    }

    /// The weights under which the labels of held-out rows are likeliest, with a pull towards the usual ones.
    pub fn weigh<'b>(&self, trials: impl Iterator<Item = (&'b Opinions, &'b [u32])> + Clone) -> [f32; 3] {
        let mut logits = vec![0.0; self.classes.names.len()];
        let mut cost = |weights: [f32; 3]| {
            let mut sum: f32 = weights
                .iter()
                .zip(USUAL_WEIGHTS)
                .map(|(weight, usual)| (weight.sqrt() - usual.sqrt()).powi(2))
                .sum();
            for (opinions, row) in trials
                .clone()
                .flat_map(|(opinions, held)| held.iter().map(move |&row| (opinions, row as usize)))
            {
                opinions.blend(row, weights, &mut logits);
                softmax(&mut logits);
                // The floor keeps one wrong label from deciding.
                sum -= (logits[self.classes.of_row[row] as usize] + 0.01).ln();
            }
            sum
        };
        let mut best = (cost(USUAL_WEIGHTS), USUAL_WEIGHTS);
        for opinion in (0..3).cycle().take(9) {
            for weight in WEIGHTS {
                let mut weights = best.1;
                weights[opinion] = weight;
                best = std::cmp::min_by(best, (cost(weights), weights), |a, b| a.0.total_cmp(&b.0));
            }
        }
        best.1
    }

    /// The `known` labels, and the surer guesses for the rows that have none.
    pub fn targets(&self, opinions: &Opinions, weights: [f32; 3], known: &[u32]) -> Targets {
        let mut logits = vec![0.0; self.classes.names.len()];
        let guesses = self.classes.unlabelled.iter().map(|&row| {
            opinions.blend(row as usize, weights, &mut logits);
            (row, likeliest(&logits))
        });
        Targets::guessed(self.classes.of_row.clone(), self.classes.names.len(), known, guesses)
    }
}

impl Opinions {
    fn blend(&self, row: usize, weights: [f32; 3], logits: &mut [f32]) {
        for (class, logit) in logits.iter_mut().enumerate() {
            *logit =
                self.0.iter().zip(weights).map(|(opinion, weight)| weight * opinion.row(row)[class]).sum();
        }
    }
}
