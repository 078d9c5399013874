"""Run trials in worker processes, since a loop in compiled code cannot be interrupted."""

import itertools
import multiprocessing
import queue
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from .calls import call
from .case import Case
from .trial import Disagreement, Trial, run_trial


def warm_up():
    """Compile the kernels, so that the time limit is not spent on them."""
    threadpool_limits(1)
    X = np.random.default_rng(0).normal(size=(30, 4))
    families = ("gaussian", "binomial", "poisson")
    for method, family, storage in itertools.product(("Lasso", "Slope"), families, ("C", "csc")):
        call(Case(X[:, 1:], 1.0 * (X[:, 0] > X[:, 1]), method, family, 0.01, storage=storage))
        call(Case(X[:, 1:], X.argmax(axis=1), method, "multinomial", 0.01, storage=storage))
        call(Case(X[:, 1:], X.argmax(axis=1), l1_ratio=0.5, rule=0.01, storage=storage))


def failed(key, kind, detail):
    return Trial(key, [Disagreement(key, kind, "whole trial", detail, "")])


class Worker:
    def __init__(self):
        self.pool = None

    def run(self, key, seconds):
        if self.pool is None:
            self.pool = multiprocessing.get_context("spawn").Pool(1)
            self.pool.apply(warm_up)
        try:
            return self.pool.apply_async(run_trial, (key,)).get(seconds)
        except multiprocessing.TimeoutError:
            self.stop()
            return failed(key, "hang or crash", f"no answer in {seconds:g} s")
        except Exception:
            return failed(key, "check failed to run", traceback.format_exc())

    def stop(self):
        if self.pool is not None:
            self.pool.terminate()
            self.pool = None


def run_trials(keys, jobs=1, seconds=120):
    """Yield a Trial for each key, in order."""
    workers, idle = [Worker() for _ in range(jobs)], queue.SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(key):
        worker = idle.get()
        try:
            return worker.run(key, seconds)
        finally:
            idle.put(worker)

    try:
        with ThreadPoolExecutor(jobs) as threads:
            yield from threads.map(run, keys)
    finally:
        for worker in workers:
            worker.stop()
