"""Every feature through the command, Rust and Python, on a small and a large generated set, worst gap first.

A gap is the peer's time over ours. Peers are warm. The command is a whole process, so beside it the peer also
loads the input and saves the result.
"""

import argparse
import io
import json
import os
import subprocess
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tangentia as package
import torch
from evoc import EVoC
from matplotlib.figure import Figure
from pynndescent import NNDescent
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.manifold import trustworthiness
from sklearn.neighbors import NearestNeighbors
from sklearn.semi_supervised import LabelSpreading
from torch.nn import Linear, Sequential, SiLU
from umap import UMAP

import synthetic
from growth import few_of
from synthetic import Floats, Labels
from timing import ROOT, WORK, print_table, tangentia, timed

SIZES = [(3000, 40), (80_000, 200)]
Jobs = dict[str, Callable[[], Any]]

COMMANDS = {
    "fit": "fit rows.npy -o b.model",
    "embed": "embed b.model new.npy --with map -o out.npy",
    "reconstruct": "reconstruct b.model rows.npy -o out.npy",
    "decode": "decode b.model codes.npy -o out.npy",
    "novelty": "embed b.model rows.npy --with novelty -o out.npy",
    "tangents": "explain b.model new.npy -o out.npz",
    "sample": "sample b.model new.npy -o out.npy",
    "update": "update b.model new.npy -o other.model",
    "cluster": "fit rows.npy --clusters auto -o other.model",
    "classify": "fit rows.npy --classify --labels-file few.npy --unlabeled -1 -o other.model",
    "pca": "fit rows.npy --method pca -o other.model",
    "graph": "graph rows.npy -o out.mtx",
    "evaluate": "evaluate b.model rows.npy",
    "plot": "plot map b.model rows.npy -o out.png",
}
PEERS = {
    "fit": "UMAP",
    "embed": "UMAP",
    "reconstruct": "PyTorch, the same layers",
    "decode": "PyTorch, the same layers",
    "novelty": "Isolation Forest",
    "tangents": "PCA of 30 neighbours",
    "sample": "PyTorch, a product with J and Jᵀ a step",
    "update": "UMAP, fitted again",
    "cluster": "EVoC",
    "classify": "LabelSpreading",
    "pca": "scikit-learn",
    "graph": "pynndescent or scikit-learn",
    "evaluate": "scikit-learn's PCA and trustworthiness",
    "plot": "Matplotlib",
}


def peers(rows: Floats, few: Labels, new: Floats) -> Iterator[tuple[str, Callable[[], Any]]]:
    width, umap, forest = (
        rows.shape[1],
        UMAP(compatibility_layout=False),
        IsolationForest(n_jobs=-1).fit(rows),
    )
    inner = min(width, 64)
    encoder = Sequential(
        Linear(width, inner), Linear(inner, 128), SiLU(), Linear(128, 128), SiLU(), Linear(128, 16)
    )
    decoder = Sequential(Linear(16, 96), SiLU(), Linear(96, 160), SiLU(), Linear(160, width))
    tensor, search = torch.from_numpy(rows), NearestNeighbors(n_neighbors=30).fit(rows)

    def in_batches(network: Callable[[Any], Any], values: Any) -> Any:
        with torch.no_grad():
            return torch.cat([network(part) for part in values.split(2048)]).numpy()

    def walk(points: Any) -> Any:
        for _ in range(3):
            codes, pull = torch.func.vjp(encoder, points)[:2]
            points = decoder(codes + torch.func.jvp(encoder, (points,), pull(torch.randn_like(codes)))[1])
        return points

    def tangents() -> Any:
        around = rows[search.kneighbors(new, return_distance=False)]
        return np.linalg.svd(around - around.mean(1, keepdims=True), full_matrices=False)[2][:, :10].copy()

    def evaluate() -> Any:
        # As many pairs as ours compares: 2,000 rows against 10,000.
        some = rows[:: max(len(rows) // 4500, 1)]
        return [
            trustworthiness(some, PCA(dims).fit(rows).transform(some), n_neighbors=10) for dims in (2, 16)
        ]

    def plot() -> None:
        figure = Figure()
        figure.subplots().scatter(*umap.embedding_.T, s=2)
        figure.savefig(io.BytesIO(), dpi=200)

    codes = torch.from_numpy(in_batches(encoder, tensor))
    exact = NearestNeighbors(n_neighbors=15)
    jobs: Jobs = {
        "fit": lambda: umap.fit(rows),
        "embed": lambda: umap.transform(new),
        "reconstruct": lambda: in_batches(Sequential(encoder, decoder), tensor),
        "decode": lambda: in_batches(decoder, codes),
        "novelty": lambda: forest.score_samples(rows),
        "tangents": tangents,
        "sample": lambda: in_batches(walk, torch.from_numpy(new)),
        "update": lambda: UMAP(compatibility_layout=False).fit(np.vstack([rows, new])),
        "cluster": lambda: EVoC().fit(rows),
        "classify": lambda: LabelSpreading("knn", n_jobs=-1).fit(rows, few),
        "pca": lambda: PCA(16).fit(rows),
        "graph": lambda: (
            exact.fit(rows).kneighbors() if len(rows) < 10_000 else NNDescent(rows, n_neighbors=16)
        ),
        "evaluate": evaluate,
        "plot": plot,
    }
    yield from jobs.items()


def from_python(rows: Floats, few: Labels, new: Floats) -> Jobs:
    model = package.Embedder().fit(rows)
    model.save(WORK / "python.model")
    detector = package.NoveltyDetector.load(WORK / "python.model")
    return {
        "fit": lambda: package.Embedder().fit(rows),
        "embed": lambda: model.transform_map(new),
        "reconstruct": lambda: model.inverse_transform(model.transform(rows)),
        "decode": lambda: model.inverse_transform(model.embedding_),
        "novelty": lambda: detector.score_samples(rows),
        "tangents": lambda: model.tangents(new),
        "sample": lambda: model.geometry().sample(new),
        "update": lambda: package.Embedder.load(WORK / "python.model").partial_fit(new),
        "cluster": lambda: package.Clusterer().fit(rows),
        "classify": lambda: package.Classifier(unlabeled=-1).fit(rows, few),
        "pca": lambda: package.Embedder(method="pca").fit(rows),
    }


def seconds_of(job: Callable[[], Any]) -> tuple[Any, float]:
    """A short job takes its best of three."""
    result, seconds = timed(job)
    return result, min([seconds, *(timed(job)[1] for _ in range(2 * (seconds < 0.3)))])


def with_files(name: str, result: Any) -> None:
    np.load(next(word for word in COMMANDS[name].split() if word.endswith(".npy")))
    with open("out.npy", "wb") as file:
        np.save(file, result if isinstance(result, np.ndarray) else 0)
        os.fsync(file.fileno())


def generated(count: int, width: int) -> tuple[Floats, Labels, Floats]:
    labels = synthetic.labels_of(count, 12)
    return synthetic.dense(labels, width, 2), few_of(labels), synthetic.dense(labels[::10], width, 3)


def compare(count: int, width: int) -> Iterator[tuple[float, list[str]]]:
    data = generated(count, width)
    for name, array in zip(("rows", "few", "new"), data, strict=True):
        np.save(name, np.asarray(array))
    example = [str(ROOT / "target/release/examples/features"), "rows.npy", "few.npy", "new.npy"]
    rust, python = json.loads(subprocess.check_output(example)), from_python(*data)
    for name, peer in peers(*data):
        result, seconds = seconds_of(peer)
        if name == "decode":
            tangentia("embed", "b.model", "rows.npy", "-o", "codes.npy")
        runs = [tangentia(*COMMANDS[name].split()).seconds for _ in range(1 if seconds > 0.5 else 3)]
        own = [min(runs), rust.get(name), seconds_of(python[name])[1] if name in python else None]
        theirs = [seconds + timed(with_files, name, result)[1], seconds, seconds]
        gaps = [ours and peer_time / ours for ours, peer_time in zip(own, theirs, strict=True)]
        cells = [f"{ours:.3f} ({gap:.1f}x)" if ours else "" for ours, gap in zip(own, gaps, strict=True)]
        yield min(filter(None, gaps)), [name, f"{count:,} × {width}", PEERS[name], f"{seconds:.3f}", *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="unused: the sets are generated")
    parser.parse_args()
    warnings.simplefilter("ignore")
    os.chdir(WORK)
    for count in (2000, 12_000):
        for _, peer in peers(*generated(count, 20)):
            peer()
    rows = sorted(row for size in SIZES for row in compare(*size))
    print_table(
        ["Feature", "Data", "Peer", "Peer, s", "Command", "Rust", "Python"], (cells for _, cells in rows)
    )


if __name__ == "__main__":
    main()
