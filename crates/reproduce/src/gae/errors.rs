//! Table IV.

use tangentia::Method::{self, Ae, Cae, Gae, Lpp, Sae};
use tangentia::{Config, Result};

use crate::classifying::Task;
use crate::lab::{Lab, by, title};
use crate::sets::Source;
use crate::table::Table;

pub const COMPARED: [Method; 5] = [Lpp, Ae, Sae, Cae, Gae];

pub fn table(lab: &Lab) -> Result<()> {
    let (digits, photographs) = (lab.sets.of(Source::Mnist), lab.sets.of(Source::Cifar));
    let (mut table, fewer) =
        (Table::new(["Method", "MNIST error, %", "CIFAR-10 error, %"]), digits.for_search());
    for method in COMPARED {
        let study = if method == Lpp { "table-4-mnist-lpp" } else { "table-4-mnist" };
        let on_digits = Task::validation(&fewer).choose(lab, study, &by(method))?;
        let cells = [
            Task::test(digits).cell(lab, &on_digits)?,
            Task::test(photographs).cell(lab, &of_patches(lab, method)?)?,
        ];
        table.push_named(title(method), cells);
    }
    lab.table("", &table)
}

/// The chosen settings for CIFAR-10.
pub fn of_patches(lab: &Lab, method: Method) -> Result<Config> {
    Task::validation(&lab.sets.of(Source::Cifar).for_search()).choose(lab, "table-4-cifar", &by(method))
}
