"""The benchmark's data sets, each split into rows to learn from and unseen rows."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat
from sklearn.datasets import load_svmlight_files
from sklearn.model_selection import train_test_split

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist


@dataclass
class Split:
    """Rows are an array or a sparse matrix. `files` are the originals, where the command reads those."""

    train: Any
    test: Any
    train_labels: NDArray[Any]
    test_labels: NDArray[Any]
    files: tuple[Path, Path] | None = None


def read_idx(path: Path) -> NDArray[np.uint8]:
    raw = gzip.decompress(path.read_bytes())
    rows = int.from_bytes(raw[4:8], "big")
    return np.frombuffer(raw, np.uint8, offset=4 + 4 * raw[3]).reshape(rows, -1)


def idx_folder(folder: Path) -> Split:
    train, test = (folder / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k"))
    labels = [read_idx(folder / f"{part}-labels-idx1-ubyte.gz").ravel() for part in ("train", "t10k")]
    return Split(read_idx(train), read_idx(test), labels[0], labels[1], (train, test))


def held_out(rows: NDArray[Any], labels: NDArray[Any]) -> Split:
    """For a set with no split of its own: a quarter of each class is unseen."""
    parts = train_test_split(rows.astype(np.float32), labels, test_size=0.25, stratify=labels, random_state=0)
    return Split(*parts)


def usps(data: Path) -> Split:
    arrays = np.load(data / "usps/usps.npz")
    return Split(arrays["x_train"], arrays["x_test"], arrays["y_train"], arrays["y_test"])


def pendigits(data: Path) -> Split:
    table = np.loadtxt(data / "pendigits/pendigits.csv", delimiter=",")
    return held_out(table[:, :-1], table[:, -1].astype(int))


def coil20(data: Path) -> Split:
    arrays = loadmat(data / "coil20/COIL20.mat")
    return held_out(arrays["fea"], arrays["gnd"].ravel())


def reuters(data: Path) -> Split:
    files = (data / "reuters-r8/r8.train.svm", data / "reuters-r8/r8.test.svm")
    train, train_labels, test, test_labels = load_svmlight_files(files, dtype=np.float32)
    return Split(train, test, train_labels, test_labels, files)


def cells(data: Path) -> Split:
    with h5py.File(data / "pbmc/10x_pbmc68k_reduced.h5ad") as file:
        return held_out(file["X"][:], file["obs"]["bulk_labels"])


LOADERS: dict[str, Callable[[Path], Split]] = {
    "mnist": lambda data: idx_folder(data / "mnist"),
    "fashion": lambda _: idx_folder(FASHION),
    "usps": usps,
    "pendigits": pendigits,
    "coil20": coil20,
    "reuters": reuters,
    "cells": cells,
}
