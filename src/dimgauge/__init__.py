"""How many dimensions a data set really has, why, and PCA to reduce it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dimgauge.core.version import VERSION as __version__

if TYPE_CHECKING:
    from dimgauge.api.analysis import Analysis
    from dimgauge.api.analyze import analyze
    from dimgauge.api.autoencoder import linear_autoencoder
    from dimgauge.api.collinearity import collinearity
    from dimgauge.api.compare import compare
    from dimgauge.api.denoise import denoise
    from dimgauge.api.estimate import estimate
    from dimgauge.api.fit import fit
    from dimgauge.api.load import load
    from dimgauge.api.model import Model
    from dimgauge.api.monitor import Monitor, monitor
    from dimgauge.api.predictor import Predictor
    from dimgauge.api.regress import regress
    from dimgauge.core.errors import InputError
    from dimgauge.core.records import Estimate, Grid, Note
    from dimgauge.core.spectrum import Spectrum

# Names load on first use, so that the command imports only what it runs.
_HOMES = {
    "collinearity": "api.collinearity",
    "analyze": "api.analyze",
    "Analysis": "api.analysis",
    "estimate": "api.estimate",
    "compare": "api.compare",
    "fit": "api.fit",
    "linear_autoencoder": "api.autoencoder",
    "denoise": "api.denoise",
    "load": "api.load",
    "Model": "api.model",
    "monitor": "api.monitor",
    "Monitor": "api.monitor",
    "Predictor": "api.predictor",
    "regress": "api.regress",
    "InputError": "core.errors",
    "Estimate": "core.records",
    "Grid": "core.records",
    "Note": "core.records",
    "Spectrum": "core.spectrum",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dimgauge' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"dimgauge.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
