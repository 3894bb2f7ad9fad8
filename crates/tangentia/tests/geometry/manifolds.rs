//! Manifolds whose tangents, dimension and curvature are known.

use std::f32::consts::{PI, TAU};

use tangentia::geometry::{ChartOptions, Units, Walk, leading_columns};
use tangentia::ndarray::{Array2, Axis, array, s};
use tangentia::{Config, Context, Scale};

use crate::common::{fit, gaussian, uniform};
use crate::{charts, geometry, top};

fn unscaled() -> Config {
    Config { scale: Scale::None, ..Config::default() }
}

/// A unit circle in the first two of `width` columns.
fn circle(rows: usize, width: usize) -> Array2<f32> {
    let angles = uniform(1, rows, 1) * TAU;
    Array2::from_shape_fn((rows, width), |(i, j)| {
        *[angles[[i, 0]].cos(), angles[[i, 0]].sin()].get(j).unwrap_or(&0.0)
    })
}

fn median(values: impl Iterator<Item = f32>) -> f32 {
    let mut values: Vec<f32> = values.collect();
    values.sort_by(f32::total_cmp);
    values[values.len() / 2]
}

#[test]
fn case_23_the_first_tangent_follows_a_circle_and_names_its_columns() {
    let rows = circle(600, 10) + gaussian(2, 600, 10) * 0.01;
    for config in [unscaled(), Config { dims: Some(2), ..unscaled() }] {
        let model = fit(&rows, &config);
        let found = charts(&model, &rows, &top(1), Units::Input);
        let follows = |row: usize| {
            (found.tangents[[row, 0, 1]] * rows[[row, 0]] - found.tangents[[row, 0, 0]] * rows[[row, 1]])
                .abs()
                > 0.9
        };
        assert!((0..600).filter(|&row| follows(row)).count() > 570);

        let geometry = geometry(&model);
        let mean = geometry
            .atlas(&top(2))
            .unwrap()
            .mean_charts(rows.view(), &[(0..600).collect()], Units::Scaled)
            .unwrap();
        let leader =
            |k| leading_columns(mean.tangents.slice(s![0, k, ..]).iter().copied().enumerate(), 1)[0].0;
        assert!([[0, 1], [1, 0]].contains(&[leader(0), leader(1)]));
    }
}

#[test]
fn the_local_dimension_is_right_in_50_dimensions() {
    let (count, ball, flat) = (2000, gaussian(3, 2000, 3), uniform(4, 2000, 2));
    let sphere = &ball / ball.pow2().sum_axis(Axis(1)).sqrt().insert_axis(Axis(1));
    let roll = Array2::from_shape_fn((count, 3), |(i, j)| {
        let turn = 1.5 * PI * (1.0 + 2.0 * flat[[i, 0]]);
        [turn * turn.cos(), 21.0 * flat[[i, 1]], turn * turn.sin()][j] / 10.0
    });
    // Three cosines of different frequency are orthonormal.
    let axes =
        Array2::from_shape_fn((3, 50), |(i, j)| 0.2 * (PI * (i + 1) as f32 * (j as f32 + 0.5) / 50.0).cos());
    for (name, points, dimension) in
        [("circle", circle(count, 3), 1), ("sphere", sphere, 2), ("roll", roll, 2)]
    {
        let rows = points.dot(&axes) + gaussian(5, count, 50) * 0.005;
        let geometry = geometry(&fit(&rows, &Config::default()));
        let found = geometry.atlas(&ChartOptions::default()).unwrap().dimensions(rows.view()).unwrap();
        let right = found.iter().filter(|&&found| found == dimension).count();
        assert!(right > 4 * count / 5, "{name}: {right} of {count}");
    }
}

#[test]
fn a_circles_curvature_is_found_and_a_walk_stays_on_it() {
    let rows = circle(1000, 10) + gaussian(2, 1000, 10) * 0.002;
    let (model, some) = (fit(&rows, &unscaled()), rows.slice(s![..50, ..]));
    let geometry = geometry(&model);
    let atlas = geometry.atlas(&top(3)).unwrap();

    let curved = atlas.curved_charts(some, 0.2).unwrap();
    let inwards =
        median(curved.iter().map(|chart| -chart.curvature.index_axis(Axis(0), 0).row(0).dot(&chart.origin)));
    assert!((inwards - 1.0).abs() < 0.15, "{inwards}");
    let lines = curved.iter().filter(|chart| chart.tangents.nrows() == 1);
    let radius = median(lines.map(|chart| chart.point(array![0.4].view()).pow2().sum().sqrt()));
    assert!((radius - 1.0).abs() < 0.03, "{radius}");
    let errors = atlas.chart_errors(rows.view(), 160).unwrap();
    assert!(errors.curved < 0.5 * errors.flat && errors.flat < 0.1, "{errors:?}");

    let walks = geometry.sample(some, &Walk { count: 4, steps: 50, ..Walk::default() }).unwrap();
    let ends = walks.index_axis(Axis(1), 3);
    assert!(median(ends.rows().into_iter().map(|end| (end.dot(&end).sqrt() - 1.0).abs())) < 0.03);
    assert!(median((&ends - &some).pow2().sum_axis(Axis(1)).sqrt().into_iter()) > 0.1);

    let path = model.interpolate(rows.slice(s![..2, ..]), 5, &Context::default()).unwrap();
    assert_eq!(path.slice(s![..;4, ..]), model.reconstruct(rows.slice(s![..2, ..])).unwrap());
}
