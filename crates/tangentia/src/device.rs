//! Where to compute.

use serde::Deserialize;
use tangentia_compute::{Cuda, Precision};

use crate::{Error, Result};

/// The processor for training, the neighbour graph and encoding. A model from one runs on the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Device {
    /// The GPU only where it was measured to be faster. So far it has not been measured, so this is the CPU
    #[default]
    Auto,
    /// The CPU
    Cpu,
    /// The first NVIDIA GPU, in f32
    Cuda,
    /// The same, with the large products of training in TF32
    CudaTf32,
}

/// An open GPU.
#[derive(Clone, Copy)]
pub(crate) struct Gpu {
    /// A row's bits do not depend on its batch.
    pub exact: Cuda,
    precision: Precision,
}

impl Gpu {
    pub fn open(device: Device) -> Result<Option<Self>> {
        let precision = match device {
            Device::Auto | Device::Cpu => return Ok(None),
            Device::Cuda => Precision::F32,
            Device::CudaTf32 => Precision::Tf32,
        };
        Ok(Some(Self { exact: Cuda::open().map_err(failure)?, precision }))
    }

    pub fn for_training(self) -> Cuda {
        self.exact.with_blas(self.precision)
    }

    /// Near neighbours differ by less than TF32 can tell.
    pub fn for_search(self) -> Cuda {
        self.exact.with_blas(Precision::F32)
    }

    pub fn describe(self) -> String {
        format!(
            "cuda: {}, in {}",
            self.exact.name(),
            if self.precision == Precision::F32 { "f32" } else { "TF32" }
        )
    }

    pub fn check(self) -> Result<()> {
        self.exact.fault().map_or(Ok(()), |fault| Err(failure(fault)))
    }
}

fn failure(fault: String) -> Error {
    Error::Device(format!("--device cuda: {fault}, or use --device cpu"))
}

/// Evaluates `$work` with `$backend` as the context's GPU, or else as `$cpu`.
macro_rules! on_device {
    ($context:expr, $cpu:expr, |$backend:ident| $work:expr) => {
        match ($context.gpu().map($crate::device::Gpu::for_training), $cpu) {
            (Some($backend), _) => $work,
            (None, $backend) => $work,
        }
    };
}
pub(crate) use on_device;
