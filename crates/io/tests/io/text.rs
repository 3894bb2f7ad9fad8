//! Delimited text, as people and programs save it.

use tangentia_io::{Decimal, Missing, ReadOptions, TotalRow};

use crate::support::*;

const ROWS: &str = "1.5 2 30; 4 -5.25 60; 7 8 9000";

#[test]
fn ordinary_ways_to_save_a_table_give_the_same_rows_and_names() {
    let body = "1.5,2,30\n4,-5.25,60\n7,8,9000\n";
    let heads = [
        "a,b,c\n",
        "\u{feff}\"a\", \"b\", c \r\n\r\n",
        "sep=,\na,b,c\n",
        "Survey of 2024\n\na,b,c\n,,\n",
        "Survey,,\n,,\na,b,c\n",
        "Author:,Ann\nRows:,3\na,b,c\n",
        "Sales, by shop, by year\n\na,b,c\n",
        "# made by hand\n# a,b,c\n",
        "# one, two, three\na,b,c,\n",
    ];
    let files = [
        "a;b;c\n1,5;2;30\n4;-5,25;60\n7;8;9.000",
        "a\tb\tc\r1.5\t2\t30\r4\t−5.25\t60\r7\t8\t9 000\r",
        "  a   b c\n 1.5  2  30 \n 4 -5.25\t60\n 7 8 9e3\n\n\n",
        "# a b c\n1.5 2 30\n4 -5.25 60\n# a remark\n7 8 9000\n",
        "a|b|c|\n1.5|2|30|\n4|-5.25|60|\n7|8|9000|\n",
        "a,b,c\n\"1,5\",2,30\n4,\"-5,25\",60\n7,8,9000\n",
        "a,b,c\n1.5,2,30\n4,-5.25,60\na,b,c\n7,8,\"9,000\"\n",
        ",a,b,c\n0,1.5,2,30\n1,4,-5.25,60\n2,7,8,9000\n",
        "\"a\" \"b\" \"c\"\n\"row 1\" 1.5 2 30\n\"row 2\" 4 -5.25 60\n\"row 3\" 7 8 9000\n",
    ];
    let clean = train_on(format!("a,b,c\n{body}"), &options!()).unwrap();
    for file in heads.map(|head| format!("{head}{body}")).iter().map(String::as_str).chain(files) {
        let table = train_on(file, &options!()).unwrap_or_else(|error| panic!("{file:?}: {error}"));
        assert_eq!((shown(&table).as_str(), &table.data.schema), (ROWS, &clean.data.schema), "{file:?}");
    }
}

#[test]
fn a_first_row_of_data_is_kept() {
    for (file, rows) in [
        ("ant,1,2,x\nbee,3,4,y\n", "1 2; 3 4"),
        ("ant,NA,NA\nbee,3,4\ncat,5,6\n", "NaN NaN; 3 4; 5 6"),
        ("47, 100, 8\n0, 89, 2\n", "47 100 8; 0 89 2"),
        ("0,1\n1,2\n2,4\n", "0 1; 1 2; 2 4"),
        ("1,2,3,4,5\n2,3,4,5,6\n", "1 2 3 4 5; 2 3 4 5 6"),
        ("#1,5,6\n#2,7,8\n", "5 6; 7 8"),
        ("\" 1 2\nthe 3 4\n", "1 2; 3 4"),
        ("A title\n\n1,2,3\n", "1 2 3"),
        ("3.5\n", "3.5"),
        ("Jan 15, 2024\t1.5\t20\nFeb 20, 2024\t2.5\t30\n", "1.5 20; 2.5 30"),
        ("1,5 2,5\n3,5 4\n", "1.5 2.5; 3.5 4"),
    ] {
        assert_eq!(train_on(file, &options!()).map(|table| shown(&table)).unwrap(), rows, "{file:?}");
    }
    let words = train_on("p,x\ne,x\np,b\n", &options!(categorical: words("all"))).unwrap();
    assert_eq!(shown(&words), "0 1 0 1; 1 0 0 1; 0 1 1 0");
}

#[test]
fn separators_inside_text_do_not_split_it() {
    for file in ["day\tn\nJan 15, 2024\t1\nFeb 20, 2024\t2\n", "n,tags\n1,a;1000\n2,b;2000\n"] {
        assert_eq!(shown(&train_on(file, &options!()).unwrap()), "1; 2", "{file:?}");
    }
}

#[test]
fn numbers_as_names_are_a_header() {
    for (file, expected) in [
        ("0,1\n0.5,1.0\n0.25,2.0\n", "0 1"),
        (",0,1\n0,5,1\n1,7,2\n", "0 1"),
        ("0,1,2,3\n5,1,4,4\n7,2,0,1\n", "0 1 2 3"),
        ("0,1,kind\n5,1,0\n7,2,1\n", "0 1 kind"),
        ("dose,400,405,412\n1,0.3,0.2,0.4\n2,0.5,0.1,0.2\n", "dose 400 405 412"),
    ] {
        let table = train_on(file, &options!()).unwrap();
        assert_eq!((names(&table).as_str(), table.summary.rows), (expected, 2), "{file:?}");
    }
}

#[test]
fn what_is_ambiguous_names_the_option_that_settles_it() {
    let cases: [(&str, &str, ReadOptions, &str); 10] = [
        ("a;b\n1.200;2\n", "--decimal comma", options!(decimal: Some(Decimal::Comma)), "1200 2"),
        ("n,a,b,c\n,mm,,\nx,1,2,3\n", "--header-line 1", options!(header_line: Some(1)), "1 2 3"),
        ("a;b\n1,234;2\n", "--decimal comma", options!(decimal: Some(Decimal::Comma)), "1.234 2"),
        ("a,b\nmm,kg\n1,2\n", "--header-line 1", options!(header_line: Some(1)), "1 2"),
        ("land,2019,2020,2021\nPeru,5,3,9\n", "--header yes", options!(header: Some(true)), "5 3 9"),
        ("size\n1,5\n2,5\n", "--delimiter", options!(delimiter: some(";")), "1.5; 2.5"),
        ("2 3\nthe 1 2 3\ncat 4 7 6\n", "--skip-lines", options!(skip_lines: 1), "1 2 3; 4 7 6"),
        ("n,a\nx,1\ny,2\nTotal,3\n", "--total-row skip", options!(total_row: Some(TotalRow::Skip)), "1; 2"),
        (
            "a,b\n1,2\nn.d.,3\n4,5\n",
            "--missing-values",
            options!(missing_values: Some(words("n.d. 5"))),
            "1 2; NaN 3; 4 NaN",
        ),
        ("a,b\n$1,2\n$3,4\n", "--drop a", options!(drop: words("a")), "2; 4"),
    ];
    for (file, remedy, options, rows) in cases {
        assert_refused(train_on(file, &options!()), &[remedy]);
        assert_eq!(shown(&train_on(file, &options).unwrap()), rows, "{file:?}");
    }
}

#[test]
fn faults_name_their_place() {
    let long = format!("a,b\n{}", "1,2\n".repeat(500_000));
    for (file, parts) in [
        ("a,b\n1,2\n3,inf\n", ["line 3, column b", "infinite"]),
        ("a,b\n1,2\n1e39,4\n", ["line 3, column a", "1e39"]),
        ("n,a,b\n\"two\nlines\",1,2\nx,3\ny,4,5\n", ["line 4", "2 cells"]),
        ("a,b\n1,2\n3,4,5\n6,7\n", ["line 3", "3 cells"]),
        (&format!("{long}1,oops\n"), ["line 500002, column b", "\"oops\""]),
        (&format!("{long}1,\"1,234\"\n"), ["line 500002, column b", "--decimal"]),
        ("a,b\n", [".data", "no rows"]),
        ("\n\n", [".data", "empty"]),
    ] {
        assert_refused(train_on(file, &options!()), &parts);
    }
    assert_refused(
        train_on(format!("0,1,2\n{}", "4,5,6\n".repeat(10)), &options!()),
        &["line 1", "--header yes"],
    );
    let strict = options!(missing: Some(Missing::Error));
    assert_refused(train_on("a,b\n1,2\n3,?\n", &strict), &["row 2, column b", "--missing fill"]);
}

#[test]
fn missing_cells_and_skipped_lines_are_counted() {
    let table = train_on("a,b\n1,\n\nNA,2\n?,NaN\n3,4\n", &options!()).unwrap();
    assert_eq!((shown(&table).as_str(), table.summary.missing_cells), ("1 NaN; NaN 2; NaN NaN; 3 4", 4));
    assert!(table.summary.to_string().contains("skipped 1 blank row"));
    assert_eq!(shown(&train_on("a\n1\n\"\"\n2\n", &options!()).unwrap()), "1; NaN; 2");
}

#[test]
fn ids_keep_their_text() {
    let file = "name,a\n02208,1\n9007199254740993,2\n=1+1,3\n\"a,\"\"b\"\"\nc\",4\nNA,5\n 5\" disk ,6\n";
    let table = train_on(file, &options!(id: some("name"))).unwrap();
    assert_eq!(
        table.carried[0].values,
        ["02208", "9007199254740993", "=1+1", "a,\"b\"\nc", "NA", " 5\" disk "]
    );
}
