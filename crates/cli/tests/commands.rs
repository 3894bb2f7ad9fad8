//! The command, as a user runs it.

use std::fs;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

/// A folder with `blobs.csv` in it: an id, a group, and six numbers in three separate groups.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new(rows: usize) -> Self {
        let (folder, mut random) = (Self(tempfile::tempdir().unwrap()), fastrand::Rng::with_seed(1));
        let mut text = "name,group,a,b,c,d,e,f\n".to_owned();
        for row in 0..rows {
            let cells: Vec<_> = (0..6)
                .map(|j| (random.f32() + if j % 3 == row % 3 { 4.0 } else { 0.0 }).to_string())
                .collect();
            text += &format!("{row:05},g{},{}\n", row % 3, cells.join(","));
        }
        fs::write(folder.path("blobs.csv"), text).unwrap();
        folder
    }

    fn with_model(rows: usize) -> Self {
        let folder = Self::new(rows);
        folder.ok("fit blobs.csv --id name --labels group -o m.model --epochs 20");
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn files(&self) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(self.0.path())
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tangentia"));
        command
            .args(words.split(' '))
            .current_dir(self.0.path())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    fn ok(&self, words: &str) -> String {
        let output = self.command(words).output().unwrap();
        assert!(output.status.success(), "{words}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn json(&self, words: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{words} --json"))).unwrap()
    }

    /// Checks the status and the message, and that no file appeared.
    fn fails(&self, words: &str, status: i32, message: &str) {
        let (before, output) = (self.files(), self.command(words).output().unwrap());
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(status) && errors.contains(message),
            "{words}: {}, {errors}",
            output.status
        );
        assert_eq!(self.files(), before);
    }
}

#[test]
fn the_readmes_digits_are_fitted_mapped_and_scored() {
    let folder = Folder::new(0);
    fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/digits.csv"), folder.path("digits.csv"))
        .unwrap();
    let summary = folder.ok("fit digits.csv --labels digit -o digits.model");
    assert!(
        summary.contains("1797 rows of 64 columns") && summary.contains("one scale for all columns"),
        "{summary}"
    );
    let map = folder.ok("embed digits.model digits.csv --with map --carry digit -o -");
    assert!(map.starts_with("digit,x,y\n0,") && map.lines().count() == 1798);
    let scores = folder.json("evaluate digits.model digits.csv --labels digit");
    let score = |of: &str, name: &str| scores[of][name].as_f64().unwrap();
    assert!(score("map", "knn_accuracy") > 0.97 && score("pca_map", "knn_accuracy") < 0.7, "{scores}");
    assert!(score("code", "reconstruction_error") < score("pca", "reconstruction_error"), "{scores}");
    assert_eq!(scores["leave_one_out"], true);
}

#[test]
fn embed_then_decode_equals_reconstruct_through_every_format() {
    let folder = Folder::with_model(300);
    let expected = folder.ok("reconstruct m.model blobs.csv -o -");
    assert!(expected.starts_with("name,a,b,c,d,e,f\n00000,"));
    for format in ["csv", "tsv", "parquet"] {
        folder.ok(&format!("embed m.model blobs.csv --with map,code -o codes.{format}"));
        assert_eq!(folder.ok(&format!("decode m.model codes.{format} -o -")), expected, "{format}");
    }
    folder.ok("embed m.model blobs.csv -o codes.npy");
    folder.ok("decode m.model codes.npy -o decoded.npy");
    folder.ok("reconstruct m.model blobs.csv -o expected.npy");
    assert_eq!(folder.read("decoded.npy"), folder.read("expected.npy"));
    let from_map = folder.ok("decode m.model codes.csv --from map -o -");
    assert!(from_map.starts_with("name,a,b,c,d,e,f\n00000,4.") && from_map != expected);
}

#[test]
fn threads_and_labels_change_no_result() {
    let folder = Folder::with_model(300);
    let expected = folder.ok("embed m.model blobs.csv -o -");
    for threads in [1, 7] {
        folder.ok(&format!(
            "fit blobs.csv --id name --labels group -o other.model --epochs 20 --threads {threads}"
        ));
        assert!(folder.read("other.model") == folder.read("m.model"));
        assert_eq!(folder.ok(&format!("embed m.model blobs.csv -o - --threads {threads}")), expected);
    }
    folder.ok("fit blobs.csv --id name -o unlabelled.model --epochs 20");
    assert_eq!(folder.ok("embed unlabelled.model blobs.csv -o -"), expected);
}

#[test]
fn a_printed_config_repeats_the_fit_and_typed_options_win() {
    let folder = Folder::new(60);
    folder.ok("fit blobs.csv --id name -o a.model --dims 4 --hidden 20,10 --epochs 3 --seed 5 --learning-rate 0.003");
    fs::write(folder.path("fit.toml"), folder.ok("inspect a.model --print-config")).unwrap();
    folder.ok("fit blobs.csv --id name -o b.model --config fit.toml");
    assert!(folder.read("a.model") == folder.read("b.model"));
    let config = &folder.json("fit blobs.csv --id name -o b.model --config fit.toml --seed 0")["config"];
    assert_eq!((&config["seed"], &config["dims"]), (&0.into(), &4.into()));
    assert_eq!(folder.json("inspect a.model")["encoder"], "6 > 6 > 20 > 10 > 4");
    fs::write(folder.path("fit.toml"), "dimz = 3").unwrap();
    folder.fails("fit blobs.csv -o c.model --config fit.toml", 2, "fit.toml: dimz");
}

#[test]
fn the_graph_lists_each_rows_neighbours() {
    let folder = Folder::new(0);
    fs::write(folder.path("line.csv"), "x\n0\n1\n3\n7\n").unwrap();
    folder.ok("graph line.csv --neighbors 1 --scale none --distances -o g.mtx");
    let text = String::from_utf8(folder.read("g.mtx")).unwrap();
    let numbers: Vec<f32> =
        text.lines().skip(1).flat_map(str::split_whitespace).map(|word| word.parse().unwrap()).collect();
    assert_eq!(numbers, [4., 4., 4., 1., 2., 1., 2., 1., 1., 3., 2., 2., 4., 3., 4.]);
}

#[test]
fn faults_get_a_status_and_a_remedy_and_leave_no_file() {
    let folder = Folder::with_model(60);
    fs::write(folder.path("cut.model"), &folder.read("m.model")[..3000]).unwrap();
    fs::write(folder.path("late.csv"), [&folder.read("blobs.csv")[..], b"x,g0,1,2,1e60,4,5,6\n"].concat())
        .unwrap();
    fs::hard_link(folder.path("blobs.csv"), folder.path("link.csv")).unwrap();
    folder.ok("fit blobs.csv --id name --method pca -o pca.model");
    let before = folder.read("blobs.csv");
    for (words, status, message) in [
        ("fit absent.csv -o x.model", 1, "absent.csv"),
        ("fit blobs.csv -o absent/x.model", 1, "absent/x.model"),
        ("fit blobs.csv -o ./blobs.csv", 1, "would overwrite the input"),
        ("fit blobs.csv -o x.model --dims 0", 2, "--dims is 0"),
        ("fit blobs.csv -o x.model --no-such-option", 2, "--no-such-option"),
        ("fit blobs.csv --id name -o x.model --neighbors 60", 1, "blobs.csv: --neighbors 60"),
        ("fit blobs.csv --id name -o x.model --learning-rate 1e6", 1, "lower --learning-rate"),
        ("fit blobs.csv --id name -o x.model --memory 1K", 1, "needs about"),
        ("embed m.model blobs.csv -o link.csv", 1, "would overwrite the input"),
        ("embed m.model blobs.csv -o m.model", 1, "would overwrite the input"),
        ("embed m.model blobs.csv --with code,code -o x.csv", 1, "z0"),
        ("embed m.model late.csv -o x.csv", 1, "1e60"),
        ("embed m.model blobs.csv -o - --json", 2, "both need standard output"),
        ("embed cut.model blobs.csv -o x.csv", 1, "cut.model: the model is cut off"),
        ("embed blobs.csv m.model -o x.csv", 1, "not a Tangentia model"),
        ("embed pca.model blobs.csv --with map -o x.csv", 1, "--map"),
    ] {
        folder.fails(words, status, message);
    }
    assert_eq!(folder.read("blobs.csv"), before);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::with_model(20_000);
    let mut child = folder.command("reconstruct m.model blobs.csv -o - --quiet").spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}

#[test]
fn two_fits_at_once_in_one_folder_both_come_out_whole() {
    let folder = Folder::with_model(600);
    let fit = |name| {
        folder
            .command(&format!("fit blobs.csv --id name --labels group -o {name} --epochs 20"))
            .spawn()
            .unwrap()
    };
    assert!(
        ["a.model", "a.model", "b.model"].map(fit).iter_mut().all(|child| child.wait().unwrap().success())
    );
    assert!(
        folder.read("a.model") == folder.read("m.model") && folder.read("b.model") == folder.read("m.model")
    );
}

#[cfg(unix)]
#[test]
fn an_interrupt_or_a_kill_leaves_the_earlier_file() {
    let folder = Folder::with_model(20_000);
    folder.ok("embed m.model blobs.csv -o out.csv");
    let before = (folder.read("m.model"), folder.read("out.csv"));
    for (signal, status) in [("-INT", Some(130)), ("-KILL", None)] {
        // The fit is busy for hours; the embed waits on a pipe that stays open.
        for (words, waits) in
            [("fit - --id name -o m.model --epochs 1000000", false), ("embed m.model - -o out.csv", true)]
        {
            let mut child = folder.command(words).stdin(Stdio::piped()).spawn().unwrap();
            // More than a pipe holds, so the command is running once this returns.
            child.stdin.as_mut().unwrap().write_all(&folder.read("blobs.csv")).unwrap();
            let _open = child.stdin.take().filter(|_| waits);
            std::thread::sleep(Duration::from_millis(300));
            assert!(
                Command::new("sh")
                    .args(["-c", &format!("kill {signal} {}", child.id())])
                    .status()
                    .unwrap()
                    .success()
            );
            let sent = Instant::now();
            while child.try_wait().unwrap().is_none() && sent.elapsed() < Duration::from_secs(30) {
                std::thread::sleep(Duration::from_millis(10));
            }
            child.kill().unwrap();
            assert_eq!(child.wait().unwrap().code(), status, "{words}");
            assert!((folder.read("m.model"), folder.read("out.csv")) == before);
        }
    }
    #[cfg(target_os = "linux")]
    assert_eq!(folder.files(), ["blobs.csv", "m.model", "out.csv"]);
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_midway_leaves_the_earlier_file() {
    let folder = Folder::with_model(600);
    let before = folder.read("m.model");
    // A limit on file size fails a write as a full disk does.
    let script = "trap '' XFSZ; ulimit -f 8; exec \"$0\" fit blobs.csv --id name -o m.model --epochs 1";
    let output = Command::new("sh")
        .args(["-c", script, env!("CARGO_BIN_EXE_tangentia")])
        .current_dir(folder.0.path())
        .output()
        .unwrap();
    assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("m.model"));
    assert!(folder.read("m.model") == before && folder.files() == ["blobs.csv", "m.model"]);
}

#[test]
fn every_method_fits_saves_loads_and_embeds() {
    let folder = Folder::new(90);
    for method in ["gae", "cae", "caeh", "ae", "sae", "dae", "rbm", "pca", "lpp", "gnmf"] {
        folder.ok(&format!(
            "fit blobs.csv --id name --labels group --method {method} --map --effort fast -o m.model"
        ));
        assert!(
            folder
                .ok("embed m.model blobs.csv --with code,map -o -")
                .starts_with("name,z0,z1,z2,x,y\n00000,")
        );
        assert_eq!(folder.json("evaluate m.model blobs.csv")["code"]["knn_accuracy"], 1.0, "{method}");
    }
    folder.ok("fit blobs.csv --id name --method gnmf --training-codes v.csv -o m.model");
    assert!(folder.read("v.csv").starts_with(b"name,z0,z1,z2\n00000,"));
    folder.fails("fit blobs.csv --method ae --neighbors 3 -o x.model", 2, "--neighbors would be ignored");
}

#[test]
fn a_classifier_writes_labels_as_they_were_spelled() {
    let folder = Folder::new(90);
    folder.ok("fit blobs.csv --id name --labels group --classify -o m.model");
    assert!(
        folder
            .ok("embed m.model blobs.csv --with label -o -")
            .starts_with("name,predicted_label\n00000,g0\n00001,g1\n")
    );
    assert!(
        folder
            .ok("embed m.model blobs.csv --with label,confidence -o -")
            .starts_with("name,predicted_label,confidence\n00000,g0,0.9")
    );
    folder.fails("embed m.model blobs.csv --with label -o x.npy", 2, "holds no text");
    folder.fails("fit blobs.csv --id name --classify -o x.model", 1, "needs labels");
}

#[test]
fn a_written_graph_serves_as_a_users_own() {
    let folder = Folder::new(90);
    folder.ok("graph blobs.csv --id name --neighbors 4 -o g.mtx");
    folder.ok("fit blobs.csv --id name --method lpp --graph g.mtx -o a.model");
    folder.ok("fit blobs.csv --id name --method lpp --neighbors 4 -o b.model");
    assert_eq!(folder.ok("embed a.model blobs.csv -o -"), folder.ok("embed b.model blobs.csv -o -"));
}

#[test]
fn tune_writes_its_trials_and_the_best_model() {
    let folder = Folder::new(90);
    let summary = folder
        .json("tune blobs.csv --id name --method pca --search dims=1,4,9 --score reconstruction -o m.model");
    assert_eq!((&summary["best"], &folder.json("inspect m.model")["dims"]), (&1.into(), &4.into()));
    let table = String::from_utf8(folder.read("m.trials.csv")).unwrap();
    assert!(
        table.starts_with("dims,score,failure,seconds\n1,0.") && table.contains("no 9 principal components"),
        "{table}"
    );
}

#[cfg(unix)]
#[test]
fn a_killed_fit_resumes_from_its_checkpoint_to_the_same_bytes() {
    let (folder, fit) = (Folder::new(600), "fit blobs.csv --id name --method cae --hidden 40 --epochs 400");
    let mut child =
        folder.command(&format!("{fit} -o a.model --checkpoint state --checkpoint-every 0")).spawn().unwrap();
    while !folder.path("state").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(folder.json(&format!("{fit} -o a.model --checkpoint state"))["resumed_steps"].as_u64() > Some(0));
    folder.ok(&format!("{fit} -o b.model"));
    assert!(folder.read("a.model") == folder.read("b.model") && !folder.path("state").exists());
}

#[test]
fn a_fit_gives_clusters_novelty_and_a_report_and_can_be_updated() {
    let folder = Folder::new(300);
    let fit =
        folder.json("fit blobs.csv --id name --labels group --clusters AUTO --report r.html -o m.model");
    assert_eq!((&fit["clusters"], &fit["cluster_sizes"]), (&3.into(), &vec![100; 3].into()));
    assert!(folder.read("r.html").starts_with(b"<!"));
    assert!(folder.ok("inspect m.model --print-config").contains("clusters = \"auto\""));

    let new: String = (0..60)
        .map(|row| format!("n{row},9,9,9,9,{},{}\n", 9.0 + 0.01 * f64::from(row), 9 + row % 2))
        .collect();
    fs::write(folder.path("new.csv"), format!("name,f,e,d,c,b,a\n{new}")).unwrap();
    let flagged = |model: &str| {
        let text = folder.ok(&format!("embed {model} new.csv --with cluster,novelty,is_novel -o -"));
        assert!(text.starts_with("name,cluster,novelty,is_novel\nn0,"));
        text.lines().filter(|line| line.ends_with(",1")).count()
    };
    assert!(folder.json("update m.model new.csv -o n.model")["drift"]["median"].as_f64().unwrap() < 0.02);
    assert!(flagged("m.model") == 60 && flagged("n.model") < 6);

    folder.fails("update m.model new.csv -o m.model", 1, "would overwrite");
    folder.fails("fit blobs.csv --clusters some -o x.model", 2, "neither a number of clusters nor auto");
    folder.fails("fit blobs.csv --clusters 301 -o x.model", 1, "at least as many rows");
    folder.fails("fit blobs.csv --report r.png -o x.model", 2, ".html");
}

#[test]
fn completions_name_the_commands_and_their_options() {
    let output = Folder::new(0).command("completions bash").output().unwrap();
    let script = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && script.contains("reconstruct") && script.contains("--graph-weight"));
}
