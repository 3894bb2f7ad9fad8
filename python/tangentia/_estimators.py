"""The four estimators."""

import json
import re
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, ClusterMixin, OutlierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from . import _core
from ._base import Estimator
from ._options import PARAMETERS
from ._rows import Data, Floats, Rows

ATTRIBUTES = """
    summary_ : dict
        What the model holds.
    report_ : dict or None
        What happened during the fit. A model that was loaded has none.
    loss_curve_ : list of float
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only where the training data had column names."""


@dataclass(repr=False, eq=False)
class Embedder(Estimator):
    """Learns a code, a 2-D map and a decoder. `Embedder(n_components=2)` stands in for `umap.UMAP()`.

    Parameters
    ----------{parameters}

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
        The codes of the rows of the last `fit` or `partial_fit`. `save` leaves them out.{attributes}
    """

    n_components: int | None = None

    def fit(self, X: Data, y: object = None, *, graph: Data = None) -> Self:
        """Learn from the rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            NaN marks a missing cell.
        y : ignored
        graph : array-like or sparse matrix of shape (n_samples, n_samples), optional
            Your own graph: row i holds the weights of the edges from row i.

        Returns
        -------
        self
        """
        self._fit(X, graph)
        return self

    def fit_transform(self, X: Data, y: object = None, *, graph: Data = None) -> Floats:
        """Do `fit`, and give the same bits as `transform` of the same rows."""
        return self.fit(X, graph=graph).embedding_.copy()

    def partial_fit(self, X: Data, y: object = None) -> Self:
        """Learn from new rows while the old ones stay in place. `report_["drift"]` says how far they move.

        The first call is a `fit`. Later ones keep the scaling and the parameters, and need `method="auto"`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        rows = self._rows(X)
        self._learn(lambda running: self.model_.update(rows, running))
        self._describe_rows(rows)
        return self

    def _describe_rows(self, rows: Rows) -> None:
        self.embedding_ = self.model_.compute(rows, "code", self._running())


@dataclass(repr=False, eq=False)
class Clusterer(ClusterMixin, Estimator):
    """Learns clusters, and gives them to new rows too.

    Parameters
    ----------
    n_clusters : int or "auto", default="auto"
        How many; or as many as the rows show.{parameters}

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training row, from 0 for the largest.
    n_clusters_ : int{attributes}
    """

    n_clusters: int | str = "auto"

    def fit(self, X: Data, y: object = None, *, graph: Data = None) -> Self:
        """Learn from the rows. The parameters are those of `Embedder.fit`."""
        self._fit(X, graph)
        return self

    def predict(self, X: Data) -> NDArray[np.int64]:
        """Give each row's cluster.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._compute(X, "cluster")[:, 0].astype(np.int64)

    def _describe_rows(self, rows: Rows) -> None:
        self.labels_ = self.model_.compute(rows, "cluster", self._running())[:, 0].astype(np.int64)

    def _adopt(self, model: _core.Model) -> Self:
        self.n_clusters_ = super()._adopt(model).summary_["clusters"]
        if self.n_clusters_ is None:
            raise ValueError("this model has no clusters; fit it with --clusters K, or --clusters auto")
        return self


@dataclass(repr=False, eq=False)
class Classifier(ClassifierMixin, Estimator):
    """Learns classes from rows of which any share is labelled.

    Parameters
    ----------
    unlabeled : int, float or str, optional
        The value of `y` that means unknown, such as -1 or NaN. None and "" always do.
    dropout, tangent_weight, tangent_step : float, optional
        The command's options for `fine_tune=True`.{parameters}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        A saved model holds them as text. `load` gives integers where they all are.{attributes}
    """

    _: KW_ONLY
    unlabeled: float | str | None = None
    dropout: float | None = None
    tangent_weight: float | None = None
    tangent_step: float | None = None

    def fit(self, X: Data, y: Data, *, graph: Data = None) -> Self:
        """Learn from the rows and their labels. `report_["held_out"]` has the accuracy to expect.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        graph : array-like or sparse matrix of shape (n_samples, n_samples), optional

        Returns
        -------
        self
        """
        classes, labels = self._labels(y)
        self._fit(X, graph, labels)
        self._name_classes(classes)
        return self

    def predict(self, X: Data) -> NDArray[Any]:
        """Give each row's likeliest class.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        classes: NDArray[Any] = self.classes_[likeliest]
        return classes

    def predict_proba(self, X: Data) -> Floats:
        """Give each class's calibrated probability.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._compute(X, "probabilities")[:, self._columns]

    def _labels(self, y: Data) -> tuple[NDArray[Any], list[str | None]]:
        """The classes, and each row's label as text."""
        if y is None:
            raise ValueError("Classifier requires y to be passed, but the target y is None")
        y = column_or_1d(y, warn=True)
        # NaN equals nothing, not even itself.
        marks, is_nan = (None, "", self.unlabeled), self.unlabeled != self.unlabeled
        is_known = np.array(
            [not (label in marks or is_nan and label != label) for label in y.tolist()], dtype=bool
        )
        known = check_array(
            y[is_known].tolist() if y.dtype == object else y[is_known],
            ensure_2d=False,
            dtype=None,
            ensure_min_samples=0,
            input_name="y",
        )
        check_classification_targets(known)
        classes, numbers = np.unique(known, return_inverse=True)
        labels = np.full(len(y), None, dtype=object)
        labels[is_known] = np.array([str(name) for name in classes], dtype=object)[numbers]
        return classes, labels.tolist()

    def _name_classes(self, classes: NDArray[Any]) -> None:
        columns = {name: column for column, name in enumerate(self.summary_["classes"])}
        self.classes_, self._columns = classes, np.array([columns[str(name)] for name in classes])

    def _options(self, rows: int = 2**63) -> dict[str, Any]:
        return super()._options(rows) | {"classify": True}

    def _adopt(self, model: _core.Model) -> Self:
        names = super()._adopt(model).summary_["classes"]
        if names is None:
            raise ValueError("this model has no classifier; fit it with --classify and labels")
        are_integers = all(re.fullmatch("0|-?[1-9][0-9]{0,17}", name) for name in names)
        self._name_classes(np.sort(np.array(names, dtype=int if are_integers else str)))
        return self


@dataclass(repr=False, eq=False)
class NoveltyDetector(OutlierMixin, Estimator):
    """Flags rows that are unlike the training rows, and about 1% of those that are like them.

    Parameters
    ----------{parameters}

    Attributes
    ----------
    offset_ : float
        -1: `decision_function` is `score_samples` less this.{attributes}
    """

    def fit(self, X: Data, y: object = None, *, graph: Data = None) -> Self:
        """Learn what is normal. The parameters are those of `Embedder.fit`."""
        self._fit(X, graph)
        return self

    def score_samples(self, X: Data) -> NDArray[np.float64]:
        """Give minus each row's novelty, so that normal rows score higher.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return -self._compute(X, "novelty")[:, 0].astype(np.float64)

    def decision_function(self, X: Data) -> NDArray[np.float64]:
        """Give a score that is negative for novel rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: Data) -> NDArray[np.int64]:
        """Give -1 for each novel row, and 1 for the others.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return np.where(self._compute(X, "is_novel")[:, 0], -1, 1)

    def _adopt(self, model: _core.Model) -> Self:
        self.offset_ = -1.0
        return super()._adopt(model)


for kind in (Embedder, Clusterer, Classifier, NoveltyDetector):
    kind.__doc__ = (kind.__doc__ or "").format(parameters=PARAMETERS, attributes=ATTRIBUTES)


def load(path: str | PathLike[str]) -> Embedder | Clusterer | Classifier:
    """Open a model that `save` or the command wrote.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    Classifier, Clusterer or Embedder
        The first of these that the model has the parts for. Each class's own `load` gives that class, as
        `NoveltyDetector.load(path)` does for any model.
    """
    model = _core.Model.load(path)
    summary = json.loads(model.describe())["summary"]
    if summary["classes"]:
        return Classifier._of(model)
    return Clusterer._of(model) if summary["clusters"] else Embedder._of(model)
