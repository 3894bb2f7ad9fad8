//! The memory that a fit takes.

use crate::prepare::Precision;
use crate::{Config, Features, Method, RowSource};

#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub rows: usize,
    pub width: usize,
    pub bytes_per_row: f64,
}

impl Size {
    pub fn of(source: &dyn RowSource) -> Self {
        let rows = source.row_count();
        Self { rows, width: source.schema().width, bytes_per_row: source.bytes() as f64 / rows.max(1) as f64 }
    }
}

/// A generous estimate, in bytes, of what a fit holds beside its source. Filters on images ask for more later.
pub(crate) fn memory_needed(Size { rows, width, bytes_per_row }: Size, config: &Config) -> f64 {
    let (count, width, dims) = (rows as f64, width as f64, config.dims.unwrap_or(16) as f64);
    // Bytes become floats. Sparse rows stay sparse, unless they are nearly dense.
    let prepared = if bytes_per_row == width { width } else { width.min(bytes_per_row / 2.0) }.max(1.0);
    let sample = |precision: Precision| 1.5 * rows.min(precision.rows(prepared)) as f64 * prepared;
    let batch = config.batch_size.unwrap_or(256) as f64;
    let hidden = config.hidden.iter().flatten().map(|&units| units as f64);
    let graph = count * (40.0 + 8.0 * config.neighbors.unwrap_or(15) as f64);
    let components = (config.components.map_or(2.0 * dims, |count| count as f64) + 48.0).min(width);
    let (axes, reduced) =
        (8.0 * components * (width + components), graph + 2.0 * count * (components + dims));
    let cells = match config.method {
        _ if config.features == Features::Patches => 0.0,
        Method::Pca => sample(Precision::Fine) + axes + if config.map { reduced } else { 0.0 },
        Method::Lpp => count * prepared + axes + reduced,
        Method::Auto => {
            let (layers, widest) =
                (hidden.clone().count().max(2) as f64, hidden.fold(256f64.max(4.0 * dims), f64::max));
            let network =
                4.0 * width * widest + 2.0 * layers * widest * (widest * (5.0 + batch / 64.0) + 4.0 * batch);
            sample(Precision::Rough) + 3.0 * count.min(16_384.0) * widest + axes + reduced + network
        }
        _ => {
            let widths: Vec<f64> = [width].into_iter().chain(hidden).chain([dims]).collect();
            let layers: f64 = widths
                .windows(2)
                .map(|pair| 8.0 * pair[0] * pair[1] + 8.0 * batch * (pair[0] + pair[1]))
                .sum();
            let widest = widths[1..].iter().fold(0.0, |widest, &units| units.max(widest));
            layers + graph + count * (prepared + 2.0 * widest)
        }
    };
    // Novelty is calibrated on some rows as they were given.
    4.0 * cells + count.min(5000.0) * bytes_per_row
}
