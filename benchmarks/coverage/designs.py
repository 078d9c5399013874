"""The design that belongs to a seed and an index."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .ingredients import log_uniform
from .problem import Process, Sample
from .regression import Regression
from .series import Series
from .transfer import Transfer

KINDS = {
    "gaussian": partial(Regression.draw, family="gaussian"),
    "clustered": partial(Regression.draw, family="gaussian", clustered=True),
    "series": Series.draw,
    "binomial": partial(Regression.draw, family="binomial"),
    "poisson": partial(Regression.draw, family="poisson"),
    "transfer": Transfer.draw,
}


@dataclass(frozen=True)
class Design:
    seed: int
    index: int
    kind: str
    process: Process

    def sample(self, draw: int) -> Sample:
        """Each replication has its own stream, so that any one can be had again alone."""
        return self.process.sample(np.random.default_rng([self.seed, self.index, 1 + draw]))


def kind_of(index: int) -> str:
    """Kinds take turns, so that a short run has some of each."""
    return list(KINDS)[index % len(KINDS)]


def draw_design(seed: int, index: int) -> Design:
    rng = np.random.default_rng([seed, index, 0])
    n = round(log_uniform(rng, 60, 1000))
    p = round(n * log_uniform(rng, 0.05, 3))
    return Design(seed, index, kind_of(index), KINDS[kind_of(index)](rng, n, p))
