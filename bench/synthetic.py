"""Generated sets of any size: curved clusters of very unequal size, sorted by cluster."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.float32]
Labels = NDArray[np.int64]

LATENT, BENDS, BLOCK = 4, 24, 50_000


def labels_of(rows: int, clusters: int = 20) -> Labels:
    """The last cluster has 0.1% of the rows, or three, and the first about 250 times as many."""
    rare = max(rows // 1000, 3)
    shares = 0.01 ** np.linspace(0, 1, clusters - 1)
    ends = np.round(np.cumsum(shares) / shares.sum() * (rows - rare))
    return np.searchsorted(ends, np.arange(rows), side="right")


def blocks(labels: Labels, width: int, seed: int) -> Iterator[Floats]:
    """Each cluster is a bent sheet of four dimensions, as wide as the gaps between clusters, under noise."""
    random = np.random.default_rng(seed)
    for cluster, size in enumerate(np.bincount(labels)):
        own = np.random.default_rng([width, cluster])
        centre, axes = 0.5 * own.normal(size=width), own.normal(size=(BENDS, width)) / np.sqrt(BENDS)
        turns, phases = own.normal(size=(LATENT, BENDS)), own.uniform(0, 2 * np.pi, BENDS)
        for first in range(0, size, BLOCK):
            places = random.uniform(-1, 1, (min(BLOCK, size - first), LATENT))
            rows = np.sin(places @ turns + phases, dtype=np.float32) @ axes.astype(np.float32)
            yield rows + centre.astype(np.float32) + 0.5 * random.standard_normal(rows.shape, np.float32)


def dense(labels: Labels, width: int, seed: int = 0) -> Floats:
    return np.concatenate(list(blocks(labels, width, seed)))


def save_dense(path: Path, labels: Labels, width: int) -> None:
    """Block by block, so that the file may be larger than memory."""
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (len(labels), width)}
        np.lib.format.write_array_header_1_0(file, header)
        for block in blocks(labels, width, 0):
            block.tofile(file)


def counts(labels: Labels, width: int, density: float, seed: int = 0) -> sparse.csr_matrix:
    """Each row draws its words from 64 topics, whose weights are a row of `blocks`."""
    random, words = np.random.default_rng(seed), int(1.04 * density * width)
    topics, parts = np.random.default_rng(0).integers(width, size=(64, width // 16), dtype=np.int32), []
    for block in blocks(labels, 64, seed):
        for weights in np.array_split(np.exp(block, dtype=float), 1 + len(block) // 5000):
            shares = random.multinomial(words, weights / weights.sum(1, keepdims=True))
            drawn = np.repeat(np.tile(np.arange(64), len(weights)), shares.ravel())
            columns = topics[drawn, (topics.shape[1] * random.random(len(drawn)) ** 2).astype(int)]
            cells = (np.ones(len(drawn), np.float32), columns, np.arange(0, len(drawn) + 1, words))
            parts.append(sparse.csr_matrix(cells, shape=(len(weights), width)))
            parts[-1].sum_duplicates()
    return sparse.vstack(parts, format="csr")
