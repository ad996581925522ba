import numpy as np
import pytest
from scipy.signal import lfilter

from sigkit import InputError, Predict
from sigkit.networks import Adam, ElmanClassifier, ElmanRegressor, LevenbergMarquardt, Recurrent


@pytest.mark.parametrize("trainer", [None, Adam(), LevenbergMarquardt()], ids=repr)
def test_identifies_a_nonlinear_plant_with_memory_and_streams_it(rng, trainer):
    x = rng.normal(size=(1000, 1))
    y = np.tanh(lfilter([0.5], [1, -1.2, 0.6], x[:, 0]))
    model = ElmanRegressor(8, trainer=trainer, random_state=0).fit(x[:500], y[:500])
    assert model.score(x[500:], y[500:]) > 0.97
    live = Recurrent(model).stream()
    np.testing.assert_allclose(
        np.concatenate([live.process(part) for part in np.split(x, [1, 7, 300])]), model.predict(x)
    )


def test_recalls_the_first_row_of_each_sequence_when_only_the_last_is_labelled(rng):
    x, runs = rng.choice([-1.0, 1.0], (1000, 1)), np.arange(1000) // 5
    first, last = np.repeat(x[::5, 0] > 0, 5), np.arange(1000) % 5 == 4
    model = ElmanClassifier(random_state=0).fit(x, first, sample_weight=last, sequences=runs)
    assert (model.predict(-x, sequences=runs) != first)[last].all()


def test_what_would_lose_the_context_is_refused(rng):
    x = rng.normal(size=(20, 1))
    model = ElmanRegressor(max_epochs=1, early_stopping=True).fit(x, x)
    with pytest.raises(InputError, match="Recurrent"):
        Predict(model).run(x)
    with pytest.raises(InputError, match="stand together"):
        model.fit(x, x, sequences=np.arange(20) % 2)
