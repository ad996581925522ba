"""What every update rule has in common, and the adapter that puts one in a chain."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..core import Block, InputError, ShapeError, Spec, Stage, Stream
from ..core.checks import one_of, whole_number
from .stage import AdaptiveStage
from .stream import AdaptiveStream, Pair, as_pair

MAX_TAPS = 2**20


@dataclass(frozen=True)
class AdaptiveFilter(Block):
    """An FIR filter that learns to turn a reference `x` into a desired signal `d`.

    A subclass adds the parameters of its update rule, and opens an `AdaptiveStage` on its kernel.

    Attributes:
        taps: Weights for each reference channel.
        frozen: Filter without adapting. Change it in mid-run with `stream.tune(frozen=True)`.
    """

    taps: int = 32
    frozen: bool = field(default=False, kw_only=True)
    tunable: ClassVar[tuple[str, ...]] = ("frozen",)
    stream_class: ClassVar[type[Stream]] = AdaptiveStream

    def __post_init__(self) -> None:
        one_of("frozen", self.frozen, (False, True))
        self._set(taps=whole_number("taps", self.taps, 1, MAX_TAPS), frozen=bool(self.frozen))

    def open(self, spec: Spec) -> AdaptiveStage:
        """Fresh state for a reference described by `spec`."""
        raise NotImplementedError

    def run(self, x: ArrayLike, d: ArrayLike, *, fs: float | None = None) -> Pair:  # type: ignore[override]
        """Adapt over a reference `x`, `(n,)` or `(n, channels)`, and a desired signal `d`, `(n,)`.

        Returns the output `y` and the error before each update, `e = d - y`, both aligned with `d`.
        """
        x, d, dtype = as_pair(x, d)
        return self.stream(spec=Spec(fs, x.shape[1:], dtype, length=len(x))).finish(x, d)

    def on(self, x: int | tuple[int, ...] = 0, d: int = 1, keep: str = "error") -> OnChannels:
        """This filter as a one-input block for chains, with `x` and `d` taken from the channels of its input."""
        return OnChannels(self, x, d, keep)

    def why_diverged(self, x: np.ndarray) -> str:
        """The cause and the remedy, when the kernel has diverged on the reference `x`, `(n, channels)`."""
        return f"{self!r} diverged; adapt more slowly"

    @property
    def mixes_channels(self) -> bool:
        return True


def require_rule(rule: object) -> None:
    """Refuse anything but an update rule as a block's `rule`."""
    if not isinstance(rule, AdaptiveFilter):
        raise InputError(f"rule must be an adaptive filter such as NLMS(mu=0.01) or RLS(), not {rule!r}")


def with_taps(rule: AdaptiveFilter, taps: int | None) -> AdaptiveFilter:
    """A block's `rule`, checked, with the block's own `taps` if it states any."""
    require_rule(rule)
    return rule if taps is None else replace(rule, taps=taps)


def open_prompt(rule: AdaptiveFilter, spec: Spec) -> AdaptiveStage:
    """A stage of `rule` for a block that needs each answer at once."""
    stage = rule.open(spec)
    if stage.spec.latency != spec.latency:
        raise InputError(f"{type(rule).__name__} answers a block late; here use a rule such as NLMS or FastRLS")
    return stage


@dataclass(frozen=True)
class OnChannels(Block):
    """An adaptive filter between channels of one signal, `(n, channels)` to `(n,)`, from `rule.on(...)`.

    Attributes:
        rule: The filter.
        x: The reference channel, or several.
        d: The channel of the desired signal.
        keep: "error" for `d - y`, or "output" for `y`.

    Example:
        >>> from sigkit.adaptive import NLMS
        >>> NLMS(taps=1, mu=1).on(x=0, d=1).run([[1, 3], [2, 6], [1, 4]])
        array([3., 0., 1.])
    """

    rule: AdaptiveFilter
    x: int | tuple[int, ...] = 0
    d: int = 1
    keep: str = "error"

    def __post_init__(self) -> None:
        require_rule(self.rule)
        one_of("keep", self.keep, ("error", "output"))
        references = tuple(whole_number("channel x", channel, 0) for channel in np.ravel(self.x).tolist())
        self._set(x=references, d=whole_number("channel d", self.d, 0))
        if not references or self.d in references:
            raise InputError(f"x must name one or more channels other than d={self.d}, not {references}")

    def open(self, spec: Spec) -> Stage:
        spec.require_signal(self)
        if spec.width < self.min_channels:
            raise ShapeError(f"x={self.x} and d={self.d} need {self.min_channels} channels, not {spec.width}")
        return _BetweenChannels(self, spec)

    @property
    def min_channels(self) -> int:
        return int(np.append(self.x, self.d).max()) + 1

    @property
    def mixes_channels(self) -> bool:
        return True


class _BetweenChannels(Stage):
    state = ("filter", "position")
    may_refuse = True

    def __init__(self, block: OnChannels, spec: Spec) -> None:
        self.block, self.references, self.position = block, np.ravel(block.x), 0
        self.filter: Any = block.rule.open(spec.but(shape=self.references.shape))
        super().__init__(self.filter.spec.but(offset=spec.offset))
        self.batch = self.filter.batch

    def process(self, chunk: np.ndarray) -> np.ndarray:
        # A filter that works in blocks begins with silence, which is left out so that rows align with the input.
        silent = max(0, self.filter.delay - self.position)
        kept, d = (self.spec.empty if silent else self.allocate)(len(chunk)), chunk[:, self.block.d].copy()
        y, e = (d, kept) if self.block.keep == "error" else (kept, d)
        self.filter.advance(chunk.take(self.references, axis=1), d, y, e, self.position)
        self.position += len(chunk)
        return kept[silent:]

    def flush(self, chunk: np.ndarray, length: int) -> np.ndarray:
        rows = self.process(chunk)
        if not self.filter.delay:
            return rows
        owed = self.filter.drain()[self.block.keep == "error"]
        return np.concatenate([rows, owed[max(0, self.filter.delay - self.position) :]])
