import numpy as np
import pytest
from scipy import signal

from sigkit import InputError
from sigkit.machines import BEARING_FAULTS
from sigkit.simulate import BearingFault, GearMesh, Machine, Mains, ShaftHarmonics, random_specimen

FS = 12_000


def envelope_spectrum(x, rpm):
    hertz, power = signal.periodogram(np.abs(signal.hilbert(x)) ** 2, FS, "hann")
    return hertz * 60 / rpm, power


@pytest.mark.parametrize("fault", BEARING_FAULTS)
def test_a_fault_strikes_at_its_order_with_its_sidebands(fault):
    machine = Machine(1500, sources=(BearingFault(fault, level=4, slip=0),))
    orders, power = envelope_spectrum(machine.record(8, FS), 1500)

    def height(order):
        return power[np.abs(orders - order) < 0.01].max() / np.median(power[np.abs(orders - order) < 0.5])

    order = machine.bearing.order(fault)
    assert height(order) > 300
    assert (height(order + 1) > 100) == (fault == "inner_race")
    assert (height(order + machine.bearing.ftf) > 100) == (fault in ("rolling_element", "cage"))


def test_tones_have_their_amplitude_over_noise_of_unit_rms():
    assert Machine().record(4, FS).std() == pytest.approx(1, rel=0.03)
    x = Machine(1800, sources=(ShaftHarmonics((5.0, 2.0)),)).record(4, FS)
    assert np.abs(np.fft.rfft(x))[[120, 240]] * 2 / len(x) == pytest.approx([5, 2], rel=0.01)


def test_a_run_up_covers_the_turns_of_its_mean_speed():
    assert Machine(600, end_rpm=1800).turns(3, FS)[-1] == pytest.approx(60, rel=1e-3)


def test_one_seed_gives_one_specimen():
    first, again, other = (random_specimen(seed, ["cage"]).record() for seed in (5, 5, 6))
    np.testing.assert_array_equal(first, again)
    assert first.shape != other.shape or not np.allclose(first, other)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Mains(0), "frequency"),
        (lambda: GearMesh(2.5), "teeth"),
        (lambda: ShaftHarmonics(2.0), "list of numbers"),
        (lambda: BearingFault("cage", level=np.nan), "level"),
        (lambda: BearingFault("cage", duty=2), "duty"),
        (lambda: Machine(bearing="6205"), "Bearing.named"),
        (lambda: Machine(sources=(Mains,)), "sources"),
        (lambda: Machine().record(1, FS, seed=-1), "seed"),
    ],
)
def test_impossible_parameters_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
