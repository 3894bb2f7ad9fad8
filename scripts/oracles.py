"""Stores what scikit-learn, SciPy and PyTorch compute on small random data, for the library's tests to match.

Run it from the repository's root, in the environment that `bench/run` sets up.
"""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.linalg import eigh
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.manifold import trustworthiness
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors, kneighbors_graph
from sklearn.preprocessing import StandardScaler


def evaluation() -> dict[str, Any]:
    random = np.random.default_rng(0)
    labels = random.integers(3, size=130)
    rows = ((random.normal(size=(130, 6)) + labels[:, None]) @ random.normal(size=(6, 6))).round(3)
    scaled = StandardScaler().fit(rows[:70]).transform(rows)
    pca = PCA(3).fit(scaled[:70])
    train, test, given = pca.transform(scaled[:70]), pca.transform(scaled[70:]), scaled[70:]
    near = [NearestNeighbors(n_neighbors=10).fit(points).kneighbors()[1] for points in (given, test)]
    vote = KNeighborsClassifier(10)
    return {
        "train": rows[:70],
        "test": rows[70:],
        "train_labels": labels[:70],
        "test_labels": labels[70:],
        "codes": test.round(5),
        "leave_one_out": cross_val_score(vote, test, labels[70:], cv=LeaveOneOut()).mean(),
        "scores": {
            "neighbors_kept": np.mean([len(set(a) & set(b)) / 10 for a, b in zip(*near, strict=True)]),
            "trustworthiness": trustworthiness(given, test, n_neighbors=10),
            "distance_correlation": spearmanr(pdist(given), pdist(test)).statistic,
            "reconstruction_error": np.mean((pca.inverse_transform(test) - given) ** 2),
            "knn_accuracy": vote.fit(train, labels[:70]).score(test, labels[70:]),
        },
    }


def tied_layers() -> dict[str, Any]:
    """The papers' objective from its definitions, with an explicit Jacobian, differentiated by autograd."""
    random = np.random.default_rng(1)
    rows = (random.integers(-3, 9, size=(6, 5)).clip(0) / 8).astype(float)
    graph = np.zeros((6, 6))
    for row, others in enumerate([[1], [0, 2, 3, 5], [], [4, 5], [0, 1, 3], [4]]):
        graph[row, others] = random.integers(1, 9, size=len(others)) / 8
    shapes = [[(5, 4), (1, 4), (1, 5)], [(4, 3), (1, 3), (1, 4)]]
    layers = [[random.integers(-12, 13, size=shape) / 8 for shape in layer] for layer in shapes]

    def loss_and_gradient(fit: str, depth: int) -> list[float]:
        tensors = [[torch.tensor(cells, requires_grad=True) for cells in layer] for layer in layers[:depth]]
        target = codes = torch.tensor(rows)
        loss = torch.zeros((), dtype=torch.float64)
        for weights, bias, _ in tensors:
            encode = partial(lambda w, b, x: torch.sigmoid(x @ w + b[0]), weights, bias)
            loss = loss + 0.6 * torch.func.vmap(torch.func.jacrev(encode))(codes).square().sum() / 6
            codes = encode(codes)
            loss = loss + 1.5 * (torch.tensor(graph) * (codes[:, None] - codes).square().sum(2)).sum() / 6
            mean = codes.mean(0)
            loss = loss + 0.2 * (0.05 * (0.05 / mean).log() + 0.95 * (0.95 / (1 - mean)).log()).sum()
        for weights, _, back in reversed(tensors):
            sums = codes @ weights.T + back
            codes = torch.sigmoid(sums)
        errors = {
            "squared": (sums - target).square(),
            "sigmoid_squared": (codes - target).square(),
            "cross_entropy": torch.nn.functional.binary_cross_entropy(codes, target, reduction="none"),
        }
        loss = loss + errors[fit].sum() / 6
        gradients = torch.autograd.grad(loss, [tensor for layer in tensors for tensor in layer])
        return [round(value, 8) for part in (loss, *gradients) for value in part.flatten().tolist()]

    fits = ("squared", "sigmoid_squared", "cross_entropy")
    results = {fit: [loss_and_gradient(fit, depth) for depth in (1, 2)] for fit in fits}
    return {"rows": rows, "graph": graph, "layers": layers, **results}


def baselines() -> dict[str, Any]:
    """LPP, logistic regression and the scores of a clustering, on the rows of `evaluation`."""
    data = evaluation()
    rows, labels = data["train"], data["train_labels"]
    near = kneighbors_graph(rows, 5).toarray()
    edges, centred = np.maximum(near, near.T), rows - rows.mean(axis=0)
    axes = eigh(centred.T @ edges @ centred, centred.T @ np.diag(edges.sum(axis=1)) @ centred)[1]
    scores = StandardScaler().fit_transform(PCA(3).fit_transform(StandardScaler().fit_transform(rows)))
    clusters = (labels + (np.arange(70) % 4 == 0) * np.arange(70)) % 5
    table = contingency_matrix(labels, clusters)
    return {
        "lpp": (centred @ axes[:, :-3:-1] * np.sqrt(edges.sum())).round(5),
        "confidence": LogisticRegression(tol=1e-8).fit(scores, labels).predict_proba(scores).max(1).round(5),
        "inertia": KMeans(4, n_init=50, random_state=0).fit(rows).inertia_,
        "clusters": clusters,
        "agreement": {
            "accuracy": table[linear_sum_assignment(table, maximize=True)].sum() / 70,
            "nmi": normalized_mutual_info_score(labels, clusters),
            "nmi_max": normalized_mutual_info_score(labels, clusters, average_method="max"),
            "ari": adjusted_rand_score(labels, clusters),
        },
    }


if __name__ == "__main__":
    oracles = {"evaluate": evaluation(), "tied": tied_layers(), "baselines": baselines()}
    text = json.dumps(oracles, default=lambda array: array.tolist(), separators=(",", ":"))
    Path("crates/tangentia/tests/cases/oracles.json").write_text(text + "\n")
