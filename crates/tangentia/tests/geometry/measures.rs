//! The papers' measures against their definitions; groups, walks and t-SNE.

use tangentia::geometry::{Geometry, Units, Walk, leading_columns, tsne};
use tangentia::ndarray::{Array2, Axis, s};
use tangentia::{Config, Context, Method, Scale};

use crate::common::{blobs, fit, largest, refusal, uniform};
use crate::{charts, geometry, method, top};

fn unscaled(name: Method, dims: usize) -> Config {
    Config { scale: Scale::None, ..method(name, dims) }
}

fn assert_close(found: impl Into<f64>, expected: impl Into<f64>, tolerance: f64) {
    let (found, expected) = (found.into(), expected.into());
    assert!((found / expected - 1.0).abs() < tolerance, "{found} is not {expected}");
}

#[test]
fn the_hessian_norm_matches_differences_of_the_jacobian() {
    let rows = uniform(1, 60, 6) * 4.0;
    let geometry = geometry(&fit(&rows, &unscaled(Method::Cae, 9)));
    let at = |step: f32| geometry.jacobians((Array2::eye(6) * step + rows.row(0)).view()).unwrap();
    let expected = ((at(0.01) - at(-0.01)) / 0.02).pow2().sum().sqrt();
    assert_close(geometry.hessian_norms(rows.view()).unwrap()[[0, 0]], expected, 0.01);
}

#[test]
fn a_projection_has_the_measures_that_algebra_gives_it() {
    let rows = uniform(1, 200, 12);
    let model = fit(&rows, &unscaled(Method::Pca, 3));
    let geometry = geometry(&model);
    geometry.spectrum(rows.view(), 3).unwrap().into_iter().for_each(|value| assert_close(value, 1.0, 1e-4));
    let rotation = crate::geometry(&fit(&rows, &unscaled(Method::Pca, 12)));
    assert_close(rotation.contraction(rows.view(), &[0.5]).unwrap()[0], 1.0, 1e-4);
    // The mean length of 3 of the coordinates of a unit vector in 12 dimensions, from 500 draws.
    geometry
        .contraction(uniform(2, 500, 12).view(), &[0.1, 5.0])
        .unwrap()
        .into_iter()
        .for_each(|ratio| assert_close(ratio, 0.470, 0.1));

    let (locality, jacobians) =
        (geometry.locality(rows.view(), 8).unwrap(), geometry.jacobians(rows.view()).unwrap());
    let trace = |row| {
        let jacobian = jacobians.index_axis(Axis(0), row);
        jacobian.dot(&geometry.local_matrix(rows.view(), row, 8).unwrap()).dot(&jacobian.t()).diag().sum()
    };
    assert_close(locality.weighted_jacobian_norm, (0..200).map(trace).sum::<f32>() / 200.0, 1e-4);
    assert_close(locality.weighted_jacobian_norm, locality.graph_term, 1e-4);
    assert!(0.0 < locality.hidden_variance && locality.hidden_variance < locality.graph_term);
}

#[test]
fn the_local_matrix_is_the_mean_over_the_nearest_rows() {
    let rows = tangentia::ndarray::array![[0.0, 0.0], [1.0, 0.0], [1.0, 2.0], [9.0, 9.0f32]];
    let found = geometry(&fit(&rows, &unscaled(Method::Pca, 1))).local_matrix(rows.view(), 0, 2).unwrap();
    assert!(largest(&(found - tangentia::ndarray::array![[1.0, 1.0], [1.0, 2.0]])) < 1e-5);
}

#[test]
fn neighbours_share_their_saturated_units() {
    let rows = blobs(300);
    let model = fit(&rows, &Config { epochs: Some(100), ..unscaled(Method::Gae, 12) });
    let (geometry, codes) = (geometry(&model), model.embed(rows.view()).unwrap());
    let free: usize = geometry.local_coordinates(rows.view()).unwrap().iter().map(Vec::len).sum();
    assert_eq!(free, codes.iter().filter(|code| (0.05..=0.95).contains(*code)).count());
    let measures = geometry.atlas(&top(3)).unwrap().measures(rows.view(), 5).unwrap();
    assert_close(measures.saturation.unwrap(), 1.0 - free as f64 / codes.len() as f64, 1e-9);
    let (near, random) = (
        measures.locality.shared_saturation.unwrap(),
        measures.locality.shared_saturation_at_random.unwrap(),
    );
    assert!(near > random + 0.2, "{near} and {random}");
}

#[test]
fn the_mean_chart_of_one_row_is_its_chart() {
    let rows = blobs(90);
    let model = fit(&rows, &method(Method::Cae, 6));
    let mean =
        geometry(&model).atlas(&top(3)).unwrap().mean_charts(rows.view(), &[vec![7]], Units::Input).unwrap();
    let own = charts(&model, &rows.slice(s![7..8, ..]).to_owned(), &top(3), Units::Input);
    assert!((mean.tangents - own.tangents).iter().all(|error| error.abs() < 1e-3));
    assert!(largest(&(mean.singular_values / own.singular_values - 1.0)) < 1e-3);
}

#[test]
fn groups_and_rows_are_told_by_the_columns_that_differ() {
    let (mut rows, context) = (uniform(1, 100, 6), Context::default());
    rows.slice_mut(s![..20, 4]).mapv_inplace(|value| value - 9.0);
    let model = fit(&rows, &unscaled(Method::Pca, 2));
    let contrast = model.contrasts(rows.view(), &[(0..20).collect()], &context).unwrap().remove(0);
    assert_close(contrast.difference[4], -7.2, 0.03);
    assert_close(contrast.mean[4], -8.5, 0.03);
    assert_eq!(model.distinctive_columns(rows.view(), 2, &context).unwrap()[3][0].0, 4);
    assert!(refusal(model.contrasts(rows.view(), &[vec![100]], &context)).contains("below 100"));
    assert_eq!(leading_columns([0.1, -0.5, 0.0, 0.3].into_iter().enumerate(), 2), [(1, -0.5), (3, 0.3)]);
}

#[test]
fn a_walk_depends_on_its_row_and_seed_alone() {
    let (rows, walk) = (blobs(120), Walk { count: 2, ..Walk::default() });
    for name in [Method::Auto, Method::Caeh] {
        let model = fit(&rows, &method(name, 4));
        let all = geometry(&model).sample(rows.view(), &walk).unwrap();
        let other = Geometry::new(&model, &Context::default().with_threads(3)).unwrap();
        assert_eq!(other.sample(rows.slice(s![60..61, ..]), &walk).unwrap(), all.slice(s![60..61, .., ..]));
        assert_ne!(other.sample(rows.view(), &Walk { seed: 1, ..walk }).unwrap(), all);
    }
}

#[test]
fn tsne_parts_blobs_with_the_same_bits_on_any_threads() {
    let rows = blobs(600);
    let [layout, other] =
        [1, 3].map(|threads| tsne(rows.view(), 30.0, 0, &Context::default().with_threads(threads)).unwrap());
    assert_eq!(layout, other);
    for row in 0..600 {
        let distances = (&layout - &layout.row(row)).pow2().sum_axis(Axis(1));
        let nearest =
            (0..600).filter(|&other| other != row).min_by(|&a, &b| distances[a].total_cmp(&distances[b]));
        assert_eq!(nearest.unwrap() / 200, row / 200);
    }
    let copies = tsne(Array2::ones((40, 1)).view(), 30.0, 0, &Context::default()).unwrap();
    assert!(copies.iter().all(|value| value.is_finite()));
    assert!(refusal(tsne(rows.slice(s![..3, ..]), 30.0, 0, &Context::default())).contains("at least 4"));
}
