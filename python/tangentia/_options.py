"""The parameters that all four estimators share, and their way to the core's options and back."""

import json
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

# The threads, what hears of progress, the device and the memory.
Running = tuple[int, Callable[[str, int, int], None] | None, str | None, str | None]

# Where scikit-learn or UMAP has its own name for an option.
RENAMED = {
    "n_components": "dims",
    "n_neighbors": "neighbors",
    "n_clusters": "clusters",
    "random_state": "seed",
}
NOT_OPTIONS = ("n_jobs", "device", "memory", "verbose", "image_shape", "unlabeled")

PARAMETERS = """
    n_components : int, optional
        The size of the code: 16, or fewer for narrow data. With 2, the code is the map.
    method : str, default="auto"
        Also "gae", "cae", "caeh", "ae", "sae", "dae", "rbm", "pca", "lpp" or "gnmf".
    effort : {"fast", "normal", "best"}, default="normal"
        Time against quality.
    n_neighbors : int, optional
        The size of a row's neighbourhood. As in UMAP, it counts the row itself.
    metric : {"euclidean", "cosine"}, default="euclidean"
        How the nearness of two rows is measured.
    min_dist : float, optional
        As in UMAP: 0 packs the groups on the map tightly, and 1 spreads them out. None is 0.1.
    scale : str, default="auto"
        How the columns are prepared. Also "none", "common", "standard", "minmax", "log", "tfidf" or "l2".
    image_shape : tuple of int, optional
        The height, the width and any channels, where each row is an image in C order.
        An array of three or four dimensions needs none.
    random_state : int, RandomState or None, default=0
        One seed gives the same model on any number of threads. None draws a seed from NumPy.
    n_jobs : int, optional
        The number of threads. None and -1 mean one for each core.
    device : {"auto", "cpu", "cuda", "cuda-tf32"}, default="auto"
        Where to compute. A model from one device runs on the other.
    memory : int or str, optional
        The bytes, such as "8G", that a job may take beside `X`. A fit samples the rows to stay within them.
    verbose : bool, default=False
        Show progress on standard error.
    **options
        The other options of the command's `fit`, in snake case, such as `hidden`, `epochs` and
        `graph_weight`. What is None is chosen from the data."""


@dataclass(repr=False, eq=False)
class Options(BaseEstimator):
    _: KW_ONLY
    n_components: int | None = None
    method: str = "auto"
    effort: str = "normal"
    n_neighbors: int | None = None
    metric: str = "euclidean"
    min_dist: float | None = None
    scale: str = "auto"
    image_shape: Sequence[int] | None = None
    random_state: int | np.random.RandomState | None = 0
    n_jobs: int | None = None
    device: str = "auto"
    memory: int | str | None = None
    verbose: bool = False
    hidden: Sequence[int] | None = None
    components: int | None = None
    map: bool = False
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    optimizer: str | None = None
    momentum: float | None = None
    loss: str | None = None
    fine_tune: bool = False
    fine_tune_epochs: int | None = None
    fine_tune_rate: float | None = None
    early_stopping: bool = False
    validation: float | None = None
    radius: float | None = None
    edge_weights: str | None = None
    heat_width: float | None = None
    graph_weight: float | None = None
    contraction_weight: float | None = None
    hessian_weight: float | None = None
    hessian_noise: float | None = None
    sparsity_weight: float | None = None
    sparsity_target: float | None = None
    corruption: float | None = None
    noise: str | None = None
    features: str = "raw"
    patch_size: int | None = None
    patches: int | None = None
    pool: int | None = None

    def _options(self, rows: int = sys.maxsize) -> dict[str, Any]:
        options = {
            RENAMED.get(name, name): value
            for name, value in self.get_params().items()
            if name not in NOT_OPTIONS
        }
        if not isinstance(self.random_state, Integral):
            options["seed"] = check_random_state(self.random_state).randint(2**31)
        if self.n_neighbors is not None:
            if self.n_neighbors < 2:
                raise ValueError(
                    f"n_neighbors is {self.n_neighbors}; it counts the row itself, so it must be at least 2"
                )
            if self.n_neighbors > rows:
                warnings.warn(
                    f"n_neighbors is {self.n_neighbors}, and there are only {rows} rows", stacklevel=4
                )
            options["neighbors"] = min(self.n_neighbors, rows) - 1
        return options

    def _parameters(self, config: dict[str, Any]) -> dict[str, Any]:
        """The inverse of `_options`, from the options of a model."""
        config = {name.replace("-", "_"): value for name, value in config.items()}
        config["neighbors"] = config["neighbors"] and config["neighbors"] + 1
        return {
            name: config[RENAMED.get(name, name)] for name in self.get_params() if name not in NOT_OPTIONS
        }

    def _running(self, verbose: bool = False) -> Running:
        threads = -1 if self.n_jobs is None else self.n_jobs
        if not 0 < abs(threads) <= 1024:
            raise ValueError(
                f"n_jobs is {threads}; it must be from 1 to 1024, or -1 for one thread for each core"
            )
        if threads < -1:
            threads = max(1, (os.cpu_count() or 1) + 1 + threads)
        memory = None if self.memory is None else str(self.memory)
        return max(threads, 0), show_progress if verbose else None, self.device, memory


def show_progress(stage: str, done: int, total: int) -> None:
    # Terminals and notebooks both rewrite a line after a carriage return.
    print(f"\r{stage:<20} {min(done / max(total, 1), 1):4.0%}", end="", file=sys.stderr, flush=True)


def to_json(value: object) -> str:
    """NumPy's numbers and arrays, as a grid search passes them, count as Python's."""
    return json.dumps(value, allow_nan=False, default=_plain)


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"{value!r} is no value of an option")
