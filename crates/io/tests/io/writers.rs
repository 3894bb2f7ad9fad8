//! Writing results, and reading them back.

use std::fs;

use tangentia::Context;
use tangentia_io::{ImageOrder, TextColumn, Writer, read_graph, stream_codes, write_graph};

use crate::support::*;

fn column(name: &str, values: &[&str]) -> TextColumn {
    TextColumn { name: name.to_owned(), values: values.iter().map(|&value| value.to_owned()).collect() }
}

#[test]
fn codes_and_ids_come_back_through_every_format() {
    let scratch = Scratch::new();
    let ids = ["007", "=1+1", "<script>", "a,\"b\";\tc\nd", " NA ", "", "9007199254740993", "Total"];
    let values: Vec<f32> = (0..24_u8).map(|at| (f32::from(at) - 7.3).powi(9) / 1e3).collect();
    for extension in ["csv", "tsv", "parquet", "xlsx", "npy"] {
        let path = scratch.path(&format!("codes.{extension}"));
        let mut writer = Writer::create(&path, words("z0 z1 x"), None).unwrap();
        writer.write(&[column("name", &ids[..3])], &values[..9]).unwrap();
        writer.write(&[column("name", &ids[3..])], &values[9..]).unwrap();
        writer.finish().unwrap();

        let (mut rows, mut carried) = (Vec::new(), Vec::new());
        let names = words(if extension == "npy" { "z0 z1 z2" } else { "z0 z1" });
        let summary = stream_codes(&path, &names, &Context::default(), &mut |block| {
            rows.extend(dense(&block.rows));
            carried.extend(block.carried);
            Ok(())
        });
        assert_eq!(summary.unwrap().rows, 8);
        assert_eq!(rows, values.chunks(3).map(|row| &row[..names.len()]).collect::<Vec<_>>(), "{extension}");
        assert_eq!(
            carried,
            Vec::from_iter((extension != "npy").then(|| column("name", &ids))),
            "{extension}"
        );
        assert_refused(
            stream_codes(&path, &words("x y"), &Context::default(), &mut |_| Ok(())),
            &["codes.", "y"],
        );
    }
}

#[test]
fn an_unfinished_output_leaves_the_earlier_one() {
    let scratch = Scratch::new();
    for name in ["out.csv", "out.npy", "out.parquet", "out.xlsx"] {
        let path = scratch.named(name, "earlier");
        Writer::create(&path, words("z0"), None).unwrap().write(&[], &[1.0]).unwrap();
        assert_eq!(fs::read_to_string(path).unwrap(), "earlier");
    }
    assert_eq!(fs::read_dir(scratch.folder.path()).unwrap().count(), 4);
}

#[test]
fn bad_outputs_are_refused() {
    let scratch = Scratch::new();
    let create = |name| Writer::create(&scratch.path(name), words("x y"), None);
    assert_refused(create("out.txt"), &[".csv", ".parquet"]);
    assert_refused(create("absent/out.csv"), &["absent"]);
    assert_refused(create("folder/"), &["--image-shape"]);
    assert_refused(
        create("out.csv").unwrap().write(&[column("x", &["a"])], &[1.0, 2.0]),
        &["two columns", "\"x\""],
    );
}

#[test]
fn images_are_written_in_the_models_order_and_range_and_stay_in_their_folder() {
    let scratch = Scratch::new();
    let options = options!(image_shape: "2x2".parse().ok(), image_order: Some(ImageOrder::F));
    let schema = train_on("0,0.2,0.9,0.3\n", &options).unwrap().data.schema;
    scratch.named("out/earlier.txt", "stays");
    let mut writer = Writer::create(&scratch.path("out/"), words("a b c d"), Some(&schema)).unwrap();
    writer
        .write(&[column("path", &["cat/a.jpg", "cat/a.png", "../up", ""])], &[0.0, 0.2, 1.5, -1.0].repeat(4))
        .unwrap();
    writer.finish().unwrap();
    let table = train(&scratch.path("out"), &options!()).unwrap();
    assert_eq!(table.carried[0].values, ["000003.png", "cat/a-1.png", "cat/a.png", "up.png"]);
    assert_eq!(cells(&table)[0], [0.0, 255.0, 51.0, 0.0]);
    assert!(scratch.path("out/earlier.txt").exists());
}

#[test]
fn a_graph_comes_back() {
    let scratch = Scratch::new();
    write_graph(&scratch.path("graph.mtx"), 3, [(0, 2, 0.1), (2, 1, 1.0)].into_iter()).unwrap();
    let graph = read_graph(&scratch.path("graph.mtx"), None, &Context::default()).unwrap();
    assert_eq!(dense(&graph), [[0.0, 0.0, 0.1], [0.0; 3], [0.0, 1.0, 0.0]]);
}
