use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use tangentia::{Context, Result, Rows, Schema};
use tangentia_io::{ReadOptions, Table, read, stream};
use tempfile::TempDir;

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// The matrix in the fixtures.
pub fn matrix() -> Vec<Vec<f32>> {
    let cell = |row: u16, column: u16| {
        if (row + column).is_multiple_of(3) { 0 } else { (7 * row + 3 * column) % 11 }
    };
    (0..12).map(|row| (0..6).map(|column| cell(row, column).into()).collect()).collect()
}

pub fn fixture_labels() -> Vec<&'static str> {
    ["ant", "bée", "cat"].repeat(4)
}

pub fn fixture_ids() -> Vec<String> {
    (0..12).map(|row| format!("00{row}")).collect()
}

/// Builds [`ReadOptions`] from the fields that differ from the default.
macro_rules! options {
    ($($field:ident: $value:expr),*) => {
        tangentia_io::ReadOptions { $($field: $value,)* ..Default::default() }
    };
}
pub(crate) use options;

pub fn some(text: &str) -> Option<String> {
    Some(text.to_owned())
}

pub fn words(text: &str) -> Vec<String> {
    text.split(' ').map(str::to_owned).collect()
}

pub struct Scratch {
    pub folder: TempDir,
    files: AtomicUsize,
}

impl Scratch {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), files: AtomicUsize::new(0) }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn named(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn file(&self, content: impl AsRef<[u8]>) -> PathBuf {
        self.named(&format!("{}.data", self.files.fetch_add(1, Ordering::Relaxed)), content)
    }
}

pub fn train(path: &Path, options: &ReadOptions) -> Result<Table> {
    read(&[path.to_owned()], options, None, &Context::default())
}

pub fn train_on(content: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Table> {
    train(&Scratch::new().file(content), options)
}

/// Reads for a model, and checks that streaming gives the same.
pub fn apply(path: &Path, options: &ReadOptions, schema: &Schema) -> Result<Table> {
    let (paths, context) = ([path.to_owned()], Context::default());
    let table = read(&paths, options, Some(schema), &context)?;
    let (mut rows, mut ids) = (Vec::new(), Vec::new());
    stream(&paths, options, schema, &context, &mut |block| {
        rows.extend(dense(&block.rows));
        ids.extend(block.carried.into_iter().take(1).flat_map(|column| column.values));
        Ok(())
    })?;
    let bits = |rows: Vec<Vec<f32>>| rows.into_iter().flatten().map(f32::to_bits).collect::<Vec<_>>();
    assert!(bits(rows) == bits(cells(&table)), "streamed rows differ");
    assert_eq!(ids, table.carried.first().map_or(&[][..], |column| &column.values));
    Ok(table)
}

pub fn apply_to(content: impl AsRef<[u8]>, options: &ReadOptions, model: &Table) -> Result<Table> {
    apply(&Scratch::new().file(content), options, &model.data.schema)
}

pub fn dense(rows: &Rows) -> Vec<Vec<f32>> {
    let row = |index| {
        let mut cells = vec![0.0; rows.width()];
        rows.row(index).write_to(&mut cells);
        cells
    };
    (0..rows.len()).map(row).collect()
}

pub fn cells(table: &Table) -> Vec<Vec<f32>> {
    dense(&table.data.rows)
}

/// The rows as text, in which NaN equals NaN.
pub fn shown(table: &Table) -> String {
    let row = |row: Vec<f32>| row.iter().map(f32::to_string).collect::<Vec<_>>().join(" ");
    cells(table).into_iter().map(row).collect::<Vec<_>>().join("; ")
}

pub fn names(table: &Table) -> String {
    let schema = &table.data.schema;
    (0..schema.width).map(|feature| schema.feature_name(feature)).collect::<Vec<_>>().join(" ")
}

/// The labels, with an empty one for each that is unknown.
pub fn labels(table: &Table) -> Vec<&str> {
    table.labels.as_ref().unwrap().iter().map(|label| label.as_deref().unwrap_or_default()).collect()
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T>, parts: &[&str]) {
    let Err(error) = result else { panic!("accepted, but should be refused with {parts:?}") };
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "{error}\nlacks one of {parts:?}");
}
