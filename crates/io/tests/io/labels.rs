//! `--labels-file`.

use tangentia::Result;
use tangentia_io::Table;

use crate::support::*;

fn labelled(labels: impl AsRef<[u8]>) -> Result<Table> {
    let scratch = Scratch::new();
    let options = options!(labels_file: Some(scratch.file(labels)), id: some("name"));
    train_on("name,a\n007,1\n7,2\nx,3\n", &options)
}

#[test]
fn labels_follow_the_rows_or_are_joined_by_id() {
    for (file, expected) in [
        ("a\nb\nc\n\n\n", ["a", "b", "c"]),
        ("\r\nT cell, naive\r\nB", ["", "T cell, naive", "B"]),
        ("a\n\n\n", ["a", "", ""]),
        ("species\na\n\"b,c\"\n1.0\n", ["a", "b,c", "1"]),
        ("id,label\nx,c\n007,a\n", ["a", "", "c"]),
        ("Label;note;ID\nb;;7\n", ["", "b", ""]),
        ("sep=,\nFrom the lab,\nlabel,\nlabel,id\nb,7\n", ["", "b", ""]),
        ("x\tc\n7\tb\n", ["", "b", "c"]),
    ] {
        assert_eq!(labels(&labelled(file).unwrap()), expected, "{file:?}");
    }
    assert_eq!(labels(&labelled([0, 0, 8, 1, 0, 0, 0, 3, 4, 0, 9]).unwrap()), ["4", "0", "9"]);
    let table = train(&fixture("u1.npy"), &options!(labels_file: Some(fixture("labels.npy")))).unwrap();
    assert_eq!(labels(&table), fixture_labels());
}

#[test]
fn labels_that_cannot_be_placed_are_refused() {
    assert_refused(labelled("1\n2\n"), &["2 labels", "3 rows"]);
    assert_refused(labelled("1\n2\n3\n4\n"), &["4 labels", "3 rows"]);
    assert_refused(labelled("label\n1\n2\n"), &["2 labels", "3 rows"]);
    assert_refused(labelled("id,label\nx,a\nx,b\n"), &["\"x\" has two labels"]);
    assert_refused(labelled("id,label\nq,a\n"), &["none of its ids", "--id"]);
}
