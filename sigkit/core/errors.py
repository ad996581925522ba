"""The errors sigkit raises. Each message names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class SigkitError(Exception):
    """Base of every error that sigkit raises on purpose."""


class InputError(SigkitError, ValueError):
    """A signal, parameter or file that cannot be used."""


class ShapeError(InputError):
    """Rows of a shape or kind that the block does not take."""


class DivergenceError(SigkitError, ArithmeticError):
    """A recursion or a training run grew without bound."""


@contextmanager
def as_input_errors() -> Iterator[None]:
    """Raise another library's refusals as sigkit's own, on one line."""
    try:
        yield
    except ValueError as error:
        raise InputError(" ".join(str(error).split())) from error
