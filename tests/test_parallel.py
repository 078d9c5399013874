import io
import os
import signal
import sys
import threading
from contextlib import suppress

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import sparsefit as sf
from sparsefit import parallel
from sparsefit.parallel import count_workers, limit_blas, run_tasks, track

MODES = [{}, {"n_jobs": 2, "prefer": "threads"}, {"n_jobs": 2, "prefer": "processes"}]


class Terminal(io.StringIO):
    def isatty(self):
        return True


class NotebookStream(io.StringIO):
    __module__ = "ipykernel.iostream"


def blas_threads(_=None):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


needs_blas_control = pytest.mark.skipif(
    not blas_threads(), reason="threadpoolctl cannot see this BLAS, as with Apple's Accelerate"
)


@pytest.fixture
def ctrl_c():
    """A function that interrupts the main thread. On Windows, os.kill would end the process."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, previous)


def shown_on(stream, monkeypatch, work, delay=0):
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(parallel, "PROGRESS_DELAY", delay)
    work()
    return stream.getvalue()


@pytest.mark.parametrize("mode", MODES)
def test_results_keep_the_order_of_the_items(mode):
    power = 2
    assert run_tasks(lambda i: i**power, iter(range(30)), **mode) == [i * i for i in range(30)]
    assert run_tasks(abs, [], **mode) == []


@pytest.mark.parametrize("mode", MODES)
def test_an_error_in_a_task_reaches_the_caller(mode):
    with pytest.raises(ZeroDivisionError):
        run_tasks(lambda i: 1 / i, [2, 1, 0, 3], **mode)


def test_tasks_run_where_they_are_sent():
    def place(_):
        return os.getpid(), threading.get_ident()

    here = place(None)
    assert set(run_tasks(place, range(4))) == {here}
    threads = run_tasks(place, range(4), n_jobs=2, prefer="threads")
    assert all(pid == here[0] and thread != here[1] for pid, thread in threads)
    with joblib.parallel_config(n_jobs=2):
        assert here not in run_tasks(place, range(4), prefer="threads")
    with joblib.parallel_config(backend="loky", n_jobs=2):
        assert all(pid != here[0] for pid, _ in run_tasks(place, range(4), prefer="threads"))
        assert set(run_tasks(place, range(4), n_jobs=1)) == {here}


@pytest.mark.parametrize("mode", MODES[1:])
def test_parallel_calls_inside_a_parallel_task_are_serial(mode):
    assert run_tasks(count_workers, [None, 2, -1], **mode) == [1, 1, 1]


@pytest.mark.parametrize("mode", MODES[:2])
def test_a_generator_is_not_read_far_ahead(mode):
    finished = []

    def chunks():
        for i in range(200):
            assert i - len(finished) <= 10
            yield i

    assert len(run_tasks(finished.append, chunks(), **mode)) == 200


@needs_blas_control
def test_threads_share_the_cores_with_blas(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    with threadpool_limits(2):
        before = blas_threads()
        assert run_tasks(blas_threads, range(2), n_jobs=2, prefer="threads") == [{1}, {1}]
        assert blas_threads() == before


@needs_blas_control
def test_a_narrower_blas_limit_is_never_raised():
    with threadpool_limits(1), limit_blas(4):
        assert blas_threads() == {1}


def test_tasks_run_where_blas_cannot_be_seen(monkeypatch):
    unseen = parallel._blas_pools().select(user_api="none")
    monkeypatch.setattr(parallel, "_blas_pools", lambda: unseen)
    assert run_tasks(abs, [-1, 2], n_jobs=2, prefer="threads") == [1, 2]


@pytest.mark.parametrize("mode", MODES[:2])
def test_ctrl_c_does_not_wait_for_running_or_queued_tasks(mode, ctrl_c):
    started, finished, release = [], [], threading.Event()

    def task(i):
        started.append(i)
        if i == 0:
            ctrl_c()
        release.wait(30)
        finished.append(i)

    try:
        with pytest.raises(KeyboardInterrupt):
            run_tasks(task, range(100), **mode)
        assert finished == [] and len(started) <= 2
    finally:
        release.set()


@pytest.mark.parametrize("cause", [KeyboardInterrupt, ZeroDivisionError])
@pytest.mark.parametrize(
    "work",
    [
        lambda: list(track(range(3), False)),
        lambda: run_tasks(abs, range(3)),
        lambda: sf.lasso_path(np.eye(5), np.arange(5.0)),
    ],
    ids=["loop", "inner tasks", "solver"],
)
def test_a_thread_stops_working_once_its_job_has_failed(cause, work, ctrl_c):
    running, failed, ended = (threading.Event() for _ in range(3))
    outcome = []

    def worker():
        running.set()
        failed.wait(30)
        try:
            with suppress(Exception):  # as a search over parameters does
                work()
            outcome.append("went on")
        finally:
            ended.set()

    def saboteur():
        running.wait(30)
        return ctrl_c() if cause is KeyboardInterrupt else 1 / 0

    with pytest.raises(cause):
        run_tasks(lambda task: task(), [worker, saboteur], **MODES[1])
    failed.set()
    assert ended.wait(300) and outcome == []
    assert run_tasks(lambda n: list(track(range(n))), [1, 2], **MODES[1]) == [[0], [0, 1]]


def test_a_loop_outside_a_parallel_task_is_not_wrapped():
    items = [1, 2]
    assert track(items, False) is items
    assert run_tasks(lambda _: track(items) is items, [0]) == [True]


@pytest.mark.parametrize("mode", MODES[:2])
@pytest.mark.parametrize(
    ("stream", "progress", "delay", "expected"),
    [
        (Terminal, "auto", 0, True),
        (NotebookStream, "auto", 0, True),
        (Terminal, "auto", 1000, False),
        (Terminal, False, 0, False),
        (io.StringIO, "auto", 0, False),
        (io.StringIO, True, 1000, True),
    ],
)
def test_the_bar_shows_only_where_someone_waits(
    stream, progress, delay, expected, mode, monkeypatch
):
    def work():
        run_tasks(abs, range(3), progress=progress, description="Folds", **mode)

    text = shown_on(stream(), monkeypatch, work, delay)
    assert ("Folds" in text and "/3" in text) if expected else text == ""


@pytest.mark.parametrize("mode", MODES[:2])
def test_the_bar_does_not_wait_for_the_first_task(mode, monkeypatch):
    drawn = threading.Event()

    class Watched(Terminal):
        def write(self, text):
            drawn.set()
            return super().write(text)

    def work():
        assert run_tasks(drawn.wait, iter([30]), description="Slow", **mode) == [True]

    assert "Slow" in shown_on(Watched(), monkeypatch, work, delay=0.15)


@pytest.mark.parametrize("mode", MODES[:2])
def test_only_the_outer_job_shows_a_bar(mode, monkeypatch):
    def work():
        run_tasks(lambda _: list(track(range(2), description="inner")), range(2), **mode)
        list(track(range(2), description="afterwards"))

    text = shown_on(Terminal(), monkeypatch, work)
    assert "afterwards" in text and "inner" not in text


@pytest.mark.parametrize("option", [{"n_jobs": 0}, {"n_jobs": 1.5}, {"progress": "yes"}])
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        run_tasks(abs, [1], **option)
