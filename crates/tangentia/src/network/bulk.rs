//! Many rows through a list of layers, a tile at a time.

use rayon::prelude::*;
use tangentia_compute::{Buffer, Cpu, Matrix};

use super::{Batch, Layer, Pass};
use crate::prepare::Prepared;
use crate::{Context, Result};

const HEIGHT: usize = 96;

/// Every row of a matrix through at least one layer, on the current pool's threads.
pub(crate) fn apply(layers: &[Layer<Matrix>], input: &Matrix, context: &Context) -> Result<Matrix> {
    by_tiles(layers, input.rows(), context, |pass, rows| pass.forward(layers, Batch::Dense(input.part(rows))))
}

/// [`apply`], for rows that may be sparse.
pub(crate) fn apply_to(layers: &[Layer<Matrix>], input: &Prepared, context: &Context) -> Result<Matrix> {
    if let Prepared::Dense(matrix) = input {
        return apply(layers, matrix, context);
    }
    by_tiles(layers, input.rows(), context, |pass, rows| {
        pass.forward(layers, input.select(&rows.collect::<Vec<_>>()).batch())
    })
}

fn by_tiles(
    layers: &[Layer<Matrix>],
    rows: usize,
    context: &Context,
    forward: impl Fn(&mut Pass<Cpu>, std::ops::Range<usize>) -> &mut Matrix + Sync,
) -> Result<Matrix> {
    let mut output = Matrix::zeros(rows, layers.last().map_or(0, Layer::outputs));
    let stride = output.stride();
    output.padded_mut().par_chunks_mut(HEIGHT * stride).enumerate().try_for_each_init(
        || None,
        |slot, (tile, target)| {
            let rows = tile * HEIGHT..tile * HEIGHT + target.len() / stride;
            target.copy_from_slice(
                forward(Pass::reuse(slot, Cpu::default(), layers, rows.len()), rows).padded_mut(),
            );
            context.check()
        },
    )?;
    Ok(output)
}
