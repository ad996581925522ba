"""The `sigkit` command. Each module of this package adds subcommands that parse, call the library and print."""

import atexit
import gc
import pkgutil
import signal
import sys
from importlib import import_module

from ..core.errors import SigkitError
from .app import app, complain

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def main() -> None:
    """Run the command line. Bad input ends in one line on standard error and status 1."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a kill, too, leaves no half-written file
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Importing Numba makes a few hundred thousand objects that stay. Searching them for garbage, over and over
    # and once more at the exit, would take a quarter of a short command's time.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="sigkit")
    except (SigkitError, OSError, MemoryError) as error:
        complain(str(error) or "there is not enough memory")
        sys.exit(1)
