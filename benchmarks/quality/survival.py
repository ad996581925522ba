"""The survival networks with default settings, beside lifelines' Cox model, by the C-index on held-out folds."""

import numpy as np
import polars
from sklearn.model_selection import GroupKFold, KFold, cross_val_score

from benchmarks.data import DATA
from sigkit.prognosis import CoxNetwork, HazardNetwork, concordance_index

SEEDS = range(20)
CODES = {"no": 0, "yes": 1, "Pre": 0, "Post": 1, "I": 1, "II": 2, "III": 3}


def clinical(name, time, event):
    """Rows, outcomes and five folds."""
    table = polars.read_csv(DATA / "tables" / f"{name}.csv").with_columns(
        polars.col(polars.String).replace_strict(CODES)
    )
    x, y = table.drop(time, event).to_numpy().astype(float), table.select(time, event).to_numpy()
    return x, y, list(KFold(5, shuffle=True, random_state=0).split(x))


def turbofans():
    """Every fifth cycle's readings with the cycles left. No engine is on both sides of a split."""
    table = polars.read_csv(DATA / "tables" / "cmapss_fd001.csv.gz", infer_schema_length=None)
    cycle = polars.col("cycle")
    table = table.with_columns(left=cycle.max().over("unit") - cycle).filter(cycle % 5 == 0)
    x = table.drop("unit", "left").to_numpy()
    y = np.column_stack([table["left"], np.ones(len(x))])
    return x[:, np.ptp(x, axis=0) > 0], y, list(GroupKFold(5).split(x, groups=table["unit"].to_numpy()))


def cox(x, y, folds):
    import pandas
    from lifelines import CoxPHFitter

    table = (
        pandas.DataFrame((x - x.mean(axis=0)) / x.std(axis=0)).rename(columns=str).assign(time=y[:, 0], event=y[:, 1])
    )
    fits = [(CoxPHFitter().fit(table.iloc[train], "time", "event"), test) for train, test in folds]
    return np.mean([concordance_index(y[test], fit.predict_partial_hazard(table.iloc[test])) for fit, test in fits])


def main():
    tables = {
        "gbsg2": clinical("gbsg2", "time", "cens"),
        "rossi": clinical("rossi", "week", "arrest"),
        "C-MAPSS": turbofans(),
    }
    for name, (x, y, folds) in tables.items():
        print(f"{name}\n  {'Cox':14}{cox(x, y, folds):.3f}")
        for kind in (CoxNetwork, HazardNetwork):
            scores = [cross_val_score(kind(random_state=seed), x, y, cv=folds).mean() for seed in SEEDS]
            print(
                f"  {kind.__name__:14}{np.mean(scores):.3f}  (seeds from {min(scores):.3f} to {max(scores):.3f})",
                flush=True,
            )


if __name__ == "__main__":
    main()
