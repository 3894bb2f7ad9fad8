"""Clusters of all the rows of each set, scored by labels that the fit never sees."""

from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from evoc import EVoC
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix
from umap import UMAP

from answers import FIVE_SEEDS, MODEL, arguments, image_options, median_and_worst, saved
from datasets import LOADERS
from timing import WORK, print_table, tangentia, timed

SETS = ("mnist", "fashion", "usps", "coil20", "pendigits")
Array = NDArray[Any]


def everything(data: Path, name: str) -> tuple[Array, Array]:
    split = LOADERS[name](data)
    return np.r_[split.train, split.test], np.r_[split.train_labels, split.test_labels]


def accuracy(labels: Array, clusters: Array) -> float:
    """A row that a peer leaves unassigned counts as wrong."""
    table = contingency_matrix(labels[clusters >= 0], clusters[clusters >= 0])
    return float(table[linear_sum_assignment(-table)].sum() / len(labels))


def ours(name: str, rows: Array, count: object, effort: str, seed: int) -> tuple[Array, float]:
    file, options = saved("rows", rows), ["--clusters", count, "--effort", effort, "--seed", seed]
    fit = tangentia("fit", file, "-o", MODEL, *options, *image_options(name))
    embed = tangentia("embed", MODEL, file, "--with", "cluster", "-o", WORK / "clusters.npy")
    return np.load(WORK / "clusters.npy").ravel(), fit.seconds + embed.seconds


def evoc(rows: Array) -> Array:
    return np.asarray(EVoC().fit_predict(rows.astype(np.float32)))


def umap_hdbscan(rows: Array) -> Array:
    """The settings of UMAP's guide to clustering, with its smallest cluster in proportion to the rows."""
    places = UMAP(n_neighbors=30, min_dist=0, compatibility_layout=False).fit_transform(
        rows.astype(np.float32)
    )
    return np.asarray(HDBSCAN(max(10, len(rows) // 140), min_samples=10).fit_predict(places))


def normal(data: Path) -> None:
    rows, labels = everything(data, "mnist")
    evoc(rows[:8000])
    turns = [(ours("mnist", rows, 10, "normal", seed), timed(evoc, rows)) for seed in FIVE_SEEDS]
    lines = [
        [
            name,
            median_and_worst([accuracy(labels, found) for found, _ in runs]),
            f"{median(time for _, time in runs):.1f}",
        ]
        for name, runs in zip(("`--clusters 10`", "EVoC"), zip(*turns, strict=True), strict=True)
    ]
    print_table(["MNIST, normal effort", "Accuracy (worst)", "Seconds"], lines)


def best_line(data: Path, name: str) -> list[object]:
    rows, labels = everything(data, name)
    runs = [ours(name, rows, len(set(labels)), "best", seed) for seed in FIVE_SEEDS]
    scores = median_and_worst([accuracy(labels, found) for found, _ in runs])
    return [
        name,
        f"{len(rows):,}",
        "yes" if image_options(name) else "no",
        scores,
        f"{median(time for _, time in runs):.1f}",
    ]


def auto_line(data: Path, name: str) -> list[object]:
    rows, labels = everything(data, name)
    runs = [ours(name, rows, "auto", "normal", seed)[0] for seed in FIVE_SEEDS]
    counts = sorted(len(set(found)) for found in runs)
    peers = [f"{adjusted_rand_score(labels, peer(rows)):.3f}" for peer in (evoc, umap_hdbscan)]
    scores = median_and_worst([adjusted_rand_score(labels, found) for found in runs])
    return [name, len(set(labels)), f"{counts[0]} to {counts[-1]}", scores, *peers]


if __name__ == "__main__":
    options = arguments(__doc__, ["normal", "auto", "best"])
    if "normal" in options.parts:
        normal(options.data)
    if "auto" in options.parts:
        header = ["Data", "Classes", "Clusters found", "ARI (worst)", "EVoC", "UMAP + HDBSCAN"]
        print_table(header, (auto_line(options.data, name) for name in SETS))
    if "best" in options.parts:
        header = ["Data", "Rows", "Image shape used", "Accuracy (worst)", "Seconds"]
        print_table(header, (best_line(options.data, name) for name in SETS))
