//! Jacobians, tangents and the measures built on them, through the public API.

#[path = "../cases/common.rs"]
#[allow(dead_code, reason = "shared with the other test binary")]
mod common;
mod derivatives;
mod manifolds;
mod measures;

use tangentia::geometry::{ChartOptions, Charts, Geometry, Source, Units};
use tangentia::ndarray::Array2;
use tangentia::{Config, Context, Method, Model};

fn geometry(model: &Model) -> Geometry {
    Geometry::new(model, &Context::default()).unwrap()
}

fn top(count: usize) -> ChartOptions {
    ChartOptions { top: Some(count), ..ChartOptions::default() }
}

fn of_encoder(count: usize) -> ChartOptions {
    ChartOptions { source: Some(Source::Encoder), ..top(count) }
}

fn charts(model: &Model, rows: &Array2<f32>, options: &ChartOptions, units: Units) -> Charts {
    geometry(model).atlas(options).unwrap().charts(rows.view(), units).unwrap()
}

fn method(method: Method, dims: usize) -> Config {
    let epochs = common::brief().epochs.filter(|_| !matches!(method, Method::Pca | Method::Lpp));
    Config { method, dims: Some(dims), epochs, ..Config::default() }
}
