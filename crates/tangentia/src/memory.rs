//! Refuses a job that cannot fit, before it starts.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::{Error, Result};

/// A job this small is not worth asking the system about.
const ALWAYS_FITS: f64 = 256e6;

/// Fails if `needed` bytes exceed the budget, or without one the memory of the machine and its cgroup.
pub(crate) fn reserve(needed: f64, budget: Option<u64>) -> Result<()> {
    let (limit, what) = match budget {
        Some(budget) => (budget, "--memory allows"),
        None if needed < ALWAYS_FITS => return Ok(()),
        None => (installed(), "this machine has"),
    };
    if limit == 0 || needed <= limit as f64 {
        return Ok(());
    }
    let (needed, limit) = (size(needed), size(limit as f64));
    Err(Error::Data(format!(
        "this job needs about {needed} of memory beside the data, and {what} {limit}; use fewer rows or columns, or a smaller model"
    )))
}

/// 0 where the system does not say.
fn installed() -> u64 {
    let system = System::new_with_specifics(
        RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()),
    );
    system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
}

fn size(bytes: f64) -> String {
    let megabytes = bytes / f64::from(1 << 20);
    if megabytes < 1024.0 { format!("{megabytes:.1} MB") } else { format!("{:.1} GB", megabytes / 1024.0) }
}
