//! The papers' methods, their graphs and their training options.

use std::sync::Arc;
use std::time::Duration;

use tangentia::ndarray::{Array2, Axis};
use tangentia::*;

use crate::common::{fit, *};

fn method(method: Method) -> Config {
    Config {
        method,
        effort: if matches!(method, Method::Pca | Method::Lpp) { Effort::Normal } else { Effort::Fast },
        ..Config::default()
    }
}

fn fit_with_graph(rows: &Array2<f32>, weights: &Array2<f32>, config: &Config) -> Result<Model> {
    let guidance = Guidance { graph: Some(&sparse(weights.view())), labels: None };
    fit_source(&Dataset::from(Rows::from(rows.view())), guidance, config, &Context::default())
}

#[test]
fn every_method_finds_blobs_with_its_defaults_and_survives_a_file() {
    use Method::*;
    for (kind, rows) in
        [("as they are", blobs(300)), ("bounded", (blobs(300) * 25.0).mapv(|value| value.clamp(0.0, 255.0)))]
    {
        for name in [Gae, Cae, Caeh, Ae, Sae, Dae, Rbm, Lpp, Gnmf]
            .into_iter()
            .filter(|&name| name != Gnmf || kind == "bounded")
        {
            let model =
                Model::from_bytes(&fit(&rows, &Config { map: true, ..method(name) }).to_bytes()).unwrap();
            let scores = scores(&model, &rows, &groups(300, 3));
            assert!(
                scores.code.knn_accuracy > Some(0.99)
                    && scores.map.as_ref().unwrap().knn_accuracy > Some(0.99),
                "{name}, {kind}\n{scores}"
            );
            assert_eq!(scores.saturation.is_some(), !matches!(name, Lpp | Gnmf));
            assert_eq!(
                model.embed(rows.select(Axis(0), &[211]).view()).unwrap().row(0),
                model.embed(rows.view()).unwrap().row(211)
            );
            match model.reconstruct(rows.view()) {
                Ok(decoded) => {
                    assert!(relative_errors(&decoded, &rows).iter().sum::<f64>() < 5.0, "{name}, {kind}")
                }
                Err(error) => assert!(name == Lpp && error.to_string().contains("lpp has no decoder")),
            }
        }
    }
}

#[test]
fn deep_and_over_complete_stacks_train_and_joint_tuning_lowers_the_error() {
    let rows = blobs(300);
    for optimizer in [Optimizer::Adam, Optimizer::Sgd] {
        let layered = Config {
            hidden: Some(vec![30, 12]),
            dims: Some(3),
            optimizer: Some(optimizer),
            ..method(Method::Ae)
        };
        let error = |config: &Config| {
            scores(&fit(&rows, config), &rows, &groups(300, 3)).code.reconstruction_error.unwrap()
        };
        let (apart, together) = (error(&layered), error(&Config { fine_tune: true, ..layered }));
        assert!(
            together < apart && apart < 0.5 * f64::from(rows.var(0.0)),
            "{optimizer}: {together} against {apart}"
        );
    }
}

#[test]
fn each_penalty_does_what_it_is_for() {
    let rows = uniform(1, 400, 12);
    let codes = |config: Config, rows: &Array2<f32>| {
        fit(&uniform(1, 400, 12), &Config { dims: Some(20), ..config }).embed(rows.view()).unwrap()
    };
    let sparse = codes(Config { sparsity_weight: Some(1.0), ..method(Method::Sae) }, &rows);
    assert!((sparse.mean().unwrap() - 0.05).abs() < 0.01);
    let nudged = &rows + gaussian(2, 400, 12) * 0.01;
    let movement = |config: Config| {
        (codes(config.clone(), &nudged) - codes(config, &rows)).mapv(|change| change * change).sum()
    };
    assert!(
        movement(Config { contraction_weight: Some(0.3), ..method(Method::Ae) })
            < 0.8 * movement(method(Method::Ae))
    );
}

#[test]
fn a_huge_penalty_reports_the_collapse_and_a_huge_rate_the_divergence() {
    let (rows, ae) = (blobs(200), || method(Method::Ae));
    let cases = [
        ("--graph-weight", Config { graph_weight: Some(1e6), neighbors: Some(100), ..ae() }),
        ("--contraction-weight", Config { contraction_weight: Some(1e6), ..ae() }),
        ("--learning-rate", Config { learning_rate: Some(1e6), ..ae() }),
        (
            "--learning-rate",
            Config {
                learning_rate: Some(1e6),
                scale: Scale::Minmax,
                optimizer: Some(Optimizer::Sgd),
                ..ae()
            },
        ),
    ];
    for (option, config) in cases {
        let error = refusal(try_fit(&rows, &config));
        assert!(
            error.contains(option)
                && error.contains(if option == "--learning-rate" { "diverged" } else { "collapsed" }),
            "{error}"
        );
    }
}

#[test]
fn a_huge_graph_weight_that_leaves_one_code_for_each_piece_is_reported() {
    let error = refusal(try_fit(&blobs(600), &Config { graph_weight: Some(1e6), ..method(Method::Gae) }));
    assert!(error.contains("collapsed") && error.contains("--graph-weight"), "{error}");
}

#[test]
fn a_users_own_graph_shapes_the_model_and_is_checked() {
    // The graph joins rows by a column that is too faint to matter otherwise; row 0 has no edge, and row 1 many.
    let mut rows = gaussian(1, 200, 4);
    rows.column_mut(3).iter_mut().enumerate().for_each(|(row, value)| *value = 0.3 * (row / 100) as f32);
    let joined = |(a, b): (usize, usize)| a > 0 && a / 100 == b / 100 && (a == 1 || (a * 7 + b) % 23 == 0);
    let mut weights = Array2::from_shape_fn((200, 200), |edge| f32::from(joined(edge)) * 0.5);
    // The weights let the graph outweigh reconstruction, which would keep the three strong columns.
    for (name, graph_weight) in [(Method::Auto, Some(100.0)), (Method::Gae, Some(1.0)), (Method::Lpp, None)] {
        // Tied weights cannot magnify a faint column without ruining its reconstruction.
        let scale = if name == Method::Gae { Scale::Standard } else { Scale::None };
        let config = Config { dims: Some(2), scale, graph_weight, method: name, ..Config::default() };
        let model = fit_with_graph(&rows, &weights, &config).unwrap();
        assert_eq!(model.report().unwrap().graph.as_ref().unwrap().rows_without_edges, 1);
        let accuracy = map_accuracy(&model, &rows, &groups(200, 2));
        assert!(accuracy > 0.95, "{name}: {accuracy}");
    }
    assert!(
        refusal(fit_with_graph(&blobs(150), &weights, &brief()))
            .contains("200 by 200, and the data has 150 rows")
    );
    assert!(
        refusal(fit_with_graph(&rows, &weights, &method(Method::Ae))).contains("--graph would be ignored")
    );
    weights[[4, 9]] = -1.0;
    assert!(refusal(fit_with_graph(&rows, &weights, &brief())).contains("weight -1 at row 5, column 10"));
}

#[test]
fn a_radius_and_heat_weights_follow_their_definitions() {
    let rows = ndarray::arr2(&[[0.0], [1.0], [2.5], [9.0]]);
    let config = Config { radius: Some(1.5), heat_width: Some(2.0), scale: Scale::None, ..Config::default() };
    let graph = graph(&Dataset::from(Rows::from(rows.view())), &config, &Context::default()).unwrap();
    assert_eq!(
        graph.weights(1).collect::<Vec<_>>(),
        [(0, (-0.5f64).exp() as f32), (2, (-1.125f64).exp() as f32)]
    );
    assert_eq!((graph.summary.edges, graph.summary.pieces, graph.summary.rows_without_edges), (4, 2, 1));
    assert!(refusal(try_fit(&rows, &Config { radius: Some(0.5), ..config })).contains("no two scaled rows"));
}

#[test]
fn gnmfs_objective_never_rises_and_new_rows_get_their_least_squares_codes() {
    let rows =
        uniform(1, 150, 5).mapv(|value| value.powi(3)).dot(&uniform(2, 5, 30)) + uniform(3, 150, 30) * 0.05;
    let model = fit(
        &rows,
        &Config {
            dims: Some(6),
            epochs: Some(96),
            scale: Scale::None,
            graph_weight: Some(0.1),
            ..method(Method::Gnmf)
        },
    );
    assert!(
        model.loss_curve().windows(2).all(|pair| pair[1] <= pair[0] * (1.0 + 1e-4))
            && model.loss_curve()[95] < 0.2 * model.loss_curve()[1]
    );
    assert_eq!(model.report().unwrap().training_codes.as_ref().unwrap().dim(), (150, 6));

    // At the optimum the error's gradient is zero along a positive code, and points outwards at a zero one.
    let (basis, unseen) = (model.decode(Array2::eye(6).view()).unwrap(), uniform(4, 40, 30));
    let codes = model.embed(unseen.view()).unwrap();
    let gradient = (codes.dot(&basis) - &unseen).dot(&basis.t());
    assert!(
        codes
            .iter()
            .zip(&gradient)
            .all(|(&code, &slope)| code >= 0.0 && slope > -1e-3 && (code == 0.0 || slope < 1e-3))
    );
    assert!(codes.iter().any(|&code| code == 0.0));
    assert!(refusal(try_fit(&blobs(30), &method(Method::Gnmf))).contains("negative"));
}

#[test]
fn early_stopping_ends_a_run_that_overfits() {
    let config = Config {
        dims: Some(20),
        epochs: Some(8000),
        early_stopping: true,
        validation: Some(0.5),
        ..method(Method::Ae)
    };
    assert!(fit(&uniform(1, 30, 60), &config).report().unwrap().steps < 500);
}

struct CancelAfter(u64, Context);

impl Progress for CancelAfter {
    fn update(&self, stage: &str, done: u64, _: u64) {
        if done == self.0
            && ["layer", "code", "map", "code and map", "classifier", "fine-tuning"].contains(&stage)
        {
            self.1.cancel();
        }
    }
}

#[test]
fn a_fit_resumed_again_and_again_ends_in_the_same_bytes() {
    let (rows, labels, folder) = (blobs(200), groups(200, 3), tempfile::tempdir().unwrap());
    let stack = Config {
        hidden: Some(vec![8]),
        epochs: Some(60),
        early_stopping: true,
        classify: true,
        fine_tune: true,
        graph_weight: Some(0.01),
        ..method(Method::Caeh)
    };
    for (name, config) in [("auto", Config::default()), ("stack", stack)] {
        let data = Dataset::from(Rows::from(rows.view()));
        let run = |config: &Config, context: Context| {
            fit_source(&data, Guidance { labels: Some(&labels), graph: None }, config, &context)
        };
        let saving =
            || Context::default().with_checkpoint(folder.path().join(name), Duration::from_secs(3600));
        let interrupted = |_| {
            let context = saving();
            run(&config, context.clone().with_progress(Arc::new(CancelAfter(47, context)))).ok()
        };
        let model = (0..100).find_map(interrupted).unwrap();
        assert!(model.report().unwrap().resumed_steps > 200);
        assert!(model.to_bytes() == run(&config, Context::default()).unwrap().to_bytes(), "{name}");
        assert!(
            refusal(run(&Config { seed: 1, ..config }, saving())).contains("not a checkpoint of this data")
        );
    }
}

#[test]
fn wide_layers_give_one_model_on_any_number_of_threads() {
    let config = Config { dims: Some(300), epochs: Some(2), graph_weight: Some(0.1), ..method(Method::Caeh) };
    for rows in [uniform(1, 300, 600), documents(300, 600, 200)] {
        let bytes = |threads| {
            tangentia::fit(rows.view(), &config, &Context::default().with_threads(threads))
                .unwrap()
                .to_bytes()
        };
        assert!(bytes(1) == bytes(3));
    }
}

#[test]
fn options_that_contradict_or_would_be_ignored_are_refused_by_name() {
    let options = [
        (Method::Ae, "neighbors", "3"),
        (Method::Rbm, "contraction-weight", "1"),
        (Method::Cae, "hessian-noise", "0.1"),
        (Method::Auto, "sparsity-weight", "1"),
        (Method::Auto, "loss", "\"mse\""),
        (Method::Gae, "momentum", "0.5"),
        (Method::Lpp, "hidden", "[5]"),
        (Method::Ae, "dropout", "0.5"),
        (Method::Dae, "corruption", "1.5"),
        (Method::Ae, "pool", "2"),
    ];
    for (name, option, value) in options {
        assert!(
            refusal(method(name).with(option, value.parse().unwrap()).unwrap().validate())
                .starts_with(&format!("--{option} ")),
            "{option}"
        );
    }
    assert!(
        refusal(Config { neighbors: Some(3), radius: Some(1.0), ..Config::default() }.validate())
            .contains("--neighbors and --radius")
    );
    assert!(
        refusal(try_fit(&blobs(50), &Config { loss: Some(Loss::CrossEntropy), ..method(Method::Ae) }))
            .contains("values from 0 to 1")
    );
}

#[test]
fn an_auto_encoder_learns_columns_that_lie_far_from_zero() {
    let rows = blobs(300) + 5000.0;
    let decoded = fit(&rows, &method(Method::Ae)).reconstruct(rows.view()).unwrap();
    assert!(relative_errors(&decoded, &rows).iter().all(|&error| error < 0.15));
}
