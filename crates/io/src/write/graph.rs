//! A graph as a Matrix Market file.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use tangentia::{Error, OutputFile, Result};

/// Writes the `rows` x `rows` matrix of `edges`: a row, a column (both from 0) and a weight. `-` is standard
/// output.
pub fn write_graph(
    path: &Path,
    rows: usize,
    edges: impl ExactSizeIterator<Item = (usize, usize, f32)>,
) -> Result<()> {
    let write = |out: &mut dyn Write| {
        let (mut out, mut digits) = (BufWriter::with_capacity(1 << 16, out), zmij::Buffer::new());
        writeln!(out, "%%MatrixMarket matrix coordinate real general\n{rows} {rows} {}", edges.len())?;
        let (mut from, mut to) = (itoa::Buffer::new(), itoa::Buffer::new());
        for (row, column, weight) in edges {
            for part in [from.format(row + 1), " ", to.format(column + 1), " ", digits.format(weight), "\n"] {
                out.write_all(part.as_bytes())?;
            }
        }
        out.flush()
    };
    if path == Path::new("-") {
        return write(&mut io::stdout()).map_err(Error::io(path));
    }
    let mut file = OutputFile::create(path)?;
    write(&mut file).map_err(Error::io(path))?;
    file.commit()
}
