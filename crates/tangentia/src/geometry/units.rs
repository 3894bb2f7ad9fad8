//! The derivative of the scaling, which takes directions and Jacobians back to the input's units.

use super::vector::{add_scaled, dot, normalise, scale};
use crate::Row;
use crate::prepare::Scaler;

/// Whether directions are the same in the input's units as in the scaled columns.
pub(super) fn is_uniform(scaler: &Scaler) -> bool {
    !scaler.steps.log && scaler.factor.iter().all(|&factor| factor == scaler.factor[0])
}

/// The scaling around one row.
pub(super) struct Stretch<'a> {
    scaler: &'a Scaler,
    /// The row with its missing cells filled, and brought to the common total.
    row: Vec<f32>,
    /// What brought it there.
    depth: Option<f32>,
    /// How far each column moves for one unit of its scaled value.
    units: Vec<f32>,
}

impl<'a> Stretch<'a> {
    pub fn at(scaler: &'a Scaler, given: Row) -> Self {
        let mut row = vec![0.0; scaler.width()];
        given.write_to(&mut row);
        row.iter_mut()
            .zip(&scaler.fill)
            .for_each(|(cell, &fill)| *cell = if cell.is_nan() { fill } else { *cell });
        let total = if scaler.steps.equal_totals { row.iter().sum() } else { 0.0 };
        let depth = (total > 0.0).then(|| scaler.row_total / total);
        scale(&mut row, depth.unwrap_or(1.0));
        let unit =
            |(value, factor): (&f32, &f32)| if scaler.steps.log { 1.0 + value.abs() } else { 1.0 } / factor;
        Self { scaler, depth, units: row.iter().zip(&scaler.factor).map(unit).collect(), row }
    }

    /// Makes a scaled direction a unit vector in the input's units.
    pub fn restore_direction(&self, direction: &mut [f32]) {
        direction.iter_mut().zip(&self.units).for_each(|(cell, unit)| *cell *= unit);
        normalise(direction);
    }

    /// Makes gradients by the scaled columns gradients by the input's.
    pub fn restore_gradients<'b>(&self, gradients: impl Iterator<Item = &'b mut [f32]>) {
        let Scaler { steps, offset, factor, row_total, .. } = self.scaler;
        let logged =
            self.row.iter().map(|&value| if steps.log { value.abs().ln_1p().copysign(value) } else { value });
        let mut scaled: Vec<f32> = logged
            .zip(offset)
            .zip(factor)
            .map(|((value, offset), factor)| (value - offset) * factor)
            .collect();
        let length = normalise(&mut scaled);
        for gradient in gradients {
            if steps.unit_rows && length > 0.0 {
                add_scaled(gradient, -dot(gradient, &scaled), &scaled);
                scale(gradient, length.recip());
            }
            gradient.iter_mut().zip(&self.units).for_each(|(cell, unit)| *cell /= unit);
            if let Some(depth) = self.depth {
                let through_total = dot(gradient, &self.row) / row_total;
                gradient.iter_mut().for_each(|cell| *cell = depth * (*cell - through_total));
            }
        }
    }
}
