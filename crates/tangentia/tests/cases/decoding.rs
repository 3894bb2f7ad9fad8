//! From codes and from the map back to rows.

use tangentia::ndarray::{Array2, Axis};
use tangentia::{Config, Method};

use crate::common::*;

#[test]
fn decoding_works_from_any_size_of_code_and_far_outside_its_range() {
    let rows = blobs(300);
    for dims in [1, 2, 8, 32] {
        let model = fit(&rows, &Config { dims: Some(dims), ..Config::default() });
        let codes = model.embed(rows.view()).unwrap();
        let decoded = model.decode(codes.view()).unwrap();
        assert_eq!((codes.ncols(), &decoded), (dims, &model.reconstruct(rows.view()).unwrap()));
        assert!(relative_errors(&decoded, &rows).iter().all(|&error| error < 0.25), "{dims}");
        assert!(model.decode((codes * 1000.0).view()).unwrap().iter().all(|value| value.is_finite()));
    }
}

#[test]
fn the_map_decodes_and_with_two_dims_is_the_code() {
    let rows = blobs(300);
    let (model, flat) =
        (fit(&rows, &Config::default()), fit(&rows, &Config { dims: Some(2), ..Config::default() }));
    let map = model.map(rows.view()).unwrap();
    let decoded = model.decode_map(map.view()).unwrap();
    assert!(relative_errors(&decoded, &rows).iter().all(|&error| error < 0.15));
    assert_eq!((&flat.embed(rows.view()).unwrap(), &flat.map(rows.view()).unwrap()), (&map, &map));
    assert_eq!(flat.decode(map.view()).unwrap(), decoded);
}

#[test]
fn what_cannot_be_decoded_is_refused() {
    let model = fit(&blobs(50), &Config { method: Method::Pca, ..Config::default() });
    assert!(refusal(model.decode(Array2::zeros((1, 4)).view())).contains("from 5 columns, and was given 4"));
    assert!(
        refusal(model.decode(Array2::from_elem((1, 5), f32::NAN).view()))
            .starts_with("row 1: column 1 is missing")
    );
    assert!(refusal(model.decode_map(Array2::zeros((1, 2)).view())).contains("--map"));
}

#[test]
fn a_curved_manifold_is_decoded_better_than_by_pca_on_unseen_rows() {
    // Three hidden values, bent into more directions than the model keeps components.
    let rows = gaussian(1, 3000, 3).dot(&gaussian(2, 3, 200)).mapv(|value| (0.7 * value).sin());
    let (train, unseen) = rows.view().split_at(Axis(0), 2500);
    let model = fit(&train.to_owned(), &Config { dims: Some(4), ..Config::default() });
    let scores = scores(&model, &unseen.to_owned(), &groups(500, 1));
    assert!(
        scores.code.reconstruction_error.unwrap() < 0.25 * scores.pca.reconstruction_error.unwrap(),
        "{scores}"
    );
}

#[test]
fn a_swiss_roll_is_unrolled() {
    let places = uniform(1, 2000, 2);
    let rows = Array2::from_shape_fn((2000, 3), |(i, j)| {
        let turn = 4.7 + 9.4 * places[[i, 0]];
        [turn * turn.cos(), 21.0 * places[[i, 1]], turn * turn.sin()][j]
    });
    let bands: Vec<_> =
        places.column(0).iter().map(|place| Some(((place * 8.0) as u8).to_string())).collect();
    let accuracy = map_accuracy(&fit(&rows, &Config::default()), &rows, &bands);
    assert!(accuracy > 0.93, "{accuracy}");
}
