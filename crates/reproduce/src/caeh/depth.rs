//! The depth table. `bench/svm.py` fills its first column, from the sets that are written here.

use std::collections::BTreeMap;

use tangentia::Method::{self, Ae, Cae, Caeh, Dae, Rbm};
use tangentia::{Config, Error, Result};
use tangentia_io::NpzWriter;

use crate::classifying::Task;
use crate::lab::{Lab, by};
use crate::sets::{Parts, Source, rebuilt};
use crate::table::Table;

/// A column's name, its method and its layers. The slides' SAE is a stacked plain auto-encoder.
const COLUMNS: [(&str, Method, usize); 6] = [
    ("SAE-3", Ae, 3),
    ("RBM-3", Rbm, 3),
    ("DAE-b-3", Dae, 3),
    ("CAE-2", Cae, 2),
    ("CAE+H-1", Caeh, 1),
    ("CAE+H-2", Caeh, 2),
];

pub fn table(lab: &Lab) -> Result<()> {
    let digits = lab.sets.of(Source::Mnist);
    let (rotated, on_photographs) =
        (rebuilt::rotated(digits)?, rebuilt::on_photographs(digits, &lab.sets.of(Source::Cifar).known)?);
    let drawn = rebuilt::rectangles(lab.sets.of(Source::Rectangles))?;
    let sets = [
        ("rot", "rebuilt", &rotated, [11.11, 10.30, 10.30, 9.53, 9.66, 10.9, 9.2]),
        ("bg-img", "rebuilt", &on_photographs, [22.61, 23.00, 16.31, 16.68, 15.50, 15.9, 14.8]),
        ("rect", "ours", lab.sets.of(Source::Rectangles), [2.15, 2.41, 2.60, 1.99, 1.21, 0.70, 0.45]),
    ];
    sets.iter().try_for_each(|(name, _, parts, _)| write(lab, name, parts))?;
    let mut table = Table::new(["Data", "SVM, RBF"].into_iter().chain(COLUMNS.map(|(name, ..)| name)));
    for (name, ours, parts, published) in sets {
        let mut cells = vec![svm_errors(lab)?.remove(name).unwrap_or("run bench/svm.py".into())];
        for (column, method, layers) in COLUMNS {
            let deep = |config: &Config| Config {
                hidden: config.dims.filter(|_| layers > 1).map(|units| vec![units; layers - 1]),
                ..config.clone()
            };
            // The 200 validation rows of rect cannot tell errors near 1% apart. The larger sets search on one layer.
            let loss = |config: &Config| match name {
                "rect" => Task::test(parts).scored_on(&drawn).error(lab, &deep(config)),
                _ => Task::validation(parts).error(lab, config),
            };
            let config = lab.choose((&format!("depth-{name}"), column), &by(method), loss)?;
            cells.push(Task::test(parts).cell(lab, &deep(&config))?);
        }
        table.push_named(format!("{name}, {ours}"), cells);
        table.push_named(format!("{name}, published"), published.map(|error| format!("{error:.2}")));
    }
    lab.table("", &table)
}

fn write(lab: &Lab, name: &str, parts: &Parts) -> Result<()> {
    let mut file = NpzWriter::create(&lab.out.join(format!("{name}.npz")))?;
    for (part, set, rows) in [
        ("train", &parts.known, parts.training_rows()),
        ("validation", &parts.validation, parts.validation.len()),
        ("test", &parts.test, parts.test.len()),
    ] {
        file.start(&format!("x_{part}"), &[rows, set.data.rows.width()])?;
        (0..rows).try_for_each(|row| file.write(&set.cells(row)))?;
        file.counts(&format!("y_{part}"), &set.labels[..rows])?;
    }
    file.finish()
}

/// By set; empty before the script has run.
fn svm_errors(lab: &Lab) -> Result<BTreeMap<String, String>> {
    let path = lab.out.join("svm.json");
    let parse =
        |bytes: Vec<u8>| serde_json::from_slice(&bytes).map_err(|error| Error::io(&path)(error.into()));
    std::fs::read(&path).map_or(Ok(BTreeMap::new()), parse)
}
