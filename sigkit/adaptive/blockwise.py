"""Adaptive filters that work a block at a time, and so answer one block late."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

import numpy as np

from ..core import InputError, Spec, Stage
from ..core.compiled import kernel
from ..core.signals import real_dtype
from .memory import ACCEPTED, REFUSED
from .partitions import Partitions
from .rule import AdaptiveFilter
from .stage import SMALLEST, AdaptiveStage
from .stream import AdaptiveStream, Pair

_BATCH_PRODUCTS = 2**26  # of one weight and one block's spectrum: a fraction of a second of work


class BlockwiseStage(Stage):
    """Gathers samples into the blocks of `bank`, and hands out the last block's results in exchange."""

    state: ClassVar[tuple[str, ...]] = ("bank", "gathered", "wanted", "results", "filled")
    held = memory = registers = None  # what `AdaptiveStream` asks of a stage
    process = AdaptiveStage.process  # type: ignore[assignment]
    require_in_range = AdaptiveStage.require_in_range

    def __init__(self, rule: AdaptiveFilter, spec: Spec, bank: Partitions) -> None:
        late = bank.block * spec.step
        timing = {"offset": spec.offset - late, "latency": spec.latency + late}
        super().__init__(spec.but(shape=(), columns=None, frequencies=None, **timing))
        self.rule, self.reference, self.bank, self.filled = rule, spec, bank, 0
        self.gathered, self.wanted = bank.reference, bank.desired
        #: The y and e of the last whole block.
        self.results = np.zeros((2, len(bank.desired)))
        self.delay = bank.block
        self.real = real_dtype(spec.dtype)
        self.smallest = SMALLEST[self.real]
        self.batch = max(1, min(self.batch, _BATCH_PRODUCTS // len(bank.shares)))

    def work(self, valid: int) -> None:
        """Turn the gathered block, of which `valid` samples are not padding, into `results`."""
        raise NotImplementedError

    def warm_up(self) -> None:
        """Call the kernels that a first block does not."""
        self.bank.settle()

    @property
    def weights(self) -> np.ndarray:
        """A copy of the weights, newest tap first."""
        return self.bank.response().reshape(-1, *self.reference.shape).astype(self.spec.dtype)

    def run(self, x: np.ndarray, d: np.ndarray, y: np.ndarray, e: np.ndarray, *_: object) -> int:
        """Fill `y` and `e` from the flat `x` and from `d`, or refuse them and change nothing."""
        lanes, size = self.bank.lanes, len(self.wanted)
        if lanes == 2:
            x, d, y, e = x.view(self.real), d.view(self.real), y.view(self.real), e.view(self.real)
        if _refuses(x, d, y, e, 0.5 / self.smallest):
            return REFUSED
        done = 0
        while done < len(d):
            count = min(len(d) - done, size - self.filled)
            _exchange(
                x, d, y, e, done, count, self.gathered, self.wanted, self.results, self.filled, lanes, self.smallest
            )
            done, self.filled = done + count, self.filled + count
            if self.filled == size:
                self.work(self.bank.block)
                self.filled = 0
        return ACCEPTED

    def advance(self, x: np.ndarray, d: np.ndarray, y: np.ndarray, e: np.ndarray, start: int = 0) -> None:
        """Fill `y` and `e`, or raise and change nothing. All are contiguous, and begin at sample `start`."""
        if self.run(x.ravel(), d, y, e) == REFUSED:
            self.require_in_range(x, "x", start)  # type: ignore[misc]
            self.require_in_range(d, "d", start)  # type: ignore[misc]
            self.run(x.flatten(), d.copy(), y, e)  # an output lay over the input

    def drain(self) -> Pair:
        """The block of results that is still owed when the input ends."""
        filled, owed = self.filled, self.results[:, self.filled :].copy()
        if filled:
            self.gathered[:, filled:], self.wanted[filled:] = 0, 0
            self.work(filled // self.bank.lanes)
        y, e = np.hstack([owed, self.results[:, :filled]]).astype(self.real).view(self.spec.dtype)
        return y, e

    def restore(self, snapshot: dict[str, Any]) -> None:
        super().restore(snapshot)
        if self.filled not in range(0, len(self.wanted), self.bank.lanes):
            raise InputError("the saved block is damaged; save the stream again")


class BlockwiseStream(AdaptiveStream):
    """One run of a filter that works in blocks. `process` returns as many samples as it is given, `delay` late."""

    stage: Any

    @property
    def delay(self) -> int:
        """Samples of silence that come out before the answer to the first sample."""
        return self.stage.delay

    def step(self, *_: Any) -> NoReturn:  # type: ignore[override]
        """Not offered: a single sample has no answer until its block is whole."""
        raise InputError(f"{type(self.block).__name__} works in blocks; use process(x, d), or NLMS for single samples")

    filter = adapt = step  # type: ignore[assignment]

    def warm_up(self) -> BlockwiseStream:
        """Compile or load every kernel now, so that the first callback does not. Returns this stream, unchanged."""
        spec = self.input_spec
        twin: Any = self.block.tuned("frozen", False).stream(spec=spec)
        twin.process(np.zeros((self.delay, *spec.shape), spec.dtype), np.zeros(self.delay, spec.dtype))
        twin.stage.warm_up()
        return self

    def flush(self) -> Pair:  # type: ignore[override]
        """End the stream, and return the last `delay` samples of `y` and `e`."""
        ended, nothing = self._flushed, super().flush()
        return nothing if ended else self.stage.drain()

    def finish(self, x: np.ndarray, d: np.ndarray) -> Pair:  # type: ignore[override]
        """Process whole signals in bounded batches, flush, and take the delay out."""
        y, e, batch = self.spec.empty(len(d) + self.delay), self.spec.empty(len(d) + self.delay), self.stage.batch
        for start in range(0, len(d), batch):
            self.process(x[start : start + batch], d[start : start + batch], out=(y[start:], e[start:]))
        y[len(d) :], e[len(d) :] = self.flush()
        return y[self.delay :], e[self.delay :]


@dataclass(frozen=True)
class BlockwiseFilter(AdaptiveFilter):
    """An adaptive filter whose `open` returns a `BlockwiseStage`."""

    stream_class = BlockwiseStream


@kernel
def _refuses(x: np.ndarray, d: np.ndarray, y: np.ndarray, e: np.ndarray, limit: float) -> bool:
    """Whether a sample is out of range, or writing an output would spoil input that is still to be read."""
    faults = 0
    for signal in (x, d):
        for i in range(signal.size):
            faults += not abs(signal[i]) <= limit
        for output in (y, e):
            faults += bool(signal.ctypes.data < output.ctypes.data < signal.ctypes.data + np.uint64(signal.nbytes))
    return faults > 0


@kernel
def _exchange(
    x: np.ndarray,
    d: np.ndarray,
    y: np.ndarray,
    e: np.ndarray,
    start: int,
    count: int,
    gathered: np.ndarray,
    wanted: np.ndarray,
    results: np.ndarray,
    filled: int,
    lanes: int,
    smallest: float,
) -> None:
    """Take `count` values of `x` and `d` into the block, and give out as many of `results`."""
    channels = len(gathered)
    for channel in range(channels):
        given, taken = x[start * channels + channel * lanes :], gathered[channel, filled:]
        if channels == 1:
            _take(given, taken, count, smallest)
        else:
            for i in range(0, count, lanes):
                _take(given[i * channels :], taken[i:], lanes, smallest)
    _take(d[start:], wanted[filled:], count, smallest)
    _take(results[0, filled:], y[start:], count, smallest**2)
    _take(results[1, filled:], e[start:], count, smallest**2)


@kernel
def _take(source: np.ndarray, target: np.ndarray, count: int, smallest: float) -> None:
    for i in range(count):
        target[i] = source[i] if abs(source[i]) > smallest else 0
