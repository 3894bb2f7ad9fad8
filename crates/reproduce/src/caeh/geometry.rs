//! The slides' pictures of what the penalties do: spectra, contraction ratios and tangents.

use tangentia::geometry::{ChartOptions, Geometry, Units, leading_columns};
use tangentia::ndarray::ArrayView1;
use tangentia::{Method, Result, Rows};
use tangentia_plot::{Bars, Gallery, Lines, Picture, Series, bar_panels};

use super::mnist::{COMPARED, features};
use crate::lab::{Lab, by, title};
use crate::sets::Source;
use crate::table::Table;

/// The layer of the MNIST table.
fn on_digits(lab: &Lab, method: Method) -> Result<Geometry> {
    let config = features(lab, method)?.without_classifier();
    Geometry::new(&lab.sound_model(&lab.sets.of(Source::Mnist).known, &config)?, lab.context)
}

/// A curve for each method, on the test digits.
fn curves(
    lab: &Lab,
    axes: [&str; 2],
    curve: impl Fn(&Geometry, &Rows) -> Result<Vec<[f32; 2]>>,
) -> Result<()> {
    let (mut series, mut table) = (Vec::new(), Table::new(["method", axes[0], axes[1]]));
    for (method, _) in COMPARED {
        let points = curve(&on_digits(lab, method)?, &lab.sets.of(Source::Mnist).test.data.rows)?;
        points.iter().for_each(|point| table.push_named(title(method), point.map(|value| value.to_string())));
        series.push(Series { name: title(method), points });
    }
    lab.numbers("", &table)?;
    lab.figure("", &Lines { series, axes }.figure())
}

pub fn spectra(lab: &Lab) -> Result<()> {
    curves(lab, ["rank", "mean singular value of the Jacobian"], |geometry, rows| {
        Ok(geometry
            .spectrum(rows, 200)?
            .into_iter()
            .zip(1u8..)
            .map(|(value, rank)| [rank.into(), value])
            .collect())
    })
}

pub fn contraction(lab: &Lab) -> Result<()> {
    curves(lab, ["radius", "contraction ratio"], |geometry, rows| {
        let distance = geometry.typical_distance(rows)?;
        let radii: Vec<f32> = (0..=20u8).map(|step| distance * (0.01 + 0.2 * f32::from(step))).collect();
        Ok(radii
            .iter()
            .zip(geometry.contraction(rows, &radii)?)
            .map(|(&radius, ratio)| [radius, ratio])
            .collect())
    })
}

pub fn tangents(lab: &Lab) -> Result<()> {
    let (digits, top) = (lab.sets.of(Source::Mnist).test.first(6), |top| ChartOptions {
        top: Some(top),
        ..ChartOptions::default()
    });
    let charts = on_digits(lab, Method::Caeh)?.atlas(&top(8))?.charts(&digits.data.rows, Units::Scaled)?;
    let line = |(row, tangents): (usize, tangentia::ndarray::ArrayView2<f32>)| {
        let cells = digits.cells(row);
        let digit = Picture::of_row(&cells, digits.image(), [0.0, cells.iter().copied().fold(0.0, f32::max)]);
        let tangents =
            tangents.outer_iter().map(|tangent| Picture::of_signed(&tangent.to_vec(), digits.image()));
        (String::new(), [digit].into_iter().chain(tangents).collect())
    };
    let lines = charts.tangents.outer_iter().enumerate().map(line).collect();
    lab.figure("-digits", &Gallery { lines, headings: Vec::new(), signs: Some("tangent") }.figure())?;

    let stories = &lab.sets.of(Source::Reuters).known;
    let model = lab.sound_model(stories, &lab.fixed("reuters", &by(Method::Caeh))?)?;
    let firsts = (0..4).filter_map(|class| stories.labels.iter().position(|&label| label == class));
    let shown = stories.select("the first of four topics", firsts);
    let charts =
        Geometry::new(&model, lab.context)?.atlas(&top(4))?.charts(&shown.data.rows, Units::Scaled)?;
    let words = |weights: Vec<f32>, count| {
        leading_columns(weights.into_iter().enumerate(), count)
            .into_iter()
            .map(|(word, weight)| (stories.data.schema.feature_name(word), weight))
    };
    let panel = |(index, tangent): (usize, ArrayView1<f32>)| Bars {
        title: format!("tangent {}", index + 1),
        bars: words(tangent.to_vec(), 6).collect(),
    };
    let lines: Vec<_> = (0..shown.len())
        .zip(charts.tangents.outer_iter())
        .map(|(row, tangents)| {
            let frequent: Vec<String> = words(shown.cells(row), 8).map(|(word, _)| word).collect();
            (
                format!("A story with the words: {}", frequent.join(", ")),
                tangents.outer_iter().enumerate().map(panel).collect(),
            )
        })
        .collect();
    lab.figure("-words", &bar_panels(&lines))
}
