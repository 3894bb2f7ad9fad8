//! The spread of prepared rows, which defaults are scaled by.

use super::Prepared;

pub(crate) struct Statistics {
    pub means: Vec<f64>,
    pub variances: Vec<f64>,
    pub range: [f32; 2],
}

impl Statistics {
    pub fn of(rows: &Prepared) -> Self {
        let (mut means, mut variances, mut range) =
            (vec![0.0; rows.width()], vec![0.0; rows.width()], [0f32; 2]);
        for row in 0..rows.rows() {
            rows.row(row).for_each_nonzero(|column, value| {
                means[column] += f64::from(value);
                variances[column] += f64::from(value).powi(2);
                range = [range[0].min(value), range[1].max(value)];
            });
        }
        for (mean, variance) in means.iter_mut().zip(&mut variances) {
            *mean /= rows.rows() as f64;
            *variance = (*variance / rows.rows() as f64 - *mean * *mean).max(0.0);
        }
        Self { means, variances, range }
    }

    pub fn total_variance(&self) -> f64 {
        self.variances.iter().sum::<f64>().max(1e-30)
    }

    pub fn largest_deviation(&self) -> f64 {
        self.variances.iter().fold(0.0, |largest, variance| variance.sqrt().max(largest))
    }
}
