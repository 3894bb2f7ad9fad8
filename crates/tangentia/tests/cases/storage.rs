//! The model file.

use tangentia::{Config, Method, Model};

use crate::common::*;

#[test]
fn a_saved_model_is_the_same_function() {
    let (rows, folder) = (blobs(100), tempfile::tempdir().unwrap());
    let pca = Config { method: Method::Pca, ..Config::default() };
    for config in [brief(), Config { dims: Some(2), ..brief() }, Config { map: true, ..pca.clone() }, pca] {
        let (model, path) = (fit(&rows, &config), folder.path().join("m.model"));
        model.save(&path).unwrap();
        let loaded = Model::load(&path).unwrap();
        assert_eq!((loaded.to_bytes(), loaded.config()), (model.to_bytes(), &config));
        assert_eq!(loaded.reconstruct(rows.view()).unwrap(), model.reconstruct(rows.view()).unwrap());
        assert_eq!(loaded.map(rows.view()).ok(), model.map(rows.view()).ok());
    }
}

#[test]
fn the_size_does_not_grow_with_the_rows() {
    let config = Config { epochs: Some(1), ..Config::default() };
    assert_eq!(fit(&blobs(5000), &config).to_bytes().len(), fit(&blobs(50_000), &config).to_bytes().len());
}

fn small_model() -> Vec<u8> {
    fit(&blobs(20), &Config { method: Method::Pca, map: true, ..Config::default() }).to_bytes()
}

/// The file with `old` replaced by `new` of the same length, and its checksum made right.
fn edited(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let start = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
    let body = [&bytes[..start], new.as_bytes(), &bytes[start + old.len()..bytes.len() - 4]].concat();
    [&body[..], &crc32fast::hash(&body).to_le_bytes()].concat()
}

#[test]
fn every_cut_and_every_altered_byte_is_refused() {
    let bytes = small_model();
    for place in 0..bytes.len() {
        let mut altered = bytes.clone();
        altered[place] ^= 0x10;
        assert!(
            Model::from_bytes(&altered).is_err() && Model::from_bytes(&bytes[..place]).is_err(),
            "byte {place}"
        );
    }
    assert!(refusal(Model::from_bytes(&bytes[..bytes.len() - 9])).contains("cut off or altered"));
    assert!(refusal(Model::from_bytes(b"a,b\n1,2\n")).contains("not a Tangentia model"));
}

#[test]
fn a_newer_model_asks_for_an_upgrade() {
    let newer = edited(&small_model(), r#"\"format\":1"#, r#"\"format\":9"#);
    assert!(refusal(Model::from_bytes(&newer)).contains("format 9, and this release reads up to 1; upgrade"));
}

#[test]
fn shapes_that_do_not_fit_are_refused_even_with_a_right_checksum() {
    let bytes = small_model();
    for (old, new) in [("[10,5]", "[5,10]"), ("[1,5]", "[5,1]"), (r#"\"width\":10"#, r#"\"width\":11"#)] {
        assert!(refusal(Model::from_bytes(&edited(&bytes, old, new))).contains("wrong shape"), "{old}");
    }
}

/// These files must never be rewritten. Between them they hold every method, and every kind of stage.
#[test]
fn models_of_format_1_keep_their_results() {
    use tangentia::Output::{Cluster, Code, Confidence, Label, Map, Novelty, Probabilities};
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format1");
    let table = |name: &str| {
        let text = std::fs::read_to_string(folder.join(name)).unwrap();
        let cells: Vec<f32> =
            text.lines().skip(1).flat_map(|line| line.split(',')).map(|cell| cell.parse().unwrap()).collect();
        tangentia::ndarray::Array2::from_shape_vec((3, cells.len() / 3), cells).unwrap()
    };
    let plain = ["ae", "sae", "dae", "cae", "caeh", "rbm", "pca"].map(|name| (name, &[Code, Novelty][..]));
    let others = [
        ("auto", &[Code, Map][..]),
        ("gnmf", &[Code]),
        ("patches", &[Label, Code, Confidence]),
        ("lpp", &[Code, Map, Novelty]),
        ("gae", &[Code, Cluster, Probabilities, Novelty]),
        ("images", &[Code, Map, Novelty]),
    ];
    for (name, outputs) in others.into_iter().chain(plain) {
        let rows = table(if name == "images" { "images-rows.csv" } else { "rows.csv" });
        let (model, expected) =
            (Model::load(folder.join(format!("{name}.model"))).unwrap(), table(&format!("{name}.csv")));
        assert!(
            largest(&(model.compute(rows.view(), outputs).unwrap() - &expected)) <= 1e-4 * width(&expected),
            "{name}"
        );
        if model.can_decode() {
            assert!(
                largest(&(model.reconstruct(rows.view()).unwrap() - table(&format!("{name}-decoded.csv"))))
                    < 1e-2,
                "{name}"
            );
        }
    }
}
