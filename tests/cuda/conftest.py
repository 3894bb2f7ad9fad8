"""Runs the CUDA back end on a stand-in for the driver or, with TANGENTIA_REAL_GPU set, on the card."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cuda")
    library = folder / "libcuda.so"
    subprocess.run(
        ["c++", "-std=c++17", "-O2", "-shared", "-fPIC", HERE / "stand_in.cpp", "-o", library], check=True
    )
    for name in ("libnvrtc.so", "libcublas.so"):
        (folder / name).symlink_to(library)
    shutil.copy(HERE / "threads.h", folder)
    return folder


@pytest.fixture(scope="session")
def with_gpu(folder):
    """The environment of a process that has a GPU."""
    if os.environ.get("TANGENTIA_REAL_GPU"):
        return dict(os.environ)
    return {**os.environ, "LD_LIBRARY_PATH": str(folder), "STAND_IN_FOLDER": str(folder)}
