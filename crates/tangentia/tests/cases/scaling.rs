//! What `--scale auto` chooses, and what each scaling computes.

use tangentia::ndarray::{Array1, Array2, arr2};
use tangentia::{Config, Context, Dataset, Method, Metric, Rows, Scale};

use crate::common::*;

fn pca() -> Config {
    Config { method: Method::Pca, ..Config::default() }
}

#[test]
fn the_choice_is_an_experts() {
    let by_column = |rows: Array2<f32>, factor: &dyn Fn(usize) -> f32| {
        &rows * &Array1::from_shape_fn(rows.ncols(), factor)
    };
    let pixels = uniform(1, 200, 256).mapv(|value| (value * 900.0 - 600.0).clamp(0.0, 255.0).floor());
    let cases = [
        ("pixels", by_column(pixels.clone(), &|j| f32::from(j % 16 > 1)), "common"),
        ("pixels from 0 to 1", pixels / 255.0, "common"),
        ("embeddings", by_column(gaussian(2, 200, 384), &|j| if j == 3 { 9.0 } else { 1.0 }), "common"),
        ("principal scores", by_column(gaussian(3, 500, 30), &|j| 20.0 / (j + 1) as f32), "common"),
        (
            "all principal scores of some of the rows",
            by_column(gaussian(3, 60, 400) + 0.3, &|j| 20.0 / ((j + 1) as f32).powf(1.2)),
            "common",
        ),
        ("logged counts", documents(200, 400, 60).mapv(f32::ln_1p), "common"),
        (
            "mixed units",
            by_column(gaussian(4, 200, 6) + 5.0, &|j| [1.0, 40.0, 0.1, 3.0, 900.0, 2.0][j]),
            "standard",
        ),
        ("many mixed units", by_column(gaussian(5, 200, 120), &|j| 10f32.powi(j as i32 % 4)), "standard"),
        (
            "flags and an income",
            by_column(uniform(6, 200, 60).mapv(|value| f32::from(value > 0.8)), &|j| {
                if j == 0 { 5e4 } else { 1.0 }
            }),
            "standard",
        ),
        ("word counts", documents(200, 400, 60), "tfidf"),
        ("words present", documents(200, 2000, 30).mapv(|count| count.min(1.0)), "tfidf"),
        ("read counts", documents(100, 8000, 3000), "log"),
    ];
    for (name, rows, expected) in cases {
        let scaling = fit(&rows, &pca()).summary().scaling;
        assert!(scaling.starts_with(expected), "{name}: {scaling}");
    }
    assert!(
        fit(&gaussian(2, 50, 64), &Config { metric: Metric::Cosine, ..brief() })
            .summary()
            .scaling
            .starts_with("l2")
    );
}

#[test]
fn each_scaling_gives_the_distance_of_its_formula() {
    let rows = arr2(&[[0.0, 3.0], [4.0, 3.0], [8.0, 9.0]]);
    let between = |a: [f32; 2], b: [f32; 2]| (a[0] - b[0]).hypot(a[1] - b[1]);
    let word = [5f32.ln() * (1.0 + (4f32 / 3.0).ln()), 4f32.ln()];
    let cases = [
        (Scale::None, 4.0),
        (Scale::Standard, 4.0 / (32f32 / 3.0).sqrt()),
        (Scale::Minmax, 0.5),
        (Scale::Log, 5f32.ln()),
        (Scale::L2, between([0.0, 1.0], [0.8, 0.6])),
        (Scale::Tfidf, between([0.0, 1.0], word.map(|part| part / word[0].hypot(word[1])))),
    ];
    for (scale, expected) in cases {
        let config = Config { scale, neighbors: Some(2), ..Config::default() };
        let graph =
            tangentia::graph(&Dataset::from(Rows::from(rows.view())), &config, &Context::default()).unwrap();
        let (_, distance) = graph.neighbors(0).find(|&(other, _)| other == 1).unwrap();
        assert!((distance - expected).abs() < 1e-5, "{scale}: {distance} against {expected}");
    }
}

#[test]
fn every_column_scaling_is_undone_by_a_full_code() {
    let rows = blobs(100) * 3.0 - 4.0;
    for scale in [Scale::None, Scale::Common, Scale::Standard, Scale::Minmax, Scale::Log] {
        let decoded =
            fit(&rows, &Config { scale, dims: Some(10), ..pca() }).reconstruct(rows.view()).unwrap();
        assert!(largest(&(decoded - &rows)) < 1e-3, "{scale}");
    }
}

#[test]
fn the_depth_of_a_row_of_read_counts_does_not_move_it() {
    let rows = documents(100, 8000, 3000);
    let model = fit(&rows, &pca());
    assert!(
        largest(&(model.embed((&rows * 3.0).view()).unwrap() - model.embed(rows.view()).unwrap())) < 1e-3
    );
}

#[test]
fn documents_are_mapped_by_topic_and_decode_to_counts() {
    let rows = documents(400, 1000, 60);
    let model = tangentia::fit(sparse(rows.view()), &Config::default(), &Context::default()).unwrap();
    assert!(map_accuracy(&model, &rows, &groups(400, 4)) > 0.97);
    let decoded = model.reconstruct(rows.view()).unwrap();
    assert!(decoded.iter().all(|&count| count >= 0.0) && (0.4..1.5).contains(&(decoded.sum() / rows.sum())));
}
