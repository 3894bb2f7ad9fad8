//! The papers' measures of a model, together.

use std::fmt;

use ndarray::Axis;
use serde::Serialize;

use super::{Atlas, ChartErrors, Locality};
use crate::{Result, Rows};

/// The singular values that are listed.
const SPECTRUM: usize = 16;

/// The local shape of a model on some rows. Each figure is a mean over a sample of them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Measures {
    /// The leading singular values of the encoder's Jacobian.
    pub spectrum: Vec<f32>,
    /// Radii, as far as the typical distance between rows, each with its contraction ratio.
    pub contraction: Vec<[f32; 2]>,
    /// The share of saturated sigmoid units.
    pub saturation: Option<f64>,
    /// The Hessian norm of each layer that is not linear.
    pub hessian_norms: Vec<f32>,
    /// The neighbours of a row in the figures below.
    pub neighbors: usize,
    /// How the code varies among them.
    pub locality: Locality,
    /// How well the charts hold them.
    pub chart_errors: ChartErrors,
}

impl Atlas<'_> {
    /// Every measure, with neighbourhoods of this size.
    pub fn measures<'a>(&self, rows: impl Into<Rows<'a>>, neighbors: usize) -> Result<Measures> {
        let (geometry, rows) = (self.geometry, &rows.into());
        let around = geometry.neighborhoods(rows, neighbors)?;
        let distance = geometry.typical_distance(rows)?;
        let radii: Vec<f32> = [0.01, 0.1, 0.3, 1.0]
            .iter()
            .map(|share| share * distance)
            .filter(|&radius| radius > 0.0)
            .collect();
        let hessians = geometry.hessian_norms(&geometry.sampled(rows, 2000)?)?;
        Ok(Measures {
            spectrum: geometry.spectrum(rows, SPECTRUM)?,
            contraction: radii
                .iter()
                .zip(geometry.contraction(rows, &radii)?)
                .map(|(&radius, ratio)| [radius, ratio])
                .collect(),
            saturation: geometry.has_sigmoids().then(|| geometry.saturation(rows)).transpose()?,
            hessian_norms: hessians.mean_axis(Axis(0)).expect("there are rows").to_vec(),
            neighbors,
            locality: geometry.locality_in(&around)?,
            chart_errors: self.chart_errors_in(&around)?,
        })
    }
}

/// Three significant digits.
fn short(value: impl Into<f64>) -> String {
    let value: f64 = value.into();
    if (1e-3..1e4).contains(&value) {
        format!("{value:.*}", (2.0 - value.log10().floor()).max(0.0) as usize)
    } else {
        format!("{value:.2e}")
    }
}

impl fmt::Display for Measures {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list = |values: &[f32]| values.iter().map(|&value| short(value)).collect::<Vec<_>>().join(" ");
        let ratios: Vec<_> = self
            .contraction
            .iter()
            .map(|&[radius, ratio]| format!("{} at {}", short(ratio), short(radius)))
            .collect();
        let Locality { graph_term, weighted_jacobian_norm, hidden_variance, .. } = self.locality;
        writeln!(f, "spectrum   {}", list(&self.spectrum))?;
        writeln!(f, "contracts  by {}", ratios.join(", "))?;
        if !self.hessian_norms.is_empty() {
            writeln!(f, "hessian    {}, layer by layer", list(&self.hessian_norms))?;
        }
        if let (Some(ratio), Some(shared), Some(at_random)) =
            (self.saturation, self.locality.shared_saturation, self.locality.shared_saturation_at_random)
        {
            writeln!(
                f,
                "saturated  {ratio:.3} of the units; neighbours share {shared:.3} of theirs, random pairs {at_random:.3}"
            )?;
        }
        writeln!(
            f,
            "neighbours {}: graph term {}, weighted Jacobian norm {}, hidden variance {}",
            self.neighbors,
            short(graph_term),
            short(weighted_jacobian_norm),
            short(hidden_variance)
        )?;
        let ChartErrors { flat, curved } = self.chart_errors;
        writeln!(
            f,
            "charts     miss {} of the squared distance to them when flat, {} when curved",
            short(flat),
            short(curved)
        )
    }
}
