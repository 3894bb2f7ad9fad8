"""Each command at a usual size, and at ten times its rows, columns, clusters or classes."""

import argparse
from pathlib import Path

import numpy as np

import synthetic
from timing import WORK, Run, print_table, tangentia

ROWS, COLUMNS, GROUPS = 10_000, 50, 10
SIZES = {
    "rows": (10 * ROWS, COLUMNS, GROUPS),
    "columns": (ROWS, 10 * COLUMNS, GROUPS),
    "groups": (ROWS, COLUMNS, 10 * GROUPS),
}
COMMANDS = [
    "fit {data} -o {work}/g.model",
    "fit {data} --clusters {groups} -o {work}/other.model",
    "fit {data} --classify --labels-file {work}/few.npy --unlabeled -1 -o {work}/other.model",
    "fit {data} --method gae -o {work}/other.model",
    "embed {model} {data} --with code,map,novelty -o {work}/codes.parquet",
    "decode {model} {work}/codes.parquet -o {work}/out.npy",
    "reconstruct {model} {data} -o {work}/out.npy",
    "evaluate {model} {data} --labels-file {work}/labels.npy",
    "explain {model} {data} -o {work}/out.csv",
    "sample {model} {data} -o {work}/out.npy",
    "plot map {model} {data} --labels-file {work}/labels.npy -o {work}/out.png",
    "report {model} {data} --labels-file {work}/labels.npy -o {work}/out.html",
    "graph {data} -o {work}/out.mtx",
    "tune {data} --effort fast --search dims=8,16 -o {work}/other.model",
    "update {model} {data} -o {work}/other.model",
    "export {model} -o {work}/out.onnx",
    "inspect {data}",
]


def few_of(labels: synthetic.Labels) -> synthetic.Labels:
    """Ten labels a class, and -1 for the other rows."""
    return np.where(np.arange(len(labels)) - np.searchsorted(labels, labels) < 10, labels, -1)


def measure(rows: int, columns: int, groups: int) -> list[Run]:
    labels = synthetic.labels_of(rows, groups)
    synthetic.save_dense(WORK / "g.npy", labels, columns)
    np.save(WORK / "labels.npy", labels)
    np.save(WORK / "few.npy", few_of(labels))
    names = {"data": WORK / "g.npy", "model": WORK / "g.model", "work": WORK, "groups": groups}
    return [tangentia(*(word.format(**names) for word in command.split())) for command in COMMANDS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="unused: the sets are generated")
    parser.parse_args()
    usual, larger = measure(ROWS, COLUMNS, GROUPS), [measure(*size) for size in SIZES.values()]
    table = []
    for command, base, *runs in zip(COMMANDS, usual, *larger, strict=True):
        shown = [
            word for word in command.split() if word in ("--clusters", "--classify", "--method", "gae", "map")
        ]
        cells = [f"{run.seconds / base.seconds:.1f}x, {run.megabytes / base.megabytes:.1f}x" for run in runs]
        table.append(
            [
                f"`{' '.join([command.split()[0], *shown])}`",
                f"{base.seconds:.2f} s, {base.megabytes:.0f} MB",
                *cells,
            ]
        )
    print_table(
        ["Command", f"{ROWS:,} × {COLUMNS}, {GROUPS} groups", *(f"10x the {name}" for name in SIZES)], table
    )


if __name__ == "__main__":
    main()
