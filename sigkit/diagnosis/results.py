"""What a diagnosis says. Terminal text, JSON and pages are three views of these plain values."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..machines import BEARING_FAULTS

HEALTHY, INCONCLUSIVE = "healthy", "inconclusive"
FAULTS = (*BEARING_FAULTS, "unbalance", "misalignment", "bent_shaft", "looseness", "gear_tooth", "gear_wear")
_SOUND_LABELS = ("normal", "good", "ok", "sound")


def spelled(label: str) -> str:
    """A label in its one spelling: `Inner race` is `inner_race`, and `Normal` is `healthy`."""
    plain = re.sub(r"[\s_-]+", "_", label.strip().casefold())
    return HEALTHY if plain in _SOUND_LABELS else plain


@dataclass(frozen=True)
class Line:
    """A spectral line: its `label` (such as "2×BPFO"), place, and `height` in dB above the floor or the baseline."""

    label: str
    order: float
    hertz: float
    height: float
    sideband: bool = False


@dataclass(frozen=True)
class Evidence:
    """Why a finding was made.

    Attributes:
        summary: In one sentence.
        domain: Where it lies: in the `"envelope"`, the `"spectrum"`, a gear's average `"turn"`, or `"features"`.
        lines: The lines that were found.
        band: For the envelope, the band in Hz that was demodulated.
        measures: The numbers that the decision rested on.
        trace: The spectrum of those lines, as rows of orders and amplitudes; for a turn, degrees and the residual.
    """

    summary: str
    domain: str = "envelope"
    lines: tuple[Line, ...] = ()
    band: tuple[float, float] | None = None
    measures: dict[str, float] = field(default_factory=dict, repr=False)
    trace: np.ndarray | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Finding:
    """One fault, with a `confidence` from 0 to 1 and the name of the `channel` that shows it best.

    `bearing` counts from 0 among the bearings given, and is None for other faults.
    """

    fault: str
    confidence: float
    channel: str
    evidence: Evidence
    bearing: int | None = None


@dataclass(frozen=True)
class Source:
    """A family of lines that is not a fault in itself: `blade_pass`, `line_frequency` or `non_synchronous`."""

    name: str
    order: float
    channel: str
    evidence: Evidence


@dataclass(frozen=True)
class Severity:
    """Overall levels of one channel. Those that need a unit are None without one.

    Attributes:
        rms: About the mean, in the recording's own `unit`.
        crest_factor: Peak over RMS.
        acceleration: RMS in m/s².
        velocity: RMS in mm/s, from 10 Hz (2 Hz below 600 rpm) to 1000 Hz.
        zone: `"A"` to `"D"` of ISO 10816-3, if the machine class was given.
    """

    channel: str
    unit: str
    rms: float
    crest_factor: float
    acceleration: float | None = None
    velocity: float | None = None
    zone: str | None = None


@dataclass(frozen=True, eq=False)
class Traces:
    """What a report draws of the channel that matters most, thinned so that peaks survive.

    Attributes:
        waveform: Rows of seconds, lowest values and highest values.
        spectrum: Rows of Hz and amplitudes.
        kurtogram: Rows of the bands' lower edges, upper edges and kurtosis.
        envelope: Rows of orders and amplitudes over the floor, in the band that came nearest to a finding.
        band: That band, in Hz.
        orders: Where each bearing fault was sought.
    """

    channel: str
    unit: str
    waveform: np.ndarray
    spectrum: np.ndarray
    kurtogram: np.ndarray | None = None
    envelope: np.ndarray | None = None
    band: tuple[float, float] | None = None
    orders: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True)
class Diagnosis:
    """The result of `sigkit.diagnose`.

    Attributes:
        verdict: `"healthy"`, `"inconclusive"`, or the first finding's fault.
        findings: Surest first; empty when healthy or inconclusive.
        rpm: The mean shaft speed found in the signal.
        speed_confidence: From 0 to 1. Near 0, no shaft line bears that speed out.
        rpm_range: The lowest and highest speed, if it changed.
        reasons: Why the answer is inconclusive, or what limits a finding.
        notes: What was assumed or left out.
        sources: Families of lines that are not faults in themselves.
        severity: Overall levels, one entry a channel.
        probabilities: For each bearing fault, or each class of a trained model.
        settings: What the analysis was told.
    """

    verdict: str
    findings: tuple[Finding, ...] = ()
    rpm: float | None = None
    speed_confidence: float | None = None
    rpm_range: tuple[float, float] | None = None
    reasons: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    severity: tuple[Severity, ...] = ()
    probabilities: dict[str, float] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    traces: Traces | None = field(default=None, repr=False, compare=False)


def beyond(value: float, limit: float) -> float:
    """Confidence for a finding made by a rule: one half at its limit, and 0.9 at three times it."""
    return float(1 / (1 + (limit / value) ** 2))


def decibels(power: float) -> float:
    """A ratio of powers in dB, to a tenth."""
    return round(10 * float(np.log10(max(power, 1e-12))), 1)
