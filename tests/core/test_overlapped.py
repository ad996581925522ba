from dataclasses import dataclass

import numpy as np
import pytest

from sigkit import Frame, InputError, Overlapped
from sigkit.core import SegmentBlock
from sigkit.transforms import EMD, STFT


@dataclass(frozen=True)
class Ends(SegmentBlock):
    """Each sample, with the first and the last of its segment."""

    keeps_time = True

    def plan(self, signal, size):
        return signal.with_axis(3), lambda x: np.stack(np.broadcast_arrays(x, x[:, :1], x[:, -1:]), axis=-1)


@pytest.mark.parametrize(("size", "margin"), [(8, 3), (4, 9), (5, 0), (1, 1)])
def test_every_sample_comes_out_in_place_with_its_margins(size, margin):
    for count in range(40):
        t = np.arange(count)
        sample, first, last = Overlapped(Ends(), size, margin).run(t).T
        assert np.array_equal(sample, t)
        assert np.all((first >= 0) & (first <= np.maximum(t - margin, 0)))
        assert np.all((last >= np.minimum(t + margin, count - 1)) & (last - first < size + 2 * margin))
        assert not count or last[-1] - first[-1] + 1 == min(count, size + 2 * margin)


def test_the_margin_hides_the_seams():
    t = np.arange(5000)
    x = np.sin(0.3 * t) + np.sin(0.04 * t)
    whole = EMD(1, 10).run(x)
    seams = [np.abs(Overlapped(EMD(1, 10), 500, margin).run(x) - whole).max() for margin in (0, 300)]
    assert seams[1] < 1e-3 < 0.1 < seams[0]


def test_the_spec_keeps_the_times_and_names():
    spec = Overlapped(EMD(1), 100, 20).stream(fs=50, channels=2).spec
    assert (spec.shape, spec.columns, spec.latency) == ((2, 2), ("imf_1", "residue"), 119)
    assert spec.times(2).tolist() == [0, 0.02]


@pytest.mark.parametrize("block", [STFT(16), Frame(4) | EMD()])
def test_a_block_without_a_row_for_each_sample_is_refused(block):
    with pytest.raises(InputError, match="a row for each sample"):
        Overlapped(block, 64, 8).stream()
