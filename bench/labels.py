"""Classifiers from a few labels, on unseen rows. Each seed draws its own labels, as many of each class."""

import csv
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelSpreading

from answers import FIVE_SEEDS, arguments, image_options, median_and_worst, saved
from datasets import LOADERS, Split, held_out
from timing import WORK, print_table, tangentia


def some_labels(split: Split, each: int | None, seed: int) -> NDArray[np.intp]:
    """Class numbers, with -1 for unknown."""
    classes = np.unique(split.train_labels, return_inverse=True)[1]
    labels, random = np.full(len(classes), -1), np.random.default_rng(seed)
    for number in range(classes.max() + 1):
        labels[random.permutation(np.flatnonzero(classes == number))[:each]] = number
    return labels


def right(split: Split, predicted: Any) -> float:
    return float(np.mean(np.unique(split.train_labels)[predicted] == split.test_labels))


def ours(split: Split, each: int | None, options: list[str]) -> list[dict[str, float]]:
    """One result for each seed. Nothing is timed, so the seeds run side by side on one thread each."""
    train, test = saved("train", split.train), saved("test", split.test)

    def run(seed: int) -> dict[str, float]:
        file, model, answers = (WORK / f"labels-{seed}.{kind}" for kind in ("txt", "model", "csv"))
        np.savetxt(file, some_labels(split, each, seed), "%d")
        known = ["--classify", "--labels-file", file, "--unlabeled", -1]
        fit = tangentia("fit", train, "-o", model, "--json", "--threads", 1, "--seed", seed, *known, *options)
        tangentia("embed", model, test, "--with", "label,confidence", "-o", answers)
        rows = list(csv.DictReader(answers.read_text().splitlines()))
        return {
            "accuracy": right(split, [int(row["predicted_label"]) for row in rows]),
            "confidence": mean(float(row["confidence"]) for row in rows),
            "reported": json.loads(fit.output)["held_out"]["accuracy"],
        }

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(run, FIVE_SEEDS))


def mnist_line(split: Split, each: int | None, options: list[str]) -> list[object]:
    runs = ours(split, each, options)
    errors = {key: [100 - 100 * run[key] for run in runs] for key in runs[0]}
    return [
        "yes, at best effort" if options else "no",
        "all" if each is None else f"{10 * each:,}",
        f"{median(errors['accuracy']):.2f} ({max(errors['accuracy']):.2f})",
        *(f"{median(errors[key]):.2f}" for key in ("reported", "confidence")),
    ]


def peers(split: Split, labels: NDArray[np.intp]) -> list[float]:
    """The accuracy of four settings of LabelSpreading, and then of six of logistic regression."""
    spreading, regression, scaler = [], [], StandardScaler().fit(split.train)
    for train, test in [
        (split.train, split.test),
        (scaler.transform(split.train), scaler.transform(split.test)),
    ]:
        for alpha in (0.2, 0.9):
            spreading.append(
                right(
                    split, LabelSpreading("knn", alpha=alpha, max_iter=200).fit(train, labels).predict(test)
                )
            )
        for prior in (0.1, 1, 10):
            regression.append(
                right(
                    split,
                    LogisticRegression(C=prior).fit(train[labels >= 0], labels[labels >= 0]).predict(test),
                )
            )
    return spreading + regression


def table_line(name: str, split: Split) -> list[object]:
    draws = [some_labels(split, 10, seed) for seed in FIVE_SEEDS]
    scores = [run["accuracy"] for run in ours(split, 10, [])]
    settings = np.median([peers(split, labels) for labels in draws], axis=0)
    # Usual: the default strength on standardised columns. Best: picked by the unseen rows themselves.
    usual, best = [settings[2], settings[8]], [settings[:4].max(), settings[4:].max()]
    return [
        name,
        f"{len(split.train):,}",
        median_and_worst(scores),
        *(f"{a:.3f} / {b:.3f}" for a, b in zip(usual, best, strict=True)),
    ]


def tables(data: Path) -> dict[str, Split]:
    bundled = {
        "digits": load_digits,
        "breast cancer": load_breast_cancer,
        "wine": load_wine,
        "iris": load_iris,
    }
    given = {name: LOADERS[name](data) for name in ("pendigits", "cells")}
    return given | {name: held_out(*load(return_X_y=True)) for name, load in bundled.items()}


if __name__ == "__main__":
    options = arguments(__doc__, ["tables", "pixels", "images"])
    if "tables" in options.parts:
        header = [
            "Data",
            "Training rows",
            "Ours (worst)",
            "LabelSpreading: usual / best",
            "Logistic regression: usual / best",
        ]
        print_table(header, (table_line(*table) for table in tables(options.data).items()))
    jobs: dict[str, list[tuple[int | None, list[str]]]] = {
        "pixels": [(each, []) for each in (10, 100, None)],
        "images": [(each, ["--effort", "best", *image_options("mnist")]) for each in (10, 100, None)],
    }
    if chosen := [job for part in options.parts for job in jobs.get(part, [])]:
        mnist = LOADERS["mnist"](options.data)
        header = [
            "Image shape used",
            "Labels",
            "Test error, % (worst)",
            "Reported error",
            "Error by confidence",
        ]
        print_table(header, (mnist_line(mnist, *job) for job in chosen))
