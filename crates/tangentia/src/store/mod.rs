//! Files of tensors with one JSON manifest and a checksum: models and checkpoints.

use std::collections::HashMap;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::Serialize;
use tangentia_compute::{Buffer, Matrix};

use crate::{Error, Result};

/// The only tensor of bytes, which safetensors therefore puts last.
const CHECKSUM: &str = "checksum";

/// Whether the bytes start as a file whose manifest has this key.
pub(crate) fn starts_with_key(bytes: &[u8], key: &str) -> bool {
    bytes
        .get(8..)
        .is_some_and(|header| header.starts_with(format!("{{\"__metadata__\":{{\"{key}\"").as_bytes()))
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Model(format!("the model is cut off or altered ({cause}); copy it again, or repeat the fit"))
}

pub(crate) fn misshapen(name: &str) -> Error {
    damaged(format!("{name} has the wrong shape"))
}

#[derive(Default)]
pub(crate) struct Writer(Vec<(String, Dtype, Vec<usize>, Vec<u8>)>);

impl Writer {
    pub fn matrix(&mut self, name: &str, matrix: &Matrix) {
        let bytes = matrix.cells().flat_map(f32::to_le_bytes).collect();
        self.0.push((name.to_owned(), Dtype::F32, vec![matrix.rows(), matrix.columns()], bytes));
    }

    pub fn row(&mut self, name: &str, values: &[f32]) {
        self.matrix(name, &Matrix::from_row(values));
    }

    pub fn count(&mut self, name: &str, count: u64) {
        self.0.push((name.to_owned(), Dtype::U64, vec![1], count.to_le_bytes().into()));
    }

    pub fn finish(mut self, key: &str, manifest: &impl Serialize) -> Vec<u8> {
        self.0.push((CHECKSUM.into(), Dtype::U8, vec![4], vec![0; 4]));
        let metadata =
            HashMap::from([(key.to_owned(), serde_json::to_string(manifest).expect("a manifest is JSON"))]);
        let views = self.0.iter().map(|(name, dtype, shape, bytes)| {
            (name, TensorView::new(*dtype, shape.clone(), bytes).expect("the bytes fill the shape"))
        });
        let mut bytes = safetensors::serialize(views, Some(metadata)).expect("the tensors are sound");
        let (body, checksum) = bytes.split_last_chunk_mut::<4>().expect("the file ends in its checksum");
        *checksum = crc32fast::hash(body).to_le_bytes();
        bytes
    }
}

/// The manifest, before anything else is checked: a newer format may keep its checksum elsewhere.
pub(crate) fn manifest(bytes: &[u8], key: &str) -> Result<serde_json::Value> {
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
    let manifest = header.metadata().as_ref().and_then(|metadata| metadata.get(key));
    serde_json::from_str(manifest.ok_or_else(|| damaged("no manifest"))?).map_err(damaged)
}

pub(crate) struct Reader<'a>(SafeTensors<'a>);

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        if bytes
            .split_last_chunk()
            .is_none_or(|(body, &checksum)| crc32fast::hash(body) != u32::from_le_bytes(checksum))
        {
            return Err(damaged("wrong checksum"));
        }
        SafeTensors::deserialize(bytes).map(Self).map_err(damaged)
    }

    pub fn matrix(&self, name: &str) -> Result<Matrix> {
        let tensor = self.0.tensor(name).map_err(damaged)?;
        match (tensor.dtype(), tensor.shape()) {
            (Dtype::F32, &[rows, columns]) if rows == 1 || rows * columns > 0 => {
                let cells = tensor.data().as_chunks().0;
                Ok(Matrix::from_fn(rows, columns, |i, j| f32::from_le_bytes(cells[i * columns + j])))
            }
            _ => Err(misshapen(name)),
        }
    }

    pub fn row(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        let matrix = self.matrix(name)?;
        if matrix.view().shape() == (1, length) && length > 0 {
            Ok(matrix.row(0).to_vec())
        } else {
            Err(misshapen(name))
        }
    }

    pub fn count(&self, name: &str) -> Result<u64> {
        self.0.tensor(name).map_err(damaged)?.data().try_into().map(u64::from_le_bytes).map_err(damaged)
    }
}
