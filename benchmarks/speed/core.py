"""Frames, chains, functions and models as blocks, and what joining blocks costs."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

import sigkit
from benchmarks import floors
from benchmarks.blocks import FS, swept
from benchmarks.timing import Case
from sigkit import Apply, Frame, Predict
from sigkit.adaptive import LineEnhancer
from sigkit.features import BandEnergies, Statistics
from sigkit.filters import BandPass, HighPass, LowPass
from sigkit.transforms import STFT


@cache
def _rows(columns, dtype="float64"):
    rows = np.random.default_rng(0).standard_normal((500, columns)).astype(dtype)
    return rows, np.tanh(rows.sum(axis=1))


def _predict(load):
    return Predict(
        sigkit.networks.BPRegressor((32,), max_epochs=2, random_state=0).fit(*_rows(load.channels, load.dtype))
    )


def _mlp(lines):
    from sklearn.neural_network import MLPRegressor

    rows, targets = _rows(len(lines), lines.dtype)
    return MLPRegressor(hidden_layer_sizes=(32,), activation="tanh").partial_fit(rows, targets).predict


def _recurrent(load):
    model = sigkit.networks.ElmanRegressor(16, max_epochs=2, random_state=0)
    return sigkit.networks.Recurrent(model.fit(*_rows(load.channels)))


def _validate(load):
    return sigkit.diagnosis.ValidateSensors(sigkit.diagnosis.SensorValidator().fit(_rows(load.channels)[0]))


def _sources(load):
    rng = np.random.default_rng(0)
    return (rng.standard_normal((load.channels,) * 2) @ rng.laplace(size=(load.channels, load.rows))).astype(load.dtype)


_TABLE = {"few": 8, "many": 32, "usual": 2**14}
SUBJECTS = [
    swept(Frame(1024, hop=256), tiny=4096),
    swept(Apply(np.abs)),
    swept(HighPass(100) | LowPass(3000)),
    swept(HighPass(100) & LowPass(3000)),
    swept(
        _predict,
        lambda lines: {"scikit-learn": partial(_mlp(lines), np.ascontiguousarray(lines.T))},
        lambda lines: floors.network(lines.shape[1] * 32 * (len(lines) + 2), lines.shape[1] * 32, lines.dtype),
        live=lambda lines: {"scikit-learn": _mlp(lines)},
        name="Predict",
        **_TABLE,
    ),
    swept(_recurrent, name="Recurrent", **_TABLE),
    swept(_validate, name="ValidateSensors", **_TABLE),
    swept(lambda load: sigkit.separation.OnlineICA(), name="OnlineICA", signal=_sources, few=2, tiny=4096, usual=2**16),
    swept(lambda load: sigkit.separation.SingleChannelICA(), name="SingleChannelICA", tiny=4096, usual=2**15),
]


def _apart(chain, x, size):
    """The chain's stages as streams of their own, each given what the one before it makes."""
    jobs, spec, chunks = [], sigkit.Spec(FS), np.split(x, range(size, len(x), size))
    for block in chain.blocks:
        jobs.append((block, spec, chunks))
        stream = block.stream(spec=spec)
        spec, chunks = stream.spec, [rows for rows in map(stream.process, chunks) if len(rows)]
    return lambda: [_fed(block.stream(spec=spec), chunks) for block, spec, chunks in jobs], jobs[0][2]


def _fed(stream, chunks):
    for chunk in chunks:
        stream.process(chunk)


def cases() -> Iterator[Case]:
    x = np.random.default_rng(0).standard_normal(2**18)
    for name, chain in (
        ("features", LineEnhancer(taps=32) | Frame(4096, hop=2048) | (BandEnergies() & Statistics())),
        ("filters", HighPass(100) | BandPass(500, 2000) | LowPass(1500)),
        ("spectra", STFT() | sigkit.transforms.Mask(np.linspace(0, 1, 513)) | STFT().inverse()),
    ):
        for size in (64, 4096, len(x)):
            apart, chunks = _apart(chain, x, size)
            ours = partial(lambda chain, chunks: _fed(chain.stream(FS), chunks), chain, chunks)
            yield Case(f"A chain of {name}, chunks of {size:,}", ours, {"its stages apart": apart}, 1 / 1.1, len(x))
