import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sigkit import InputError
from sigkit.adaptive import NLMS, Gaps


@pytest.mark.parametrize(("fill", "expected"), [("hold", [0, 2, 2, 2, 5]), ("zero", [0, 2, 0, 0, 5])])
def test_dropouts_are_bridged_across_chunks_and_counted(fill, expected):
    x, stream = np.array([[np.nan, 2, np.inf, np.nan, 5], [1, 2, 3, 4, 5]]).T, Gaps(fill).stream()
    assert_array_equal(np.concatenate([stream.process(x[:3]), stream.process(x[3:])]).T, [expected, x[:, 1]])
    assert_array_equal(stream.stage.bridged, [3, 0])


def test_a_canceller_lives_through_a_dropout(rng):
    x = rng.standard_normal(3000)[:, None] * [1, 0.5]
    x[1000:1020, 0] = x[1500:1510, 1] = np.nan
    assert np.abs((Gaps() | NLMS(4).on()).run(x)[-500:]).max() < 1e-9


def test_a_dead_sensor_is_named_and_changes_nothing():
    stream = Gaps(longest=2).stream()
    stream.process([1, np.nan])
    with pytest.raises(InputError, match=r"channel 0 .* at sample 3"):
        stream.process([np.nan, np.nan])
    assert_array_equal(stream.process([np.nan, 4]), [1, 4])
