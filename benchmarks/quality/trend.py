"""Trend states on the public run-to-failure histories, and false alarms on simulated sound machines."""

import argparse
from collections import Counter
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from benchmarks.data import DATA
from sigkit.diagnosis import Setup
from sigkit.prognosis import Trend, trend
from sigkit.prognosis.indicators import take_reading
from sigkit.simulate import random_specimen

RECORDS = 40


def sound_readings(seed):
    """The records of a sound machine whose speed ranges over ±15 % and whose load moves its level by about ±30 %."""
    rng, specimen = np.random.default_rng(seed), random_specimen(2 * 10**6 + seed)
    drift = rng.standard_normal(2)
    memory = rng.choice([0.0, 0.7, 0.95])  # from independent records to slow changes of duty
    for record in range(RECORDS):
        drift = memory * drift + np.sqrt(1 - memory**2) * rng.standard_normal(2)
        speed, load = 1 + 0.15 * np.tanh(drift[0]), np.exp(0.15 * drift[1])
        machine = replace(specimen.machine, rpm=specimen.machine.rpm * speed)
        seconds = np.ceil(12 * 60 / specimen.machine.rpm * specimen.fs / 1024 + 1) * 1024 / specimen.fs
        x = machine.record(seconds, specimen.fs, seed * RECORDS + record) * load * speed**1.5
        yield take_reading(x, Setup(fs=specimen.fs, rpm=machine.rpm, bearing=machine.bearing))


def sound_history(seed):
    history = Trend()
    return {history.add(reading).state for reading in sound_readings(seed)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=1000)
    count = parser.parse_args().histories
    for manifest in sorted((DATA / "vibration").glob("history_*.csv")):
        outcomes = list(trend(manifest))
        rows = [outcome.result for outcome in outcomes]
        first = {
            state: next((o.file for o in outcomes if o.result.state == state), None) for state in ("warning", "alarm")
        }
        lives = [(row.life, (rows[-1].time - row.time).total_seconds() / 3600) for row in rows[:-1] if row.life]
        inside = sum(life.low <= true <= life.high for life, true in lives)
        print(f"{manifest.stem}: {''.join(row.state[0] for row in rows)}\n  first {first}")
        print(f"  named {dict(Counter(row.fault for row in rows if row.fault))}")
        print(f"  true remaining life inside the interval in {inside} of {len(lives)} rows")
    reached = Counter(state for states in Parallel(-1)(map(delayed(sound_history), range(count))) for state in states)
    print(f"Of {count} sound histories of {RECORDS} records: {reached['alarm']} alarm, {reached['warning']} warn")


if __name__ == "__main__":
    main()
