"""Learn the manifold that data lies on as a small, frozen function, behind scikit-learn's interface."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._core import __version__

if TYPE_CHECKING:
    from ._anndata import embed_anndata
    from ._estimators import Classifier, Clusterer, Embedder, NoveltyDetector, load
    from ._geometry import Charts, CurvedChart, Geometry

__all__ = [
    "Charts",
    "Classifier",
    "Clusterer",
    "CurvedChart",
    "Embedder",
    "Geometry",
    "NoveltyDetector",
    "__version__",
    "embed_anndata",
    "load",
]


# Names are imported on first use, so that the command starts without scikit-learn.
def __getattr__(name: str) -> object:
    if name == "dask":
        return import_module(".dask", __name__)
    if name in __all__:
        modules = (import_module(module, __name__) for module in ("._estimators", "._geometry", "._anndata"))
        return next(getattr(module, name) for module in modules if hasattr(module, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
