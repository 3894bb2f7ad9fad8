"""What the benchmarks of clusters, labels and novelty share."""

import argparse
import warnings
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from timing import WORK

FIVE_SEEDS = range(5)
MODEL = WORK / "answers.model"
IMAGE_SIDES = {"mnist": 28, "fashion": 28, "usps": 16, "coil20": 32}


def arguments(description: str | None, parts: Sequence[str]) -> argparse.Namespace:
    warnings.simplefilter("ignore")
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    return parser.parse_args()


def saved(name: str, rows: NDArray[Any]) -> Path:
    np.save(WORK / f"{name}.npy", rows)
    return WORK / f"{name}.npy"


def image_options(name: str) -> list[str]:
    return ["--image-shape", f"{IMAGE_SIDES[name]}x{IMAGE_SIDES[name]}"] if name in IMAGE_SIDES else []


def median_and_worst(scores: Sequence[float]) -> str:
    return f"{median(scores):.4f} ({min(scores):.4f})"
