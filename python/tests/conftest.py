import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from tangentia import Embedder


@pytest.fixture(scope="session")
def labelled():
    rows, labels = make_blobs(600, n_features=10, centers=3, random_state=0)
    rows = rows.astype(np.float32)
    rows.flags.writeable = False
    return rows, labels


@pytest.fixture(scope="session")
def blobs(labelled):
    return labelled[0]


@pytest.fixture(scope="session")
def fitted(blobs):
    return Embedder().fit(blobs)


@pytest.fixture
def command(tmp_path):
    """Runs the command that the wheel installed, in the test's folder."""

    def run(*arguments):
        words = [Path(sys.executable).with_name("tangentia"), *map(str, arguments)]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    return run
