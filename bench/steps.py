"""Milliseconds for one Adam step of a tied sigmoid layer, beside PyTorch (fused Adam) and jitted JAX.

All three use the same closed forms and squared error, and draw their batch from rows in memory. A GAE batch
is a quarter drawn rows and three neighbours of each. The paper's CAE+H takes four noisy copies of the batch.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from scipy.sparse import issparse
from sklearn.preprocessing import normalize

from datasets import LOADERS
from frameworks import Rows, jitted, milliseconds, our_step, pytorch, tied_loss, tied_options, tied_weights
from timing import WORK, print_table

ROWS = 4096


def compare(name: str, rows: Rows, batch: int, units: int, turns: int) -> list[object]:
    np.save(WORK / "steps.npy", rows)
    cells: list[object] = [f"{name}, {batch}, {rows.shape[1]}-{units}"]
    for method in ("ae", "gae", "cae", "caeh", "caeh-paper"):
        job = (partial(tied_loss, method), tied_weights(rows.shape[1], units), rows, batch)
        peers = [pytorch(*job), jitted(*job)] + [pytorch(*job, "sparse")] * (name != "dense")
        best = min(peers, key=milliseconds)
        passes = 4 if method == "gae" else 1
        epochs = max(1, round(7e9 / (ROWS * rows.shape[1] * (units + 20) * passes)))
        times = [
            (
                our_step(WORK / "steps.npy", "--epochs", epochs, *tied_options(method, batch, units)),
                milliseconds(best),
            )
            for _ in range(turns)
        ]
        own, peer = map(median, zip(*times, strict=True))
        cells.append(f"{own:.2f} / {peer:.2f} ({peer / own:.1f}x)")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    random = np.random.default_rng(0)
    shapes = [(256, 784, 500), (64, 784, 1000), (256, 192, 150), (256, 500, 10), (128, 64, 64)]
    cases = [
        ("dense", random.random((ROWS, width), np.float32), batch, units) for batch, width, units in shapes
    ]
    for name in ("mnist", "reuters"):
        rows = LOADERS[name](options.data).train[:ROWS]
        cases.append(
            (name, normalize(rows).toarray() if issparse(rows) else rows / np.float32(255), 256, 500)
        )
    header = ["Rows, batch, shape", "AE", "GAE", "CAE", "CAE+H", "CAE+H, peers with 4 copies"]
    print_table(header, (compare(*case, options.turns) for case in cases))


if __name__ == "__main__":
    main()
