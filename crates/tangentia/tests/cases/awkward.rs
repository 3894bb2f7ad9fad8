//! Data and options that are easy to get wrong.

use tangentia::ndarray::{Array2, Axis, concatenate, s};
use tangentia::{Config, Effort, Method, Metric, Scale};

use crate::common::*;

#[test]
fn copies_of_a_row_share_one_place() {
    let rows = blobs(600).select(Axis(0), &(0..600).chain([5; 100]).collect::<Vec<_>>());
    let model = fit(&rows, &Config::default());
    assert_finite(&model, &rows);
    let map = model.map(rows.view()).unwrap();
    assert!((600..700).all(|copy| map.row(copy) == map.row(5)));
    assert_eq!(map_accuracy(&model, &rows, &[groups(600, 3), groups(100, 1)].concat()), 1.0);
}

#[test]
fn a_few_distinct_rows_repeated_many_times_stay_apart() {
    let rows = gaussian(1, 4, 6).select(Axis(0), &(0..400).map(|row| row / 100).collect::<Vec<_>>());
    assert_eq!(map_accuracy(&fit(&rows, &Config::default()), &rows, &groups(400, 4)), 1.0);
}

#[test]
fn constant_columns_come_back_and_add_no_noise() {
    let step = f32::from_bits(1e6f32.to_bits() + 1) - 1e6;
    let constants =
        Array2::from_shape_fn((300, 3), |(i, j)| [0.0, 7.0, 1e6 + step * ((i % 3) as f32 - 1.0)][j]);
    let rows = concatenate![Axis(1), blobs(300) * 1e-3, constants];
    for scale in [Scale::Auto, Scale::Standard, Scale::Minmax] {
        let model = fit(&rows, &Config { scale, effort: Effort::Fast, ..Config::default() });
        let decoded = model.reconstruct(rows.view()).unwrap();
        assert!(largest(&(&decoded.slice(s![.., 10..12]) - &constants.slice(s![.., ..2]))) < 1e-5, "{scale}");
        assert!(decoded.column(12).iter().all(|value| (value - 1e6).abs() < 1.0));
        assert_eq!(map_accuracy(&model, &rows, &groups(300, 3)), 1.0);
    }
}

#[test]
fn any_units_come_back_in_their_own() {
    let mut mixed = blobs(300) * 1e-3;
    mixed.column_mut(0).mapv_inplace(|value| value * 1e9 + 4e7);
    for rows in [blobs(300) * 25.0, mixed, blobs(300) * 1e30, blobs(300) * 1e-30] {
        let model = fit(&rows, &Config::default());
        assert!(
            relative_errors(&model.reconstruct(rows.view()).unwrap(), &rows)
                .iter()
                .all(|&error| error < 0.15)
        );
        assert_eq!(map_accuracy(&model, &rows, &groups(300, 3)), 1.0);
    }
    assert!(
        refusal(try_fit(&(blobs(300) * 1e30), &Config { scale: Scale::None, ..brief() })).contains("--scale")
    );
}

#[test]
fn an_infinite_or_absurd_cell_is_named() {
    let mut rows = blobs(300);
    let model = fit(&rows, &brief());
    rows[[207, 3]] = f32::NEG_INFINITY;
    assert!(refusal(try_fit(&rows, &brief())).starts_with("row 208, column c4 is infinite"));
    assert!(refusal(model.embed(rows.view())).starts_with("row 208: column c4 is -inf"));
    rows[[207, 3]] = 3e38;
    assert!(refusal(model.map(rows.view())).starts_with("row 208: column c4 is 3e38"));
    assert!(refusal(model.embed(rows.slice(s![.., ..9]))).contains("takes 10 columns, and was given 9"));
}

#[test]
fn a_missing_cell_is_its_columns_training_mean() {
    let mut rows = uniform(1, 5, 3);
    rows.column_mut(1).assign(&tangentia::ndarray::arr1(&[1.0, f32::NAN, 2.0, 6.0, f32::NAN]));
    let model = fit(&rows, &brief());
    assert_eq!(model.report().unwrap().missing_cells, 2);
    assert_eq!(
        model.embed(rows.view()).unwrap(),
        model.embed(rows.mapv(|value| if value.is_nan() { 3.0 } else { value }).view()).unwrap()
    );
}

#[test]
fn pieces_and_zero_rows_are_counted() {
    let mut rows = blobs(300);
    let graph = |model: tangentia::Model| model.report().unwrap().graph.clone().unwrap();
    assert_eq!(graph(fit(&rows, &brief())).pieces, 3);
    rows.row_mut(17).fill(0.0);
    let model = fit(&rows, &Config { metric: Metric::Cosine, ..brief() });
    assert_finite(&model, &rows);
    assert_eq!(graph(model).zero_rows, 1);
}

#[test]
fn tiny_data_gives_a_result_or_the_count() {
    for method in [Method::Auto, Method::Pca] {
        let config = Config { method, map: true, effort: Effort::Fast, ..Config::default() };
        for (rows, columns) in [(2, 1), (2, 10), (3, 2), (3, 300), (5, 1), (5, 10), (40, 1)] {
            let rows = gaussian(2, rows, columns);
            assert_finite(&fit(&rows, &config), &rows);
        }
        for count in [0, 1] {
            assert!(
                refusal(try_fit(&gaussian(2, count, 4), &config)).ends_with(&format!("the data has {count}"))
            );
        }
        assert!(refusal(try_fit(&Array2::ones((9, 4)), &config)).contains("all 9 rows are the same"));
        assert!(refusal(try_fit(&Array2::ones((9, 0)), &config)).contains("no columns"));
    }
    assert!(
        refusal(try_fit(&blobs(5), &Config { neighbors: Some(5), ..brief() }))
            .contains("than the 5 given; use at most 4")
    );
}

#[test]
fn any_count_of_rows_trains_with_any_batch() {
    for (rows, batch) in [(127, 128), (128, 128), (129, 128), (60, 2), (60, 3), (60, 1000)] {
        let rows = blobs(rows);
        assert_finite(&fit(&rows, &Config { batch_size: Some(batch), ..brief() }), &rows);
    }
    assert_eq!(map_accuracy(&fit(&blobs(50), &Config::default()), &blobs(50), &groups(50, 3)), 1.0);
}

#[test]
fn a_sample_of_sorted_rows_covers_the_last_small_class() {
    // More rows than the components are found on; only the last 100 vary in the last column.
    let mut rows = gaussian(1, 20_000, 3);
    rows.column_mut(2)
        .iter_mut()
        .enumerate()
        .for_each(|(row, value)| *value = if row < 19_900 { 0.0 } else { 20.0 });
    let decoded = fit(&rows, &Config { scale: Scale::None, ..brief() }).reconstruct(rows.view()).unwrap();
    assert!(relative_errors(&decoded, &rows)[2] < 0.05);
}

#[test]
fn both_sides_of_every_change_of_algorithm_work() {
    // Rows: components, a tile, anchors, the exact graph, the sample. Columns: code, components, the solver.
    let rows = [64, 96, 512, 14_907, 16_384]
        .into_iter()
        .flat_map(|rows| [rows - 1, rows, rows + 1])
        .map(|rows| (rows, 10));
    let columns = [4, 32, 50, 64, 160]
        .into_iter()
        .flat_map(|columns| [columns - 1, columns, columns + 1])
        .map(|columns| (120, columns));
    for (count, columns) in rows.chain(columns) {
        let rows = blobs(count).dot(
            &(Array2::from_shape_fn((10, columns), |(i, j)| f32::from(i == j % 10))
                + gaussian(7, 10, columns) * 0.1),
        );
        let model =
            fit(&rows, &Config { epochs: Some(if count < 1000 { 8 } else { 1 }), ..Config::default() });
        let every = count.div_ceil(300);
        let labels: Vec<_> = groups(count, 3).into_iter().step_by(every).collect();
        assert!(
            map_accuracy(&model, &rows.slice(s![..;every, ..]).to_owned(), &labels) > 0.95,
            "{count} x {columns}"
        );
    }
}

#[test]
fn a_huge_learning_rate_is_named() {
    for epochs in [None, Some(1)] {
        let error =
            refusal(try_fit(&blobs(100), &Config { learning_rate: Some(1e6), epochs, ..Config::default() }));
        assert!(error.contains("diverged") && error.contains("--learning-rate"), "{error}");
    }
}

#[test]
fn a_huge_graph_weight_cannot_collapse_the_default_method() {
    let model = fit(&blobs(300), &Config { graph_weight: Some(1e6), ..Config::default() });
    assert_eq!(map_accuracy(&model, &blobs(300), &groups(300, 3)), 1.0);
}

#[test]
fn options_out_of_range_or_unused_are_refused_by_name() {
    let default = Config::default;
    let configs = [
        ("--dims", Config { dims: Some(0), ..default() }),
        ("--hidden", Config { hidden: Some(vec![8, 0]), ..default() }),
        ("--learning-rate", Config { learning_rate: Some(f64::NAN), ..default() }),
        ("--graph-weight", Config { graph_weight: Some(-1.0), ..default() }),
        ("--epochs", Config { method: Method::Pca, epochs: Some(3), ..default() }),
    ];
    configs.iter().for_each(|(name, config)| assert!(refusal(config.validate()).contains(name), "{name}"));
}
