//! Results against scikit-learn's and SciPy's, which `scripts/oracles.py` stores in `oracles.json`.

use serde_json::Value;
use tangentia::ndarray::{Array2, s};
use tangentia::{Config, Context, Labelled, Method, Row, Rows, Scale};

use crate::common::*;

pub fn oracle(name: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("oracles.json")).unwrap()[name].take()
}

pub fn matrix(value: &Value) -> Array2<f32> {
    let rows: Vec<Vec<f32>> = serde_json::from_value(value.clone()).unwrap();
    Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
}

fn labels(value: &Value) -> Vec<Option<String>> {
    value.as_array().unwrap().iter().map(|label| Some(label.to_string())).collect()
}

#[test]
fn pca_and_every_score_match_scikit_learn() {
    let oracle = oracle("evaluate");
    let (train, test) = (matrix(&oracle["train"]), matrix(&oracle["test"]));
    let model = fit(
        &train,
        &Config { method: Method::Pca, dims: Some(3), scale: Scale::Standard, ..Config::default() },
    );
    assert!(largest(&(model.embed(test.view()).unwrap() - matrix(&oracle["codes"]))) < 1e-3);

    let (train_labels, test_labels) = (labels(&oracle["train_labels"]), labels(&oracle["test_labels"]));
    let data = Labelled { rows: &test.view().into(), labels: Some(&test_labels) };
    let reference = Labelled { rows: &train.view().into(), labels: Some(&train_labels) };
    let found = tangentia::evaluate(&model, data, Some(reference), &Context::default()).unwrap();
    assert_eq!((&found.pca, found.leave_one_out), (&found.code, false));
    for (name, expected) in oracle["scores"].as_object().unwrap() {
        let score = serde_json::json!(found.code)[name].as_f64().unwrap();
        assert!((score - expected.as_f64().unwrap()).abs() < 1e-4, "{name}: {score} against {expected}");
    }
    let alone = scores(&model, &test, &test_labels);
    assert!(
        alone.leave_one_out
            && (alone.code.knn_accuracy.unwrap() - oracle["leave_one_out"].as_f64().unwrap()).abs() < 1e-9
    );
}

#[test]
fn the_randomised_solver_finds_known_components() {
    // Cosines of different frequencies are orthogonal, so the variances are known exactly.
    let wave = |place: usize, count: usize, k: usize| {
        (std::f32::consts::PI * (place as f32 + 0.5) * (k + 1) as f32 / count as f32).cos()
    };
    let scores = Array2::from_shape_fn((300, 150), |(i, k)| wave(i, 300, k) / (k + 1) as f32);
    let rows = scores.dot(&Array2::from_shape_fn((150, 400), |(k, j)| wave(j, 400, k) / 200f32.sqrt())) + 5.0;
    let codes = fit(&rows, &Config { method: Method::Pca, scale: Scale::None, ..Config::default() })
        .embed(rows.view())
        .unwrap();
    assert!(codes.indexed_iter().all(|(place, code)| (code.abs() - scores[place].abs()).abs() < 1e-3));
}

#[test]
fn lpp_matches_scipys_generalised_eigenvectors() {
    let rows = matrix(&oracle("evaluate")["train"]);
    let model =
        fit(&rows, &Config { method: Method::Lpp, dims: Some(2), scale: Scale::None, ..Config::default() });
    let expected = matrix(&oracle("baselines")["lpp"]);
    assert!(largest(&(model.embed(rows.view()).unwrap().abs() - expected.abs())) < 2e-3);
}

#[test]
fn logistic_regression_matches_scikit_learns() {
    let (rows, labels) = (matrix(&oracle("evaluate")["train"]), labels(&oracle("evaluate")["train_labels"]));
    let config = Config { method: Method::Pca, dims: Some(3), scale: Scale::Standard, ..Config::default() };
    let model = crate::supervised::classify(&crate::supervised::table(&rows), &labels, &config).unwrap();
    let expected: Vec<f32> = serde_json::from_value(oracle("baselines")["confidence"].take()).unwrap();
    let chances = model.compute(rows.view(), &[tangentia::Output::Probabilities]).unwrap();
    // Calibration raises all chances to one power, which is undone here.
    let matches = |power: f32| {
        let confidence = |chances: tangentia::ndarray::Array1<f32>| {
            chances.fold(0.0, |most, &chance| chance.max(most)) / chances.sum()
        };
        chances.rows().into_iter().zip(&expected).all(|(row, expected)| {
            (confidence(row.mapv(|chance| chance.powf(power))) - expected).abs() < 0.02
        })
    };
    assert!((-150..150).any(|step| matches(1.02f32.powi(step))));
}

#[test]
fn kmeans_and_its_scores_match_scikit_learns() {
    let (data, expected) = (oracle("evaluate"), oracle("baselines"));
    let found = tangentia::kmeans(matrix(&data["train"]).view(), 4, 50, 0, &Context::default()).unwrap();
    assert!((found.inertia / expected["inertia"].as_f64().unwrap() - 1.0).abs() < 1e-4);
    let agreement = tangentia::Agreement::of(
        labels(&expected["clusters"]).into_iter().zip(labels(&data["train_labels"])),
    );
    for (name, score) in serde_json::json!(agreement).as_object().unwrap() {
        assert!(
            (score.as_f64().unwrap() - expected["agreement"][name].as_f64().unwrap()).abs() < 1e-9,
            "{name}"
        );
    }
}

#[test]
fn effort_sets_how_many_wide_rows_pca_learns_from_and_tall_ones_all_count() {
    use tangentia::Effort::{Best, Fast, Normal};
    let (tall, mut wide) = (Rows::from(gaussian(1, 250_001, 3).view()).select(0..250_001), Rows::empty(400));
    (0..250_001).for_each(|row| wide.push(Row::Sparse(&[row % 20], &[1.0 + row as f32 % 7.0])));
    for (rows, effort, is_sampled) in
        [(&tall, Fast, true), (&tall, Normal, false), (&wide, Normal, true), (&wide, Best, false)]
    {
        let config = Config { method: Method::Pca, dims: Some(2), effort, ..Config::default() };
        let model = tangentia::fit(rows, &config, &Context::default()).unwrap();
        assert_eq!(model.report().unwrap().warnings.len(), usize::from(is_sampled), "{effort}");
    }
}

#[test]
fn pca_of_tall_rows_is_exact_far_from_zero() {
    // Two waves over whole periods, which are uncorrelated and have the variances 4.5 and 0.5.
    let wave = |(row, column): (usize, usize)| {
        let angle = std::f32::consts::TAU * (row % 100) as f32 / 100.0;
        [1e4 + angle.cos(), 3.0 * angle.sin() - 1e4][column]
    };
    let config = Config { method: Method::Pca, dims: Some(1), scale: Scale::None, ..Config::default() };
    let rows = Array2::from_shape_fn((9000, 2), wave);
    let model = fit(&rows, &config);
    assert!((model.report().unwrap().variance_kept.unwrap() - 0.9).abs() < 1e-3);
    assert!(largest(&(model.embed(rows.view()).unwrap() - (&rows.slice(s![.., 1..]) + 1e4))) < 0.01);
}
