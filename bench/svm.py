"""The RBF SVM of the depth table, on the sets that `reproduce caeh-depth` wrote."""

import argparse
import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC

# Multiples of one over the mean squared distance between rows.
WIDTHS, STRENGTH = (1, 2, 4, 8), 10


def error(model: SVC, gamma: float, data: dict[str, NDArray[np.float32]], part: str) -> float:
    def predict(rows: NDArray[np.float32]) -> NDArray[np.int64]:
        kernel = np.exp(-gamma * euclidean_distances(rows, data["x_train"], squared=True))
        return np.asarray(model.predict(kernel))

    found = np.concatenate([predict(rows) for rows in np.array_split(data[f"x_{part}"], 20)])
    return float(np.mean(found != data[f"y_{part}"]))


def test_error(data: dict[str, NDArray[np.float32]]) -> str:
    squares = euclidean_distances(data["x_train"], squared=True)
    gammas = [width / float(squares.mean()) for width in WIDTHS]
    models = [
        SVC(C=STRENGTH, kernel="precomputed").fit(np.exp(-g * squares), data["y_train"]) for g in gammas
    ]
    model, gamma = min(
        zip(models, gammas, strict=True), key=lambda pair: error(pair[0], pair[1], data, "validation")
    )
    share = error(model, gamma, data, "test")
    return f"{100 * share:.2f} ± {196 * (share * (1 - share) / len(data['y_test'])) ** 0.5:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder that reproduce wrote to")
    out = parser.parse_args().out
    errors = {name: test_error(dict(np.load(out / f"{name}.npz"))) for name in ("rot", "bg-img", "rect")}
    (out / "svm.json").write_text(json.dumps(errors))
    print(errors)


if __name__ == "__main__":
    main()
