//! CIFAR's binary files: for each image one label (two in CIFAR-100), then its red, green and blue planes.

use tangentia::{ImageShape, PixelOrder, Result, Rows, Values};

use super::array::BATCH_BYTES;
use super::matrix::select;
use crate::batch::{Batch, Request};
use crate::input::{Input, Stream, read_more};
use crate::source::{Field, Purpose, Reader, Source};
use crate::{Format, refuse};

const PIXELS: usize = 32 * 32 * 3;

/// The number of classes of each label.
fn classes(format: Format) -> &'static [u8] {
    if format == Format::Cifar10 { &[10] } else { &[20, 100] }
}

fn has_valid_labels(record: &[u8], classes: &[u8]) -> bool {
    record.iter().zip(classes).all(|(label, classes)| label < classes)
}

/// The files have no signature: they are `.bin` files of whole records with valid labels.
pub fn recognise(input: &Input) -> Option<Format> {
    [Format::Cifar10, Format::Cifar100].into_iter().find(|&format| {
        let length = classes(format).len() + PIXELS;
        input.extension() == "bin"
            && input.size.is_none_or(|size| size.is_multiple_of(length as u64))
            && input.head.len() >= length
            && input.head.chunks(length).all(|record| has_valid_labels(record, classes(format)))
    })
}

pub fn open(input: Input, format: Format) -> Result<Source> {
    let classes = classes(format);
    let row_count = input.size.map(|size| size as usize / (classes.len() + PIXELS));
    let mut fields = vec![Field::new("coarse_label", Purpose::None), Field::new("label", Purpose::Labels)];
    Ok(Source {
        fields: fields.split_off(2 - classes.len()),
        image: Some(ImageShape { height: 32, width: 32, channels: 3, order: PixelOrder::Planes }),
        row_count,
        ..Source::new(format, PIXELS, Cifar { bytes: input.bytes(), classes })?
    })
}

struct Cifar {
    bytes: Stream,
    classes: &'static [u8],
}

impl Reader for Cifar {
    fn next(&mut self, request: &Request) -> Result<Option<Batch>> {
        let (labels, length, mut block) = (self.classes.len(), self.classes.len() + PIXELS, Vec::new());
        if read_more(&mut self.bytes, &mut block, BATCH_BYTES / length * length)? == 0 {
            return Ok(None);
        }
        let records = block.chunks(length);
        if !records.clone().all(|record| record.len() == length && has_valid_labels(record, self.classes)) {
            refuse!("it is not whole CIFAR records of {length} bytes; copy it again, or check --format");
        }
        let pixels = records.clone().map(|record| &record[labels..]).collect::<Vec<_>>().concat();
        let mut batch = select(Rows::new(PIXELS, Values::Bytes(pixels.into()))?, request);
        for label in 0..labels {
            let cells: Vec<_> = records.clone().map(|record| record[label].to_string()).collect();
            batch.fill_field(request, PIXELS + label, &cells);
        }
        Ok(Some(batch))
    }
}
