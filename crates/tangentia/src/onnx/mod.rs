//! A model as an ONNX graph, from rows in the input's units. See docs/export.md.

mod builder;
mod messages;
mod stages;

use builder::{Builder, Value};
use messages::{Entry, FLOAT, INT64, OperatorSet, STRING};
use prost::Message;
use tangentia_compute::Buffer;

use crate::{Error, Model, Result};

const OPSET: i64 = 18;
const IR_VERSION: i64 = 8;
const OUTPUTS: [&str; 9] = [
    "code",
    "map",
    "reconstruction",
    "cluster",
    "label",
    "confidence",
    "probabilities",
    "novelty",
    "is_novel",
];

/// What the outputs share.
#[derive(Clone, Copy)]
struct Trunk<'a> {
    model: &'a Model,
    graph: &'a Builder,
    prepared: Value,
    inner: Value,
    code: Value,
}

impl Model {
    /// The bytes of an ONNX file with the named outputs, or with none named, all that the model has. They are
    /// the words of [`Output`](crate::Output), and `reconstruction`.
    pub fn to_onnx(&self, outputs: &[&str]) -> Result<Vec<u8>> {
        let (networks, schema) = (&self.networks, self.schema());
        if networks.patches.is_some() {
            return Err(Error::Model(
                "a model of --features patches cannot be exported to ONNX; use `embed`".into(),
            ));
        }
        if let Some(column) = schema.layout.columns.iter().find(|column| column.categories.is_some()) {
            return Err(Error::Model(format!(
                "the --categorical column {} cannot be exported to ONNX, whose input is numbers; fit on columns of 0 and 1 in its place",
                column.name
            )));
        }
        let graph = Builder::new(schema.width);
        let prepared = graph.prepare(&self.scaler);
        let inner = graph.layers(networks.inner_encoder().layers, prepared);
        let trunk = Trunk {
            model: self,
            graph: &graph,
            prepared,
            inner,
            code: graph.layers(networks.folded_map(), inner),
        };
        let names = if outputs.is_empty() { &OUTPUTS[..] } else { outputs };
        for (index, name) in names.iter().enumerate() {
            match trunk.output(name) {
                Ok(_) if names[..index].contains(name) => {
                    return Err(Error::Config(format!("the output {name} is named twice")));
                }
                Ok((value, element, width)) => graph.output(name, value, element, width),
                Err(_) if outputs.is_empty() => {}
                Err(lacking) => return Err(lacking),
            }
        }
        let lists = [("columns", schema.names.as_deref()), ("classes", self.classes())];
        let entry = |(key, list): (&str, Option<&[String]>)| {
            Some(Entry { key: key.into(), value: serde_json::json!(list?).to_string() })
        };
        let file = messages::Model {
            ir_version: IR_VERSION,
            producer_name: "tangentia".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            graph: graph.finish(),
            opset_import: vec![OperatorSet { version: OPSET }],
            metadata_props: lists.into_iter().filter_map(entry).collect(),
        };
        if file.encoded_len() > i32::MAX as usize {
            return Err(Error::Model(
                "an ONNX file holds at most 2 GB, and this model needs more; export fewer outputs".into(),
            ));
        }
        Ok(file.encode_to_vec())
    }
}

impl Trunk<'_> {
    /// The value, its type and its width.
    fn output(&self, name: &str) -> Result<(Value, i32, Option<usize>)> {
        let (Self { model, graph, inner, code, .. }, flat) =
            (*self, |cells| self.graph.op("Squeeze", &[cells, self.graph.integers(&[1], [1])]));
        Ok(match name {
            "code" => (code, FLOAT, Some(model.dims())),
            "map" => (graph.layers(&model.map_layers()?.forward, code), FLOAT, Some(2)),
            "reconstruction" => (
                graph.restore(&model.scaler, graph.layers(model.decoder()?, code)),
                FLOAT,
                Some(model.schema().width),
            ),
            "cluster" => (graph.largest(graph.layers(model.cluster_layers()?, inner)), INT64, None),
            "label" => (
                graph.op(
                    "Gather",
                    &[graph.strings(&model.classifier()?.classes), graph.largest(self.probabilities()?)],
                ),
                STRING,
                None,
            ),
            "confidence" => (flat(graph.along_rows("ReduceMax", self.probabilities()?)), FLOAT, None),
            "probabilities" => (self.probabilities()?, FLOAT, model.classes().map(<[_]>::len)),
            "novelty" => (flat(self.novelty()?), FLOAT, None),
            "is_novel" => {
                let is_novel = graph.op("Greater", &[flat(self.novelty()?), graph.scalar(1.0)]);
                (graph.op_with("Cast", &[is_novel], &[("to", INT64.into())]), INT64, None)
            }
            _ => {
                return Err(Error::Config(format!(
                    "there is no output {name}; choose from {}",
                    OUTPUTS.join(", ")
                )));
            }
        })
    }

    fn probabilities(&self) -> Result<Value> {
        let head = self.model.classifier()?;
        Ok(self.graph.op(
            "Softmax",
            &[self.graph.layers(&head.layers, if head.takes_rows { self.prepared } else { self.code })],
        ))
    }

    fn novelty(&self) -> Result<Value> {
        let (Self { model, graph, prepared, inner, .. }, novelty) = (*self, self.model.novelty()?);
        let term = |a, b, weight| {
            graph.op(
                "Mul",
                &[graph.along_rows("ReduceSumSquare", graph.op("Sub", &[a, b])), graph.scalar(weight)],
            )
        };
        let centres = &novelty.prototypes.centres;
        let nearest =
            graph.largest(graph.closeness(inner, &centres.transposed(), &vec![0.0; centres.rows()]));
        let distance = term(inner, graph.op("Gather", &[graph.matrix(centres), nearest]), novelty.weights[1]);
        Ok(model.networks.inner_decoder().map_or(distance, |decoder| {
            let decoded = graph.limit(&model.scaler, graph.layers(decoder, inner));
            graph.op(
                "Add",
                &[distance, term(prepared, decoded, novelty.weights[0] / model.schema().width as f32)],
            )
        }))
    }
}
