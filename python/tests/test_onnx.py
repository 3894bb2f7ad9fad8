"""Exports, against onnx's checker and onnxruntime."""

import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from tangentia import Classifier, Clusterer, Embedder, load

COUNTS = (
    np.random.default_rng(0)
    .poisson(np.random.default_rng(1).gamma(1, 3, (3, 144)).repeat(40, axis=0))
    .astype(np.float32)
)
GROUPS = np.array(["b", "a, é", "c"]).repeat(40)
ESTIMATORS = [
    *(Embedder(scale=scale, epochs=20) for scale in ("none", "standard", "minmax", "log", "tfidf", "l2")),
    *(Embedder(4, method=method, map=True, effort="fast") for method in ("cae", "pca", "lpp", "gnmf")),
    Clusterer(3, n_components=2, epochs=20),
    Classifier(method="pca"),
    Classifier(method="ae", fine_tune=True, effort="fast"),
    Classifier(effort="best", image_shape=(12, 12), epochs=10),
]


def native(estimator, rows, name):
    if name == "reconstruction":
        return estimator.inverse_transform(estimator.transform(rows))
    return estimator.predict(rows) if name == "label" else estimator._compute(rows, name)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_every_output_matches_for_1_row_and_for_33(estimator):
    exported = estimator.fit(COUNTS, GROUPS).to_onnx()
    onnx.checker.check_model(onnx.load_from_string(exported), full_check=True)
    session = onnxruntime.InferenceSession(exported)
    names = [output.name for output in session.get_outputs()]
    assert {"code", "novelty", "is_novel"} <= set(names) and ("label" in names) == isinstance(
        estimator, Classifier
    )
    assert ("cluster" in names) == isinstance(estimator, Clusterer) and ("reconstruction" in names) == (
        estimator.method != "lpp"
    )
    new = COUNTS[::3][:33].copy()
    new[0, 5], new[1], new[2] = np.nan, 0, new[2, ::-1]
    for rows in (new[:1], new):
        for name, values in zip(names, session.run(None, {"input": rows}), strict=True):
            expected = native(estimator, rows, name).reshape(values.shape)
            if name == "label":
                assert values.tolist() == expected.tolist()
            else:
                np.testing.assert_allclose(
                    values, expected, atol=1e-4 * max(1, np.abs(expected).max()), err_msg=name
                )


def test_the_command_exports_the_chosen_outputs(fitted, command, tmp_path):
    fitted.save(tmp_path / "m.model")
    command("export", "m.model", "--with", "Map", "-o", "m.onnx")
    assert (tmp_path / "m.onnx").read_bytes() == fitted.to_onnx(outputs=["map"])
    assert [output.name for output in onnx.load(tmp_path / "m.onnx").graph.output] == ["map"]
    with pytest.raises(subprocess.CalledProcessError):
        command("export", "m.model", "-o", "m.model")


def test_what_cannot_be_exported_is_refused_by_name(fitted, command, tmp_path):
    patches = Embedder(method="pca", features="patches", patches=500, image_shape=(12, 12)).fit(COUNTS)
    (tmp_path / "t.csv").write_text(
        "size,kind\n" + "".join(f"{row / 7},{'xy'[row % 2]}\n" for row in range(20))
    )
    command("fit", "t.csv", "--categorical", "kind", "--method", "pca", "-o", "m.model")
    refusals = [
        (patches, [], "--features patches"),
        (load(tmp_path / "m.model"), [], "--categorical column kind"),
    ]
    refusals += [
        (fitted, ["cluster"], "no clusters"),
        (fitted, ["mapp"], "no output mapp"),
        (fitted, ["map"] * 2, "twice"),
    ]
    for estimator, outputs, words in refusals:
        with pytest.raises(ValueError, match=words):
            estimator.to_onnx(tmp_path / "m.onnx", outputs)
    assert not (tmp_path / "m.onnx").exists()
