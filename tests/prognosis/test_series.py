import numpy as np
import pytest

from sigkit import InputError
from sigkit.prognosis import Series

HOURS = np.datetime64("2024-03-01", "ms") + np.arange(20) * 3_600_000


@pytest.mark.parametrize(
    ("times", "following", "seasons"),
    [
        (HOURS, "2024-03-01T20", (24, 168)),
        (HOURS + np.tile([0, 900, -400, 1300], 5), "2024-03-01T20", (24, 168)),
        (np.busday_offset("2024-01-01", np.arange(20)), "2024-01-29", (5,)),
        (np.arange("2022-02", "2023-10", dtype="datetime64[M]").astype("datetime64[D]") - 1, "2023-09", (12,)),
        ([f"{2020 + k // 12}-{k % 12 + 1:02}" for k in range(20)], "2021-09", (12,)),
        (np.datetime64("2024-01-01") + 7 * np.arange(20), "2024-05-20", ()),
    ],
    ids=["hours", "jitter", "workdays", "month ends", "months as text", "weeks"],
)
def test_the_clock_is_found_whatever_the_order_of_the_rows(times, following, seasons):
    series = Series.from_table({"time": times[::-1], "level": np.arange(20)[::-1]})
    assert series.values.tolist() == list(range(20)) and not series.notes
    assert series.clock.times(np.array([20]))[0] == np.datetime64(following) and series.clock.seasons == seasons


def test_the_time_of_day_may_have_its_own_column():
    table = {"date": HOURS.astype("datetime64[D]"), "at": [f"{hour}:00" for hour in range(20)], "level": range(20)}
    np.testing.assert_array_equal(Series.from_table(table).clock.times(np.arange(20)), HOURS)


def test_repeats_are_averaged_and_absent_steps_are_missing():
    series = Series.from_table({"day": [1, 2, 2, 3, 5, 6], "level": [1, 2, 4, 3, 5, 6]})
    np.testing.assert_array_equal(series.values, [1, 3, 3, np.nan, 5, 6])
    assert len(series.notes) == 2


def test_uneven_times_are_interpolated_up_to_the_last():
    days = np.array([0, 3, 10, 14, 23, 30, 35, 47])
    series = Series.from_table({"day": days, "level": 2 * days})
    np.testing.assert_allclose(series.values, 2 * series.clock.times(np.arange(len(series))), atol=1e-6)
    assert series.values[-1] == pytest.approx(94) and "uneven" in series.notes[0]


def test_columns_that_reach_into_the_future_are_the_drivers():
    table = {"load": [1, 2, None], "price": [1, 2, None], "heat": [5, 6, 7], "site": ["a"] * 3}
    series = Series.from_table(table, "Load")
    assert list(series.drivers) == ["heat"] and series.future == 1


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"a": [1, 2], "b": [1, 2]}, "target="),
        ({"a": ["1", "2", "offline"]}, "'offline'"),
        ({"day": [1, None, 3], "a": [1, 2, 3]}, "row 2"),
        ({"day": [1, 2, 3, 4000], "a": [1, 2, 3, 4]}, "jump"),
        ({"time": HOURS.repeat(2), "a": range(40)}, "one series"),
        ({"a": [1, np.inf]}, "infinite"),
        ({"a": []}, "no rows"),
    ],
)
def test_refusals(table, message):
    with pytest.raises(InputError, match=message):
        Series.from_table(table)
