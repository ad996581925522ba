"""The whole job on simulated machines: train on some, then diagnose others."""

from dataclasses import dataclass

from ..io import Recording
from ..machines import BEARING_FAULTS
from ..simulate import Specimen, random_specimen
from .batch import Progress
from .measurement import stretches
from .model import Features
from .results import HEALTHY, Diagnosis
from .setup import Setup
from .training import Example, fit_model
from .verdict import diagnose_with

_LABELS = (HEALTHY, *BEARING_FAULTS[:3])
_TRAINED_ON, _TRIED_ON = 10, 2  # machines of each label
_LEVEL = 2.5


@dataclass(frozen=True)
class Trial:
    """One new machine: its `truth`, and what the `built_in` network and the freshly `trained` one made of it."""

    name: str
    truth: str
    built_in: Diagnosis
    trained: Diagnosis


def demo(*, network: str = "bp", seed: int = 0, progress: Progress = iter) -> list[Trial]:
    """Train a network on forty simulated machines, and diagnose eight that differ in bearing, speed and rate.

    Example:
        >>> demo()[1].truth                                                   # doctest: +SKIP
        'outer_race'
    """
    labels, features = _LABELS * (_TRAINED_ON + _TRIED_ON), Features()
    examples, trials, model = list[Example](), list[Trial](), None
    for index in progress(range(len(labels))):
        label = labels[index]
        # Seeds from a million up are none that the built-in network was trained on.
        specimen = random_specimen(10**6 + 100 * seed + index, [label] * (label != HEALTHY), _LEVEL)
        recording, setup = Recording(specimen.record(), specimen.fs), _setup(specimen)
        if index < _TRAINED_ON * len(_LABELS):
            measurement = next(stretches(recording.as_file(), setup))
            examples.append(Example.of(str(index), label, measurement, features.extract(measurement)[0], {}))
            continue
        model = model or fit_model(examples, features, network, seed)
        results = (diagnose_with(recording, setup, judge) for judge in (None, model))
        trials.append(Trial(f"Machine {len(trials) + 1}", label, *results))
    return trials


def _setup(specimen: Specimen) -> Setup:
    return Setup(rpm=round(specimen.nameplate_rpm), bearing=specimen.machine.bearing)
