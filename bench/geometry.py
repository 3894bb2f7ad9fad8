"""Tangents on known manifolds and beside PyTorch, a large map and report, and t-SNE beside openTSNE."""

import argparse
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from openTSNE import TSNE
from safetensors import safe_open
from safetensors.torch import load_file
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

from datasets import LOADERS, Split
from timing import WORK, print_table, tangentia, timed

ROWS, TOP = 1000, 10
AUTO, CAE = WORK / "auto.model", WORK / "cae-1000.model"
ACTIVATIONS = {"linear": lambda z: z, "silu": torch.nn.functional.silu, "sigmoid": torch.sigmoid}

Function = Callable[[torch.Tensor], torch.Tensor]


class Peer:
    """A model of dense layers in PyTorch. Its methods give each row's moves, one in each column."""

    def __init__(self, model: Path) -> None:
        with safe_open(model, "pt") as file:
            (self.manifest,) = map(json.loads, file.metadata().values())
        self.tensors = load_file(model)
        self.encode, self.decode = self.network("encoder"), self.network("decoder")

    def network(self, name: str) -> Function:
        layers = [
            (self.tensors[f"{name}.{index}.weights"], self.tensors[f"{name}.{index}.bias"][0], stage["dense"])
            for index, stage in enumerate(self.manifest[name])
        ]

        def apply(row: torch.Tensor) -> torch.Tensor:
            for weights, bias, activation in layers:
                row = ACTIVATIONS[activation](row @ weights + bias)
            return row

        return apply

    def of_encoder(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.transpose(torch.func.vmap(torch.func.jacrev(self.encode))(rows), 1, 2)

    def of_reconstruction(
        self, differentiate: Callable[[Function], Function], rows: torch.Tensor
    ) -> torch.Tensor:
        codes, landmarks = self.encode(rows), self.tensors["unmap.0.values"].T
        distances, near = (
            torch.cdist(self.decode(codes), self.decode(landmarks)).square().topk(17, largest=False)
        )
        weights = ((distances[:, -1:] - distances) / (distances[:, -1:] - distances[:, :1])).square() + 1e-4
        weights = (weights / weights.sum(1, keepdim=True))[..., None]
        spread = weights.sqrt() * (landmarks[near] - (weights * landmarks[near]).sum(1, keepdim=True))
        return torch.bmm(torch.func.vmap(differentiate(self.decode))(codes), spread.mT)

    def tangents(self, moves: Function, rows: NDArray[Any], batch: int) -> torch.Tensor:
        scaled = (torch.tensor(rows) - self.tensors["scale.offset"]) * self.tensors["scale.factor"]
        parts = (torch.linalg.svd(moves(part), full_matrices=False).U for part in torch.split(scaled, batch))
        return torch.cat([part[..., :TOP] for part in parts])


def compare_tangents(
    model: Path, source: str, way: str, rows: NDArray[Any], batches: list[int]
) -> list[object]:
    """The peer is timed at each batch size on as many rows as the largest, and its best time is scaled up."""
    peer, rows, output = Peer(model), rows[: max(batches)], WORK / "tangents.npz"
    moves = (
        peer.of_encoder if source == "encoder" else partial(peer.of_reconstruction, getattr(torch.func, way))
    )
    runs = [timed(peer.tangents, moves, rows, batch) for batch in batches for _ in range(2)]
    peer_seconds = min(seconds for _, seconds in runs) * ROWS / len(rows)
    words = ("explain", model, WORK / "rows.npy", "--from", source, "--top", TOP, "-o", output, "--json")
    ours = [tangentia(*words) for _ in range(5)]
    seconds = min(json.loads(run.output)["tangent_seconds"] for run in ours)
    # Tangents of like singular values may mix, so the two planes are compared.
    found = torch.tensor(np.load(output)["tangents"][: len(rows)])
    return [
        f"{model.stem}, from {source}",
        way,
        f"{seconds:.3f} / {peer_seconds:.3f}",
        f"{peer_seconds / seconds:.1f}x",
        f"{min(run.seconds for run in ours):.2f}",
        f"{(found @ runs[0][0]).square().sum((1, 2)).mean() / TOP:.4f}",
    ]


def known_manifolds(count: int) -> Iterator[tuple[str, NDArray[Any], NDArray[Any]]]:
    """Points in three dimensions, with orthonormal rows that span the tangent plane at each."""
    random = np.random.default_rng(0)
    turn, zero = random.uniform(1.5 * np.pi, 4.5 * np.pi, count), np.zeros(count)
    angle = 4 / 3 * turn
    yield (
        "circle",
        np.c_[np.cos(angle), np.sin(angle), zero],
        np.c_[-np.sin(angle), np.cos(angle), zero][:, None],
    )
    sphere = normalize(random.normal(size=(count, 3)))
    yield "sphere", sphere, np.linalg.svd(sphere[:, None]).Vh[:, 1:]
    roll = np.c_[turn * np.cos(turn), random.uniform(0, 21, count), turn * np.sin(turn)]
    along = normalize(np.c_[np.cos(turn) - roll[:, 2], zero, np.sin(turn) + roll[:, 0]])
    yield "Swiss roll", roll / 10, np.stack([along, np.c_[zero, zero + 1, zero]], 1)


def find_manifold(name: str, points: NDArray[Any], planes: NDArray[Any]) -> list[object]:
    """In 50 noisy dimensions: the median cosine of the widest angle between the true and the found plane."""
    random, dimension = np.random.default_rng(1), planes.shape[1]
    axes = np.linalg.qr(random.normal(size=(50, 3))).Q.T
    rows = (points @ axes + random.normal(0, 0.01, (len(points), 50))).astype(np.float32)
    data, model, output = (WORK / f"known.{extension}" for extension in ("npy", "model", "npz"))
    np.save(data, rows)
    tangentia("fit", data, "--scale", "none", "-o", model)
    peer = Peer(model)
    plain = torch.func.vmap(torch.func.jacfwd(lambda row: peer.decode(peer.encode(row))))
    found = [peer.tangents(moves, rows, 500).mT.numpy() for moves in (peer.of_encoder, plain)]
    tangentia("explain", model, data, "-o", output)
    ours = np.load(output)
    cosines = (
        np.linalg.svd(tangents[:, :dimension] @ (planes @ axes).mT).S[:, -1]
        for tangents in [*found, ours["tangents"]]
    )
    right = (ours["local_dimension"] == dimension).mean()
    return [name, *(f"{np.median(each):.3f}" for each in cosines), f"{right:.1%}"]


def compare_tsne(files: list[Path], labels: NDArray[Any], methods: tuple[str, ...]) -> list[object]:
    tangentia("embed", AUTO, *files, "-o", WORK / "codes.npy")
    run = tangentia("plot", "tsne", AUTO, *files, "-o", WORK / "tsne.png", "--layout", WORK / "tsne.npy")
    codes = np.load(WORK / "codes.npy")
    runs = [
        timed(TSNE(n_jobs=-1, negative_gradient_method=way, random_state=0).fit, codes) for way in methods
    ]
    layout, seconds = min(runs, key=lambda run: run[1])
    ours, peer = (
        cross_val_score(KNeighborsClassifier(10), np.asarray(places), labels).mean()
        for places in (np.load(WORK / "tsne.npy"), layout)
    )
    times = f"{run.seconds:.1f} / {seconds:.1f}"
    return [len(codes), times, f"{seconds / run.seconds:.1f}x", f"{ours:.4f} / {peer:.4f}"]


def time_output(output: Path, *words: object) -> list[object]:
    seconds = median(tangentia(*words, "-o", output).seconds for _ in range(3))
    return [output.name, f"{seconds:.2f}", f"{output.stat().st_size / 1e6:.1f}"]


def main(split: Split, has_large_tsne: bool) -> None:
    assert split.files is not None
    train, test = split.files
    labels = np.concatenate([split.train_labels, split.test_labels])
    np.save(WORK / "rows.npy", split.test[:ROWS])
    np.savetxt(WORK / "labels.txt", labels, fmt="%d")
    tangentia("fit", train, "-o", AUTO)
    tangentia("fit", test, "--method", "cae", "--dims", 1000, "--epochs", 8, "-o", CAE)

    header = ["Manifold", "Encoder", "Plain reconstruction", "With landmarks", "Right local dimension"]
    print_table(header, [find_manifold(*known) for known in known_manifolds(2000)])

    header = [
        "Tangents",
        "PyTorch",
        "Seconds: ours / PyTorch",
        "Lead",
        "Whole command",
        "Overlap of the planes",
    ]
    cases = [
        (AUTO, "encoder", "jacrev", [50, 250, ROWS]),
        (AUTO, "reconstruction", "jacrev", [10, 100]),
        (AUTO, "reconstruction", "jacfwd", [50, 250, ROWS]),
        (CAE, "encoder", "jacrev", [4, 16]),
    ]
    print_table(header, [compare_tangents(*case[:3], split.test, case[3]) for case in cases])

    everything = (AUTO, train, test, "--labels-file", WORK / "labels.txt")
    outputs = {"map.png": ("plot", "map"), "report.html": ("report",)}
    rows = [time_output(WORK / name, *words, *everything) for name, words in outputs.items()]
    print_table(["70,000 images", "Seconds", "MB"], rows)

    rows = [compare_tsne([test], split.test_labels, ("bh", "fft"))]
    if has_large_tsne:
        rows.append(compare_tsne([train, test], labels, ("fft",)))
    print_table(
        ["t-SNE of codes", "Seconds: ours / openTSNE", "Lead", "10-NN accuracy: ours / openTSNE"], rows
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--large-tsne", action="store_true", help="also t-SNE of 70,000 codes: minutes more")
    arguments = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    main(LOADERS["mnist"](arguments.data), arguments.large_tsne)
