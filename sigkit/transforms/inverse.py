"""What the inverses of all transforms share: the signal's spec, and ending at its length."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ..core import Block, InputError, ShapeError, Spec, Stage
from ..core.checks import whole_number


@dataclass(frozen=True)
class Inverse(Block):
    """A block that undoes `transform`, and returns `length` samples if that is given."""

    transform: Block
    length: int | None = None

    def __post_init__(self) -> None:
        if self.length is not None:
            self._set(length=whole_number("length", self.length, 0))

    @property
    def source(self) -> Block | None:
        return self.transform

    def require_rows(self, spec: Spec, *widths: int) -> None:
        if len(spec.shape) not in (1, 2) or spec.shape[-1] not in widths or spec.dtype.kind not in "fc":
            raise ShapeError(
                f"the inverse of {self.transform!r} takes rows of {widths[0]} coefficients, not of shape "
                f"{spec.shape}; give it what that transform returns"
            )

    def signal_spec(self, spec: Spec, dtype: np.dtype, hop: int, wait: int) -> Spec:
        """The spec of the signal behind rows `hop` samples apart. A sample needs rows up to `wait` samples on."""
        signal = spec.origin
        if signal is None:  # by itself, the inverse takes `fs` as the rate of the signal it returns
            signal = Spec(spec.fs and spec.fs / hop, step=spec.step * Fraction(1, hop), length=spec.length)
        elif spec.step != signal.step * hop:
            raise InputError(f"these rows are not from {self.transform!r}; call inverse() on the block that made them")
        latency = spec.offset + spec.latency - signal.offset + signal.step * wait
        return signal.but(shape=spec.shape[:-1], dtype=dtype, latency=latency)


class Resynthesis(Stage):
    """A stage that rebuilds a signal from rows and stops at the signal's length."""

    smear = 0
    rebuilds = True

    def __init__(self, rows: Spec, signal: Spec, length: int | None) -> None:
        Stage.__init__(self, signal)
        self.end_at(rows, length)

    def end_at(self, rows: Spec, length: int | None) -> None:
        """Stop after `length` samples or, behind the transform in a chain, after as many as went in."""
        self.length, self.chained = length, rows.origin is not None
        self.emitted = 0

    def flush(self, chunk: np.ndarray, length: int) -> np.ndarray:
        if self.length is None and self.chained:
            self.length = -(-length // self.spec.step)
        samples = self.last(chunk)
        if self.length is not None and self.emitted < self.length:
            raise InputError(f"the rows hold {self.emitted:,} samples, not {self.length:,}; pass them all, to the last")
        return samples

    def last(self, chunk: np.ndarray) -> np.ndarray:
        """All remaining samples, given the last `chunk` of rows."""
        return np.concatenate([self.process(chunk), self.tail()])

    def tail(self) -> np.ndarray:
        """The samples that were waiting for rows which will not come."""
        return self.spec.empty()

    def claim(self, ready: int) -> int:
        """Count as emitted, and return, how many of `ready` new samples lie within the signal."""
        count = max(0, ready if self.length is None else min(ready, self.length - self.emitted))
        self.emitted += count
        return count


class Summing(Resynthesis):
    """Rebuilds each sample as a weighted sum of its own row; of a real signal, the real part of that."""

    state = ("emitted",)

    def __init__(self, rows: Spec, spec: Spec, weights: np.ndarray, length: int | None) -> None:
        super().__init__(rows, spec, length)
        self.weights = weights.astype(rows.dtype)

    def process(self, chunk: np.ndarray) -> np.ndarray:
        out = self.allocate(self.claim(len(chunk)))
        sums = (chunk[: len(out)].reshape(-1, len(self.weights)) @ self.weights).reshape(out.shape)
        out[...] = sums if out.dtype.kind == "c" else sums.real
        return out
