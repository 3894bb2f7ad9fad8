"""Writes tests/fixtures: one small matrix, as each format's own library saves it.

Needs numpy, scipy, pandas, pyarrow, h5py, anndata, openpyxl and pillow.
tests/io/support.rs computes the same values.
"""

import datetime
import decimal
import gzip
import shutil
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.io
import scipy.sparse as sp
from PIL import Image

OUT = Path(__file__).parent / "fixtures"
ROWS, COLUMNS = np.indices((12, 6))
X = np.where((ROWS + COLUMNS) % 3 == 0, 0, (7 * ROWS + 3 * COLUMNS) % 11).astype("f8")
NAMES = [f"g{column}" for column in range(6)]
IDS = [f"00{row}" for row in range(12)]
CODES = np.arange(12) % 3
LABELS = [["ant", "bée", "cat"][code] for code in CODES]
GRAPH = sp.csr_matrix(np.roll(np.eye(12), 1, axis=1) * 0.5)


def numpy_files() -> None:
    for name, kind in [("f2", "<f2"), ("f4", "<f4"), ("f8-big", ">f8"), ("i2-big", ">i2"), ("u1", "u1")]:
        np.save(OUT / f"{name}.npy", X.astype(kind))
    np.save(OUT / "fortran-3d.npy", np.asfortranarray(X.reshape(12, 2, 3)))
    np.save(OUT / "labels.npy", LABELS)
    np.save(OUT / "pickle.npy", np.array([1, None]))
    np.save(OUT / "long-ids.npy", np.array([[2**53 + 1, 1], [2**53 + 3, 2]]))
    np.savez(OUT / "stored.npz", X=X, y=LABELS)
    np.savez_compressed(OUT / "two.npz", train=X, test=X[:3], y=LABELS)
    for layout in ["csr", "csc", "coo"]:
        sp.save_npz(OUT / f"{layout}.npz", sp.csr_matrix(X).asformat(layout), compressed=layout == "csc")


def matlab_files() -> None:
    cells = np.array(LABELS, dtype=object)
    scipy.io.savemat(OUT / "dense.mat", {"X": X, "y": cells})
    scipy.io.savemat(OUT / "sparse.mat", {"X": sp.csc_matrix(X), "y": LABELS})
    scipy.io.savemat(OUT / "struct.mat", {"data": {"X": X, "y": cells}}, do_compression=True)
    scipy.io.savemat(OUT / "stack.mat", {"X": X[:, :4].reshape(12, 2, 2).transpose(1, 2, 0)})
    with h5py.File(OUT / "v73.mat", "w", userblock_size=512, libver="v108") as file:
        file.create_dataset("X", data=X.T).attrs["MATLAB_class"] = np.bytes_("double")
        sparse, group = sp.csc_matrix(X), file.create_group("S")
        group.attrs["MATLAB_sparse"] = np.uint64(12)
        group.update({"data": sparse.data, "ir": sparse.indices, "jc": sparse.indptr})
        for label in sorted(set(LABELS)):
            letters = np.array([[ord(letter)] for letter in label], "u2")
            file.create_dataset(f"#refs#/{label}", data=letters).attrs["MATLAB_class"] = np.bytes_("char")
        links = [[file[f"#refs#/{label}"].ref for label in LABELS]]
        file.create_dataset("y", data=links, dtype=h5py.ref_dtype).attrs["MATLAB_class"] = np.bytes_("cell")
    with open(OUT / "v73.mat", "r+b") as header:
        header.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\x02IM")


def hdf5_files() -> None:
    with h5py.File(OUT / "plain.h5", "w") as file:
        file.create_dataset("set/X", data=X.astype(">f4"), chunks=(5, 4), compression="gzip", shuffle=True)
        file["y"] = np.array(LABELS, dtype=h5py.string_dtype())
    obs = pd.DataFrame({"y": pd.Categorical(LABELS), "n": pd.array([None, *range(11)], "Int8")}, index=IDS)
    data = anndata.AnnData(sp.csr_matrix(X), obs.rename_axis("cell"), pd.DataFrame(index=NAMES))
    data.layers["counts"], data.obsm["X_pca"], data.obsp["connectivities"] = 2 * X, X[:, :2], GRAPH
    anndata.settings.allow_write_nullable_strings = True
    data.write_h5ad(OUT / "new.h5ad")
    with h5py.File(OUT / "old.h5ad", "w", libver="v108") as file:
        file["X"] = X
        file["obs"] = np.array(list(zip(IDS, CODES, strict=True)), [("index", "S4"), ("y", "i1")])
        file["var"] = np.array([(name,) for name in NAMES], [("index", "S2")])
        file["obsm"] = np.array([(row,) for row in X[:, :2]], [("X_pca", "f4", 2)])
        file["uns/y_categories"] = np.array([label.encode() for label in LABELS[:3]])
        group = file.create_group("uns/neighbors/connectivities")
        group.attrs.update({"h5sparse_format": "csr", "h5sparse_shape": [12, 12]})
        group.update({"data": GRAPH.data, "indices": GRAPH.indices, "indptr": GRAPH.indptr})
    with h5py.File(OUT / "10x.h5", "w", libver="v108") as file:
        counts, group = sp.csc_matrix(X.T), file.create_group("matrix")
        group.update({"data": counts.data, "indices": counts.indices, "indptr": counts.indptr})
        group.update({"shape": [6, 12], "barcodes": np.bytes_(IDS), "features/name": np.bytes_(NAMES)})


def market_files() -> None:
    scipy.io.mmwrite(OUT / "sparse.mtx", sp.coo_matrix(X))
    scipy.io.mmwrite(OUT / "dense.mtx", X)
    (OUT / "10x").mkdir()
    scipy.io.mmwrite(OUT / "10x/matrix.mtx", sp.coo_matrix(X.T.astype(int)))
    genes = "".join(f"E{at}\t{name}\tGene Expression\n" for at, name in enumerate([*NAMES[:5], "g0"]))
    (OUT / "10x/features.tsv.gz").write_bytes(gzip.compress(genes.encode(), mtime=0))
    (OUT / "10x/barcodes.tsv").write_text("\n".join(IDS) + "\n")


def parquet_files() -> None:
    table = (
        pd.DataFrame(X, columns=NAMES, index=IDS)
        .astype({"g1": "i4", "g2": "u8", "g3": "f2"})
        .assign(y=LABELS)
    )
    table.to_parquet(OUT / "plain.parquet", compression="zstd", row_group_size=7)
    small_pages = {"data_page_size": 1, "write_batch_size": 30}
    lists = pa.table({"id": IDS, "vector": list(X), "y": LABELS})
    pq.write_table(lists, OUT / "lists.parquet", compression="none", store_schema=False, **small_pages)
    odd: dict[str, Any] = {
        "price": [decimal.Decimal("-1.25"), None],
        "big": pa.array([2**64 - 1, 2**53 + 1], pa.uint64()),
        "day": [datetime.date(2024, 2, 29), None],
        "flag": [True, False],
        "word": ["x", "xy"],
    }
    encodings = {"word": "DELTA_BYTE_ARRAY", "big": "DELTA_BINARY_PACKED"}
    options = {"use_dictionary": False, "column_encoding": encodings, "data_page_version": "2.0"}
    pq.write_table(pa.table(odd), OUT / "types.parquet", compression="none", store_schema=False, **options)
    (OUT / "parts").mkdir()
    (OUT / "parts/_SUCCESS").touch()
    parts = {1: table[:0], 2: table[:5], 10: table[5:][table.columns[::-1]]}
    for number, part in parts.items():
        part.to_parquet(OUT / f"parts/part-{number}.parquet", index=False)


def workbook() -> None:
    book = openpyxl.Workbook()
    book.worksheets[0].append(["Notes on the next sheet"])
    sheet = book.create_sheet("Data")
    for row in [[None, "Survey"], [], [None, "name", *NAMES, "y", "day"]]:
        sheet.append(row)
    for name, values, label in zip(IDS, X.tolist(), LABELS, strict=True):
        sheet.append([None, name, *values, label, datetime.date(2024, 2, 29)])
    book.save(OUT / "book.xlsx")


def images() -> None:
    """Each is 8 high and 16 wide once upright, with a black left half and a white right half."""
    for folder in ["cat's", "dog"]:
        (OUT / "images" / folder).mkdir(parents=True)
    pixels = np.tile(np.repeat([0, 255], 8), (8, 1)).astype("u1")
    grey = Image.fromarray(pixels)
    grey.save(OUT / "images/cat's/grey.png")
    grey.resize((32, 16), Image.Resampling.NEAREST).save(OUT / "images/cat's/large.bmp")
    Image.fromarray(pixels.astype("u2") * 257).save(OUT / "images/cat's/deep.tif")
    Image.fromarray(np.dstack([0 * pixels] * 3 + [255 - pixels])).save(OUT / "images/dog/clear.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    grey.transpose(Image.Transpose.ROTATE_90).save(OUT / "images/dog/turned.JPG", exif=exif, quality=100)


if __name__ == "__main__":
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    for write in [numpy_files, matlab_files, hdf5_files, market_files, parquet_files, workbook, images]:
        write()
