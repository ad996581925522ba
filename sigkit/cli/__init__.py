"""The `sigkit` command. Each subcommand parses, calls the library and prints."""

import signal
import sys

from ..core.errors import SigkitError
from . import diagnosis
from .app import app, complain

__all__ = ["app", "diagnosis", "main"]


def main() -> None:
    """Run the command line. Bad input ends in one line on standard error and status 1."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a kill, too, leaves no half-written file
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="sigkit")
    except (SigkitError, OSError, MemoryError) as error:
        complain(str(error) or "there is not enough memory")
        sys.exit(1)
