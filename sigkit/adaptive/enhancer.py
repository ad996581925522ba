"""Predicting a signal from its own past, to forecast it or to part its tones from the rest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..core import Block, Spec, Stage
from ..core.checks import one_of, whole_number
from ..core.signals import as_signal
from .lms import NLMS
from .rls import RLS
from .rule import MAX_TAPS, AdaptiveFilter, open_prompt, with_taps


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
        one_of("keep", self.keep, ("residual", "tones"))
        rule = with_taps(self.rule, self.taps)
        self._set(taps=rule.taps, delay=whole_number("delay", self.delay, 1, MAX_TAPS), rule=rule)

    def open(self, spec: Spec) -> Stage:
        spec.require_signal(self)
        return _Predicting(spec, self.rule, self.delay, self.keep == "tones")


@dataclass(frozen=True)
class Predictor(Block):
    """Adaptive linear prediction of each channel, `horizon` samples ahead.

    Row `n` is the prediction of `x[n]` from `x[n - horizon]` and before, with the weights learnt
    up to sample `n - 1`. `forecast` goes on beyond the end of a signal.

    Attributes:
        taps: Order of the predictor. By default the rule's.
        horizon: How many samples ahead to predict.
        rule: The update rule. Its parameters are tunable.
        keep: "prediction", or "error" for the input less its prediction, which is white at a horizon of 1.

    Example:
        >>> Predictor(taps=2, horizon=3).forecast(np.cos(np.pi / 3 * np.arange(600))).round(2)
        array([ 1. ,  0.5, -0.5])
    """

    taps: int | None = None
    horizon: int = 1
    rule: AdaptiveFilter = RLS(taps=16)  # noqa: RUF009 (a recipe is immutable)
    keep: str = "prediction"

    def __post_init__(self) -> None:
        one_of("keep", self.keep, ("prediction", "error"))
        rule = with_taps(self.rule, self.taps)
        self._set(taps=rule.taps, horizon=whole_number("horizon", self.horizon, 1, MAX_TAPS), rule=rule)

    def open(self, spec: Spec) -> Stage:
        spec.require_signal(self)
        return _Predicting(spec, self.rule, self.horizon, self.keep == "prediction")

    def forecast(self, x: ArrayLike) -> np.ndarray:
        """The `horizon` samples that follow `x`, `(n,)` or `(n, channels)`, after learning from all of it."""
        signal, stream = as_signal(x), Predictor(self.taps, self.horizon, self.rule).stream()
        for part in np.array_split(signal, 1 + signal.size // stream.stage.batch):
            stream.process(part)
        stream.tune(frozen=True)
        return stream.process(np.zeros((self.horizon, *signal.shape[1:]), signal.dtype))


class _Predicting(Stage):
    state = ("filters", "past", "position")
    may_refuse = True

    def __init__(self, spec: Spec, rule: AdaptiveFilter, delay: int, keeps_prediction: bool) -> None:
        super().__init__(spec)
        self.keeps_prediction, self.position = keeps_prediction, 0
        self.filters = [open_prompt(rule, spec.but(shape=())) for _ in range(spec.width)]
        self.past = np.zeros((spec.width, delay), spec.dtype)
        self.batch = max(1, self.filters[0].batch // spec.width)

    def process(self, chunk: np.ndarray) -> np.ndarray:
        count, result = len(chunk), self.allocate(len(chunk))
        columns = (count, len(self.filters))
        y, e = np.empty((2, count), chunk.dtype)
        for channel, (predictor, past) in enumerate(zip(self.filters, self.past, strict=True)):
            signal = np.concatenate([past, chunk.reshape(columns)[:, channel]])
            predictor.advance(signal[:count], signal[len(past) :], y, e, self.position)
            past[:] = signal[count:]
            result.reshape(columns)[:, channel] = y if self.keeps_prediction else e
        self.position += count
        return result
