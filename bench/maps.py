"""Fit and embed beside UMAP: time, accuracy on unseen rows, reconstruction, memory and model size.

UMAP runs warm, unseeded (which lets it use every core) and on rows already in memory. The pictures of
the last seed's maps go to bench/.work/maps.png.
"""

import argparse
import warnings
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import KNeighborsClassifier
from umap import UMAP

from datasets import LOADERS, Split
from timing import SEEDS, WORK, print_table, tangentia, timed

Scores = dict[str, float]
Points = NDArray[np.float32]


def accuracy(split: Split, train: Points, test: Points) -> float:
    return float(KNeighborsClassifier(10).fit(train, split.train_labels).score(test, split.test_labels))


def for_peers(split: Split) -> tuple[Any, Any]:
    """The rows as an expert would give them to UMAP or PCA."""
    if issparse(split.train):
        weights = TfidfTransformer(sublinear_tf=True).fit(split.train)
        return weights.transform(split.train), weights.transform(split.test)
    return split.train.astype(np.float32), split.test.astype(np.float32)


def run_umap(split: Split) -> tuple[Scores, Points]:
    train, test = for_peers(split)
    peer = UMAP(compatibility_layout=False, metric="cosine" if issparse(train) else "euclidean")
    points, fit = timed(peer.fit_transform, train)
    unseen, embed = timed(peer.transform, test)
    return {"fit": fit, "embed": embed, "both": fit + embed, "map": accuracy(split, points, unseen)}, points


def run_pca(split: Split, dims: int) -> Scores:
    train, test = for_peers(split)
    pca = PCA(dims, random_state=0).fit(train)
    codes = pca.transform(test)
    error = np.nan if issparse(test) else np.mean((pca.inverse_transform(codes) - test) ** 2)
    return {"code": accuracy(split, pca.transform(train), codes), "error": float(error)}


def run_ours(split: Split, effort: str, seed: int) -> tuple[Scores, Points]:
    train, test = split.files or (WORK / "train.npy", WORK / "test.npy")
    if split.files is None:
        np.save(train, split.train)
        np.save(test, split.test)
    model, outputs = WORK / "bench.model", [WORK / f"{name}.npy" for name in ("seen", "unseen", "decoded")]
    fit = tangentia("fit", train, "-o", model, "--effort", effort, "--seed", seed)
    embed = tangentia("embed", model, test, "--with", "map,code", "-o", outputs[1])
    tangentia("embed", model, train, "--with", "map,code", "-o", outputs[0])
    tangentia("reconstruct", model, test, "-o", outputs[2])
    seen, unseen, decoded = map(np.load, outputs)
    scores = {
        "fit": fit.seconds,
        "embed": embed.seconds,
        "both": fit.seconds + embed.seconds,
        "map": accuracy(split, seen[:, :2], unseen[:, :2]),
        "code": accuracy(split, seen[:, 2:], unseen[:, 2:]),
        "dims": seen.shape[1] - 2,
        "error": np.nan if issparse(split.test) else float(np.mean((decoded - split.test) ** 2)),
        "memory": fit.megabytes,
        "size": model.stat().st_size / 1e6,
    }
    return scores, seen[:, :2]


def medians(runs: tuple[tuple[Scores, Points], ...]) -> Scores:
    return {name: float(np.median([scores[name] for scores, _ in runs])) for name in runs[0][0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--sets", default=",".join(LOADERS))
    parser.add_argument("--effort", default="normal")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    names = options.sets.split(",")
    figure, axes = plt.subplots(2, len(names), figsize=(3.4 * len(names), 6.8), squeeze=False)
    speed, quality = [], []
    for name, panels in zip(names, axes.T, strict=True):
        split = LOADERS[name](options.data)
        run_umap(Split(split.train[:6000], split.test, split.train_labels[:6000], split.test_labels))
        turns = [(run_ours(split, options.effort, seed), run_umap(split)) for seed in SEEDS]
        ours, umap = map(medians, zip(*turns, strict=True))
        pca = run_pca(split, int(ours["dims"]))
        rows, columns = split.train.shape
        speed.append(
            [name, f"{rows:,} × {columns:,}", f"{ours['fit']:.2f} / {umap['fit']:.2f}"]
            + [f"{ours['embed']:.3f} / {umap['embed']:.2f}"]
            + [f"{umap[part] / ours[part]:.1f}x" for part in ("both", "embed")]
            + [f"{ours['memory']:.0f}", f"{ours['size']:.2f}"]
        )
        error = "" if np.isnan(ours["error"]) else f"{ours['error'] / pca['error']:.2f}x"
        quality.append(
            [name, f"{ours['map']:.4f} / {umap['map']:.4f}", f"{ours['code']:.4f} / {pca['code']:.4f}", error]
        )
        for panel, title, (_, points) in zip(panels, ("Tangentia", "UMAP"), turns[-1], strict=True):
            panel.scatter(*points.T, c=split.train_labels, cmap="tab20", s=min(8, 12000 / rows), linewidths=0)
            panel.set(title=f"{name}: {title}", xticks=[], yticks=[])
    header = ["Data", "Training rows", "Fit, s: ours / UMAP", "Embed, s: ours / UMAP"]
    print_table([*header, "Lead, both", "Lead, embed", "Peak MB", "Model MB"], speed)
    print_table(["Data", "Map: ours / UMAP", "Code: ours / PCA", "Reconstruction error against PCA"], quality)
    figure.tight_layout()
    figure.savefig(WORK / "maps.png", dpi=90)


if __name__ == "__main__":
    main()
