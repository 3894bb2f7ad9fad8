//! The model is a function.

use tangentia::ndarray::{Array2, Axis, ShapeBuilder, concatenate, s};
use tangentia::{Config, Context, Dataset, Method, Model, Output, Result, RowSource, Rows, Schema, Values};

use crate::common::*;

fn both(model: &Model, rows: tangentia::ndarray::ArrayView2<f32>) -> Array2<f32> {
    model.compute(rows, &[Output::Code, Output::Map]).unwrap()
}

#[test]
fn tiny_noise_moves_no_point_far() {
    let rows = blobs(600);
    let model = fit(&rows, &Config::default());
    let map = model.map(rows.view()).unwrap();
    let moved = model.map((&rows + gaussian(9, 600, 10) * 1e-6).view()).unwrap();
    assert!(largest(&(&moved - &map)) < 1e-3 * width(&map));
    assert_eq!(map_accuracy(&model, &rows, &groups(600, 3)), 1.0);
}

#[test]
fn a_row_has_the_same_bits_in_any_batch() {
    let rows = blobs(257);
    for config in [brief(), Config { method: Method::Pca, map: true, ..Config::default() }] {
        let model = fit(&rows, &config);
        let whole = both(&model, rows.view());
        assert_eq!(both(&model, rows.slice(s![..;-1, ..])), whole.slice(s![..;-1, ..]));
        for size in [1, 7] {
            let parts: Vec<_> = rows.axis_chunks_iter(Axis(0), size).map(|part| both(&model, part)).collect();
            assert_eq!(
                concatenate(Axis(0), &parts.iter().map(|part| part.view()).collect::<Vec<_>>()).unwrap(),
                whole
            );
        }
        assert_eq!(
            model.reconstruct(rows.slice(s![200..201, ..])).unwrap(),
            model.reconstruct(rows.view()).unwrap().slice(s![200..201, ..])
        );
        assert_eq!(model.embed(rows.slice(s![0..0, ..])).unwrap().dim(), (0, 5));
    }
}

#[test]
fn any_memory_layout_works_and_nothing_is_changed() {
    let rows = blobs(200);
    let model = fit(&rows, &brief());
    let (bytes, expected) = (model.to_bytes(), both(&model, rows.view()));
    let fortran = Array2::from_shape_fn((200, 10).f(), |place| rows[place]);
    let padded = Array2::from_shape_fn((400, 20), |(i, j)| rows[[i / 2, j / 2]]);
    for view in [fortran.view(), padded.slice(s![..;2, ..;2])] {
        assert_eq!(tangentia::fit(view, &brief(), &Context::default()).unwrap().to_bytes(), bytes);
        assert_eq!(both(&model, view), expected);
    }
    assert_eq!(model.to_bytes(), bytes);
}

#[test]
fn one_seed_gives_one_model_on_any_number_of_threads() {
    // Large and wide enough for the approximate graph and for products that are split between threads.
    let rows = gaussian(3, 9000, 6).dot(&gaussian(4, 6, 200)) + gaussian(5, 9000, 200) * 0.3;
    let bytes = |threads, seed| {
        let model = tangentia::fit(
            rows.view(),
            &Config { seed, epochs: Some(1), ..Config::default() },
            &Context::default().with_threads(threads),
        )
        .unwrap();
        assert!(model.report().unwrap().graph.as_ref().unwrap().recall.is_some());
        model.to_bytes()
    };
    let expected = bytes(1, 0);
    assert!(bytes(2, 0) == expected && bytes(7, 0) == expected);
    assert!(bytes(2, 1) != expected);
}

#[test]
fn instruction_sets_agree() {
    let rows = blobs(600);
    let model = fit(&rows, &Config::default());
    let plain = model.clone().with_context(Context::default().with_baseline_instructions());
    for output in [Output::Code, Output::Map] {
        let [fast, plain] = [&model, &plain].map(|model| model.compute(rows.view(), &[output]).unwrap());
        assert!(largest(&(&fast - &plain)) <= 1e-4 * width(&fast));
    }
}

struct InBlocks<'a>(Dataset<'a>);

impl RowSource for InBlocks<'_> {
    fn schema(&self) -> &Schema {
        &self.0.schema
    }

    fn row_count(&self) -> usize {
        self.0.rows.len()
    }

    fn for_each_block(&self, visit: &mut dyn FnMut(&Rows) -> Result<()>) -> Result<()> {
        (0..self.row_count())
            .step_by(37)
            .try_for_each(|first| visit(&self.0.rows.slice(first..self.row_count().min(first + 37))))
    }
}

#[test]
fn the_form_of_storage_changes_no_bit() {
    let mut mixed = documents(200, 300, 12) * 3.0;
    mixed.column_mut(7).assign(&(uniform(2, 200, 1).column(0).mapv(|value| (100.0 + value * 50.0).round())));
    let pixels = uniform(3, 200, 64).mapv(|value| (value * 400.0 - 145.0).max(0.0).floor());
    let common = Config { scale: tangentia::Scale::Common, ..brief() };
    for (rows, config) in [(documents(200, 400, 30), brief()), (mixed, common), (pixels, brief())] {
        let model = fit(&rows, &config);
        let bytes =
            Rows::new(rows.ncols(), Values::Bytes(rows.iter().map(|&value| value as u8).collect())).unwrap();
        for other in [sparse(rows.view()), bytes] {
            assert_eq!(model.embed(&other).unwrap(), model.embed(rows.view()).unwrap());
            assert!(
                tangentia::fit_source(
                    &InBlocks(other.into()),
                    tangentia::Guidance::default(),
                    &config,
                    &Context::default()
                )
                .unwrap()
                .to_bytes()
                    == model.to_bytes()
            );
        }
    }
}
