"""Hold regressors near the range that an equation has seen. Arrays in, arrays out."""

from typing import NamedTuple, Self

import numpy as np

from sparsefit.solver.arrays import Floats, inverse

#: A series' usual range leaves out this share of its values at each end.
TAIL = 0.01

#: But none, if fewer than this share differ from the rest, as with a dummy.
RARE = 0.1


class Fences(NamedTuple):
    """Each series' usual range, and the steps by which a persistent one may leave it."""

    n_seen: int
    low: Floats
    high: Floats
    mean: Floats
    slope: Floats  #: of an AR(1)
    steps: Floats  #: the usual range of what that leaves

    @classmethod
    def around(cls, seen: Floats, margin: float) -> Self:
        """Learn from some rows. The margin is a share of each range, added on both sides."""
        low, high = _usual_range(seen, margin)
        seen = seen.clip(low, high)
        past, now = seen[:-1] - seen[:-1].mean(axis=0), seen[1:] - seen[1:].mean(axis=0)
        slope = (np.vecdot(past.T, now.T) * inverse(np.vecdot(past.T, past.T))).clip(0, 1)
        mean = seen.mean(axis=0)
        steps = _usual_range(seen[1:] - mean - slope * (seen[:-1] - mean), margin)
        return cls(len(seen), low, high, mean, slope, steps)

    def tame(self, values: Floats) -> Floats:
        """Return the series held within the fences, which follow a trend past the rows seen."""
        tamed = values.clip(self.low, self.high)
        is_out = (tamed != values)[self.n_seen :] & ~np.isnan(values[self.n_seen :])
        for t in self.n_seen + np.flatnonzero(is_out.any(axis=1)):
            low, high = self.mean + self.slope * (tamed[t - 1] - self.mean) + self.steps
            tamed[t] = values[t].clip(np.fmin(low, self.low), np.fmax(high, self.high))
        return tamed


def _usual_range(values: Floats, margin: float) -> Floats:
    ranked, n = np.sort(values, axis=0), len(values)
    low, high = ranked[int(TAIL * n)], ranked[-1 - int(TAIL * n)]
    is_rare = (ranked != ranked[n // 2]).mean(axis=0) < RARE
    low, high = np.where(is_rare, ranked[[0, -1]], [low, high])
    return np.array([low - margin * (high - low), high + margin * (high - low)])
