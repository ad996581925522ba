import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from benchmarks.quality.sensors import plant
from sigkit import InputError
from sigkit.cli import app
from sigkit.io import read_table

TRUTH = plant(1, rows=500)


def run(line):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0
    return [json.loads(row) for row in result.stdout.splitlines()] if "--json" in line else result.output


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = TRUTH.copy()
    x[400:450, 3] += 0.8
    x[[10, 420], 0] = np.nan
    readings = pl.DataFrame(x, [f"T_{k}" for k in range(10)]).fill_nan(None).with_row_index("id")
    readings.with_columns(hour=pl.col("id"), site=pl.lit("north")).reverse().write_csv("plant.csv")
    heat = np.random.default_rng(0).uniform(0, 10, 100)
    sales = [*(50 + 3 * heat[:-2]), None, None]
    dates = np.datetime64("2024-01-01") + np.arange(100)
    pl.DataFrame({"date": dates, "sales": sales, "heat": heat, "shop": "A"}).write_csv("sales.csv", separator=";")
    return 50 + 3 * heat[-2:]


def test_sensors_names_dates_and_mends_the_fault():
    worst = run("sensors plant.csv --out mended.csv --save model --json")[0]
    assert worst["sensor"] == "T_3" and 400 <= int(worst["first"]) < 405 and 445 < int(worst["last"]) < 455
    assert worst["error"] == pytest.approx(0.8, abs=0.05)
    mended = read_table("mended.csv")
    assert np.median(np.abs(mended["T_3"].to_numpy() - TRUTH[:, 3])[400:450]) < 0.2 * 0.8
    assert mended["T_0"][420] == pytest.approx(TRUTH[420, 0], abs=0.2) and mended["faulty"][430] == "T_3"
    assert run("sensors plant.csv --model model").splitlines()[2].startswith("T_3")


def test_a_word_after_the_healthy_rows_does_not_hide_its_sensor():
    table = read_table("plant.csv")
    table.with_columns(table["T_5"].cast(pl.String).scatter(3, "Bad")).write_csv("plant.csv")
    with pytest.raises(InputError, match="'T_5' holds 'Bad'"):
        run("sensors plant.csv")


def test_forecast_fills_the_future_rows_from_their_drivers(tables):
    rows = run("forecast sales.csv --save model --out next.csv --json")
    assert [row["time"][:10] for row in rows] == ["2024-04-08", "2024-04-09"]
    np.testing.assert_allclose(read_table("next.csv")["forecast"], tables, atol=3)
    assert run("forecast sales.csv --model model --json") == rows
    with pytest.raises(InputError, match="not a fitted SensorValidator"):
        run("sensors plant.csv --model model")


def test_a_backtest_prints_its_scores_and_writes_what_they_rest_on():
    (scores,) = run("forecast sales.csv --method grey --horizon 3 --backtest --out past.csv --json")
    past = read_table("past.csv")
    assert scores["mae"] == pytest.approx((past["forecast"] - past["actual"]).abs().mean())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sensors plant.csv --healthy-rows 50", "too few"),
        ("sensors plant.csv --column T_1 --column T_2", "three sensors"),
        ("sensors plant.csv --column T_1 --column T_2 --column site", "'north'"),
        ("sensors plant.csv --out plant.csv", "one of the inputs"),
        ("forecast plant.csv", "which column"),
        ("forecast sales.csv --target profit", "no column 'profit'"),
        ("forecast sales.csv --method similar-days", "four even steps a day"),
    ],
)
def test_refusals_write_nothing(line, message):
    with pytest.raises(InputError, match=message):
        run(f"{line} --save model")
    assert not Path("model").exists()
