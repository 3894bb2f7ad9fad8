use tangentia::ndarray::{Array2, ArrayView2, Axis};
use tangentia::{Config, Context, Labelled, Model, Rows, Values};
use tangentia_compute::Random;

pub fn uniform(seed: u64, rows: usize, columns: usize) -> Array2<f32> {
    Array2::from_shape_fn((rows, columns), |(i, j)| Random::new(seed).child(i).uniform(j))
}

pub fn gaussian(seed: u64, rows: usize, columns: usize) -> Array2<f32> {
    let (radius, angle) = (uniform(seed, rows, columns), uniform(!seed, rows, columns));
    radius.mapv(|u| (-2.0 * u.ln()).sqrt()) * angle.mapv(|u| (std::f32::consts::TAU * u).cos())
}

/// Three separate Gaussian groups in 10 columns, sorted by group.
pub fn blobs(rows: usize) -> Array2<f32> {
    gaussian(1, rows, 10)
        + Array2::from_shape_fn((rows, 10), |(i, j)| if j % 3 == 3 * i / rows { 8.0 } else { 0.0 })
}

pub fn groups(rows: usize, count: usize) -> Vec<Option<String>> {
    (0..rows).map(|row| Some((count * row / rows).to_string())).collect()
}

pub fn try_fit(rows: &Array2<f32>, config: &Config) -> tangentia::Result<Model> {
    tangentia::fit(rows.view(), config, &Context::default())
}

pub fn fit(rows: &Array2<f32>, config: &Config) -> Model {
    try_fit(rows, config).unwrap()
}

/// For tests of anything but quality.
pub fn brief() -> Config {
    Config { epochs: Some(2), ..Config::default() }
}

pub fn refusal<T: std::fmt::Debug>(result: tangentia::Result<T>) -> String {
    result.unwrap_err().to_string()
}

pub fn assert_finite(model: &Model, rows: &Array2<f32>) {
    let results = [model.embed(rows.view()), model.map(rows.view()), model.reconstruct(rows.view())];
    assert!(results.into_iter().flat_map(Result::unwrap).all(f32::is_finite));
}

pub fn scores(model: &Model, rows: &Array2<f32>, labels: &[Option<String>]) -> tangentia::Evaluation {
    let data = Labelled { rows: &rows.view().into(), labels: Some(labels) };
    tangentia::evaluate(model, data, None, &Context::default()).unwrap()
}

pub fn map_accuracy(model: &Model, rows: &Array2<f32>, labels: &[Option<String>]) -> f64 {
    let scores = scores(model, rows, labels);
    scores.map.unwrap_or(scores.code).knn_accuracy.unwrap()
}

/// The mean squared error of each column, as a share of its variance.
pub fn relative_errors(decoded: &Array2<f32>, rows: &Array2<f32>) -> Vec<f64> {
    let (decoded, rows) = (decoded.mapv(f64::from), rows.mapv(f64::from));
    ((&decoded - &rows).mapv(|error| error * error).mean_axis(Axis(0)).unwrap() / rows.var_axis(Axis(0), 0.0))
        .to_vec()
}

pub fn largest(values: &Array2<f32>) -> f32 {
    values.fold(0.0, |largest, value| largest.max(value.abs()))
}

pub fn width(points: &Array2<f32>) -> f32 {
    points.fold(f32::MIN, |a, &b| a.max(b)) - points.fold(f32::MAX, |a, &b| a.min(b))
}

pub fn sparse(rows: ArrayView2<f32>) -> Rows<'static> {
    let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in rows.rows() {
        for (column, &value) in row.iter().enumerate().filter(|(_, value)| **value != 0.0) {
            columns.push(column as u32);
            values.push(value);
        }
        offsets.push(values.len());
    }
    Rows::new(
        rows.ncols(),
        Values::Sparse { offsets: offsets.into(), columns: columns.into(), values: values.into() },
    )
    .unwrap()
}

/// Word counts of documents on four topics, sorted by topic.
pub fn documents(rows: usize, words: usize, length: usize) -> Array2<f32> {
    let mut counts = Array2::zeros((rows, words));
    for row in 0..rows {
        let random = Random::new(5).child(row);
        for token in 0..length {
            let word = (random.uniform(token).powi(3) * (words / 4) as f32) as usize;
            counts[[row, 4 * word + if token % 2 == 0 { 4 * row / rows } else { random.below(token, 4) }]] +=
                1.0;
        }
    }
    counts
}
