"""Work across real processes on this machine."""

import os
import pickle
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import tangentia.dask
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier
from tangentia import Classifier, Clusterer, Embedder

UNEVEN = ((0, 1, 250, 0, 349), (4, 6))


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def digits():
    rows, labels = load_digits(return_X_y=True)
    order = np.argsort(labels[300:], kind="stable") + 300
    return rows[order], labels[order], rows[:300], labels[:300]


def test_uneven_and_empty_partitions_give_the_local_bits(client, fitted, blobs):
    assert_array_equal(
        tangentia.dask.transform(fitted, da.from_array(blobs, UNEVEN)).compute(), fitted.embedding_
    )
    frame = pd.DataFrame(blobs, columns=list("abcdefghij"), index=np.arange(600) * 2)
    model, parts = (
        Embedder(epochs=5).fit(frame),
        dd.from_pandas(frame[frame.columns[::-1]].assign(extra=1), npartitions=5),
    )
    places = tangentia.dask.transform(
        model, parts.map_partitions(lambda part: part[part.index >= 500]), "map"
    ).compute()
    pd.testing.assert_frame_equal(
        places,
        pd.DataFrame(model.transform_map(frame[250:]), frame.index[250:], ["x", "y"]),
        check_exact=True,
    )
    with pytest.raises(ValueError, match="missing, such as a"):
        tangentia.dask.transform(model, parts.drop(columns="a"))


def test_partitions_sorted_by_class_fit_as_well_as_local_rows_and_survive_a_killed_worker(
    client, digits, monkeypatch
):
    rows, labels, new, truth = digits
    partitions = da.from_array(rows, ((0, 150, 1, 600, 746), (64,)))
    model = tangentia.dask.fit(Embedder(), partitions)

    def accuracy(transform):
        return KNeighborsClassifier(10).fit(transform(rows), labels).score(transform(new), truth)

    local = Embedder().fit(rows)
    assert accuracy(model.transform) > accuracy(local.transform) - 0.02
    assert accuracy(model.transform_map) > accuracy(local.transform_map) - 0.04
    assert model.summary_["rows"] == len(rows) and model.summary_["scaling"] == local.summary_["scaling"]

    train, rounds, before = tangentia.dask._Workers.train, [], client.run(os.getpid)

    def train_and_kill(self, order):
        rounds.append(order)
        if len(rounds) == 3:
            os.kill(before[client.who_has(self._shards)[self._shards[0].key][0]], signal.SIGKILL)
        return train(self, order)

    monkeypatch.setattr(tangentia.dask._Workers, "train", train_and_kill)
    assert pickle.dumps(tangentia.dask.fit(Embedder(), partitions).model_) == pickle.dumps(model.model_)
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != set(before.values())


def test_a_frame_fits_with_its_names_and_what_cannot_is_refused(client, labelled):
    frame = pd.DataFrame(labelled[0], columns=list("abcdefghij"))
    parts = dd.from_pandas(frame, npartitions=3)
    model = tangentia.dask.fit(Clusterer(3, metric="cosine"), parts)
    assert len(set(zip(model.predict(frame), labelled[1], strict=True))) == 3
    for estimator, words in [(Embedder(method="cae"), "--method"), (Classifier(), "--classify")]:
        with pytest.raises(ValueError, match=words):
            tangentia.dask.fit(estimator, parts)
    with pytest.raises(ValueError, match="infinite"):
        tangentia.dask.fit(Embedder(), parts * np.inf)


def test_trials_on_workers_are_those_of_the_command(client, blobs, command, tmp_path):
    search = {"n_neighbors": [3, 6, 11], "hidden": [(16,), (16, 8)]}
    model, trials = tangentia.dask.tune(Embedder(epochs=10), blobs, search=search)
    np.save(tmp_path / "rows.npy", blobs)
    command(
        "tune",
        "rows.npy",
        "--epochs",
        10,
        "--search",
        "neighbors=2,5,10",
        "--search",
        "hidden=16,16:8",
        "-o",
        "m.model",
    )
    assert [trial["score"] for trial in trials] == pytest.approx(
        pd.read_csv(tmp_path / "m.trials.csv")["score"].tolist(), abs=1e-4
    )
    assert_array_equal(model.embedding_, tangentia.load(tmp_path / "m.model").transform(blobs))
