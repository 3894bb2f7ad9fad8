"""scikit-learn's contract, and the options."""

import json
import pickle

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from tangentia import Classifier, Clusterer, Embedder, NoveltyDetector, _core

KINDS = (Embedder, Clusterer, Classifier, NoveltyDetector)
BRIEF = [kind(effort="fast", batch_size=32, n_jobs=1) for kind in KINDS]
LEFT_OUT = [
    "check_dataframe_column_names_consistency",
    "check_get_feature_names_out_error",
    "check_transformer_get_feature_names_out",
    "check_transformer_get_feature_names_out_pandas",
    "check_set_output_transform",
    "check_set_output_transform_pandas",
    "check_global_output_transform_pandas",
    "check_set_output_transform_polars",
    "check_global_set_output_transform_polars",
]


@estimator_checks.parametrize_with_checks(BRIEF)
def test_common_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("estimator", BRIEF, ids=lambda estimator: type(estimator).__name__)
@pytest.mark.parametrize("check", LEFT_OUT)
def test_checks_of_names_and_frames(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, clone(estimator))


def test_every_option_is_a_parameter_with_the_same_default():
    rust = {name.replace("-", "_"): value for name, value in json.loads(_core.default_options()).items()}
    assert Embedder()._options() == NoveltyDetector()._options()
    for options in (Embedder()._options(), Classifier()._options() | {"classify": False}):
        assert options.items() <= rust.items()
    assert Clusterer()._options().keys() | Classifier()._options().keys() | {"unlabeled"} == rust.keys()


def test_a_grid_search_over_a_pipeline_runs_in_other_processes(labelled):
    pipeline = make_pipeline(Embedder(effort="fast", n_jobs=1), LogisticRegression())
    search = GridSearchCV(
        pipeline, {"embedder__n_components": np.array([2, 4])}, cv=2, n_jobs=2, error_score="raise"
    )
    assert search.fit(*labelled).best_score_ == 1


def test_y_changes_no_byte_of_a_transformer(labelled, fitted):
    assert pickle.dumps(Embedder().fit(*labelled).model_) == pickle.dumps(fitted.model_)


def test_a_pickle_holds_the_bytes_of_the_model_file(fitted, blobs, tmp_path):
    fitted.save(tmp_path / "m.model")
    assert (tmp_path / "m.model").read_bytes() in pickle.dumps(fitted)
    joblib.dump(fitted, tmp_path / "m.joblib")
    np.testing.assert_array_equal(
        joblib.load(tmp_path / "m.joblib", mmap_mode="r").transform(blobs), fitted.embedding_
    )


@pytest.mark.parametrize("method", ["gae", "cae", "caeh", "ae", "sae", "dae", "rbm", "pca", "lpp", "gnmf"])
def test_every_method_fits_and_maps(method, blobs):
    rows = np.abs(blobs[:100])
    model = Embedder(3, method=method, map=True, effort="fast").fit(rows)
    assert model.embedding_.shape == (100, 3) and np.isfinite(model.transform_map(rows)).all()


def test_n_neighbors_counts_the_row_itself(blobs):
    assert Embedder(n_neighbors=15, epochs=1).fit(blobs).report_["graph"]["edges"] == 600 * 14
    with pytest.warns(UserWarning, match="only 10 rows"):
        assert Embedder(n_neighbors=15, epochs=1).fit(blobs[:10]).report_["graph"]["edges"] == 10 * 9
    with pytest.raises(ValueError, match="at least 2"):
        Embedder(n_neighbors=1).fit(blobs)


def test_min_dist_loosens_the_map(blobs):
    def gap(min_dist):
        places = Embedder(2, min_dist=min_dist).fit_transform(blobs)
        return np.median(NearestNeighbors(n_neighbors=3).fit(places).kneighbors()[0]) / np.ptp(places)

    assert gap(0.99) > 1.1 * gap(None) > 1.3 * gap(0.0) and gap(0.1) == gap(None)


def test_random_state_is_a_seed_a_generator_or_fresh(blobs):
    def codes(state):
        return Embedder(random_state=state, epochs=1).fit_transform(blobs)

    np.testing.assert_array_equal(codes(np.random.RandomState(1)), codes(np.random.RandomState(1)))
    assert not np.array_equal(codes(None), codes(None)) and not np.array_equal(codes(0), codes(1))


@pytest.mark.parametrize(
    ("classes", "mark", "dtype"),
    [
        ([-1, 2, 10], 99, int),
        ([0, 1, 2], -1, int),
        ([0, 1, 2], np.nan, float),
        (["a", "b", "None"], None, object),
    ],
)
def test_three_labels_a_class_are_enough_under_any_mark(labelled, classes, mark, dtype):
    rows, truth = labelled[0], np.array(classes, dtype)[labelled[1]]
    few = np.full(600, mark, dtype)
    for group in range(3):
        chosen = np.flatnonzero(labelled[1] == group)[:3]
        few[chosen] = truth[chosen]
    model = Classifier(unlabeled=mark, effort="fast").fit(rows, few)
    assert model.classes_.tolist() == sorted(classes) and model.predict(rows).tolist() == truth.tolist()


def test_normal_rows_score_higher_and_novel_ones_are_minus_one(blobs):
    model = NoveltyDetector().fit(blobs)
    assert model.score_samples(blobs).min() > model.score_samples(blobs + 30).max()
    assert (model.predict(blobs + 30) == -1).all() and (model.predict(blobs) == 1).mean() > 0.97


def test_partial_fit_keeps_old_rows_in_place(blobs):
    model = Embedder(2).partial_fit(blobs)
    before = model.embedding_
    model.partial_fit(blobs[:100] + 20)
    assert np.median(np.linalg.norm(model.transform(blobs) - before, axis=1)) < 0.02 * np.ptp(before)
    assert model.summary_["rows"] == 700 and model.report_["drift"]["median"] < 0.02
