"""The CUDA back end beside PyTorch (compiled, in a CUDA graph) and jitted JAX, all in f32.

Our times are those of a whole process, less that of one that only starts the device. A step is the difference
between a longer and a shorter fit. That of `auto` is a mean over its stages, and the peers time its first.
"""

import argparse
import json
import os
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import numpy as np
import torch

import synthetic
from frameworks import (
    Framework,
    Loss,
    Rows,
    jitted,
    milliseconds,
    pytorch,
    tied_loss,
    tied_options,
    tied_weights,
)
from timing import WORK, print_table, tangentia, timed

MODEL, PAIRS = WORK / "gpu.model", 64


def auto_weights() -> list[Rows]:
    layers = [*pairwise([64, 128, 128, 16]), *pairwise([16, 96, 160, 64])]
    return [part for shape in layers for part in tied_weights(*shape)[:2]]


def auto_loss(use: Framework, parameters: Any, batch: Any) -> Any:
    """The first stage of `auto`: two shards of rows and their neighbours."""

    def network(values: Any, first: int) -> Any:
        for layer in range(first, first + 6, 2):
            values = values @ parameters[layer] + parameters[layer + 1]
            values = values * use.sigmoid(values) if layer < first + 4 else values
        return values

    batch = batch.reshape(2, 2, PAIRS, -1)
    codes = network(batch + 0.1 * use.normal(batch.shape), 0)
    squares = ((codes[0][:, :, None] - codes[1][:, None]) ** 2).sum(-1)
    paired = 3 * use.math.log(1 + ((codes[0] - codes[1]) ** 2).sum(-1) / 3)
    contrast = paired + use.math.log(((1 + squares / 3) ** -3).sum(-1))
    return ((network(codes[0], 6) - batch[0]) ** 2).mean() + 0.05 * contrast.mean()


def saved(rows: Rows) -> Path:
    np.save(WORK / "gpu.npy", rows)
    return WORK / "gpu.npy"


def after_start(command: str, rows: Rows, *options: object) -> float:
    """The last two options name the device."""
    start = tangentia("completions", "bash", *options[-2:]).seconds
    return tangentia(command, saved(rows), *options).seconds - start


def steps(device: str) -> Iterator[list[object]]:
    rows = np.random.default_rng(0).random((4096, 784), np.float32)
    for method in ("auto", "gae", "cae", "caeh-paper"):
        job: tuple[Loss, list[Rows], Rows, int] = (
            partial(tied_loss, method),
            tied_weights(784, 500),
            rows,
            256,
        )
        options = [] if method == "auto" else tied_options(method, 256, 500)
        if method == "auto":
            job = (auto_loss, auto_weights(), rows[:, :64], 4 * PAIRS)
        peer = min(
            map(milliseconds, [pytorch(*job, "cuda" if device == "cuda" else "dense"), jitted(*job, 100)])
        )
        fit = ["fit", saved(rows), "-o", MODEL, "--json", "--device", device, *options, "--epochs"]
        short, long = (json.loads(tangentia(*fit, epochs).output) for epochs in (4, 24))
        own = 1e3 * (long["training_seconds"] - short["training_seconds"]) / (long["steps"] - short["steps"])
        yield [f"a step of {method}, ms", f"{own:.3f}", f"{peer:.3f} ({peer / own:.1f}x)", long["device"]]


def neighbours(rows: Rows, device: str) -> None:
    points = torch.tensor(rows, device=device)
    squares = (points**2).sum(1)
    lists = [
        torch.addmm(squares, part, points.T, alpha=-2).topk(16, largest=False)[1]
        for part in points.split(2048)
    ]
    torch.cat(lists).cpu()


def wholes(device: str, count: int) -> Iterator[list[object]]:
    rows = synthetic.dense(synthetic.labels_of(count), 64)
    own = after_start("graph", rows, "-o", WORK / "gpu.mtx", "--scale", "none", "--device", device)
    neighbours(rows[:5000], device)
    peer = timed(neighbours, rows, device)[1]
    yield [f"15 neighbours of {count:,} × 64, s", f"{own:.2f}", f"{peer:.2f} ({peer / own:.1f}x)", ""]
    for size, width in ((min(60_000, count), 784), (count, 768)):
        rows = synthetic.dense(synthetic.labels_of(size), width)
        own, on_cpu = (after_start("fit", rows, "-o", MODEL, "--device", where) for where in (device, "cpu"))
        yield [f"fit of {size:,} × {width}, s", f"{own:.2f}", f"{on_cpu:.2f} on the CPU", ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu tries the script without a card")
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    jax.config.update("jax_default_matmul_precision", "highest")
    assert options.device == "cpu" or jax.default_backend() == "gpu", "JAX has no GPU"
    print_table(
        ["Job", "Ours", "Peer", "Device"], [*steps(options.device), *wholes(options.device, options.rows)]
    )


if __name__ == "__main__":
    main()
