"""The Python package on MNIST: against the command, UMAP and onnxruntime, and across Dask workers."""

import subprocess
import sys
import timeit
from collections.abc import Callable
from statistics import median

import dask.array
import numpy as np
import onnxruntime
import tangentia.dask
from distributed import Client, LocalCluster
from sklearn.neighbors import KNeighborsClassifier
from tangentia import Embedder
from umap import UMAP

from answers import MODEL, arguments, saved
from datasets import LOADERS, Split
from timing import SEEDS, WORK, print_table, timed
from timing import tangentia as command

IMPORT = """
import time, sklearn.base
start = time.perf_counter()
from tangentia import Embedder
print(time.perf_counter() - start)
"""


def line(
    job: str, peer: str, ours: Callable[[], float], theirs: Callable[[], float], turns: int = 5
) -> list[object]:
    own, other = map(median, zip(*((ours(), theirs()) for _ in range(turns)), strict=True))
    return [job, peer, f"{1000 * own:.4g} / {1000 * other:.4g}", f"{other / own:.2f}x"]


def speed(split: Split) -> None:
    train, model = split.train.astype(np.float32), Embedder()
    many, one = np.resize(train, (100_000, 784)), split.test[:1].astype(np.float32)
    train_file, many_file = saved("train", train), saved("rows", many)
    peer = UMAP(compatibility_layout=False).fit(train)
    peer.transform(one)
    lines = [
        line(
            "`fit`, 60,000 rows",
            "the command",
            lambda: timed(model.fit, train)[1],
            lambda: command("fit", train_file, "-o", MODEL).seconds,
        ),
        line(
            "`transform`, 100,000 rows",
            "the command",
            lambda: timed(model.transform, many)[1],
            lambda: command("embed", MODEL, many_file, "-o", WORK / "codes.npy").seconds,
        ),
        line(
            "`transform_map`, one row",
            "UMAP",
            lambda: timeit.timeit(lambda: model.transform_map(one), number=1000) / 1000,
            lambda: timeit.timeit(lambda: peer.transform(one), number=10) / 10,
        ),
    ]
    session = onnxruntime.InferenceSession(model.to_onnx(outputs=["code"]))

    def in_batches(size: int) -> float:
        return timed(
            lambda: [
                session.run(None, {"input": many[first : first + size]})
                for first in range(0, len(many), size)
            ]
        )[1]

    lines.append(
        line(
            "`transform`, 100,000 rows",
            "onnxruntime, at its best batch size",
            lambda: timed(model.transform, many)[1],
            lambda: min(map(in_batches, (256, 2048, len(many)))),
        )
    )
    print_table(["Job", "Peer", "Milliseconds: ours / peer", "Lead"], lines)
    imports = [float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(5)]
    wheel = next((WORK / "wheels").glob("*.whl")).stat().st_size
    print(f"import, beyond scikit-learn's: {1000 * median(imports):.0f} ms; wheel: {wheel / 1e6:.1f} MB\n")


def across_workers(split: Split) -> None:
    order = np.argsort(split.train_labels, kind="stable")
    rows, labels = split.train[order], split.train_labels[order]

    def scores(fit: Callable[[Embedder], Embedder], seed: int) -> list[float]:
        model, seconds = timed(fit, Embedder(random_state=seed))
        applied = (model.transform, model.transform_map)
        return [
            *(
                KNeighborsClassifier(10).fit(apply(rows), labels).score(apply(split.test), split.test_labels)
                for apply in applied
            ),
            seconds,
        ]

    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster),
    ):
        partitions = dask.array.from_array(rows, (tuple(np.bincount(labels)), (784,))).persist()
        fits: dict[str, Callable[[Embedder], Embedder]] = {
            "local": lambda model: model.fit(rows),
            "two workers, a partition for each class": lambda model: tangentia.dask.fit(model, partitions),
        }
        medians = {
            name: np.median([scores(fit, seed) for seed in SEEDS], axis=0) for name, fit in fits.items()
        }
    lines = [
        [name, f"{code:.4f}", f"{places:.4f}", f"{seconds:.1f}"]
        for name, (code, places, seconds) in medians.items()
    ]
    print_table(["Fit", "10-NN accuracy: code", "Map", "Seconds"], lines)


if __name__ == "__main__":
    options = arguments(__doc__, ["speed", "dask"])
    for part in options.parts:
        (speed if part == "speed" else across_workers)(LOADERS["mnist"](options.data))
