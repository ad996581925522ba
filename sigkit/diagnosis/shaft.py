"""Unbalance, misalignment, a bent shaft and looseness, from the amplitudes of shaft orders.

Every machine has these lines, so their size means something only against a baseline or, in known units, a limit.
"""

from dataclasses import dataclass

import numpy as np

from .measurement import Measurement
from .results import Evidence, Finding, Line, Source, beyond, decibels
from .setup import ZONE_LIMITS
from .severity import to_velocity
from .traces import line_trace

GROWTH = 2.5  # 8 dB, a little more than one severity zone is wide
_ORDERS = np.arange(1, 21) / 2
_WHOLE = _ORDERS % 1 == 0
_CLEAR = 20.0  # power over the floor at which a line's amplitude is its own
_UNSTATED_CLASS = "large-flexible"  # the most lenient, so that no class would call the machine fit
_MANY = 4


@dataclass(frozen=True)
class _Orders:
    """Velocity at `_ORDERS` for each channel, in mm/s RMS if `calibrated`, and whether each is a clear line."""

    velocity: np.ndarray
    clear: np.ndarray
    calibrated: bool

    @classmethod
    def of(cls, measurement: Measurement) -> "_Orders":
        survey = measurement.survey
        hertz = _ORDERS * survey.speed.hertz
        gains = [to_velocity(unit, hertz) for unit in measurement.units]
        calibrated = all(gain is not None for gain in gains)
        # Without a unit the sensor is taken for an accelerometer; only ratios are used then.
        gain = np.array(gains) if calibrated else 1 / hertz
        heights = survey.spectrum.heights[:, survey.spectrum.points(hertz)]
        return cls(survey.amplitudes(hertz) * gain / np.sqrt(2), heights > _CLEAR, calibrated)


def examine_shaft(measurement: Measurement, baseline: Measurement | None) -> list[Finding]:
    """The one fault, if any, whose pattern the excess over the baseline or the limit follows."""
    now = _Orders.of(measurement)
    if baseline is not None:
        before = _Orders.of(baseline).velocity
        # Lengths of vectors over the channels, since a sensor's own axis can sit at a node.
        ratio = _length(now.velocity) / np.maximum(_length(before), 1e-30)
        grown = (ratio >= GROWTH) & now.clear.any(axis=0)
        excess = np.maximum(now.velocity - before, 0) * grown
        # A faint line may multiply without mattering, so the growth must rival the sound machine's whole level.
        size, limit, against = float(np.linalg.norm(excess)), float(np.linalg.norm(before)), "the baseline"
    elif now.calibrated:
        limit = ZONE_LIMITS[measurement.setup.machine_class or _UNSTATED_CLASS][1]
        excess = now.velocity * now.clear
        ratio, size, against = _length(excess) / limit, float(_length(excess.T).max()), f"the limit of {limit} mm/s"
    else:
        return []
    if size < limit or not size:
        return []
    fault, shown = _pattern(excess, _axial(measurement), measurement.setup.blades)
    if fault is None:
        return []
    channel = int(_length(excess[:, shown].T).argmax())
    survey = measurement.survey
    lines = tuple(
        Line(f"{order:g}×", float(order), float(order * survey.speed.hertz), decibels(times**2))
        for order, times in zip(_ORDERS[shown], ratio[shown], strict=True)
    )
    told = ", ".join(f"{line.label} is {10 ** (line.height / 20):.1f}" for line in lines)
    evidence = Evidence(
        f"Of the shaft's orders, {told} times {against}{' and strongest along the shaft' * (fault == 'bent_shaft')}.",
        "spectrum",
        lines,
        measures={"excess": size / limit},
        trace=line_trace(survey.spectrum, channel, survey.speed.hertz, _ORDERS[-1] + 0.5),
    )
    return [Finding(fault, beyond(size, limit), measurement.channels[channel], evidence)]


def _length(values: np.ndarray) -> np.ndarray:
    return np.linalg.norm(values, axis=0)


def _axial(measurement: Measurement) -> np.ndarray:
    """Which channels lie along the shaft."""
    named = str(measurement.setup.axial).casefold()
    return np.array([name.casefold() == named or "axial" in name.casefold() for name in measurement.channels])


def _pattern(excess: np.ndarray, axial: np.ndarray, blades: int | None) -> tuple[str | None, np.ndarray]:
    """The fault that an excess velocity `(channels, orders)` points to, and the orders that show it."""
    total = _length(excess) * (_ORDERS % (blades or np.inf) != 0)
    once, twice = total[_ORDERS == 1][0], total[_ORDERS == 2][0]
    counts = total > 0.1 * total.max()
    rattling = counts & (~_WHOLE | (_ORDERS > 2))
    if np.linalg.norm(total[rattling]) >= 0.75 * max(once, twice) and (
        (rattling & _WHOLE).sum() >= _MANY or (rattling & ~_WHOLE).sum() >= 2
    ):
        return "looseness", counts
    if max(once, twice) < total.max() or not total.any():
        return None, counts
    if twice >= 0.75 * once:  # heavy unbalance distorts, and brings some 2× of its own
        return "misalignment", counts & np.isin(_ORDERS, (1, 2, 3))
    first = excess[:, _ORDERS == 1][:, 0]
    bent = axial.any() and first[axial].max() > first[~axial].max(initial=0)
    return "bent_shaft" if bent else "unbalance", _ORDERS == 1


def named_sources(measurement: Measurement) -> list[Source]:
    """The blade-pass and line-frequency families that the setup names, where the spectrum shows them."""
    setup, survey, sources = measurement.setup, measurement.survey, []
    spectrum, shaft = survey.spectrum, survey.speed.hertz
    for name, symbol, hertz in (
        ("blade_pass", "BPF", (setup.blades or 0) * shaft),
        ("line_frequency", "LF", setup.line_hz),
    ):
        if not hertz:
            continue
        multiples = np.arange(1, 7)
        heights = spectrum.heights[:, spectrum.points(multiples * hertz)]
        channel = int(heights.max(axis=1).argmax())
        lines = tuple(
            Line(f"{k}×{symbol}", k * hertz / shaft, k * hertz, decibels(height))
            for k, height in zip(multiples.tolist(), heights[channel], strict=True)
            if height > _CLEAR
        )
        if lines:
            labels = ", ".join(line.label for line in lines)
            summary = f"{name.replace('_', ' ').capitalize()} at {hertz:.1f} Hz shows at {labels}."
            sources.append(
                Source(name, hertz / shaft, measurement.channels[channel], Evidence(summary, "spectrum", lines))
            )
    return sources
