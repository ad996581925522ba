import _thread
import multiprocessing
import threading

import pytest

from sigkit.core.threads import thread_map


def test_results_keep_their_order_when_items_end_out_of_it():
    second_ended = threading.Event()

    def work(item):
        assert second_ended.wait(30) if item == 0 else not second_ended.set()
        return 2 * item

    assert thread_map(work, iter(range(50)), 2) == list(range(0, 100, 2))
    assert thread_map(work, []) == []


def test_the_earliest_error_is_raised():
    with pytest.raises(IndexError):
        thread_map([1, 2].__getitem__, [0, 1, 2, "three"], 3)


def test_a_nested_call_starts_no_more_threads():
    def alone(_):
        return set(thread_map(lambda _: threading.get_ident(), range(4), 2)) == {threading.get_ident()}

    assert all(thread_map(alone, range(2), 2))


@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_is_heard_while_items_run_and_no_more_begin():
    release, both, begun = threading.Event(), threading.Barrier(2, _thread.interrupt_main), {}

    def work(item):
        begun[item] = threading.current_thread()
        both.wait(30)
        release.wait(30)

    with pytest.raises(KeyboardInterrupt):
        thread_map(work, range(10), 2)
    assert all(thread.is_alive() for thread in begun.values())
    release.set()
    for thread in list(begun.values()):
        thread.join()
    assert set(begun) == {0, 1}


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_it_works_after_a_fork():
    thread_map(abs, [-1, -2], 2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(thread_map, (abs, [-1, -2], 2)).get(30) == [1, 2]
