"""Times Tangentia's readers beside pandas, polars, pyarrow, NumPy and Pillow.

    python bench/readers.py target/release/tangentia

Tangentia is timed as a whole process (`inspect DATA`, which reads every row). A peer is timed inside
Python, after its import, until it holds the same row-major array. Files are in the page cache, every reader
may use all cores, and the best of several runs counts.
"""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from PIL import Image

WORK = Path(__file__).parent / ".work" / "readers"
CORES = os.cpu_count() or 1
Array = NDArray[Any]


@dataclass
class Case:
    """One input: how it is written, and who else reads it."""

    title: str
    name: str
    write: Callable[[Path], object]
    peers: dict[str, Callable[[Path], Array]]


def floats(rows: int, columns: int) -> Array:
    return np.random.default_rng(0).standard_normal((rows, columns), np.float32)


def table(values: Array) -> pl.DataFrame:
    return pl.DataFrame(values, schema=[f"v{column}" for column in range(values.shape[1])], orient="row")


def write_pixels(path: Path) -> None:
    random = np.random.default_rng(0)
    table(random.integers(0, 256, (60_000, 784)) * (random.random((60_000, 784)) < 0.2)).write_csv(path)


def write_lists(path: Path) -> None:
    values = floats(100_000, 384)
    lists = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    pq.write_table(pa.table({"embedding": lists}), path, row_group_size=10_000)


def write_images(count: int, side: int, extension: str, path: Path) -> None:
    path.mkdir()
    random = np.random.default_rng(0)
    for number in range(count):
        coarse = Image.fromarray(random.integers(0, 256, (side // 4, side // 4, 3), np.uint8))
        coarse.resize((side, side), Image.Resampling.BICUBIC).save(path / f"{number}.{extension}")


def pandas_csv(engine: Any, path: Path) -> Array:
    return np.ascontiguousarray(pd.read_csv(path, engine=engine, dtype=np.float32).to_numpy())


def polars_csv(path: Path) -> Array:
    with path.open() as file:
        schema = dict.fromkeys(file.readline().strip().split(","), pl.Float32)
    return np.asarray(pl.read_csv(path, schema=schema).to_numpy(order="c"))


def arrow_columns(path: Path) -> Array:
    columns = pq.read_table(path, memory_map=True).combine_chunks()
    return np.asarray(columns.to_batches()[0].to_tensor(row_major=True))


def arrow_lists(path: Path) -> Array:
    lists = pq.read_table(path, memory_map=True).column(0).combine_chunks()
    return np.asarray(lists.flatten()).reshape(len(lists), -1)


def copy(path: Path) -> Array:
    return np.frombuffer(path.read_bytes(), np.uint8)


def decode_images(paths: list[Path]) -> Array:
    """Shrinks to 128x128, as Tangentia does by default, with JPEG's own fast scaling first."""
    images = []
    for path in paths:
        with Image.open(path) as image:
            size = (min(image.width, 128), min(image.height, 128))
            image.draft("RGB", size)
            images.append(
                np.asarray(image if image.size == size else image.resize(size, Image.Resampling.BILINEAR))
            )
    return np.stack(images)


def pillow(pool: ProcessPoolExecutor, path: Path) -> Array:
    paths = sorted(path.iterdir())
    return np.concatenate(
        list(pool.map(decode_images, [paths[at : at + 100] for at in range(0, len(paths), 100)]))
    )


def cases(pool: ProcessPoolExecutor) -> list[Case]:
    text: dict[str, Callable[[Path], Array]] = {
        "pandas": partial(pandas_csv, "c"),
        "pandas with pyarrow": partial(pandas_csv, "pyarrow"),
        "polars": polars_csv,
    }
    images: dict[str, Callable[[Path], Array]] = {"Pillow, a process for each core": partial(pillow, pool)}
    return [
        Case(
            "CSV, 300,000 x 50 floats", "floats.csv", lambda p: table(floats(300_000, 50)).write_csv(p), text
        ),
        Case("CSV, 60,000 x 784 pixels", "pixels.csv", write_pixels, text),
        Case(
            "Parquet, 500,000 x 64 columns",
            "columns.parquet",
            lambda p: pq.write_table(table(floats(500_000, 64)).to_arrow(), p),
            {"pyarrow": arrow_columns},
        ),
        Case("Parquet, 100,000 lists of 384", "lists.parquet", write_lists, {"pyarrow": arrow_lists}),
        Case(
            ".npy, 500,000 x 128 float32",
            "floats.npy",
            lambda p: np.save(p, floats(500_000, 128)),
            {"a copy into memory": copy, "NumPy": np.load},
        ),
        Case("10,000 PNG of 64x64", "png", partial(write_images, 10_000, 64, "png"), images),
        Case("5,000 JPEG of 128x128", "jpeg", partial(write_images, 5_000, 128, "jpg"), images),
        Case("1,000 JPEG of 512x512, shrunk", "photos", partial(write_images, 1_000, 512, "jpg"), images),
    ]


def best_seconds(jobs: list[Callable[[], object]], repeats: int) -> list[float]:
    """The jobs take turns, so that a busy moment on the machine does not fall on one of them."""
    best = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for at, job in enumerate(jobs):
            # Otherwise pyarrow reuses the pages of its last run, which a first read cannot.
            pa.default_memory_pool().release_unused()
            start = time.perf_counter()
            job()
            best[at] = min(best[at], time.perf_counter() - start)
    return best


def inspect(binary: Path, path: Path) -> None:
    done = subprocess.run([binary, "inspect", path, "--json", "--quiet"], check=True, stdout=subprocess.PIPE)
    json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path, help="a release build of tangentia")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", default="", help="run the inputs whose title holds this text")
    arguments = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    print("| Input | Tangentia | Peer | Peer's time | Peer / Tangentia |\n|---|--:|---|--:|--:|")
    with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
        for case in (case for case in cases(pool) if arguments.only in case.title):
            path = WORK / case.name
            if not path.exists():
                case.write(path)
            jobs: list[Callable[[], object]] = [partial(inspect, arguments.binary, path)]
            ours, *theirs = best_seconds(
                jobs + [partial(read, path) for read in case.peers.values()], arguments.repeats
            )
            for peer, seconds in zip(case.peers, theirs, strict=True):
                print(
                    f"| {case.title} | {ours:.3f} s | {peer} | {seconds:.3f} s | {seconds / ours:.2f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
