import numpy as np
import pytest

from sigkit import InputError
from sigkit.testing import check_block
from sigkit.transforms import OrderMap

FS = 8000


def test_orders_keep_their_place_and_amplitude_in_a_run_up_and_higher_ones_do_not_alias():
    rpm = np.linspace(300, 3600, 10 * FS)
    angle, block = 2 * np.pi * np.cumsum(rpm) / 60 / FS, OrderMap()
    x = np.column_stack([5 + 2 * np.sin(angle) + np.sin(47 * angle), 0.5 * np.cos(19.5 * angle), rpm])
    rows = block.run(x, fs=FS)
    assert rows.shape == (79, 2, 321)
    assert block.describe(x, fs=FS).columns[312] == "19.5x"
    np.testing.assert_allclose(rows[:, 0, [0, 16]], np.tile([5, 2], (79, 1)), rtol=0.01)
    np.testing.assert_allclose(rows[:, 1, 312], 0.5, rtol=0.01)
    assert rows[:, 0, block.orders > 2].max() < 0.02


def test_a_standing_shaft_gives_zeros_and_streams_obey_the_laws(rng):
    x, block = np.column_stack([rng.standard_normal(6000), np.arange(-2000, 4000).clip(0)]), OrderMap(5, 4, 100, 1200)
    rows = block.run(x, fs=FS)
    assert not rows[:10].any()
    assert rows[-10:].all()
    check_block(block, x)


def test_the_speed_and_the_rate_are_required():
    with pytest.raises(InputError, match="rpm"):
        OrderMap().run(np.ones(100), fs=FS)
    with pytest.raises(InputError, match="fs="):
        OrderMap().run(np.ones((100, 2)))
