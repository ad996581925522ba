"""The networks with default settings on public tables, beside scikit-learn's MLP with scaled inputs and targets."""

import warnings

import numpy as np
import polars
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ShuffleSplit, StratifiedKFold, cross_val_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.data import DATA
from sigkit.networks import (
    BPClassifier,
    BPRegressor,
    Ensemble,
    RBFClassifier,
    WaveletNetClassifier,
    WaveletNetRegressor,
)

SEEDS = range(5)
PERIODS = 48
CLASSIFIERS = {
    "BP": lambda seed: BPClassifier(random_state=seed),
    "wavelet": lambda seed: WaveletNetClassifier(random_state=seed),
    "MLP": lambda seed: make_pipeline(StandardScaler(), MLPClassifier(random_state=seed)),
}
REGRESSORS = {
    "BP": lambda seed: BPRegressor(random_state=seed),
    "wavelet": lambda seed: WaveletNetRegressor(random_state=seed),
    "MLP": lambda seed: TransformedTargetRegressor(
        make_pipeline(StandardScaler(), MLPRegressor(random_state=seed)), transformer=StandardScaler()
    ),
}


def steel_plates():
    table = polars.read_csv(DATA / "tables" / "steel_plates.csv", infer_schema_length=None)
    return table.drop("fault").to_numpy(), table["fault"].to_numpy()


def day_ahead_load():
    """35 features known the evening before, the demand, and the year, for each half hour from the eighth day on."""
    table = polars.read_csv(DATA / "tables" / "vic_elec.csv.gz", infer_schema_length=None, try_parse_dates=True)
    column, time = polars.col, polars.col("time").dt
    demand, heat, period = column("demand"), column("temperature"), polars.int_range(polars.len()) % PERIODS

    def daily(summary, days_ago=0):
        return summary.over(time.date()).shift(days_ago * PERIODS)

    angles = [2 * np.pi * time.ordinal_day() / 365.25] + [2 * np.pi * h * period / PERIODS for h in (1, 2, 3)]
    features = [
        *(demand.shift(days * PERIODS) for days in (1, 2, 7)),
        *(daily(summary, 1) for summary in (demand.mean(), demand.max(), demand.last())),
        *(heat, heat.rolling_mean(6), heat.rolling_mean(PERIODS), heat.shift(PERIODS), heat.shift(7 * PERIODS)),
        *(daily(heat.max()), daily(heat.min()), daily(heat.mean()), daily(heat.mean(), 1)),
        *(daily(column("holiday").get(24), days) for days in (0, 1, 7)),
        *(daily(column("dst").get(24)), period),
        *(wave for angle in angles for wave in (angle.sin(), angle.cos())),
        *(time.weekday() == day for day in range(1, 8)),
    ]
    columns = [value.cast(float).alias(str(k)) for k, value in enumerate([*features, demand, time.year()])]
    rows = table.select(columns).drop_nulls().to_numpy()
    return rows[:, :-2], rows[:, -2], rows[:, -1]


def show(title, models, x, y, splits, scoring=None, factor=1):
    print(title)
    for name, make in models.items():
        scores = [factor * cross_val_score(make(seed), x, y, cv=splits, scoring=scoring).mean() for seed in SEEDS]
        print(f"  {name:8} {np.mean(scores):.3f}  (seeds from {min(scores):.3f} to {max(scores):.3f})", flush=True)


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)
    fifty = ShuffleSplit(5, train_size=50, random_state=0)
    show("Breast cancer from 50 rows, accuracy", CLASSIFIERS, *load_breast_cancer(return_X_y=True), fifty)
    show("Diabetes from 50 rows, R²", REGRESSORS, *load_diabetes(return_X_y=True), fifty)
    more = {
        "RBF": lambda seed: RBFClassifier(random_state=seed),
        "five BP": lambda seed: Ensemble(BPClassifier(), random_state=seed),
    }
    show(
        "Steel plates, accuracy", CLASSIFIERS | more, *steel_plates(), StratifiedKFold(5, shuffle=True, random_state=0)
    )
    x, y, year = day_ahead_load()
    last_year = [(np.flatnonzero(year < 2014), np.flatnonzero(year == 2014))]
    show("Day-ahead load, MAPE in %", REGRESSORS, x, y, last_year, "neg_mean_absolute_percentage_error", -100)


if __name__ == "__main__":
    main()
