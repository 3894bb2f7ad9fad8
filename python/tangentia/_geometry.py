"""The local shape of a model. docs/geometry.md defines each measure."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._options import Running
from ._rows import Data, Floats, Rows


class Charts(NamedTuple):
    """A linear chart at each row, or for each group.

    Attributes
    ----------
    tangents : ndarray of shape (n_samples, top, n_features)
    singular_values : ndarray of shape (n_samples, top)
    dimensions : ndarray of shape (n_samples,)
        How many of the tangents span the chart.
    """

    tangents: Floats
    singular_values: Floats
    dimensions: NDArray[np.intp]


class CurvedChart(NamedTuple):
    """The manifold near one row, in the scaled columns: origin + t @ tangents + t @ (t @ curvature) / 2.

    Attributes
    ----------
    origin : ndarray of shape (n_features,)
    tangents : ndarray of shape (dimension, n_features)
    curvature : ndarray of shape (dimension, dimension, n_features)
    """

    origin: Floats
    tangents: Floats
    curvature: Floats


class Geometry:
    """What an estimator's `geometry` gives. Each `X` holds rows as `transform` takes them."""

    def __init__(
        self,
        model: _core.Model,
        rows: Callable[[Data], Rows],
        running: Running,
        charting: tuple[int | None, str | None, float | None],
    ) -> None:
        self._model, self._rows, self._running, self._charting = model, rows, running, charting
        self._core = _core.Geometry(model, running)

    def charts(self, X: Data, *, scaled: bool = False, groups: Data = None) -> Charts:
        """Give the tangents, their singular values and the local dimension at each row.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        scaled : bool, default=False
            Give the tangents in the scaled columns, where columns can be ranked, not in the input's units.
        groups : array-like of shape (n_samples,), optional
            Give one mean chart for each distinct value, in sorted order.

        Returns
        -------
        Charts
        """
        members = None
        if groups is not None:
            if len(groups) != np.shape(X)[0]:
                raise ValueError(f"there are {len(groups)} groups for {np.shape(X)[0]} rows")
            members = [np.flatnonzero(np.asarray(groups) == group).tolist() for group in np.unique(groups)]
        tangents, values, dimensions = self._core.charts(self._rows(X), self._charting, scaled, members)
        return Charts(tangents, values, np.array(dimensions, dtype=np.intp))

    def local_dimension(self, X: Data) -> NDArray[np.intp]:
        """Give the local dimension at each row, without the cost of the tangents."""
        return np.array(self._core.dimensions(self._rows(X), self._charting), dtype=np.intp)

    def curved_charts(self, X: Data, reach: float) -> list[CurvedChart]:
        """Give a chart of second order at each row. It should hold for `reach`, in scaled units."""
        return [
            CurvedChart(*chart) for chart in self._core.curved_charts(self._rows(X), self._charting, reach)
        ]

    def jacobians(self, X: Data) -> Floats:
        """Give the derivative of `transform`, of shape (n_samples, n_components, n_features)."""
        return self._core.jacobians(self._rows(X))

    def singular_values(self, X: Data, count: int = 16) -> Floats:
        """Give the largest singular values of the encoder's Jacobian by the scaled columns, at each row."""
        return self._core.singular_values(self._rows(X), count)

    def contraction(self, X: Data, radii: Sequence[float]) -> Floats:
        """Give, for each radius, how far the code moves over how far the scaled row does."""
        return np.array(self._core.contraction(self._rows(X), list(radii)), dtype=np.float32)

    def hessian_norms(self, X: Data) -> Floats:
        """Give the exact norm of the Hessian of each layer that is not linear, at each row."""
        return self._core.hessian_norms(self._rows(X))

    def local_coordinates(self, X: Data) -> list[list[int]]:
        """Give the units of each row's sigmoid code that are not saturated."""
        return self._core.local_coordinates(self._rows(X))

    def local_matrix(self, X: Data, row: int, neighbors: int = 10) -> Floats:
        """Give the second moments of the scaled differences from one row of `X` to its nearest others."""
        return self._core.local_matrix(self._rows(X), row, neighbors)

    def measures(self, X: Data, neighbors: int = 10) -> dict[str, Any]:
        """Give means over a sample: spectrum, contraction, saturation, locality and chart errors."""
        measures: dict[str, Any] = json.loads(self._core.measures(self._rows(X), self._charting, neighbors))
        return measures

    def sample(
        self, X: Data, count: int = 1, *, steps: int = 3, step_size: float = 0.5, seed: int = 0
    ) -> Floats:
        """Walk along the manifold from each row, and give `count` new rows, each `steps` steps on.

        Returns
        -------
        ndarray of shape (n_samples, count, n_features)
        """
        return self._core.sample(self._rows(X), (count, steps, step_size, seed))

    def interpolate(self, X: Data, count: int = 10) -> Floats:
        """Give `count` rows from the first of two rows to the second, decoded from evenly spaced codes."""
        return self._core.interpolate(self._rows(X), count)

    def tsne(self, X: Data, perplexity: float = 30.0, seed: int = 0) -> Floats:
        """Give a t-SNE layout of the rows' codes, of shape (n_samples, 2)."""
        return _core.tsne(
            self._model.compute(self._rows(X), "code", self._running), perplexity, seed, self._running
        )
