//! One matrix in every format, as the format's own library wrote it.

use tangentia::{Context, PixelOrder};
use tangentia_io::{Format, read, read_graph};

use crate::support::*;

#[test]
fn every_format_gives_the_matrix_in_its_own_storage() {
    let files = [
        ("bytes", "u1.npy"),
        (
            "dense",
            "f2.npy f4.npy f8-big.npy i2-big.npy fortran-3d.npy stored.npz dense.mat struct.mat plain.h5 \
             old.h5ad",
        ),
        ("dense", "dense.mtx plain.parquet lists.parquet parts book.xlsx"),
        ("sparse", "csr.npz csc.npz coo.npz sparse.mat new.h5ad 10x.h5 10x sparse.mtx"),
    ];
    for (storage, name) in
        files.iter().flat_map(|(storage, names)| names.split(' ').map(move |name| (*storage, name)))
    {
        let options = options!(id: (name == "book.xlsx").then(|| "name".to_owned()));
        let table = train(&fixture(name), &options).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!((cells(&table), table.summary.storage), (matrix(), storage), "{name}");
        assert_eq!(
            cells(&apply(&fixture(name), &options!(), &table.data.schema).unwrap()),
            matrix(),
            "{name}"
        );
    }
}

#[test]
fn labels_names_and_ids_come_with_the_matrix() {
    for name in words(
        "stored.npz dense.mat sparse.mat plain.h5 new.h5ad old.h5ad plain.parquet lists.parquet parts \
         book.xlsx",
    ) {
        assert_eq!(
            labels(&train(&fixture(&name), &options!(labels: some("y"))).unwrap()),
            fixture_labels(),
            "{name}"
        );
    }
    for name in ["new.h5ad", "old.h5ad", "10x.h5", "plain.parquet"] {
        let table = train(&fixture(name), &options!()).unwrap();
        assert_eq!(
            (names(&table).as_str(), &table.carried[0].values),
            ("g0 g1 g2 g3 g4 g5", &fixture_ids()),
            "{name}"
        );
    }
    assert_eq!(names(&train(&fixture("10x"), &options!()).unwrap()), "g0 g1 g2 g3 g4 g0.1");
    let nullable = train(&fixture("new.h5ad"), &options!(carry: words("n"))).unwrap();
    assert_eq!(nullable.carried[1].values[..3], ["", "0", "1"]);
    let long = train(&fixture("long-ids.npy"), &options!(id: some("1"))).unwrap();
    assert_eq!(long.carried[0].values, ["9007199254740993", "9007199254740995"]);
}

#[test]
fn a_key_picks_among_several_arrays() {
    assert_refused(train(&fixture("two.npz"), &options!()), &["--key", "train (12x6)", "test (3x6)"]);
    assert_refused(train(&fixture("two.npz"), &options!(key: some("test"), labels: some("y"))), &["3 rows"]);
    for (name, key) in [("two.npz", "train"), ("v73.mat", "X"), ("v73.mat", "S")] {
        let table = train(&fixture(name), &options!(key: some(key), labels: some("y"))).unwrap();
        assert_eq!((cells(&table), labels(&table)), (matrix(), fixture_labels()), "{name} {key}");
    }
    for name in ["new.h5ad", "old.h5ad"] {
        assert_eq!(
            cells(&train(&fixture(name), &options!(key: some("obsm/X_pca"))).unwrap())[1],
            matrix()[1][..2]
        );
    }
    let counts = train(&fixture("new.h5ad"), &options!(key: some("layers/counts"))).unwrap();
    assert_eq!(cells(&counts)[1][0], 2.0 * matrix()[1][0]);
    assert_eq!(
        cells(&apply(&fixture("new.h5ad"), &options!(), &counts.data.schema).unwrap()),
        cells(&counts)
    );
}

#[test]
fn every_matrix_can_be_transposed() {
    let swapped: Vec<Vec<f32>> =
        (0..6).map(|column| matrix().iter().map(|row| row[column]).collect()).collect();
    for name in
        words("u1.npy csr.npz csc.npz coo.npz dense.mat sparse.mat plain.h5 new.h5ad sparse.mtx dense.mtx")
    {
        assert_eq!(cells(&train(&fixture(&name), &options!(transpose: true)).unwrap()), swapped, "{name}");
    }
    let stack = train(&fixture("stack.mat"), &options!()).unwrap();
    assert_eq!(cells(&stack), matrix().iter().map(|row| &row[..4]).collect::<Vec<_>>());
}

#[test]
fn parquet_types_keep_their_meaning() {
    let table = train(&fixture("types.parquet"), &options!(carry: words("big,day,flag,word"))).unwrap();
    assert_eq!(shown(&table), "-1.25; NaN");
    let carried: Vec<_> = table.carried.iter().map(|column| column.values.join("|")).collect();
    assert_eq!(carried, ["18446744073709551615|9007199254740993", "2024-02-29|", "true|false", "x|xy"]);
}

#[test]
fn svmlight_has_empty_rows_unsorted_indices_and_one_spelling_of_a_class() {
    let scratch = Scratch::new();
    let files = [scratch.file("# note\n+1 3:3 1:1\n1\n"), scratch.file("1.0 qid:4 4:2 # why\n-1 2:0\n")];
    let table = read(&files, &options!(), None, &Context::default()).unwrap();
    assert_eq!(shown(&table), "1 0 3 0; 0 0 0 0; 0 0 0 2; 0 0 0 0");
    assert_eq!((labels(&table), table.summary.storage), (vec!["1", "1", "1", "-1"], "sparse"));

    let new = apply_to("1 2:5\n1 9:1\n", &options!(), &table).unwrap();
    assert_eq!((shown(&new).as_str(), new.summary.warnings.len()), ("0 5 0 0; 0 0 0 0", 1));
    assert_refused(apply_to("1 0:5\n", &options!(), &table), &["--first-index"]);
    let from_zero = train_on("1 0:1 2:1\n", &options!()).unwrap();
    assert_eq!(shown(&apply_to("1 1:5\n", &options!(), &from_zero).unwrap()), "0 5 0");
    assert_refused(
        apply_to("1 1:5\n", &options!(), &train_on("1,2,3\n", &options!()).unwrap()),
        &["--first-index"],
    );
    assert_refused(train_on("1 1:1\n1 2:1 2:3\n", &options!()), &["line 2", "twice"]);
    let named = options!(column_names: Some(scratch.file("a\nb\nc\n")));
    assert_eq!(names(&train_on("1 1:1\n1 0:2\n", &named).unwrap()), "a b c");
}

#[test]
fn a_wide_sparse_matrix_stays_small() {
    let line = |row: usize| {
        (0..50).fold("0".to_owned(), |line, at| line + &format!(" {}:1", at * 1000 + row % 1000 + 1)) + "\n"
    };
    let table = train_on((0..20_000).map(line).collect::<String>(), &options!()).unwrap();
    assert_eq!(
        (table.summary.rows, table.summary.features, table.summary.storage),
        (20_000, 50_000, "sparse")
    );
}

#[test]
fn matrix_market_mirrors_a_stored_triangle() {
    for (file, rows) in [
        ("coordinate pattern symmetric\n%\n2 2 2\n1 1\n2 1\n", "1 1; 1 0"),
        ("coordinate real skew-symmetric\n2 2 1\n2 1 3\n", "0 -3; 3 0"),
        ("array real symmetric\n2 2\n1\n2\n3\n", "1 2; 2 3"),
    ] {
        assert_eq!(shown(&train_on(format!("%%MatrixMarket matrix {file}"), &options!()).unwrap()), rows);
    }
}

#[test]
fn idx_and_cifar_are_images() {
    let idx = train_on([0, 0, 8, 3, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 1, 7, 9], &options!()).unwrap();
    assert_eq!((shown(&idx).as_str(), idx.summary.image_shape), ("7 9", Some([2, 1, 1])));
    let record = |label: u8| [vec![label], vec![10; 1024], vec![20; 1024], vec![30; 1024]].concat();
    let cifar =
        train(&Scratch::new().named("batch.bin", [record(3), record(9)].concat()), &options!()).unwrap();
    let image = cifar.data.schema.image.unwrap();
    assert_eq!(
        (labels(&cifar), image.order, cells(&cifar)[1][image.index(5, 6, 2)]),
        (vec!["3", "9"], PixelOrder::Planes, 30.0)
    );
    assert_refused(
        train_on(&record(3)[..3000], &options!(format: Some(Format::Cifar10))),
        &["whole CIFAR records"],
    );
}

#[test]
fn a_graph_is_sparse_and_square() {
    for name in ["new.h5ad", "old.h5ad"] {
        let graph = dense(&read_graph(&fixture(name), None, &Context::default()).unwrap());
        assert!(
            (0..12).all(|row| graph[row][(row + 1) % 12] == 0.5 && graph[row].iter().sum::<f32>() == 0.5)
        );
    }
    assert_refused(read_graph(&fixture("csr.npz"), None, &Context::default()), &["csr.npz", "12x6"]);
}

#[test]
fn pickles_and_false_sizes_are_refused() {
    assert_refused(train(&fixture("pickle.npy"), &options!()), &["pickled", "never loaded"]);
    assert_refused(train_on(b"\x80\x04\x95", &options!()), &["pickle"]);
    assert_refused(train_on([0, 0, 8, 2, 255, 255, 255, 255, 1, 0, 0, 0, 1], &options!()), &["cut off"]);
    assert_refused(train_on(b"\x93NUMPY\x02\0\xff\xff\xff\xff", &options!()), &["limit"]);
    assert_refused(train_on("1 4000000000:1\n", &options!()), &["limit"]);
    let deep = [&b"\x15\x02\x19\xfc\xa0\x8d\x06"[..], &b"\x48\x01g\x15\x02\0".repeat(100_000)].concat();
    let parquet = [&b"PAR1\x15"[..], &deep, &(deep.len() as u32).to_le_bytes(), b"PAR1"].concat();
    assert_refused(train_on(parquet, &options!()), &["nest over 64"]);
    let banner = "%%MatrixMarket matrix coordinate real general\n";
    assert_refused(train_on(format!("{banner}4000000000 2 1\n1 1 1\n"), &options!()), &["4000000000 rows"]);
    assert_refused(train_on(format!("{banner}2 2 2\n1 1 1\n"), &options!()), &["2 entries"]);
}
