import tracemalloc

import numpy as np
import pytest

from sigkit import Frame, InputError
from sigkit.filters import BandPass
from sigkit.io import FileStream, Recording, open_recording, stream_file
from sigkit.transforms import STFT, HilbertSpectrum


@pytest.fixture
def saved(tmp_path, rng):
    x = rng.standard_normal((600_001, 2))
    np.save(tmp_path / "x.npy", x)
    return tmp_path / "x.npy", x


@pytest.mark.parametrize(("channel", "columns"), [(None, slice(None)), (1, 1), (["ch1"], [1])])
def test_the_chunks_join_to_the_offline_result(saved, channel, columns):
    path, x = saved
    chain = BandPass(100, 900) | STFT(64, hop=64)
    chunks = list(stream_file(chain, path, channel=channel, fs=8000))
    assert len(chunks) > 5
    np.testing.assert_allclose(np.concatenate(chunks), chain.run(x[:, columns], fs=8000), atol=1e-12)


def test_a_part_keeps_the_files_own_times(saved):
    path, x = saved
    with open_recording(path, fs=100) as file:
        stream = FileStream(Frame(10), file, start=3, seconds=0.2)
        np.testing.assert_array_equal(np.concatenate(list(stream)), Frame(10).run(x[300:320]))
    np.testing.assert_allclose(stream.spec.times(2), [3.05, 3.15])


def test_a_transform_that_widens_its_rows_still_streams_in_little_memory():
    file = Recording(np.zeros(100_000), fs=1000).as_file()
    stream = FileStream(STFT(256, hop=1), file)
    next(iter(FileStream(STFT(256, hop=1), file)))  # compiles
    tracemalloc.start()
    total = sum(chunk.nbytes for chunk in stream)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < total / 4


@pytest.mark.parametrize(
    ("options", "message"),
    [({"start": 1}, "fs="), ({"fs": 1e6, "start": 1}, "ends at 0.6"), ({"fs": 1, "seconds": 0}, "seconds must")],
)
def test_impossible_parts_are_refused(saved, options, message):
    with pytest.raises(InputError, match=message):
        next(stream_file(Frame(4), saved[0], **options))


def test_an_output_too_big_for_memory_is_refused_beforehand():
    file = Recording(np.broadcast_to(0.0, 10**7), fs=1000).as_file()
    with pytest.raises(InputError, match="GB"):
        FileStream(HilbertSpectrum(bins=60_000), file)
