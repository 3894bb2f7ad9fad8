"""A cell atlas, and a new sample placed on it. The counts are simulated; `anndata.read_h5ad` reads yours."""

import numpy as np
from anndata import AnnData
from scipy.sparse import csr_matrix
from tangentia import Clusterer, embed_anndata, load

random = np.random.default_rng(0)
cell_types = random.gamma(0.3, 10, size=(5, 500))


def sequence(types: list[int]) -> AnnData:
    depths = random.uniform(0.5, 2, size=(len(types), 1))
    return AnnData(csr_matrix(random.poisson(depths * cell_types[types])))


atlas = sequence([0, 1, 2, 3] * 300)
embed_anndata(atlas, Clusterer()).save("atlas.model")  # Raw counts are fine: the model scales them.
print(atlas.obs["tangentia_cluster"].value_counts())

sample = sequence([0, 1] * 50 + [4] * 20)
embed_anndata(sample, load("atlas.model"))  # sample.obsm["X_tangentia_map"] is on the atlas's map.
print("share of the new cell type that is flagged:", (sample.obs["tangentia_novelty"][100:] > 1).mean())
