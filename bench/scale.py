"""Millions of rows, beside UMAP. A score is that of a 10-NN vote of training rows on fresh rows."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from umap import UMAP

import synthetic
from synthetic import Floats, Labels
from timing import WORK, Run, print_table, tangentia, timed

FRESH = np.repeat(np.arange(20), 200)
VOTERS = 200_000
MODEL = WORK / "scale.model"


def every(labels: Labels) -> slice:
    return slice(None, None, max(len(labels) // VOTERS, 1))


def scores(voters: Floats, labels: Labels, fresh: Floats) -> str:
    """The accuracy, with each cluster weighted by its size, and the recall of the rarest."""
    found = KNeighborsClassifier(10).fit(voters, labels[every(labels)]).predict(fresh)
    right = found == FRESH
    return f"{np.average(right, weights=np.bincount(labels)[FRESH]):.4f} ({right[FRESH == 19].mean():.3f})"


def save(name: str, rows: Any) -> Path:
    if sparse.issparse(rows):
        sparse.save_npz(WORK / f"{name}.npz", rows, compressed=False)
        return WORK / f"{name}.npz"
    np.save(WORK / f"{name}.npy", rows)
    return WORK / f"{name}.npy"


def ours(path: Path, rows: Any, labels: Labels, fresh: Any, *options: object) -> tuple[Run, list[str]]:
    def embed(rows: Any) -> Floats:
        tangentia("embed", MODEL, save("part", rows), "--with", "map,code", "-o", WORK / "out.npy")
        return np.asarray(np.load(WORK / "out.npy"))

    run = tangentia("fit", path, "-o", MODEL, "--json", *options)
    voters, found = embed(rows[every(labels)]), embed(fresh)
    code, on_map = (scores(voters[:, part], labels, found[:, part]) for part in (slice(2, None), slice(2)))
    sampled = json.loads(run.output)["sampled_rows"] or len(labels)
    return run, [f"{run.seconds:.1f}", f"{run.megabytes:.0f}", f"{sampled:,}", code, on_map]


def umap() -> UMAP:
    return UMAP(compatibility_layout=False)


def beside(name: str, make: Callable[[], Any], rows: Any, labels: Labels, fresh: Any) -> list[list[object]]:
    run, own = ours(save("scale", rows), rows, labels, fresh)
    make().fit(rows[:: len(labels) // 6000])
    peer = make()
    places, seconds = timed(peer.fit_transform, rows)
    on_map = scores(places[every(labels)], labels, peer.transform(fresh))
    shape = f"{rows.shape[0]:,} × {rows.shape[1]:,}"
    return [
        [shape, "Tangentia", *own],
        [shape, name, f"{seconds:.1f} ({seconds / run.seconds:.1f}x)", "", "all", "", on_map],
    ]


def million() -> list[list[object]]:
    labels = synthetic.labels_of(1_000_000)
    return beside("UMAP", umap, synthetic.dense(labels, 128), labels, synthetic.dense(FRESH, 128, 1))


def words() -> list[list[object]]:
    labels = synthetic.labels_of(200_000)
    rows, fresh = synthetic.counts(labels, 30_000, 0.03), synthetic.counts(FRESH, 30_000, 0.03, 1)
    name = f"TF-IDF, TruncatedSVD(50), UMAP; {rows.nnz / np.prod(rows.shape):.1%} of cells set"
    return beside(
        name, lambda: make_pipeline(TfidfTransformer(), TruncatedSVD(50), umap()), rows, labels, fresh
    )


def ten_million() -> list[list[object]]:
    labels, path = synthetic.labels_of(10_000_000), WORK / "scale.npy"
    synthetic.save_dense(path, labels, 64)
    rows, fresh, shape = np.load(path, mmap_mode="r"), synthetic.dense(FRESH, 64, 1), "10,000,000 × 64"
    table: list[list[object]] = [
        [shape, "Tangentia, `--memory 200M`", *ours(path, rows, labels, fresh, "--memory", "200M")[1]],
        [shape, "Tangentia", *ours(path, rows, labels, fresh)[1]],
    ]
    run = tangentia("embed", MODEL, path, "-o", WORK / "out.parquet")
    rate = f"{run.seconds:.1f} ({len(labels) / run.seconds:,.0f} rows/s)"
    return [*table, [shape, "`embed`, to Parquet", rate, f"{run.megabytes:.0f}", "", "", ""]]


def main() -> None:
    parts = {"million": million, "ten-million": ten_million, "sparse": words}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="unused: the sets are generated")
    parser.add_argument("--parts", default=",".join(parts))
    chosen = parser.parse_args().parts.split(",")
    header = ["Data", "Job", "Seconds", "Peak MB", "Rows learned from", "Code (rarest)", "Map (rarest)"]
    print_table(header, (row for name in chosen for row in parts[name]()))


if __name__ == "__main__":
    main()
