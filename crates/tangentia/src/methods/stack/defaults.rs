//! The settings of one layer that the user left open, scaled from that layer's input.

use tangentia_compute::{Buffer, Cpu, Matrix, Random, SparseMatrix};

use super::objective::Penalties;
use crate::methods::Job;
use crate::network::{Activation, Layer};
use crate::penalty::{Fit, SmoothnessWeights};
use crate::prepare::{Components, Precision, Prepared, Statistics};
use crate::{Config, Error, Features, Loss, Method, Noise, Result};

/// The variance of a pixel of handwritten digits, the scale at which the papers state their settings.
const PAPERS_VARIANCE: f64 = 0.067;

impl Statistics {
    fn variance(&self) -> f64 {
        self.total_variance() / self.variances.len() as f64
    }

    /// A sigmoid decodes only what lies within its range.
    pub(super) fn fit(&self, config: &Config) -> Result<Fit> {
        let [low, high] = self.range;
        let usual = if matches!(config.method, Method::Cae | Method::Caeh | Method::Dae) {
            Loss::CrossEntropy
        } else {
            Loss::Mse
        };
        match (low >= -1e-6 && high <= 1.0 + 1e-6, config.loss) {
            (true, loss) if loss.unwrap_or(usual) == Loss::CrossEntropy => Ok(Fit::CrossEntropy),
            (true, _) => Ok(Fit::SigmoidSquared),
            (false, Some(Loss::CrossEntropy)) => Err(Error::Data(format!(
                "--loss cross-entropy needs values from 0 to 1, and the scaled ones go from {low} to {high}; use --scale minmax or --loss mse"
            ))),
            (false, _) => Ok(Fit::Squared),
        }
    }

    /// A tied layer whose units start around the activity `resting`, and which starts by decoding the mean.
    pub(super) fn first_weights(
        &self,
        units: usize,
        resting: f32,
        fit: Fit,
        random: Random,
    ) -> Layer<Matrix> {
        let inputs = self.means.len();
        let reach = (0.5 / self.total_variance().sqrt()).min((24.0 / (inputs + units) as f64).sqrt());
        let mut layer = Layer::random(Activation::Sigmoid, inputs, units, reach as f32, random);
        let means = Matrix::from_fn(1, inputs, |_, column| -self.means[column] as f32);
        layer.tensors[1] = Cpu::default()
            .multiply(means.view(), layer.weights().view())
            .map(|bias| bias + (resting / (1.0 - resting)).ln());
        let logit = |mean: f64| (mean.max(1e-4) / (1.0 - mean).max(1e-4)).ln();
        let target =
            |column: usize| if fit == Fit::Squared { self.means[column] } else { logit(self.means[column]) };
        let visible_bias = Matrix::from_fn(1, inputs, |_, column| {
            target(column) as f32 - resting * layer.weights().row(column).iter().sum::<f32>()
        });
        layer.tensors.push(visible_bias);
        layer
    }

    pub(super) fn corruption(&self, config: &Config) -> Option<(Noise, f64)> {
        let noise = config.noise.unwrap_or_default();
        let usual = if noise == Noise::Masking { 0.25 } else { self.variance().sqrt() };
        config
            .corruption
            .or((config.method == Method::Dae).then_some(usual))
            .filter(|&level| level > 0.0)
            .map(|level| (noise, level))
    }

    /// Each default keeps its balance with the reconstruction when the input is multiplied by a constant.
    pub(super) fn penalties(
        &self,
        Job { config, random, context, .. }: Job,
        fit: Fit,
        units: usize,
        rows: &Prepared,
        graph: Option<&SparseMatrix>,
    ) -> Result<Penalties> {
        let only =
            |methods: &[Method], weight: f64| if methods.contains(&config.method) { weight } else { 0.0 };
        let scale = self.variance() / PAPERS_VARIANCE;
        // A Jacobian's square goes with 1 / scale, and a squared error with the scale.
        let jacobian = scale * if fit == Fit::CrossEntropy { 1.0 } else { 0.3 * scale };
        // A contraction that outweighs the strongest direction of the data would collapse the code.
        let sample = rows.select(&random.spread(2000, rows.rows()));
        let strongest =
            Components::of(&sample, 1, Precision::Rough, random, &context.unobserved())?.variances[0];
        let jacobian = jacobian.min(0.3 * strongest);
        // Pooling needs filters that are mostly off, which takes much stronger penalties.
        let (least, sparsity) =
            if config.features == Features::Patches { (4.0 * strongest, 0.12) } else { (0.0, 0.005) };
        // The strong penalties of CAE+H leave a few units awake at each row, which takes a wide layer.
        let strong = jacobian * (units as f64 / 200.0).clamp(0.1, 1.0);
        let contraction =
            only(&[Method::Cae], least.max(0.1 * jacobian)) + only(&[Method::Caeh], least.max(strong));
        Ok(Penalties {
            graph: graph
                .map_or(0.0, |graph| config.graph_weight.unwrap_or_else(|| self.graph_weight(rows, graph))),
            smoothness: SmoothnessWeights {
                contraction: config.contraction_weight.unwrap_or(contraction),
                hessian: config.hessian_weight.unwrap_or(only(&[Method::Caeh], 5.0 * strong)),
                noise: config.hessian_noise.unwrap_or(0.3 * scale.sqrt()),
            },
            sparsity: config
                .sparsity_weight
                .unwrap_or(only(&[Method::Sae], sparsity * self.total_variance())),
            sparsity_target: config.sparsity_target.unwrap_or(0.05),
        })
    }

    /// The closer neighbours are against the spread of the data, the harder they can be pulled together
    /// before the code collapses.
    fn graph_weight(&self, rows: &Prepared, graph: &SparseMatrix) -> f64 {
        let (sample, cpu, (mut weights, mut squares)) =
            (Random::new(0).spread(2000, rows.rows()), Cpu::default(), (0.0, 0.0));
        for &row in &sample {
            for (other, weight) in graph.row_entries(row).take(64) {
                weights += f64::from(weight);
                squares += f64::from(weight * rows.squared_distance(cpu, row, other));
            }
        }
        let degree =
            sample.iter().flat_map(|&row| graph.row(row).1).map(|&weight| f64::from(weight)).sum::<f64>()
                / sample.len() as f64;
        let roughness = (squares / weights / self.total_variance()).max(0.02);
        if degree > 0.0 { 0.03 * self.total_variance() / (degree * roughness.powf(1.5)) } else { 0.0 }
    }
}
