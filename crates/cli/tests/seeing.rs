//! `explain`, `sample`, `plot` and `report`, as a user runs them. tests/page drives the report in a browser.

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;

/// A folder with `ring.csv`: a circle in the columns a and b, faint noise in four more, and `ring.model`.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let (folder, mut random) = (Self(tempfile::tempdir().unwrap()), fastrand::Rng::with_seed(1));
        let mut text = "name,half,side,a,b,c,d,e,f\n".to_owned();
        for row in 0..400 {
            let (b, a) = (row as f32 * std::f32::consts::TAU / 400.0).sin_cos();
            let noise: Vec<_> = (0..4).map(|_| (0.02 * random.f32()).to_string()).collect();
            let (half, side) =
                (if row < 200 { "<up>" } else { "=1+1" }, if a < 0.0 { "left" } else { "right" });
            text += &format!("{row:03},{half},{side},{a},{b},{}\n", noise.join(","));
        }
        folder.write("ring.csv", &text);
        folder.ok("fit ring.csv --id name --labels half --scale none --clusters 2 -o ring.model");
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn run(&self, words: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tangentia"));
        command.args(words.split(' ')).current_dir(self.0.path()).output().unwrap()
    }

    fn ok(&self, words: &str) -> String {
        let Output { status, stdout, stderr } = self.run(words);
        assert!(status.success(), "{words}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    /// The cells of a command's table, line by line.
    fn table(&self, words: &str) -> Vec<Vec<String>> {
        self.ok(&format!("{words} -o -"))
            .lines()
            .map(|line| line.split(',').map(str::to_owned).collect())
            .collect()
    }

    fn svg(&self, words: &str) -> String {
        self.ok(&format!("plot {words} -o figure.svg"));
        String::from_utf8(self.read("figure.svg")).unwrap()
    }

    fn refuses(&self, words: &str, status: i32, reason: &str) {
        let output = self.run(words);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(status) && message.contains(reason), "{words}: {message}");
    }
}

#[test]
fn case_23_explain_names_the_columns_of_a_circle() {
    let folder = Folder::new();
    let lines = folder.table("explain ring.model ring.csv --top 1 --leading 2");
    assert_eq!(lines[0], ["name", "tangent_1", "local_dimension", "singular_value_1"]);
    assert_eq!((lines.len(), &lines[51][0][..], &lines[51][2][..]), (401, "050", "1"));
    // At 45 degrees the tangent raises one column and lowers the other.
    let words: Vec<_> = lines[51][1].split("; ").map(|word| &word.trim_start_matches('"')[..3]).collect();
    assert!(words == ["a +", "b -"] || words == ["b +", "a -"], "{words:?}");

    let sides = folder.table("explain ring.model ring.csv --by side --top 1");
    assert_eq!([&sides[0][0], &sides[1][0], &sides[2][0]], ["side", "left", "right"]);
    assert_eq!(folder.table("explain ring.model ring.csv --by cluster").len(), 3);

    for threads in [1, 3] {
        folder.ok(&format!("explain ring.model ring.csv --top 2 -o {threads}.npz --threads {threads}"));
    }
    assert_eq!(folder.read("1.npz"), folder.read("3.npz"));
    let shape = |key: &str| {
        let found: Value =
            serde_json::from_str(&folder.ok(&format!("inspect 1.npz --key {key} --json"))).unwrap();
        ["rows", "features"].map(|name| found["input"][name].as_u64())
    };
    assert_eq!([shape("tangents"), shape("singular_values")], [[Some(400), Some(12)], [Some(400), Some(2)]]);
    let found: Value =
        serde_json::from_str(&folder.ok("explain ring.model ring.csv --measures --json")).unwrap();
    assert!(found["measures"]["locality"]["graph_term"].as_f64().unwrap() > 0.0);
}

#[test]
fn words_come_from_a_vocabulary_that_the_model_never_saw() {
    let folder = Folder::new();
    let line = |row: usize| format!("{} 1:1 {}:{} 4:1\n", row % 2, 2 + row % 2, 1 + row % 5);
    folder.write("text.svm", &(0..40).map(line).collect::<String>());
    folder.write("words.txt", "the\noil \nwheat \nand\n");
    folder.ok("fit text.svm --method cae --dims 3 --epochs 5 -o text.model");
    let lines = folder.table("explain text.model text.svm --column-names words.txt --local-coordinates");
    assert_eq!(lines[0][..2], ["local_coordinates", "tangent_1"]);
    assert!(lines[1][1].contains("oil") || lines[1][1].contains("wheat"), "{lines:?}");
    assert!(folder.svg("reconstructions text.model text.svm --column-names words.txt").contains(">wheat<"));
}

#[test]
fn samples_stay_on_the_circle_and_keep_their_ids() {
    let folder = Folder::new();
    let lines = folder.table("sample ring.model ring.csv --count 2");
    assert_eq!((lines.len(), &lines[0][..3].join(" ")[..], &lines[4][0][..]), (801, "name a b", "001"));
    let number = |cell: &String| cell.parse::<f32>().unwrap();
    let strays: Vec<_> = lines[1..]
        .iter()
        .filter(|line| (number(&line[1]).hypot(number(&line[2])) - 1.0).abs() > 0.1)
        .collect();
    assert!(strays.len() < 8, "{strays:?}");
    let path = folder.table("sample ring.model ring.csv --between 000 100 --count 3");
    assert!(path.len() == 4 && number(&path[1][0]) > 0.9 && number(&path[3][1]) > 0.9, "{path:?}");
}

#[test]
fn every_kind_of_plot_shows_its_subject() {
    let folder = Folder::new();
    folder.ok("fit ring.csv --method cae --dims 4 --epochs 2 --image-shape 2x3 --id name -o cae.model");
    let map = folder.svg("map ring.model ring.csv --title A&B");
    assert_eq!(map.matches("<circle").count(), 400 + 2);
    assert!(map.contains(">&#60;up&#62;<") && map.contains(">=1+1<") && map.contains(">A&#38;B<"));
    for (words, expected) in [
        ("map ring.model ring.csv --color-by novelty --reference ring.csv", ">reference<"),
        ("map ring.model ring.csv --color-by cluster", ">cluster<"),
        ("map ring.model ring.csv --color-by side", ">left<"),
        ("map ring.model ring.csv --color-by b", ">b<"),
        ("tsne cae.model ring.csv", ">t-SNE 1<"),
        ("tangents ring.model ring.csv --rows 007", ">007, half &#60;up&#62;<"),
        ("tangents cae.model ring.csv --by side", ">side left<"),
        ("reconstructions ring.model ring.csv", ">R² = 1.00<"),
        ("reconstructions cae.model ring.csv", ">reconstruction<"),
        ("spectrum ring.model cae.model ring.csv", ">cae<"),
        ("contraction ring.model cae.model ring.csv", ">ring<"),
        ("loss ring.model", ">loss<"),
    ] {
        assert!(folder.svg(words).contains(expected), "{words}");
    }
    assert_eq!(folder.svg("filters cae.model").matches("<image").count(), 4 + 1);

    for threads in [1, 3] {
        folder.ok(&format!("plot tsne ring.model ring.csv --dpi 50 -o {threads}.png --threads {threads}"));
        folder.ok(&format!("report cae.model ring.csv -o {threads}.html --threads {threads}"));
    }
    assert!(folder.read("1.png").starts_with(b"\x89PNG") && folder.read("1.png") == folder.read("3.png"));
    assert!(folder.read("1.html") == folder.read("3.html"));
}

#[test]
fn one_row_is_enough() {
    let folder = Folder::new();
    folder.write("one.csv", "a,b,c,d,e,f\n1,0,,0,0,0\n");
    for kind in ["map", "tangents", "reconstructions", "spectrum", "contraction"] {
        assert!(!folder.svg(&format!("{kind} ring.model one.csv")).contains("NaN"), "{kind}");
    }
    assert_eq!(folder.table("explain ring.model one.csv").len(), 2);
    assert!(folder.ok("report ring.model one.csv -o one.html").contains("wrote"));
    folder.refuses("plot tsne ring.model one.csv -o x.png", 1, "at least 4 rows");
}

#[test]
fn what_makes_no_sense_is_refused_and_writes_nothing() {
    let folder = Folder::new();
    folder.ok("fit ring.csv --id name --method pca --dims 3 -o pca.model");
    folder.write("ring.svg", "a\n1\n");
    for (words, status, reason) in [
        ("plot filters ring.model -o x.png", 1, "not images"),
        ("plot map pca.model ring.csv -o x.png", 1, "--map"),
        ("plot loss pca.model -o x.png", 1, "no training steps"),
        ("plot map ring.model -o x.png", 2, "needs rows"),
        ("plot map ring.model ring.csv -o x.pdf", 2, ".png or .svg"),
        ("plot map ring.model pca.model ring.csv -o x.png", 2, "second model"),
        ("plot map ring.model ring.csv --color-by nope -o x.png", 1, "or use label"),
        ("plot map ring.model ring.svg -o ring.svg", 1, "would overwrite"),
        ("plot tangents ring.model ring.csv --rows 999 -o x.png", 1, "1 to 400"),
        ("explain pca.model ring.csv --by cluster -o x.csv", 1, "--clusters"),
        ("explain pca.model ring.csv --by label -o x.csv", 1, "--labels"),
        ("explain pca.model ring.csv --top 4 -o x.npz", 2, "use 1 to 3"),
        ("explain pca.model ring.csv -o x.npy", 2, "use .npz"),
        ("sample ring.model ring.csv --step-size 2 -o x.csv", 2, "at most 1"),
        ("sample ring.model ring.csv -o ring.csv", 1, "would overwrite"),
        ("report ring.model ring.csv -o x.txt", 2, ".html"),
    ] {
        folder.refuses(words, status, reason);
    }
    assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 4);
}
