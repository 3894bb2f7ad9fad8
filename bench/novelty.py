"""Leaves each class out of training in turn, and scores how well its test rows are told from the others."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

from answers import MODEL, arguments, saved
from datasets import LOADERS, Split
from timing import WORK, print_table, tangentia, timed

Array = NDArray[Any]
Scorer = Callable[[Array], Any]


def pca(dims: int, train: Array) -> Scorer:
    model = PCA(dims, svd_solver="covariance_eigh").fit(train)
    return lambda rows: ((model.inverse_transform(model.transform(rows)) - rows) ** 2).sum(axis=1)


def forest(train: Array) -> Scorer:
    model = IsolationForest(random_state=0, n_jobs=-1).fit(train)
    return lambda rows: -model.score_samples(rows)


def neighbors(train: Array) -> Scorer:
    model = NearestNeighbors(n_neighbors=5, algorithm="brute", n_jobs=-1).fit(train)
    return lambda rows: model.kneighbors(rows)[0].mean(axis=1)


PEERS: dict[str, Callable[[Array], Scorer]] = {
    "PCA's error, 16": lambda train: pca(16, train),
    "PCA's error, 64": lambda train: pca(64, train),
    "Isolation Forest": forest,
    "5-NN distance": neighbors,
}


def without(split: Split, label: int) -> list[list[float]]:
    """For ours and each peer: the AUROC, the seconds to score, and the share of normal rows flagged."""
    train, is_novel = split.train[split.train_labels != label], split.test_labels == label
    tangentia("fit", saved("train", train), "-o", MODEL, "--seed", label)
    embed = tangentia(
        "embed", MODEL, saved("test", split.test), "--with", "novelty,is_novel", "-o", WORK / "novelty.npy"
    )
    novelty, flags = np.load(WORK / "novelty.npy").T
    lines = [[roc_auc_score(is_novel, novelty), embed.seconds, flags[~is_novel].mean()]]
    for peer in PEERS.values():
        scores, seconds = timed(peer(train.astype(np.float32)), split.test.astype(np.float32))
        lines.append([roc_auc_score(is_novel, scores), seconds, np.nan])
    return lines


if __name__ == "__main__":
    options = arguments(__doc__, ["mnist", "fashion"])
    for name in options.parts:
        split = LOADERS[name](options.data)
        means = np.mean([without(split, label) for label in range(10)], axis=0)
        lines = [
            [method, f"{auroc:.3f}", f"{seconds:.3f}", "" if np.isnan(flagged) else f"{flagged:.2%}"]
            for method, (auroc, seconds, flagged) in zip(["Tangentia", *PEERS], means, strict=True)
        ]
        print_table([name, "Mean AUROC", "Seconds to score 10,000", "Normal rows flagged"], lines)
