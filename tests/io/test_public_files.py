import csv

import numpy as np
import pytest

from sigkit.io import is_manifest, open_recording, read


def test_every_instrument_file_reads_as_expected_with_no_option(data):
    with (data / "formats/expected.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert rows
    for row in rows:
        path = data / "formats" / row["file"]
        recording = read(path)
        channel = recording.select(int(row["channel"]))
        x = channel.samples[:, 0].astype(float)
        expected = [float(row[key]) for key in ("samples", "first", "last", "rms")]
        np.testing.assert_allclose([len(x), x[0], x[-1], np.sqrt(np.mean(x**2))], expected, 1e-6, err_msg=path.name)
        assert channel.units == (row["unit"],), path.name
        assert recording.fs == (pytest.approx(float(row["fs_hz"]), rel=1e-3) if row["fs_hz"] else None), path.name
        assert ("uneven times" in row["note"]) <= any("uneven" in note for note in recording.notes), path.name
        assert not is_manifest(path)
        with open_recording(path) as file:
            np.testing.assert_array_equal(np.concatenate(list(file.chunks(7001))), recording.samples)


@pytest.mark.parametrize(
    ("name", "shape", "fs", "rpm"),
    [
        ("105_0.mat", (121_265, 3), None, 1797),
        ("1800_HOR_GS_BaLo_WA_00lb.Wfm.csv", (40_000, 3), 20_000, None),
        ("2004.02.17.07.12.39", (20_480, 4), None, None),
        ("OuterRaceFault_vload_1.mat", (146_484, 1), 48_828, None),
        ("acc_02700.csv", (2560, 2), pytest.approx(25_600, rel=1e-3), None),
    ],
)
def test_published_data_sets_read_as_they_are(data, name, shape, fs, rpm):
    recording = read(data / "vibration/originals" / name)
    assert (recording.samples.shape, recording.fs, recording.rpm) == (shape, fs, rpm)
