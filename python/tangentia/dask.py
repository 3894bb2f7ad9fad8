"""Work across machines, on Dask `distributed`. docs/dask.md has the method and the traffic."""

import json
from collections.abc import Mapping, Sequence
from operator import getitem
from typing import Any, TypeVar

import dask
import dask.array
import numpy as np
from distributed import Client, get_client

from . import _core
from ._base import Estimator
from ._estimators import Classifier
from ._options import RENAMED, to_json
from ._rows import Data, Floats, checked_rows

__all__ = ["fit", "transform", "tune"]

E = TypeVar("E", bound=Estimator)


def transform(estimator: Estimator, X: Data, output: str = "code") -> Data:
    """Apply a fitted estimator to each partition, lazily, with the same bits as in one process.

    Parameters
    ----------
    estimator : a fitted estimator
    X : dask.array.Array or dask.dataframe.DataFrame
        Partitions may be uneven or empty. A frame's columns are matched by name.
    output : str, default="code"
        Also "map", "cluster", "label", "confidence", "probabilities", "novelty" or "is_novel". All are
        float32: a label is its index in `summary_["classes"]`, which also orders the probabilities.

    Returns
    -------
    dask.array.Array or dask.dataframe.DataFrame
        The same kind as `X`, with the same partitions, and a frame's index.
    """
    is_array, names = isinstance(X, dask.array.Array), getattr(estimator, "feature_names_in_", None)
    if not is_array and names is not None:
        if missing := [name for name in names if name not in X.columns]:
            raise ValueError(
                f"{len(missing)} of the model's columns are missing, such as {', '.join(missing[:5])}"
            )
        X = X[list(names)]
    empty = estimator._compute_unnamed(np.empty((0, X.shape[1]), np.float32), output)
    # Only the model travels, once to each worker: not what the estimator kept of its training rows.
    arguments = (dask.delayed(estimator.model_, traverse=False), output, _threads(estimator))
    if is_array:
        return X.rechunk({1: -1}).map_blocks(
            _compute, *arguments, chunks=(X.chunks[0], empty.shape[1]), meta=empty
        )
    return X.map_partitions(
        _compute_frame, *arguments, meta=_compute_frame(X._meta, estimator.model_, *arguments[1:])
    )


def fit(estimator: E, X: Data, *, client: Client | None = None) -> E:
    """Fit an estimator of `method="auto"` on partitions that stay on their workers.

    Only a sample comes to this process: a quarter of the rows, up to 16,384. The partitions may be sorted
    in any way. They are read three times, so persist those that are slow to make.

    Parameters
    ----------
    estimator : Embedder, Clusterer or NoveltyDetector
        It is fitted in place, but gets no `embedding_` or `labels_`: use `transform`.
    X : dask.array.Array or dask.dataframe.DataFrame
    client : distributed.Client, optional
        By default, the current one.

    Returns
    -------
    The estimator.
    """
    client, is_array = client or get_client(), isinstance(X, dask.array.Array)
    partitions = X.rechunk({1: -1}).to_delayed().ravel().tolist() if is_array else X.to_delayed()
    names = None if is_array or not all(isinstance(name, str) for name in X.columns) else list(X.columns)
    schema, options = estimator._schema(X.shape[1], names, None), to_json(estimator._options())
    estimator._forget()
    workers = _Workers(client, partitions, _threads(estimator))
    return estimator._learn(
        lambda running: _core.fit_partitions(workers, _count(client), schema, options, running)
    )


def tune(
    estimator: E,
    X: Data,
    y: Data = None,
    *,
    search: Mapping[str, Sequence[Any] | str] | None = None,
    trials: int | None = None,
    score: str | None = None,
    client: Client | None = None,
) -> tuple[E, list[dict[str, Any]]]:
    """Run the trials of the command's `tune` on the workers, and fit the best setting here.

    Parameters
    ----------
    estimator : an estimator
        Gives the parameters that are not searched. It gets the best ones, and is fitted in place.
    X : array-like or sparse matrix of shape (n_samples, n_features)
        Rows in memory. Each worker gets a copy.
    y : array-like of shape (n_samples,), optional
        Labels, for a `Classifier` or for the scores "accuracy" and "clustering".
    search : dict, optional
        For each parameter, a list of values or a range such as "0.1..10". By default, the method's main ones.
    trials : int, optional
        Try this many random settings, in place of the whole grid.
    score : {"neighbors", "reconstruction", "accuracy", "clustering"}, optional
    client : distributed.Client, optional

    Returns
    -------
    estimator
    trials : list of dict
        Each one's "parameters", "score", "failure" and "seconds", in the command's order.
    """
    client = client or get_client()
    rows, schema, count = estimator._training_rows(X)
    labels = (
        None
        if y is None
        else (estimator if isinstance(estimator, Classifier) else Classifier())._labels(y)[1]
    )
    options, parts = to_json(estimator._options(count)), _count(client)
    asked = to_json([[_axis(name, values) for name, values in (search or {}).items()], trials, score])
    # Listed, so that Dask takes each as one value. Every worker keeps a copy, so none is lost with one.
    data = client.scatter([[rows, labels]], broadcast=True, hash=False)[0]
    tasks = [
        client.submit(_trials, data, schema, options, (asked, part, parts), _threads(estimator))
        for part in range(parts)
    ]
    shares = [json.loads(share) for share in client.gather(tasks)]
    done = [shares[index % parts][index // parts] for index in range(sum(map(len, shares)))]
    best = _core.best_trial(options, asked, json.dumps(done))
    for trial in done:
        trial["parameters"] = estimator._parameters(trial.pop("config"))
        del trial["values"]
    return estimator.set_params(**done[best]["parameters"]).fit(X, y), done


class _Workers:
    """Moves the core's bytes between its tasks. Dask makes again whatever a lost worker held."""

    def __init__(self, client: Client, partitions: list[Any], threads: int) -> None:
        self._client, self._running = client, (threads, None, None, None)
        self._partitions = [dask.delayed(checked_rows)(partition) for partition in partitions]
        self._shards: list[Any] = []

    def survey(self) -> list[bytes]:
        return self._gather([dask.delayed(_core.survey)(rows, self._running) for rows in self._partitions])

    def sample(self, counts: list[int], seed: int) -> list[bytes]:
        pairs = zip(self._partitions, counts, strict=True)
        return self._gather([dask.delayed(_core.sample)(rows, count, seed) for rows, count in pairs if count])

    def deal(self, plan: bytes, parts: int) -> list[bytes]:
        def regroup(lists: list[Any]) -> list[list[Any]]:
            return [[dask.delayed(getitem)(pieces, part) for pieces in lists] for part in range(parts)]

        shared = dask.delayed(plan)
        scattered = [dask.delayed(_core.scatter)(rows, shared, self._running) for rows in self._partitions]
        linked = [dask.delayed(_core.link)(pieces, shared, self._running) for pieces in regroup(scattered)]
        self._shards = self._client.compute(
            [dask.delayed(_shard)(pieces, shared) for pieces in regroup(linked)]
        )
        return []

    def train(self, order: bytes) -> list[bytes]:
        tasks = [
            self._client.submit(_train, shard, order, index, self._running[0], pure=False)
            for index, shard in enumerate(self._shards)
        ]
        return list(self._client.gather(tasks))

    def _gather(self, tasks: list[Any]) -> list[bytes]:
        return list(self._client.gather(self._client.compute(tasks)))


def _count(client: Client) -> int:
    return max(1, len(client.nthreads()))


def _threads(estimator: Estimator) -> int:
    """Dask already runs a task on each core, so a task takes one thread unless `n_jobs` asks for more."""
    if estimator.device.startswith("cuda"):
        raise ValueError("Dask workers compute on the CPU; use device='cpu'")
    return 1 if estimator.n_jobs is None else estimator._running()[0]


def _axis(name: str, values: Sequence[Any] | str) -> str:
    """As the command's --search takes it."""
    if name == "n_neighbors":
        ends = [int(end) - 1 for end in (values.split("..") if isinstance(values, str) else values)]
        values = "..".join(map(str, ends)) if isinstance(values, str) else ends
    if not isinstance(values, str):
        values = ",".join(":".join(map(str, np.ravel(value))).lower() for value in values)
    return f"{RENAMED.get(name, name)}={values}"


def _compute(partition: Data, model: _core.Model, output: str, threads: int) -> Floats:
    return model.compute(checked_rows(partition), output, (threads, None, None, None))


def _compute_frame(partition: Data, model: _core.Model, output: str, threads: int) -> Data:
    return type(partition)(
        _compute(partition, model, output, threads), partition.index, model.output_names(output)
    )


def _shard(pieces: list[bytes], plan: bytes) -> _core.Shard:
    return _core.Shard.of(pieces, plan)


def _train(shard: _core.Shard, order: bytes, index: int, threads: int) -> bytes:
    return shard.train(order, index, (threads, None, None, None))


def _trials(data: list[Any], schema: str, options: str, share: tuple[str, int, int], threads: int) -> str:
    return _core.trials(data[0], schema, options, data[1], share, (threads, None, None, None))
