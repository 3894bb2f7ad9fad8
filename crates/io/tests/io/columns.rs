//! Choosing features, and matching new files to them.

use tangentia::{Context, Error};
use tangentia_io::{Missing, Table, read};

use crate::support::*;

const TRAINING: &str = "name,size,colour,zero,kind\nx,1,red,0,7\ny,2,blue,0,8\nz,3,red,0,7\n";

fn model(has_header: bool) -> Table {
    let file = if has_header { TRAINING } else { TRAINING.split_once('\n').unwrap().1 };
    train_on(file, &options!(id: some("1"), categorical: words("3"), labels: some("5"))).unwrap()
}

#[test]
fn categories_are_coded_in_place() {
    let table = model(true);
    assert_eq!(names(&table), "size colour=blue colour=red zero");
    assert_eq!(shown(&table), "1 0 1 0; 2 1 0 0; 3 0 1 0");
    assert_eq!(table.data.schema.one_hot_features(), [false, true, true, false]);
    assert_eq!(names(&model(false)), "c2 c3=blue c3=red c4");
}

#[test]
fn a_test_file_gives_the_same_rows_with_or_without_its_labels_and_header() {
    for has_header in [true, false] {
        for file in [
            "name,size,colour,zero,kind\nw,5,blue,9,7\n",
            "name,size,colour,zero\nw,5,blue,9\n",
            "w,5,blue,9,8\n",
            "w,5,Blue,9\n",
            "5,blue,9\n",
        ] {
            let table = apply_to(file, &options!(), &model(has_header)).unwrap();
            assert_eq!(shown(&table), "5 1 0 9", "{file:?}");
            assert_eq!(table.carried.len(), usize::from(file.contains('w')), "{file:?}");
        }
    }
}

#[test]
fn shuffled_columns_are_matched_by_name_and_missing_ones_listed() {
    let table = apply_to("kind,Zero,extra,colour, SIZE\n8,9,1,red,5\n", &options!(), &model(true)).unwrap();
    assert_eq!((shown(&table).as_str(), labels(&table)), ("5 0 1 9", vec!["8"]));
    let lacking = "name,size\nw,5\n";
    assert_refused(apply_to(lacking, &options!(), &model(true)), &["colour, zero", "--missing-columns fill"]);
    let filled = apply_to(lacking, &options!(missing_columns: Some(Missing::Fill)), &model(true)).unwrap();
    assert_eq!(shown(&filled), "5 NaN NaN NaN");
    assert_refused(apply_to("1,2\n", &options!(), &model(true)), &["2 columns", "had 3"]);
}

#[test]
fn one_new_row_is_prepared_as_in_training() {
    for (file, row) in [
        ("size,colour,zero\n,green,4\n", "NaN 0 0 4"),
        ("size,colour,zero\n1,,\n", "1 NaN NaN NaN"),
        ("w,,red,\n", "NaN 0 1 NaN"),
    ] {
        assert_eq!(shown(&apply_to(file, &options!(), &model(true)).unwrap()), row, "{file:?}");
    }
    let unseen = apply_to("1,green,4\n", &options!(), &model(true)).unwrap();
    assert!(unseen.summary.warnings[0].contains("\"green\""));
    let marked = train_on("a,b\n1,-999\n2,3\n", &options!(missing_values: Some(words("-999")))).unwrap();
    assert_eq!(shown(&apply_to("a,b\n-999.0,1\n", &options!(), &marked).unwrap()), "NaN 1");
}

#[test]
fn columns_are_chosen_by_header_number_or_range() {
    let file = "a,b-c,\"d,e\",f,2\n1,2,3,4,5\n";
    for (columns, expected) in [
        ("f,a", "a f"),
        ("2", "2"),
        ("3-4", "d,e f"),
        ("b-c", "b-c"),
        ("d,e", "d,e"),
        ("a:b-c,f-", "a b-c f 2"),
    ] {
        assert_eq!(names(&train_on(file, &options!(columns: words(columns))).unwrap()), expected);
    }
    assert_refused(train_on(file, &options!(drop: words("g"))), &["--drop", "\"g\"", "a, b-c"]);
}

#[test]
fn a_forgotten_label_or_id_does_not_leak_in_silence() {
    let rows: String = (0..40)
        .map(|row| format!("{},{row}.5,0.{row},1.{row},{},{}\n", 900 + row, row % 2, row % 3))
        .collect();
    let table =
        train_on(format!("serial,a,b,c,Label,grade\n{rows}"), &options!(categorical: words("all"))).unwrap();
    assert_eq!(names(&table), "serial a b c grade");
    let warnings = table.summary.warnings.join("\n");
    assert!(
        ["--labels Label", "--id serial", "--labels grade"].iter().all(|part| warnings.contains(part)),
        "{warnings}"
    );
    assert_refused(
        apply_to("serial,a,b,c,grade\n1,2,3,4,5\n", &options!(labels: some("grade")), &table),
        &["feature"],
    );
}

#[test]
fn several_files_are_joined_by_name_and_share_their_categories() {
    let scratch = Scratch::new();
    let files = [scratch.file("a,c,y\n1,red,p\n"), scratch.file("y;c;a\nq;blue;2\n")];
    let table =
        read(&files, &options!(categorical: words("c"), labels: some("y")), None, &Context::default())
            .unwrap();
    assert_eq!((shown(&table).as_str(), labels(&table)), ("1 0 1; 2 1 0", vec!["p", "q"]));
}

#[test]
fn a_transposed_table_swaps_its_names_and_ids() {
    let table = train_on("gene,s1,s2\nA,1,2\nB,3,4\nA,5,6\n", &options!(transpose: true)).unwrap();
    assert_eq!((shown(&table).as_str(), names(&table).as_str()), ("1 3 5; 2 4 6", "A B A.1"));
    assert_eq!(table.carried[0].values, ["s1", "s2"]);
}

#[test]
fn categories_cannot_grow_with_the_rows() {
    let rows: String = (0..1001).map(|row| format!("n{row},1\n")).collect();
    assert_refused(train_on(rows, &options!(categorical: words("all"))), &["over 1000", "--id c1"]);
}

#[test]
fn a_cancelled_read_says_so() {
    let context = Context::default();
    context.cancel();
    for name in ["new.h5ad", "images", "u1.npy"] {
        assert!(matches!(read(&[fixture(name)], &options!(), None, &context), Err(Error::Cancelled)));
    }
}

#[test]
fn data_that_is_too_large_to_hold_gives_the_same_rows_and_labels_on_each_pass() {
    let line =
        |row: usize| format!("r{row},{},k{},{},c{}\n", row as f32 / 7.0, row / 4000, row % 11, row % 3);
    let scratch = Scratch::new();
    let paths =
        [scratch
            .named("large.csv", format!("name,a,kind,b,y\n{}", (0..20_000).map(line).collect::<String>()))];
    let labels_file = Some(scratch.named("labels.csv", "id,label\nr5,x\nr19999,z\n"));
    let usual = options!(id: Some("name".into()), categorical: words("kind"), drop: words("y"));
    for options in [
        options!(labels_file: labels_file, id: usual.id.clone()),
        tangentia_io::ReadOptions { labels: Some("y".into()), drop: Vec::new(), ..usual },
    ] {
        let whole = tangentia_io::read(&paths, &options, None, &tangentia::Context::default()).unwrap();
        let tight = tangentia::Context::default().with_memory(1 << 20);
        let opened = tangentia_io::open(&paths, &options, None, true, &tight).unwrap();
        let (source, mut rows) = (opened.source(), tangentia::Rows::empty(whole.data.rows.width()));
        source
            .for_each_block(&mut |block| {
                (0..block.len()).for_each(|row| rows.push(block.row(row)));
                Ok(())
            })
            .unwrap();
        assert!(!source.is_in_memory() && rows == whole.data.rows && *source.schema() == whole.data.schema);
        assert_eq!(opened.labels(), whole.labels.as_deref());
        let kept = opened.table.carried[0].values.iter().map(|id| id[1..].parse().unwrap());
        assert!(opened.table.data.rows.len() < 3000 && opened.table.data.rows == rows.select(kept));
        assert!(
            tangentia_io::read(&paths, &options, None, &tight)
                .unwrap_err()
                .to_string()
                .contains("--memory allows")
        );
    }
}
