"""A machine's history as text, and a fleet's as a page."""

from collections import defaultdict
from collections.abc import Iterable
from os import PathLike

from ..diagnosis import Outcome
from ..prognosis.tracker import STATES, Status
from .text import printable


def life_text(status: Status) -> str:
    """The remaining life with its interval, or nothing."""
    if status.life is None:
        return ""
    estimate, low, high = (
        f"{float(f'{value:.2g}'):,g}" for value in (status.life.estimate, status.life.low, status.life.high)
    )
    return f"about {estimate} {status.life.unit} ({low} to {high})"


def trend_text(file: str, status: Status) -> str:
    """One record's status on one line.

    Example:
        >>> trend_text("a.wav", Status("warning", fault="outer_race", channel="ch0", growth={"overall": 1.2}))
        'a.wav: warning, outer race on ch0, level 1.20 times normal'
    """
    parts = [status.state]
    if status.channel:
        parts.append(f"{(status.fault or 'rising').replace('_', ' ')} on {status.channel}")
    if status.growth:
        parts.append(f"level {status.growth['overall']:.2f} times normal")
    parts += [f"life {life_text(status)}"] * bool(status.life) + [status.note or ""] * bool(status.note)
    return printable(f"{file}{f' ({status.machine})' * bool(status.machine)}: {', '.join(parts)}")


def write_trend_report(outcomes: Iterable[Outcome[Status]], path: str | PathLike[str]) -> None:
    """Write a page for the outcomes of `sigkit.prognosis.trend`: a ranking of the machines, then the worst ones' plots.

    Example:
        >>> write_trend_report(sigkit.prognosis.trend("history.csv"), "history.html")     # doctest: +SKIP
    """
    from ..plot import trend_figure
    from .pages import MOST_DRAWN, write_page

    histories, failures = defaultdict[str, list[Status]](list), []
    for outcome in outcomes:
        if outcome.result is None:
            failures.append(outcome)
        else:
            histories[outcome.result.machine].append(outcome.result)
    ranked = sorted(
        histories.values(), key=lambda one: (STATES.index(one[-1].state), max(one[-1].growth.values(), default=0))
    )
    rows = [
        {
            "last": history[-1],
            "records": len(history),
            "life": life_text(history[-1]),
            "figure": trend_figure(history) if rank < MOST_DRAWN else None,
        }
        for rank, history in enumerate(reversed(ranked))
    ]
    write_page("trend.html", path, rows=rows, failures=failures)
