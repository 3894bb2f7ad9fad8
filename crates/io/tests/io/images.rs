//! Folders of images.

use std::fs;

use tangentia_io::ImageOrder;

use crate::support::*;

const PATHS: [&str; 5] =
    ["cat's/deep.tif", "cat's/grey.png", "cat's/large.bmp", "dog/clear.png", "dog/turned.JPG"];

#[test]
fn mixed_images_come_out_upright_and_of_one_size() {
    let table = train(&fixture("images"), &options!()).unwrap();
    assert_eq!(table.carried[0].values, PATHS);
    assert_eq!(labels(&table), ["cat's", "cat's", "cat's", "dog", "dog"]);
    assert_eq!(table.summary.image_shape, Some([8, 16, 3]));
    let shape = table.data.schema.image.unwrap();
    for (row, path) in cells(&table).iter().zip(PATHS) {
        assert!(
            (0..8).all(|y| row[shape.index(y, 6, 1)] < 3.0 && row[shape.index(y, 9, 1)] > 252.0),
            "{path}"
        );
    }
}

#[test]
fn unreadable_files_are_listed_and_skipping_them_is_a_choice() {
    let scratch = Scratch::new();
    let bytes = |name: &str| fs::read(fixture("images").join(name)).unwrap();
    let (png, jpeg) = (bytes("cat's/grey.png"), bytes("dog/turned.JPG"));
    for (name, content) in [
        ("a.png", &png[..]),
        ("cut.png", &png[..50]),
        ("cut.jpg", &jpeg[..jpeg.len() - 4]),
        ("._a.png", b"x"),
        ("notes.txt", b"x"),
    ] {
        scratch.named(name, content);
    }
    assert_refused(
        train(scratch.folder.path(), &options!()),
        &["2 images", "cut.png", "cut.jpg", "--skip-unreadable"],
    );
    let table = train(scratch.folder.path(), &options!(skip_unreadable: true)).unwrap();
    assert_eq!((&table.carried[0].values[..], table.summary.storage), (&["a.png".to_owned()][..], "bytes"));
    assert_eq!((table.summary.warnings.len(), &table.labels), (2, &None));
    assert!(table.summary.to_string().contains("notes.txt"));
}

#[test]
fn new_images_take_the_size_order_and_range_of_the_model() {
    let options = options!(image_shape: "2x2".parse().ok(), image_order: Some(ImageOrder::F));
    let model = train_on("0.1,0.2,0.9,0.3\n", &options).unwrap();
    let row = &cells(&apply(&fixture("images/cat's/grey.png"), &options!(), &model.data.schema).unwrap())[0];
    assert!(row[0] == row[1] && row[0] < 0.3 && row[2] == row[3] && (0.7..=1.0).contains(&row[2]), "{row:?}");
    assert_refused(train_on("1,2,3\n", &options), &["2x2x1", "there are 3"]);
}
