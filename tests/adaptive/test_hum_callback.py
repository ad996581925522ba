"""The hum canceller of the manual, as written there, on a mock of sounddevice."""

import re
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from sigkit.adaptive import gaps, lms, notch

FS, BUFFER, LOST = 8000, 256, 3 * 8000 // 256
PAGE = (Path(__file__).parents[2] / "docs" / "real-time.md").read_text("utf-8")


class SoundCard:
    """Hears hum and a wanted tone from `start` seconds on. It loses the buffer `LOST`, 3 s in."""

    def __init__(self, mains, start):
        self.mains, self.start, self.left = mains + 0.03, start, []

    def heard(self, first, count, channels):
        t = self.start + (first + np.arange(count)[:, None]) / FS
        phase = 2 * np.pi * self.mains * t + np.arange(channels)
        wanted = 0.1 * np.sin(2 * np.pi * 1234 * t)
        return (wanted + 0.1 * np.sin(phase) + 0.05 * np.sin(3 * phase)).astype(np.float32), wanted

    def rec(self, frames, samplerate, channels, blocking):
        return self.heard(-frames, frames, channels)[0]

    def Stream(self, samplerate, channels, dtype, callback):
        self.channels, self.callback = channels, callback
        return nullcontext()

    def sleep(self, milliseconds):
        for index in sorted(set(range(milliseconds * FS // 1000 // BUFFER)) - {LOST}):
            indata, wanted = self.heard(index * BUFFER, BUFFER, self.channels)
            outdata, time = np.empty_like(indata), SimpleNamespace(inputBufferAdcTime=index * BUFFER / FS)
            self.callback(indata, outdata, BUFFER, time, SimpleNamespace(input_overflow=index == LOST + 1))
            self.left.append((outdata - wanted).std() / (indata - wanted).std())


@pytest.fixture
def main(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {}
    exec(re.search(r"## Hum in a callback.*?```python\n(.*?)```", PAGE, re.DOTALL)[1], scope)
    return scope["main"]


@pytest.mark.parametrize(("mains", "channels"), [(50, 1), (60, 2)])
def test_hum_goes_and_stays_away_through_a_dropout_and_a_restart(main, monkeypatch, mains, channels):
    for start in (0, 100.5 / (mains + 0.03)):  # the restart meets the hum in the opposite phase
        monkeypatch.setitem(sys.modules, "sounddevice", card := SoundCard(mains, start))
        if start:
            card.rec = None  # the saved stream knows the mains
        main(FS, channels, 4)
        assert max(card.left) < 1.1
        assert max(card.left[2 * FS // BUFFER : LOST]) < 10 ** (-30 / 20)
        assert max(card.left[LOST:]) < 0.2


def test_no_callback_compiles(main, monkeypatch):
    """Every kernel that a callback uses has been called before, on the same types."""
    calls, card = set(), SoundCard(50, 0)

    def watched(name, kernel):
        return lambda *args: (calls.add((name, *map(kernel.typeof_pyval, args))), kernel(*args))[1]

    def sleep(milliseconds):
        warmed = set(calls)
        SoundCard.sleep(card, milliseconds)
        assert calls == warmed and len(calls) == 3

    for module, name in ((gaps, "_bridge"), (notch, "_follow"), (lms, "_lms")):
        monkeypatch.setattr(module, name, watched(name, getattr(module, name)))
    card.sleep = sleep
    monkeypatch.setitem(sys.modules, "sounddevice", card)
    main(FS, 2, 4)
    assert card.left
