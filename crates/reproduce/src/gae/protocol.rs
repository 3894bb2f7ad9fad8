//! The paper's way to score clustering: k-means on a code with a unit for each class.

use serde::{Deserialize, Serialize};
use tangentia::geometry::Geometry;
use tangentia::ndarray::{Array2, ArrayView2};
use tangentia::{Agreement, Config, Dataset, Method, Result, Rows, Scale, kmeans};

use crate::lab::{Lab, by};
use crate::sets::{Set, Source};
use crate::studies::changed;

/// One of the two sets that are clustered.
pub struct Subject {
    study: &'static str,
    /// The numbers of classes in the subsets.
    pub sizes: [usize; 3],
    pub pixels: Set,
    /// What every method but GNMF and `auto` is given, where that is not the pixels.
    rotated: Option<Set>,
}

/// What one fit gave.
#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub accuracy: f64,
    /// Over the larger entropy, as in the paper.
    pub nmi: f64,
    pub saturation: Option<f64>,
    /// Of the leading rows, for the figures.
    codes: Vec<f32>,
    dims: usize,
}

const SHOWN_ROWS: usize = 10_000;

impl Outcome {
    pub fn of(lab: &Lab, set: &Set, config: &Config) -> Result<Option<Self>> {
        lab.memory.recall(&format!("clusters of {}: {}", set.name, changed(config)), || {
            let Some(model) = lab.fit(set, config)? else { return Ok(None) };
            // GNMF's own codes feel the graph; those of `embed` do not.
            let own = model.report().and_then(|report| report.training_codes.clone());
            let codes: Array2<f32> = own.map_or_else(|| model.embed(&set.data.rows), Ok)?;
            let found = kmeans(codes.view(), codes.ncols(), 10, config.seed, lab.context)?;
            let agreement = Agreement::of(found.clusters.iter().zip(&set.labels)).expect("there are rows");
            let saturation = is_network(config.method)
                .then(|| Geometry::new(&model, lab.context)?.saturation(&set.data.rows));
            Ok(Some(Self {
                accuracy: agreement.accuracy,
                nmi: agreement.nmi_max,
                saturation: saturation.transpose()?,
                codes: codes.iter().copied().take(SHOWN_ROWS * codes.ncols()).collect(),
                dims: codes.ncols(),
            }))
        })
    }

    pub fn scores(&self) -> [f64; 2] {
        [self.accuracy, self.nmi]
    }

    pub fn codes(&self) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape((self.codes.len() / self.dims, self.dims), &self.codes)
            .expect("these are whole rows")
    }
}

pub fn is_network(method: Method) -> bool {
    !matches!(method, Method::Lpp | Method::Gnmf | Method::Auto)
}

impl Subject {
    pub fn mnist(lab: &Lab) -> Self {
        let parts = lab.sets.of(Source::Mnist);
        Self {
            study: "mnist",
            sizes: [6, 8, 10],
            pixels: parts.known.first(parts.training_rows()),
            rotated: None,
        }
    }

    pub fn coil(lab: &Lab) -> Result<Self> {
        let all = &lab.sets.of(Source::Coil).known;
        let config = Config { dims: Some(all.data.rows.width()), scale: Scale::None, ..by(Method::Pca) };
        let rows =
            Rows::from(lab.sound_model(all, &config)?.embed(&all.data.rows)?.view()).select(0..all.len());
        let rotated = Set {
            name: format!("{} after PCA", all.name),
            data: Dataset::from(rows),
            labels: all.labels.clone(),
        };
        Ok(Self { study: "coil", sizes: [12, 16, 20], pixels: all.first(all.len()), rotated: Some(rotated) })
    }

    /// The rows of `size` random classes, as this method takes them.
    fn subset(&self, method: Method, size: usize, draw: u64) -> Set {
        let all = self
            .rotated
            .as_ref()
            .filter(|_| !matches!(method, Method::Gnmf | Method::Auto))
            .unwrap_or(&self.pixels);
        let mut classes =
            fastrand::Rng::with_seed(100 * size as u64 + draw).choose_multiple(0..all.classes(), size);
        classes.sort_unstable();
        all.select(
            &format!("classes {classes:?}"),
            (0..all.len()).filter(|&row| classes.contains(&all.labels[row])),
        )
    }

    fn study(&self, method: Method) -> String {
        format!("{}-{}", self.study, if is_network(method) { "networks" } else { "baselines" })
    }

    /// The paper's layers, and nothing else set.
    pub fn usual(&self, lab: &Lab, method: Method) -> Result<Config> {
        if method == Method::Auto {
            Ok(lab.sized(&by(method)))
        } else {
            lab.fixed(&self.study(method), &by(method))
        }
    }

    /// As in the paper, the settings are chosen by their accuracy on the labels; here on one subset of middle size.
    pub fn tuned(&self, lab: &Lab, method: Method) -> Result<Config> {
        if method == Method::Auto {
            return self.usual(lab, method);
        }
        lab.choose((&self.study(method), &method.to_string()), &by(method), |config| {
            Ok(self.run(lab, config, self.sizes[1], 0)?.map(|outcome| 1.0 - outcome.accuracy))
        })
    }

    pub fn run(&self, lab: &Lab, config: &Config, size: usize, draw: u64) -> Result<Option<Outcome>> {
        let config = Config { dims: Some(size), seed: draw, ..config.clone() };
        Outcome::of(lab, &self.subset(config.method, size, draw), &config)
    }

    /// The first run on all classes, with the chosen settings.
    pub fn whole(&self, lab: &Lab, method: Method) -> Result<Option<Outcome>> {
        self.run(lab, &self.tuned(lab, method)?, self.sizes[2], 0)
    }
}
