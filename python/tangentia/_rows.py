"""Turns what users hold into the arrays that the core reads."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array

Floats: TypeAlias = NDArray[np.float32]
Rows: TypeAlias = Floats | NDArray[np.uint8] | tuple[NDArray[np.uintp], NDArray[np.uint32], Floats, int]
# A NumPy array, a SciPy sparse matrix, a pandas or polars frame, or nested lists.
Data: TypeAlias = Any

# For scikit-learn's `check_array`. NaN is a missing cell, and the core names an infinite one.
CHECKS = {"accept_sparse": "csr", "dtype": [np.float32, np.uint8], "ensure_all_finite": False}


def are_images(data: Data) -> bool:
    return isinstance(data, np.ndarray) and data.ndim in (3, 4)


def flat(data: Data) -> Data:
    """A row for each image, where the data is a stack of them."""
    return data.reshape(len(data), np.prod(data.shape[1:])) if are_images(data) else data


def to_core(checked: Data) -> Rows:
    """The array itself, or the parts of a sparse one with its columns in order."""
    if not issparse(checked):
        rows: Rows = checked
        return rows
    if not checked.has_canonical_format:
        checked = checked.astype(np.float32)
        checked.sum_duplicates()
    return (
        np.ascontiguousarray(checked.indptr, np.uintp),
        np.ascontiguousarray(checked.indices, np.int32).view(np.uint32),
        np.ascontiguousarray(checked.data, np.float32),
        checked.shape[1],
    )


def checked_rows(data: Data) -> Rows:
    """For data whose column names play no part. It may have no rows."""
    return to_core(check_array(data, ensure_min_samples=0, **CHECKS))
