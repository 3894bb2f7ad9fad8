//! Any bytes give rows or an error. The last byte picks the options, and the content the format.
#![no_main]

use std::sync::LazyLock;

use tangentia::Context;
use tangentia_io::ReadOptions;

static CONTEXT: LazyLock<Context> = LazyLock::new(|| Context::default().with_threads(1).with_memory(1 << 29));
static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, content)) = bytes.split_last() else { return };
    // These are decoded by other crates, whose panics are caught and tested in `mutation.rs`.
    let is_delegated = |start: &&[u8]| content.windows(start.len()).any(|window| window == *start);
    if [&b"PAR1"[..], b"\x89HDF", b"xl/", b"\x89PNG", b"\xff\xd8\xff"].iter().any(is_delegated) {
        return;
    }
    let is_set = |bit: u8| choice >> bit & 1 == 1;
    let path = FOLDER.path().join(["data", "data.csv", "data.svm", "data.bin"][usize::from(choice >> 6)]);
    std::fs::write(&path, content).unwrap();
    let options = ReadOptions {
        labels: is_set(0).then(|| "y".into()),
        transpose: is_set(1),
        categorical: if is_set(2) { vec!["all".into()] } else { Vec::new() },
        id: is_set(3).then(|| "1".into()),
        header: is_set(4).then_some(is_set(5)),
        ..ReadOptions::default()
    };
    let paths = [path];
    let outcome = CONTEXT.run(|| {
        let table = tangentia_io::read(&paths, &options, None, &CONTEXT)?;
        tangentia_io::read(&paths, &options, Some(&table.data.schema), &CONTEXT)
    });
    if let Err(error) = outcome {
        assert!(!error.to_string().contains("decoder gave up"), "{error}");
    }
});
