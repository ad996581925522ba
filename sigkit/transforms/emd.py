"""Empirical mode decomposition."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..core.checks import fits_in_memory, whole_number
from ..core.segments import Analysis, SegmentBlock
from ..core.spec import Spec
from .sifting import Sifter

MAX_IMFS = 64
MAX_SIFTS = 1000


@dataclass(frozen=True)
class EMD(SegmentBlock):
    """Split a signal into intrinsic mode functions (IMFs), fastest first, and a residue.

    `(n,)` gives `(n, max_imfs + 1)`, and `(n, channels)` gives `(n, channels, max_imfs + 1)`. The
    residue is the last column, IMFs that the signal does not have are zero, and the columns sum
    to the input. Envelopes are cubic splines through the extrema, mirrored at the ends.
    It needs a whole segment: use `run`, or put `Frame` in front.

    Args:
        max_imfs: Most IMFs to take, up to 64.
        sifts: Sifts for each IMF, up to 1,000. By default sifting stops when the mean of the
            envelopes is 40 dB below the IMF, or after 30 sifts.

    Example:
        >>> t = np.arange(2000)
        >>> modes = EMD(max_imfs=2).run(np.sin(0.3 * t) + 2 * np.sin(0.03 * t) + 5)
        >>> np.abs(modes[500:1500]).max(axis=0).round(1)
        array([1., 2., 5.])
    """

    max_imfs: int = 8
    sifts: int | None = None

    keeps_time: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._set(
            max_imfs=whole_number("max_imfs", self.max_imfs, 1, MAX_IMFS),
            sifts=None if self.sifts is None else whole_number("sifts", self.sifts, 1, MAX_SIFTS),
        )

    def plan(self, signal: Spec, size: int) -> tuple[Spec, Analysis]:
        columns = (*(f"imf_{k + 1}" for k in range(self.max_imfs)), "residue")

        def analyse(segments: np.ndarray) -> np.ndarray:
            needed = 16 * segments.size * len(columns) + Sifter.FOOTPRINT * size  # the modes, and a copy time first
            fits_in_memory("EMD", needed, "put Frame(size) in front, or lower max_imfs")
            sifter, modes = Sifter(size, self.sifts), np.zeros((len(segments), len(columns), size))
            for segment, out in zip(segments, modes, strict=True):
                sifter.decompose(segment, out)
            return modes.swapaxes(1, 2)

        return signal.with_axis(len(columns), columns=columns), analyse
