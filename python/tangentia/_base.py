"""What the four estimators do alike: fit a model, apply it, and store it."""

import json
import sys
import warnings
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _core
from ._geometry import Geometry
from ._options import Options, Running, to_json
from ._rows import CHECKS, Data, Floats, Rows, are_images, checked_rows, flat, to_core


class Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Options):
    model_: _core.Model

    def transform(self, X: Data) -> Floats:
        """Give each row's code.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows. NaN marks a missing cell.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            A row's code has the same bits alone and in any batch.
        """
        return self._compute(X, "code")

    def transform_map(self, X: Data) -> Floats:
        """Give each row's place on the 2-D map. A method other than "auto" needs `map=True`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, 2)
        """
        return self._compute(X, "map")

    def inverse_transform(self, X: Data) -> Floats:
        """Decode codes to rows, in the input's units.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        return self._decode(X, from_map=False)

    def inverse_transform_map(self, X: Data) -> Floats:
        """Decode places on the map to rows, in the input's units.

        Parameters
        ----------
        X : array-like of shape (n_samples, 2)

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        return self._decode(X, from_map=True)

    def tangents(self, X: Data, top: int | None = None) -> Floats:
        """Give the directions in which the manifold runs at each row. `geometry` has more.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        top : int, optional
            How many: 10, or as many as the model has.

        Returns
        -------
        ndarray of shape (n_samples, top, n_features)
            Unit vectors in the input's units, the leading one first.
        """
        return self.geometry(top=top).charts(X).tangents

    def geometry(
        self, top: int | None = None, source: str | None = None, threshold: float | None = None
    ) -> Geometry:
        """Look at the local shape of the model.

        Parameters
        ----------
        top : int, optional
            The tangents at a row: 10, or as many as the model has.
        source : {"encoder", "reconstruction"}, optional
            Where they come from. "auto" takes them from the reconstruction, other methods from the encoder.
        threshold : float, optional
            The local dimension counts the singular values above this share of the largest.

        Returns
        -------
        Geometry
        """
        check_is_fitted(self)
        return Geometry(self.model_, self._rows, self._running(), (top, source, threshold))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, for `load` or for the command. The file appears whole or not at all.

        Parameters
        ----------
        path : str or path-like
        """
        check_is_fitted(self)
        self.model_.save(path)

    def to_onnx(self, path: str | PathLike[str] | None = None, outputs: Sequence[str] = ()) -> bytes:
        """Export the model, preparation included, for any batch size.

        Parameters
        ----------
        path : str or path-like, optional
            A file to write it to.
        outputs : sequence of str, optional
            From "code", "map", "reconstruction", "cluster", "label", "confidence", "probabilities",
            "novelty" and "is_novel". By default, all that the model has.

        Returns
        -------
        bytes
            The ONNX file. Its one input, "input", takes float32 rows.
        """
        check_is_fitted(self)
        return self.model_.to_onnx(list(outputs), path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Open a model as this kind of estimator.

        Parameters
        ----------
        path : str or path-like
            A file from `save` or from the command.

        Returns
        -------
        A fitted estimator, whose parameters repeat the fit.
        """
        return cls._of(_core.Model.load(path))

    @classmethod
    def _of(cls, model: _core.Model) -> Self:
        estimator, image = cls()._adopt(model), json.loads(model.describe())["schema"]["image"]
        if image and image["order"] == "rows":
            estimator.image_shape = (image["height"], image["width"], image["channels"])
        return estimator.set_params(**estimator._parameters(estimator.summary_["config"]))  # type: ignore[no-any-return]

    def _forget(self) -> None:
        """Drops all that an earlier fit left, so that a fit that fails leaves no mixture."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _training_rows(self, X: Data, names: NDArray[Any] | None = None) -> tuple[Rows, str, int]:
        """The rows, their schema and their number."""
        self._forget()
        checked = validate_data(self, flat(X), ensure_min_samples=2, **CHECKS)
        names, image = getattr(self, "feature_names_in_", names), X.shape[1:] if are_images(X) else None
        return to_core(checked), self._schema(checked.shape[1], names, image), checked.shape[0]

    def _schema(self, width: int, names: NDArray[Any] | list[str] | None, image: Sequence[int] | None) -> str:
        image = image if self.image_shape is None else self.image_shape
        if image is not None and len(image) not in (2, 3):
            raise ValueError(
                f"image_shape is {image}; it must be (height, width) or (height, width, channels)"
            )
        sides = (
            None if image is None else dict(zip(("height", "width", "channels"), (*image, 1), strict=False))
        )
        return to_json({"width": width, "names": names, "image": sides})

    def _fit(
        self,
        X: Data,
        graph: Data = None,
        labels: list[str | None] | None = None,
        names: NDArray[Any] | None = None,
    ) -> None:
        rows, schema, count = self._training_rows(X, names)
        edges = None if graph is None else checked_rows(graph)
        options = to_json(self._options(count))
        self._learn(lambda running: _core.fit(rows, schema, options, labels, edges, running))
        self._describe_rows(rows)

    def _describe_rows(self, rows: Rows) -> None:
        """Keeps what the estimator tells of its training rows."""

    def _learn(self, job: Callable[[Running], _core.Model]) -> Self:
        try:
            self._adopt(job(self._running(self.verbose)))
        finally:
            if self.verbose:
                print(file=sys.stderr)
        for warning in self.report_["warnings"]:
            warnings.warn(warning, stacklevel=4)
        return self

    def _adopt(self, model: _core.Model) -> Self:
        about = json.loads(model.describe())
        self.model_, self.summary_, self.report_ = model, about["summary"], about["report"]
        self.loss_curve_, self.n_features_in_ = about["loss_curve"], about["schema"]["width"]
        self._n_features_out = self.summary_["dims"]
        if about["schema"].get("names"):
            self.feature_names_in_ = np.array(about["schema"]["names"], dtype=object)
        return self

    def _rows(self, X: Data) -> Rows:
        # scikit-learn's checks take several times as long as embedding a row, so plain arrays pass them by.
        is_plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.size > 0 and "model_" in vars(self)
        if is_plain and X.shape[1:] == (self.n_features_in_,) and "feature_names_in_" not in vars(self):
            return to_core(X.astype(np.float32, copy=False))
        check_is_fitted(self)
        return to_core(validate_data(self, flat(X), reset=False, **CHECKS))

    def _compute(self, X: Data, output: str) -> Floats:
        rows = self._rows(X)
        return self.model_.compute(rows, output, self._running())

    def _compute_unnamed(self, X: Data, output: str) -> Floats:
        """For columns that are known to be in the model's order."""
        check_is_fitted(self)
        return self.model_.compute(checked_rows(X), output, self._running())

    def _decode(self, values: Data, from_map: bool) -> Floats:
        check_is_fitted(self)
        checked = check_array(values, dtype=np.float32)
        return self.model_.decode(checked, from_map, self._running())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
