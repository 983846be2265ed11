"""Every method that a recipe may name and a model file may hold."""

import dataclasses
import pkgutil
from functools import cache
from importlib import import_module

import earwitness.methods
from earwitness.core.structure import Settings
from earwitness.methods.network.pretrained import Pretrained
from earwitness.methods.network.settings import NetworkTraining
from earwitness.methods.scorers.cosine import Cosine
from earwitness.methods.scorers.likelihood import Linear, TopN
from earwitness.methods.scorers.plda import Plda
from earwitness.methods.scorers.svm import Svm
from earwitness.methods.vectors.anchors import Anchors
from earwitness.methods.vectors.external import External
from earwitness.methods.vectors.ivectors import IVectors
from earwitness.methods.vectors.rsw import Rsw
from earwitness.methods.vectors.supervectors import Supervectors

Locations = Anchors | Rsw
Vectors = Supervectors | Locations | IVectors | NetworkTraining | Pretrained | External
MixtureScorers = TopN | Linear
VectorScorers = Svm | Cosine | Plda

# These define nothing to store, and import libraries that scoring should not wait for.
_TRAINING_ONLY = ("augment.codecs", "augment.degrading", "augment.effects", "network.learning")


@cache
def storable_types() -> dict[str, type]:
    """The settings and fitted classes of all methods, by the names that files know them by."""
    found: dict[str, type] = {}
    for module in pkgutil.walk_packages(earwitness.methods.__path__, "earwitness.methods."):
        if module.name.removeprefix("earwitness.methods.").startswith(_TRAINING_ONLY):
            continue
        for name, value in vars(import_module(module.name)).items():
            own = isinstance(value, type) and value.__module__ == module.name
            storable = own and (dataclasses.is_dataclass(value) or issubclass(value, Settings))
            if storable and found.setdefault(name, value) is not value:
                raise TypeError(f"two storable classes are called {name}")
    return found
