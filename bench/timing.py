"""Timing of peers in this process, and of the command as a whole process."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "bench/.work"
COMMAND = Path(os.environ.get("TANGENTIA_COMMAND", ROOT / "target/release/tangentia"))
SEEDS = (0, 1, 2)

T = TypeVar("T")

# A child's peak memory starts at its parent's, so a small process launches the command.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss)
sys.exit(status != 0)
"""


@dataclass
class Run:
    seconds: float
    megabytes: float
    output: str


def tangentia(*arguments: object) -> Run:
    words = [sys.executable, "-S", "-c", LAUNCHER, COMMAND, *arguments, "--quiet"]
    lines = subprocess.run(list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True).stdout
    output, _, last = lines.rstrip().rpartition("\n")
    seconds, peak = map(float, last.split())
    return Run(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3), output)


def timed(job: Callable[..., T], *arguments: object) -> tuple[T, float]:
    start = time.perf_counter()
    result = job(*arguments)
    seconds = time.perf_counter() - start
    time.sleep(0.3)  # A peer's idle threads spin for a while, which would slow whoever runs next.
    return result, seconds


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for cells in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print()
