//! The MNIST table, the manifold tangent classifier, and the error against the number of units.

use tangentia::Method::{self, Ae, Cae, Caeh, Dae, Rbm};
use tangentia::{Config, Result};
use tangentia_plot::{Lines, Series};

use crate::classifying::Task;
use crate::lab::{Lab, by, title};
use crate::sets::Source;
use crate::table::{Table, cell};

/// With the published errors under logistic regression and after fine-tuning.
pub const COMPARED: [(Method, [f64; 2]); 5] =
    [(Ae, [2.17, 1.78]), (Rbm, [2.04, 1.30]), (Dae, [2.05, 1.18]), (Cae, [1.82, 1.14]), (Caeh, [1.20, 1.04])];

/// The chosen settings of a method's layer, under logistic regression.
pub fn features(lab: &Lab, method: Method) -> Result<Config> {
    Task::validation(lab.sets.of(Source::Mnist)).choose(lab, "mnist-features", &by(method))
}

fn fine_tuned(lab: &Lab, method: Method) -> Result<Config> {
    Task::validation(lab.sets.of(Source::Mnist)).choose(lab, "mnist-fine-tuning", &by(method))
}

pub fn table(lab: &Lab) -> Result<()> {
    let task = Task::test_with_all_labels(lab.sets.of(Source::Mnist));
    let mut table = Table::new(["Method", "Logistic regression", "Published", "Fine-tuned", "Published"]);
    for (method, published) in COMPARED {
        let [frozen, tuned] = published.map(|error| format!("{error:.2}"));
        let cells = [
            task.cell(lab, &features(lab, method)?)?,
            frozen,
            task.cell(lab, &fine_tuned(lab, method)?)?,
            tuned,
        ];
        table.push_named(title(method), cells);
    }
    lab.table("", &table)
}

/// The published errors are from Rifai et al., The Manifold Tangent Classifier.
pub fn tangent_classifier(lab: &Lab) -> Result<()> {
    const DRAWS: u64 = 2;
    let digits = lab.sets.of(Source::Mnist);
    let mut table = Table::new(["Labels", "CAE+H", "Published", "Tangent classifier", "Published"]);
    let few = [
        (100, ["13.47", "12.03"]),
        (600, ["6.30", "5.13"]),
        (1000, ["4.77", "3.64"]),
        (3000, ["3.22", "2.57"]),
    ];
    let choose = |study| Task::validation(digits).with_few(600, DRAWS).choose(lab, study, &by(Caeh));
    let configs = [choose("few-labels")?, choose("few-labels-tangents")?];
    for (labels, published) in few {
        let mut cells = Vec::new();
        for (config, published) in configs.iter().zip(published) {
            let errors = (0..DRAWS).map(|draw| Task::test(digits).with_few(labels, draw).error(lab, config));
            let total: Option<f64> = errors.sum::<Result<_>>()?;
            cells.extend([
                cell(total, |total| format!("{:.2}", 100.0 * total / DRAWS as f64)),
                published.into(),
            ]);
        }
        table.push_named(labels, cells);
    }
    let (task, with) = (Task::test_with_all_labels(digits), lab.fixed("all-labels-tangents", &by(Caeh))?);
    let without = Config { tangent_weight: None, tangent_step: None, ..with.clone() };
    table.push(["all", &task.cell(lab, &without)?, "1.04", &task.cell(lab, &with)?, "0.81"]);
    lab.table("", &table)
}

/// From an eighth of the table's units to all of them, with the same settings.
pub fn units(lab: &Lab) -> Result<()> {
    let task = Task::test_with_all_labels(lab.sets.of(Source::Mnist));
    let (mut table, mut series) = (Table::new(["Method", "Units", "Error, %"]), Vec::new());
    for method in [Ae, Cae, Caeh] {
        let (config, mut points) = (features(lab, method)?, Vec::new());
        for units in [8, 4, 2, 1].map(|part| config.dims.unwrap_or(16).div_ceil(part)) {
            let error =
                task.error(lab, &Config { dims: Some(units), ..config.clone() })?.map(|error| 100.0 * error);
            points.extend(error.map(|error| [units as f32, error as f32]));
            table.push([title(method), units.to_string(), cell(error, |error| format!("{error:.2}"))]);
        }
        series.push(Series { name: title(method), points });
    }
    lab.figure(
        "",
        &Lines { series, axes: ["hidden units", "test error under logistic regression, %"] }.figure(),
    )?;
    lab.table("", &table)
}
