//! Reads a user's own graph.

use std::path::Path;

use tangentia::{Context, Result, Rows, Schema, Values};

use crate::batch::{Batch, Request, Selection, push_sparse};
use crate::input::within;
use crate::source::Job;
use crate::{Format, ReadOptions, formats, refuse};

/// Reads a square matrix of edge weights as sparse rows: row `i` holds the neighbours of `i`. The file is a
/// Matrix Market file, a SciPy .npz or any other matrix. In an .h5ad file, `key` is `obsp/connectivities` by
/// default.
pub fn read_graph(path: &Path, key: Option<&str>, context: &Context) -> Result<Rows<'static>> {
    let options = ReadOptions { key: key.map(str::to_owned), ..ReadOptions::default() };
    let mut hint = Schema::default();
    hint.layout.key = Some(formats::GRAPH_KEY.to_owned());
    let job = Job { options: &options, expected: Some(&hint), context };
    formats::guard(context, || {
        let (mut source, _) = formats::open(&[path.to_owned()], job)?;
        let width = source.width;
        let request = Request::new(Selection::all(width), Vec::new(), context);
        let rows = Batch::gather(source.reader.as_mut(), &request)?.numbers;
        if rows.len() != width {
            let remedy = if source.format == Format::Text { "; save a list of edges as .mtx" } else { "" };
            refuse!(
                "a graph has one row and one column for each row of data, not {}x{width}{remedy}",
                rows.len()
            );
        }
        if matches!(rows.values(), Values::Sparse { .. }) {
            return Ok(rows);
        }
        let (mut sparse, mut edges) = (Rows::empty(width), Vec::new());
        for row in 0..width {
            rows.row(row).for_each_nonzero(|column, weight| edges.push((column as u32, weight)));
            push_sparse(&mut sparse, &mut edges);
        }
        Ok(sparse)
    })
    .map_err(within(path))
}
