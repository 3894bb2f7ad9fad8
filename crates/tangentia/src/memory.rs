//! Refuses a job that cannot fit, before it starts.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::{Error, Result};

/// A job this small is not worth asking the system about.
const ALWAYS_FITS: f64 = 256e6;

/// Whether `needed` bytes are within the budget, or without one the memory of the machine and its cgroup.
pub(crate) fn has_room(needed: f64, budget: Option<u64>) -> bool {
    needed <= budget.map_or(ALWAYS_FITS, |budget| budget as f64) || budget.is_none() && needed <= installed()
}

/// Fails unless there is room for `needed` bytes.
pub(crate) fn reserve(needed: f64, budget: Option<u64>) -> Result<()> {
    if has_room(needed, budget) {
        return Ok(());
    }
    let (limit, what) = budget
        .map_or_else(|| (installed(), "this machine can spare"), |budget| (budget as f64, "--memory allows"));
    let (needed, limit) = (size(needed), size(limit));
    Err(Error::Data(format!(
        "this job needs about {needed} of memory, and {what} {limit}; use fewer rows or columns, or a smaller model"
    )))
}

/// A fifth is left to the system. There is no limit where it does not say.
fn installed() -> f64 {
    let system = System::new_with_specifics(
        RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()),
    );
    let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    if total == 0 { f64::INFINITY } else { 0.8 * total as f64 }
}

fn size(bytes: f64) -> String {
    let megabytes = bytes / f64::from(1 << 20);
    if megabytes < 1024.0 { format!("{megabytes:.1} MB") } else { format!("{:.1} GB", megabytes / 1024.0) }
}
