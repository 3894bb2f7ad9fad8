//! What a folder given as data stands for.

use std::path::{Path, PathBuf};

use tangentia::{Error, Result};
use walkdir::WalkDir;

use super::{images, parquet, tenx};
use crate::input::{extension, within};
use crate::source::Job;
use crate::summary::list;
use crate::{Format, refuse};

const MAX_DEPTH: usize = 32;

/// The files under `folder`, sorted by path, without hidden ones.
pub fn files(folder: &Path, job: Job) -> Result<Vec<PathBuf>> {
    let is_hidden =
        |name: &str| name.starts_with('.') || ["__MACOSX", "_temporary", "@eaDir"].contains(&name);
    let walk = WalkDir::new(folder).follow_links(true).max_depth(MAX_DEPTH).min_depth(1).sort_by_file_name();
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(|entry| !is_hidden(&entry.file_name().to_string_lossy())) {
        job.context.check()?;
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
            Ok(entry) if entry.depth() == MAX_DEPTH => {
                refuse!("its folders are over {MAX_DEPTH} deep; flatten them")
            }
            Ok(_) => {}
            // A broken link is listed with the other unreadable files, and a loop holds nothing new.
            Err(fault) if fault.path().is_some_and(Path::is_symlink) => {
                files.extend(fault.path().filter(|path| !path.exists()).map(Path::to_owned));
            }
            Err(fault) => return Err(Error::io(folder)(fault.into())),
        }
    }
    Ok(files)
}

/// Replaces a 10x folder by its matrix and a folder of parts by those. A folder of images stays.
pub fn expand(paths: &[PathBuf], job: Job) -> Result<Vec<PathBuf>> {
    let mut expanded = Vec::new();
    for path in paths {
        match path.is_dir() && job.options.format != Some(Format::Images) {
            true => expanded.extend(contents(path, job).map_err(within(path))?),
            false => expanded.push(path.clone()),
        }
    }
    if expanded.is_empty() {
        refuse!("no data file was given");
    }
    Ok(expanded)
}

fn contents(folder: &Path, job: Job) -> Result<Vec<PathBuf>> {
    let files = files(folder, job)?;
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let is_matrix = |path: &&PathBuf| path.parent() == Some(folder) && tenx::has_names(path);
    let is_parquet = |path: &Path| extension(path) == "parquet";
    let is_part = |path: &&PathBuf| {
        let is_named_part = name(path).starts_with("part-") && !images::is_image(path);
        (is_parquet(path) || is_named_part) && !name(path).starts_with('_')
    };
    let has_images = job.options.format.is_none() && files.iter().any(|path| images::is_image(path));
    let mut parts: Vec<_> = files.iter().filter(is_part).cloned().collect();
    match files.iter().filter(is_matrix).collect::<Vec<_>>()[..] {
        [matrix] => Ok(vec![matrix.clone()]),
        [] if has_images && !parts.is_empty() => {
            refuse!("it holds both images and tables; pass --format images or --format parquet")
        }
        [] if has_images => Ok(vec![folder.to_owned()]),
        [] if !parts.is_empty() => {
            // part.2 comes before part.10.
            parts.sort_by_cached_key(|path| (path.parent().map(Path::to_owned), numbered(&name(path))));
            let first = parts[0].clone();
            parts.retain(|path| !(is_parquet(path) && parquet::is_empty(path, job)));
            Ok(if parts.is_empty() { vec![first] } else { parts })
        }
        _ if files.is_empty() => refuse!("the folder is empty"),
        _ => refuse!(
            "it is no folder of images, of Parquet parts or of one 10x matrix; name the files to read, \
             from {}",
            list(files.iter().map(|path| name(path)))
        ),
    }
}

/// A name with its numbers padded, so that it sorts by them.
fn numbered(name: &str) -> Vec<u8> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let padding = |run: &[u8]| if run[0].is_ascii_digit() { 20_usize.saturating_sub(run.len()) } else { 0 };
    runs.flat_map(|run| std::iter::repeat_n(b'0', padding(run)).chain(run.iter().copied())).collect()
}
