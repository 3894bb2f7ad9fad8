//! The model file: safetensors, with one JSON manifest. See docs/model-file.md.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};
use tangentia_compute::{Buffer, Matrix};

use super::{Map, Model, Networks, Provenance};
use crate::network::{Activation, Kind, Layer};
use crate::prepare::{Scaler, Steps};
use crate::{Config, Error, OutputFile, Result, Schema};

/// The version of the model file that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u64 = 1;

const MANIFEST_KEY: &str = "tangentia";
/// The only tensor of bytes, which safetensors therefore puts last.
const CHECKSUM: &str = "checksum";

/// All that is not a number learned from the data, so that its length does not vary with the rows.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    format: u64,
    config: Config,
    schema: Schema,
    scaling: String,
    steps: Steps,
    encoder: Vec<Stage>,
    decoder: Vec<Stage>,
    map: Option<[Vec<Stage>; 2]>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    Dense(Activation),
    Anchors,
}

impl Stage {
    fn tensor_names(&self) -> &'static [&'static str] {
        match self {
            Self::Dense(_) => &["weights", "bias"],
            Self::Anchors => &["centres", "bias", "values"],
        }
    }
}

impl Model {
    /// Writes the model. The file appears whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut file = OutputFile::create(path.as_ref())?;
        file.write_all(&self.to_bytes()).map_err(Error::io(path.as_ref()))?;
        file.commit()
    }

    /// Reads a model. That runs no code from the file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(Error::io(path))?;
        Self::from_bytes(&bytes).map_err(|error| Error::Model(format!("{}: {error}", path.display())))
    }

    /// Whether a file starts as a model does, whole or not.
    pub fn is_model_file(path: impl AsRef<Path>) -> bool {
        let mut start = [0; 64];
        path.as_ref().is_file()
            && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && starts_as_model(&start)
    }

    /// The bytes of the model's file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut tensors, scaler, networks) = (Writer::default(), &self.scaler, &self.networks);
        tensors.row("scale.fill", &scaler.fill);
        tensors.row("scale.offset", &scaler.offset);
        tensors.row("scale.factor", &scaler.factor);
        tensors.row("scale.rows", &[scaler.row_total, scaler.row_length]);
        tensors.row("scale.range", &scaler.range);
        tensors.row("training.loss", &self.provenance.loss_curve);
        tensors.0.push((
            "training.rows".into(),
            Dtype::U64,
            vec![1],
            self.provenance.rows.to_le_bytes().into(),
        ));
        tensors.0.push((CHECKSUM.into(), Dtype::U8, vec![4], vec![0; 4]));
        let manifest = Manifest {
            format: FORMAT_VERSION,
            config: self.provenance.config.clone(),
            schema: self.schema.clone(),
            scaling: self.provenance.scaling.clone(),
            steps: scaler.steps,
            encoder: tensors.network("encoder", &networks.encoder),
            decoder: tensors.network("decoder", &networks.decoder),
            map: networks
                .map
                .as_ref()
                .map(|map| [tensors.network("map", &map.forward), tensors.network("unmap", &map.back)]),
        };
        let metadata = HashMap::from([(
            MANIFEST_KEY.to_owned(),
            serde_json::to_string(&manifest).expect("a manifest is JSON"),
        )]);
        let views = tensors.0.iter().map(|(name, dtype, shape, bytes)| {
            (name, TensorView::new(*dtype, shape.clone(), bytes).expect("the bytes fill the shape"))
        });
        let mut bytes = safetensors::serialize(views, Some(metadata)).expect("the tensors are sound");
        let (body, checksum) = bytes.split_last_chunk_mut::<4>().expect("the file ends in its checksum");
        *checksum = crc32fast::hash(body).to_le_bytes();
        bytes
    }

    /// A model from the bytes of its file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if !starts_as_model(bytes) {
            return Err(Error::Model("not a Tangentia model; `tangentia fit` writes one".into()));
        }
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let manifest = header
            .metadata()
            .as_ref()
            .and_then(|metadata| metadata.get(MANIFEST_KEY))
            .ok_or_else(|| damaged("no manifest"))?;
        let manifest: serde_json::Value = serde_json::from_str(manifest).map_err(damaged)?;
        if let Some(format) = manifest["format"].as_u64().filter(|&format| format > FORMAT_VERSION) {
            return Err(Error::Model(format!(
                "the model has format {format}, and this release reads up to {FORMAT_VERSION}; upgrade Tangentia"
            )));
        }
        if bytes
            .split_last_chunk()
            .is_none_or(|(body, &checksum)| crc32fast::hash(body) != u32::from_le_bytes(checksum))
        {
            return Err(damaged("wrong checksum"));
        }
        Reader(SafeTensors::deserialize(bytes).map_err(damaged)?)
            .model(serde_json::from_value(manifest).map_err(damaged)?)
    }
}

fn starts_as_model(bytes: &[u8]) -> bool {
    bytes.get(8..).is_some_and(|header| {
        header.starts_with(format!("{{\"__metadata__\":{{\"{MANIFEST_KEY}\"").as_bytes())
    })
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Model(format!("the model is cut off or altered ({cause}); copy it again, or repeat the fit"))
}

#[derive(Default)]
struct Writer(Vec<(String, Dtype, Vec<usize>, Vec<u8>)>);

impl Writer {
    fn matrix(&mut self, name: &str, matrix: &Matrix) {
        let bytes = matrix.cells().flat_map(f32::to_le_bytes).collect();
        self.0.push((name.to_owned(), Dtype::F32, vec![matrix.rows(), matrix.columns()], bytes));
    }

    fn row(&mut self, name: &str, values: &[f32]) {
        self.matrix(name, &Matrix::from_row(values));
    }

    fn network(&mut self, name: &str, layers: &[Layer<Matrix>]) -> Vec<Stage> {
        let stage = |(index, layer): (usize, &Layer<Matrix>)| {
            let stage = match layer.kind {
                Kind::Dense(activation) => Stage::Dense(activation),
                Kind::Anchors { gain } => {
                    self.row(&format!("{name}.{index}.gain"), &[gain]);
                    Stage::Anchors
                }
            };
            stage
                .tensor_names()
                .iter()
                .zip(&layer.tensors)
                .for_each(|(part, tensor)| self.matrix(&format!("{name}.{index}.{part}"), tensor));
            stage
        };
        layers.iter().enumerate().map(stage).collect()
    }
}

struct Reader<'a>(SafeTensors<'a>);

impl Reader<'_> {
    fn model(
        &self,
        Manifest { config, schema, scaling, steps, encoder, decoder, map, .. }: Manifest,
    ) -> Result<Model> {
        schema.validate().map_err(damaged)?;
        let width = schema.width;
        let columns = [
            self.row("scale.fill", width)?,
            self.row("scale.offset", width)?,
            self.row("scale.factor", width)?,
        ];
        let (rows, range) = (self.row("scale.rows", 2)?, self.row("scale.range", 2)?);
        let scaler = Scaler::new(steps, columns, rows[0], rows[1], [range[0], range[1]]);

        let Some(Stage::Dense(_)) = encoder.first() else {
            return Err(damaged("the encoder has no first layer"));
        };
        let encoder = self.network("encoder", &encoder, width, None)?;
        let dims = encoder.last().map_or(0, Layer::outputs);
        let decoder = self.network("decoder", &decoder, dims, Some(width))?;
        let read_map = |[forward, back]: [Vec<Stage>; 2]| -> Result<Map> {
            Ok(Map {
                forward: self.network("map", &forward, dims, Some(2))?,
                back: self.network("unmap", &back, 2, Some(dims))?,
            })
        };
        let networks = Networks { encoder, decoder, map: map.map(read_map).transpose()? };

        let rows = u64::from_le_bytes(
            self.0.tensor("training.rows").map_err(damaged)?.data().try_into().map_err(damaged)?,
        );
        let provenance =
            Provenance { config, rows, scaling, loss_curve: self.matrix("training.loss")?.cells().collect() };
        Ok(Model::new(schema, scaler, networks, provenance, None))
    }

    fn matrix(&self, name: &str) -> Result<Matrix> {
        let tensor = self.0.tensor(name).map_err(damaged)?;
        match (tensor.dtype(), tensor.shape()) {
            (Dtype::F32, &[rows, columns]) if rows == 1 || rows * columns > 0 => {
                let cells = tensor.data().as_chunks().0;
                Ok(Matrix::from_fn(rows, columns, |i, j| f32::from_le_bytes(cells[i * columns + j])))
            }
            _ => Err(misshapen(name)),
        }
    }

    fn row(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        let matrix = self.matrix(name)?;
        if matrix.view().shape() == (1, length) && length > 0 {
            Ok(matrix.row(0).to_vec())
        } else {
            Err(misshapen(name))
        }
    }

    /// The layers, once each is known to fit the one before.
    fn network(
        &self,
        name: &str,
        stages: &[Stage],
        mut width: usize,
        outputs: Option<usize>,
    ) -> Result<Vec<Layer<Matrix>>> {
        let mut layers = Vec::new();
        for (index, stage) in stages.iter().enumerate() {
            let tensors =
                stage.tensor_names().iter().map(|part| self.matrix(&format!("{name}.{index}.{part}")));
            let kind = match *stage {
                Stage::Dense(activation) => Kind::Dense(activation),
                Stage::Anchors => Kind::Anchors { gain: self.row(&format!("{name}.{index}.gain"), 1)?[0] },
            };
            let layer = Layer { kind, tensors: tensors.collect::<Result<_>>()? };
            let units = layer.weights().columns();
            if layer.inputs() != width
                || units == 0
                || layer.bias().rows() != 1
                || layer.tensors.iter().any(|tensor| tensor.columns() != units)
            {
                return Err(misshapen(&format!("{name}.{index}")));
            }
            width = layer.outputs();
            layers.push(layer);
        }
        if outputs.is_none_or(|outputs| outputs == width) { Ok(layers) } else { Err(misshapen(name)) }
    }
}

fn misshapen(name: &str) -> Error {
    damaged(format!("{name} has the wrong shape"))
}
