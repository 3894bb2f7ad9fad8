//! Any bytes with a right checksum are refused, or give a model that can be used.
#![no_main]

use tangentia::ndarray::Array2;
use tangentia::{Model, Output};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let body = &bytes[..bytes.len().saturating_sub(4)];
    let Ok(model) = Model::from_bytes(&[body, &crc32fast::hash(body).to_le_bytes()].concat()) else { return };
    let rows = Array2::from_elem((2, model.schema().width), 0.5);
    for output in [Output::Code, Output::Map, Output::Cluster, Output::Probabilities, Output::Novelty] {
        let _ = model.compute(rows.view(), &[output]);
    }
    let _ = (model.reconstruct(rows.view()), model.decode_map(Array2::zeros((1, 2)).view()));
    let _ = (model.summary().to_string(), model.filters(None), model.to_onnx(&[]));
    assert!(Model::from_bytes(&model.to_bytes()).is_ok());
});
