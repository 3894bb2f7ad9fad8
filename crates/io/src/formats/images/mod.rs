//! Image files as rows. Sub-folders give the labels, and relative paths the ids.

mod decode;
mod resize;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tangentia::{ImageShape, PixelOrder, Result, Rows};

use self::decode::{Header, decode, header};
use super::array::BATCH_BYTES;
use super::matrix::select;
use super::{folder, guard};
use crate::batch::{Batch, Request};
use crate::source::{Field, Job, Purpose, Reader, Source};
use crate::summary::{count, list};
use crate::{Format, refuse};

/// Without `--image-shape`, larger images are shrunk to about this many pixels.
const MAX_DEFAULT_PIXELS: usize = 128 * 128;
/// Files whose headers decide the size and the colours.
const SAMPLE_FILES: usize = 256;

struct Image {
    path: PathBuf,
    id: String,
    label: String,
}

pub fn is_image(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    ["png", "jpg", "jpeg", "tif", "tiff", "bmp"].iter().any(|known| extension == *known)
}

pub fn open_folder(root: &Path, job: Job) -> Result<Source> {
    let relative = |path: &Path| {
        let parts = path.strip_prefix(root).unwrap_or(path).iter().map(|part| part.to_string_lossy());
        parts.collect::<Vec<_>>().join("/")
    };
    let (images, others): (Vec<_>, Vec<_>) =
        folder::files(root, job)?.into_iter().partition(|path| is_image(path));
    let image = |path: PathBuf| {
        let id = relative(&path);
        Image { label: id.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned(), id, path }
    };
    let mut source = open(images.into_iter().map(image).collect(), job)?;
    if !others.is_empty() {
        let (number, names) = (count(others.len(), "file"), list(others.iter().map(|path| relative(path))));
        source
            .notes
            .push(format!("passed over {number} of another type than PNG, JPEG, TIFF or BMP: {names}"));
    }
    Ok(source)
}

pub fn open_files(paths: &[PathBuf], job: Job) -> Result<Source> {
    let image =
        |path: &PathBuf| Image { path: path.clone(), id: path.display().to_string(), label: String::new() };
    open(paths.iter().map(image).collect(), job)
}

fn open(images: Vec<Image>, job: Job) -> Result<Source> {
    if images.is_empty() {
        refuse!("it holds no PNG, JPEG, TIFF or BMP file");
    }
    let shape = match job.expected.and_then(|schema| schema.image) {
        Some(shape) => ImageShape { order: PixelOrder::Rows, ..shape },
        None => choose_shape(&images, job),
    };
    if shape.channels > 4 {
        refuse!("an image file has up to 4 channels, not {}; check --image-shape", shape.channels);
    }
    let mut fields = vec![Field::new("path", Purpose::Id)];
    fields.extend(
        images.iter().any(|image| !image.label.is_empty()).then(|| Field::new("label", Purpose::Labels)),
    );
    let row_count = Some(images.len());
    let reader = Images {
        images,
        done: 0,
        shape,
        range: job.expected.and_then(|schema| schema.layout.pixel_range),
        skips_unreadable: job.options.skip_unreadable,
        resized: 0,
        unreadable: Vec::new(),
    };
    Ok(Source { fields, image: Some(shape), row_count, ..Source::new(Format::Images, shape.size(), reader)? })
}

/// The commonest size, in colour if any image is.
fn choose_shape(images: &[Image], job: Job) -> ImageShape {
    let sample = images.par_iter().step_by(images.len().div_ceil(SAMPLE_FILES));
    let headers: Vec<Header> =
        sample.filter_map(|image| guard(job.context, || header(&image.path)).ok()).collect();
    let mut votes = BTreeMap::new();
    headers.iter().for_each(|header| *votes.entry(header.size).or_insert(0) += 1);
    let commonest = votes.into_iter().max_by_key(|&(_, votes)| votes).map_or([1, 1], |(size, _)| size);
    let scale = (MAX_DEFAULT_PIXELS as f64 / (commonest[0] * commonest[1]) as f64).sqrt().min(1.0);
    let [height, width] = commonest.map(|side| ((side as f64 * scale).round() as usize).max(1));
    let channels = if headers.iter().any(|header| header.has_color) { 3 } else { 1 };
    let (height, width, channels) = job.options.image_shape.map_or((height, width, channels), |size| {
        (size.height, size.width, size.channels.unwrap_or(channels))
    });
    ImageShape { height, width, channels, order: PixelOrder::Rows }
}

struct Images {
    images: Vec<Image>,
    done: usize,
    shape: ImageShape,
    /// The model's black and white, unless they are 0 and 255.
    range: Option<[f32; 2]>,
    skips_unreadable: bool,
    resized: usize,
    unreadable: Vec<String>,
}

impl Reader for Images {
    fn next(&mut self, request: &Request) -> Result<Option<Batch>> {
        let (width, left) = (self.shape.size(), &self.images[self.done..]);
        if left.is_empty() {
            let (number, which) = (count(self.unreadable.len(), "image"), self.unreadable.join("\n  "));
            if self.unreadable.len() == self.images.len() {
                refuse!("no image can be read; copy or export them again:\n  {which}");
            } else if !self.unreadable.is_empty() && !self.skips_unreadable {
                refuse!("{number} cannot be read; --skip-unreadable goes on without:\n  {which}");
            }
            return Ok(None);
        }
        let images = &left[..left.len().min((BATCH_BYTES / width).max(8 * rayon::current_num_threads()))];
        self.done += images.len();
        let read = |image: &Image| {
            request.context.check()?;
            guard(&request.context, || decode(&image.path, self.shape, self.range))
        };
        let (mut rows, mut ids, mut labels) = (Rows::empty(width), Vec::new(), Vec::new());
        for (image, decoded) in images.iter().zip(images.par_iter().map(read).collect::<Vec<_>>()) {
            match decoded {
                Ok((row, was_resized)) => {
                    rows.push(row.row(0));
                    ids.push(image.id.clone());
                    labels.push(image.label.clone());
                    self.resized += usize::from(was_resized);
                }
                Err(reason) => self.unreadable.push(format!("{}: {reason}", image.id)),
            }
        }
        let mut batch = select(rows, request);
        batch.fill_field(request, width, &ids);
        batch.fill_field(request, width + 1, &labels);
        Ok(Some(batch))
    }

    fn notes(&self) -> Vec<String> {
        let (number, ImageShape { height, width, .. }) = (count(self.resized, "image"), self.shape);
        let resized =
            (self.resized > 0).then(|| format!("resized {number} to {height}x{width} (--image-shape)"));
        let scaled = self
            .range
            .map(|[black, white]| format!("pixels scaled to the model's range, {black} to {white}"));
        resized.into_iter().chain(scaled).collect()
    }

    fn warnings(&self) -> Vec<String> {
        self.unreadable.iter().map(|which| format!("skipped {which}")).collect()
    }
}
