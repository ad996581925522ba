"""One module a format, found by being here.

Each has `MAGIC`, a pattern for the first bytes of its files; `SUFFIXES`, by which they are picked out of a folder; and
`open_columns(request) -> Columns`. All are imported together, so each imports its library only when it opens a file.
"""

import re
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

MAGIC_BYTES = 4096

# In order of name, but for text, which has no mark of its own and takes what is left.
_FORMATS = sorted(
    (import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__)), key=lambda module: not module.MAGIC
)
SUFFIXES = frozenset(suffix for module in _FORMATS for suffix in module.SUFFIXES)


def format_of(head: bytes) -> ModuleType:
    """The module that reads a file whose first `MAGIC_BYTES` are `head`."""
    return next(module for module in _FORMATS if re.match(module.MAGIC, head, re.DOTALL))
