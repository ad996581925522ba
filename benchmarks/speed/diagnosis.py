"""The diagnosis, against the bare FFT of its recording."""

from functools import partial

import sigkit
from benchmarks import floors
from benchmarks.timing import Case, Subject
from sigkit.simulate import BearingFault, Machine, ShaftHarmonics

FS = 12_000
MACHINE = Machine(1772, sources=(ShaftHarmonics(), BearingFault("outer_race")))


def _diagnose(load):
    x = MACHINE.record(load.rows / FS, FS, channels=load.channels).astype(load.dtype)
    ours = partial(sigkit.diagnose, x, fs=FS, rpm=1800, bearing="6205")
    yield Case("", ours, {}, floors=floors.ffts(load.channels, load.rows, x.dtype))


SUBJECTS = [Subject("diagnose", _diagnose, usual=10 * FS, tiny=FS, many=3)]
