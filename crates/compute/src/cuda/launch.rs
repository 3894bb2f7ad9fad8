//! One piece of work for the device, as plain values that can be compared with an earlier step's.

use super::Precision;

/// An address on the device. 0 stands for memory that could not be had.
pub(super) type Address = u64;

/// The address of cell (0, 0), and the steps to the next row and the next column.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub(super) struct Grid {
    pub origin: Address,
    pub down: u32,
    pub across: u32,
}

/// What a kernel is given. common.cu has its twin.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub(super) struct Args {
    pub grids: [Grid; 12],
    /// Rows, columns, and two numbers of the kernel's own.
    pub sizes: [u32; 4],
}

/// A grid, and the allocation that it lies in. Values that are staged for one launch have none.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub grid: Grid,
    pub owner: Option<Address>,
    pub is_written: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Work {
    /// By its place among the kernels.
    Kernel { index: usize, blocks: u32, threads: u32 },
    /// cuBLAS adds the product of the second and third grids to the first, if that `keeps` its values.
    Blas { precision: Precision, keeps: bool },
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Launch {
    pub work: Work,
    pub args: Args,
    /// The allocations that it uses, and whether it writes to each.
    pub uses: Vec<(Address, bool)>,
}

impl Launch {
    pub fn new(work: Work, operands: &[Operand], sizes: [usize; 4]) -> Self {
        let mut args = Args { sizes: sizes.map(narrow), ..Args::default() };
        operands.iter().enumerate().for_each(|(index, operand)| args.grids[index] = operand.grid);
        Self {
            work,
            args,
            uses: operands.iter().filter_map(|operand| Some((operand.owner?, operand.is_written))).collect(),
        }
    }
}

pub(super) fn narrow(size: usize) -> u32 {
    size.try_into().expect("no side of a matrix reaches 2^32")
}

/// For each launch, the earlier ones that it must wait for. All else may run at once.
pub(super) fn dependencies(launches: &[Launch]) -> Vec<Vec<usize>> {
    // cuBLAS has one workspace, which no allocation's address can be mistaken for.
    const WORKSPACE: Address = 1;
    let mut history = std::collections::HashMap::<Address, (Option<usize>, Vec<usize>)>::new();
    let waits = |(index, launch): (usize, &Launch)| {
        let (mut earlier, workspace) =
            (Vec::new(), matches!(launch.work, Work::Blas { .. }).then_some((WORKSPACE, true)));
        for (owner, is_written) in launch.uses.iter().copied().chain(workspace) {
            let (writer, readers) = history.entry(owner).or_default();
            earlier.extend(*writer);
            if is_written {
                earlier.append(readers);
                *writer = Some(index);
            } else {
                readers.push(index);
            }
        }
        earlier.retain(|&other| other != index);
        earlier.sort_unstable();
        earlier.dedup();
        earlier
    };
    launches.iter().enumerate().map(waits).collect()
}
