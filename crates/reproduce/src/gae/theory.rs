//! Figures 1 and 2, and equation 6.

use std::f64::consts::TAU;

use tangentia::geometry::Geometry;
use tangentia::{Config, Method, Result, Rows};
use tangentia_plot::{Figure, Picture, Sketch, Stroke};

use crate::lab::{Lab, by};
use crate::sets::Source;
use crate::table::Table;

/// The Gaussian's variances, and the radius of a neighbourhood.
const VARIANCES: [f64; 2] = [3.0, 0.5];
const RADIUS: f64 = 0.3;

/// The angle of the leading eigenvector of R = E[(xⱼ - x)(xⱼ - x)ᵀ] over the disc around x, by quadrature.
fn leading_angle([x, y]: [f64; 2]) -> f64 {
    let (mut difference, mut product) = (0.0, 0.0);
    for (ring, spoke) in (0..32).flat_map(|ring| (0..64).map(move |spoke| (ring, spoke))) {
        let (radius, (sine, cosine)) =
            (RADIUS * (f64::from(ring) + 0.5) / 32.0, (TAU * f64::from(spoke) / 64.0).sin_cos());
        let (across, up) = (radius * cosine, radius * sine);
        let mass =
            radius * (-((x + across).powi(2) / VARIANCES[0] + (y + up).powi(2) / VARIANCES[1]) / 2.0).exp();
        difference += mass * (across * across - up * up);
        product += mass * across * up;
    }
    (2.0 * product).atan2(difference) / 2.0
}

pub fn gaussian(lab: &Lab) -> Result<()> {
    let contour = |level: f64| {
        let point = |step: u8| {
            let (sine, cosine) = (TAU * f64::from(step) / 96.0).sin_cos();
            [(level * VARIANCES[0].sqrt() * cosine) as f32, (level * VARIANCES[1].sqrt() * sine) as f32]
        };
        Stroke { points: (0..=96).map(point).collect(), kind: None }
    };
    let stroke = |[x, y]: [f64; 2], angle: f64, kind: usize| {
        let end = |reach: f64| [(x + reach * angle.cos()) as f32, (y + reach * angle.sin()) as f32];
        Stroke { points: vec![end(-0.17), end(0.17)], kind: Some(kind) }
    };
    let panel = |name: &str, at: &dyn Fn([f64; 2], f64) -> Vec<Stroke>| {
        let grid = (-8..=8).flat_map(|x| (-4..=4).map(move |y| [f64::from(x) / 2.0, f64::from(y) / 2.0]));
        let strokes = grid.flat_map(|point| at(point, leading_angle(point)));
        let strokes = [0.5, 1.0, 1.5, 2.0].map(contour).into_iter().chain(strokes).collect();
        Sketch { strokes, pictures: Vec::new(), axes: ["x", "y"] }.figure().titled(name)
    };
    let panels = vec![
        panel("Both eigenvectors; the leading one is blue", &|at, angle| {
            vec![stroke(at, angle, 0), stroke(at, angle + TAU / 4.0, 1)]
        }),
        panel("The leading one; blue where it is more upright", &|at, angle| {
            vec![stroke(at, angle, usize::from(angle.abs() < TAU / 8.0))]
        }),
    ];
    lab.figure("", &Figure::panels(panels, 2))
}

/// The line joins the poses in their order.
pub fn duck(lab: &Lab) -> Result<()> {
    let all = &lab.sets.of(Source::Coil).known;
    let duck = all.select("the duck", (0..all.len()).filter(|&row| all.labels[row] == 0));
    let model = lab.sound_model(&duck, &lab.fixed("figure-2", &by(Method::Gae))?)?;
    let codes: Vec<[f32; 2]> =
        model.embed(&duck.data.rows)?.outer_iter().map(|code| [code[0], code[1]]).collect();
    let picture = |row: usize| (codes[row], Picture::of_row(&duck.cells(row), duck.image(), [0.0, 1.0]));
    let square = vec![[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0], [0.0, 0.0]];
    let sketch = Sketch {
        strokes: vec![
            Stroke { points: square, kind: None },
            Stroke { points: [&codes[..], &codes[..1]].concat(), kind: Some(0) },
        ],
        pictures: (0..duck.len()).step_by(2).map(picture).collect(),
        axes: ["first unit", "second unit"],
    };
    lab.figure("", &sketch.figure())?;
    let saturated = codes.iter().filter(|code| code.iter().any(|unit| !(0.05..=0.95).contains(unit))).count();
    let mut table = Table::new(["Poses", "With a saturated unit"]);
    table.push([duck.len(), saturated]);
    lab.table("", &table)
}

/// Each of 100 digits has its true neighbours drawn towards it, which shrinks the neighbourhood and keeps its shape.
pub fn equation(lab: &Lab) -> Result<()> {
    const NEIGHBORS: usize = 5;
    let digits = lab.sets.of(Source::Mnist).known.first(10_000);
    let model = lab.sound_model(&digits, &lab.fixed("equation-6", &by(Method::Gae))?)?;
    let graph = tangentia::graph(
        &digits.data,
        &Config { neighbors: Some(NEIGHBORS), ..Config::default() },
        lab.context,
    )?;
    let geometry = Geometry::new(&model, lab.context)?;
    let mut table =
        Table::new(["Size of the neighbourhood", "Graph term", "Weighted Jacobian norm", "Ratio"]);
    for size in [1.0, 0.3, 0.1, 0.03, 0.01] {
        let mut terms = [0.0; 2];
        for row in 0..100 {
            let mut cloud = digits.cells(row);
            for (other, _) in graph.neighbors(row) {
                cloud.extend(
                    digits
                        .cells(row)
                        .iter()
                        .zip(digits.cells(other))
                        .map(|(own, other)| own + size * (other - own)),
                );
            }
            let locality = geometry.locality(Rows::dense(digits.data.rows.width(), cloud)?, NEIGHBORS)?;
            terms =
                [terms[0] + locality.graph_term / 100.0, terms[1] + locality.weighted_jacobian_norm / 100.0];
        }
        table.push_named(
            size,
            [format!("{:.3e}", terms[0]), format!("{:.3e}", terms[1]), format!("{:.4}", terms[0] / terms[1])],
        );
    }
    lab.table("", &table)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For a small disc, R is a multiple of the identity plus one of the density's Hessian, ggᵀ - Σ⁻¹.
    #[test]
    fn the_leading_eigenvector_is_that_of_the_densitys_hessian() {
        for [x, y] in [[2.0, 1.0], [-3.0, 0.5], [1.0, -1.5]] {
            let slope = [x / VARIANCES[0], y / VARIANCES[1]];
            let difference =
                slope[0] * slope[0] - 1.0 / VARIANCES[0] - slope[1] * slope[1] + 1.0 / VARIANCES[1];
            assert!(
                (leading_angle([x, y]) - (2.0 * slope[0] * slope[1]).atan2(difference) / 2.0).abs() < 0.02
            );
        }
    }
}
