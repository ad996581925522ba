import pytest

from sigkit.plot import trend_figure
from sigkit.prognosis.tracker import Status


def test_the_scatter_of_a_steady_machine_does_not_fill_the_axes():
    low, high = trend_figure([Status("normal", rms={"ch0": level}) for level in (1.0, 1.02)]).axes[0].get_ylim()
    assert high / low == pytest.approx(3)
    assert low < 1 < high
