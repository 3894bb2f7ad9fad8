"""A training step written once for PyTorch (fused Adam) and jitted JAX, with the closed forms that we use."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from numpy.typing import NDArray

from timing import WORK, tangentia

NEIGHBORS, COPIES, WEIGHT, NOISE = 3, 4, 0.001, 0.3
Rows = NDArray[np.float32]


@dataclass
class Framework:
    """`math` is torch or jax.numpy."""

    math: Any
    sigmoid: Callable[[Any], Any]
    normal: Callable[[tuple[int, ...]], Any]
    encode: Callable[[Any, Any], Any] = lambda rows, weights: rows @ weights


Loss = Callable[[Framework, Any, Any], Any]


def tied_loss(method: str, use: Framework, parameters: Any, batch: Any) -> Any:
    """A GAE batch is a quarter drawn rows and three neighbours of each."""
    target = batch[: len(batch) // 4] if method == "gae" else batch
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


def tied_weights(width: int, units: int) -> list[Rows]:
    weights = np.random.default_rng(0).normal(size=(width, units)) / np.sqrt(width)
    return [part.astype(np.float32) for part in (weights, np.zeros(units), np.zeros(width))]


def pytorch(loss: Loss, start: list[Rows], rows: Rows, batch: int, how: str = "dense") -> Callable[[], int]:
    """`how` is dense, sparse, or cuda: compiled, and replayed as a CUDA graph."""
    device = "cuda" if how == "cuda" else "cpu"
    data = torch.tensor(rows, device=device)
    parameters = [torch.tensor(part, requires_grad=True, device=device) for part in start]
    optimizer = torch.optim.Adam(parameters, fused=True, capturable=how == "cuda")
    use = Framework(torch, torch.sigmoid, lambda shape: torch.randn(shape, device=device))
    if how == "sparse":
        use.encode = lambda rows, weights: torch.sparse.mm(rows.to_sparse_csr(), weights)

    def forward() -> Any:
        return loss(use, parameters, data[torch.randint(len(data), (batch,), device=device)])

    compute = torch.compile(forward) if how == "cuda" else forward

    def step() -> int:
        optimizer.zero_grad()
        compute().backward()
        optimizer.step()
        return 1

    return replayed(step) if how == "cuda" else step


def replayed(step: Callable[[], int]) -> Callable[[], int]:
    stream, graph = torch.Stream("cuda"), torch.cuda.CUDAGraph()
    with stream:
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        step()

    def run() -> int:
        for _ in range(100):
            graph.replay()
        torch.cuda.synchronize()
        return 100

    return run


def jitted(loss: Loss, start: list[Rows], rows: Rows, batch: int, together: int = 10) -> Callable[[], int]:
    def step(state: Any, data: Any) -> Any:
        parameters, means, squares, key = state
        key, for_rows, for_noise = jax.random.split(key, 3)
        drawn = data[jax.random.randint(for_rows, (batch,), 0, len(data))]
        use = Framework(jnp, jax.nn.sigmoid, lambda shape: jax.random.normal(for_noise, shape))
        slopes = jax.grad(lambda parameters: loss(use, parameters, drawn))(parameters)
        means = jax.tree.map(lambda mean, slope: 0.9 * mean + 0.1 * slope, means, slopes)
        squares = jax.tree.map(lambda square, slope: 0.99 * square + 0.01 * slope**2, squares, slopes)
        moved = jax.tree.map(lambda w, m, v: w - 1e-3 * m / (jnp.sqrt(v) + 1e-8), parameters, means, squares)
        return moved, means, squares, key

    steps = jax.jit(
        lambda state, data: jax.lax.fori_loop(0, together, lambda _, state: step(state, data), state)
    )
    parameters, data = [jnp.asarray(part) for part in start], jnp.asarray(rows)
    zeros = jax.tree.map(jnp.zeros_like, parameters)

    def run() -> int:
        jax.block_until_ready(steps((parameters, zeros, zeros, jax.random.key(0)), data))
        return together

    return run


def tied_options(method: str, batch: int, units: int) -> list[object]:
    """The same step, for the command."""
    penalties: dict[str, list[object]] = {
        "ae": [],
        "gae": ["--graph-weight", WEIGHT, "--neighbors", NEIGHBORS],
        "cae": ["--contraction-weight", WEIGHT],
        "caeh": ["--contraction-weight", WEIGHT, "--hessian-weight", WEIGHT, "--hessian-noise", NOISE],
    }
    method = method.removesuffix("-paper")
    shape = ["--dims", units, "--batch-size", batch // 4 if method == "gae" else batch]
    return [
        "--method",
        method,
        "--loss",
        "mse",
        "--scale",
        "none",
        "--learning-rate",
        0.001,
        *shape,
        *penalties[method],
    ]


def our_step(path: Path, *options: object) -> float:
    summary = json.loads(tangentia("fit", path, "-o", WORK / "steps.model", "--json", *options).output)
    return float(1e3 * summary["training_seconds"] / summary["steps"])
