//! Jacobians against finite differences, and tangents against Jacobians.

use tangentia::geometry::{ChartOptions, Geometry, Source, Units};
use tangentia::ndarray::{Array2, ArrayView1, Axis, s};
use tangentia::{
    Config, Context, Dataset, Effort, Features, Guidance, ImageShape, Method, Model, PixelOrder, Rows, Scale,
    Schema,
};

use crate::common::{blobs, brief, documents, fit, gaussian, largest, refusal, sparse, uniform};
use crate::{charts, geometry, method, of_encoder, top};

/// Central differences of `embed`: code size by columns.
fn differences(model: &Model, row: ArrayView1<f32>, step: f32) -> Array2<f32> {
    let moved = |step: f32| model.embed((Array2::eye(row.len()) * step + row).view()).unwrap();
    ((moved(step) - moved(-step)) / (2.0 * step)).reversed_axes()
}

fn assert_differences(model: &Model, rows: &Array2<f32>, step: f32) {
    let jacobians = geometry(model).jacobians(rows.slice(s![..3, ..])).unwrap();
    for (jacobian, row) in jacobians.outer_iter().zip(rows.rows()) {
        let expected = differences(model, row, step);
        let error = largest(&(&jacobian - &expected)) / largest(&expected);
        assert!(error < 0.02, "{error} for {model:?}");
    }
}

#[test]
fn every_method_matches_finite_differences() {
    let rows = blobs(120) * Array2::from_shape_fn((1, 10), |(_, j)| 1.0 + j as f32);
    let deep = Config { hidden: Some(vec![24, 6]), ..method(Method::Caeh, 3) };
    let others =
        [Method::Auto, Method::Gae, Method::Rbm, Method::Pca, Method::Lpp].map(|name| method(name, 4));
    for config in others.into_iter().chain([deep, method(Method::Auto, 2)]) {
        assert_differences(&fit(&rows, &config), &rows, 0.05);
    }
}

#[test]
fn every_scaling_matches_finite_differences() {
    let counts = documents(80, 60, 40) + uniform(2, 80, 60).mapv(|share| f32::from(share < 0.02) * 30.0);
    for scale in [Scale::Minmax, Scale::Log, Scale::Tfidf, Scale::L2] {
        let model = fit(&counts, &Config { scale, ..method(Method::Cae, 5) });
        assert_differences(&model, &(&counts + 0.5), 0.05);
    }
}

fn of_images(config: Config, order: PixelOrder) -> (Model, Array2<f32>) {
    let (rows, image) = (uniform(3, 60, 288), Some(ImageShape { height: 12, width: 12, channels: 2, order }));
    let data = Dataset { rows: Rows::from(rows.view()), schema: Schema { image, ..Schema::unnamed(288) } };
    (tangentia::fit_source(&data, Guidance::default(), &config, &Context::default()).unwrap(), rows.clone())
}

#[test]
fn patches_and_convolutions_match_finite_differences() {
    let patches = Config {
        features: Features::Patches,
        patch_size: Some(4),
        patches: Some(500),
        ..method(Method::Cae, 20)
    };
    let best = Config { effort: Effort::Best, ..brief() };
    for (config, order) in [(patches, PixelOrder::Planes), (best, PixelOrder::Columns)] {
        let (model, rows) = of_images(config, order);
        assert_differences(&model, &rows, 0.002);
        assert_singular_vectors(&model, &rows, 3);
        let filters = model.filters(None).unwrap();
        assert_eq!(filters.weights.ncols(), filters.shape.size());
    }
}

/// For a model whose columns share one scale.
fn assert_singular_vectors(model: &Model, rows: &Array2<f32>, count: usize) {
    let rows = rows.slice(s![..3, ..]).to_owned();
    let (found, jacobians) = (
        charts(model, &rows, &of_encoder(count), Units::Input),
        geometry(model).jacobians(rows.view()).unwrap(),
    );
    for (row, jacobian) in jacobians.outer_iter().enumerate() {
        let (tangents, values) = (found.tangents.index_axis(Axis(0), row), found.singular_values.row(row));
        let gram = jacobian.t().dot(&jacobian);
        let gram = &gram / tangents.row(0).dot(&gram.dot(&tangents.row(0)));
        let squares = (&values / values[0]).pow2().insert_axis(Axis(1));
        assert!(largest(&(tangents.dot(&gram) - &tangents * &squares)) < 1e-3);
        assert!(largest(&(tangents.dot(&tangents.t()) - Array2::<f32>::eye(count))) < 1e-3);

        // No direction that is left gains more than the last tangent.
        let left = &gram - tangents.t().dot(&(&tangents * &squares));
        let power =
            |vector: tangentia::ndarray::Array1<f32>, _| left.dot(&(&vector / vector.dot(&vector).sqrt()));
        let vector = (0..50).fold(gaussian(4, 1, gram.nrows()).row(0).to_owned(), power);
        assert!(vector.dot(&vector).sqrt() <= 1.001 * squares[[count - 1, 0]]);
    }
}

#[test]
fn tangents_are_the_leading_singular_vectors_of_small_and_large_codes() {
    let unscaled = |dims| Config { scale: Scale::None, ..method(Method::Cae, dims) };
    let deep = Config { hidden: Some(vec![200]), ..unscaled(70) };
    // Either side of the size at which the Jacobian is no longer formed, and wider than the rows.
    for (config, width) in
        [(unscaled(64), 150), (unscaled(65), 150), (deep, 150), (unscaled(40), 12), (unscaled(200), 12)]
    {
        let rows = uniform(1, 100, width);
        assert_singular_vectors(&fit(&rows, &config), &rows, 4);
    }
}

#[test]
fn singular_values_have_the_size_of_the_jacobian() {
    let rows = uniform(1, 100, 12);
    let geometry = geometry(&fit(&rows, &Config { scale: Scale::None, ..method(Method::Cae, 5) }));
    let squares = geometry.singular_values(rows.view(), 99).unwrap().pow2().sum();
    assert!((squares / geometry.jacobians(rows.view()).unwrap().pow2().sum() - 1.0).abs() < 1e-4);
}

#[test]
fn a_columns_unit_changes_no_ranking() {
    let (rows, units) =
        (blobs(120), Array2::from_shape_fn((1, 10), |(_, j)| if j == 2 { 1024.0 } else { 1.0 }));
    let (stretched, config) = (&rows * &units, Config { scale: Scale::Standard, ..brief() });
    let (plain, other) = (fit(&rows, &config), fit(&stretched, &config));
    let scaled = charts(&plain, &rows, &top(2), Units::Scaled);
    assert_eq!(scaled, charts(&other, &stretched, &top(2), Units::Scaled));
    let tangent =
        |model, rows| charts(model, rows, &top(2), Units::Input).tangents.slice(s![0, ..1, ..]).to_owned();
    let expected = tangent(&plain, &rows) * &units;
    assert!(largest(&(&expected / expected.pow2().sum().sqrt() - tangent(&other, &stretched))) < 1e-5);
}

#[test]
fn a_chart_has_the_same_bits_alone_sparse_and_on_any_threads() {
    let rows = documents(130, 120, 20);
    for config in [brief(), method(Method::Cae, 100)] {
        let model = fit(&rows, &config);
        let together = charts(&model, &rows, &top(3), Units::Input);
        let geometry = Geometry::new(&model, &Context::default().with_threads(3)).unwrap();
        let atlas = geometry.atlas(&top(3)).unwrap();
        assert_eq!(atlas.charts(sparse(rows.view()), Units::Input).unwrap(), together);
        let alone = atlas.charts(rows.slice(s![77..78, ..]), Units::Input).unwrap();
        assert_eq!(alone.tangents, together.tangents.slice(s![77..78, .., ..]));
    }
}

#[test]
fn a_saturated_code_still_has_unit_tangents() {
    let rows = uniform(1, 60, 100);
    for dims in [5, 90] {
        let found = charts(&fit(&rows, &method(Method::Ae, dims)), &(&rows * 1e6), &top(3), Units::Input);
        assert!(found.tangents.pow2().sum_axis(Axis(2)).iter().all(|length| (length - 1.0).abs() < 1e-4));
        assert!(found.singular_values.iter().all(|value| (0.0..1.0).contains(value)));
    }
}

#[test]
fn what_a_model_lacks_is_named() {
    let rows = uniform(1, 60, 8);
    let gnmf = fit(&rows, &method(Method::Gnmf, 3));
    assert!(refusal(Geometry::new(&gnmf, &Context::default()).map(drop)).contains("no encoder"));
    assert!(refusal(gnmf.filters(None)).contains("not images"));
    let pca = geometry(&fit(&rows, &method(Method::Pca, 3)));
    assert!(refusal(pca.atlas(&top(4)).map(drop)).contains("use 1 to 3"));
    let reconstruction = ChartOptions { source: Some(Source::Reconstruction), ..top(1) };
    assert!(refusal(pca.atlas(&reconstruction).map(drop)).contains("--from encoder"));
    assert!(refusal(pca.saturation(rows.view())).contains("no sigmoid"));
    assert!(refusal(pca.jacobians(rows.slice(s![.., ..7]))).contains("takes 8 columns"));
    let mut faulty = rows.clone();
    faulty[[55, 2]] = f32::INFINITY;
    assert!(
        refusal(pca.atlas(&top(1)).unwrap().charts(faulty.view(), Units::Input))
            .contains("row 56: column c3")
    );
    assert!(refusal(pca.locality(rows.view(), 60)).contains("among 60 rows"));
}
