"""The working state of one adaptive filter, whatever its rule and however it is driven."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import DivergenceError, InputError, Spec, Stage
from ..core.checks import fits_in_memory
from ..core.linking import address
from ..core.signals import real_dtype, require_finite
from ..core.stage import BATCH_VALUES
from .memory import CURSOR, DIVERGED, HISTORY, KERNEL, LINE, LOOK_BACK, REFUSED, REGISTERS, SETTINGS, past_output

if TYPE_CHECKING:
    from .rule import AdaptiveFilter

_CACHE_LINE = 64  # bytes
_TILE = 1024  # samples appended to the delay line before its history moves back to the front
_BATCH_PRODUCTS = 2**28  # a fraction of a second of work
# Smaller samples count as zero and larger than the inverse are refused, so products stay normal numbers.
SMALLEST = {np.dtype(np.float32): 1e-18, np.dtype(np.float64): 1e-60}


def padded(count: int) -> int:
    """`count` values rounded up to whole cache lines, for any dtype."""
    return -(-count // 16) * 16


class AdaptiveStage(Stage):
    """One filter, with one output, on a reference of the given `spec`. See `memory.py` for its arrays.

    Args:
        run: The rule's kernel, `run(x, d, y, e, memory, registers)`, where `x` is flat. It
            returns ACCEPTED, or REFUSED or DIVERGED with the state as it was.
        settings: The rule's parameters, at most eight, stored from register SETTINGS on.
        own: How many values of memory the rule wants for itself. They start as zeros.
        wide: Whether memory has double precision whatever the signal has.
        look_back: Samples before the window that stay in the delay line.
    """

    delay = 0  # samples by which its answers come late
    state = ("memory", "running", "held")

    def __init__(
        self,
        rule: "AdaptiveFilter",
        spec: Spec,
        run: Callable[..., int],
        settings: Sequence[float],
        *,
        own: int = 0,
        wide: bool = False,
        look_back: int = LOOK_BACK,
    ) -> None:
        spec.require_signal(rule)
        super().__init__(spec.but(shape=(), columns=None, frequencies=None))
        self.rule, self.reference, self.run = rule, spec, run
        self.size = size = rule.taps * spec.width
        self.batch = max(1, min(BATCH_VALUES, _BATCH_PRODUCTS // (size + own)))
        self.smallest = SMALLEST[real_dtype(spec.dtype)]

        dtype = np.result_type(spec.dtype, np.float64) if wide else spec.dtype
        line = padded(size) + padded(own)
        self.first_cursor = line + size + look_back * spec.width
        length = self.first_cursor + max(_TILE, rule.taps) * spec.width + 4
        fits_in_memory(f"{type(rule).__name__} with {size:,} weights", length * dtype.itemsize, "use fewer taps")
        raw = np.zeros(length * dtype.itemsize + _CACHE_LINE, np.uint8)
        self.memory = raw[-raw.ctypes.data % _CACHE_LINE :][: length * dtype.itemsize].view(dtype)

        self.registers = np.zeros(REGISTERS)
        self.registers[:SETTINGS] = size, spec.width, padded(size), line, self.smallest**2, rule.frozen
        self.registers[SETTINGS : SETTINGS + len(settings)] = settings
        self.registers[HISTORY], self.registers[CURSOR] = self.first_cursor - line, self.first_cursor
        self.running = self.registers[CURSOR:]
        #: The x and y of a sample that has been filtered and awaits its error.
        self.held: tuple[Any, Any] | None = None

    @property
    def weights(self) -> np.ndarray:
        """A copy of the weights, newest tap first."""
        return self.memory[: self.size].reshape(-1, *self.reference.shape)[::-1].astype(self.spec.dtype)

    def link(self) -> int:
        """Compile or load the kernel for signals of the memory's dtype, and return the address that others call."""
        self.registers[KERNEL] = found = address(self.run, int, *[self.memory.dtype] * 5, self.registers.dtype)
        return found

    def peek(self, x: Any) -> Any:
        """The output that the next sample `x` will give. Nothing changes."""
        past = past_output(self.memory, self.registers)
        if self.reference.shape:
            return past + (self.memory[self.size - len(x) : self.size] @ x).item()
        return past + self.memory.item(self.size - 1) * x

    def process(self, chunk: np.ndarray) -> np.ndarray:
        name = type(self.rule).__name__
        raise InputError(f"{name} takes two signals; in a chain, name their channels with {name}(...).on(x=0, d=1)")

    def advance(self, x: np.ndarray, d: np.ndarray, y: np.ndarray, e: np.ndarray, start: int = 0) -> None:
        """Fill `y` and `e`, or raise and change nothing. All are contiguous, and begin at sample `start`."""
        status = self.run(x.ravel(), d, y, e, self.memory, self.registers)
        if status == DIVERGED:
            raise DivergenceError(self.rule.why_diverged(self._recent(x)))
        if status == REFUSED:
            self.require_in_range(x, "x", start)
            self.require_in_range(d, "d", start)
            self.advance(x.copy(), d.copy(), y, e, start)  # an output lay over the input

    def require_in_range(self, signal: np.ndarray, name: str, start: int) -> None:
        """Refuse samples that are not finite, or so large that their products would not be."""
        require_finite(signal, name, start)
        for where in np.argwhere(np.abs(signal) > 0.5 / self.smallest)[:1]:
            raise InputError(
                f"{name} is {signal[tuple(where)]:.3g} at sample {start + where[0]}, "
                f"too large to filter in {signal.dtype}; scale it down"
            )

    def restore(self, snapshot: dict[str, Any]) -> None:
        super().restore(snapshot)
        if int(self.registers[CURSOR]) not in range(self.first_cursor, self.memory.size - 3, self.reference.width):
            raise InputError("the saved delay line is damaged; save the stream again")

    def _recent(self, x: np.ndarray) -> np.ndarray:
        """The reference as far back as it is known, then `x`, without the zeros that it starts from."""
        known = self.memory[int(self.registers[LINE]) : int(self.registers[CURSOR])]
        rows = np.concatenate([known, x.ravel()]).reshape(-1, self.reference.width)
        return rows[rows.any(axis=1).argmax() :]
