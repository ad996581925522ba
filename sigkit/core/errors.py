"""The errors sigkit raises. Each message names the cause and the remedy."""


class SigkitError(Exception):
    """Base of every error that sigkit raises on purpose."""


class InputError(SigkitError, ValueError):
    """A signal, parameter or file that cannot be used."""


class ShapeError(InputError):
    """Rows of a shape or kind that the block does not take."""


class DivergenceError(SigkitError, ArithmeticError):
    """A recursion or a training run grew without bound."""
