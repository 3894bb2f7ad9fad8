"""Threads, forks, signals, progress and errors."""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from tangentia import Clusterer, Embedder, load

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))


def fit_and_embed(fitted, rows):
    assert np.isfinite(fitted.transform(rows)).all() and Embedder(epochs=1).fit_transform(rows).shape == (
        5000,
        5,
    )


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_fits_and_embeds(fitted, blobs):
    rows = np.resize(blobs, (5000, 10)) + np.random.default_rng(0).normal(size=(5000, 10))
    fitted.transform(rows)
    child = multiprocessing.get_context("fork").Process(target=fit_and_embed, args=(fitted, rows))
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0


def test_two_fits_at_once_do_not_disturb_each_other(fitted, blobs):
    with ThreadPoolExecutor(2) as pool:
        for codes in pool.map(lambda _: Embedder().fit_transform(blobs), range(2)):
            np.testing.assert_array_equal(codes, fitted.embedding_)


def test_ctrl_c_stops_a_fit_while_other_threads_run(blobs):
    sent, model = [], Embedder(epochs=1_000_000)

    def interrupt():
        sent.append(time.monotonic())
        os.kill(os.getpid(), signal.SIGINT)

    # The timer fires only if the fit has released the GIL.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(blobs)
    signal.signal(signal.SIGINT, previous)
    assert time.monotonic() - sent[0] < 1 and not hasattr(model, "model_")


def test_progress_shows_only_on_request(blobs, capsys):
    Embedder(epochs=1).fit(blobs)
    assert capsys.readouterr() == ("", "")
    Embedder(verbose=True).fit(blobs)
    shown = capsys.readouterr()
    assert shown.out == "" and shown.err.startswith("\r") and shown.err.endswith("100%\n")


def test_faults_are_python_errors_and_warnings(fitted, blobs, tmp_path):
    faults = [
        ({"metric": "manhattan"}, "metric: unknown variant `manhattan`"),
        ({"n_components": 2.5}, "dims"),
        ({"learning_rate": 1e6}, "diverged"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"image_shape": (3, 3)}, "images of 3x3"),
    ]
    for options, words in faults:
        with pytest.raises(ValueError, match=words):
            Embedder(**options).fit(blobs)
    with pytest.raises(TypeError):
        Embedder(hidden=object()).fit(blobs)
    with pytest.raises(ValueError, match="row 1"):
        fitted.transform(np.full((1, 10), np.inf))
    with pytest.raises(FileNotFoundError):
        load(tmp_path / "absent.model")
    with pytest.raises(OSError):
        fitted.save(tmp_path / "absent" / "m.model")
    with pytest.warns(UserWarning, match="hold no training row"):
        Clusterer(5, epochs=1).fit(np.repeat(blobs[:2], 20, axis=0))


def test_the_command_starts_without_scikit_learn():
    code = "import sys, tangentia._command; sys.exit('sklearn' in sys.modules or 'numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_examples_run(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(example))
    assert float(capsys.readouterr().out.split()[-1]) > 0.9
