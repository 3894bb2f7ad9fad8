//! The command on files as users have them: a model must not depend on how its data was saved, and each
//! output row must keep its identity.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// A working folder. `@name` in a command is one of the readers' fixtures.
struct Folder(TempDir);

fn fixture(name: &str) -> String {
    format!("{}/../io/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    /// Standard output if the command succeeds, and standard error if it refuses its input.
    fn run(&self, command: &str, input: &str) -> Result<String, String> {
        let words = command.split(' ').map(|word| word.strip_prefix('@').map_or(word.to_owned(), fixture));
        let mut child = Command::new(env!("CARGO_BIN_EXE_tangentia"));
        child
            .args(words)
            .current_dir(&self.0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = child.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let done = child.wait_with_output().unwrap();
        let [output, errors] = [done.stdout, done.stderr].map(|text| String::from_utf8(text).unwrap());
        match done.status.code() {
            Some(0) => Ok(output),
            Some(1) => Err(errors),
            other => panic!("{command} ended with {other:?}: {errors}"),
        }
    }

    fn ok(&self, command: &str) -> String {
        self.run(command, "").unwrap()
    }

    /// Fits `m.model`, and returns the summary.
    fn fit(&self, data: &str) -> String {
        self.ok(&format!("fit {data} -o m.model --method pca --dims 2"))
    }

    fn embed(&self, text: &str) -> Result<String, String> {
        self.run("embed m.model - -o -", text)
    }
}

/// Thirty rows of the columns that `letters` names: the id `n`, the numbers `a`, `b` and `z` (always zero),
/// the category `c` and the label `y`.
fn table(letters: &str, has_header: bool) -> String {
    let cell = |letter, row: usize| match letter {
        'n' => format!("0{}", 2208 + row),
        'a' => format!("{}.5", row * 7 % 13),
        'b' => format!("-{}.25", row * 5 % 11),
        'c' => ["red", "blue"][row % 2].to_owned(),
        'y' => (row % 3).to_string(),
        _ => "0".to_owned(),
    };
    let line = |cells: Vec<String>| cells.join(",") + "\n";
    let header = has_header.then(|| line(letters.chars().map(String::from).collect()));
    header
        .into_iter()
        .chain((0..30).map(|row| line(letters.chars().map(|letter| cell(letter, row)).collect())))
        .collect()
}

fn trained(has_header: bool) -> Folder {
    let folder = Folder::new();
    folder.write("train.csv", table("nabczy", has_header));
    folder.fit("train.csv --id 1 --categorical 4 --labels 6");
    folder
}

fn first_cells(output: &str) -> Vec<&str> {
    output.lines().map(|line| line.split(',').next().unwrap()).collect()
}

#[test]
fn another_dialect_gives_the_same_model() {
    let (folder, clean) = (Folder::new(), table("abcy", true));
    let model = |content: &[u8]| {
        folder.write("data.csv", content);
        folder.ok("fit data.csv -o m.model --labels y --categorical c --epochs 2");
        folder.read("m.model")
    };
    let excel = format!("\u{feff}Survey;;;\n;;;\n{}", clean.replace(',', ";").replace('.', ","))
        .replace('\n', "\r\n");
    let utf16: Vec<_> = excel.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let indexed = table("nabcy", true).replacen('n', "", 1);
    let expected = model(clean.as_bytes());
    for other in [excel.as_bytes(), &utf16, indexed.as_bytes(), clean.replace(',', "  ").as_bytes()] {
        assert!(model(other) == expected, "{}", String::from_utf8_lossy(other));
    }
}

#[test]
fn shuffled_columns_are_matched_by_name_and_missing_ones_listed() {
    let folder = trained(true);
    assert_eq!(folder.embed(&table("yzcbna", true)).unwrap(), folder.embed(&table("nabczy", true)).unwrap());
    let error = folder.embed(&table("nac", true)).unwrap_err();
    assert!(error.contains("b, z") && error.contains("--missing-columns fill"), "{error}");
}

#[test]
fn a_test_file_gives_the_same_bits_with_or_without_its_labels_and_header() {
    for folder in [trained(true), trained(false)] {
        let expected = folder.ok("embed m.model train.csv -o -");
        let other_labels = table("nabczy", true).replace(",1\n", ",2\n");
        for file in [table("nabczy", false), table("nabcz", true), table("nabcz", false), other_labels] {
            let output = folder.embed(&file).unwrap();
            assert_eq!(folder.run("embed m.model - --labels 6 -o -", &file).unwrap(), output);
            assert!(output.lines().skip(1).eq(expected.lines().skip(1)), "{file}");
        }
    }
}

#[test]
fn one_new_row_is_prepared_as_in_training() {
    let folder = trained(true);
    let rows = ["x,,-1,red,0", "x,1,-1,green,0", "x,1,-1,red,9"];
    let together = folder.embed(&format!("n,a,b,c,z\n{}", rows.join("\n"))).unwrap();
    for (row, expected) in rows.iter().zip(together.lines().skip(1)) {
        assert!(
            expected.split(',').skip(1).all(|code| code.parse::<f32>().unwrap().is_finite()),
            "{expected}"
        );
        assert_eq!(folder.embed(row).unwrap().lines().nth(1), Some(expected));
    }
}

#[test]
fn a_table_with_text_and_no_header_keeps_its_first_row_and_its_zeros() {
    let output = trained(false).ok("embed m.model train.csv -o -");
    assert_eq!((first_cells(&output)[1], output.lines().count()), ("02208", 31));
}

#[test]
fn odd_ids_stay_that_text_through_every_format() {
    let folder = trained(true);
    let ids = ["<script>", "=1+1", "007", "\"a,b\"", "\"two\nlines\"", "9007199254740993"];
    folder.write("new.csv", "n,a,b,c,z\n".to_owned() + &ids.map(|id| format!("{id},1,2,red,0\n")).concat());
    let expected = folder.ok("reconstruct m.model new.csv -o -");
    assert!(ids.iter().all(|id| expected.contains(&format!("\n{id},"))), "{expected}");
    for extension in ["csv", "tsv", "parquet", "xlsx"] {
        folder.ok(&format!("embed m.model new.csv -o codes.{extension}"));
        assert_eq!(folder.ok(&format!("decode m.model codes.{extension} -o -")), expected, "{extension}");
    }
}

#[test]
fn unreadable_images_are_listed_and_each_row_carries_its_path() {
    let folder = Folder::new();
    let paths = ["cat's/deep.tif", "cat's/grey.png", "cat's/large.bmp", "dog/clear.png", "dog/turned.JPG"];
    for path in paths {
        folder.write(&format!("in/{path}"), fs::read(fixture(&format!("images/{path}"))).unwrap());
    }
    folder.write("in/dog/cut.png", &folder.read("in/dog/clear.png")[..40]);
    folder.write("in/.DS_Store", "x");
    let error = folder.run("fit in -o m.model", "").unwrap_err();
    assert!(error.contains("dog/cut.png") && error.contains("--skip-unreadable"), "{error}");
    assert!(!Path::exists(&folder.0.path().join("m.model")));

    folder.fit("in --skip-unreadable");
    assert_eq!(first_cells(&folder.ok("embed m.model in --skip-unreadable -o -"))[1..], paths);
    folder.ok("reconstruct m.model in --skip-unreadable -o out/");
    assert!(folder.read("out/dog/turned.png").starts_with(b"\x89PNG"));
}

#[test]
fn svmlight_classes_have_one_spelling_and_rows_may_be_empty() {
    let folder = Folder::new();
    folder.write("rows.svm", "+1 3:1 1:2\n1\n1.0 2:5\n-1 1:1 2:1\n");
    assert!(folder.ok("inspect rows.svm").contains("rows by label: 1 (3), -1 (1)"));
    folder.fit("rows.svm");
    assert_eq!(
        folder.embed("1 1:2 3:1\n1\n1 2:5\n1 2:1 1:1\n").unwrap(),
        folder.ok("embed m.model rows.svm -o -")
    );
}

#[test]
fn parquet_parts_and_repeated_genes_give_the_codes_of_the_plain_matrix() {
    let folder = Folder::new();
    let codes = |data: &str| {
        folder.ok(&format!("embed m.model {data} -o codes.npy"));
        folder.read("codes.npy")
    };
    assert!(folder.fit("@parts").contains("part-10.parquet"));
    assert!(codes("@parts") == codes("@f4.npy"));
    assert!(folder.fit("@10x").contains("g0.1"));
    assert!(codes("@10x") == codes("@csr.npz"));
}

#[test]
fn inspect_shows_each_role_and_the_first_rows() {
    let shown =
        Folder::new().run("inspect - --id n --labels y", "n,a,c,y\n007,1.5,red,p\nx,,blue,q\n").unwrap();
    let lines: Vec<_> =
        shown.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for start in
        ["features: a", "text, left out: c", "1 missing cell", "n (label) a", "007 p 1.5", "x q missing"]
    {
        assert!(lines.iter().any(|line| line.starts_with(start)), "{start}\n{shown}");
    }
}
