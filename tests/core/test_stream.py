import copy
import pickle

import numpy as np
import pytest

from sigkit import Apply, DivergenceError, Frame, InputError, Stream
from sigkit.adaptive import LMS, NLMS, PartitionedNLMS
from sigkit.features import Statistics


def test_the_first_chunk_fixes_shape_and_dtype():
    stream = Frame(2).stream()
    assert stream.process([]).shape == (0, 2)
    assert stream.process(np.ones((4, 3), np.float32)).dtype == np.float32
    assert stream.process(np.ones((2, 3), np.int16)).dtype == np.float32
    with pytest.raises(InputError, match=r"rows of shape \(3,\)"):
        stream.process(np.ones(4))
    with pytest.raises(InputError, match="complex"):
        stream.process(np.ones((2, 3), complex))


def test_nan_is_named_by_its_place_in_the_whole_stream():
    x = np.zeros((200_000, 2))
    x[150_001, 1] = np.nan
    with pytest.raises(InputError, match="sample 150001, channel 1"):
        Frame(8).run(x)


def test_a_transposed_array_is_refused_by_name():
    with pytest.raises(InputError, match=r"x\.T"):
        Frame(8).run(np.zeros((2, 5000)))


def test_an_output_too_big_for_memory_is_refused_beforehand():
    with pytest.raises(InputError, match="GB is free"):
        Frame(2**20, hop=1).run(np.zeros(2**22))


def test_out_receives_the_rows_and_too_small_a_one_changes_nothing():
    stream, out = Frame(2).stream(), np.zeros((2, 2))
    with pytest.raises(InputError, match="room for 2 rows"):
        stream.process(np.arange(7.0), out=out)
    rows = stream.process(np.arange(3.0), out=out)
    assert rows.base is out and rows.tolist() == [[0, 1]]


def test_a_failure_late_in_a_chain_undoes_the_earlier_stages(rng):
    chain = LMS(4, mu=0.01).on(x=0, d=1) | Frame(8) | Statistics()
    guarded = NLMS(2).on(x=0, d=1) | (lambda e: np.stack([e, e], axis=1)) | chain
    x, stream = rng.standard_normal((400, 2)), guarded.stream()
    first = stream.process(x[:203])
    with pytest.raises(DivergenceError):
        stream.process(1e4 * x)
    np.testing.assert_allclose(np.concatenate([first, stream.process(x[203:])]), guarded.run(x), atol=1e-9)


def test_tuning_finds_its_block_and_keeps_the_state(rng):
    x = rng.standard_normal((300, 2))
    stream, plain = (NLMS(4).on(x=0, d=1) | np.abs).stream(), NLMS(4).stream()
    stream.process(x[:100]), plain.process(*x[:100].T)
    stream.tune(mu=0.1), plain.tune(mu=0.1)
    np.testing.assert_allclose(stream.process(x[100:]), np.abs(plain.process(*x[100:].T)[1]), atol=1e-12)
    with pytest.raises(InputError, match="cannot change"):
        stream.tune(taps=8)
    twins = (NLMS(4).on(x=0, d=1) & NLMS(2).on(x=0, d=1)).stream()
    with pytest.raises(InputError, match="say which"):
        twins.tune(mu=0.1)
    with pytest.raises(InputError, match="mu of block 5 cannot"):
        twins.tune(5, mu=0.1)
    twins.tune(1, mu=0.1)
    assert twins.block == NLMS(4).on(x=0, d=1) & NLMS(2, mu=0.1).on(x=0, d=1)


def test_a_flushed_stream_takes_no_more():
    stream = Frame(2).stream()
    stream.flush()
    with pytest.raises(InputError, match="flushed"):
        stream.process([1.0])


def test_own_code_resumes_only_with_the_same_recipe(tmp_path):
    recipe = Apply(np.abs) | Frame(4)
    stream = recipe.stream()
    stream.process([-1, 2])
    stream.save(tmp_path / "state")
    with pytest.raises(InputError, match="block="):
        Stream.load(tmp_path / "state")
    with pytest.raises(InputError, match="another recipe"):
        Stream.load(tmp_path / "state", block=Apply(np.abs) | Frame(5))
    assert Stream.load(tmp_path / "state", block=recipe).process([3, -4]).tolist() == [[1, 2, 3, 4]]


def test_times_do_not_drift_in_a_month():
    spec = Frame(1000, hop=333).stream(fs=44_100).spec
    row = 30 * 86_400 * 44_100 // 333
    assert spec.times(1, start=row)[0] == (row * 333 + 500) / 44_100


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda stream: pickle.loads(pickle.dumps(stream))])
@pytest.mark.parametrize("rule", [NLMS(8), PartitionedNLMS(64, block=32)])
def test_a_copied_stream_goes_on_from_the_same_state_by_itself(rng, rule, duplicate, tmp_path):
    first, second, third = rng.standard_normal((3, 2, 150))
    stream = rule.stream()
    stream.process(*first)
    twin = duplicate(stream)
    np.testing.assert_allclose(twin.process(*second), stream.process(*second))
    twin.save(tmp_path / "twin")
    np.testing.assert_allclose(Stream.load(tmp_path / "twin").process(*third), stream.process(*third))


def test_a_wrong_dtype_or_out_is_named():
    with pytest.raises(InputError, match="dtype must be"):
        Frame(2).stream(dtype="real")
    with pytest.raises(InputError, match="out must be"):
        Frame(2).stream().process([1, 2], out=[[0, 0]])


def test_warming_up_takes_a_row_through_the_whole_chain_and_changes_nothing():
    seen = []
    chain = Frame(500) | (lambda frames: seen.append(frames.std()) or frames.max(axis=-1))
    stream = chain.stream(dtype="float32").warm_up()
    assert seen[-1] == pytest.approx(1, abs=0.1)
    assert stream.position == 0
    assert stream.process(np.arange(500)).tolist() == [499]
