//! Classifiers, patch features and the search over options.

use tangentia::ndarray::{Array2, Axis};
use tangentia::*;

use crate::common::*;

pub fn classify(data: &Dataset, labels: &[Option<String>], config: &Config) -> Result<Model> {
    let model = fit_source(
        data,
        Guidance { labels: Some(labels), graph: None },
        &Config { classify: true, ..config.clone() },
        &Context::default(),
    )?;
    Model::from_bytes(&model.to_bytes())
}

pub fn table(rows: &Array2<f32>) -> Dataset<'_> {
    Rows::from(rows.view()).into()
}

#[test]
fn three_labels_a_class_solve_blobs_and_leave_the_code_alone() {
    let (rows, truth) = (blobs(300), groups(300, 3));
    let few: Vec<_> = (0..300)
        .map(|row| if row % 100 < 3 { truth[row].clone() } else { (row % 2 == 0).then(|| "-1".to_owned()) })
        .collect();
    for fine_tune in [false, true] {
        let model = classify(
            &table(&rows),
            &few,
            &Config { unlabeled: Some("-1".into()), fine_tune, ..Config::default() },
        )
        .unwrap();
        assert_eq!(
            (model.classes().unwrap().len(), scores(&model, &rows, &truth).classifier_accuracy),
            (3, Some(1.0))
        );
        assert_eq!(
            model.embed(rows.view()).unwrap(),
            crate::common::fit(&rows, &Config::default()).embed(rows.view()).unwrap()
        );
    }
    assert!(refusal(classify(&table(&rows), &groups(300, 1), &brief())).contains("the labels have 1"));
    assert!(refusal(classify(&table(&rows), &groups(299, 3), &brief())).contains("299 labels for 300 rows"));
    assert!(
        refusal(crate::common::fit(&rows, &brief()).compute(rows.view(), &[Output::Label]))
            .contains("--classify")
    );
}

#[test]
fn fine_tuning_learns_what_the_frozen_code_cannot_separate() {
    let rows = uniform(1, 1500, 2);
    let labels: Vec<_> =
        rows.rows().into_iter().map(|row| Some(((row[0] < 0.5) ^ (row[1] < 0.5)).to_string())).collect();
    let frozen = Config {
        method: Method::Ae,
        hidden: Some(vec![24]),
        dims: Some(12),
        epochs: Some(20),
        scale: Scale::Standard,
        ..Config::default()
    };
    let accuracy = |config: &Config| {
        scores(&classify(&table(&rows), &labels, config).unwrap(), &rows, &labels)
            .classifier_accuracy
            .unwrap()
    };
    let (before, after) =
        (accuracy(&frozen), accuracy(&Config { fine_tune: true, fine_tune_epochs: Some(300), ..frozen }));
    assert!(after > 0.9 && after > before + 0.03, "{after} against {before}");
}

fn held_out(rows: &Array2<f32>, labels: &[Option<String>], config: &Config) -> (Model, HeldOut) {
    let guidance = Guidance { labels: Some(labels), graph: None };
    let model =
        fit_source(&table(rows), guidance, &Config { classify: true, ..config.clone() }, &Context::default())
            .unwrap();
    let held_out = model.report().unwrap().held_out.unwrap();
    (model, held_out)
}

fn mean_confidence(model: &Model, rows: &Array2<f32>) -> f64 {
    model.compute(rows.view(), &[Output::Confidence]).unwrap().mean().unwrap().into()
}

#[test]
fn random_labels_on_noise_report_chance_and_get_no_confidence() {
    let (rows, draws) = (gaussian(1, 600, 30), uniform(9, 600, 1));
    for (method, known) in [(Method::Auto, 600), (Method::Auto, 300), (Method::Pca, 600)] {
        let labels: Vec<_> =
            (0..600).map(|row| (row < known).then(|| (draws[[row, 0]] < 0.5).to_string())).collect();
        let (model, held_out) = held_out(&rows, &labels, &Config { method, ..Config::default() });
        assert!(held_out.labels == known && (held_out.accuracy - 0.5).abs() < 0.09, "{held_out:?}");
        assert!(mean_confidence(&model, &gaussian(2, 500, 30)) < 0.6);
    }
}

#[test]
fn confidence_and_reported_accuracy_hold_on_new_rows_of_unbalanced_overlapping_classes() {
    let data = |seed, count| {
        let labels: Vec<_> = (0..count)
            .map(|row| Some(if row % 10 == 0 { "rare, odd" } else { "usual" }.to_owned()))
            .collect();
        (
            gaussian(seed, count, 4) + Array2::from_shape_fn((count, 4), |(i, _)| f32::from(i % 10 == 0)),
            labels,
        )
    };
    let (new, truth) = data(2, 4000);
    for count in [1500, 12_000] {
        let (rows, labels) = data(1, count);
        let (model, held_out) =
            held_out(&rows, &labels, &Config { effort: Effort::Fast, ..Config::default() });
        let accuracy = scores(&model, &new, &truth).classifier_accuracy.unwrap();
        // The best possible is 0.93, and always saying "usual" gets 0.9.
        assert!(accuracy > 0.915 && held_out.cross_validated == (count == 1500), "{accuracy}");
        assert!(
            (held_out.accuracy - accuracy).abs() < 0.03
                && (mean_confidence(&model, &new) - accuracy).abs() < 0.03
        );
        assert!((0.6..0.8).contains(&held_out.balanced_accuracy), "{held_out:?}");
    }
}

#[test]
fn one_label_a_class_spreads_along_curves() {
    let noise = gaussian(3, 600, 2);
    let rings = Array2::from_shape_fn((600, 2), |(i, j)| {
        (1 + i / 300) as f32 * (i as f32 + j as f32 * 1.571).sin() + 0.05 * noise[[i, j]]
    });
    let truth = groups(600, 2);
    let few: Vec<_> = (0..600).map(|row| truth[row].clone().filter(|_| row % 300 == 0)).collect();
    let model = classify(&table(&rings), &few, &Config::default()).unwrap();
    assert!(scores(&model, &rings, &truth).classifier_accuracy.unwrap() > 0.97);
}

#[test]
fn labels_change_no_byte_without_classify() {
    let (rows, labels) = (blobs(90), groups(90, 3));
    let config = Config { clusters: Some(Clusters::Auto), ..brief() };
    let with_labels = fit_source(
        &table(&rows),
        Guidance { labels: Some(&labels), graph: None },
        &config,
        &Context::default(),
    );
    assert!(with_labels.unwrap().to_bytes() == crate::common::fit(&rows, &config).to_bytes());
}

#[test]
fn at_best_effort_images_get_filters_that_cluster_textures_and_still_decode_to_pixels() {
    let config = Config {
        effort: Effort::Best,
        clusters: Some(Clusters::Count(2)),
        epochs: Some(150),
        ..Config::default()
    };
    let (data, truth) = (stripes(120, PixelOrder::Planes), groups(120, 2));
    let few: Vec<_> = (0..120).map(|row| truth[row].clone().filter(|_| row % 30 == 0)).collect();
    let (model, rows) = (classify(&data, &few, &config).unwrap(), data.rows.to_array());
    assert!(model.summary().encoder.contains("filters"));
    let clusters = model.compute(rows.view(), &[Output::Cluster]).unwrap();
    assert_eq!(
        Agreement::of(clusters.iter().map(|&cluster| cluster as u8).zip(&truth)).unwrap().accuracy,
        1.0
    );
    assert_eq!(scores(&model, &rows, &truth).classifier_accuracy, Some(1.0));
    assert!(
        relative_errors(&model.reconstruct(rows.view()).unwrap(), &rows).iter().all(|&error| error < 0.5)
    );
    assert_eq!(
        model.embed(sparse(rows.select(Axis(0), &[100]).view())).unwrap().row(0),
        model.embed(rows.view()).unwrap().row(100)
    );
}

/// Stripes that run across or down, in any phase, so that no single pixel tells which.
fn stripes(count: usize, order: PixelOrder) -> Dataset<'static> {
    let (image, noise) = (ImageShape { height: 12, width: 14, channels: 2, order }, uniform(1, count, 337));
    let mut cells = vec![0.0; count * 336];
    for (row, cells) in cells.chunks_mut(336).enumerate() {
        for (value, feature) in image.scan().enumerate() {
            let place = if 2 * row < count { value / 28 } else { value / 2 % 14 };
            cells[feature] = 100.0
                + 80.0 * (1.5 * place as f32 + std::f32::consts::TAU * noise[[row, 336]]).sin()
                + 40.0 * noise[[row, value]];
        }
    }
    Dataset {
        rows: Rows::dense(336, cells).unwrap(),
        schema: Schema { image: Some(image), ..Schema::unnamed(336) },
    }
}

#[test]
fn pooled_patches_tell_textures_apart_in_any_pixel_order() {
    let config = Config {
        method: Method::Cae,
        features: Features::Patches,
        dims: Some(12),
        patches: Some(3000),
        effort: Effort::Fast,
        ..Config::default()
    };
    let codes = |order| {
        let (data, labels) = (stripes(120, order), groups(120, 2));
        let (model, rows) = (classify(&data, &labels, &config).unwrap(), data.rows.to_array());
        assert_eq!(scores(&model, &rows, &labels).classifier_accuracy, Some(1.0));
        assert!(refusal(model.reconstruct(rows.view())).contains("pooled patches has no decoder"));
        let codes = model.embed(rows.view()).unwrap();
        assert_eq!(model.embed(rows.select(Axis(0), &[100]).view()).unwrap().row(0), codes.row(100));
        assert!(codes.ncols() == 4 * 12 && codes.iter().all(|mean| (0.0..=1.0).contains(mean)));
        codes
    };
    assert_eq!(codes(PixelOrder::Rows), codes(PixelOrder::Columns));
    assert!(refusal(try_fit(&blobs(20), &config)).contains("--image-shape"));
    assert!(
        refusal(classify(
            &stripes(20, PixelOrder::Rows),
            &groups(20, 2),
            &Config { patch_size: Some(12), ..config }
        ))
        .contains("too small")
    );
}

fn search(axes: &[&str], trials: Option<usize>, score: Score) -> Search {
    Search { axes: axes.iter().map(|axis| axis.parse().unwrap()).collect(), trials, score: Some(score) }
}

#[test]
fn a_grid_keeps_its_best_setting_and_records_failures() {
    let (rows, base) = (blobs(200), Config { method: Method::Ae, epochs: Some(100), ..Config::default() });
    let grid = search(&["dims=1,6", "learning_rate=1e6,0.01"], None, Score::Reconstruction);
    let tuned = tune(&table(&rows), None, &base, &grid, &Context::default()).unwrap();
    assert_eq!(
        tuned.trials.iter().map(|trial| trial.failure.is_some()).collect::<Vec<_>>(),
        [true, true, false, false]
    );
    assert!(
        tuned.model.to_bytes()
            == crate::common::fit(&rows, &Config { dims: Some(6), learning_rate: Some(0.01), ..base })
                .to_bytes()
    );
}

#[test]
fn sharing_work_between_trials_changes_no_score() {
    let (rows, labels) = (blobs(200), groups(200, 3));
    let scores = |axes: &[&str]| -> Vec<_> {
        let tuned = tune(
            &table(&rows),
            Some(&labels),
            &brief(),
            &search(axes, None, Score::Neighbors),
            &Context::default(),
        )
        .unwrap();
        tuned.trials.iter().map(|trial| trial.score.unwrap()).collect()
    };
    assert_eq!(scores(&["neighbors=3,9", "seed=0,1"])[3], scores(&["neighbors=9", "seed=1"])[0]);
}

#[test]
fn a_random_search_stays_in_its_ranges_and_a_bad_one_is_refused() {
    let (rows, labels) = (blobs(100), groups(100, 3));
    let run = |search: Search, labels| {
        tune(&table(&rows), labels, &Config { method: Method::Gae, ..brief() }, &search, &Context::default())
    };
    let tuned = run(
        search(&["graph-weight=0.01..1", "neighbors=2..9", "hidden=4,6:5"], Some(6), Score::Accuracy),
        Some(&labels),
    )
    .unwrap();
    let is_within = |trial: &Trial| {
        (0.01..=1.0).contains(&trial.values[0].as_f64().unwrap())
            && (2..=9).contains(&trial.values[1].as_u64().unwrap())
    };
    assert!(tuned.trials.len() == 6 && tuned.trials.iter().all(is_within));
    assert!(refusal(run(search(&["dimz=1,2"], None, Score::Neighbors), None)).contains("dimz"));
    assert!(refusal(run(search(&["dims=1,2"], None, Score::Accuracy), None)).contains("needs labels"));
    assert!(
        refusal(run(search(&["scale=none,standard"], None, Score::Reconstruction), None))
            .contains("cannot compare scalings")
    );
}

#[test]
fn a_classifier_on_a_finished_model_is_that_of_one_fit() {
    let (rows, labels, context) = (blobs(90), groups(90, 3), Context::default());
    let (data, guidance) =
        (Dataset::from(Rows::from(rows.view())), Guidance { labels: Some(&labels), graph: None });
    let config = Config {
        method: Method::Cae,
        epochs: Some(20),
        validation: Some(0.0),
        classify: true,
        fine_tune: true,
        fine_tune_epochs: Some(3),
        ..Config::default()
    };
    let code = try_fit(&rows, &config.without_classifier()).unwrap();
    let [later, together] = [
        tangentia::fit_classifier(&code, &data, &labels, &config, &context),
        tangentia::fit_source(&data, guidance, &config, &context),
    ]
    .map(|model| model.unwrap().compute(rows.view(), &[Output::Probabilities]).unwrap());
    assert_eq!(later, together);
    let other = Config { seed: 1, ..config };
    assert!(
        refusal(tangentia::fit_classifier(&code, &data, &labels, &other, &context))
            .contains("the model's own options")
    );
}
