//! 10x Genomics output: a matrix of genes by cells, beside the names of both.

use std::path::{Path, PathBuf};

use tangentia::Result;

use super::matrix::{loaded, with_fields};
use super::mtx;
use crate::input::{Input, within};
use crate::source::{Field, Job, Purpose, Source};
use crate::{Format, refuse};

/// The files of genes and of barcodes beside `matrix`. All three may share a prefix.
fn name_files(matrix: &Path) -> Option<[PathBuf; 2]> {
    let name = matrix.file_name()?.to_str()?;
    let prefix = name.strip_suffix(".gz").unwrap_or(name).strip_suffix("matrix.mtx")?;
    let beside = |stem: &str| {
        let paths = ["tsv.gz", "tsv"].map(|ending| matrix.with_file_name(format!("{prefix}{stem}.{ending}")));
        paths.into_iter().find(|path| path.is_file())
    };
    Some([beside("features").or_else(|| beside("genes"))?, beside("barcodes")?])
}

pub fn has_names(matrix: &Path) -> bool {
    name_files(matrix).is_some()
}

pub fn open(input: Input, job: Job) -> Result<Source> {
    let Some([genes, barcodes]) = name_files(&input.path) else {
        refuse!("features.tsv or barcodes.tsv is not beside it; pass --format mtx --transpose");
    };
    let column = |path: &Path, column: usize| -> Result<Vec<String>> {
        let lines = Input::open(path, job.context)
            .and_then(|input| input.lines(job.options))
            .map_err(within(path))?;
        let lines = lines.iter().filter(|line| !line.trim().is_empty());
        Ok(lines.map(|line| line.split('\t').nth(column).unwrap_or(line).to_owned()).collect())
    };
    name(mtx::open(input, Format::TenX, true, job)?, column(&genes, 1)?, column(&barcodes, 0)?)
}

/// Gives a matrix of cells by genes its names.
pub fn name(mut source: Source, genes: Vec<String>, barcodes: Vec<String>) -> Result<Source> {
    let cells = source.row_count.unwrap_or_default();
    if [source.width, cells] != [genes.len(), barcodes.len()] {
        let (width, genes, barcodes) = (source.width, genes.len(), barcodes.len());
        refuse!(
            "its matrix is {width} genes by {cells} cells, but {genes} genes and {barcodes} barcodes are \
             named; --format mtx reads a matrix alone"
        );
    }
    source.names = Some(genes);
    source.notes.push(
        "rows are cells and features are genes (--format mtx reads a matrix as it is stored)".to_owned(),
    );
    Ok(with_fields(source, vec![(Field::new("id", Purpose::Id), loaded(barcodes))]))
}
