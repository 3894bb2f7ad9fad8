//! A folder with one PNG file for each row.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};
use rayon::prelude::*;
use tangentia::{Error, ImageShape, Result, Schema};
use tempfile::TempDir;

use super::{Sink, failed};
use crate::TextColumn;
use crate::formats::is_image;

pub struct Images {
    path: PathBuf,
    /// A hidden folder that holds the files until all are written.
    stage: TempDir,
    shape: ImageShape,
    range: [f32; 2],
    rows: usize,
}

impl Images {
    pub fn create(path: &Path, model: Option<&Schema>, width: usize) -> Result<Self> {
        let is_drawable = |shape: &ImageShape| shape.size() == width && shape.channels <= 4;
        let Some(shape) = model.and_then(|schema| schema.image).filter(is_drawable) else {
            return Err(Error::Config(format!(
                "{}: a folder takes images, and these rows are none; write a .csv file, or fit with \
                 --image-shape",
                path.display()
            )));
        };
        if path.components().as_path().is_file() {
            return Err(Error::io(path)(ErrorKind::NotADirectory.into()));
        }
        let home = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        let stage =
            tempfile::Builder::new().prefix(".tangentia").tempdir_in(home).map_err(Error::io(path))?;
        let range = model.and_then(|schema| schema.layout.pixel_range).unwrap_or([0.0, 255.0]);
        Ok(Self { path: path.to_owned(), stage, shape, range, rows: 0 })
    }

    fn staged(&self) -> PathBuf {
        self.stage.path().join("images")
    }

    fn encode(&self, row: &[f32]) -> Result<Vec<u8>> {
        use ExtendedColorType::{L8, La8, Rgb8, Rgba8};
        let ([black, white], ImageShape { height, width, channels, .. }) = (self.range, self.shape);
        let level = |feature: usize| ((row[feature] - black) / (white - black) * 255.0).round() as u8;
        let (pixels, mut png) = (self.shape.scan().map(level).collect::<Vec<_>>(), Vec::new());
        let color = [L8, La8, Rgb8, Rgba8][channels - 1];
        PngEncoder::new(&mut png)
            .write_image(&pixels, width as u32, height as u32, color)
            .map_err(failed(&self.path))?;
        Ok(png)
    }

    /// Names the file after the row's id, or else its number from 0. The number also parts equal ids.
    fn save(&self, id: &str, png: &[u8]) -> io::Result<()> {
        let id = if is_image(Path::new(id)) { id.rsplit_once('.').map_or(id, |(stem, _)| stem) } else { id };
        let is_safe = |letter: char| !letter.is_control() && !r#"<>:"\|?*"#.contains(letter);
        // Without its leading dots, no part of an id leads out of the folder.
        let safe = |part: &str| {
            let letters =
                part.trim_start_matches('.').chars().map(|letter| if is_safe(letter) { letter } else { '_' });
            letters
                .scan(0, |bytes, letter| {
                    *bytes += letter.len_utf8();
                    (*bytes <= 200).then_some(letter)
                })
                .collect::<String>()
        };
        let parts: Vec<_> = id.split('/').map(safe).filter(|part| !part.is_empty()).collect();
        let mut stem = if parts.is_empty() { format!("{:06}", self.rows) } else { parts.join("/") };
        loop {
            let path = self.staged().join(format!("{stem}.png"));
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            match File::create_new(path) {
                Err(fault) if fault.kind() == ErrorKind::AlreadyExists => stem += &format!("-{}", self.rows),
                file => return file?.write_all(png),
            }
        }
    }
}

/// Moves `from` to `to`. Where both are folders, what only `to` holds stays.
fn merge(from: &Path, to: &Path) -> io::Result<()> {
    if !(from.is_dir() && to.is_dir()) {
        return fs::rename(from, to);
    }
    let entries = fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()?;
    entries.iter().try_for_each(|entry| merge(&entry.path(), &to.join(entry.file_name())))
}

impl Sink for Images {
    fn start(&mut self, _: &[String], _: &[String]) -> Result<()> {
        fs::create_dir(self.staged()).map_err(Error::io(&self.path))
    }

    fn write(&mut self, carried: &[TextColumn], values: &[f32], width: usize) -> Result<()> {
        let files: Vec<_> = values.par_chunks(width).map(|row| self.encode(row)).collect::<Result<_>>()?;
        for (row, png) in files.iter().enumerate() {
            self.save(carried.first().map_or("", |ids| &ids.values[row]), png)
                .map_err(Error::io(&self.path))?;
            self.rows += 1;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        merge(&self.staged(), &self.path).map_err(Error::io(&self.path))
    }
}
