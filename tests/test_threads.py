import threading

import numpy as np
import pytest

import facemark
from facemark.threads import blocks, in_parallel, meanwhile, together


@pytest.mark.parametrize("share", ["1", "2"])
def test_results_keep_their_order_and_an_error_is_passed_on(monkeypatch, share):
    monkeypatch.setenv("OMP_NUM_THREADS", share)
    nested = in_parallel(lambda rows: in_parallel(str, range(10)[rows]), blocks(5, 2))
    assert nested == [["0", "1"], ["2", "3"], ["4"]]
    with pytest.raises(ZeroDivisionError):
        in_parallel(lambda number: 1 / number, [1, 0, 2])
    with pytest.raises(ZeroDivisionError):
        together(int, meanwhile(lambda: 1 / 0))


def test_a_caller_does_its_own_jobs_while_the_helper_is_busy(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    begun, freed = threading.Event(), threading.Event()
    busy = meanwhile(lambda: begun.set() or freed.wait(60))
    assert begun.wait(60)
    threads = in_parallel(lambda _: meanwhile(threading.get_ident)(), "abc")
    freed.set()
    assert busy() and threads == [threading.get_ident()] * 3


def test_a_job_that_many_threads_ask_for_is_done_once(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    result = meanwhile(lambda: np.sort(np.random.default_rng(0).random(100_000)))
    assert len(set(map(id, in_parallel(lambda _: result(), range(8))))) == 1


def test_no_job_runs_on_after_an_error(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    begun, ended = threading.Event(), []

    def slow():
        begun.set()
        ended.append(np.sort(np.random.default_rng(0).random(1_000_000)))

    with pytest.raises(ZeroDivisionError):
        together(lambda: begun.wait(60) / 0, slow)
    assert ended


def test_a_process_with_one_core_starts_no_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    here = threading.get_ident()
    assert in_parallel(lambda _: threading.get_ident(), "ab") == [here, here]
    assert together(threading.get_ident, meanwhile(threading.get_ident)) == (here, here)


def test_landmarks_do_not_depend_on_the_number_of_threads(monkeypatch):
    scan, model, results = facemark.read_scan(facemark.EXAMPLE), facemark.load_model(), []
    for share in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", share)
        results.append(facemark.place(scan, model))
    alone, shared = results
    np.testing.assert_array_equal(alone.positions, shared.positions)
    np.testing.assert_array_equal(alone.uncertainties_mm, shared.uncertainties_mm)
    assert (alone.reasons, alone.contacts) == (shared.reasons, shared.contacts)
