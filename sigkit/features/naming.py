"""The names by which commands and models ask for features: those of their modules."""

import pkgutil
from collections.abc import Sequence
from importlib import import_module

from ..core import SegmentBlock
from ..core.checks import one_of

_PACKAGE = import_module(__package__)


def feature_class(name: str) -> type[SegmentBlock] | None:
    """The exported block of the module `name`, if there is one. No other module is imported."""
    if name not in _modules():
        return None
    module = import_module(f"{_PACKAGE.__name__}.{name}")
    exported = (getattr(module, title, None) for title in _PACKAGE.__all__)
    classes = (item for item in exported if isinstance(item, type) and item.__module__ == module.__name__)
    return next((item for item in classes if issubclass(item, SegmentBlock)), None)


def feature_names(given: Sequence[str] | str, others: Sequence[str] = ()) -> tuple[str, ...]:
    """The names in `given`, which commas or plus signs may join, each once and each a feature's or among `others`."""
    typed = (given if isinstance(given, str) else ",".join(given)).replace("+", ",").split(",")
    names = tuple(dict.fromkeys(name.strip().lower() for name in typed))
    for name in names:
        if name not in others and not feature_class(name):
            one_of("each of features", name, [*filter(feature_class, _modules()), *others])
    return names


def _modules() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(_PACKAGE.__path__)]
