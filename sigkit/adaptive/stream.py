"""One run of a block that takes two signals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..core import InputError, ShapeError, Spec, Stream
from ..core.signals import as_rows, in_dtype, working_dtype
from .memory import FROZEN, one_sample
from .stage import AdaptiveStage

if TYPE_CHECKING:
    from .rule import AdaptiveFilter

Pair = tuple[np.ndarray, np.ndarray]
_REALS = (float, int, np.floating, np.integer)
_NUMBERS = (complex, np.complexfloating, *_REALS)


def as_pair(x: ArrayLike, d: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.dtype]:
    """A reference and a desired signal of one length as arrays, and the dtype that holds both."""
    x, d = as_rows(x, "x"), as_rows(d, "d")
    if d.shape[1:] not in ((), (1,)):
        raise ShapeError(f"d must be one channel, (n,), not {d.shape}; run one filter for each channel")
    if len(x) != len(d):
        raise ShapeError(f"x has shape {x.shape} and d {d.shape}; give signals of one length, time first")
    return x, d.reshape(-1), np.result_type(working_dtype(x.dtype), working_dtype(d.dtype))


class AdaptiveStream(Stream):
    """One run of an adaptive filter, from `rule.stream(...)`. Use it from one thread at a time.

    `x` is the reference, `d` the desired signal, `y` the filter's estimate of `d`, and
    `e = d - y` the error before the update. `process`, `step` and `filter` may be mixed.

    Example:
        >>> from sigkit.adaptive import NLMS
        >>> stream = NLMS(taps=2, mu=1).stream()
        >>> stream.step(1.0, 0.5)
        (0.0, 0.5)
        >>> stream.weights
        array([0.5, 0. ])
    """

    block: AdaptiveFilter
    stage: AdaptiveStage
    _stage: Any

    # What may go straight to a kernel: nothing, until the general path has accepted some input.
    _chunk_dtype: np.dtype | None = None
    _scalars: tuple[type, ...] = ()
    _scalar: Any = float

    @property
    def weights(self) -> np.ndarray:
        """A copy of the weights, `(taps,)` or `(taps, channels)`: `weights[k]` multiplies `x[n - k]`."""
        return self.stage.weights

    def process(self, x: ArrayLike, d: ArrayLike, *, out: Pair | None = None) -> Pair:  # type: ignore[override]
        """Filter and adapt over `x`, `(n,)` or `(n, channels)`, and `d`, `(n,)`. Returns `y` and `e`.

        With `out=(y, e)` they are written to the start of those arrays, which may be `x` and `d`
        themselves. No buffer is then allocated if the input is contiguous and of the stream's dtype.
        """
        dtype, stage = self._chunk_dtype, self._stage
        if (
            type(x) is type(d) is np.ndarray
            and x.dtype is d.dtype is dtype
            and d.ndim == 1
            and x.shape == d.shape + stage.reference.shape
            and x.flags.carray
            and d.flags.carray
            and stage.held is None
        ):
            count = len(d)
            y, e = (np.empty(count, dtype), np.empty(count, dtype)) if out is None else _outputs(out, count, dtype)
            if not stage.run(x if x.ndim == 1 else x.ravel(), d, y, e, stage.memory, stage.registers):
                self.position += count
                return y, e
        return self._converted(x, d, out)

    def step(self, x: Any, d: Any) -> tuple[Any, Any]:
        """Filter and adapt on one sample, and return `y` and `e` as Python numbers.

        With several reference channels, `x` is a sequence of one value for each.
        """
        stage, scalars = self._stage, self._scalars
        if isinstance(x, scalars) and isinstance(d, scalars) and stage.held is None:
            scalar = self._scalar
            result = one_sample(scalar(x), scalar(d), stage.memory, stage.registers)
            if result[1] == result[1]:
                self.position += 1
                return result
        y, e = self._converted([x], [d], None)
        if self._scalars:
            self._stage.link()
        return y.item(), e.item()

    def filter(self, x: Any) -> Any:
        """The output for one sample, whose error can be given to `adapt` once it is known.

        A sample that gets no error passes through the filter without an update.
        """
        if isinstance(x, self._scalars) and abs(sample := self._scalar(x)) * self._stage.smallest < 0.5:
            stage = self._stage
        else:
            rows = as_rows([x], "x")
            spec, stage = self._stage_for(rows, working_dtype(rows.dtype))
            rows = in_dtype(rows, spec.dtype, "x")
            stage.require_in_range(rows, "x", self.position)
            sample = rows[0] if spec.shape else rows.item()
            self._fix(spec, stage)
        if stage.held is not None:
            _release(stage)
        y = stage.peek(sample)
        stage.held = sample, y
        self.position += 1
        return y

    def adapt(self, e: Any) -> None:
        """Update the weights with the error `e = d - y` of the sample last given to `filter`."""
        stage = self.stage
        if stage.held is None:
            raise InputError("adapt(e) needs a sample to learn from; call filter(x) before each adapt")
        if not isinstance(e, _NUMBERS):
            raise InputError(f"e must be one number, not {e!r:.40}; give chunks to process(x, d)")
        held, position = stage.held, self.position
        stage.held, self.position = None, position - 1
        try:
            self.step(held[0], held[1] + e)
        except Exception:
            stage.held, self.position = held, position
            raise

    def warm_up(self) -> AdaptiveStream:
        """Compile or load every kernel now, so that the first callback does not. Returns this stream, unchanged.

        Kernels depend on the dtype, so state it when opening the stream unless it is float64.
        """
        spec = self.input_spec
        twin, x = self.block.stream(spec=spec), np.zeros((1, *spec.shape), spec.dtype)
        twin.process(x, np.zeros(1, spec.dtype))
        twin.filter(x[0])
        twin.adapt(0.0)
        return self

    def flush(self) -> Pair:  # type: ignore[override]
        """End the stream. Every sample has been answered already, so `y` and `e` are empty."""
        self._flushed, self._chunk_dtype, self._scalars = True, None, ()
        return self.spec.empty(), self.spec.empty()

    def finish(self, x: np.ndarray, d: np.ndarray) -> Pair:  # type: ignore[override]
        """Process whole signals in bounded batches, and flush."""
        y, e, batch = self.spec.empty(len(d)), self.spec.empty(len(d)), self.stage.batch
        for start in range(0, len(d), batch):
            part = slice(start, start + batch)
            self.process(x[part], d[part], out=(y[part], e[part]))
        self.flush()
        return y, e

    def _converted(self, x: ArrayLike, d: ArrayLike, out: Pair | None) -> Pair:
        """The general path: it takes any input that can be used, and says what is wrong with the rest."""
        x, d, dtype = as_pair(x, d)
        spec, stage = self._stage_for(x, dtype)
        x, d = in_dtype(x, spec.dtype, "x"), in_dtype(d, spec.dtype, "d")
        y, e = (np.empty_like(d), np.empty_like(d)) if out is None else _outputs(out, len(d), spec.dtype)
        if len(d):
            before = None if stage.held is None else stage.snapshot()
            try:
                if before:
                    _release(stage)
                stage.advance(x, d, y, e, self.position)
            except Exception:
                if before:
                    stage.restore(before)
                raise
            self._fix(spec, stage)
            self.position += len(d)
        return y, e

    def _stage_for(self, x: np.ndarray, dtype: np.dtype) -> tuple[Spec, Any]:
        if self._flushed:
            raise InputError("this stream has been flushed; open another with block.stream()")
        spec, stage = (self.input_spec, self._stage) if self._fixed else self._opened_for(x.shape[1:], dtype)
        if x.shape[1:] != spec.shape and x.shape != (0,):
            raise ShapeError(f"this stream takes x with rows of shape {spec.shape}, not {x.shape[1:]}")
        return spec, stage

    def _fix(self, spec: Spec, stage: AdaptiveStage) -> None:
        self.input_spec, self._stage, self._fixed = spec, stage, True
        self._chunk_dtype = working_dtype(spec.dtype)
        if not spec.shape:
            self._scalar, self._scalars = (complex, _NUMBERS) if spec.dtype.kind == "c" else (float, _REALS)


def _outputs(out: Pair, count: int, dtype: np.dtype | None) -> Pair:
    """The first `count` samples of each of the caller's two arrays."""
    try:
        y, e = out
        if y.dtype == dtype == e.dtype and y.ndim == e.ndim == 1 and y.flags.carray and e.flags.carray and y is not e:
            if len(y) == count == len(e):
                return y, e
            if len(y) >= count <= len(e):
                return y[:count], e[:count]
    except (AttributeError, TypeError, ValueError):
        pass
    raise ShapeError(f"out must be (y, e): two contiguous, writeable {dtype} arrays of at least {count} samples")


def _release(stage: Any) -> None:
    """Move the sample whose error never came into the delay line, without an update."""
    x, y, e = np.array(stage.held[0], stage.spec.dtype), stage.spec.empty(1), stage.spec.empty(1)
    stage.held, stage.registers[FROZEN] = None, True
    stage.advance(x, np.zeros_like(y), y, e)
    stage.registers[FROZEN] = stage.rule.frozen
