"""Time sparsefit beside the peers that calibration leaves in the race."""

import json
from dataclasses import asdict, replace
from functools import partial

import numpy as np
from scipy import sparse

from .accuracy import ACCURACY
from .calibration import MARGIN, Entry, Standings, attempt, calibrate, confirm, fastest_time
from .cases import Case
from .environments import version
from .problem import Problem
from .timing import BUDGET, TIME_LIMIT, alternate, clock
from .trial import Trial


def contenders(standings: Standings) -> list[tuple[str, Entry]]:
    """Each peer's best entry and, as calibration is noisy, the three best overall if quick."""
    limit = MARGIN * fastest_time(*standings.values())
    entries = [(peer, entry) for peer in standings for entry in standings[peer]]
    close = [(peer, e) for peer, e in entries if e.status == "ok" and e.seconds <= limit]
    close.sort(key=lambda pair: pair[1].seconds)
    return [
        (peer, entry)
        for k, (peer, entry) in enumerate(close)
        if entry is standings[peer][0] or (k < 3 and entry.seconds < BUDGET)
    ]


def floor(problem: Problem) -> dict:
    """The time of the Gram matrix for tall dense data, and of one pass over X otherwise."""
    X, y = problem.X, problem.y
    tall = X.shape[0] > X.shape[1] and not sparse.issparse(X)
    seconds = np.median([clock(lambda: X.T @ (X if tall else y))[0] for _ in range(3)])
    return {"floor": "X.T @ X" if tall else "X.T @ y", "floor_seconds": seconds}


def loosened(trial: Trial, default: Entry) -> Entry:
    """A lasso is judged by its objective, so sparsefit too gets the loosest tol that passes."""
    if trial.problem.lam is None and not trial.problem.cv and default.status == "ok":
        for tol in (1e-3, 1e-4, 1e-5):
            if (entry := attempt(trial, "sparsefit", tol, {}, TIME_LIMIT)).status == "ok":
                return entry
    return default


def race(case: Case) -> list[dict]:
    """One row for each solver. A peer with no runs keeps its time from calibration."""
    standings = calibrate(case)
    best = {peer: (entries[0], 0) for peer, entries in standings.items()}
    with Trial(case.problem()) as trial:
        checked = [(peer, confirm(trial, peer, entry)) for peer, entry in contenders(standings)]
        default = attempt(trial, "sparsefit", ACCURACY, {}, TIME_LIMIT)
        checked.append(("sparsefit", loosened(trial, default)))
        accurate = [(name, entry) for name, entry in checked if entry.status == "ok"]
        timers = [partial(trial.time, name, entry.tol, entry.settings) for name, entry in accurate]
        # sparsefit's checked run may have compiled something, so it counts only if it is long.
        first = [[e.seconds] * int(name != "sparsefit" or e.seconds > 20) for name, e in accurate]
        at_default = partial(trial.time, "sparsefit", ACCURACY, {})
        loose = checked[-1][1] is not default
        times = alternate(timers + [at_default] * loose, first + [[]] * loose)
        default_seconds = np.median(times.pop() if loose else times[-1] if times else np.nan)
    timed = [(name, entry, 1) for name, entry in checked if entry.status != "ok"]
    for (name, entry), runs in zip(accurate, times, strict=True):
        timed.append((name, replace(entry, seconds=np.median(runs)), len(runs)))
    for name, entry, runs in sorted(timed, key=lambda item: item[1].rank, reverse=True):
        best[name] = entry, runs
    (n, p), floors = trial.problem.X.shape, floor(trial.problem)
    return [
        {"case": case.name, "n": n, "p": p, "solver": name, "version": version(name), "runs": runs}
        | asdict(entry)
        | {"settings": json.dumps(entry.settings), "seed": case.seed}
        | (floors | {"default_seconds": default_seconds} if name == "sparsefit" else {})
        for name, (entry, runs) in best.items()
    ]
