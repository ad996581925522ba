from dataclasses import astuple

import pytest

from sigkit import Bearing, InputError
from sigkit.machines import convert, quantity


@pytest.mark.parametrize(
    ("name", "published"),
    [("SKF 6205-2RS JEM", (3.5848, 5.4152, 2.3567, 0.3983)), ("6203zz", (3.0530, 4.9469, 1.9937, 0.3817))],
)
def test_named_bearings_have_the_published_orders(name, published):
    assert astuple(Bearing.named(name)) == pytest.approx(published, abs=3e-4)


def test_inches_and_millimetres_give_the_same_orders():
    inches, millimetres = (Bearing.from_geometry(9, 0.3126 * size, 1.537 * size) for size in (1, 25.4))
    assert astuple(inches) == pytest.approx(astuple(millimetres))


@pytest.mark.parametrize(
    "geometry", [(9, 7.94, 1.537), (9, 0.3126, 39.04), (30, 7.94, 39.04), (9, -1, 39), (2.5, 8, 39)]
)
def test_impossible_geometry_is_caught(geometry):
    with pytest.raises(InputError):
        Bearing.from_geometry(*geometry)


@pytest.mark.parametrize(
    ("orders", "remedy"),
    [
        ((3.585, 5.415, 4.7135, 0.398), "give 2.35"),
        ((7.09, 8.91, 8.395, 0.443), "doubled"),
        ((5.415, 3.585, 2.357, 0.398), "swap"),
        ((107.4, 162.2, 70.6, 11.9), "not Hz"),
    ],
)
def test_mistaken_orders_are_caught(orders, remedy):
    with pytest.raises(InputError, match=remedy):
        Bearing(*orders)


@pytest.mark.parametrize("angle", [0, 15, 40, 60, 90])
def test_any_contact_angle_is_accepted(angle):
    bearing = Bearing.from_geometry(14, 10, 70, angle)
    assert bearing.bpfo + bearing.bpfi == pytest.approx(14)


def test_a_bearing_can_be_typed_three_ways():
    typed = ["6205", "BPFO=3,585; bpfi = 5.415, bsf=2.357 ftf=.398", "balls=9,ball_diameter=7.94,pitch_diameter=39.04"]
    assert [Bearing.parse(text).bpfo for text in typed] == pytest.approx([3.585] * 3, abs=1e-3)
    with pytest.raises(InputError, match="not in the table"):
        Bearing.parse("62050")


@pytest.mark.parametrize("unit", ["m/s²", "m/s^2", "M/S2", "m/s/s", "m·s-2", "[m/sec^2]"])
def test_spellings_of_one_unit(unit):
    assert convert(9.80665, unit, "g") == pytest.approx(1)


def test_units_of_other_quantities():
    assert [quantity(unit) for unit in ("µm", "ips", "Volt", "Pa", "")] == [
        "displacement",
        "velocity",
        "voltage",
        None,
        None,
    ]
    assert convert(250, "mV", "g", sensitivity=100) == pytest.approx(2.5)
    with pytest.raises(InputError, match="sensitivity"):
        convert(1, "V", "g")


def test_geometry_may_be_typed_with_exponents():
    typed = Bearing.parse("balls=9,ball_diameter=8e-3,pitch_diameter=3.9E-2")
    assert astuple(typed) == pytest.approx(astuple(Bearing.from_geometry(9, 8, 39)))


def test_only_bearing_faults_have_an_order():
    with pytest.raises(InputError, match="outer_race"):
        Bearing.named("6205").order("unbalance")
