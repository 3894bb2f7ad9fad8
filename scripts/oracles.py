"""Stores what scikit-learn and SciPy compute on small random data, for the library's tests to match.

Run it from the repository's root, in the environment that `bench/run` sets up.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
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


if __name__ == "__main__":
    text = json.dumps({"evaluate": evaluation()}, default=lambda array: array.tolist(), separators=(",", ":"))
    Path("crates/tangentia/tests/cases/oracles.json").write_text(text + "\n")
