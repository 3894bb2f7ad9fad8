//! Stand-ins for the rows that a model learned from: what it decodes from around its prototypes.

use tangentia_compute::{Buffer, Matrix, Random};

use crate::network::apply;
use crate::prepare::{Prepared, Scaler};
use crate::{Context, Model, Result, RowSource, Rows, Schema};

/// `count` prepared rows, with noise about as large as the error of the model's own rows.
pub(super) fn stand_ins(model: &Model, count: usize, random: Random, context: &Context) -> Result<Matrix> {
    let (novelty, decoder) = (model.novelty()?, model.networks.inner_decoder().expect("auto has a decoder"));
    let mut rows = apply(decoder, &novelty.prototypes.sample(count, random), context)?;
    // A usual row has about a third of the error that would flag it. Uniform noise within r has the variance r² / 3.
    let reach = novelty.weights[0].recip().sqrt();
    for (index, row) in rows.iter_rows_mut().enumerate() {
        row.iter_mut()
            .enumerate()
            .for_each(|(column, cell)| *cell += reach * random.named("noise").child(index).signed(column));
        model.scaler.limit(row);
    }
    Ok(rows)
}

/// The new rows, prepared, and then the stand-ins.
pub(super) struct Rehearsal<'a> {
    new: &'a dyn RowSource,
    scaler: &'a Scaler,
    stand_ins: Rows<'static>,
    schema: Schema,
}

impl<'a> Rehearsal<'a> {
    pub fn new(new: &'a dyn RowSource, scaler: &'a Scaler, stand_ins: &Matrix) -> Result<Self> {
        let width = stand_ins.columns();
        Ok(Self {
            new,
            scaler,
            stand_ins: Rows::dense(width, stand_ins.cells().collect::<Vec<_>>())?,
            schema: Schema::unnamed(width),
        })
    }
}

impl RowSource for Rehearsal<'_> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn row_count(&self) -> usize {
        self.new.row_count() + self.stand_ins.len()
    }

    fn for_each_block(&self, visit: &mut dyn FnMut(&Rows) -> Result<()>) -> Result<()> {
        let (mut tile, height) = (Prepared::default(), ((1 << 21) / self.schema.width).max(256));
        self.new.for_each_block(&mut |block| {
            (0..block.len()).step_by(height).try_for_each(|first| {
                self.scaler.prepare_tile(&mut tile, &block.slice(first..block.len().min(first + height)));
                let mut prepared = Rows::empty(self.schema.width);
                (0..tile.rows()).for_each(|row| prepared.push(tile.row(row)));
                visit(&prepared)
            })
        })?;
        visit(&self.stand_ins)
    }
}
