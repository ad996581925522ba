"""Training at equal epochs, and one row through a stream, beside scikit-learn's MLP."""

import warnings
from functools import partial

import numpy as np

from benchmarks.data import DATA
from benchmarks.quality.tables import steel_plates
from benchmarks.timing import Case
from sigkit import Predict
from sigkit.networks import Adam, BPClassifier, WaveletNetClassifier

CALLS = 1000


def _table(rows, features, dtype=np.float64):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, features))
    return x.astype(dtype), np.tanh(x @ rng.normal(size=(features, 4))).argmax(axis=1)


def _pair(hidden, epochs, batch):
    from sklearn.neural_network import MLPClassifier

    ours = BPClassifier((hidden,), trainer=Adam(batch=batch), max_epochs=epochs, random_state=0)
    settings = {"batch_size": batch, "max_iter": epochs, "n_iter_no_change": epochs, "learning_rate_init": 0.01}
    return ours, MLPClassifier((hidden,), activation="tanh", random_state=0, **settings)


def _fit(model, x, y):
    with warnings.catch_warnings(action="ignore"):  # scikit-learn warns on reaching its last epoch
        return model.fit(x, y)


def _repeat(function, row):
    for _ in range(CALLS):
        function(row)


def cases():
    for rows, features, hidden, epochs, batch, dtype in [
        (200, 10, 16, 200, 32, "float64"),
        (5000, 40, 32, 100, 64, "float64"),
        (5000, 40, 32, 100, 64, "float32"),
        (35_000, 35, 100, 10, 200, "float64"),
    ]:
        ours, peer = (partial(_fit, model, *_table(rows, features, dtype)) for model in _pair(hidden, epochs, batch))
        name = f"BP, {rows:,} × {features}, {hidden} hidden, {epochs} epochs, batches of {batch}, {dtype}"
        yield Case(name, ours, {"scikit-learn": peer}, target=4, units=rows * epochs)

    x, y = _table(500, 40)
    ours, peer = (_fit(model, x, y) for model in _pair(32, 10, 64))
    live, peers = partial(_repeat, Predict(ours).stream().process, x[:1]), partial(_repeat, peer.predict, x[:1])
    yield Case("One row through Predict", live, {"scikit-learn": peers}, target=10, units=CALLS)

    if DATA.is_dir():
        from sklearn.neural_network import MLPClassifier
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        x, y = steel_plates()
        peer = partial(_fit, make_pipeline(StandardScaler(), MLPClassifier(random_state=0)), x, y)
        for kind in (BPClassifier, WaveletNetClassifier):
            ours = partial(_fit, kind(random_state=0), x, y)
            yield Case(f"{kind.__name__}, steel plates, default settings", ours, {"scikit-learn": peer}, target=1)
