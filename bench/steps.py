"""Milliseconds for one Adam step of a tied sigmoid layer, beside PyTorch (fused Adam) and jitted JAX.

All three use the same closed forms and squared error, and draw their batch from rows in memory. A GAE batch
is a quarter drawn rows and three neighbours of each. The paper's CAE+H takes four noisy copies of the batch.
"""

import argparse
import json
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.preprocessing import normalize

from datasets import LOADERS
from timing import WORK, print_table, tangentia

ROWS, NEIGHBORS, COPIES, WEIGHT, NOISE = 4096, 3, 4, 0.001, 0.3
Rows = NDArray[np.float32]


@dataclass
class Framework:
    sigmoid: Callable[[Any], Any]
    normal: Callable[[tuple[int, ...]], Any]
    encode: Callable[[Any, Any], Any] = lambda rows, weights: rows @ weights


def loss(method: str, use: Framework, parameters: Any, batch: Any, target: Any) -> Any:
    weights, bias, back = parameters
    drawn = len(target)
    sums = use.encode(batch, weights) + bias
    codes = use.sigmoid(sums)
    total = ((use.sigmoid(codes[:drawn] @ weights.T + back) - target) ** 2).sum()
    if method == "gae":
        # Slice by slice: JAX 0.10 crashes on the broadcast form at some shapes.
        for first in range(drawn, len(codes), drawn):
            total += WEIGHT * ((codes[first : first + drawn] - codes[:drawn]) ** 2).sum()
    if method.startswith("cae"):
        norms, slopes = (weights**2).sum(0), codes * (1 - codes)
        total += WEIGHT * (slopes**2 * norms).sum()
    if method.startswith("caeh"):
        if method == "caeh":
            moved = use.sigmoid(sums + NOISE * norms**0.5 * use.normal(sums.shape))[None]
        else:
            moved = use.sigmoid((target + NOISE * use.normal((COPIES, *target.shape))) @ weights + bias)
        total += WEIGHT * ((slopes - moved * (1 - moved)) ** 2 * norms).mean(0).sum()
    return total / drawn


def milliseconds(run: Callable[[], int]) -> float:
    """`run` takes some steps and says how many. It is warmed up first."""
    run()
    steps, start = 0, time.perf_counter()
    while time.perf_counter() - start < 0.35:
        steps += run()
    spent = time.perf_counter() - start
    time.sleep(0.15)
    return 1e3 * spent / steps


def first_weights(width: int, units: int) -> list[Rows]:
    weights = np.random.default_rng(0).normal(size=(width, units)) / np.sqrt(width)
    return [part.astype(np.float32) for part in (weights, np.zeros(units), np.zeros(width))]


def pytorch(method: str, rows: Rows, batch: int, units: int, sparse: bool) -> Callable[[], int]:
    data = torch.tensor(rows)
    parameters = [torch.tensor(part, requires_grad=True) for part in first_weights(rows.shape[1], units)]
    optimizer = torch.optim.Adam(parameters, fused=True)
    use = Framework(torch.sigmoid, torch.randn)
    if sparse:
        use.encode = lambda rows, weights: torch.sparse.mm(rows.to_sparse_csr(), weights)

    def run() -> int:
        drawn = data[torch.randint(len(data), (batch,))]
        optimizer.zero_grad()
        loss(method, use, parameters, drawn, drawn[: batch // 4 if method == "gae" else batch]).backward()
        optimizer.step()
        return 1

    return run


def jitted(method: str, rows: Rows, batch: int, units: int) -> Callable[[], int]:
    def step(state: Any, data: Any) -> Any:
        parameters, means, squares, key = state
        key, for_rows, for_noise = jax.random.split(key, 3)
        drawn = data[jax.random.randint(for_rows, (batch,), 0, len(data))]
        use = Framework(jax.nn.sigmoid, lambda shape: jax.random.normal(for_noise, shape))
        target = drawn[: batch // 4 if method == "gae" else batch]
        slopes = jax.grad(lambda parameters: loss(method, use, parameters, drawn, target))(parameters)
        means = jax.tree.map(lambda mean, slope: 0.9 * mean + 0.1 * slope, means, slopes)
        squares = jax.tree.map(lambda square, slope: 0.99 * square + 0.01 * slope**2, squares, slopes)
        moved = jax.tree.map(lambda w, m, v: w - 1e-3 * m / (jnp.sqrt(v) + 1e-8), parameters, means, squares)
        return moved, means, squares, key

    steps = jax.jit(lambda state, data: jax.lax.fori_loop(0, 10, lambda _, state: step(state, data), state))
    start, data = [jnp.asarray(part) for part in first_weights(rows.shape[1], units)], jnp.asarray(rows)
    zeros = jax.tree.map(jnp.zeros_like, start)

    def run() -> int:
        jax.block_until_ready(steps((start, zeros, zeros, jax.random.key(0)), data))
        return 10

    return run


def ours(method: str, batch: int, units: int, epochs: int) -> float:
    penalties = {
        "ae": [],
        "gae": ["--graph-weight", WEIGHT, "--neighbors", NEIGHBORS],
        "cae": ["--contraction-weight", WEIGHT],
        "caeh": ["--contraction-weight", WEIGHT, "--hessian-weight", WEIGHT, "--hessian-noise", NOISE],
    }[method]
    shape = ["--dims", units, "--batch-size", batch // 4 if method == "gae" else batch, "--epochs", epochs]
    fixed = ["--method", method, "--loss", "mse", "--scale", "none", "--learning-rate", 0.001, "--json"]
    run = tangentia("fit", WORK / "steps.npy", "-o", WORK / "steps.model", *fixed, *shape, *penalties)
    summary = json.loads(run.output)
    return float(1e3 * summary["training_seconds"] / summary["steps"])


def compare(name: str, rows: Rows, batch: int, units: int, turns: int) -> list[object]:
    np.save(WORK / "steps.npy", rows)
    cells: list[object] = [f"{name}, {batch}, {rows.shape[1]}-{units}"]
    for method in ("ae", "gae", "cae", "caeh", "caeh-paper"):
        peers = [pytorch(method, rows, batch, units, False), jitted(method, rows, batch, units)]
        peers += [pytorch(method, rows, batch, units, True)] * (name != "dense")
        best = min(peers, key=milliseconds)
        passes = 4 if method == "gae" else 1
        epochs = max(1, round(7e9 / (ROWS * rows.shape[1] * (units + 20) * passes)))
        times = [
            (ours(method.removesuffix("-paper"), batch, units, epochs), milliseconds(best))
            for _ in range(turns)
        ]
        own, peer = map(median, zip(*times, strict=True))
        cells.append(f"{own:.2f} / {peer:.2f} ({peer / own:.1f}x)")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    random = np.random.default_rng(0)
    shapes = [(256, 784, 500), (64, 784, 1000), (256, 192, 150), (256, 500, 10), (128, 64, 64)]
    cases = [
        ("dense", random.random((ROWS, width), np.float32), batch, units) for batch, width, units in shapes
    ]
    for name in ("mnist", "reuters"):
        rows = LOADERS[name](options.data).train[:ROWS]
        cases.append(
            (name, normalize(rows).toarray() if issparse(rows) else rows / np.float32(255), 256, 500)
        )
    header = ["Rows, batch, shape", "AE", "GAE", "CAE", "CAE+H", "CAE+H, peers with 4 copies"]
    print_table(header, (compare(*case, options.turns) for case in cases))


if __name__ == "__main__":
    main()
