//! Every experiment in miniature, and what happens without its data.

use std::path::Path;
use std::process::{Command, Output};

fn reproduce(words: &str, folder: &Path) -> Output {
    Command::new(env!("CARGO_BIN_EXE_reproduce")).args(words.split(' ')).current_dir(folder).output().unwrap()
}

#[test]
fn every_experiment_writes_its_result_and_a_second_run_trains_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let read =
        |name: &str| std::fs::read(folder.path().join("out").join(name)).unwrap_or_else(|_| panic!("{name}"));
    let first = reproduce("all --quick --out out", folder.path());
    assert!(first.status.success(), "{}", String::from_utf8_lossy(&first.stderr));
    let tables = "gae-table-1 gae-table-2-nmi gae-table-3 gae-table-4 gae-equation-6 gnmf caeh-mnist \
                  caeh-tangent-classifier caeh-depth caeh-cifar caeh-units";
    let lines = |name: String| String::from_utf8(read(&name)).unwrap().lines().count();
    tables
        .split_whitespace()
        .for_each(|name| assert_eq!(lines(format!("{name}.md")), lines(format!("{name}.csv")) + 1));
    let others = ["units", "spectra", "contraction", "tangents-digits", "tangents-words"]
        .map(|name| format!("caeh-{name}"));
    for name in (1..=7).map(|number| format!("gae-figure-{number}")).chain(others) {
        assert!(read(&format!("{name}.png")).starts_with(b"\x89PNG"));
    }
    let ratios = String::from_utf8(read("gae-equation-6.csv")).unwrap();
    let last: f64 = ratios.trim_end().rsplit(',').next().unwrap().parse().unwrap();
    assert!((last - 1.0).abs() < 0.01, "{ratios}");

    let before = read("gae-table-1.csv");
    let second = reproduce("gae-table-1 caeh-mnist --quick --out out", folder.path());
    assert!(second.status.success() && second.stderr.is_empty() && read("gae-table-1.csv") == before);
}

#[test]
fn a_search_keeps_the_candidate_with_the_lowest_loss() {
    let folder = tempfile::tempdir().unwrap();
    assert!(reproduce("caeh-cifar --quick --search --out .", folder.path()).status.success());
    let mut trials = csv::Reader::from_path(folder.path().join("caeh-cifar-search.csv")).unwrap();
    let mut trials: Vec<_> = trials.records().map(Result::unwrap).collect();
    trials.sort_by(|a, b| a[4].cmp(&b[4]));
    assert!(trials.len() > 1 && &trials[0][5] == "yes" && trials[1][5].is_empty());
}

#[test]
fn a_missing_or_wrong_file_is_named_before_any_training() {
    let folder = tempfile::tempdir().unwrap();
    let error = |words| String::from_utf8(reproduce(words, folder.path()).stderr).unwrap();
    assert!(error("gae-figure-1 gnmf --data . --out out").contains("coil20/COIL20.mat is missing"));
    std::fs::create_dir(folder.path().join("mnist")).unwrap();
    for prefix in ["train", "t10k"] {
        let write = |name: &str, bytes: &[u8]| {
            std::fs::write(folder.path().join(format!("mnist/{prefix}-{name}-ubyte")), bytes).unwrap()
        };
        write("images-idx3", &[0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 2, 1, 2, 3, 4]);
        write("labels-idx1", &[0, 0, 8, 1, 0, 0, 0, 2, 0, 1]);
    }
    assert!(
        error("caeh-mnist --data . --out out")
            .contains("train-images-idx3-ubyte is not the published MNIST: it has 2 labelled rows")
    );
    assert!(!folder.path().join("out").exists());
}
