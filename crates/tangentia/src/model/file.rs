//! The model file. See docs/model-file.md.

use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tangentia_compute::{Buffer, Matrix, Windows};

use super::{Classifier, Map, Model, Networks, Provenance};
use crate::network::{Activation, Kind, Layer, Patches};
use crate::novelty::{Novelty, Prototypes};
use crate::prepare::{Scaler, Steps};
use crate::store::{self, Reader, Writer, damaged, misshapen};
use crate::{Config, Error, OutputFile, Result, Schema};

/// The version of the model file that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u64 = 1;

const KEY: &str = "tangentia";

/// All that is not a number learned from the data, so that its length does not vary with the rows.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    format: u64,
    config: Config,
    schema: Schema,
    scaling: String,
    steps: Steps,
    patches: Option<Patches>,
    encoder: Vec<Stage>,
    decoder: Option<Vec<Stage>>,
    map: Option<[Vec<Stage>; 2]>,
    classifier: Option<ClassifierManifest>,
    clusters: Option<Vec<Stage>>,
    #[serde(default)]
    novelty: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ClassifierManifest {
    classes: Vec<String>,
    takes_rows: bool,
    stages: Vec<Stage>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    Dense(Activation),
    Anchors,
    Convolution(Windows),
    NonNegative,
}

impl Stage {
    fn tensor_names(&self) -> &'static [&'static str] {
        match self {
            Self::Dense(_) | Self::Convolution(_) => &["weights", "bias"],
            Self::Anchors => &["centres", "bias", "values"],
            Self::NonNegative => &["weights"],
        }
    }
}

impl Model {
    /// Writes the model. The file appears whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        OutputFile::create(path.as_ref())?.save(&self.to_bytes())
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
            && store::starts_with_key(&start, KEY)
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
        tensors.count("training.rows", self.provenance.rows);
        if let Some(Novelty { prototypes, weights }) = &networks.novelty {
            tensors.matrix("novelty.centres", &prototypes.centres);
            tensors.row("novelty.sizes", &prototypes.sizes);
            tensors.row("novelty.spreads", &prototypes.spreads);
            tensors.row("novelty.weights", weights);
        }
        let mut write = |name, layers: &[Layer<Matrix>]| write_network(&mut tensors, name, layers);
        let manifest = Manifest {
            format: FORMAT_VERSION,
            config: self.provenance.config.clone(),
            schema: self.schema.clone(),
            scaling: self.provenance.scaling.clone(),
            steps: scaler.steps,
            patches: networks.patches,
            encoder: write("encoder", &networks.encoder),
            decoder: networks.decoder.as_ref().map(|layers| write("decoder", layers)),
            map: networks.map.as_ref().map(|map| [write("map", &map.forward), write("unmap", &map.back)]),
            clusters: networks.clusters.as_ref().map(|layers| write("clusters", layers)),
            novelty: networks.novelty.is_some(),
            classifier: networks.classifier.as_ref().map(|Classifier { classes, takes_rows, layers }| {
                ClassifierManifest {
                    classes: classes.clone(),
                    takes_rows: *takes_rows,
                    stages: write("classifier", layers),
                }
            }),
        };
        tensors.finish(KEY, &manifest)
    }

    /// A model from the bytes of its file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if !store::starts_with_key(bytes, KEY) {
            return Err(Error::Model("not a Tangentia model; `tangentia fit` writes one".into()));
        }
        let manifest = store::manifest(bytes, KEY)?;
        if let Some(format) = manifest["format"].as_u64().filter(|&format| format > FORMAT_VERSION) {
            return Err(Error::Model(format!(
                "the model has format {format}, and this release reads up to {FORMAT_VERSION}; upgrade Tangentia"
            )));
        }
        let tensors = Reader::new(bytes)?;
        let manifest: Manifest = serde_json::from_value(manifest).map_err(damaged)?;
        let width = manifest.schema.width;
        let columns = [
            tensors.row("scale.fill", width)?,
            tensors.row("scale.offset", width)?,
            tensors.row("scale.factor", width)?,
        ];
        manifest.schema.validate().map_err(damaged)?;
        let (rows, range) = (tensors.row("scale.rows", 2)?, tensors.row("scale.range", 2)?);
        let scaler = Scaler::new(manifest.steps, columns, rows[0], rows[1], [range[0], range[1]]);
        let networks = read_networks(&tensors, &manifest)?;
        let (rows, loss_curve) =
            (tensors.count("training.rows")?, tensors.matrix("training.loss")?.cells().collect());
        let Manifest { config, schema, scaling, .. } = manifest;
        Ok(Self::new(schema, scaler, networks, Provenance { config, rows, scaling, loss_curve }, None))
    }
}

fn write_network(tensors: &mut Writer, name: &str, layers: &[Layer<Matrix>]) -> Vec<Stage> {
    let stage = |(index, layer): (usize, &Layer<Matrix>)| {
        let stage = match layer.kind {
            Kind::Dense(activation) => Stage::Dense(activation),
            Kind::NonNegative => Stage::NonNegative,
            Kind::Convolution(windows) => Stage::Convolution(windows),
            Kind::Anchors { gain } => {
                tensors.row(&format!("{name}.{index}.gain"), &[gain]);
                Stage::Anchors
            }
        };
        stage
            .tensor_names()
            .iter()
            .zip(&layer.tensors)
            .for_each(|(part, tensor)| tensors.matrix(&format!("{name}.{index}.{part}"), tensor));
        stage
    };
    layers.iter().enumerate().map(stage).collect()
}

fn read_networks(tensors: &Reader, manifest: &Manifest) -> Result<Networks> {
    let (width, patches) = (manifest.schema.width, manifest.patches);
    let read = |name, stages: &[Stage], inputs, outputs| read_network(tensors, name, stages, inputs, outputs);
    let takes_rows =
        |stages: &[Stage]| matches!(stages.first(), Some(Stage::Dense(_) | Stage::Convolution(_)));
    if !takes_rows(&manifest.encoder)
        || patches.is_some_and(|patches| !patches.fits() || Some(patches.image) != manifest.schema.image)
    {
        return Err(misshapen("encoder"));
    }
    let mut networks = Networks::new(
        read("encoder", &manifest.encoder, patches.map_or(width, |patches| patches.width()), None)?,
        None,
    );
    networks.patches = patches;
    let dims = networks.encoder().dims();
    networks.decoder =
        manifest.decoder.as_ref().map(|stages| read("decoder", stages, dims, Some(width))).transpose()?;
    networks.map = match &manifest.map {
        Some([forward, back]) => Some(Map {
            forward: read("map", forward, dims, Some(2))?,
            back: read("unmap", back, 2, Some(dims))?,
        }),
        None => None,
    };
    if let Some(head) = &manifest.classifier {
        if !takes_rows(&head.stages) {
            return Err(misshapen("classifier"));
        }
        let layers = read(
            "classifier",
            &head.stages,
            if head.takes_rows { width } else { dims },
            Some(head.classes.len()),
        )?;
        networks.classifier =
            Some(Classifier { classes: head.classes.clone(), takes_rows: head.takes_rows, layers });
    }
    let inner = networks.inner_encoder().dims();
    if manifest.decoder.is_some()
        && networks.inner_decoder().and_then(<[_]>::first).map(Layer::inputs) != Some(inner)
    {
        return Err(misshapen("decoder"));
    }
    networks.clusters = match manifest.clusters.as_deref() {
        Some([]) => return Err(misshapen("clusters")),
        stages => stages.map(|stages| read("clusters", stages, inner, None)).transpose()?,
    };
    networks.novelty = manifest.novelty.then(|| read_novelty(tensors, inner)).transpose()?;
    Ok(networks)
}

fn read_novelty(tensors: &Reader, dims: usize) -> Result<Novelty> {
    let (centres, weights) = (tensors.matrix("novelty.centres")?, tensors.row("novelty.weights", 2)?);
    if centres.columns() != dims {
        return Err(misshapen("novelty.centres"));
    }
    let (sizes, spreads) =
        (tensors.row("novelty.sizes", centres.rows())?, tensors.row("novelty.spreads", centres.rows())?);
    Ok(Novelty { prototypes: Prototypes { centres, sizes, spreads }, weights: [weights[0], weights[1]] })
}

/// The layers, once each is known to fit the one before.
fn read_network(
    tensors: &Reader,
    name: &str,
    stages: &[Stage],
    mut width: usize,
    outputs: Option<usize>,
) -> Result<Vec<Layer<Matrix>>> {
    let mut layers = Vec::new();
    for (index, stage) in stages.iter().enumerate() {
        let parts = stage.tensor_names().iter().map(|part| tensors.matrix(&format!("{name}.{index}.{part}")));
        let kind = match *stage {
            Stage::Dense(activation) => Kind::Dense(activation),
            Stage::NonNegative => Kind::NonNegative,
            Stage::Convolution(windows) => Kind::Convolution(windows),
            Stage::Anchors => Kind::Anchors { gain: tensors.row(&format!("{name}.{index}.gain"), 1)?[0] },
        };
        let layer = Layer { kind, tensors: parts.collect::<Result<_>>()? };
        let units = layer.weights().columns();
        let is_sound = match kind {
            Kind::NonNegative => units == width,
            Kind::Convolution(windows) => {
                windows.is_sound() && windows.width() == layer.weights().rows() && layer.bias().rows() == 1
            }
            _ => layer.bias().rows() == 1,
        };
        if !is_sound
            || layer.inputs() != width
            || units == 0
            || layer.tensors.iter().any(|tensor| tensor.columns() != units)
        {
            return Err(misshapen(&format!("{name}.{index}")));
        }
        width = layer.outputs();
        layers.push(layer);
    }
    if outputs.is_none_or(|outputs| outputs == width) { Ok(layers) } else { Err(misshapen(name)) }
}
