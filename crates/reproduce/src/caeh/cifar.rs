//! CIFAR-10, from filters on patches.

use tangentia::{Method, Result};

use crate::classifying::Task;
use crate::lab::{Lab, by};
use crate::sets::Source;
use crate::table::{Table, cell};

pub fn table(lab: &Lab) -> Result<()> {
    let photographs = lab.sets.of(Source::Cifar);
    let config = Task::validation(&photographs.for_search()).choose(lab, "cifar", &by(Method::Caeh))?;
    let error = Task::test_with_all_labels(photographs).error(lab, &config)?;
    let mut table = Table::new(["Filters", "Accuracy, %", "Published"]);
    table.push_named(
        config.dims.unwrap_or_default(),
        [cell(error, |error| format!("{:.2}", 100.0 * (1.0 - error))), "78.5".into()],
    );
    lab.table("", &table)
}
