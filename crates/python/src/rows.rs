//! NumPy's arrays as the library's rows, with no copy where they are in C order.

use numpy::ndarray::{Dimension, Ix1, Ix2};
use numpy::{Element, PyArray, PyArrayMethods, PyReadonlyArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use tangentia::{Rows, Values};

use crate::running::guarded;

/// An array that can be read in place. One that is not aligned, as from a network buffer, is copied.
pub(crate) struct Aligned<'py, T: Element, D: Dimension>(pub PyReadonlyArray<'py, T, D>);

impl<'py, T: Element, D: Dimension> FromPyObject<'_, 'py> for Aligned<'py, T, D> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let mut array = object.cast::<PyArray<T, D>>()?.to_owned();
        if !array.is_aligned() || array.is_empty() {
            array = array.call_method0("copy")?.cast_into()?;
        }
        Ok(Self(array.try_readonly()?))
    }
}

#[derive(FromPyObject)]
pub(crate) enum Arrays<'py> {
    Dense(Aligned<'py, f32, Ix2>),
    Bytes(Aligned<'py, u8, Ix2>),
    /// Offsets, columns, values and the width.
    Sparse(Aligned<'py, usize, Ix1>, Aligned<'py, u32, Ix1>, Aligned<'py, f32, Ix1>, usize),
}

impl Arrays<'_> {
    pub fn rows(&self) -> PyResult<Rows<'_>> {
        let (width, values) = match self {
            Self::Dense(Aligned(array)) => return Ok(array.as_array().into()),
            Self::Bytes(Aligned(array)) => (
                array.shape()[1],
                Values::Bytes(
                    array
                        .as_array()
                        .to_slice()
                        .map_or_else(|| array.as_array().iter().copied().collect(), Into::into),
                ),
            ),
            Self::Sparse(Aligned(offsets), Aligned(columns), Aligned(values), width) => (
                *width,
                Values::Sparse {
                    offsets: offsets.as_slice()?.into(),
                    columns: columns.as_slice()?.into(),
                    values: values.as_slice()?.into(),
                },
            ),
        };
        guarded(|| Rows::new(width, values))
    }
}
