"""A model is a function of a row, whatever holds the row."""

import pickle
import tracemalloc

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from tangentia import Classifier, Clusterer, Embedder, NoveltyDetector, embed_anndata, load


def test_fit_transform_is_fit_then_transform_and_faint_noise_moves_nothing(blobs):
    model = Embedder(2)
    places = model.fit_transform(blobs)
    assert_array_equal(places, Embedder(2).fit(blobs).transform(blobs))
    noise = np.random.default_rng(0).normal(0, 1e-6, blobs.shape)
    assert np.abs(model.transform(blobs + noise) - places).max() < 1e-3 * np.ptp(places)


def test_rows_have_the_same_bits_in_any_batch(fitted, blobs):
    rows, whole = blobs[:257], fitted.transform(blobs[:257])
    assert_array_equal(fitted.transform(rows[::-1])[::-1], whole)
    for size in (1, 7):
        assert_array_equal(
            np.vstack([fitted.transform(rows[i : i + size]) for i in range(0, 257, size)]), whole
        )


def test_any_storage_gives_the_same_model_and_changes_nothing(fitted, blobs, tmp_path):
    np.save(tmp_path / "rows.npy", blobs)
    unaligned = np.frombuffer(b"\0" + blobs.tobytes(), np.float32, offset=1).reshape(blobs.shape)
    backwards = sparse.csr_array(blobs[:, ::-1])
    unsorted = sparse.csr_array((backwards.data, 9 - backwards.indices, backwards.indptr))
    forms = [
        np.load(tmp_path / "rows.npy", mmap_mode="r"),
        np.asfortranarray(blobs),
        np.repeat(blobs, 2, axis=1)[:, ::2],
        unaligned,
    ]
    forms += [blobs.astype(">f8"), blobs.tolist(), sparse.csc_matrix(blobs), unsorted]
    before = pickle.dumps(fitted)
    for rows in forms:
        stored = pickle.dumps(rows.indices if rows is unsorted else np.array(blobs))
        assert_array_equal(fitted.transform(rows), fitted.embedding_)
        assert stored == pickle.dumps(rows.indices if rows is unsorted else np.array(blobs))
    assert_array_equal(Embedder().fit_transform(unsorted), fitted.embedding_)
    assert pickle.dumps(fitted) == before


def test_contiguous_float32_is_not_copied(fitted):
    rows = np.ones((50_000, 10), np.float32)
    tracemalloc.start()
    fitted.transform(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 10


def test_threads_change_no_byte(blobs):
    assert (
        len({pickle.dumps(Clusterer(3, n_jobs=jobs, epochs=5).fit(blobs).model_) for jobs in (1, 2, 7)}) == 1
    )


def test_a_stack_of_images_is_rows_with_a_shape():
    images = np.random.default_rng(0).integers(0, 255, (40, 12, 12), dtype=np.uint8)
    options = {"method": "pca", "features": "patches", "patches": 500}
    stacked = Embedder(**options).fit_transform(images)
    assert_array_equal(
        stacked, Embedder(image_shape=(12, 12), **options).fit_transform(images.reshape(40, -1))
    )


def test_a_model_passes_from_python_to_the_command(labelled, command, tmp_path):
    frame = pd.DataFrame(labelled[0], columns=list("abcdefghij"))
    model = Classifier(effort="fast").fit(frame, np.array([10, 9, -1])[labelled[1]])
    model.save(tmp_path / "m.model")
    frame[frame.columns[::-1]].to_csv(tmp_path / "rows.csv", index=False, float_format="%.9g")
    command("embed", "m.model", "rows.csv", "--with", "code,label", "-o", "out.csv")
    written = pd.read_csv(tmp_path / "out.csv")
    assert_array_equal(written.pop("predicted_label"), model.predict(frame))
    assert_array_equal(written.to_numpy(np.float32), model.transform(pl.DataFrame(frame.to_dict("list"))))
    assert_array_equal(load(tmp_path / "m.model").predict(frame), model.predict(frame))


def test_a_model_passes_from_the_command_to_python(blobs, command, tmp_path):
    np.save(tmp_path / "rows.npy", blobs)
    command("fit", "rows.npy", "--clusters", 3, "--neighbors", 7, "--seed", 4, "-o", "m.model")
    command("embed", "m.model", "rows.npy", "--with", "cluster,novelty", "-o", "out.npy")
    model, written = load(tmp_path / "m.model"), np.load(tmp_path / "out.npy")
    assert model.get_params() == Clusterer(3, n_neighbors=8, random_state=4).get_params()
    assert_array_equal(model.predict(blobs), written[:, 0])
    assert_array_equal(NoveltyDetector.load(tmp_path / "m.model").score_samples(blobs), -written[:, 1])
    assert_array_equal(Clusterer(**model.get_params()).fit_transform(blobs), model.transform(blobs))
    with pytest.raises(ValueError, match="no classifier"):
        Classifier.load(tmp_path / "m.model")


def test_embeddings_in_parquet_keep_their_ids(blobs, command, tmp_path):
    pl.DataFrame({"id": range(1000, 1600), "embedding": blobs}).write_parquet(tmp_path / "rows.parquet")
    command("fit", "rows.parquet", "--method", "pca", "-o", "m.model")
    command("embed", "m.model", "rows.parquet", "-o", "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["id"].to_list() == list(range(1000, 1600))


def test_a_new_sample_joins_an_atlas_by_gene_name(blobs):
    atlas = anndata.AnnData(sparse.csr_matrix(blobs), var=pd.DataFrame(index=list("abcdefghij")))
    model = embed_anndata(atlas, Clusterer(3))
    sample = atlas[:50, ::-1].copy()
    embed_anndata(sample, model, key="again")
    assert_array_equal(sample.obsm["X_again_map"], atlas.obsm["X_tangentia_map"][:50])
    assert sample.obs["again_cluster"].tolist() == model.labels_[:50].tolist()
    with pytest.raises(ValueError, match="1 of the model's genes are missing, such as a"):
        embed_anndata(atlas[:, 1:].copy(), model)


def test_geometry_finds_a_circle():
    angles = np.linspace(0, 2 * np.pi, 600)
    rows = np.c_[np.cos(angles), np.sin(angles), np.random.default_rng(0).normal(0, 0.01, (600, 8))]
    model, some = Embedder(scale="none").fit(rows), rows[::30]
    geometry, tangents = model.geometry(top=2), model.tangents(some, 2)
    assert np.abs(tangents[:, 0, 1] * some[:, 0] - tangents[:, 0, 0] * some[:, 1]).min() > 0.9
    assert (geometry.local_dimension(some) == 1).all()
    assert np.abs(geometry.charts(rows, scaled=True, groups=angles > 3).tangents[:, :, 2:]).max() < 0.3
    step = np.eye(10)[0] * 1e-2
    slopes = (model.transform(some + step) - model.transform(some - step)) / 2e-2
    np.testing.assert_allclose(geometry.jacobians(some)[:, :, 0], slopes, atol=0.05)
    assert np.allclose(np.linalg.norm(geometry.sample(some, 2)[..., :2], axis=2), 1, atol=0.1)
    assert geometry.curved_charts(some[:1], 0.2)[0].curvature[0, 0, 0] < -0.5
    errors = geometry.measures(rows)["chart_errors"]
    assert 0 < errors["flat"] < 1 and geometry.interpolate(some[:2], 5).shape == (5, 10)
    assert geometry.singular_values(some, 3).shape == (20, 3) and geometry.hessian_norms(some).shape == (
        20,
        2,
    )
    assert geometry.contraction(rows, [0.1, 1]).shape == (2,) and geometry.local_matrix(rows, 0).shape == (
        10,
        10,
    )
    assert geometry.tsne(rows[:100], perplexity=10).shape == (100, 2)
    with pytest.raises(ValueError, match="sigmoid"):
        geometry.local_coordinates(some)
