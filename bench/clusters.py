"""k-means accuracy on COIL-20 of each method's code, with default settings. The median of three seeds."""

import argparse
import json
from pathlib import Path
from statistics import median

from timing import SEEDS, WORK, print_table, tangentia


def line(method: str, images: Path) -> list[object]:
    data, model = [images, "--key", "fea", "--labels", "gnd"], WORK / "coil.model"
    layers = [] if method in ("auto", "pca", "lpp", "gnmf") else ["--hidden", 200]
    runs = []
    for seed in SEEDS:
        fit = tangentia("fit", *data, "-o", model, "--method", method, "--dims", 20, "--seed", seed, *layers)
        scores = json.loads(tangentia("evaluate", model, *data, "--json").output)["code"]["kmeans"]
        runs.append((scores["accuracy"], scores["nmi_max"], fit.seconds))
    accuracy, information, seconds = map(median, zip(*runs, strict=True))
    return [f"`{method}`", f"{accuracy:.3f}", f"{information:.3f}", f"{seconds:.1f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    file = parser.parse_args().data / "coil20/COIL20.mat"
    methods = ["auto", "gae", "gnmf", "lpp", "pca", "ae", "sae", "dae", "cae", "caeh", "rbm"]
    print_table(
        ["Method", "Accuracy", "NMI (larger entropy)", "Fit, s"], [line(name, file) for name in methods]
    )
