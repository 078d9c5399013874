"""Repeat a random experiment, and report its averages with their Monte Carlo errors."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sparsefit.options import check_number
from sparsefit.parallel import count_workers, limit_blas, run_tasks, track

Experiment = Callable[[np.random.Generator], Any]

#: Replications travel in at least this many blocks: few enough that dispatching them
#: costs nothing, and enough for an even load and a smooth progress bar.
MIN_BLOCKS = 100


@dataclass(frozen=True, repr=False, eq=False)
class MonteCarloResult:
    """What every replication of an experiment returned.

    A NaN marks a quantity as undefined in that replication. It is left out of means
    and standard errors, and :meth:`summary` counts the replications that remain.

    Attributes
    ----------
    draws : dict of ndarray
        One float array per quantity, with replications along the first axis.
        ``result[name]`` is ``result.draws[name]``. An experiment that returns a bare
        number or array has one quantity, named ``"value"``.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsefit.studies.monte_carlo import MonteCarloResult
    >>> result = MonteCarloResult({"hit": np.array([1.0, 0.0, 1.0, 1.0])})
    >>> print(result.mean("hit"), result.std_err("hit"))
    0.75 0.25
    """

    draws: dict[Any, np.ndarray]

    def __getitem__(self, name: Any) -> np.ndarray:
        if name not in self.draws:
            raise KeyError(f"No quantity is named {name!r}; choose from {list(self.draws)}.")
        return self.draws[name]

    def __repr__(self) -> str:
        return repr(self.summary())

    def mean(self, name: Any = "value") -> Any:
        """Return the average of the quantity ``name``, in the shape that the experiment gave it."""
        return self._reduce(name, pd.DataFrame.mean)

    def std_err(self, name: Any = "value") -> Any:
        """Return the Monte Carlo standard error of :meth:`mean`."""
        return self._reduce(name, pd.DataFrame.sem)

    def summary(self) -> pd.DataFrame:
        """Return a table of ``mean``, ``std_err`` and ``n``, with one row per number."""
        table = pd.concat([self._columns(name) for name in self.draws], axis=1)
        return pd.DataFrame({"mean": table.mean(), "std_err": table.sem(), "n": table.count()})

    def _columns(self, name: Any) -> pd.DataFrame:
        values = self[name]
        labels = [f"{name}{list(at)}" if at else name for at in np.ndindex(values.shape[1:])]
        return pd.DataFrame(values.reshape(len(values), -1), columns=labels)

    def _reduce(self, name: Any, statistic: Callable[[pd.DataFrame], Any]) -> Any:
        return np.array(statistic(self._columns(name))).reshape(self[name].shape[1:])[()]


def monte_carlo(
    experiment: Experiment,
    n_replications: int = 1000,
    *,
    random_state: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    progress: bool | str = "auto",
) -> MonteCarloResult:
    """Run a random experiment many times, each with its own random stream.

    Replication ``i`` receives ``np.random.default_rng(random_state).spawn(i + 1)[i]``
    and one BLAS thread. The numbers therefore do not depend on `n_jobs` or on the
    backend, and a longer run extends a shorter one. Apple's Accelerate, NumPy's BLAS on recent
    Macs, takes that limit only from ``VECLIB_MAXIMUM_THREADS=1``, set before Python starts;
    without it the last digits can vary. The result is a :class:`MonteCarloResult`.

    Parameters
    ----------
    experiment : callable
        Takes a NumPy ``Generator``, which must be its only source of randomness, and
        returns a number, an array, or a dict of them. Names and shapes must be the
        same each time. Use ``functools.partial`` or a lambda to fix other arguments.
    n_replications : int, default=1000
        With 1000, a frequency near 0.95 has a standard error of 0.007.
    random_state : int, Generator or None, default=0
        The seed. Two studies with one seed see the same random numbers, which makes
        their comparison sharper. None draws a fresh seed.
    n_jobs : int, optional
        Number of processes; -1 is one per core. Inside
        ``joblib.parallel_config(backend="dask")`` the work goes to the cluster.
    progress : bool or "auto", default="auto"
        "auto" shows a bar for long runs in a terminal or a notebook.

    Examples
    --------
    How often does the normal interval cover a mean, with only five observations?

    >>> import numpy as np
    >>> import sparsefit as sf
    >>> def experiment(rng):
    ...     x = rng.standard_normal(5)
    ...     half_width = 1.96 * x.std(ddof=1) / np.sqrt(5)
    ...     return {"covered": abs(x.mean()) < half_width, "width": 2 * half_width}
    >>> sf.monte_carlo(experiment, 2000).summary().round(2)
             mean  std_err     n
    covered  0.88     0.01  2000
    width    1.63     0.01  2000
    """
    if not callable(experiment):
        raise ValueError("experiment must be a function that takes a random generator.")
    check_number("n_replications", n_replications, 1, integer=True)
    if random_state is None or isinstance(random_state, np.random.Generator):
        random_state = int(np.random.default_rng(random_state).integers(2**63))
    seed = check_number("random_state, if not a Generator or None,", random_state, 0, integer=True)
    n_blocks = min(n_replications, max(MIN_BLOCKS, 4 * count_workers(n_jobs)))
    with limit_blas(1):
        blocks = run_tasks(
            partial(_run_block, experiment, seed),
            np.array_split(np.arange(n_replications), n_blocks),
            n_jobs=n_jobs,
            progress=progress,
            description=f"{n_replications:,} replications in {n_blocks} blocks",
        )
    return MonteCarloResult(_join(blocks))


def _run_block(experiment: Experiment, seed: int, indices: np.ndarray) -> dict[Any, np.ndarray]:
    with limit_blas(1):  # a threaded sum would round differently on each machine
        return _join([_replicate(experiment, seed, i) for i in track(indices.tolist(), False)])


def _replicate(experiment: Experiment, seed: int, index: int) -> dict[Any, np.ndarray]:
    """Run one replication, and return its quantities as a block of one row."""
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index,)))
    try:
        outcome = experiment(rng)
    except Exception as error:
        stream = f"np.random.default_rng({seed}).spawn({index + 1})[-1]"
        error.add_note(f"In replication {index}. To repeat it, call the experiment on {stream}.")
        raise
    named = outcome if isinstance(outcome, Mapping | pd.Series) else {"value": outcome}
    if not len(named):
        raise ValueError("The experiment must return at least one quantity.")
    return {name: _as_row(name, value) for name, value in named.items()}


def _as_row(name: Any, value: Any) -> np.ndarray:
    with suppress(ValueError):  # raised by a ragged list
        row = np.array([value])  # a copy, in case the experiment reuses its buffer
        if row.dtype.kind in "biuf":
            return row
    raise ValueError(
        "The experiment must return real numbers, as a scalar, an array or a dict of them, "
        f"but {name!r} is {value!r}."
    )


def _join(blocks: list[dict[Any, np.ndarray]]) -> dict[Any, np.ndarray]:
    first = blocks[0]
    for block in blocks:
        if block.keys() != first.keys():
            raise ValueError(
                "The experiment must return the same names every time, "
                f"but gave {list(first)} and then {list(block)}."
            )
    for name in first:
        shapes = sorted({block[name].shape[1:] for block in blocks})
        if len(shapes) > 1:
            raise ValueError(f"{name!r} must have one shape in all replications, but has {shapes}.")
    return {name: np.concatenate([block[name] for block in blocks], dtype=float) for name in first}
