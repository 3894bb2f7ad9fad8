"""The 15-neighbour graph beside warm pynndescent, at its cheapest setting that reaches a recall of 0.99."""

import argparse
from pathlib import Path
from statistics import median

import numpy as np
from numpy.typing import NDArray
from pynndescent import NNDescent
from scipy.io import mmread
from sklearn.neighbors import NearestNeighbors

from datasets import LOADERS
from timing import SEEDS, WORK, print_table, tangentia, timed

NEIGHBORS = 15
Indices = NDArray[np.int64]


def descend(rows: NDArray[np.float32], width: int) -> Indices:
    found: Indices = NNDescent(rows, n_neighbors=width + 1, low_memory=False, n_jobs=-1).neighbor_graph[0]
    return found[:, 1 : NEIGHBORS + 1]


def compare(name: str, data: Path) -> list[object]:
    split = LOADERS[name](data)
    assert split.files is not None
    rows = split.train.astype(np.float32)
    sample = np.random.default_rng(0).choice(len(rows), 3000, replace=False)
    truth = NearestNeighbors(n_neighbors=NEIGHBORS + 1).fit(rows).kneighbors(rows[sample])[1][:, 1:]

    def recall(found: Indices) -> float:
        return float((found[sample, :, None] == truth[:, None, :]).any(axis=1).mean())

    width = next(width for width in range(NEIGHBORS, 60, 2) if recall(descend(rows, width)) >= 0.99)
    ours, peer = [], []
    for seed in SEEDS:
        run = tangentia("graph", split.files[0], "-o", WORK / "graph.mtx", "--seed", seed)
        ours.append((run.seconds, recall(mmread(WORK / "graph.mtx").tocsr().indices.reshape(-1, NEIGHBORS))))
        found, seconds = timed(descend, rows, width)
        peer.append((seconds, recall(found)))
    (time, share), (peer_time, peer_share) = (map(median, zip(*runs, strict=True)) for runs in (ours, peer))
    return [
        name,
        f"{time:.2f} / {peer_time:.2f}",
        f"{share:.4f} / {peer_share:.4f}",
        f"{peer_time / time:.1f}x",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    folder = parser.parse_args().data
    header = ["Data", "Seconds: ours / pynndescent", "Recall: ours / pynndescent", "Lead"]
    print_table(header, [compare(name, folder) for name in ("mnist", "fashion")])
