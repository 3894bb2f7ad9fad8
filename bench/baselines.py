"""k-means, LPP, GNMF and logistic regression, beside scikit-learn, SciPy and NumPy, on MNIST."""

import argparse
import json
import subprocess
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

from datasets import LOADERS
from timing import ROOT, WORK, print_table, tangentia, timed

Rows = NDArray[np.float32]
Outcome = tuple[float, str]
DIMS, ROUNDS = 20, 200


def symmetric_graph(rows: Rows) -> Any:
    near = kneighbors_graph(rows, 5).astype(np.float32)
    return near.maximum(near.T)


def lpp(rows: Rows) -> None:
    edges, scores = symmetric_graph(rows), PCA(100, whiten=True).fit_transform(rows)
    eigh(scores.T @ (edges @ scores), scores.T @ (np.asarray(edges.sum(axis=1)) * scores))


def gnmf(rows: Rows) -> None:
    rows, random = normalize(rows), np.random.default_rng(0)
    edges = 100 * symmetric_graph(rows)
    degrees = np.asarray(edges.sum(axis=1))
    codes, basis = (random.random((size, DIMS), np.float32) for size in rows.shape)
    for _ in range(ROUNDS):
        basis *= (rows.T @ codes) / (basis @ (codes.T @ codes) + 1e-30)
        codes *= (rows @ basis + edges @ codes) / (codes @ (basis.T @ basis) + degrees * codes + 1e-30)


def line(name: str, ours: Callable[[], Outcome], peer: Callable[[], Outcome]) -> list[object]:
    turns = [(ours(), peer()) for _ in range(3)]
    own, other = (median(seconds for seconds, _ in runs) for runs in zip(*turns, strict=True))
    results = " / ".join(result for _, result in turns[-1] if result)
    return [name, f"{own:.2f} / {other:.2f}", f"{other / own:.1f}x", results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    split = LOADERS["mnist"](parser.parse_args().data)
    rows, pca = split.train[:10_000] / np.float32(255), PCA(64).fit(split.train[:10_000])
    scores, unseen = (pca.transform(part).astype(np.float32) for part in (split.train, split.test))
    arrays = {"rows": rows, "scores": scores, "unseen": unseen, "labels": split.train_labels}
    files = {name: WORK / f"{name}.npy" for name in arrays}
    for name, array in arrays.items():
        np.save(files[name], array)
    model = WORK / "baseline.model"

    def our_kmeans() -> Outcome:
        words = [str(word) for word in (ROOT / "target/release/examples/kmeans", files["scores"], 10, 10)]
        inertia, seconds = map(float, subprocess.check_output(words).split())
        return seconds, f"inertia {inertia:.5g}"

    def peer_kmeans() -> Outcome:
        fitted, seconds = timed(KMeans(10, n_init=10, random_state=0).fit, scores)
        return seconds, f"{fitted.inertia_:.5g}"

    def our_logistic() -> Outcome:
        options = ["--method", "pca", "--dims", 64, "--classify", "--labels-file", files["labels"]]
        seconds = tangentia("fit", files["scores"], "-o", model, *options).seconds
        np.save(WORK / "truth.npy", split.test_labels)
        run = tangentia("evaluate", model, files["unseen"], "--labels-file", WORK / "truth.npy", "--json")
        return seconds, f"accuracy {json.loads(run.output)['classifier_accuracy']:.4f}"

    def peer_logistic() -> Outcome:
        pipeline = make_pipeline(StandardScaler(), LogisticRegression())
        seconds = timed(pipeline.fit, scores, split.train_labels)[1]
        return seconds, f"{pipeline.score(unseen, split.test_labels):.4f}"

    def our_fit(method: str) -> Callable[[], Outcome]:
        return lambda: (
            tangentia("fit", files["rows"], "-o", model, "--method", method, "--dims", DIMS).seconds,
            "",
        )

    lines = [
        line("k-means, 60,000 × 64, 10 clusters, 10 starts", our_kmeans, peer_kmeans),
        line("logistic regression, 60,000 × 64", our_logistic, peer_logistic),
        line("LPP, 10,000 × 784", our_fit("lpp"), lambda: (timed(lpp, rows)[1], "")),
        line("GNMF, 10,000 × 784, 200 rounds", our_fit("gnmf"), lambda: (timed(gnmf, rows)[1], "")),
    ]
    print_table(["Job", "Seconds: ours / peer", "Lead", "Result: ours / peer"], lines)


if __name__ == "__main__":
    main()
