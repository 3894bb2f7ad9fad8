"""The GPU gives what the CPU does, through the command."""

import ctypes
import ctypes.util
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.io import mmread

ROOT = Path(__file__).resolve().parents[2]
COMMAND = os.environ.get("TANGENTIA_COMMAND", ROOT / "target/debug/tangentia")
on_stand_in = pytest.mark.skipif("TANGENTIA_REAL_GPU" in os.environ, reason="it watches the stand-in")

FORMULA = r'(?s)// ([^\n]+)\n(extern "C" __global__ void formula_.*?\n}\n)'
# Those of GNMF, of t-SNE and of a map's Jacobian.
ON_THE_HOST = {"Update", "Repel", "QuotientChange"}

BRIEF = "--batch-size 16 --epochs 1"
STACK = f"--dims 6 {BRIEF} --learning-rate 0.002"
# Between them, these take every formula that training or encoding has.
FITS = {
    "auto": f"rows.npy {BRIEF} --hidden 12 --dims 3 --hessian-weight 0.1 --learning-rate 0.0005",
    "gae": f"rows.npy --method gae --hidden 9 {STACK} --sparsity-weight 0.1 --fine-tune --early-stopping",
    "caeh": f"rows.npy --method caeh {STACK} --corruption 0.2 --optimizer sgd",
    "dae": f"rows.npy --method dae --noise gaussian --scale standard {STACK}",
    "rbm": f"rows.npy --method rbm {STACK}",
    "sparse": f"sparse.npy --method cae {STACK} --scale none",
    "gnmf": "rows.npy --method gnmf --dims 3 --epochs 5",
    "patches": f"rows.npy --image-shape 4x5 --features patches --patches 96 --method ae {STACK}",
}


@pytest.fixture
def run(tmp_path, with_gpu):
    random = np.random.default_rng(0)
    rows = random.random((3, 20))[np.arange(96) % 3] * 0.7 + 0.3 * random.random((96, 20))
    np.save(tmp_path / "rows.npy", rows)
    np.save(tmp_path / "sparse.npy", random.random((96, 200)) * (random.random((96, 200)) < 0.03))
    np.save(tmp_path / "labels.npy", np.arange(96) % 3)

    def run(line, status=0, **variables):
        words = [COMMAND, *line.split(), "--json"]
        done = subprocess.run(words, cwd=tmp_path, env=with_gpu | variables, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr if status else json.loads(done.stdout)

    return run


@pytest.fixture
def embed(run, tmp_path):
    def embed(model, data, device, columns="code"):
        run(f"embed {model} {data} -o out.npy --device {device} --with {columns}")
        return np.load(tmp_path / "out.npy")

    return embed


@on_stand_in
def test_the_conformance_suite_passes(with_gpu):
    words = shlex.split("cargo test --workspace --locked --test conformance -- --ignored --test-threads 1")
    done = subprocess.run(words, cwd=ROOT, env=with_gpu, capture_output=True, text=True)
    assert done.returncode == 0 and re.search(r"ok\. [1-9]\d* passed", done.stdout), done.stdout + done.stderr


@pytest.mark.parametrize("name", FITS)
def test_both_devices_learn_the_same_model_and_either_applies_it(run, embed, name):
    data = FITS[name].split()[0]
    assert run(f"fit {FITS[name]} -o cpu.model")["device"] == "cpu"
    assert run(f"fit {FITS[name]} -o gpu.model --device cuda")["device"].startswith("cuda: ")
    expected = embed("cpu.model", data, "cpu")
    np.testing.assert_allclose(embed("cpu.model", data, "cuda"), expected, atol=1e-4)
    np.testing.assert_allclose(embed("gpu.model", data, "cpu"), expected, atol=0.02 * expected.std())


def test_fine_tuning_matches(run, embed):
    options = (
        f"--method ae {STACK} --classify --fine-tune --fine-tune-epochs 2 --tangent-weight 1 --effort fast"
    )
    for device in ("cpu", "cuda"):
        run(f"fit rows.npy --labels-file labels.npy {options} -o {device}.model --device {device}")
    on_cpu, on_gpu = (
        embed(f"{device}.model", "rows.npy", "cpu", "probabilities") for device in ("cpu", "cuda")
    )
    np.testing.assert_allclose(on_gpu, on_cpu, atol=0.01)


def test_filters_on_images_match(run, embed, tmp_path):
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).random((96, 12, 12)))
    run("fit rows.npy --effort best --epochs 1 -o m.model")
    np.testing.assert_allclose(
        embed("m.model", "rows.npy", "cuda"), embed("m.model", "rows.npy", "cpu"), atol=1e-4
    )


def test_an_update_keeps_rows_in_place(run):
    run(f"fit {FITS['auto']} --effort fast -o m.model")
    on_cpu, on_gpu = (
        run(f"update m.model rows.npy -o n.model --device {device}") for device in ("cpu", "cuda")
    )
    assert on_gpu["drift"]["median"] < 2 * on_cpu["drift"]["median"] + 0.01


def test_a_seed_repeats_and_a_row_has_the_same_bits_alone(run, embed, tmp_path):
    for threads in (1, 3):
        run(f"fit {FITS['auto']} -o {threads}.model --device cuda --threads {threads}")
    assert (tmp_path / "1.model").read_bytes() == (tmp_path / "3.model").read_bytes()
    np.save(tmp_path / "one.npy", np.load(tmp_path / "rows.npy")[40:41])
    assert (embed("1.model", "one.npy", "cuda") == embed("1.model", "rows.npy", "cuda")[40]).all()


def test_the_graph_is_the_same(run, tmp_path):
    for device in ("cpu", "cuda"):
        run(f"graph rows.npy -o {device}.mtx --device {device}")
    assert (mmread(tmp_path / "cpu.mtx") != mmread(tmp_path / "cuda.mtx")).nnz == 0


@on_stand_in
def test_steps_are_replayed_and_precision_is_passed_on(run, folder):
    (folder / "log").write_text("")
    steps = run(f"fit {FITS['sparse']} --epochs 8 -o m.model --device cuda".replace("--epochs 1", ""))[
        "steps"
    ]
    assert (folder / "log").read_text().count("graph") > 0.8 * steps
    run("fit sparse.npy --method ae --dims 900 --batch-size 96 --epochs 3 -o m.model --device cuda-tf32")
    assert "tf32" in (folder / "log").read_text()


@on_stand_in
def test_rows_that_the_card_cannot_hold_stay_on_the_host_and_a_model_that_it_cannot_is_refused(
    run, folder, tmp_path
):
    np.save(tmp_path / "many.npy", np.random.default_rng(0).random((6000, 100)))
    small = {"STAND_IN_BYTES": str(68 << 20)}
    line = "fit many.npy --method ae --dims 2 --epochs 1 --batch-size 600 --device cuda"
    run(f"{line} -o roomy.model")
    run(f"{line} -o tight.model", **small)
    assert "on host" in (folder / "log").read_text()
    assert (tmp_path / "roomy.model").read_bytes() == (tmp_path / "tight.model").read_bytes()
    error = run("fit rows.npy --method ae --dims 20000 -o big.model --device cuda", 1, **small)
    assert "MB free on the GPU" in error and not (tmp_path / "big.model").exists()


@pytest.mark.skipif(bool(ctypes.util.find_library("cuda")), reason="this machine has a driver")
def test_a_missing_driver_or_library_is_named(run, folder, tmp_path):
    line = "fit rows.npy -o m.model --device cuda"
    assert "no NVIDIA driver" in run(line, 1, LD_LIBRARY_PATH="")
    (tmp_path / "libcuda.so").symlink_to(folder / "libcuda.so")
    assert "NVRTC (libnvrtc) is missing" in run(line, 1, LD_LIBRARY_PATH=str(tmp_path))


def test_python_takes_the_device(with_gpu):
    code = """
import numpy as np, tangentia
rows = np.random.default_rng(0).random((40, 8))
model = tangentia.Embedder(method="ae", epochs=2, batch_size=16, device="cuda").fit(rows)
np.testing.assert_allclose(model.transform(rows), model.set_params(device="cpu").transform(rows), atol=1e-5)
print(model.report_["device"])
"""
    if os.environ.get("TANGENTIA_COMMAND"):
        pytest.skip("only the command was carried to this machine")
    done = subprocess.run([sys.executable, "-c", code], env=with_gpu, capture_output=True, text=True)
    assert done.stdout.startswith("cuda: "), done.stderr


@on_stand_in
def test_nvrtc_compiles_every_kernel_that_the_tests_above_generated(folder):
    import nvidia

    nvrtc = ctypes.CDLL(str(next(Path(nvidia.__path__[0]).glob("*/lib/libnvrtc.so.*"))))
    sources = [path.read_text() for path in folder.glob("*.cu")]
    kernels = {name: kernel for source in sources for name, kernel in re.findall(FORMULA, source)}
    library = (ROOT / "crates/tangentia/src").rglob("*.rs")
    written = {name for path in library for name in re.findall(r"Formula<.*> for (\w+)", path.read_text())}
    assert written - {re.sub(r"<.*", "", name).split("::")[-1] for name in kernels} == ON_THE_HOST

    numbered = (
        re.sub(r"formula_\d+", f"kernel_{index}", kernel) for index, kernel in enumerate(kernels.values())
    )
    fixed = (ROOT / "crates/compute/src/cuda" / name for name in ("common.cu", "kernels.cu"))
    source, program = "".join([*(path.read_text() for path in fixed), *numbered]), ctypes.c_void_p()
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"all.cu", 0, None, None) == 0
    # A formula may leave a value unused.
    options = (ctypes.c_char_p * 3)(b"--gpu-architecture=sm_90", b"--std=c++17", b"--diag-suppress=177")
    status, log = nvrtc.nvrtcCompileProgram(program, 3, options), ctypes.create_string_buffer(1 << 20)
    nvrtc.nvrtcGetProgramLog(program, log)
    assert (status, log.value.decode()) == (0, "")
