//! HDF5, and the formats built on it: AnnData, 10x and MATLAB 7.3.

mod anndata;
mod dataset;
mod walk;

use hdf5_pure::{File, ReadSeekSource};
use tangentia::Result;

pub use self::anndata::GRAPH_KEY;
use super::container::{self, named, needed};
use super::tenx;
use crate::Format;
use crate::input::damaged;
use crate::seekable::Seekable;
use crate::source::{Job, Source};

pub const MAGIC: &[u8] = b"\x89HDF\r\n";

/// MATLAB puts 512 bytes of its own first.
pub fn starts_at(head: &[u8], offset: usize) -> bool {
    head.get(offset..).is_some_and(|rest| rest.starts_with(MAGIC))
}

pub fn open(file: Seekable, is_matlab: bool, job: Job) -> Result<Source> {
    let size = file.size;
    let file = ReadSeekSource::new(file).map_err(damaged)?;
    let items = walk::items(&File::from_source(file).map_err(damaged)?.root(), size, is_matlab, job.context)?;
    if is_matlab {
        return container::open(&items, Format::Mat, job);
    }
    let has_group = |group: &str| items.iter().any(|item| item.name.starts_with(group));
    if has_group("obs/") && has_group("var/") {
        return anndata::open(&items, job);
    }
    let is_counts = |item: &&container::Item| named(&items, &format!("{}/barcodes", item.name)).is_some();
    if let [counts] = items.iter().filter(is_counts).collect::<Vec<_>>()[..] {
        let texts = |name: &str| needed(&items, &format!("{}/{name}", counts.name))?.texts();
        let genes = texts("features/name").or_else(|_| texts("gene_names"))?;
        return tenx::name(counts.source(Format::TenX, true, job)?, genes, texts("barcodes")?);
    }
    container::open(&items, Format::Hdf5, job)
}
