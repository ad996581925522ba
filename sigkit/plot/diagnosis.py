"""The figures of a diagnosis. They draw what the result holds, and compute nothing."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..core.errors import InputError
from ..diagnosis import Diagnosis, Evidence
from ..diagnosis.results import Traces
from . import panels
from .style import FAINT, INK, MARK, label


def diagnosis_figure(result: Diagnosis, figure: Figure | None = None) -> Figure:
    """Waveform, spectrum, kurtogram and each finding's evidence, on `figure` or a new one.

    Example:
        >>> import sigkit
        >>> x = sigkit.simulate.Machine().record(1, fs=12_000)
        >>> diagnosis_figure(sigkit.diagnose(x, fs=12_000, rpm=1800)).axes[0].get_xlabel()
        'Time (s)'
    """
    traces = result.traces
    if traces is None:
        raise InputError("this result holds nothing to draw, since its recording was empty")
    shown = [
        (f"{one.fault.replace('_', ' ').capitalize()}, channel {one.channel}", one.evidence) for one in result.findings
    ]
    shown += [(f"Channel {one.channel}", one.evidence) for one in result.sources]
    shown = [(title, evidence) for title, evidence in shown if evidence.trace is not None]
    plain_envelope = traces.envelope is not None and all(evidence.domain != "envelope" for _, evidence in shown)
    top = ["waveform", "spectrum"] + ["kurtogram"] * (traces.kurtogram is not None)
    rows = [top, *([str(row)] * len(top) for row in range(len(shown) + plain_envelope))]
    figure = figure or Figure()
    figure.set_size_inches(11, 2.6 * len(rows))
    figure.set_layout_engine("constrained")
    axes = figure.subplot_mosaic(rows)  # type: ignore[arg-type]
    unit = f" ({traces.unit})" if traces.unit else ""
    axes["waveform"].fill_between(*traces.waveform, color=INK, linewidth=0.5)
    label(axes["waveform"], f"Waveform, channel {traces.channel}", "Time (s)", f"Amplitude{unit}")
    hertz, amplitudes = traces.spectrum
    floor = max(float(amplitudes.max()) * 1e-5, 1e-30)
    axes["spectrum"].semilogy(hertz, np.maximum(amplitudes, floor), color=INK, linewidth=0.6)
    label(axes["spectrum"], "Spectrum", "Frequency (Hz)", f"Amplitude{unit}")
    if traces.kurtogram is not None:
        panels.kurtogram(axes["kurtogram"], traces.kurtogram, traces.band, "Kurtogram, with the band used")
    for row, (title, evidence) in enumerate(shown):
        _evidence(axes[str(row)], title, evidence)
    if plain_envelope:
        _envelope(axes[str(len(shown))], traces)
    return figure


def _orders(axes: Axes, title: str, trace: np.ndarray, band: tuple[float, float] | None) -> None:
    axes.plot(*trace, color=INK, linewidth=0.7)
    kind = f"envelope spectrum of {band[0]:.0f} to {band[1]:.0f} Hz" if band else "order spectrum"
    label(axes, f"{title}: {kind}", "Shaft orders", "Amplitude over the floor")
    axes.set_ylim(0, 1.18 * max(8.0, float(trace[1].max())))


def _evidence(axes: Axes, title: str, evidence: Evidence) -> None:
    assert evidence.trace is not None
    if evidence.domain == "turn":
        axes.plot(*evidence.trace, color=INK, linewidth=0.7)
        label(axes, f"{title}: one average turn, without the mesh tones", "Gear angle (°)", "Over the mesh amplitude")
        return
    orders, heights = evidence.trace
    _orders(axes, title, evidence.trace, evidence.band)
    for line in evidence.lines:
        at = int(np.abs(orders - line.order).argmin())
        height = heights[max(0, at - 1) : at + 2].max()
        axes.plot(line.order, height, "o" if line.sideband else "v", color=MARK, markersize=3 if line.sideband else 6)
        if not line.sideband:
            axes.annotate(line.label, (line.order, height), (0, 6), textcoords="offset points", ha="center", fontsize=8)


def _envelope(axes: Axes, traces: Traces) -> None:
    assert traces.envelope is not None
    _orders(axes, "Nearest to a finding", traces.envelope, traces.band)
    for symbol, order in traces.orders:
        axes.axvline(order, color=FAINT, linewidth=0.8, linestyle=":")
        axes.text(order, 0.98, symbol, transform=axes.get_xaxis_transform(), rotation=90, va="top", fontsize=8)
