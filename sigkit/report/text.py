"""Results as lines of text and of JSON."""

import unicodedata
from collections.abc import Sequence

from ..diagnosis import Diagnosis, Evaluation, Severity


def printable(text: object) -> str:
    """`text` with control characters spelled out, so that a file name cannot steer the terminal.

    Example:
        >>> print(printable("a\\x1b[2J.wav"))
        a\\x1b[2J.wav
    """
    return "".join(
        ascii(sign)[1:-1] if unicodedata.category(sign) in ("Cc", "Cf", "Cs") else sign for sign in str(text)
    )


def table_text(rows: Sequence[Sequence[object]]) -> str:
    """Rows as aligned columns.

    Example:
        >>> print(table_text([("file", "rpm"), ("pump.wav", 1480)]))
        file      rpm
        pump.wav  1480
    """
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def percent(share: float) -> str:
    """A confidence in words; none is ever certain."""
    return "over 99 %" if share > 0.99 else f"{100 * share:.0f} %"


def speed_text(result: Diagnosis) -> str:
    """The speed that was found, and how sure it is."""
    if result.rpm is None:
        return "not found"
    span = " (from {:.0f} to {:.0f})".format(*result.rpm_range) if result.rpm_range else ""
    return f"{result.rpm:.1f} rpm{span}, {percent(result.speed_confidence or 0)} sure"


def diagnosis_text(file: str, result: Diagnosis) -> str:
    """A verdict and its grounds, for the terminal.

    Example:
        >>> print(diagnosis_text("a.wav", Diagnosis("inconclusive", reasons=("It is clipped.",))))
        a.wav: inconclusive
          It is clipped.
    """
    lines = [f"{file}: {result.verdict.replace('_', ' ')}"]
    for finding in result.findings:
        name = finding.fault.replace("_", " ")
        several = finding.bearing is not None and len(result.settings.get("bearing", ())) > 1
        where = f"bearing {(finding.bearing or 0) + 1}, " * several + f"channel {finding.channel}"
        lines.append(f"  {name} ({percent(finding.confidence)}, {where}): {finding.evidence.summary}")
    lines += [f"  {line}" for line in (*result.reasons, *(source.evidence.summary for source in result.sources))]
    if result.rpm is not None:
        lines.append(f"  Speed: {speed_text(result)}.")
    lines += [f"  {_levels(level)}" for level in result.severity]
    lines += [f"  Note: {note}" for note in result.notes]
    return "\n".join(map(printable, lines))


def _levels(level: Severity) -> str:
    parts = [f"{level.rms:.3g} {level.unit}".strip() + " RMS", f"crest factor {level.crest_factor:.1f}"]
    if level.velocity is not None:
        parts.append(f"velocity {level.velocity:.2f} mm/s RMS")
    if level.zone:
        parts.append(f"zone {level.zone}")
    return f"Channel {level.channel}: {', '.join(parts)}."


def evaluation_text(evaluation: Evaluation) -> str:
    """The confusion matrix, the rates with their intervals, and the warnings."""
    confusion = evaluation.confusion
    verdicts = list(dict.fromkeys([*confusion, *(verdict for row in confusion.values() for verdict in row)]))
    matrix = [("label \\ verdict", *verdicts)]
    matrix += [(label, *(str(row.get(verdict, ".")) for verdict in verdicts)) for label, row in confusion.items()]
    rates = [
        (name.replace("_", " "), f"{rate.count} of {rate.total}", f"{rate.low:.0%} to {rate.high:.0%}")
        for name, rate in evaluation.rates.items()
        if rate.total
    ]
    parts = [
        printable(evaluation.method),
        table_text(matrix),
        table_text([("", "recordings", "95 % interval"), *rates]),
    ]
    warnings = "\n".join(f"Warning: {printable(warning)}" for warning in evaluation.warnings)
    return "\n\n".join([*parts, warnings]).rstrip()
