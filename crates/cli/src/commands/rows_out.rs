//! What `embed`, `reconstruct` and `decode` share: blocks in, one row out for each.

use std::path::{Path, PathBuf};
use std::sync::mpsc::sync_channel;

use tangentia::ndarray::Array2;
use tangentia::{Context, Error, Model, Result, Rows};
use tangentia_io::{Block, ReadSummary, TextColumn, Writer};

use super::Data;
use crate::paths::{check_output, in_files};
use crate::terminal::{Summary, Terminal};

/// The most numbers computed at once, which bounds the memory of wide results.
const CELLS_AT_ONCE: usize = 1 << 22;

pub(super) type Visit<'a> = &'a mut dyn FnMut(Block) -> Result<()>;

/// A model, and the file that its results go to.
pub(super) struct RowsOut<'a> {
    pub model: Model,
    output: &'a Path,
    context: &'a Context,
    terminal: &'a Terminal,
}

impl<'a> RowsOut<'a> {
    pub fn open(
        model: &'a Path,
        inputs: impl Iterator<Item = &'a Path>,
        output: &'a Path,
        context: &'a Context,
        terminal: &'a Terminal,
    ) -> Result<Self> {
        terminal.check_output(output)?;
        check_output(output, inputs.chain([model]))?;
        Ok(Self { model: Model::load(model)?.with_context(context.clone()), output, context, terminal })
    }

    /// Reads data as the model's training data was read.
    pub fn reader(&self, data: &Data) -> impl FnOnce(Visit) -> Result<ReadSummary> + Send {
        |visit: Visit| {
            tangentia_io::stream(&data.paths, &data.options, self.model.schema(), self.context, visit)
        }
    }

    /// Writes `compute` of every block that `read` gives. Without `names`, the results are rows like the
    /// model's input. `compute` may add text columns to those that are copied.
    pub fn write(
        &self,
        names: Option<Vec<String>>,
        files: &[PathBuf],
        read: impl FnOnce(Visit) -> Result<ReadSummary> + Send,
        compute: impl Fn(&Rows, &mut Vec<TextColumn>) -> Result<Array2<f32>> + Sync,
    ) -> Result<()> {
        let schema = names.is_none().then(|| self.model.schema());
        let names = names.unwrap_or_else(|| {
            (0..self.model.schema().width).map(|feature| self.model.schema().feature_name(feature)).collect()
        });
        let (width, mut rows) = (names.len(), 0);
        let mut writer = Writer::create(self.output, names, schema)?;
        let mut write_block = |block: Block| -> Result<()> {
            let height = (CELLS_AT_ONCE / width.max(1)).max(1);
            // An empty block still carries the names of the columns that are copied.
            for first in (0..block.rows.len().max(1)).step_by(height) {
                let part = first..block.rows.len().min(first + height);

                let mut carried = Vec::new();
                for column in &block.carried {
                    carried.push(TextColumn {
                        name: column.name.clone(),
                        values: column.values[part.clone()].to_vec(),
                    });
                }
                let values =
                    compute(&block.rows.slice(part.clone()), &mut carried).map_err(in_files(files, rows))?;
                writer.write(&carried, values.as_slice().expect("results are in C order"))?;
                rows += part.len();
            }
            Ok(())
        };
        // Reading is mostly serial, so the next block is read while this one is computed.
        let (sender, blocks) = sync_channel::<Block>(1);
        let (context, threads) = (self.context, self.context.threads());
        let read = std::thread::scope(|scope| {
            if threads == 1 {
                return context.run(|| read(&mut write_block));
            }
            let reading = scope.spawn(move || {
                context.run(move || read(&mut |block| sender.send(block).map_err(|_| Error::Cancelled)))
            });
            let written = blocks.into_iter().try_for_each(|block| context.run(|| write_block(block)));
            written.and(reading.join().expect("reading does not panic"))
        })?;
        context.check()?;
        context.run(|| writer.finish())?;
        let summary = Summary::default().input(&read).value("rows", &rows).value("columns", &width);
        let summary =
            summary.value("device", &context.device()).text(format_args!("device     {}", context.device()));
        self.terminal.wrote(summary, format_args!("{rows} rows"), self.output)
    }
}
