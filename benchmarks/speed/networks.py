"""Networks at equal epochs, beside scikit-learn where it has the same one. A load is a table's rows and columns."""

import warnings
from functools import partial

import numpy as np

import sigkit
from benchmarks import floors
from benchmarks.data import DATA
from benchmarks.timing import Case, Subject

CALLS = 1000
EPOCHS, HIDDEN, BATCH, CENTRES = 20, 32, 64, 50
LEARNT = 1000  # rows from which a model is fitted before its predictions are timed


def table(rows, features, dtype=np.float64):
    """Rows, and four smooth functions of them."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, features))
    return x.astype(dtype), np.tanh(x @ rng.normal(size=(features, 4)) / features**0.5)


def fit(model, *data):
    with warnings.catch_warnings(action="ignore"):  # scikit-learn warns on reaching its last epoch
        return model.fit(*data)


def fit_and_use(make, x, y, least, method="predict", peer=None, passes=1):
    """The cases of `fit` and of `method`. `make` and `peer` give new models, and `least(fitted)` a floor for each."""
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    makers = [make, *([lambda: make_pipeline(StandardScaler(), peer())] if peer else [])]
    fits = [partial(fit, new(), x, y) for new in makers]
    fitted = [fit(new(), x[:LEARNT], y[:LEARNT]) for new in makers]
    uses = [partial(getattr(model, method), x) for model in fitted]
    for name, (ours, *theirs), units, floor in zip(
        ("fit", method), (fits, uses), (passes * len(x), len(x)), least(fitted[0]), strict=True
    ):
        yield Case(name, ours, dict(zip(["scikit-learn"], theirs, strict=False)), 2 if peer else None, units, floor)


def products(network, x, epochs):
    """Floors for training and for using `network`. A weight takes two products to train, or one in the first layer."""
    forward, first = len(network.parameters), network.layers[0].size(x.shape[1])
    rows, units = len(x), sum(layer.units for layer in network.layers[:-1])
    training = floors.network(epochs * rows * (3 * forward - first), epochs * rows * units, x.dtype)
    return training, floors.network(rows * forward, rows * units, x.dtype)


def _data(name, load):
    x, curves = table(load.rows, load.channels, load.dtype)
    return x, curves.argmax(axis=1) if name.endswith("Classifier") else curves[:, 0].astype(load.dtype)


def _ours(name, hidden=HIDDEN, epochs=EPOCHS, batch=BATCH):
    trainer = sigkit.networks.Adam(batch=batch)
    return getattr(sigkit.networks, name)(hidden, trainer=trainer, max_epochs=epochs, random_state=0)


def _mlp(kind="MLPClassifier", hidden=HIDDEN, epochs=EPOCHS, batch=BATCH, seed=0):
    from sklearn import neural_network

    settings = {"batch_size": batch, "max_iter": epochs, "n_iter_no_change": epochs, "learning_rate_init": 0.01}
    return getattr(neural_network, kind)(hidden_layer_sizes=hidden, activation="tanh", random_state=seed, **settings)


def _by_epochs(name, load):
    x, y = _data(name, load)
    peer = partial(_mlp, name.replace("BP", "MLP")) if name.startswith("BP") else None
    make = partial(_ours, name, (HIDDEN, 4, HIDDEN) if name == "AutoAssociative" else HIDDEN)
    return fit_and_use(make, x, y, lambda model: products(model.network_, x, EPOCHS), peer=peer, passes=EPOCHS)


def _ensemble(name, load):
    from sklearn.ensemble import VotingClassifier

    x, y = _data("Classifier", load)
    return fit_and_use(
        lambda: sigkit.networks.Ensemble(_ours("BPClassifier"), 3, random_state=0),
        x,
        y,
        lambda model: products(model.estimators_[0].network_, np.tile(x, (3, 1)), EPOCHS),
        peer=lambda: VotingClassifier([(str(seed), _mlp(seed=seed)) for seed in range(3)], voting="soft"),
        passes=EPOCHS,
    )


def _gaussians(x, centres):
    """Every unit's value on every row, from one matrix product."""
    return {"product and exponentials": lambda: np.exp2(x @ (centres.T / x.shape[1]))}


def _radial(name, load):
    x, y = _data(name, load)
    design = np.random.default_rng(0).random((len(x), CENTRES + 1))
    least = {"one SVD": partial(np.linalg.svd, design, full_matrices=False)}, _gaussians(x.astype(float), x[:CENTRES])
    return fit_and_use(partial(getattr(sigkit.networks, name), CENTRES, random_state=0), x, y, lambda _: least)


def _grnn(name, load):
    x, y = _data(name, load)
    least = _gaussians(x, x[: min(500, 2**23 // len(x))]), _gaussians(x, x[:LEARNT])
    return fit_and_use(sigkit.networks.GRNN, x, y, lambda _: least)


def _neurons(name, load):
    from sklearn.linear_model import SGDRegressor

    x, y = _data(name, load)
    peer = partial(SGDRegressor, penalty=None, max_iter=5, tol=None, random_state=0) if name == "Delta" else None

    steps = 1 if name == "Competitive" else 2  # only the winner's weights are updated as well as read

    def least(model):
        return [floors.operations(passes * len(x) * model.weights_.size, np.dtype(float)) for passes in (5 * steps, 1)]

    make = partial(getattr(sigkit.networks, name), max_epochs=5, random_state=0)
    return fit_and_use(make, x, y, least, "transform" if name == "Hebb" else "predict", peer, passes=5)


_BOTH = ("Classifier", "Regressor")
_TRAINED = [family + job for family in ("BP", "WaveletNet", "Elman") for job in _BOTH]
SUBJECTS = [
    Subject(name, partial(cases, name), usual=usual, tiny=100, few=20, many=200)
    for cases, usual, names in [
        (_by_epochs, 5000, [*_TRAINED, "SeverityRegressor", "AutoAssociative"]),
        (_ensemble, 3000, ["Ensemble"]),
        (_radial, 3000, ["RBF" + job for job in _BOTH]),
        (_grnn, 2000, ["GRNN"]),
        (_neurons, 30_000, ["Hebb", "Delta", "Competitive"]),
    ]
    for name in names
]


def _repeat(function, row):
    for _ in range(CALLS):
        function(row)


def _labelled(rows, features):
    x, curves = table(rows, features)
    return x, curves.argmax(axis=1)


def cases():
    for rows, features, *settings in [(200, 10, 16, 200, 32), (5000, 40, 32, 100, 64), (35_000, 35, 100, 10, 200)]:
        (hidden, epochs, batch), data = settings, _labelled(rows, features)
        ours, peer = _ours("BPClassifier", *settings), _mlp("MLPClassifier", *settings)
        name = f"BP, {rows:,} × {features}, {hidden} hidden, {epochs} epochs, batches of {batch}"
        floor, _ = products(fit(ours, *_labelled(100, features)).network_, data[0], epochs)
        yield Case(
            name, partial(fit, ours, *data), {"scikit-learn": partial(fit, peer, *data)}, 4, rows * epochs, floor
        )

    x, y = _labelled(500, 40)
    ours, peer = fit(_ours("BPClassifier"), x, y), fit(_mlp(), x, y)
    live, peers = (partial(_repeat, call, x[:1]) for call in (sigkit.Predict(ours).stream().process, peer.predict))
    yield Case("One row through Predict", live, {"scikit-learn": peers}, target=10, units=CALLS)

    if DATA.is_dir():
        from sklearn.neural_network import MLPClassifier
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        from benchmarks.quality.tables import steel_plates

        x, y = steel_plates()
        peer = partial(fit, make_pipeline(StandardScaler(), MLPClassifier(random_state=0)), x, y)
        for kind in (sigkit.networks.BPClassifier, sigkit.networks.WaveletNetClassifier):
            ours = partial(fit, kind(random_state=0), x, y)
            yield Case(f"{kind.__name__}, steel plates, default settings", ours, {"scikit-learn": peer}, target=1)
