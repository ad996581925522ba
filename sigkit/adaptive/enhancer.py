"""Splitting a signal into its tones and the rest, with no reference."""

from dataclasses import dataclass, replace

import numpy as np

from ..core import Block, Spec, Stage
from ..core.checks import one_of, whole_number
from .lms import NLMS
from .rule import MAX_TAPS, AdaptiveFilter, require_rule


@dataclass(frozen=True)
class LineEnhancer(Block):
    """Predicts each channel from its own past. Tones can be predicted; noise and impacts cannot.

    The output has the input's shape and alignment, and tones plus residual is the input.

    Attributes:
        taps: Length of the predictor, which resolves tones about `fs / taps` apart. By default the rule's.
        delay: Samples of the most recent past that the predictor may not use. Make it longer
            than the noise stays correlated, or an impact rings.
        rule: The update rule, whose own `taps` gives way to the one above. Its parameters are tunable.
        keep: "residual" for what cannot be predicted, or "tones" for what can.

    Example:
        >>> hum = np.sin(0.3 * np.arange(8000))
        >>> residual = LineEnhancer(taps=64).run(hum)
        >>> bool(np.abs(residual[-1000:]).max() < 1e-6)
        True
    """

    taps: int | None = None
    delay: int = 64
    rule: AdaptiveFilter = NLMS(taps=256, mu=0.01)  # noqa: RUF009 (a recipe is immutable)
    keep: str = "residual"

    def __post_init__(self) -> None:
        require_rule(self.rule)
        one_of("keep", self.keep, ("residual", "tones"))
        rule = self.rule if self.taps is None else replace(self.rule, taps=self.taps)
        self._set(taps=rule.taps, delay=whole_number("delay", self.delay, 1, MAX_TAPS), rule=rule)

    def open(self, spec: Spec) -> Stage:
        spec.require_signal(self)
        return _Enhancing(self, spec)


class _Enhancing(Stage):
    state = ("filters", "past", "position")
    may_refuse = True

    def __init__(self, block: LineEnhancer, spec: Spec) -> None:
        super().__init__(spec)
        self.keeps_tones, self.position = block.keep == "tones", 0
        self.filters = [block.rule.open(spec.but(shape=())) for _ in range(spec.width)]
        self.past = np.zeros((spec.width, block.delay), spec.dtype)
        self.batch = max(1, self.filters[0].batch // spec.width)

    def process(self, chunk: np.ndarray) -> np.ndarray:
        count, result = len(chunk), self.allocate(len(chunk))
        columns = (count, len(self.filters))
        y, e = np.empty((2, count), chunk.dtype)
        for channel, (predictor, past) in enumerate(zip(self.filters, self.past, strict=True)):
            signal = np.concatenate([past, chunk.reshape(columns)[:, channel]])
            predictor.advance(signal[:count], signal[len(past) :], y, e, self.position)
            past[:] = signal[count:]
            result.reshape(columns)[:, channel] = y if self.keeps_tones else e
        self.position += count
        return result
