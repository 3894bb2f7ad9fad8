"""Single cells."""

from typing import Any

import numpy as np

from ._base import Estimator
from ._estimators import Clusterer, Embedder


def embed_anndata(
    adata: Any,
    estimator: Estimator | None = None,
    *,
    layer: str | None = None,
    use_rep: str | None = None,
    key: str = "tangentia",
) -> Estimator:
    """Add each cell's code, place on the map, novelty and any cluster to an AnnData object.

    Parameters
    ----------
    adata : AnnData
        Gets `obsm["X_tangentia"]`, `obsm["X_tangentia_map"]`, `obs["tangentia_novelty"]`, and from a
        `Clusterer` `obs["tangentia_cluster"]`.
    estimator : Embedder, Clusterer or NoveltyDetector, optional
        One that is not fitted learns from these cells; by default a new `Embedder`. A fitted one of any kind
        is only applied, which puts a new sample on an atlas. Genes are then matched by name.
    layer : str, optional
        A layer to use in place of `X`.
    use_rep : str, optional
        An array of `obsm` to use in place of `X`, such as "X_pca".
    key : str, default="tangentia"
        The name of the results.

    Returns
    -------
    The fitted estimator.
    """
    if layer is not None and use_rep is not None:
        raise ValueError("layer and use_rep cannot go together; leave one out")
    estimator = Embedder() if estimator is None else estimator
    cells = adata.obsm[use_rep] if use_rep else adata.layers[layer] if layer else adata.X
    genes = None if use_rep else np.asarray(adata.var_names, dtype=object)
    if not estimator.__sklearn_is_fitted__():
        estimator._fit(cells, names=genes)
    known = getattr(estimator, "feature_names_in_", None)
    if genes is not None and known is not None and not np.array_equal(genes, known):
        if not adata.var_names.is_unique:
            raise ValueError(
                "the genes cannot be matched by name, since some repeat; call var_names_make_unique"
            )
        places = adata.var_names.get_indexer(known)
        if (missing := known[places < 0]).size:
            raise ValueError(
                f"{missing.size} of the model's genes are missing, such as {', '.join(missing[:5])}"
            )
        cells = cells[:, places]

    adata.obsm[f"X_{key}"] = estimator._compute_unnamed(cells, "code")
    if estimator.summary_["has_map"]:
        adata.obsm[f"X_{key}_map"] = estimator._compute_unnamed(cells, "map")
    adata.obs[f"{key}_novelty"] = estimator._compute_unnamed(cells, "novelty")[:, 0]
    if isinstance(estimator, Clusterer):
        adata.obs[f"{key}_cluster"] = estimator._compute_unnamed(cells, "cluster")[:, 0].astype(int)
        adata.obs[f"{key}_cluster"] = adata.obs[f"{key}_cluster"].astype("category")
    return estimator
